// atomic<T>, the free functions and floats' ++ and --, under a crowd and between watched
// neighbours.

#include "support/gpu.hpp"

#include <cupola/atomic.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace owner_test {

using cupola::atomic;
using support::buffer;

constexpr unsigned crowd = 100;  // ends in a partial warp, and fits every type
constexpr int neighbour = 85;

template <class T>
__host__ __device__ T number(int n) {
  return static_cast<T>(static_cast<float>(n));
}

template <class T>
__device__ int integer(T v) {
  return static_cast<int>(static_cast<float>(v));
}

/// Calls `step` in each thread on the second of four objects, in `global` or else in shared memory.
/// `found` gets each thread's result, then the final value, then how often a neighbour was wrong.
template <class T, class Step>
__global__ void crowd_in(atomic<T>* global, int start, Step step, int* found) {
  __shared__ atomic<T> shared[4];
  atomic<T>* const objects = global != nullptr ? global : shared;
  if (threadIdx.x < 4) objects[threadIdx.x] = number<T>(threadIdx.x == 1 ? start : neighbour);
  __syncthreads();
  found[threadIdx.x] = integer<T>(step(objects[1], number<T>(static_cast<int>(threadIdx.x))));
  for (int i = 0; i < 4; ++i) {
    if (i != 1 && integer<T>(objects[i]) != neighbour) atomicAdd(&found[crowd + 1], 1);
  }
  __syncthreads();
  if (threadIdx.x == 0) found[crowd] = integer<T>(objects[1]);
}

/// The threads' results, and last the final value.
template <class T, class Step>
std::vector<int> run(bool in_global, int start, Step step) {
  const buffer<T> global(4);
  const buffer<int> results(crowd + 2);
  auto* const objects = in_global ? reinterpret_cast<atomic<T>*>(global.data()) : nullptr;
  crowd_in<<<1, crowd>>>(objects, start, step, results.data());
  std::vector<int> found = results.read();
  CHECK(found.back() == 0);
  found.pop_back();
  return found;
}

/// Whether `values` are `first` and the integers after it, in any order.
bool count_from(int first, std::vector<int> values) {
  std::vector<int> expected(values.size());
  std::iota(expected.begin(), expected.end(), first);
  return std::is_permutation(values.begin(), values.end(), expected.begin());
}

template <class T>
void check_counting(bool in_global) {
  using A = atomic<T>;
  const auto found = [&](int start, auto step) { return run<T>(in_global, start, step); };
  CHECK(count_from(0, found(0, [] __device__(A & a, T) { return a++; })));
  CHECK(count_from(0, found(crowd, [] __device__(A & a, T) { return a--; })));
  CHECK(count_from(0, found(0, [] __device__(A & a, T) {
                     return cupola::atomic_add(a.address(), number<T>(1));
                   })));
  CHECK(count_from(0, found(crowd, [] __device__(A & a, T) {
                     return cupola::atomic_sub(a.address(), number<T>(1));
                   })));
  CHECK(count_from(0, found(crowd, [] __device__(A & a, T id) {
                     return cupola::atomic_exchange(a.address(), id);
                   })));
  CHECK(found(50, [] __device__(A & a, T id) {
          return cupola::atomic_min(a.address(), id);
        }).back() == 0);
  CHECK(found(50, [] __device__(A & a, T id) {
          return cupola::atomic_max(a.address(), id);
        }).back() == 99);

  // The prefix forms return the new value, so the final one comes twice.
  std::vector<int> up =
      found(0, [] __device__(A & a, T) { return ++cupola::atomic_ref<T>(*a.address()); });
  std::vector<int> down = found(crowd, [] __device__(A & a, T) { return --a; });
  up.pop_back();
  down.pop_back();
  CHECK(count_from(1, up));
  CHECK(count_from(0, down));

  // One thread finds the start, and all others its number.
  const std::vector<int> swaps = found(crowd, [] __device__(A & a, T id) {
    return cupola::atomic_cas(a.address(), number<T>(crowd), id);
  });
  CHECK(swaps.at(static_cast<std::size_t>(swaps.back())) == crowd);
  CHECK(std::count(swaps.begin(), swaps.end(), swaps.back()) == crowd);

  // The control loses updates.
  CHECK_FALSE(count_from(0, found(0, [] __device__(A & a, T) {
                           const T old = a;
                           __syncthreads();
                           a = number<T>(integer(old) + 1);
                           return old;
                         })));
}

template <class T>
void check_bits(bool in_global) {
  using A = atomic<T>;
  const auto last = [&](int start, auto step) { return run<T>(in_global, start, step).back(); };
  CHECK(last(1, [] __device__(A & a, T id) { return cupola::atomic_or(a.address(), id); }) == 127);
  CHECK(last(127, [] __device__(A & a, T id) { return cupola::atomic_and(a.address(), id | 5); }) ==
        5);
  // The numbers from 0 to 99 cancel.
  CHECK(last(9, [] __device__(A & a, T id) { return cupola::atomic_xor(a.address(), id); }) == 9);
}

TEMPLATE_TEST_CASE("a crowd counts by atomic and by the free functions", "", std::uint8_t, int,
                   __half, __nv_bfloat16, float, double) {
  support::require_gpu();
  const bool in_global = GENERATE(true, false);
  CAPTURE(in_global);
  check_counting<TestType>(in_global);
  if constexpr (std::is_integral_v<TestType>) check_bits<TestType>(in_global);
}

__device__ atomic<short, cuda::thread_scope_device> on_device{5};

__global__ void count_in_variables(atomic<int>* managed) { managed->fetch_max(++on_device); }

#if defined(__NVCC__)  // clang has no __managed__ variables
__managed__ atomic<int> managed_variable{7};

__global__ void count_in_managed_variable() { ++managed_variable; }

TEST_CASE("an atomic may be a __managed__ variable") {
  support::require_gpu();
  ++managed_variable;
  count_in_managed_variable<<<3, crowd>>>();
  support::finish_kernels();
  CHECK(managed_variable.load() == 308);
}
#endif

TEST_CASE("an atomic may be a __device__ variable, or lie in managed memory") {
  support::require_gpu();
  void* memory = nullptr;
  cupola::check(cudaMallocManaged(&memory, sizeof(atomic<int>)), "cudaMallocManaged");
  auto* const greatest = new (memory) atomic<int>(0);
  count_in_variables<<<3, crowd>>>(greatest);
  support::finish_kernels();
  CHECK(greatest->load() == 305);
  cupola::check(cudaFree(memory), "cudaFree");
}

}  // namespace owner_test
