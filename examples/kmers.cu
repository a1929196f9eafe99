// Counts the 12-mers of a DNA sequence in 16-bit counters: 32 MiB, where 32-bit ones take 64.

#include <cupola/error.hpp>
#include <cupola/tally.cuh>

#include <thrust/device_vector.h>
#include <thrust/extrema.h>

#include <cstdint>
#include <cstdio>
#include <random>
#include <string>

constexpr unsigned k = 12;

__global__ void count_kmers(const char* bases, std::size_t size,
                            cupola::tally<std::uint16_t> counts) {
  const std::size_t start = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (start + k > size) return;
  unsigned kmer = 0;
  for (unsigned i = 0; i < k; ++i) kmer = kmer << 2 | (bases[start + i] >> 1 & 3);  // A, C, T, G
  counts.add(kmer, 1);
}

int main() try {
  std::mt19937 random(1);
  std::string genome(4'000'000, 'A');
  for (char& base : genome) base = "ACTG"[random() % 4];
  for (std::size_t at = 0; at < genome.size(); at += 4000) genome.replace(at, k, "GATTACAGATTC");

  const thrust::device_vector<char> bases(genome.begin(), genome.end());
  thrust::device_vector<std::uint16_t> counts(std::size_t{1} << 2 * k);
  const auto blocks = static_cast<unsigned>(bases.size() / 256 + 1);
  count_kmers<<<blocks, 256>>>(bases.data().get(), bases.size(),
                               {counts.data().get(), counts.size()});
  cupola::check(cudaGetLastError(), "count_kmers");

  // The kernel is over by the time this reads the sums.
  const auto commonest = thrust::max_element(counts.begin(), counts.end());
  std::string text;
  for (unsigned i = k; i-- > 0;) text += "ACTG"[(commonest - counts.begin()) >> 2 * i & 3];
  std::printf("%s occurs %d times\n", text.c_str(), static_cast<std::uint16_t>(*commonest));
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
