#include <cupola/event.hpp>
#include <cupola/graph.hpp>

void misuse([[maybe_unused]] cupola::event& plain, cupola::timed_event& timed) {
#if defined(EVENT_FROM_NULL)  // event_ref
  cupola::event_ref view = nullptr;
#elif defined(COPY_OF_OWNER)          // deleted
  cupola::event copy = plain;
#elif defined(RESEAT_THROUGH_VIEW)    // event_ref
  cupola::event_ref& view = plain;
#elif defined(TIME_OF_PLAIN_EVENTS)   // make both a cupola::timed_event
  static_cast<void>(plain - plain);
#elif defined(TIME_OF_MIXED_EVENTS)   // make both a cupola::timed_event
  static_cast<void>(timed - plain);
#elif defined(EXPORT_OF_TIMED_EVENT)  // ipc_handle
  timed.ipc_handle();
#elif defined(COPY_OF_GRAPH)          // deleted
  const cupola::graph first(cupola::uninit);
  cupola::graph copy = first;
#elif defined(DISCARDED_QUERY)        // nodiscard
#pragma GCC diagnostic error "-Wunused-result"
  timed.ready();
#else
  static_cast<void>(timed - cupola::timed_event(cupola::uninit));
#endif
}
