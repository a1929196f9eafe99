// Streams of green contexts, which have only a part of a device.

#include "runtime/green.hpp"

#include <chrono>

namespace runtime_test {

using namespace std::chrono_literals;

TEST_CASE("a green context's stream tells its device, and takes events and waits") {
  green_stream::require();
  const device last = cupola::devices[cupola::devices.size() - 1];
  const green_stream green(last.get());
  const stream_ref on = green;
  const stream other(last);
  const cupola::detail::context before = current_context();
  CHECK(on.device() == last);
  CHECK(on.priority() == 0);

  gate held(on);
  const timed_event start(on);
  other.wait(start);
  CHECK_FALSE((start.ready() || on.ready() || other.ready()));
  held.open();
  on.wait(other);
  CHECK(cupola::gpu_time(on, [] {}) >= 0ns);
  on.wait();
  CHECK(current_context() == before);
}

TEST_CASE("a green context's stream can be asked about while it is captured") {
  green_stream::require();
  const green_stream green(0);
  const stream_ref on = green;
  CHECK(capture_survives(on, [&] {
    CHECK(on.device() == device(0));
    on.wait(event(on));
  }));
}

}  // namespace runtime_test
