#pragma once

// The threads share out the chunks of cpu.hpp, a slice of a few at a time. A thread counts the
// heads of its slice, learns from the slice before where its outputs go, and reduces it while it is
// still in the cache. Slices are handed out in order, so a thread waits only for others that are at
// work.

#include <cupola/detail/by_key/cpu.hpp>
#include <cupola/detail/by_key/job.hpp>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

template <class Arguments>
inline constexpr std::size_t input_bytes = sizeof(value_t<typename Arguments::keys_type>) +
                                           sizeof(value_t<typename Arguments::values_type>);

/// Whether one thread would take over 30 microseconds, which is twice what calling on others does.
/// It reads 16 bytes a nanosecond and spends 4 on a run; a few blocks tell how common runs are.
template <class Arguments>
bool is_worth_sharing(Arguments all) {
  if (all.size <= 2 * chunk_size) return false;
  constexpr std::size_t samples = 4;
  std::size_t heads = 0;
  for (std::size_t i = 1; i <= samples; ++i) {
    heads += count(find_heads(all.keys, all.size / (samples + 1) * i, all.size, all.equal));
  }
  const std::size_t runs = all.size / (samples * block_size) * heads;
  return all.size / 16 * input_bytes<Arguments> + 4 * runs > 30'000;
}

/// A `State` that the slices update one after another, on a cache line of its own.
template <class State>
struct alignas(64) relay {
  std::atomic<std::size_t> turn{0};
  State state{};

  /// Returns false if the turn of `slice` will never come, because another thread has thrown.
  template <class Update>
  bool take_turn(std::size_t slice, tbb::task_group_context& context, Update update) {
    for (std::size_t polls = 0; turn.load(std::memory_order_acquire) != slice; ++polls) {
      if (context.is_group_execution_cancelled()) return false;
      if (polls > 4096) std::this_thread::yield();  // after microseconds: the other may lack a core
    }
    update(state);
    turn.store(slice + 1, std::memory_order_release);
    return true;
  }
};

/// Marks a thread that holds slices. While the user's functions wait for tasks of their own, TBB
/// may hand that thread one of ours, which must then do nothing, or it would wait for itself.
class on_duty {
 public:
  on_duty() { ++depth_; }
  on_duty(const on_duty&) = delete;
  on_duty& operator=(const on_duty&) = delete;
  ~on_duty() { --depth_; }

  static bool already() { return depth_ != 0; }

 private:
  static inline thread_local int depth_ = 0;
};

template <class Sum, class Arguments>
std::size_t reduce_in_parallel(const Arguments& all) {
  if (!is_worth_sharing(all)) return reduce_in_sequence<Sum>(all);

  const auto threads = static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
  // Half a MiB stays in a thread's L2 from one step to the next.
  constexpr std::size_t cached = std::size_t{512} * 1024;
  constexpr std::size_t widest = 1 + cached / chunk_size / input_bytes<Arguments>;
  const std::size_t chunks = (all.size - 1) / chunk_size + 1;
  const std::size_t width = (std::min)((chunks - 1) / threads + 1, widest);
  const std::size_t slices = (chunks - 1) / width + 1;
  std::atomic<std::size_t> tickets{0};
  relay<std::size_t> runs;
  relay<std::optional<Sum>> open;
  // Isolated, so that cancelling the caller's other work cannot leave this half done; and with the
  // caller's rounding mode.
  tbb::task_group_context context(tbb::task_group_context::isolated,
                                  tbb::task_group_context::fp_settings);

  const auto work = [&] {
    const on_duty here;
    std::vector<job<Sum, Arguments>> found;
    std::vector<job<Sum, Arguments>> reduced;  // joined a round late, when its turn has likely come
    const auto place = [&](std::size_t& so_far) {
      for (auto& each : found) each.place(so_far);
    };
    const auto join = [&](std::optional<Sum>& sum) {
      for (auto& each : reduced) each.join(all, sum);
    };
    for (std::size_t previous = 0;; found.swap(reduced)) {
      const std::size_t slice = tickets++;
      found.clear();
      if (slice < slices) found.reserve(width);
      for (std::size_t i = slice * width; i < chunks && found.size() < width; ++i) {
        found.emplace_back(all, i * chunk_size);
      }
      if (!found.empty() && !runs.take_turn(slice, context, place)) return;
      if (!reduced.empty() && !open.take_turn(previous, context, join)) return;
      if (found.empty()) return;
      for (auto& each : found) each.reduce(all);
      previous = slice;
    }
  };
  const auto help = [&](std::size_t) {
    if (!on_duty::already()) work();
  };
  tbb::parallel_for(std::size_t{0}, (std::min)(threads, slices), help, tbb::static_partitioner{},
                    context);
  work();  // in case nobody could help
  by_key::write(advanced(all.values_out, runs.state - 1), std::move(open.state).value());
  return runs.state;
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
