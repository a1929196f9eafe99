// Atomics on plain __shared__ and __device__ variables. Their addresses are constants, which the
// compiler folds into every path of an operation, even those for another memory space.

#include "support/gpu.hpp"

#include <cupola/atomic.hpp>
#include <cupola/tally.cuh>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <cstdint>
#include <vector>

namespace variables_test {

constexpr int crowd = 40;  // ends in a partial warp, and three times it fits every type

template <class T>
__device__ T number(int n) {
  return static_cast<T>(static_cast<float>(n));
}

/// Writes what the variable holds after each step to `found`.
template <class T>
__device__ __forceinline__ void use(T& variable, int* found) {
  const cupola::atomic_ref<T> atomic(variable);
  const cupola::tally<T> tally(&variable, 1);
  const T one = number<T>(1);
  const auto note = [&] {
    __syncthreads();
    *found++ = static_cast<int>(static_cast<float>(atomic.load()));
    __syncthreads();
  };

  atomic.store(one);
  note();
  atomic.fetch_add(one);
  note();
  atomic.fetch_update([](T held) { return number<T>(static_cast<int>(held) + 1); });
  note();
  tally.add(0, one);
  note();
  atomic.fetch_min(number<T>(static_cast<int>(threadIdx.x) + 2));
  note();
  tally.max(0, number<T>(static_cast<int>(threadIdx.x)));
  note();
  atomic.exchange(one);
  note();
  cupola::atomic_cas(&variable, one, number<T>(7));
  note();
}

template <class T>
__global__ void in_shared(int* found) {
  __shared__ T variable;
  use(variable, found);
}

// Memcheck reports the rest of a narrow variable's word, as docs/emulation.md explains.
template <class T>
__device__ T global_variable;

template <class T>
__global__ void in_global(int* found) {
  use(global_variable<T>, found);
}

TEMPLATE_TEST_CASE("atomics work on a variable whose address is a constant", "", std::uint8_t,
                   std::int16_t, int, std::uint64_t, __half, float, double) {
  support::require_gpu();
  const std::vector<int> expected{1, 1 + crowd, 1 + 2 * crowd, 1 + 3 * crowd, 2, crowd - 1, 1, 7};
  const support::buffer<int> found(expected.size());
  const auto kernel = GENERATE(false, true) ? in_shared<TestType> : in_global<TestType>;
  kernel<<<1, crowd>>>(found.data());
  CHECK(found.read() == expected);
}

}  // namespace variables_test
