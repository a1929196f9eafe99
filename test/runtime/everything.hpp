#pragma once

#include <cupola/event.hpp>
#include <cupola/graph.hpp>

#include <chrono>

namespace runtime_test {

using cupola::device;
using cupola::event;
using cupola::graph;
using cupola::stream;
using cupola::timed_event;

/// It needs three devices.
inline void use_everything() {
  const device far = cupola::devices.at(1);
  const stream first(far, -1);
  const stream second(device(2));
  const cupola::device_guard guard(device(2));
  const timed_event start(first);
  const event shared(far, event::flags::interprocess);
  shared.record_external(first);
  static_cast<void>(shared.ipc_handle());
  second.wait(shared);
  second.wait_external(shared);
  second.wait(first);
  cupola::gpu_time(first, [] {});
  static_cast<void>(first.ready() && start.ready() && first.priority() == first.device().get());
  first.wait();
  event moved(cupola::uninit);
  moved = event::from_native_handle(event(second).release());
  static_cast<void>(moved.wait_for(std::chrono::seconds(1)));
  static_cast<void>(far.free_memory() + far.total_memory());
  static_cast<void>(far.can_access(device(0)) && far.attr(device::attrs::integrated));
  static_cast<void>(far.peers().empty() || device::attrs::integrated(far));
  static_cast<void>(first.id());
  second.wait(first.record_event());
  second.wait(first.record_timed_event());
  graph replay(first, [&] { first.wait(first.record_event()); });
  replay.launch(first);
  replay = graph::from_native_handle(graph(first, [](cupola::stream_ref) {}).release());
}

}  // namespace runtime_test
