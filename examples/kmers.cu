// Counts the 12-mers of a DNA sequence. Each is worked out as the histogram reads it, so they are
// never stored. Usage: kmers [BASES]

#include <cupola/reduce_by_index.cuh>

#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstdint>
#include <cstdio>
#include <random>
#include <string>

constexpr unsigned k = 12;

/// The number of the k-mer that starts at a base, or -1, which the histogram leaves out.
struct kmer_at {
  const char* bases;

  __host__ __device__ int operator()(std::size_t start) const {
    int kmer = 0;
    for (unsigned i = 0; i < k; ++i) {
      const char base = bases[start + i];
      const int code = base >> 1 & 3;
      // An unknown base, such as N. The mask ignores case.
      if ("ACTG"[code] != (base & ~0x20)) return -1;
      kmer = kmer << 2 | code;
    }
    return kmer;
  }
};

int main(int argc, char** argv) try {
  std::mt19937 random(1);
  std::string genome(argc > 1 ? std::stoull(argv[1]) : 4'000'000, 'A');
  for (char& base : genome) base = "ACTG"[random() % 4];
  for (std::size_t at = 0; at + k <= genome.size(); at += 400)
    genome.replace(at, k, "GATTACAGATTC");

  const thrust::device_vector<char> bases(genome.begin(), genome.end());
  thrust::device_vector<std::uint32_t> counts(std::size_t{1} << 2 * k);
  const auto kmers = thrust::make_transform_iterator(thrust::counting_iterator<std::size_t>(0),
                                                     kmer_at{bases.data().get()});
  const auto size = static_cast<std::ptrdiff_t>(bases.size() < k ? 0 : bases.size() - k + 1);
  cupola::histogram(cudaStreamLegacy, kmers, kmers + size, counts.begin(), counts.end());

  const auto commonest = thrust::max_element(counts.begin(), counts.end());
  std::string text;
  for (unsigned i = k; i-- > 0;) text += "ACTG"[(commonest - counts.begin()) >> 2 * i & 3];
  std::printf("%s occurs %u times\n", text.c_str(), static_cast<std::uint32_t>(*commonest));
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
