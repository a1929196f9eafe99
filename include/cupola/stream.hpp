#pragma once

#include <cupola/detail/runtime/capture.hpp>
#include <cupola/detail/runtime/context.hpp>
#include <cupola/detail/runtime/owned.hpp>
#include <cupola/device.hpp>
#include <cupola/error.hpp>

#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Makes an owner that holds nothing yet.
struct uninit_t {
  explicit uninit_t() = default;
};
inline constexpr uninit_t uninit{};

enum class event_flags : unsigned;
class event;
class event_ref;
class timed_event;

namespace detail {

// Whether stream 0 is the per-thread default stream in this file. It is not `inline`, because files
// that are compiled differently need different values.
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
constexpr bool per_thread_default = true;
#else
constexpr bool per_thread_default = false;
#endif

template <class Result>
using if_stream = std::enable_if_t<std::is_same_v<Result, cudaStream_t>, cudaStream_t>;

// The handle of another library's stream. The last parameter ranks the overloads.
template <class View>
CUPOLA_HIDDEN auto handle_in(View& view, int /* preferred */) -> if_stream<decltype(view.get())> {
  return view.get();
}

template <class View>
CUPOLA_HIDDEN auto handle_in(View& view, long) -> if_stream<decltype(view.value())> {
  return view.value();
}

template <class View>
CUPOLA_HIDDEN auto handle_in(View& view, ...)
    -> std::enable_if_t<std::is_class_v<View> && std::is_convertible_v<View&, cudaStream_t>,
                        cudaStream_t> {
  return view;
}

/// Makes an event in the context of `stream`, and records it on the stream.
CUPOLA_HIDDEN inline owned<cudaEvent_t> mark(cudaStream_t stream, unsigned flags) {
  const context home = detail::context_of(stream);
  const context_guard there(home);
  owned<cudaEvent_t> event = detail::make_event(flags, home);
  cupola::check(cudaEventRecord(event.get(), stream), "cudaEventRecord");
  return event;
}

}  // namespace detail

/// A stream that something else owns, or a default stream.
class stream_ref {
 public:
  /// Stream 0 becomes `cudaStreamLegacy` or `cudaStreamPerThread`, whichever it means in the
  /// calling file, so that it means the same in files that were compiled the other way.
  template <bool PerThread = detail::per_thread_default>
  stream_ref(cudaStream_t handle) noexcept : handle_(or_default(handle, PerThread)) {}

  /// Borrows anything whose `get()` or `value()` is a stream, or that converts to one: a `stream`,
  /// `cuda::stream_ref`, RMM's, PyTorch's.
  template <class Other, bool PerThread = detail::per_thread_default,
            class = std::enable_if_t<!std::is_same_v<std::decay_t<Other>, stream_ref>>,
            class = decltype(detail::handle_in(std::declval<Other&>(), 0))>
  CUPOLA_HIDDEN stream_ref(Other&& other)
      : handle_(or_default(detail::handle_in(other, 0), PerThread)) {}

  [[nodiscard]] cudaStream_t get() const noexcept { return handle_; }
  operator cudaStream_t() const noexcept { return handle_; }

  /// Blocks the host until the stream's work is done.
  CUPOLA_HIDDEN void wait() const {
    const detail::context_guard at_home = enter();
    const detail::relaxed_capture relaxed;
    cupola::check(cudaStreamSynchronize(handle_), "cudaStreamSynchronize");
  }

  [[nodiscard]] CUPOLA_HIDDEN bool ready() const {
    const detail::context_guard at_home = enter();
    const detail::relaxed_capture relaxed;
    return detail::is_done(cudaStreamQuery(handle_), "cudaStreamQuery");
  }

  /// For a default stream, the current device.
  [[nodiscard]] CUPOLA_HIDDEN cupola::device device() const {
    const detail::context_guard at_home = enter();
    return cupola::device::current();
  }

  /// Lower numbers run first.
  [[nodiscard]] CUPOLA_HIDDEN int priority() const {
    const detail::context_guard at_home = enter();
    int value = 0;
    cupola::check(cudaStreamGetPriority(handle_, &value), "cudaStreamGetPriority");
    return value;
  }

  /// A number that no other stream of the process has had or will have, unlike the handle. While
  /// the stream is being captured it throws, and the capture stays valid.
  [[nodiscard]] CUPOLA_HIDDEN unsigned long long id() const {
    const detail::context_guard at_home = enter();
    if (detail::is_capturing(handle_)) {  // cudaStreamGetId would invalidate the capture
      throw cuda_error(cudaErrorStreamCaptureUnsupported, "cupola::stream_ref::id",
                       "the stream is being captured; ask before the capture begins");
    }
    const detail::relaxed_capture relaxed;
    return detail::id_of(handle_);
  }

