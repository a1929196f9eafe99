// y = A x, for a sparse matrix in compressed rows. The rows may be as ragged as they like: here one
// is full, some are empty, and the rest have a few entries.

#include <cupola/segmented_reduce.cuh>

#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

struct term {
  const float* entries;
  const unsigned* columns;
  const float* x;

  // The matrix is read once, so streaming loads leave the caches to x.
  __device__ float operator()(std::int64_t i) const {
    return __ldcs(entries + i) * x[__ldcs(columns + i)];
  }
};

int main(int argc, char** argv) try {
  const auto size = static_cast<unsigned>(argc > 1 ? std::stoul(argv[1]) : 1'000'000);
  std::vector<std::int64_t> row_starts = {0};
  std::vector<unsigned> entry_columns;
  for (unsigned row = 0; row < size; ++row) {
    const unsigned length = row == 0 ? size : row % 4;
    for (unsigned i = 0; i < length; ++i) entry_columns.push_back((row + i) % size);
    row_starts.push_back(static_cast<std::int64_t>(entry_columns.size()));
  }
  const thrust::device_vector<std::int64_t> offsets(row_starts.begin(), row_starts.end());
  const thrust::device_vector<unsigned> columns(entry_columns.begin(), entry_columns.end());
  const thrust::device_vector<float> entries(columns.size(), 0.5F);
  const thrust::device_vector<float> x(size, 2);
  thrust::device_vector<float> y(size);

  // The products are made as they are read, and never stored.
  const auto terms = thrust::make_transform_iterator(
      thrust::counting_iterator<std::int64_t>(0),
      term{entries.data().get(), columns.data().get(), x.data().get()});
  cupola::segmented_reduce(cudaStreamLegacy, offsets.begin(), offsets.end(), terms,
                           terms + row_starts.back(), y.begin(), 0);

  for (unsigned row = 0; row < size && row < 5; ++row) {
    std::printf("y[%u] = %.0f\n", row, static_cast<double>(static_cast<float>(y[row])));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
