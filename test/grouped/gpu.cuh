#pragma once

// A stream, as a back end of the conformance suite.

#include "grouped/other_gpu.cuh"
#include "support/gpu.hpp"

#include <cupola/reduce_by_key.cuh>
#include <cupola/scan_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <tuple>

namespace grouped_test {

struct on_the_gpu {
  template <class T>
  using array = support::buffer<T>;

  static void prepare() {
    support::require_gpu();
    card::adjust = as_requested;
  }

  template <class Call>
  static auto run(Call call) {
    return call(cudaStreamPerThread);
  }

  /// A lane, a warp, one tile and two, and a batch of tiles.
  template <class Key, class Value>
  static std::vector<std::size_t> borders() {
    namespace detail = cupola::detail;
    using column = detail::column<Value, Value*, Value*, int, detail::no_init>;
    using stretch = detail::gpu::stretch<Key, detail::tuple<column>, detail::gpu::local_sum_t, 224>;
    constexpr std::size_t tile = detail::gpu::tile_shape<stretch, Value>::warps * stretch::size;
    return {stretch::items, stretch::size, tile, 2 * tile, 33 * tile};
  }
};

using back_ends = std::tuple<on_the_gpu>;

}  // namespace grouped_test
