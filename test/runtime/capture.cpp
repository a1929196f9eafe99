// Streams and events while a graph is being captured.

#include "runtime/helpers.hpp"

#include <chrono>
#include <functional>
#include <stdexcept>
#include <thread>

namespace runtime_test {

using namespace std::chrono_literals;

/// How many nodes the capture of `on` has so far.
std::size_t nodes_in_capture(stream_ref on) {
  auto status = cudaStreamCaptureStatusNone;
  cudaGraph_t nodes = nullptr;
  cupola::check(cudaStreamGetCaptureInfo(on, &status, nullptr, &nodes), "cudaStreamGetCaptureInfo");
  std::size_t count = 0;
  cupola::check(cudaGraphGetNodes(nodes, nullptr, &count), "cudaGraphGetNodes");
  return count;
}

void enqueue_sleep(stream_ref on) {
  cupola::check(cudaLaunchHostFunc(
                    on, [](void*) { std::this_thread::sleep_for(10ms); }, nullptr),
                "cudaLaunchHostFunc");
}

// cupola's first call, which looks up the driver's functions, comes inside the capture.
const support::scenario inside_a_capture("inside a capture", [](const std::string&) {
  cudaStream_t raw = nullptr;
  cupola::check(cudaStreamCreateWithPriority(&raw, cudaStreamNonBlocking, -1), "create");
  const stream_ref on = raw;
  cupola::check(cudaStreamBeginCapture(on, cudaStreamCaptureModeGlobal), "begin");
  bool answered = false;
  {  // so that the owners are also destroyed during the capture
    answered =
        on.device() == cupola::devices.at(0) && on.priority() == -1 && !on.device().name().empty();
    const cupola::device_guard guard(on.device());
    const stream side(on.device());
    side.wait(event(on));
    enqueue_sleep(side);
    const timed_event reused(side.device());
    reused.record(side);
    on.wait(reused);
    on.wait(side);
    enqueue_sleep(on);
  }
  const std::size_t count = nodes_in_capture(on);
  cudaGraph_t nodes = nullptr;
  cudaGraphExec_t handle = nullptr;
  cupola::check(cudaStreamEndCapture(on, &nodes), "end");
  cupola::check(cudaGraphInstantiate(&handle, nodes, 0), "instantiate");
  cupola::check(cudaGraphDestroy(nodes), "destroy");
  const graph replay = graph::from_native_handle(handle);
  const bool ordered = cupola::gpu_time(on, [&] { replay.launch(on); }) >= 19ms;
  return answered && ordered && count == 2 ? 0 : 1;
});

TEST_CASE("making, recording, device() and waits between streams work during a capture") {
  support::require_gpu();
  check_quiet_success(inside_a_capture.run());
}

TEST_CASE("host waits, queries and elapsed time on captured work throw") {
  support::require_gpu();
  const stream on(device(0));
  const timed_event before(on);
  on.wait();
  const std::function<void(const timed_event&)> operations[] = {
      [](const timed_event& e) { e.wait(); },
      [](const timed_event& e) { return e.ready(); },
      [](const timed_event& e) { e.wait_for(1s); },
      [&](const timed_event& e) { static_cast<void>(e - before); },
      [&](const timed_event&) { on.wait(); },
      [&](const timed_event&) { return on.ready(); },
      [&](const timed_event&) { cupola::gpu_time(on, [] {}); }};
  for (const auto& operation : operations) {
    INFO("operation " << &operation - operations);
    cupola::check(cudaStreamBeginCapture(on, cudaStreamCaptureModeGlobal),
                  "cudaStreamBeginCapture");
    CHECK_THROWS_WITH(operation(timed_event(on)), ContainsSubstring("aptur"));
    cudaGraph_t nodes = nullptr;
    if (cudaStreamEndCapture(on, &nodes) == cudaSuccess) {
      cupola::check(cudaGraphDestroy(nodes), "cudaGraphDestroy");
    }
    static_cast<void>(cudaGetLastError());
  }
  CHECK(on.ready());
}

TEST_CASE("events as nodes of a graph time each replay, and hold it up") {
  support::require_gpu();
  const stream on(device(0));
  const stream outside(device(0));
  const event go(outside);
  const timed_event start(device(0));
  const timed_event end(device(0));
  const graph replay(on, [&] {
    on.wait_external(go);
    start.record_external(on);
    enqueue_sleep(on);
    end.record_external(on);
    CHECK(nodes_in_capture(on) == 4);
  });
  for (int i = 0; i < 2; ++i) {
    gate held(outside);
    go.record(outside);
    replay.launch(on);
    CHECK_FALSE(start.wait_for(30ms));
    held.open();
    on.wait();
    CHECK(end - start >= 9ms);
  }
}

TEST_CASE("a stream that joined a capture and never came back is usable afterwards") {
  support::require_gpu();
  const stream on(device(0));
  const stream side(device(0));
  const auto branch = [&] {
    side.wait(on);
    enqueue_sleep(side);
  };
  CHECK_THROWS_WITH(graph(on, branch), ContainsSubstring("Unjoined"));
  CHECK((on.ready() && side.ready()));
  CHECK_THROWS_AS(graph(on, [&] { branch(), throw std::range_error("work"); }), std::range_error);
  CHECK((on.ready() && side.ready()));
  CHECK(cudaPeekAtLastError() == cudaSuccess);
}

}  // namespace runtime_test
