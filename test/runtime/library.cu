#include "runtime/library.hpp"

#include <cupola/reduce_by_key.cuh>
#include <cupola/stream.hpp>

bool library_reduces(cudaStream_t stream, unsigned size) {
  // The key, the sum and the number of runs come first, and then the items.
  unsigned* out = nullptr;
  const std::size_t bytes = (3 + std::size_t{size}) * sizeof *out;
  cupola::check(cudaMalloc(&out, bytes), "cudaMalloc");
  cupola::check(cudaMemsetAsync(out, 1, bytes, stream), "cudaMemsetAsync");
  const unsigned* const items = out + 3;
  const auto ends = cupola::reduce_by_key(stream, items, items + size, items, out, out + 1);
  cupola::reduce_by_key_async(stream, items, items + size, items, out, out + 1, out + 2);
  cupola::stream_ref(stream).wait();
  unsigned found[3] = {};
  cupola::check(cudaMemcpy(found, out, sizeof found, cudaMemcpyDefault), "cudaMemcpy");
  cupola::check(cudaFree(out), "cudaFree");
  const unsigned runs = size == 0 ? 0 : 1;
  return ends.first == out + runs && found[2] == runs && (size == 0 || found[1] == size * found[0]);
}

void library_fails() {
  static_cast<void>(cupola::device(100).attr(cupola::device::attrs::warp_size));
}

cudaError_t library_last_error() { return cudaGetLastError(); }
