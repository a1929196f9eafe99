#pragma once

#include <cupola/detail/compiler.hpp>
#include <cupola/version.hpp>

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace cupola {
inline namespace CUPOLA_ABI {
/// A failed CUDA call, or a misuse of a device, stream, event or graph.
class CUPOLA_VISIBLE cuda_error : public std::runtime_error {
 public:
  /// The message is "`call`: name of `status` (its description): `cause`".
  CUPOLA_HIDDEN cuda_error(cudaError_t status, const std::string& call,
                           const std::string& cause = {})
      : std::runtime_error(call + ": " + cudaGetErrorName(status) + " (" +
                           cudaGetErrorString(status) + ")" + (cause.empty() ? "" : ": ") + cause),
        status_(status) {}

  [[nodiscard]] cudaError_t status() const noexcept { return status_; }

 private:
  cudaError_t status_;
};

namespace detail {

/// Clears the runtime's last error if it is `status`. Any other pending error stays.
CUPOLA_HIDDEN inline void forget(cudaError_t status) noexcept {
  if (status != cudaSuccess && cudaPeekAtLastError() == status) {
    static_cast<void>(cudaGetLastError());
  }
}

[[noreturn]] CUPOLA_HIDDEN inline void fail(cudaError_t status, const char* call,
                                            const char* cause = "") {
  detail::forget(status);
  throw cuda_error(status, call, cause);
}

}  // namespace detail

/// Throws `cuda_error` unless `status` is success. It also clears that error, so that a later
/// `cudaGetLastError` does not report it again, unless the error is sticky.
CUPOLA_HIDDEN inline void check(cudaError_t status, const char* what) {
  if (status != cudaSuccess) detail::fail(status, what);
}

namespace detail {

/// Whether a stream or event query found the work done. "Not ready" is not a failure, and the
/// runtime does not keep it as its last error.
CUPOLA_HIDDEN inline bool is_done(cudaError_t status, const char* call) {
  if (status == cudaErrorNotReady) return false;
  cupola::check(status, call);
  return true;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
