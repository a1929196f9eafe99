#pragma once

// The driver of `par`, which works in rounds. In a round, threads take chunks in order from a
// shared counter. The calling thread then joins their aggregates: the sums of groups that cross
// from chunk to chunk. No chunk waits for another thread, so a preempted thread delays only the end
// of its round. Most inputs take one round.
//
// Beyond the members in seq.hpp, an algorithm has these:
//
//   run_early(chunk, look_back)   does what it can of a chunk without the carry, on any thread, and
//                                 returns its aggregate, whose heap_bytes() count against the round
//   join(aggregate)               takes the aggregates in order, and updates the carry
//   complete(aggregate)           if `has_second_pass`, does the rest of a chunk, on any thread

#include <cupola/detail/cpu/chunks.hpp>
#include <cupola/detail/cpu/look_back.hpp>
#include <cupola/detail/cpu/seq.hpp>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Runs on oneTBB, in the caller's arena. It groups the values as `seq` does, and gives the same
/// bits on any number of threads.
struct par_t {};
inline constexpr par_t par{};

namespace detail::cpu {

/// Calls `step` on 0, 1, ... until it has made `count` calls, or the clock shows that the rest are
/// worth handing to other threads. Returns how many calls it made. It measures the time, since
/// nothing else tells how costly the user's code is.
template <class Step>
std::size_t run_while_cheap(std::size_t count, Step step) {
  using clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds worth_sharing{30};  // twice what waking other threads takes
  const auto start = count > 2 ? clock::now() : clock::time_point{};
  std::size_t done = 0;
  while (done < count) {
    step(done++);
    const bool is_power_of_two = (done & (done - 1)) == 0;
    if (!is_power_of_two || count - done < 2) continue;
    if ((clock::now() - start) * (count - done) > worth_sharing * done) break;
  }
  return done;
}

/// Hands out the numbers of a range in order, until it is closed.
class alignas(64) tickets {
 public:
  explicit tickets(range all) : next_(all.first), last_(all.last) {}

  std::optional<std::size_t> take() {
    if (closed_) return std::nullopt;
    const std::size_t ticket = next_++;
    return ticket < last_ ? std::optional(ticket) : std::nullopt;
  }

  void close() { closed_ = true; }

  /// The first number that was not handed out.
  std::size_t next() const { return (std::min)(next_.load(), last_); }
  std::size_t left() const { return last_ - next(); }

 private:
  std::atomic<std::size_t> next_;
  std::atomic<bool> closed_{false};
  std::size_t last_;
};

inline std::size_t thread_count() {
  return static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
}

/// Has the arena's threads call `work`, which takes tickets from `queue` until none is left. Any
/// one call can do all the work, so it gets done even if the user's code cancels the other tasks.
template <class Work>
void run_on_threads(tickets& queue, Work work) {
  // The context is isolated from the cancellation of the caller's other work, and carries the
  // caller's rounding mode.
  tbb::task_group_context context(tbb::task_group_context::isolated,
                                  tbb::task_group_context::fp_settings);
  const auto help = [&](std::size_t /*thread*/) {
    try {
      // If the user's code waits for tasks of its own, TBB must not start more of ours inside it.
      tbb::this_task_arena::isolate(work);
    } catch (...) {
      queue.close();
      throw;
    }
  };
  tbb::parallel_for(std::size_t{0}, (std::min)(cpu::thread_count(), queue.left()), help,
                    tbb::static_partitioner{}, context);
}

template <>
struct driver<par_t> {
  template <class Algorithm>
  static auto run(Algorithm algorithm) {
    const std::size_t chunks = algorithm.chunks().count();
    const bool is_large = algorithm.chunks().input_bytes() >= large_bytes;
    const auto run_next = [&](std::size_t chunk) { algorithm.run_next(chunk); };
    std::size_t done = is_large ? 0 : cpu::run_while_cheap(chunks, run_next);
    while (chunks - done > 1 && cpu::thread_count() > 1) done = run_round(algorithm, done);
    while (done < chunks) run_next(done++);
    return algorithm.finish();
  }

  static std::size_t threads() { return cpu::thread_count(); }

  template <class Task>
  static void for_each(std::size_t count, std::size_t bytes, Task task) {
    const bool is_large = count > 1 && bytes >= large_bytes;
    tickets rest({is_large ? 0 : cpu::run_while_cheap(count, task), count});
    if (rest.left() == 0) return;
    cpu::run_on_threads(rest, [&] {
      while (const auto i = rest.take()) task(*i);
    });
  }

 private:
  /// An input of this size goes parallel at once, since merely reading it takes long enough.
  static constexpr std::size_t large_bytes = 512 * 1024;

  /// A round ends once its aggregates take this many bytes, or the heap memory that they hold takes
  /// this many for each thread.
  static constexpr std::size_t budget = 512 * 1024;

  /// Returns the first chunk of the next round.
  template <class Algorithm>
  static std::size_t run_round(Algorithm& algorithm, std::size_t first) {
    using aggregate = std::optional<decltype(algorithm.run_early(0, std::declval<look_back&>()))>;
    const std::size_t threads = cpu::thread_count();
    const std::size_t most_chunks = (std::min)(algorithm.chunks().count() - first,
                                               (std::max)(budget / sizeof(aggregate), threads));
    std::vector<aggregate> aggregates(most_chunks);
    std::vector<look_back::published> counts(most_chunks);
    std::atomic<std::size_t> held_bytes{0};
    tickets queue({first, first + most_chunks});
    cpu::run_on_threads(queue, [&] {
      look_back predecessors(counts.data(), first);
      while (const auto chunk = queue.take()) {
        const std::size_t bytes =
            aggregates[*chunk - first]
                .emplace(std::as_const(algorithm).run_early(*chunk, predecessors))
                .heap_bytes();
        if (bytes != 0 && (held_bytes += bytes) > budget * threads) queue.close();
      }
    });

    const std::size_t count = queue.next() - first;
    for (std::size_t i = 0; i < count; ++i) algorithm.join(aggregates[i].value());
    if constexpr (Algorithm::has_second_pass) {
      for_each(count, 0, [&](std::size_t i) { algorithm.complete(aggregates[i].value()); });
    }
    return first + count;
  }
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
