#pragma once

#include "runtime/helpers.hpp"

namespace runtime_test {

/// A stream of a green context that has 16 of a device's multiprocessors.
class green_stream {
 public:
  static void require() {
    support::require_gpu();
    if (cupola::detail::driver_address("cuGreenCtxStreamCreate", 12050) == nullptr) {
      SKIP("this driver has no streams of green contexts");
    }
  }

  explicit green_stream(int ordinal) {
    cupola::check(cudaInitDevice(ordinal, 0, 0), "cudaInitDevice");
    // Older toolkits do not declare CUdevResource, so these only make room for one.
    std::size_t whole[128] = {};
    std::size_t part[128] = {};
    unsigned groups = 1;
    void* description = nullptr;
    cudaStream_t handle = nullptr;
    const int multiprocessors = 1;
    const unsigned with_default_stream = 1;
    call<int, void*, int>("cuDeviceGetDevResource", 12040)(ordinal, whole, multiprocessors);
    call<void*, unsigned*, void*, void*, unsigned, unsigned>("cuDevSmResourceSplitByCount", 12040)(
        part, &groups, whole, nullptr, 0, 16);
    call<void**, void*, unsigned>("cuDevResourceGenerateDesc", 12040)(&description, part, 1);
    call<green*, void*, int, unsigned>("cuGreenCtxCreate", 12040)(&green_, description, ordinal,
                                                                  with_default_stream);
    call<cudaStream_t*, green, unsigned, int>("cuGreenCtxStreamCreate", 12050)(
        &handle, green_, cudaStreamNonBlocking, 0);
    stream_ = stream::from_native_handle(handle);
  }

  green_stream(const green_stream&) = delete;
  green_stream& operator=(const green_stream&) = delete;

  ~green_stream() {
    stream_ = stream(uninit);
    static_cast<void>(destroy_.attempt(green_));
  }

  cudaStream_t get() const { return stream_.get(); }

 private:
  using green = cupola::detail::green_context;
  template <class... Parameters>
  using call = cupola::detail::driver_function<Parameters...>;

  call<green> destroy_{"cuGreenCtxDestroy", 12040};
  green green_ = nullptr;
  stream stream_{uninit};
};

}  // namespace runtime_test
