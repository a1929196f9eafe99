#pragma once

#include <cupola/device.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

namespace support {

/// Skips the test if there is no GPU, or fails it under CUPOLA_REQUIRE_GPU=1.
inline void require_gpu() {
  if (!cupola::devices.empty()) return;
  const char* const required = std::getenv("CUPOLA_REQUIRE_GPU");
  const std::string why = std::string("no GPU: ") + cudaGetErrorString(cupola::devices.status());
  if (required != nullptr && std::string(required) == "1") FAIL(why);
  SKIP(why);
}

inline void finish_kernels() {
  cupola::check(cudaGetLastError(), "kernel launch");
  cupola::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

/// An array in device memory.
template <class T>
class buffer {
 public:
  /// Zeroed.
  explicit buffer(std::size_t size) : size_(size) {
    T* memory = nullptr;
    cupola::check(cudaMalloc(reinterpret_cast<void**>(&memory), size * sizeof(T) + 1),
                  "cudaMalloc");
    data_.reset(memory);
    cupola::check(cudaMemset(memory, 0, size * sizeof(T)), "cudaMemset");
    finish_kernels();
  }

  explicit buffer(const std::vector<T>& values) : buffer(values.size()) {
    cupola::check(cudaMemcpy(data(), values.data(), size_ * sizeof(T), cudaMemcpyDefault),
                  "upload");
    finish_kernels();
  }

  T* data() const { return data_.get(); }
  T* end() const { return data() + size_; }
  std::size_t size() const { return size_; }

  /// Waits for all kernels first.
  std::vector<T> read() const {
    finish_kernels();
    std::vector<unsigned char> bytes(size_ * sizeof(T));
    cupola::check(cudaMemcpy(bytes.data(), data(), bytes.size(), cudaMemcpyDefault), "download");
    const auto* const first = reinterpret_cast<const T*>(bytes.data());
    return std::vector<T>(first, first + size_);
  }

 private:
  struct cuda_free {
    void operator()(T* memory) const { static_cast<void>(cudaFree(memory)); }
  };

  std::unique_ptr<T, cuda_free> data_;
  std::size_t size_;
};

}  // namespace support
