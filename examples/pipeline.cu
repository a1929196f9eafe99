// Sums an array that lives on the host, copying each piece while the one before is being summed.
// Usage: pipeline [ITEMS]

#include <cupola/event.hpp>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <string>

__global__ void add_up(const unsigned* values, std::size_t count, unsigned long long* total) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(total, values[i]);
}

int main(int argc, char** argv) try {
  constexpr unsigned long long piece = 1 << 18;
  const unsigned long long size = argc > 1 ? std::stoull(argv[1]) : 32 * piece;
  unsigned* input = nullptr;
  cupola::check(cudaMallocHost(&input, size * sizeof *input), "cudaMallocHost");
  std::iota(input, input + size, 0U);

  const cupola::device gpu = cupola::device::current();
  const cupola::stream copying(gpu);
  const cupola::stream computing(gpu);
  unsigned* buffers = nullptr;
  unsigned long long* total = nullptr;
  cupola::check(cudaMalloc(&buffers, 2 * piece * sizeof *buffers), "cudaMalloc");
  cupola::check(cudaMalloc(&total, sizeof *total), "cudaMalloc");
  cupola::check(cudaMemsetAsync(total, 0, sizeof *total, computing), "cudaMemsetAsync");

  // An event that was never recorded counts as done, so both buffers start out free.
  const cupola::event freed[] = {cupola::event(gpu), cupola::event(gpu)};
  for (unsigned long long i = 0; i * piece < size; ++i) {
    const std::size_t count = std::min(piece, size - i * piece);
    unsigned* const buffer = buffers + i % 2 * piece;
    copying.wait(freed[i % 2]);
    cupola::check(cudaMemcpyAsync(buffer, input + i * piece, count * sizeof *input,
                                  cudaMemcpyDefault, copying),
                  "cudaMemcpyAsync");
    computing.wait(copying);
    add_up<<<piece / 256, 256, 0, computing>>>(buffer, count, total);
    cupola::check(cudaGetLastError(), "add_up");
    freed[i % 2].record(computing);
  }

  unsigned long long sum = 0;
  cupola::check(cudaMemcpyAsync(&sum, total, sizeof sum, cudaMemcpyDefault, computing),
                "cudaMemcpyAsync");
  computing.wait();
  std::printf("the sum of 0 to %llu is %llu\n", size - 1, sum);
  cupola::check(cudaFree(total), "cudaFree");
  cupola::check(cudaFree(buffers), "cudaFree");
  cupola::check(cudaFreeHost(input), "cudaFreeHost");
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
