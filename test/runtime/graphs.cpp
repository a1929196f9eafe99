// Graphs of host functions, and what all owners have in common.

#include "runtime/helpers.hpp"

#include <catch2/catch_template_test_macros.hpp>

#include <atomic>
#include <functional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace runtime_test {

/// Work that counts how often it has run.
struct counter {
  void operator()(stream_ref on) {
    const auto add = [](void* self) { ++static_cast<counter*>(self)->runs; };
    cupola::check(cudaLaunchHostFunc(on, add, this), "cudaLaunchHostFunc");
  }

  std::atomic<int> runs{0};
};

TEST_CASE("a graph runs its work at each launch, on any stream, and never before") {
  support::require_gpu();
  const stream owned(device(0));
  for (const stream_ref captured : {stream_ref(owned), stream_ref(cudaStreamPerThread)}) {
    counter work;
    const graph replay(captured, work);
    captured.wait();
    int launches = 0;
    for (const stream_ref on : {stream_ref(owned), captured, stream_ref(cudaStreamLegacy)}) {
      CHECK(work.runs == launches++);
      replay.launch(on);
      on.wait();
    }
    CHECK(work.runs == 3);
  }
}

TEST_CASE("a launch outlives its graph") {
  support::require_gpu();
  const stream on(device(0));
  counter work;
  graph(on, [&] { work(on); }).launch(on);
  on.wait();
  CHECK(work.runs == 1);
}

TEST_CASE("a capture that fails ends, runs nothing, and leaves the stream usable") {
  support::require_gpu();
  const stream on(device(0));
  counter work;
  const auto throws = [&] { work(on), throw std::range_error("work"); };
  const auto ruins_and_throws = [&] { work(on), on.wait(); };
  const auto ruins = [&] { work(on), static_cast<void>(cudaStreamSynchronize(on)); };
  const auto nests = [&] { const graph inner(on, work); };
  CHECK_THROWS_AS(graph(on, throws), std::range_error);
  CHECK_THROWS_WITH(graph(on, ruins_and_throws), ContainsSubstring("cudaStreamSynchronize"));
  CHECK_THROWS_WITH(graph(on, ruins), ContainsSubstring("cudaStreamEndCapture"));
  CHECK_THROWS_WITH(graph(on, nests), ContainsSubstring("cudaStreamBeginCapture"));
  CHECK_THROWS_WITH(graph(cudaStreamLegacy, work), ContainsSubstring("legacy"));
  CHECK(cudaPeekAtLastError() == cudaSuccess);
  graph(on, work).launch(on);
  on.wait();
  CHECK(work.runs == 1);
}

TEST_CASE("another thread's own queries leave a graph's capture whole") {
  support::require_gpu();
  const stream on(device(0));
  const event done(device(0));
  const auto query = [&] { return cudaEventQuery(done.get()); };
  CHECK_NOTHROW(graph(on, [&] { CHECK(on_a_new_thread(query) == cudaSuccess); }));
}

TEST_CASE("making, launching and destroying a graph bind no context, and spare another capture") {
  support::require_gpu();
  const stream on(device(0));
  const stream captured(device(0));
  counter work;
  graph replay(uninit);
  const std::function<void()> steps[] = {
      [&] { replay = graph(on, [] {}); },
      [&] {
        const cupola::device_guard there(device(0));  // for the raw call in `work`
        replay = graph(on, work);
      },
      [&] { replay.launch(on), on.wait(); }, [&] { replay = graph(uninit); }};
  for (const auto& step : steps) {
    INFO("step " << &step - steps);
    CHECK(capture_survives(captured, [&] {
      CHECK(on_a_new_thread([&] { return step(), current_context(); }) == nullptr);
    }));
  }
  CHECK(work.runs == 1);
}

template <class Owner>
Owner make_owner() {
  if constexpr (std::is_same_v<Owner, graph>) {
    return graph(stream(device(0)), [] {});
  } else {
    return Owner(device(0));
  }
}

TEMPLATE_TEST_CASE("owners move, release and are empty alike", "", stream, event, timed_event,
                   graph) {
  support::require_gpu();
  static_assert(std::is_nothrow_move_constructible_v<TestType> &&
                std::is_nothrow_move_assignable_v<TestType> &&
                !std::is_copy_constructible_v<TestType> &&
                !std::is_default_constructible_v<TestType>);
  TestType never_made(uninit);
  TestType moved_from = make_owner<TestType>();
  const auto handle = moved_from.get();
  TestType released = std::move(moved_from);
  TestType& alias = released;
  released = std::move(alias);
  const TestType last = TestType::from_native_handle(released.release());
  CHECK((last && last.get() == handle));

  // NOLINTNEXTLINE(bugprone-use-after-move)
  for (TestType* empty : {&never_made, &moved_from, &released}) {
    CHECK_FALSE(static_cast<bool>(*empty));
    CHECK_THROWS_WITH(empty->get(), ContainsSubstring("it is empty"));
    CHECK_THROWS_WITH(empty->release(), ContainsSubstring("it is empty"));
    *empty = make_owner<TestType>();
    CHECK(static_cast<bool>(*empty));
  }
  CHECK_THROWS_AS(TestType::from_native_handle(nullptr), cupola::cuda_error);
}

TEST_CASE("an empty graph cannot be launched, nor an empty stream captured") {
  support::require_gpu();
  CHECK_THROWS_WITH(graph(uninit).launch(stream(device(0))), ContainsSubstring("cupola::graph"));
  CHECK_THROWS_WITH(graph(stream(uninit), [] {}), ContainsSubstring("cupola::stream"));
}

}  // namespace runtime_test
