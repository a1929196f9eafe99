// Runs on the fake, and on the real runtime wherever there are two GPUs.

#include "runtime/helpers.hpp"

namespace runtime_test {

TEST_CASE("an event lives on its stream's device, and other devices may wait for it") {
  support::require_gpu();
  cupola::check(cudaSetDevice(0), "cudaSetDevice");
  const stream near(device(0));
  const stream far(device(1));
  CHECK(far.device() == device(1));

  gate held(far);
  const timed_event marker(far);
  CHECK_THROWS_WITH(marker.record(near), ContainsSubstring("the stream is on device 0") &&
                                             ContainsSubstring("another device"));
  near.wait(marker);
  near.wait(far);
  CHECK_FALSE(near.ready());
  held.open();
  near.wait();
  marker.record(far);

  const timed_event other(near);
  marker.wait();
  other.wait();
  CHECK_THROWS_WITH(marker - other, ContainsSubstring("different devices"));
  CHECK(device::current() == device(0));
}

TEST_CASE("guards nest, and default streams follow them") {
  support::require_gpu();
  const own_context mine(0);
  {
    const cupola::device_guard outer(device(1));
    CHECK(stream_ref(cudaStreamPerThread).device() == device(1));
    {
      const cupola::device_guard inner(device(0));
      CHECK(device::current() == device(0));
    }
    CHECK(device::current() == device(1));
  }
  CHECK(mine.is_current());
}

const support::scenario only_device_1("only device 1", [](const std::string&) {
  {
    const stream on(device(1));
    const stream other = stream::from_native_handle(stream(device(1)).release());
    const timed_event start(on);
    const timed_event end(device(1));
    end.record(on);
    other.wait(end);
    other.wait(on);
    other.wait();
    static_cast<void>(end.ready() && on.ready() && on.priority() == 0);
    static_cast<void>(end - start);
    static_cast<void>(on.record_event(event::flags::interprocess).ipc_handle());
    static_cast<void>(device(1).free_memory() + device(1).peers().size() + on.id());
    graph(on, [] {}).launch(other);
  }
  return has_context(1) && !has_context(0) && device::current() == device(0) ? 0 : 1;
});

TEST_CASE("work on device 1 leaves no context on device 0") {
  support::require_gpu();
  check_quiet_success(only_device_1.run());
}

}  // namespace runtime_test
