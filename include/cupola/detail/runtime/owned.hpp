#pragma once

#include <cupola/detail/runtime/capture.hpp>
#include <cupola/detail/runtime/context.hpp>
#include <cupola/error.hpp>

#include <type_traits>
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
CUPOLA_HIDDEN inline cudaError_t destroy(cudaGraph_t graph) noexcept {
  return cudaGraphDestroy(graph);
}

// This may free device memory, which would invalidate a capture on any stream unless the thread is
// in relaxed capture mode.
CUPOLA_HIDDEN inline cudaError_t destroy(cudaGraphExec_t graph) noexcept {
  const relaxed_capture relaxed(std::nothrow);
  return cudaGraphExecDestroy(graph);
}

/// Runs `call` in the context `home`, or in the current one if `home` cannot be made current.
/// Errors are ignored, since after `main` the runtime may be gone, and every handle with it.
template <class Call>
CUPOLA_HIDDEN void clean_up(context home, Call call) noexcept {
  try {
    const context_guard at_home(home);
    detail::forget(call());
  } catch (...) {
    detail::forget(call());
  }
}

/// Returns the handle, or throws if it is null.
template <class Handle>
CUPOLA_HIDDEN Handle present(Handle handle) {
  if (handle != nullptr) return handle;
  throw cuda_error(cudaErrorInvalidResourceHandle,
                   std::is_same_v<Handle, cudaStream_t>  ? "cupola::stream"
                   : std::is_same_v<Handle, cudaEvent_t> ? "cupola::event"
                                                         : "cupola::graph",
                   "it is empty: null, uninitialized, moved from or released");
}

/// The sole owner of a stream, an event or a graph. It remembers the handle's context, its `home`,
/// since CUDA has no query for that of an event or a graph.
template <class Handle>
class owned {
 public:
  owned() = default;
  owned(Handle handle, context home) noexcept : handle_(handle), home_(home) {}

  /// Owns what `create(&handle)` makes in the current context. Passing that context as `known`
  /// saves a query.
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

  CUPOLA_HIDDEN ~owned() {
    if (handle_ == nullptr) return;
    detail::clean_up(home_, [this] { return detail::destroy(handle_); });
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
