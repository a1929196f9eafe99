#pragma once

// What cupola keeps between calls. Allocating and clearing scratch memory each time would take
// longer than reducing a million items does.

#include <cupola/detail/gpu/large_memory.hpp>
#include <cupola/detail/runtime/capture.hpp>
#include <cupola/detail/runtime/context.hpp>
#include <cupola/detail/runtime/owned.hpp>
#include <cupola/error.hpp>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// A piece of scratch memory that calls take turns to use.
struct kept_block {
  static constexpr std::size_t size = std::size_t{1} << 20;

  void* memory = nullptr;
  cudaEvent_t last_use = nullptr;  ///< null if only its stream may use the block
  unsigned long long stream = 0;   ///< the id of the last to use it, which need not wait
  std::uint64_t next_tag = 0;      ///< for the look-back's records; 0 until it has been cleared
};

/// The memory of one context, which its green contexts share. It ends with the context.
class CUPOLA_HIDDEN memory_cache {
 public:
  /// One block, held in a list so that splicing it between owners never allocates or throws.
  using lease = std::list<kept_block>;

  explicit memory_cache(context home) : home_(home) {}

  /// The cache for a stream of the current context.
  static memory_cache& of(cudaStream_t stream) {
    // Never destroyed, so that the destructors of a user's statics can still reduce.
    static auto* const mutex = new std::mutex;
    static auto* const caches = new std::map<unsigned long long, memory_cache>;
    context home = nullptr;
    green_context green = nullptr;
    if (driver().get_stream_contexts) {
      driver().get_stream_contexts(stream, &home, &green);
    } else {
      home = detail::current_context();
    }
    // Unlike handles, these numbers are never used twice, not even after cudaDeviceReset.
    unsigned long long id = 0;
    driver().get_id(home, &id);
    const std::lock_guard<std::mutex> lock(*mutex);
    const auto [found, is_new] = caches->try_emplace(id, home);
    if (is_new) {
      for (auto& [other_id, other] : *caches) {
        if (other_id != id && other.home_ == home) other.large_.abandon();
      }
    }
    return found->second;
  }

  /// A block for work that is about to be enqueued on `stream`.
  lease take_block(cudaStream_t stream) {
    const unsigned long long id = detail::id_of(stream);
    std::unique_lock<std::mutex> lock(mutex_);
    auto found = idle_.end();
    returned_.wait(lock, [&] {
      found = std::find_if(idle_.begin(), idle_.end(),
                           [&](const kept_block& block) { return block.stream == id; });
      if (found == idle_.end()) found = block_for_another(stream);
      return found != idle_.end();
    });
    found->stream = id;
    lease taken;
    taken.splice(taken.end(), idle_, found);
    return taken;
  }

  /// `busy` is the stream that still has work in the block, if any has.
  void return_block(lease& block, const cudaStream_t* busy) noexcept {
    if (busy != nullptr && block.front().last_use != nullptr) {
      gpu::mark_last_use(block.front().last_use, *busy);
    }
    const std::lock_guard<std::mutex> lock(mutex_);
    idle_.splice(idle_.begin(), block);
    returned_.notify_all();
  }

