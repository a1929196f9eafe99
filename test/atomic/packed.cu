// A crowd adds to CUDA's pairs of floats. PTX promises its instructions for pairs to be atomic only
// element by element, so this also guards the assumption that they act on both at once.

#include "atomic/cluster.cuh"

#include <cupola/atomic_ref.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <algorithm>

namespace packed_test {

using support::buffer;

constexpr unsigned crowd = 256;  // as far as a bfloat16 counts
constexpr unsigned objects = 200;

/// Each cluster has one object, in `global` or else in its first block's shared memory. The control
/// adds to one element at a time.
template <class T>
__global__ void add_pairs(T* global, bool control, float2* found) {
  using element = decltype(T::x);
  __shared__ std::uint64_t shared;
  shared = 0;
  cluster::sync();
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  T& object = global != nullptr ? global[thread / crowd]
                                : *reinterpret_cast<T*>(cluster::in_block(&shared, 0));
  const auto up = static_cast<element>(1.0F);
  const auto down = static_cast<element>(-1.0F);
  T old;
  if (control) {
    old.x = cupola::atomic_ref<element>(object.x).fetch_add(up);
    old.y = cupola::atomic_ref<element>(object.y).fetch_add(down);
  } else {
    old = cupola::atomic_ref<T>(object).fetch_add({up, down}, cuda::memory_order_relaxed);
  }
  found[thread] = {static_cast<float>(old.x), static_cast<float>(old.y)};
  cluster::sync();
}

/// Whether the threads of each object found (0, 0), (1, -1) and so on, in some order.
template <class T>
bool is_serial(bool in_global, unsigned cluster_size, bool control = false) {
  const buffer<T> global(objects);
  const buffer<float2> results(objects * crowd);
  cluster::launch(add_pairs<T>, cluster_size, objects * cluster_size, crowd / cluster_size,
                  in_global ? global.data() : nullptr, control, results.data());
  std::vector<float2> found = results.read();
  for (auto first = found.begin(); first != found.end(); first += crowd) {
    std::sort(first, first + crowd, [](float2 a, float2 b) { return a.x < b.x; });
    for (unsigned i = 0; i < crowd; ++i) {
      if (first[i].x != static_cast<float>(i) || first[i].y != -first[i].x) return false;
    }
  }
  return true;
}

TEMPLATE_TEST_CASE("a pair of floats is added to as a whole", "", __half2, __nv_bfloat162, float2) {
  support::require_gpu();
  CHECK(is_serial<TestType>(true, 1));
  CHECK(is_serial<TestType>(false, 1));
  const bool in_cluster = is_serial<TestType>(true, 8);  // may skip
  CHECK(in_cluster);
  CHECK(is_serial<TestType>(false, 2));
  CHECK_FALSE(is_serial<TestType>(true, 8, true));
}

}  // namespace packed_test
