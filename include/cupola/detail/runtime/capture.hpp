#pragma once

#include <cupola/detail/compiler.hpp>
#include <cupola/detail/runtime/driver.hpp>
#include <cupola/error.hpp>

#include <new>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

CUPOLA_HIDDEN inline bool is_capturing(cudaStream_t stream) {
  auto status = cudaStreamCaptureStatusNone;
  cupola::check(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

/// The stream must not be under capture, which this would invalidate.
CUPOLA_HIDDEN inline unsigned long long id_of(cudaStream_t stream) {
  unsigned long long id = 0;
  cupola::check(cudaStreamGetId(stream, &id), "cudaStreamGetId");
  return id;
}

/// Lets this thread wait, query and allocate while another stream is being captured. Otherwise CUDA
/// rejects such calls and invalidates the capture, even if it is another thread's. Calls on the
/// captured stream itself still fail.
class relaxed_capture {
 public:
  // The runtime's form of this call would create a context on device 0 if the thread has none.
  CUPOLA_HIDDEN relaxed_capture() { driver().exchange_capture_mode(&mode_); }

  /// For clean-up, which must go on even if the mode cannot be changed.
  CUPOLA_HIDDEN explicit relaxed_capture(std::nothrow_t /*tag*/) noexcept
      : is_relaxed_(exchange()) {}

  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

  CUPOLA_HIDDEN ~relaxed_capture() {
    if (is_relaxed_) exchange();
  }

 private:
  CUPOLA_HIDDEN bool exchange() noexcept {
    return driver().exchange_capture_mode.attempt(&mode_) == cudaSuccess;
  }

  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool is_relaxed_ = true;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