  /// A word of host memory for a kernel to write to, which saves a copy.
  std::uint64_t* take_word() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (words_.empty()) {
      constexpr std::size_t count = 512;
      const relaxed_capture relaxed;
      const context_guard at_home(home_);
      words_.reserve(words_.capacity() + count);
      void* page = nullptr;
      cupola::check(cudaHostAlloc(&page, count * 8, cudaHostAllocMapped), "cudaHostAlloc");
      for (std::size_t i = 0; i < count; ++i)
        words_.push_back(static_cast<std::uint64_t*>(page) + i);
    }
    std::uint64_t* const word = words_.back();
    words_.pop_back();
    return word;
  }

  void return_word(std::uint64_t* word) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    words_.push_back(word);  // there is room
  }

  /// Memory that belongs to the graph that `stream` is being captured into. Memory nodes would need
  /// memory pools, and would bar the graph from being cloned, nested or made a loop's body.
  void* take_for_graph(cudaStream_t stream, std::size_t size) {
    const relaxed_capture relaxed;
    auto status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    cupola::check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph),
                  "cudaStreamGetCaptureInfo");

    graph_block& block = unowned_block(size);
    cudaUserObject_t owner = nullptr;
    // This callback may make no CUDA call, so it only marks the block as free for another capture.
    const auto on_destruction = [](void* owned) {
      static_cast<graph_block*>(owned)->owned = false;
    };
    const cudaError_t made =
        cudaUserObjectCreate(&owner, &block, on_destruction, 1, cudaUserObjectNoDestructorSync);
    if (made != cudaSuccess) block.owned = false;
    cupola::check(made, "cudaUserObjectCreate");
    const cudaError_t retained = cudaGraphRetainUserObject(graph, owner, 1, 0);
    detail::forget(cudaUserObjectRelease(owner));
    cupola::check(retained, "cudaGraphRetainUserObject");
    return block.memory;
  }

  /// For calls that need more than a block.
  large_memory& large() { return large_; }

  void* allocate(std::size_t size) const {
    const relaxed_capture relaxed;
    const context_guard at_home(home_);
    void* memory = nullptr;
    cupola::check(cudaMalloc(&memory, size), "cudaMalloc of cupola's scratch memory");
    return memory;
  }

  void release() {
    const relaxed_capture relaxed;
    const std::lock_guard<std::mutex> lock(mutex_);
    cupola::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    for (; !idle_.empty(); idle_.pop_back(), --blocks_) {
      if (idle_.back().last_use == nullptr) --reserved_;
      if (idle_.back().last_use != nullptr) detail::forget(cudaEventDestroy(idle_.back().last_use));
      detail::forget(cudaFree(idle_.back().memory));
    }
    returned_.notify_all();
    graph_blocks_.remove_if([](const graph_block& block) {
      const bool is_free = !block.owned;
      if (is_free) detail::forget(cudaFree(block.memory));
      return is_free;
    });
    large_.release();
  }

 private:
  /// The first 16 streams keep a block each, so their calls need no event. The others share 32.
  /// CUDA maps all streams onto at most 32 hardware queues, so sharing stalls none that could have
  /// run.
  static constexpr int most_reserved = 16;
  static constexpr int most_blocks = most_reserved + 32;

  struct graph_block {
    void* memory = nullptr;
    std::size_t size = 0;
    std::atomic<bool> owned{true};
  };

  /// Finds a block for a stream that has none: the shared block that has been idle longest, if its
  /// work is done, or else a new one. At the limit, `stream` waits for that work instead. Finds
  /// nothing if other threads hold them all.
  lease::iterator block_for_another(cudaStream_t stream) {
    const relaxed_capture relaxed;
    const auto oldest = std::find_if(idle_.rbegin(), idle_.rend(), [](const kept_block& block) {
      return block.last_use != nullptr;
    });
    if (oldest != idle_.rend()) {
      const bool is_free = detail::is_done(cudaEventQuery(oldest->last_use), "cudaEventQuery");
      if (!is_free && blocks_ == most_blocks) {
        cupola::check(cudaStreamWaitEvent(stream, oldest->last_use, 0), "cudaStreamWaitEvent");
      }
      if (is_free || blocks_ == most_blocks) return std::prev(oldest.base());
    }
    if (blocks_ == most_blocks) return idle_.end();

    const context_guard at_home(home_);
    lease made(1);
    owned<cudaEvent_t> event;
    if (reserved_ == most_reserved) event = detail::make_event(cudaEventDisableTiming, home_);
    made.front().memory = allocate(kept_block::size);
    made.front().last_use = event.release();
    if (made.front().last_use == nullptr) ++reserved_;
    ++blocks_;
    idle_.splice(idle_.begin(), made);
    return idle_.begin();
  }

  graph_block& unowned_block(std::size_t size) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (graph_block& block : graph_blocks_) {
      if (block.size >= size && !block.owned.exchange(true)) return block;
    }
    // Small sizes are rounded up to powers of four, so that the blocks of destroyed graphs suit
    // later ones.
    std::list<graph_block> made(1);
    made.front().size = size > kept_block::size ? size : 1024;
    while (made.front().size < size) made.front().size *= 4;
    made.front().memory = allocate(made.front().size);
    graph_blocks_.splice(graph_blocks_.end(), made);
    return graph_blocks_.back();
  }

  context home_;
  std::mutex mutex_;
  std::condition_variable returned_;
  lease idle_;  // the latest to be returned comes first
  int blocks_ = 0;
  int reserved_ = 0;
  std::vector<std::uint64_t*> words_;
  std::list<graph_block> graph_blocks_;
  large_memory large_{home_};
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