  /// A new event that marks the work which the stream holds now. These and the two waits for an
  /// event are defined in <cupola/event.hpp>.
  [[nodiscard]] CUPOLA_HIDDEN inline event record_event(event_flags options = {}) const;
  [[nodiscard]] CUPOLA_HIDDEN inline timed_event record_timed_event(event_flags options = {}) const;

  /// Makes later work on this stream, but not the host, wait for `event`, of any device.
  CUPOLA_HIDDEN inline void wait(event_ref event) const;

  /// The same, but during a capture it adds a node to the graph, so that each launch waits for an
  /// event that is recorded outside the graph.
  CUPOLA_HIDDEN inline void wait_external(event_ref event) const;

  /// Later work on this stream waits for what `other` holds now. The host does not wait.
  CUPOLA_HIDDEN void wait(stream_ref other) const {
    detail::owned<cudaEvent_t> marker = detail::mark(other, cudaEventDisableTiming);
    const detail::context_guard at_home = enter();
    cupola::check(cudaStreamWaitEvent(handle_, marker.get(), 0), "cudaStreamWaitEvent");
    // A context is current here, so skip the switch of contexts that the destructor would make.
    detail::forget(detail::destroy(marker.release()));
  }

 private:
  static cudaStream_t or_default(cudaStream_t handle, bool per_thread) noexcept {
    return handle != nullptr ? handle : per_thread ? cudaStreamPerThread : cudaStreamLegacy;
  }

  CUPOLA_HIDDEN detail::context_guard enter() const {
    return detail::context_guard(detail::context_of(handle_));
  }

  cudaStream_t handle_;
};

namespace detail {

/// Calls a user's function that enqueues work, with the stream if it takes one.
template <class Work>
CUPOLA_HIDDEN void call_with(stream_ref on, Work&& work) {
  if constexpr (std::is_invocable_v<Work, stream_ref>) {
    static_cast<void>(std::forward<Work>(work)(on));
  } else {
    static_cast<void>(std::forward<Work>(work)());
  }
}

}  // namespace detail

/// Owns a stream that does not synchronize with the default stream. If it is empty, every use
/// throws `cuda_error`, since its null handle would otherwise act as the default stream.
class stream {
 public:
  /// Lower priorities run first; one outside the device's range is clamped to it.
  CUPOLA_HIDDEN explicit stream(cupola::device on, int priority = 0) {
    const device_guard there(on);
    owned_ = owner::make("cudaStreamCreateWithPriority", [=](cudaStream_t* handle) {
      return cudaStreamCreateWithPriority(handle, cudaStreamNonBlocking, priority);
    });
  }

  explicit stream(uninit_t) noexcept {}

  // Assignment and destruction call the runtime, so they are declared here to be `CUPOLA_HIDDEN`.
  stream(stream&&) = default;
  CUPOLA_HIDDEN stream& operator=(stream&&) = default;
  CUPOLA_HIDDEN ~stream() = default;

  /// Takes ownership. If it throws, the caller still owns `handle`.
  CUPOLA_HIDDEN static stream from_native_handle(cudaStream_t handle) {
    if (detail::is_default(handle)) {
      throw cuda_error(cudaErrorInvalidResourceHandle, "cupola::stream::from_native_handle",
                       "a default stream has no owner; use a stream_ref");
    }
    stream result(uninit);
    result.owned_ = owner(handle, detail::context_of(handle));
    return result;
  }

  /// Gives up ownership, and leaves this empty.
  [[nodiscard]] CUPOLA_HIDDEN cudaStream_t release() { return detail::present(owned_.release()); }

  [[nodiscard]] CUPOLA_HIDDEN cudaStream_t get() const { return detail::present(owned_.get()); }
  CUPOLA_HIDDEN operator cudaStream_t() const { return get(); }

  /// Whether it holds a stream.
  explicit operator bool() const noexcept { return owned_.get() != nullptr; }

  CUPOLA_HIDDEN void wait() const { view().wait(); }
  [[nodiscard]] CUPOLA_HIDDEN bool ready() const { return view().ready(); }
  [[nodiscard]] CUPOLA_HIDDEN cupola::device device() const { return view().device(); }
  [[nodiscard]] CUPOLA_HIDDEN int priority() const { return view().priority(); }
  [[nodiscard]] CUPOLA_HIDDEN unsigned long long id() const { return view().id(); }
  [[nodiscard]] CUPOLA_HIDDEN inline event record_event(event_flags options = {}) const;
  [[nodiscard]] CUPOLA_HIDDEN inline timed_event record_timed_event(event_flags options = {}) const;
  CUPOLA_HIDDEN void wait(stream_ref other) const { view().wait(other); }
  CUPOLA_HIDDEN inline void wait(event_ref event) const;
  CUPOLA_HIDDEN inline void wait_external(event_ref event) const;

 private:
  using owner = detail::owned<cudaStream_t>;

  CUPOLA_HIDDEN stream_ref view() const { return get(); }

  owner owned_;
};

}  // namespace CUPOLA_ABI
}  // namespace cupola
