// Streams and events on one device, without kernels.

#include "runtime/helpers.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <chrono>
#include <functional>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace runtime_test {

using namespace std::chrono_literals;
using cupola::event_ref;

static_assert(sizeof(stream_ref) == sizeof(void*) && sizeof(event_ref) == sizeof(void*));
static_assert(std::is_trivially_copyable_v<stream_ref> && std::is_trivially_copyable_v<event_ref>);
static_assert(std::is_convertible_v<cudaEvent_t, event_ref> &&
              std::is_convertible_v<const timed_event&, event_ref>);
static_assert(!std::is_constructible_v<event_ref, std::nullptr_t> &&
              !std::is_constructible_v<event_ref, int>);

template <class Owner, class View>
constexpr bool is_owner =
    std::is_nothrow_move_constructible_v<Owner> && std::is_nothrow_move_assignable_v<Owner> &&
    !std::is_copy_constructible_v<Owner> && !std::is_default_constructible_v<Owner> &&
    std::is_convertible_v<Owner&, View> && !std::is_convertible_v<Owner&, View&>;
static_assert(is_owner<stream, stream_ref> && is_owner<event, event_ref> &&
              is_owner<timed_event, event_ref>);

TEST_CASE("an event is done when the work before it is, on any stream") {
  support::require_gpu();
  const stream owned(device(0));
  const auto index = GENERATE(0U, 1U, 2U, 3U);
  const stream_ref on =
      std::vector<stream_ref>{owned, cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread}[index];
  CHECK(on.device() == device(0));

  const event unrecorded(device(0));
  CHECK(unrecorded.ready());
  gate held(on);
  const event made(on, event::flags::blocking_sync);
  unrecorded.record(on);
  CHECK_FALSE((made.ready() || unrecorded.ready() || on.ready()));
  CHECK_FALSE(made.wait_for(-1s));
  const auto start = std::chrono::steady_clock::now();
  CHECK_FALSE(made.wait_for(5ms));
  CHECK(std::chrono::steady_clock::now() - start >= 5ms);
  CHECK(cudaPeekAtLastError() == cudaSuccess);

  held.open();
  CHECK(made.wait_for(std::chrono::hours::max()));
  unrecorded.wait();
  on.wait();
  CHECK((made.ready() && on.ready()));
}

TEST_CASE("a stream waits for an event or a stream, and the host does not") {
  support::require_gpu();
  const stream first(device(0));
  const stream second(device(0));
  const int how = GENERATE(0, 1, 2, 3);
  gate held(first);
  const event marker(first);
  if (how == 1) second.wait(marker);
  if (how == 2) second.wait(first);
  if (how == 3) {  // outside a capture these are a plain record and wait
    marker.record_external(first);
    second.wait_external(marker);
  }
  const event after(second);
  CHECK(after.wait_for(how == 0 ? 10s : 20ms) == (how == 0));  // the control does not wait
  held.open();
  second.wait();
  CHECK(after.ready());
}

TEST_CASE("a stream has the priority asked for, within the device's range") {
  support::require_gpu();
  int least = 0;
  int greatest = 0;
  cupola::check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "range");
  CHECK(stream(device(0)).priority() == 0);
  CHECK(stream(device(0), -1).priority() == -1);
  CHECK(stream(device(0), -1000).priority() == greatest);
}

TEST_CASE("elapsed time is that of the work between two events") {
  support::require_gpu();
  const stream on(device(0));
  const timed_event start(on);
  const auto sleep = [](void*) { std::this_thread::sleep_for(20ms); };
  const std::chrono::nanoseconds inner = cupola::gpu_time(on, [&](stream_ref given) {
    cupola::check(cudaLaunchHostFunc(given, sleep, nullptr), "launch");
  });
  const timed_event end(on);
  end.wait();
  CHECK(inner >= 19ms);
  CHECK(end - start >= inner);
  CHECK(start - end == -(end - start));
  CHECK(cupola::gpu_time(on, [] {}) >= 0ns);
}

TEST_CASE("elapsed time says why it cannot be had") {
  support::require_gpu();
  const stream on(device(0));
  const timed_event start(on);
  const timed_event untimed = timed_event::from_native_handle(event(on).release());
  on.wait();
  CHECK_THROWS_WITH(timed_event(device(0)) - start, ContainsSubstring("never recorded"));
  CHECK_THROWS_WITH(untimed - start, ContainsSubstring("timing off"));
  CHECK_THROWS_WITH(start - timed_event(uninit), ContainsSubstring("empty"));
  CHECK_THROWS_WITH(timed_event(on, event::flags::interprocess | event::flags::blocking_sync),
                    ContainsSubstring("cannot be timed"));
  const gate held(on);
  CHECK_THROWS_WITH(timed_event(on) - start, ContainsSubstring("not finished"));
  CHECK(cudaPeekAtLastError() == cudaSuccess);
}

