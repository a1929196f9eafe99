#pragma once

#include <cupola/detail/runtime/capture.hpp>
#include <cupola/detail/runtime/owned.hpp>
#include <cupola/device.hpp>
#include <cupola/error.hpp>
#include <cupola/stream.hpp>

#include <chrono>
#include <string>
#include <type_traits>
#include <utility>

// <thread> would add a tenth to this header's compile time, so POSIX systems use `nanosleep`.
#if defined(_WIN32)
#include <thread>
#else
#include <ctime>
#endif

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

inline void sleep_between_polls() {
  constexpr long nanoseconds = 50'000;
#if defined(_WIN32)
  std::this_thread::sleep_for(std::chrono::nanoseconds(nanoseconds));
#else
  const timespec pause{0, nanoseconds};
  ::nanosleep(&pause, nullptr);
#endif
}

// The runtime rejects the `External` flags outside a capture, so these pass them only during one.
CUPOLA_HIDDEN inline void record(cudaEvent_t event, stream_ref on, bool external) {
  const context_guard there(detail::context_of(on));
  const unsigned flags = external && detail::is_capturing(on) ? cudaEventRecordExternal : 0;
  const cudaError_t status = cudaEventRecordWithFlags(detail::present(event), on, flags);
  if (status == cudaErrorInvalidResourceHandle) {
    detail::forget(status);
    throw cuda_error(status, "cudaEventRecordWithFlags",
                     "the stream is on device " + std::to_string(device::current().get()) +
                         ", and the event was made on another device or in another context");
  }
  cupola::check(status, "cudaEventRecordWithFlags");
}

CUPOLA_HIDDEN inline void wait(stream_ref waiter, cudaEvent_t event, bool external) {
  const context_guard there(detail::context_of(waiter));
  const unsigned flags = external && detail::is_capturing(waiter) ? cudaEventWaitExternal : 0;
  cupola::check(cudaStreamWaitEvent(waiter, detail::present(event), flags), "cudaStreamWaitEvent");
}

}  // namespace detail

/// An event that something else owns. One that was never recorded counts as done.
class event_ref {
 public:
  // A template, so that 0 and nullptr do not convert.
  template <class Handle, std::enable_if_t<std::is_same_v<Handle, cudaEvent_t>, int> = 0>
  constexpr event_ref(Handle handle) noexcept : handle_(handle) {}

  [[nodiscard]] constexpr cudaEvent_t get() const noexcept { return handle_; }
  constexpr explicit operator bool() const noexcept { return handle_ != nullptr; }

  /// Marks the work that is enqueued on `on` so far. The stream must be on the event's device.
  CUPOLA_HIDDEN void record(stream_ref on) const { detail::record(handle_, on, false); }

  /// The same, but during a capture it adds a graph node, so that each launch records the event.
  CUPOLA_HIDDEN void record_external(stream_ref on) const { detail::record(handle_, on, true); }

  /// Blocks the host until the marked work is done.
  CUPOLA_HIDDEN void wait() const {
    const detail::relaxed_capture relaxed;
    cupola::check(cudaEventSynchronize(detail::present(handle_)), "cudaEventSynchronize");
  }

  /// Blocks the host for `timeout` at most, and returns whether the work is done.
  template <class Rep, class Period>
  CUPOLA_HIDDEN bool wait_for(std::chrono::duration<Rep, Period> timeout) const {
    using seconds = std::chrono::duration<double>;  // holds `duration::max()` without overflow
    const auto start = std::chrono::steady_clock::now();
    while (!ready()) {
      const seconds waited = std::chrono::steady_clock::now() - start;
      if (!(waited < seconds(timeout))) return false;
      // CUDA has no timed wait. Spin for the first millisecond, and then sleep between polls.
      if (waited > std::chrono::milliseconds(1)) detail::sleep_between_polls();
    }
    return true;
  }

  [[nodiscard]] CUPOLA_HIDDEN bool ready() const {
    const detail::relaxed_capture relaxed;
    return detail::is_done(cudaEventQuery(detail::present(handle_)), "cudaEventQuery");
  }

 private:
  cudaEvent_t handle_;
};

