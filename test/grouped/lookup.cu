// The check of name lookup, on a stream and in a kernel.

#include "grouped/gpu.cuh"

#include <cupola/reduce_by_index.cuh>

// The back ends come first.
#include "grouped/index_lookup.hpp"
#include "grouped/lookup.hpp"

namespace grouped_test {

static __global__ void use_atomics_in_a_kernel(int* amounts) {
  __shared__ int memory[2];
  auto& word = *reinterpret_cast<user::value*>(memory);
  auto& byte = *reinterpret_cast<user::small_value*>(memory + 1);
  grouped_test::use_atomics(word);
  grouped_test::use_atomics(byte);
  amounts[0] = word.amount;
  amounts[1] = byte.amount;
}

TEST_CASE("a kernel's atomics call no function of the user's namespace") {
  support::require_gpu();
  const support::buffer<int> amounts(2);
  use_atomics_in_a_kernel<<<1, 1>>>(amounts.data());
  CHECK(amounts.read() == std::vector<int>{10, 10});
}

}  // namespace grouped_test
