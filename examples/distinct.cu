// Estimates how many distinct users made some visits, by a HyperLogLog sketch of 16 KiB.
// Usage: distinct [VISITS]

#include <cupola/error.hpp>
#include <cupola/tally.cuh>

#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>

constexpr unsigned index_bits = 14;
constexpr unsigned size = 1U << index_bits;

__device__ std::uint64_t hash(std::uint64_t x) {
  for (int round = 0; round < 3; ++round) x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
  return x ^ x >> 32;
}

/// A hash picks a register, which keeps the longest run of leading zeros among its hashes. Soon
/// nearly every `max` changes nothing, and ends at a cached read.
__global__ void sketch(std::uint64_t visits, cupola::tally<std::uint8_t> registers) {
  const unsigned threads = gridDim.x * blockDim.x;
  for (std::uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < visits; i += threads) {
    const std::uint64_t user = i % 1'000'000;
    const std::uint64_t bits = hash(user);
    const int zeros = __clzll(static_cast<long long>(bits | (size - 1)));
    registers.max(bits % size, static_cast<std::uint8_t>(zeros + 1));
  }
}

double estimate(const thrust::host_vector<std::uint8_t>& registers) {
  double inverses = 0;
  double empty = 0;
  for (const std::uint8_t rank : registers) {
    inverses += std::ldexp(1.0, -rank);
    empty += rank == 0 ? 1 : 0;
  }
  // Few users are better estimated from the registers that they left empty.
  const double by_ranks = 0.7213 * size * size / inverses;
  return by_ranks > 2.5 * size || empty == 0 ? by_ranks : size * std::log(size / empty);
}

int main(int argc, char** argv) try {
  const unsigned long long visits = argc > 1 ? std::stoull(argv[1]) : 10'000'000;
  thrust::device_vector<std::uint8_t> registers(size);
  sketch<<<1024, 256>>>(visits, {registers.data().get(), size});
  cupola::check(cudaGetLastError(), "sketch");
  std::printf("about %.1f million distinct users in %llu visits\n", estimate(registers) / 1e6,
              visits);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
