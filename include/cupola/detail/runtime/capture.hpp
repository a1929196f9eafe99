#pragma once

#include <cupola/detail/compiler.hpp>
#include <cupola/error.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Lets this thread wait, query and allocate while another stream is being captured. Otherwise CUDA
/// refuses such calls and ruins the capture, even if it is another thread's. Calls on the captured
/// work itself still fail.
class relaxed_capture {
 public:
  CUPOLA_HIDDEN relaxed_capture() {
    check(cudaThreadExchangeStreamCaptureMode(&mode_), "cudaThreadExchangeStreamCaptureMode");
  }

  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

  CUPOLA_HIDDEN ~relaxed_capture() { forget(cudaThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