constexpr bool operator==(event_ref a, event_ref b) noexcept { return a.get() == b.get(); }
constexpr bool operator!=(event_ref a, event_ref b) noexcept { return a.get() != b.get(); }

inline void stream_ref::wait(event_ref event) const { detail::wait(*this, event.get(), false); }
inline void stream_ref::wait_external(event_ref event) const {
  detail::wait(*this, event.get(), true);
}
inline void stream::wait(event_ref event) const { view().wait(event); }
inline void stream::wait_external(event_ref event) const { view().wait_external(event); }

enum class event_flags : unsigned {
  none = 0,
  blocking_sync = cudaEventBlockingSync,  ///< `wait()` sleeps instead of spinning
  interprocess = cudaEventInterprocess,   ///< can be exported; not for a `timed_event`
};

constexpr event_flags operator|(event_flags a, event_flags b) noexcept {
  return static_cast<event_flags>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

namespace detail {

/// What `event` and `timed_event` share. Each declares its own constructors, assignment and
/// destructor, since inherited and implicit ones cannot be marked `CUPOLA_HIDDEN`.
template <class Event, unsigned Timing>
class event_owner {
 public:
  using flags = event_flags;

  /// Takes ownership.
  CUPOLA_HIDDEN static Event from_native_handle(cudaEvent_t handle) {
    Event result(uninit);
    result.owned_ = owned<cudaEvent_t>(detail::present(handle), nullptr);
    return result;
  }

  /// Gives up ownership, and leaves this empty.
  [[nodiscard]] CUPOLA_HIDDEN cudaEvent_t release() { return detail::present(owned_.release()); }

  [[nodiscard]] CUPOLA_HIDDEN cudaEvent_t get() const { return detail::present(owned_.get()); }
  explicit operator bool() const noexcept { return owned_.get() != nullptr; }

  /// An empty owner gives an empty view, which can be compared, and throws when it is used.
  operator event_ref() const noexcept { return owned_.get(); }

  CUPOLA_HIDDEN void record(stream_ref on) const { event_ref(get()).record(on); }
  CUPOLA_HIDDEN void record_external(stream_ref on) const { event_ref(get()).record_external(on); }
  CUPOLA_HIDDEN void wait() const { event_ref(get()).wait(); }
  [[nodiscard]] CUPOLA_HIDDEN bool ready() const { return event_ref(get()).ready(); }

  template <class Rep, class Period>
  CUPOLA_HIDDEN bool wait_for(std::chrono::duration<Rep, Period> timeout) const {
    return event_ref(get()).wait_for(timeout);
  }

 protected:
  CUPOLA_HIDDEN event_owner(stream_ref on, flags options)
      : owned_(detail::mark(on, bits_for(options))) {}

  CUPOLA_HIDDEN event_owner(device on, flags options) {
    const unsigned bits = bits_for(options);  // first, so that a refusal creates no context
    const context home = detail::context_on(on);
    const context_guard there(home);
    owned_ = detail::make_event(bits, home);
  }

  event_owner() = default;
  event_owner(event_owner&&) noexcept = default;
  CUPOLA_HIDDEN event_owner& operator=(event_owner&&) noexcept = default;
  CUPOLA_HIDDEN ~event_owner() = default;

  owned<cudaEvent_t> owned_;

 private:
  CUPOLA_HIDDEN static unsigned bits_for(flags options) {
    const unsigned bits = static_cast<unsigned>(options) | Timing;
    if ((bits & (cudaEventInterprocess | cudaEventDisableTiming)) == cudaEventInterprocess) {
      throw cuda_error(cudaErrorInvalidValue, "cupola::timed_event",
                       "an interprocess event cannot be timed; use cupola::event");
    }
    return bits;
  }
};

}  // namespace detail

/// Owns an event with timing off, which is several times cheaper to record.
class event : public detail::event_owner<event, cudaEventDisableTiming> {
 public:
  /// Makes an event on the device of `on`, and records it there.
  CUPOLA_HIDDEN explicit event(stream_ref on, flags options = flags::none)
      : event_owner(on, options) {}

  /// Makes an event that is not recorded yet.
  CUPOLA_HIDDEN explicit event(device on, flags options = flags::none) : event_owner(on, options) {}

  explicit event(uninit_t) noexcept {}
  event(event&&) = default;
  CUPOLA_HIDDEN event& operator=(event&&) = default;
  CUPOLA_HIDDEN ~event() = default;

  /// Bytes to send to another process, for `from_ipc_handle`. Keep the event alive meanwhile.
  [[nodiscard]] CUPOLA_HIDDEN cudaIpcEventHandle_t ipc_handle() const {
    const detail::context_guard at_home(owned_.home());
    cudaIpcEventHandle_t handle{};
    const cudaError_t status = cudaIpcGetEventHandle(&handle, get());
    if (status != cudaSuccess) {
      detail::fail(status, "cudaIpcGetEventHandle", "only an interprocess event can be exported");
    }
    return handle;
  }

  /// Opens, on device `on`, an event that another process has exported.
  CUPOLA_HIDDEN static event from_ipc_handle(device on, const cudaIpcEventHandle_t& handle) {
    const detail::relaxed_capture relaxed;
    const device_guard there(on);
    event result(uninit);
    result.owned_ = detail::owned<cudaEvent_t>::make(
        "cudaIpcOpenEventHandle",
        [&](cudaEvent_t* opened) { return cudaIpcOpenEventHandle(opened, handle); });
    return result;
  }
};

/// Owns an event that records the time at which the GPU reaches it.
class timed_event : public detail::event_owner<timed_event, cudaEventDefault> {
 public:
  CUPOLA_HIDDEN explicit timed_event(stream_ref on, flags options = flags::none)
      : event_owner(on, options) {}
  CUPOLA_HIDDEN explicit timed_event(device on, flags options = flags::none)
      : event_owner(on, options) {}
  explicit timed_event(uninit_t) noexcept {}
  timed_event(timed_event&&) = default;
  CUPOLA_HIDDEN timed_event& operator=(timed_event&&) = default;
  CUPOLA_HIDDEN ~timed_event() = default;

  /// The GPU time between two events of one device, to about half a microsecond. It never blocks:
  /// it throws `cuda_error` unless both are recorded and done.
  [[nodiscard]] CUPOLA_HIDDEN friend std::chrono::nanoseconds operator-(const timed_event& end,
                                                                        const timed_event& start) {
    const detail::context_guard at_home(end.owned_.home());
    float milliseconds = 0;
    const cudaError_t status = cudaEventElapsedTime(&milliseconds, start.get(), end.get());
    if (status != cudaSuccess) detail::fail(status, "cudaEventElapsedTime", cause_of(status));
    const std::chrono::duration<double, std::milli> elapsed(milliseconds);
    return std::chrono::round<std::chrono::nanoseconds>(elapsed);
  }

 private:
  static const char* cause_of(cudaError_t status) {
    if (status == cudaErrorNotReady) return "an event is not finished; wait() for it first";
    if (status != cudaErrorInvalidResourceHandle) return "";
    return "an event was never recorded or has timing off, or the two are on different devices";
  }
};

inline event stream_ref::record_event(event_flags options) const { return event(*this, options); }
inline timed_event stream_ref::record_timed_event(event_flags options) const {
  return timed_event(*this, options);
}
inline event stream::record_event(event_flags options) const { return event(*this, options); }
inline timed_event stream::record_timed_event(event_flags options) const {
  return timed_event(*this, options);
}

/// Refuses to subtract events that may have timing off.
template <bool Timed = false>
std::chrono::nanoseconds operator-(event_ref /*end*/, event_ref /*start*/) {
  static_assert(Timed,
                "cupola: only timed events can be subtracted; make both a cupola::timed_event");
  return {};
}

/// The GPU time of what `work(on)`, or `work()`, enqueues on the stream. Blocks until that is done.
template <class Work>
CUPOLA_HIDDEN std::chrono::nanoseconds gpu_time(stream_ref on, Work&& work) {
  const timed_event end(on);  // made before the clock starts, so that making it is not timed
  const timed_event start(on);
  detail::call_with(on, std::forward<Work>(work));
  end.record(on);
  end.wait();
  return end - start;
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
