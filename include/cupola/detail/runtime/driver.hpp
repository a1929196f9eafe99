#pragma once

// The driver's functions that cupola calls. They are looked up through the runtime, so users need
// not link the driver's library.

#include <cupola/error.hpp>

struct CUctx_st;
struct CUgreenCtx_st;

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

using context = CUctx_st*;
using green_context = CUgreenCtx_st*;

/// CUDA 12.0, the oldest driver that cupola runs on.
inline constexpr int oldest_driver = 12000;

/// The function `name` with its signature in CUDA `version`, or null if this driver lacks it. A
/// name may have several signatures, and `cudaGetDriverEntryPoint` picks that of whichever runtime
/// is loaded. So it is used only to find `cuGetProcAddress`, which takes a version.
CUPOLA_HIDDEN inline void* driver_address(const char* name, int version) {
  int installed = 0;
  void* look_up = nullptr;
#if CUDART_VERSION >= 12050
  cupola::check(cudaGetDriverEntryPointByVersion("cuGetProcAddress", &look_up, oldest_driver,
                                                 cudaEnableLegacyStream, nullptr),
                "cudaGetDriverEntryPointByVersion");
#else
  cupola::check(
      cudaGetDriverEntryPoint("cuGetProcAddress", &look_up, cudaEnableLegacyStream, nullptr),
      "cudaGetDriverEntryPoint");
#endif
  cupola::check(cudaDriverGetVersion(&installed), "cudaDriverGetVersion");
  // An older driver could answer with an older signature.
  if (look_up == nullptr || installed < version) return nullptr;

  using get_proc_address = cudaError_t (*)(const char*, void**, int, unsigned long long, void*);
  void* address = nullptr;
  const cudaError_t status = reinterpret_cast<get_proc_address>(look_up)(
      name, &address, version, cudaEnableLegacyStream, nullptr);
  return status == cudaSuccess ? address : nullptr;
}

/// A function of the driver. Its error codes are numbered as the runtime's are.
template <class... Parameters>
class driver_function {
 public:
  CUPOLA_HIDDEN explicit driver_function(const char* name, int version = oldest_driver)
      : name_(name), function_(reinterpret_cast<pointer>(driver_address(name, version))) {}

  /// Whether this driver has the function.
  explicit operator bool() const noexcept { return function_ != nullptr; }

  CUPOLA_HIDDEN cudaError_t attempt(Parameters... arguments) const noexcept {
    return function_ != nullptr ? function_(arguments...) : cudaErrorSymbolNotFound;
  }

  CUPOLA_HIDDEN void operator()(Parameters... arguments) const {
    const cudaError_t status = attempt(arguments...);
    if (status != cudaSuccess) throw cuda_error(status, name_);
  }

 private:
  using pointer = cudaError_t (*)(Parameters...);

  const char* name_;
  pointer function_;
};

struct driver_functions {
  CUPOLA_HIDDEN driver_functions() = default;

  driver_function<context*> get_current{"cuCtxGetCurrent"};
  driver_function<context> set_current{"cuCtxSetCurrent"};
  driver_function<context, unsigned long long*> get_id{"cuCtxGetId"};
  driver_function<cudaStream_t, context*> get_stream_context{"cuStreamGetCtx"};
  driver_function<cudaStream_t, context*, green_context*> get_stream_contexts{"cuStreamGetCtx",
                                                                              12050};
  driver_function<context*, green_context> from_green{"cuCtxFromGreenCtx", 12040};
  driver_function<context*, int> retain_primary{"cuDevicePrimaryCtxRetain"};
  driver_function<int> release_primary{"cuDevicePrimaryCtxRelease"};
  driver_function<cudaStreamCaptureMode*> exchange_capture_mode{
      "cuThreadExchangeStreamCaptureMode"};
};

CUPOLA_HIDDEN inline const driver_functions& driver() {
  static const driver_functions functions;
  return functions;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