TEST_CASE("only an interprocess event can be exported, and only to another process") {
  support::require_gpu();
  CHECK_THROWS_WITH(event(device(0)).ipc_handle(), ContainsSubstring("interprocess"));
  const event shared(device(0), event::flags::interprocess);
  CHECK_THROWS_WITH(event::from_ipc_handle(device(0), shared.ipc_handle()),
                    ContainsSubstring("cudaIpcOpenEventHandle"));
}

TEST_CASE("ownership moves, and an empty owner says so") {
  support::require_gpu();
  stream first(device(0));
  cudaStream_t handle = first.get();
  stream second = std::move(first);
  stream& alias = second;
  second = std::move(alias);
  stream third = stream::from_native_handle(second.release());
  CHECK(third.get() == handle);
  CHECK(third.ready());

  event marker(third);
  const event_ref view = marker;
  event moved(uninit);
  moved = std::move(marker);
  event& same = moved;
  moved = std::move(same);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  CHECK((moved == view && marker != view && moved && !marker && !first && !second));

  const std::function<void()> uses[] = {[&] { first.wait(); },
                                        [&] { return second.ready(); },
                                        [&] { return first.device(); },
                                        [&] { return first.priority(); },
                                        [&] { static_cast<void>(cudaStreamQuery(first)); },
                                        [&] { return first.id(); },
                                        [&] { return first.record_event(); },
                                        [&] { return first.record_timed_event(); },
                                        [&] { event{first}; },
                                        [&] { view.record(first); },
                                        [&] { third.wait(first); },
                                        [&] { first.wait(view); },
                                        [&] { marker.wait(); },
                                        [&] { return marker.ready(); },
                                        [&] { marker.wait_for(1s); },
                                        [&] { marker.record(third); },
                                        [&] { third.wait(marker); },
                                        [&] { return marker.ipc_handle(); }};
  for (const auto& use : uses) CHECK_THROWS_WITH(use(), ContainsSubstring("it is empty"));
  for (cudaStream_t unowned : {cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread}) {
    CHECK_THROWS_WITH(stream::from_native_handle(unowned), ContainsSubstring("no owner"));
  }
  marker = event(uninit);
  CHECK(cudaPeekAtLastError() == cudaSuccess);
}

TEST_CASE("a stream_ref borrows other libraries' views") {
  struct like_cccl {
    cudaStream_t handle;
    cudaStream_t get() const { return handle; }
  };
  struct like_rmm {
    cudaStream_t handle;
    cudaStream_t value() const { return handle; }
    operator cudaStream_t() const { return handle; }
  };
  const auto handle_of = [](stream_ref view) { return view.get(); };
  CHECK(handle_of(like_cccl{cudaStreamPerThread}) == cudaStreamPerThread);
  CHECK(handle_of(like_rmm{cudaStreamPerThread}) == cudaStreamPerThread);
  CHECK(handle_of(like_rmm{nullptr}) == cudaStreamLegacy);
  CHECK(handle_of(nullptr) == cudaStreamLegacy);
}

TEST_CASE("whatever takes a stream takes anything that converts to one") {
  support::require_gpu();
  struct converts_unless_const {
    operator cudaStream_t() { return cudaStreamPerThread; }
  };
  struct converts_explicitly {
    explicit operator cudaStream_t() const { return nullptr; }
  };
  static_assert(!std::is_convertible_v<converts_explicitly, stream_ref>);
  static_assert(std::is_nothrow_constructible_v<stream_ref, stream_ref&>);
  CHECK(stream_ref(converts_unless_const{}).get() == cudaStreamPerThread);
  CHECK(stream_ref(like_pytorch{nullptr}).get() == cudaStreamLegacy);

  const stream owner(device(0));
  const stream other(device(0));
  const like_pytorch theirs{owner};
  const stream_ref view = theirs;
  CHECK(view.get() == owner.get());

  gate held(theirs);
  const event plain(theirs);
  const timed_event timed(theirs, event::flags::blocking_sync);
  CHECK_FALSE((plain.ready() || timed.ready()));
  plain.record(theirs);
  plain.record_external(theirs);
  event_ref(timed).record(theirs);
  event_ref(timed).record_external(theirs);
  other.wait(theirs);
  stream_ref(other).wait(theirs);
  CHECK_FALSE((plain.ready() || timed.ready() || other.ready()));
  held.open();
  const graph replay(theirs, [&](stream_ref given) { CHECK(given.get() == owner.get()); });
  CHECK(cupola::gpu_time(theirs, [&] { replay.launch(theirs); }) >= 0ns);
}

