#pragma once

// A stream as a back end of the conformance suite, with each test run on three cards.

#include "grouped/other_gpu.cuh"
#include "support/gpu.hpp"

#include <cupola/reduce_by_index.cuh>

#include <catch2/generators/catch_generators.hpp>

#include <tuple>

namespace grouped_test {

/// Tables of a few thousand bins are partitioned, larger ones in windows, all rows are sorted,
/// and every sort is wide.
inline void make_tiny(card& gpu) {
  gpu.multiprocessors = 40;
  gpu.shared_bytes = 20 << 10;
  gpu.by_index.most_reads = 1;
  gpu.by_index.spare_reads = 0;
  gpu.by_index.most_narrow_sort = 0;
  gpu.by_index.widest_unsorted_rows = 0;
}

/// It has Turing's shared memory, and reads the input at most twice.
inline void make_older(card& gpu) {
  gpu.multiprocessors = 68;
  gpu.shared_bytes = 64 << 10;
  gpu.by_index.most_reads = 2;
  gpu.by_index.spare_reads = 0;
}

/// Null stands for the card as it is.
inline void use_card(void (*adjust)(card&)) {
  support::require_gpu();
  card::adjust = adjust;
}

struct on_each_card {
  template <class T>
  using array = support::buffer<T>;

  static void prepare() {
    void (*const cards[])(card&) = {as_requested, make_tiny, make_older};
    use_card(cards[GENERATE(0, 1, 2)]);
  }

  template <class Call>
  static auto run(Call call) {
    INFO("with shared memory of " << card::current().shared_bytes);
    return call(cudaStreamPerThread);
  }
};

using back_ends = std::tuple<on_each_card>;

}  // namespace grouped_test
