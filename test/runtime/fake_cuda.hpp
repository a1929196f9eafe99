#pragma once

// The controls of fake_cuda.cpp: a runtime with three devices, for what one GPU cannot show.

#include <string>

namespace fake {

/// Sets the driver's version, such as 12040 for CUDA 12.4. Call it before anything else.
void install_driver(int version);

/// Makes the call that is `countdown` calls from now fail, if that is not negative.
void fail_after(int countdown);

/// The name of the call that was made to fail, or nothing if none has yet.
std::string failed_call();

/// Streams, events and graphs that are not destroyed yet, and references to primary contexts.
int live_resources();

/// Blocks of device memory that have not been freed.
int live_allocations();

/// Lets go of all that graphs have retained.
void destroy_graphs();

/// Whether this thread is inside the fake.
bool is_running();

}  // namespace fake
