// The algorithms' scratch memory on the fake's devices, one of which has no memory pools.

#include "runtime/fake_cuda.hpp"
#include "runtime/helpers.hpp"

#include <cupola/detail/gpu/workspace.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cstring>

namespace runtime_test {

TEST_CASE("scratch memory needs no memory pools, whatever its size, captured or not") {
  const device gpu(GENERATE(1, 2));
  const std::size_t size = GENERATE(1000U, 3'000'000U);
  const cupola::device_guard there(gpu);
  const stream on(gpu);
  const int before = fake::live_allocations();
  const auto use_memory = [&] {
    cupola::detail::gpu::workspace memory(on, {});
    memory.reserve({512, size});
    CHECK(memory.take_tags(1) != 0);
    std::memset(memory.plain(), 1, size);  // AddressSanitizer checks that it is there
  };
  use_memory();
  CHECK(capture_survives(on, use_memory));

  cupola::release_memory(gpu);
  const bool is_the_graphs = size == 1000 || !gpu.attr(device::attrs::memory_pools_supported);
  CHECK(fake::live_allocations() == before + (is_the_graphs ? 1 : 0));
  fake::destroy_graphs();
  cupola::release_memory(gpu);
  CHECK(fake::live_allocations() == before);
}

TEST_CASE("the control: the fake's last device does refuse stream-ordered memory") {
  const cupola::device_guard there(device(2));
  void* memory = nullptr;
  CHECK(cudaMallocAsync(&memory, 1, cudaStreamLegacy) == cudaErrorNotSupported);
}

}  // namespace runtime_test
