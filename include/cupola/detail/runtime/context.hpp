#pragma once

// The runtime cannot say where a stream lives without ruining a capture, nor go back to a device
// without creating a context on it. The driver can, and the runtime hands out its functions, so
// nobody has to link it.

#include <cupola/error.hpp>

struct CUctx_st;

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

using context = CUctx_st*;

/// A function of the driver. Its error codes are numbered as the runtime's are.
template <class... Parameters>
class driver_function {
 public:
  explicit driver_function(const char* name) : name_(name) {
    void* address = nullptr;
#if CUDART_VERSION >= 12050
    // A later version of cuStreamGetCtx takes one more argument.
    check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableLegacyStream, nullptr),
          "cudaGetDriverEntryPointByVersion");
#else
    check(cudaGetDriverEntryPoint(name, &address, cudaEnableLegacyStream, nullptr),
          "cudaGetDriverEntryPoint");
#endif
    if (address == nullptr) throw cuda_error(cudaErrorSymbolNotFound, name, "not in this driver");
    function_ = reinterpret_cast<decltype(function_)>(address);
  }

  cudaError_t attempt(Parameters... arguments) const noexcept { return function_(arguments...); }

  void operator()(Parameters... arguments) const {
    const cudaError_t status = attempt(arguments...);
    if (status != cudaSuccess) throw cuda_error(status, name_);
  }

 private:
  const char* name_;
  cudaError_t (*function_)(Parameters...) = nullptr;
};

struct driver_functions {
  driver_function<context*> get_current{"cuCtxGetCurrent"};
  driver_function<context> set_current{"cuCtxSetCurrent"};
  driver_function<context, unsigned long long*> get_id{"cuCtxGetId"};
  driver_function<cudaStream_t, context*> get_stream_context{"cuStreamGetCtx"};
  driver_function<context*, int> retain_primary{"cuDevicePrimaryCtxRetain"};
  driver_function<int> release_primary{"cuDevicePrimaryCtxRelease"};
};

inline const driver_functions& driver() {
  static const driver_functions functions{};
  return functions;
}

/// Null on a thread that has not used CUDA yet.
inline context current_context() {
  context current = nullptr;
  driver().get_current(&current);
  return current;
}

/// The runtime's context for a device, created if need be, without making it current.
inline context primary_context(int device) {
  check(cudaInitDevice(device, 0, 0), "cudaInitDevice");
  context primary = nullptr;
  driver().retain_primary(&primary, device);
  driver().release_primary(device);  // the runtime holds on to it
  return primary;
}

/// Makes a context current for a scope; null stands for whichever is. Most runtime calls create a
/// context on device 0 if the thread has none, even to work on another device's stream.
class context_guard {
 public:
  /// `always_restores` also undoes any switch that the scope itself makes.
  explicit context_guard(context target, bool always_restores = false) {
    if (target == nullptr) return;
    previous_ = current_context();
    if (previous_ != target) driver().set_current(target);
    restores_ = always_restores || previous_ != target;
  }

  context_guard(const context_guard&) = delete;
  context_guard& operator=(const context_guard&) = delete;

  ~context_guard() {
    if (restores_) static_cast<void>(driver().set_current.attempt(previous_));
  }

 private:
  context previous_ = nullptr;
  bool restores_ = false;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
