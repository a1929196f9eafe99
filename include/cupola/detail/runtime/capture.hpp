#pragma once

#include <cupola/detail/compiler.hpp>
#include <cupola/detail/runtime/driver.hpp>
#include <cupola/error.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

CUPOLA_HIDDEN inline bool is_capturing(cudaStream_t stream) {
  auto status = cudaStreamCaptureStatusNone;
  cupola::check(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

/// Lets this thread wait, query and allocate while another stream is being captured. Otherwise CUDA
/// rejects such calls and invalidates the capture, even if it is another thread's. Calls on the
/// captured stream itself still fail.
class relaxed_capture {
 public:
  // The runtime's form of this call would create a context on device 0 if the thread has none.
  CUPOLA_HIDDEN relaxed_capture() { driver().exchange_capture_mode(&mode_); }

  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

  CUPOLA_HIDDEN ~relaxed_capture() {
    static_cast<void>(driver().exchange_capture_mode.attempt(&mode_));
  }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
