// Times a kernel, in one call and with two events. Usage: time_kernel [ITEMS]

#include <cupola/event.hpp>

#include <chrono>
#include <cstdio>
#include <string>

__global__ void scale(float* values, std::size_t size, float factor) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < size) values[i] *= factor;
}

int main(int argc, char** argv) try {
  using microseconds = std::chrono::duration<double, std::micro>;
  const std::size_t size = argc > 1 ? std::stoull(argv[1]) : 1 << 24;
  const cupola::stream stream(cupola::device::current());
  float* values = nullptr;
  cupola::check(cudaMallocAsync(&values, size * sizeof(float), stream), "cudaMallocAsync");
  cupola::check(cudaMemsetAsync(values, 0, size * sizeof(float), stream), "cudaMemsetAsync");
  const auto launch = [&] {
    scale<<<static_cast<unsigned>(size / 256 + 1), 256, 0, stream>>>(values, size, 2);
    cupola::check(cudaGetLastError(), "scale");
  };
  launch();  // the first launch loads the kernel

  std::printf("one launch: %.1f us\n", microseconds(cupola::gpu_time(stream, launch)).count());

  // Events leave the host free until it wants the answer.
  const cupola::timed_event start(stream);
  for (int i = 0; i < 100; ++i) launch();
  const cupola::timed_event end(stream);
  cupola::check(cudaFreeAsync(values, stream), "cudaFreeAsync");
  end.wait();
  std::printf("mean of 100: %.1f us\n", microseconds(end - start).count() / 100);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
