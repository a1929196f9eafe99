// Times a kernel, in one call and with two events.

#include <cupola/event.hpp>

#include <chrono>
#include <cstdio>

__global__ void scale(float* values, float factor) {
  values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

int main() try {
  using microseconds = std::chrono::duration<double, std::micro>;
  constexpr unsigned size = 1 << 24;
  const cupola::stream stream(cupola::device::current());
  float* values = nullptr;
  cupola::check(cudaMallocAsync(&values, size * sizeof(float), stream), "cudaMallocAsync");
  cupola::check(cudaMemsetAsync(values, 0, size * sizeof(float), stream), "cudaMemsetAsync");
  const auto launch = [&] {
    scale<<<size / 256, 256, 0, stream>>>(values, 2);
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
