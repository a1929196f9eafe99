#pragma once

// The chunks of cpu.hpp go in waves: the threads reduce one wave and find the heads of the next,
// and in between the caller joins the one and places the other. So the inputs come from memory
// once, and two waves are all the extra memory.

#include <cupola/detail/by_key/cpu.hpp>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <type_traits>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// A chunk's share of an output. Elements behind a proxy may share a word, as those of a
/// `std::vector<bool>` do, so they are held back until the serial step.
template <class T, class Output>
class output_share {
 public:
  auto begin([[maybe_unused]] Output place) {
    if constexpr (std::is_lvalue_reference_v<decltype(*place)>) {
      return place;
    } else {
      return std::back_inserter(held_);
    }
  }

  void flush(Output place) {
    for (std::size_t i = 0; i < held_.size(); ++i) {
      by_key::write(advanced(place, i), T(std::move(held_[i])));
    }
  }

 private:
  std::vector<T> held_;
};

/// A chunk on its way through the steps.
template <class Sum, class Arguments>
class job {
 public:
  job(const Arguments& all, std::size_t first) : chunk_(all, first) {}

  /// Takes its places in the outputs, after the `runs` so far.
  void place(std::size_t& runs) { runs_before_ = std::exchange(runs, runs + chunk_.heads()); }

  void reduce(const Arguments& all) {
    chunk_.reduce(keys_.begin(advanced(all.keys_out, runs_before_)),
                  sums_.begin(advanced(all.values_out, runs_before_)));
  }

  void join(const Arguments& all, std::optional<Sum>& open) {
    const auto values_out = advanced(all.values_out, runs_before_);
    keys_.flush(advanced(all.keys_out, runs_before_));
    sums_.flush(values_out);
    if (open) {
      chunk_.join(*open, values_out);
    } else {
      open = chunk_.take_tail();
    }
  }

 private:
  std::size_t runs_before_ = 0;
  output_share<value_t<typename Arguments::keys_type>, typename Arguments::keys_out_type> keys_;
  output_share<Sum, typename Arguments::values_out_type> sums_;
  chunk<Sum, Arguments> chunk_;
};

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

template <class Sum, class Arguments>
std::size_t reduce_in_parallel(const Arguments& all) {
  const auto threads = static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
  if (threads == 1 || !is_worth_sharing(all)) return reduce_in_sequence<Sum>(all);

  // A thread's part of a wave is about 1 MiB, which stays in its L2 from one step to the next.
  constexpr std::size_t part = (1 << 20) / (chunk_size * input_bytes<Arguments>)+1;
  const std::size_t chunks = (all.size - 1) / chunk_size + 1;
  const std::size_t waves = (chunks - 1) / (part * threads) + 1;
  const std::size_t width = (chunks - 1) / waves + 1;
  std::vector<std::optional<job<Sum, Arguments>>> placed;
  std::vector<std::optional<job<Sum, Arguments>>> found;
  std::size_t runs = 0;
  std::optional<Sum> open;

  tbb::affinity_partitioner same_threads;
  // Isolated, so that cancelling the caller's other work cannot leave this half done.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  for (std::size_t first = 0; first < chunks + width; first += width) {
    found.resize(first < chunks ? (std::min)(width, chunks - first) : 0);
    const auto work = [&](std::size_t i) {
      if (i < placed.size()) placed[i].value().reduce(all);
      if (i < found.size()) found[i].emplace(all, (first + i) * chunk_size);
    };
    tbb::parallel_for(std::size_t{0}, width, work, same_threads, context);
    for (auto& done : placed) done.value().join(all, open);
    for (auto& next : found) next.value().place(runs);
    placed.swap(found);
  }
  by_key::write(advanced(all.values_out, runs - 1), std::move(open).value());
  return runs;
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
