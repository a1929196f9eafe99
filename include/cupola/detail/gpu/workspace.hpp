#pragma once

// Scratch memory that outlives a call. Allocating and clearing it each time would take longer than
// reducing a million items does.

#include <cupola/detail/runtime/capture.hpp>
#include <cupola/detail/runtime/context.hpp>
#include <cupola/error.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// No call needs more, however long its input.
inline constexpr std::size_t most_scratch = std::size_t{1} << 20;

/// The sole use of a workspace while work is enqueued on a stream of the current context. A context
/// has as many workspaces as it has had streams reducing at once, and frees them when it ends.
class workspace_lease {
 public:
  explicit workspace_lease(cudaStream_t stream) : stream_(stream) {
    // Unlike handles, these numbers are never used twice, not even after cudaDeviceReset.
    workspace wanted;
    check(cudaStreamGetId(stream, &wanted.stream), "cudaStreamGetId");
    driver().get_id(current_context(), &wanted.context);

    const std::lock_guard<std::mutex> lock(shelf().mutex);
    std::list<workspace>& all = shelf().workspaces;
    auto found = std::find_if(all.begin(), all.end(), [&](const workspace& w) {
      return w.context == wanted.context && w.stream == wanted.stream;
    });
    if (found == all.end()) {
      const relaxed_capture relaxed;
      found = std::find_if(all.begin(), all.end(), [&](const workspace& w) {
        return w.context == wanted.context &&
               (w.last_use == nullptr || is_done(cudaEventQuery(w.last_use), "cudaEventQuery"));
      });
      if (found == all.end()) found = all.insert(all.end(), wanted);
      found->stream = wanted.stream;
    }
    held_.splice(held_.end(), all, found);
  }

  workspace_lease(const workspace_lease&) = delete;
  workspace_lease& operator=(const workspace_lease&) = delete;

  ~workspace_lease() {
    if (in_use_) {
      const cudaError_t status = cudaEventRecord(mine().last_use, stream_);
      forget(status);
      if (status != cudaSuccess) return;  // nobody could tell when it is free
    }
    const std::lock_guard<std::mutex> lock(shelf().mutex);
    shelf().workspaces.splice(shelf().workspaces.begin(), held_);
  }

  /// `most_scratch` bytes of device memory, for work that is about to be enqueued.
  void* memory() {
    if (mine().last_use == nullptr) {
      check(cudaEventCreateWithFlags(&mine().last_use, cudaEventDisableTiming),
            "cudaEventCreateWithFlags");
    }
    if (mine().memory == nullptr) {
      const relaxed_capture relaxed;
      check(cudaMalloc(&mine().memory, most_scratch),
            "cudaMalloc of scratch for cupola::reduce_by_key");
    }
    in_use_ = true;
    return mine().memory;
  }

  /// The first of `count` consecutive tags, none of which occurs in the memory.
  std::uint16_t take_tags(std::uint64_t count) {
    if (mine().next_tag + count > tag_limit) {
      check(cudaMemsetAsync(memory(), 0, most_scratch, stream_), "cudaMemsetAsync");
      mine().next_tag = 1;
    }
    return static_cast<std::uint16_t>(std::exchange(mine().next_tag, mine().next_tag + count));
  }

  /// Host memory for a kernel to write to, which saves a copy.
  std::uint64_t* count() {
    if (mine().count == nullptr) {
      const relaxed_capture relaxed;
      check(cudaHostAlloc(reinterpret_cast<void**>(&mine().count), sizeof(std::uint64_t),
                          cudaHostAllocMapped),
            "cudaHostAlloc");
    }
    return mine().count;
  }

  /// Says that the stream has finished with the workspace.
  void finished() { in_use_ = false; }

 private:
  static constexpr std::uint64_t tag_limit = 1 << 16;

  struct workspace {
    unsigned long long context = 0;
    unsigned long long stream = 0;  // the last to use it, which need not wait for itself
    cudaEvent_t last_use = nullptr;
    void* memory = nullptr;
    std::uint64_t* count = nullptr;
    std::uint64_t next_tag = tag_limit;
  };

  struct idle_workspaces {
    std::mutex mutex;
    std::list<workspace> workspaces;
  };

  // Never destroyed, so that the destructors of a user's statics can still reduce.
  static idle_workspaces& shelf() {
    static auto* const instance = new idle_workspaces;
    return *instance;
  }

  workspace& mine() { return held_.front(); }

  cudaStream_t stream_;
  std::list<workspace> held_;
  bool in_use_ = false;
};

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