TEST_CASE("a stream records new events") {
  support::require_gpu();
  const stream on(device(0));
  const event shared = stream_ref(on).record_event(event::flags::interprocess);
  gate held(on);
  const timed_event start = on.record_timed_event();
  const timed_event end = stream_ref(on).record_timed_event(event::flags::blocking_sync);
  CHECK_FALSE((start.ready() || end.ready() || on.record_event().ready()));
  held.open();
  end.wait();
  CHECK(end - start >= 0ns);
  CHECK_NOTHROW(shared.ipc_handle());
  CHECK_THROWS_WITH(on.record_timed_event(event::flags::interprocess),
                    ContainsSubstring("cannot be timed"));
}

TEST_CASE("a stream's id is its own, and asking during a capture throws but ruins nothing") {
  support::require_gpu();
  const auto of_a_dead_one = stream(device(0)).id();
  const stream on(device(0));
  const stream other(device(0));
  const auto id = on.id();
  CHECK((id != of_a_dead_one && id != other.id() && id != stream_ref(cudaStreamLegacy).id()));
  CHECK(capture_survives(on, [&] {
    CHECK_THROWS_WITH(on.id(), ContainsSubstring("being captured"));
    CHECK(other.id() != id);
  }));
  CHECK(stream_ref(on).id() == id);
}

TEST_CASE("an error that the user has pending survives every successful call") {
  support::require_gpu();
  REQUIRE(cudaSetDevice(100) == cudaErrorInvalidDevice);
  {
    const stream on(cupola::devices.at(0));
    gate held(on);
    const timed_event marker(on);
    CHECK_FALSE((marker.ready() || on.ready()));
    held.open();
    on.wait(stream(device(0)));
    on.wait();
    CHECK(marker - marker == 0ns);
    CHECK_THROWS(stream(uninit).wait());
  }
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
}

TEST_CASE("each operation works as a new thread's first call, and spares another's capture") {
  support::require_gpu();
  const stream on(device(0));
  const timed_event start(on);
  const timed_event marker(on);
  marker.wait();
  const event shared(on, event::flags::interprocess);
  const stream captured(device(0));
  stream doomed_stream(device(0));
  event doomed_event(on);
  const std::function<void()> operations[] = {[&] { marker.wait(); },
                                              [&] { return marker.ready(); },
                                              [&] { marker.wait_for(1s); },
                                              [&] { static_cast<void>(marker - start); },
                                              [&] { marker.record(on); },
                                              [&] { marker.record_external(on); },
                                              [&] { return shared.ipc_handle(); },
                                              [&] { on.wait(); },
                                              [&] { return on.ready(); },
                                              [&] { return on.device(); },
                                              [&] { return on.priority(); },
                                              [&] { return on.id(); },
                                              [&] { return on.record_event(); },
                                              [&] { return device(0).peers(); },
                                              [&] { on.wait(marker); },
                                              [&] { on.wait_external(marker); },
                                              [&] { on.wait(doomed_stream); },
                                              [&] { event{on}; },
                                              [&] { event{device(0)}; },
                                              [&] { stream{device(0)}; },
                                              [&] { return device(0).free_memory(); },
                                              [&] { return device(0).name(); },
                                              [&] { cupola::gpu_time(on, [] {}); },
                                              [&] { doomed_stream = stream(uninit); },
                                              [&] { doomed_event = event(uninit); },
                                              [&] { const cupola::device_guard guard(device(0)); }};
  for (const auto& operation : operations) {
    INFO("operation " << &operation - operations);
    CHECK(capture_survives(captured, [&] {
      // It must bind no context to the thread, either.
      CHECK(on_a_new_thread([&] { return operation(), current_context(); }) == nullptr);
    }));
  }
  // The control: the runtime's own query ruins the capture, even after a call of cupola's.
  CHECK_FALSE(capture_survives(captured, [&] {
    on_a_new_thread(
        [&] { return static_cast<void>(marker.ready()), cudaEventQuery(marker.get()); });
  }));
  for (cudaStream_t any : {cudaStream_t{}, cudaStreamPerThread}) {
    CHECK_NOTHROW(on_a_new_thread([=] { event(any).wait(); }));
    CHECK_NOTHROW(on_a_new_thread([&] { on.wait(stream_ref(any)); }));
  }
}

}  // namespace runtime_test
