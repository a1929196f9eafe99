// Counts the 12-mers of a DNA sequence in 32-bit counters. A tally's sums wrap, and a genome's
// repeats would overflow narrower ones. Usage: kmers [BASES]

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
                            cupola::tally<std::uint32_t> counts) {
  const std::size_t start = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (start + k > size) return;
  unsigned kmer = 0;
  for (unsigned i = 0; i < k; ++i) {
    const char base = bases[start + i];
    const unsigned code = base >> 1 & 3;
    if ("ACTG"[code] != (base & ~0x20))
      return;  // an unknown base, such as N; the mask ignores case
    kmer = kmer << 2 | code;
  }
  counts.add(kmer, 1);
}

int main(int argc, char** argv) try {
  std::mt19937 random(1);
  std::string genome(argc > 1 ? std::stoull(argv[1]) : 4'000'000, 'A');
  for (char& base : genome) base = "ACTG"[random() % 4];
  for (std::size_t at = 0; at + k <= genome.size(); at += 400)
    genome.replace(at, k, "GATTACAGATTC");

  const thrust::device_vector<char> bases(genome.begin(), genome.end());
  thrust::device_vector<std::uint32_t> counts(std::size_t{1} << 2 * k);
  const auto blocks = static_cast<unsigned>(bases.size() / 256 + 1);
  count_kmers<<<blocks, 256>>>(bases.data().get(), bases.size(),
                               {counts.data().get(), counts.size()});
  cupola::check(cudaGetLastError(), "count_kmers");

  // The kernel is over by the time this reads the sums.
  const auto commonest = thrust::max_element(counts.begin(), counts.end());
  std::string text;
  for (unsigned i = k; i-- > 0;) text += "ACTG"[(commonest - counts.begin()) >> 2 * i & 3];
  std::printf("%s occurs %u times\n", text.c_str(), static_cast<std::uint32_t>(*commonest));
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
