#pragma once

#include <cupola/detail/runtime/capture.hpp>
#include <cupola/detail/runtime/context.hpp>
#include <cupola/detail/runtime/owned.hpp>
#include <cupola/error.hpp>
#include <cupola/stream.hpp>

#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Captures a stream until `finish` is called. If it never is, the destructor ends the capture and
/// discards the result.
class open_capture {
 public:
  CUPOLA_HIDDEN explicit open_capture(stream_ref on) : stream_(on), home_(detail::context_of(on)) {
    if (stream_ == cudaStreamLegacy) {
      throw cuda_error(cudaErrorStreamCaptureUnsupported, "cupola::graph",
                       "the legacy default stream cannot be captured; use a cupola::stream");
    }
    const context_guard there(home_);
    // In global mode, any other thread's cudaMalloc would fail and invalidate the capture.
    cupola::check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal),
                  "cudaStreamBeginCapture");
  }

  open_capture(const open_capture&) = delete;
  open_capture& operator=(const open_capture&) = delete;

  CUPOLA_HIDDEN ~open_capture() {
    if (stream_ == nullptr) return;
    detail::clean_up(home_, [this] {
      cudaGraph_t nodes = nullptr;
      const cudaError_t status = end(&nodes);
      return status == cudaSuccess ? detail::destroy(nodes) : status;
    });
  }

  CUPOLA_HIDDEN owned<cudaGraphExec_t> finish() {
    const context_guard there(home_);
    const relaxed_capture relaxed;  // instantiating may allocate, while another stream is captured
    const auto nodes = owned<cudaGraph_t>::make(
        "cudaStreamEndCapture", [this](cudaGraph_t* out) { return end(out); }, home_);
    const auto instantiate = [&](cudaGraphExec_t* out) {
      return cudaGraphInstantiate(out, nodes.get(), 0);
    };
    return owned<cudaGraphExec_t>::make("cudaGraphInstantiate", instantiate, nodes.home());
  }

 private:
  // The capture is over even if this fails.
  CUPOLA_HIDDEN cudaError_t end(cudaGraph_t* nodes) noexcept {
    return cudaStreamEndCapture(std::exchange(stream_, nullptr), nodes);
  }

  cudaStream_t stream_;
  context home_;
};

}  // namespace detail

/// Owns an executable graph: work that was captured once, and can be launched many times.
class graph {
 public:
  /// Captures what `work(on)`, or `work()`, enqueues on the stream, and runs none of it. If
  /// anything throws, the capture ends and the stream is usable.
  template <class Work>
  CUPOLA_HIDDEN graph(stream_ref on, Work&& work) {
    detail::open_capture capture(on);
    detail::call_with(on, std::forward<Work>(work));
    owned_ = capture.finish();
  }

  explicit graph(uninit_t) noexcept {}
  graph(graph&&) = default;
  CUPOLA_HIDDEN graph& operator=(graph&&) = default;

  /// Does not wait: launches that are under way still finish.
  CUPOLA_HIDDEN ~graph() = default;

  /// Takes ownership.
  CUPOLA_HIDDEN static graph from_native_handle(cudaGraphExec_t handle) {
    graph result(uninit);
    result.owned_ = detail::owned<cudaGraphExec_t>(detail::present(handle), nullptr);
    return result;
  }

  /// Gives up ownership, and leaves this empty.
  [[nodiscard]] CUPOLA_HIDDEN cudaGraphExec_t release() {
    return detail::present(owned_.release());
  }

  [[nodiscard]] CUPOLA_HIDDEN cudaGraphExec_t get() const { return detail::present(owned_.get()); }
  explicit operator bool() const noexcept { return owned_.get() != nullptr; }

  /// Enqueues the graph on `on`. It also waits for its own earlier launches, on any stream.
  CUPOLA_HIDDEN void launch(stream_ref on) const {
    const detail::context_guard there(detail::context_of(on));
    const detail::relaxed_capture relaxed;  // a first launch uploads the graph, and may allocate
    cupola::check(cudaGraphLaunch(get(), on), "cudaGraphLaunch");
  }

 private:
  detail::owned<cudaGraphExec_t> owned_;
};

}  // namespace CUPOLA_ABI
}  // namespace cupola
