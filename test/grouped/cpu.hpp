#pragma once

// seq and par, as back ends of the conformance suite.

#include <cupola/reduce_by_index_tbb.hpp>
#include <cupola/reduce_by_key_tbb.hpp>
#include <cupola/scan_by_key_tbb.hpp>
#include <cupola/segmented_reduce_tbb.hpp>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <cstddef>
#include <tuple>
#include <vector>

namespace grouped_test {

template <class Work>
auto on_threads(int threads, Work work) {
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism,
                                  static_cast<std::size_t>(threads));
  return tbb::task_arena(threads).execute(work);
}

template <class T>
struct host_array : std::vector<T> {
  explicit host_array(std::vector<T> values) : std::vector<T>(std::move(values)) {}
  const std::vector<T>& read() const { return *this; }
};

template <class Where>
struct on_the_cpu {
  template <class T>
  using array = host_array<T>;

  static void prepare() {}

  template <class Call>
  static auto run(Call call) {
    if constexpr (std::is_same_v<Where, cupola::seq_t>) {
      return call(cupola::seq);
    } else {
      return on_threads(3, [&] { return call(cupola::par); });
    }
  }

  /// A block of keys, one chunk and two, and the size at which a chunk holds two windows.
  template <class Key, class Value>
  static std::vector<std::size_t> borders() {
    return {64, 128, 2048, 4096, 32 * (4096 + 1)};
  }
};

using back_ends = std::tuple<on_the_cpu<cupola::seq_t>, on_the_cpu<cupola::par_t>>;

}  // namespace grouped_test
