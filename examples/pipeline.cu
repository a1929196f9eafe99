// Sums an array that lives on the host, copying each piece while the one before is being summed.

#include <cupola/event.hpp>

#include <cstdio>
#include <numeric>

__global__ void add_up(const unsigned* values, unsigned long long* total) {
  atomicAdd(total, values[blockIdx.x * blockDim.x + threadIdx.x]);
}

int main() try {
  constexpr unsigned long long piece = 1 << 18;
  constexpr unsigned long long size = 32 * piece;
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
  for (unsigned long long i = 0; i < size / piece; ++i) {
    unsigned* const buffer = buffers + i % 2 * piece;
    copying.wait(freed[i % 2]);
    cupola::check(cudaMemcpyAsync(buffer, input + i * piece, piece * sizeof *input,
                                  cudaMemcpyDefault, copying),
                  "cudaMemcpyAsync");
    computing.wait(copying);
    add_up<<<piece / 256, 256, 0, computing>>>(buffer, total);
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
