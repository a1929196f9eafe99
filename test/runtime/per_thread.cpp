// Compiled with the per-thread default stream, unlike the rest of its program.

#include <cupola/event.hpp>

namespace runtime_test {

cupola::stream_ref stream_0_of_other_file() { return cudaStream_t{}; }
cupola::event event_on_stream_0_of_other_file() { return cupola::event(cudaStream_t{}); }
bool ready_in_other_file(cupola::stream_ref on) { return on.ready(); }

}  // namespace runtime_test
