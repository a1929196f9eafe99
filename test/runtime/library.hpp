#pragma once

// The entry points of library.cu, which is built into several shared libraries.

#include <cuda_runtime_api.h>

extern "C" {

/// Whether `size` equal keys give the right sum on `stream`, blocking and not.
bool library_reduces(cudaStream_t stream, unsigned size);

/// Throws `cuda_error`, for a query about a device that does not exist.
void library_fails();

/// The last error of the library's own runtime.
cudaError_t library_last_error();
}
