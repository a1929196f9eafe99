// One use of each kernel that user/features.cuh does not reach, to compile for every GPU.

#include <cupola/reduce_by_index.cuh>
#include <cupola/scan_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <cstddef>

void use_the_algorithms(cupola::stream_ref stream, const int* keys, const float* values,
                        std::ptrdiff_t size, float* sums, unsigned* counts) {
  const int* const end = keys + size;
  const auto rows = cupola::rows(sums, 4);
  cupola::inclusive_scan_by_key(stream, keys, end, values, sums);
  cupola::segmented_reduce(stream, keys, end, values, values + size, sums, 0);
  cupola::histogram(stream, values, values + size, counts, counts + size, cupola::even_bins(0, 1));
  cupola::reduce_by_index(stream, keys, end, values, sums, sums + size, 0);
  cupola::reduce_by_index(stream, keys, end, cupola::rows(values, 4), rows, rows + size, 0);
}
