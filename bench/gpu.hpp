#pragma once

#include <cupola/detail/compiler.hpp>
#include <cupola/event.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace bench {

inline std::string describe_gpu() {
  if (cupola::devices.empty()) {
    throw std::runtime_error(std::string("this benchmark needs a GPU: ") +
                             cudaGetErrorString(cupola::devices.status()));
  }
  return cupola::device::current().name() + ", CUDA " + std::to_string(CUDART_VERSION / 1000) +
         "." + std::to_string(CUDART_VERSION % 1000 / 10);
}

template <class Work>
double gpu_microseconds(cupola::stream_ref stream, const Work& work) {
  const std::chrono::duration<double, std::micro> time = cupola::gpu_time(stream, work);
  cupola::check(cudaGetLastError(), "kernel launch");
  return time.count();
}

struct cuda_free {
  void operator()(void* memory) const { static_cast<void>(cudaFree(memory)); }
};

template <class T>
using device_array = std::unique_ptr<T[], cuda_free>;

template <class T>
device_array<T> allocate(std::size_t size) {
  T* memory = nullptr;
  cupola::check(cudaMalloc(reinterpret_cast<void**>(&memory), size * sizeof(T)), "cudaMalloc");
  return device_array<T>(memory);
}

template <class T>
T download(const T* source) {
  T value{};
  cupola::check(cudaMemcpy(&value, source, sizeof(T), cudaMemcpyDeviceToHost), "cudaMemcpy");
  return value;
}

CUPOLA_HOST_DEVICE inline std::uint32_t hash(std::uint32_t x) {
  x *= 0x9e3779b1U;
  x = (x ^ (x >> 15)) * 0x85ebca77U;
  return x ^ (x >> 13);
}

}  // namespace bench
