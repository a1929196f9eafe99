// Streams and events beside kernels, CCCL, and files with the other default stream.

#include "runtime/helpers.hpp"

#if CUDART_VERSION >= 12040
#include <cuda/stream_ref>
#endif

namespace runtime_test {

stream_ref stream_0_of_other_file();
event event_on_stream_0_of_other_file();
bool ready_in_other_file(stream_ref on);

TEST_CASE("stream 0 keeps the meaning that it has in the file that named it") {
  CHECK(stream_ref(cudaStream_t{}).get() == cudaStreamLegacy);
  CHECK(stream_0_of_other_file().get() == cudaStreamPerThread);
}

TEST_CASE("files with and without the per-thread default stream mix") {
  support::require_gpu();
  // A blocking stream holds up the legacy default stream, but not a per-thread one.
  cudaStream_t handle = nullptr;
  cupola::check(cudaStreamCreate(&handle), "cudaStreamCreate");
  const stream blocking = stream::from_native_handle(handle);
  const gate held(blocking);
  CHECK(event_on_stream_0_of_other_file().wait_for(std::chrono::seconds(10)));
  CHECK(stream_0_of_other_file().ready());
  CHECK_FALSE(event(cudaStream_t{}).wait_for(std::chrono::milliseconds(20)));
  CHECK_FALSE(ready_in_other_file(cudaStream_t{}));
}

__global__ void increment(int* count) { ++*count; }

TEST_CASE("streams pass straight into launches and runtime calls, and come from CCCL") {
  support::require_gpu();
  const support::buffer<int> count(1);
  const stream owner(device(0));
  const stream_ref view = owner;
  increment<<<1, 1, 0, owner>>>(count.data());
  increment<<<1, 1, 0, view>>>(count.data());
  CHECK(cudaStreamSynchronize(owner) == cudaSuccess);
  CHECK(count.read()[0] == 2);
#if CUDART_VERSION >= 12040
  CHECK(stream_ref(cuda::stream_ref(owner.get())) == owner.get());
#endif
}

static_assert(std::is_same_v<device::attr_result_t<device::attrs::integrated>, bool>);

TEST_CASE("a graph replays its kernels, also those of a stream that branched off") {
  support::require_gpu();
  const support::buffer<int> counts(2);
  const stream on(device(0));
  const stream side(device(0));
  on.wait(cudaStreamLegacy);
  const graph replay(on, [&] {
    side.wait(on);
    increment<<<1, 1, 0, on>>>(counts.data());
    increment<<<1, 1, 0, side>>>(counts.data() + 1);
    on.wait(side);
  });
  for (int i = 0; i < 3; ++i) replay.launch(on);
  on.wait();
  CHECK((counts.read()[0] == 3 && counts.read()[1] == 3));
}

const support::scenario after_a_fault("after a fault", [](const std::string&) {
  const stream on(device(0));
  const event marker(on);
  increment<<<1, 1, 0, on>>>(nullptr);
  int reports = 0;
  for (int i = 0; i < 4; ++i) {
    try {
      i % 2 == 0 ? on.wait() : marker.wait();
    } catch (const cupola::cuda_error& error) {
      reports += error.status() == cudaErrorIllegalAddress ? 1 : 0;
    }
  }
  return reports == 4 ? 0 : 1;
});

TEST_CASE("a kernel's fault is reported by every later wait, and destructors stay quiet") {
  support::require_gpu();
  check_quiet_success(after_a_fault.run());
}

}  // namespace runtime_test
