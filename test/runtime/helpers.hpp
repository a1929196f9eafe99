#pragma once

#include "support/gpu.hpp"
#include "support/process.hpp"

#include <cupola/event.hpp>
#include <cupola/graph.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <future>
#include <string>

namespace runtime_test {

using Catch::Matchers::ContainsSubstring;
using cupola::device;
using cupola::event;
using cupola::graph;
using cupola::stream;
using cupola::stream_ref;
using cupola::timed_event;
using cupola::uninit;
using cupola::detail::current_context;

/// Has the conversions of PyTorch's `c10::cuda::CUDAStream`, and neither `get` nor `value`.
struct like_pytorch {
  struct generic_stream {};

  operator cudaStream_t() const { return handle; }
  operator generic_stream() const { return {}; }

  cudaStream_t handle;
};

/// Holds up a stream until it is opened.
class gate {
 public:
  explicit gate(stream_ref on) : on_(on) {
    const cupola::device_guard there(on.device());
    const auto wait = [](void* future) { static_cast<std::future<void>*>(future)->wait(); };
    cupola::check(cudaLaunchHostFunc(on, wait, &opened_), "cudaLaunchHostFunc");
  }

  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;

  ~gate() {
    if (closed_) open();
    static_cast<void>(cudaStreamSynchronize(on_));
  }

  void open() {
    closed_ = false;
    opener_.set_value();
  }

 private:
  stream_ref on_;
  bool closed_ = true;
  std::promise<void> opener_;
  std::future<void> opened_ = opener_.get_future();
};

inline bool has_context(int ordinal) {
  unsigned flags = 0;
  int active = 0;
  cupola::detail::driver_function<int, unsigned*, int*>("cuDevicePrimaryCtxGetState")(
      ordinal, &flags, &active);
  return active != 0;
}

/// A context of the caller's own making, which is current meanwhile.
class own_context {
 public:
  explicit own_context(int ordinal) {
    cupola::detail::driver_function<cupola::detail::context*, void*, int, unsigned, int>(
        "cuCtxCreate")(&handle_, nullptr, 0, 0, ordinal);
  }

  own_context(const own_context&) = delete;
  own_context& operator=(const own_context&) = delete;
  ~own_context() { static_cast<void>(destroy_.attempt(handle_)); }

  bool is_current() const { return current_context() == handle_; }

 private:
  cupola::detail::driver_function<cupola::detail::context> destroy_{"cuCtxDestroy"};
  cupola::detail::context handle_ = nullptr;
};

/// Whether a capture of `on` in global mode is still whole after `work`.
template <class Work>
bool capture_survives(stream_ref on, Work work) {
  cupola::check(cudaStreamBeginCapture(on, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  CHECK_NOTHROW(work());
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(on, &graph);
  cupola::detail::forget(status);
  return status == cudaSuccess && cudaGraphDestroy(graph) == cudaSuccess;
}

template <class Work>
auto on_a_new_thread(Work work) {
  return std::async(std::launch::async, work).get();
}

inline void check_quiet_success(const support::outcome& result) {
  CHECK(result.output == "");
  CHECK(result.status == 0);
}

}  // namespace runtime_test
