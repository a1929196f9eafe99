// The algorithms' kernels on the usual types, for limits.cpp to read.

#include <cupola/reduce_by_index.cuh>
#include <cupola/reduce_by_key.cuh>
#include <cupola/scan_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <cuda_fp16.h>

#include <cstdint>

template <class Key, class Value>
void group(cupola::stream_ref stream, Key* keys, const int* offsets, Value* values) {
  cupola::reduce_by_key(stream, keys, keys + 9, values, keys + 9, values + 9);
  cupola::inclusive_scan_by_key(stream, keys, keys + 9, values, values);
  cupola::segmented_reduce(stream, offsets, offsets + 9, values, values + 9, values + 9, 0);
}

template void group(cupola::stream_ref, std::uint8_t*, const int*, std::uint8_t*);
template void group(cupola::stream_ref, int*, const int*, float*);
template void group(cupola::stream_ref, std::int64_t*, const int*, double*);

void the_rest(cupola::stream_ref stream, int* keys, float* values, __half* halves, double* wide) {
  cupola::run_length_encode(stream, keys, keys + 9, keys + 9, keys + 18);
  cupola::histogram(stream, keys, keys + 9, keys + 9, keys + 18);
  cupola::reduce_by_index(stream, keys, keys + 9, values, values + 9, values + 18, 0);
  cupola::reduce_by_index(stream, keys, keys + 9, wide, wide + 9, wide + 18, 0);
  const auto rows = cupola::rows(halves, 8);
  cupola::segmented_reduce(stream, keys, keys + 9, rows, rows + 9, rows + 9, 0);
  cupola::reduce_by_key(stream, keys, keys + 9, cupola::rows(values, 8), keys + 9,
                        cupola::rows(values + 72, 8));
}
