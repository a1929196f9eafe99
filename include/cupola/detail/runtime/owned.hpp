#pragma once

#include <cupola/detail/runtime/context.hpp>
#include <cupola/error.hpp>

#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

CUPOLA_HIDDEN inline cudaError_t destroy(cudaStream_t stream) noexcept {
  return cudaStreamDestroy(stream);
}
CUPOLA_HIDDEN inline cudaError_t destroy(cudaEvent_t event) noexcept {
  return cudaEventDestroy(event);
}

/// The sole owner of a stream or an event. It remembers the context, since no call tells an
/// event's.
template <class Handle>
class owned {
 public:
  owned() = default;
  owned(Handle handle, context home) noexcept : handle_(handle), home_(home) {}

  /// Owns what `create(&handle)` makes in the current context, which the caller may know.
  template <class Create>
  CUPOLA_HIDDEN static owned make(const char* call, Create create, context known = nullptr) {
    Handle handle = nullptr;
    cupola::check(create(&handle), call);
    owned result(handle, known);
    if (known == nullptr) result.home_ = current_context();
    return result;
  }

  owned(owned&& other) noexcept : handle_(other.release()), home_(other.home_) {}

  CUPOLA_HIDDEN owned& operator=(owned&& other) noexcept {
    owned taken(std::move(other));
    std::swap(handle_, taken.handle_);
    std::swap(home_, taken.home_);
    return *this;
  }

  // Failures are dropped: after `main` the runtime may be gone, and the handle with it.
  CUPOLA_HIDDEN ~owned() {
    if (handle_ == nullptr) return;
    try {
      const context_guard at_home(home_);
      detail::forget(detail::destroy(handle_));
    } catch (...) {
      detail::forget(detail::destroy(handle_));
    }
  }

  Handle get() const noexcept { return handle_; }
  context home() const noexcept { return home_; }
  Handle release() noexcept { return std::exchange(handle_, nullptr); }

 private:
  Handle handle_ = nullptr;
  context home_ = nullptr;
};

CUPOLA_HIDDEN inline owned<cudaEvent_t> make_event(unsigned flags, context known = nullptr) {
  const auto create = [=](cudaEvent_t* event) { return cudaEventCreateWithFlags(event, flags); };
  return owned<cudaEvent_t>::make("cudaEventCreateWithFlags", create, known);
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
