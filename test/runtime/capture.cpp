// Streams and events while a graph is being captured.

#include "runtime/helpers.hpp"

#include <chrono>
#include <functional>
#include <thread>

namespace runtime_test {

using namespace std::chrono_literals;

/// The graph of what `work` enqueues.
class captured {
 public:
  captured(stream_ref on, const std::function<void()>& work) : on_(on) {
    cupola::check(cudaStreamBeginCapture(on, cudaStreamCaptureModeGlobal),
                  "cudaStreamBeginCapture");
    work();
    cupola::check(cudaStreamEndCapture(on, &graph_), "cudaStreamEndCapture");
    cupola::check(cudaGraphInstantiate(&replay_, graph_, 0), "cudaGraphInstantiate");
  }

  captured(const captured&) = delete;
  captured& operator=(const captured&) = delete;

  ~captured() {
    static_cast<void>(cudaGraphExecDestroy(replay_));
    static_cast<void>(cudaGraphDestroy(graph_));
  }

  void replay() const { cupola::check(cudaGraphLaunch(replay_, on_), "cudaGraphLaunch"); }

  std::size_t nodes() const {
    std::size_t count = 0;
    cupola::check(cudaGraphGetNodes(graph_, nullptr, &count), "cudaGraphGetNodes");
    return count;
  }

 private:
  stream_ref on_;
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t replay_ = nullptr;
};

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
  bool answered = false;
  const captured graph(on, [&] {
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
  });
  const bool ordered = cupola::gpu_time(on, [&] { graph.replay(); }) >= 19ms;
  return answered && ordered && graph.nodes() == 2 ? 0 : 1;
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
      [](const timed_event& e) { e.ready(); },
      [](const timed_event& e) { e.wait_for(1s); },
      [&](const timed_event& e) { static_cast<void>(e - before); },
      [&](const timed_event&) { on.wait(); },
      [&](const timed_event&) { on.ready(); },
      [&](const timed_event&) { cupola::gpu_time(on, [] {}); }};
  for (const auto& operation : operations) {
    INFO("operation " << &operation - operations);
    cupola::check(cudaStreamBeginCapture(on, cudaStreamCaptureModeGlobal),
                  "cudaStreamBeginCapture");
    CHECK_THROWS_WITH(operation(timed_event(on)), ContainsSubstring("aptur"));
    cudaGraph_t graph = nullptr;
    if (cudaStreamEndCapture(on, &graph) == cudaSuccess) {
      cupola::check(cudaGraphDestroy(graph), "cudaGraphDestroy");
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
  const captured graph(on, [&] {
    on.wait_external(go);
    start.record_external(on);
    enqueue_sleep(on);
    end.record_external(on);
  });
  CHECK(graph.nodes() == 4);
  for (int i = 0; i < 2; ++i) {
    gate held(outside);
    go.record(outside);
    graph.replay();
    CHECK_FALSE(start.wait_for(30ms));
    held.open();
    on.wait();
    CHECK(end - start >= 9ms);
  }
}

}  // namespace runtime_test
