#pragma once

// The runtime cannot tell a stream's device without invalidating a capture, nor switch back to a
// device without creating a context on it. The driver can do both, so cupola switches contexts
// instead of devices.

#include <cupola/detail/runtime/driver.hpp>
#include <cupola/error.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Null on a thread that has not used CUDA yet.
CUPOLA_HIDDEN inline context current_context() {
  context current = nullptr;
  driver().get_current(&current);
  return current;
}

/// A device's primary context, which is created if need be, but not made current.
CUPOLA_HIDDEN inline context primary_context(int device) {
  cupola::check(cudaInitDevice(device, 0, 0), "cudaInitDevice");
  context primary = nullptr;
  driver().retain_primary(&primary, device);
  driver().release_primary(device);  // the runtime keeps its own reference
  return primary;
}

inline bool is_default(cudaStream_t stream) noexcept {
  return stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

/// Null for a default stream, which follows the current device.
CUPOLA_HIDDEN inline context context_of(cudaStream_t stream) {
  if (detail::is_default(stream)) return nullptr;
  const driver_functions& calls = driver();
  context home = nullptr;
  green_context green = nullptr;
  // On CUDA 12 drivers the older call refuses a green context's stream.
  if (calls.get_stream_contexts) {
    calls.get_stream_contexts(stream, &home, &green);
  } else {
    calls.get_stream_context(stream, &home);
  }
  if (green != nullptr) calls.from_green(&home, green);
  return home;
}

/// Makes a context current for a scope, or does nothing for null. Runtime calls need this even when
/// they are given a stream, since most create a context on device 0 if the thread has none.
class context_guard {
 public:
  /// With `always_restores`, the destructor also undoes any switch that is made inside the scope.
  CUPOLA_HIDDEN explicit context_guard(context target, bool always_restores = false) {
    if (target == nullptr) return;
    previous_ = current_context();
    if (previous_ != target) driver().set_current(target);
    restores_ = always_restores || previous_ != target;
  }

  context_guard(const context_guard&) = delete;
  context_guard& operator=(const context_guard&) = delete;

  CUPOLA_HIDDEN ~context_guard() {
    if (restores_) static_cast<void>(driver().set_current.attempt(previous_));
  }

 private:
  context previous_ = nullptr;
  bool restores_ = false;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
