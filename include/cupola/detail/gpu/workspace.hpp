#pragma once

// The scratch memory of one call, from whichever source suits it.

#include <cupola/detail/common/errors.hpp>
#include <cupola/detail/gpu/memory_cache.hpp>
#include <cupola/memory.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// Scratch memory has two parts. The tagged part holds the look-back's records, whose tags spare
/// clearing it between calls, so nothing else may be written there. The plain part holds the rest.
struct scratch_needs {
  static constexpr std::size_t alignment = 256;
  static constexpr std::size_t most_tagged = 640 << 10;
  /// The largest plain part with which both parts still fit in a kept block.
  static constexpr std::size_t most_plain_in_block = kept_block::size - most_tagged - 2 * alignment;

  std::size_t tagged = 0;
  std::size_t plain = 0;

  static constexpr std::size_t aligned(std::size_t size) { return gpu::round_up(size, alignment); }

  /// The bytes for both parts at any alignment. It is never 0, since a caller in CUB's style would
  /// then pass a null pointer, and take the call for a size query.
  std::size_t size() const { return alignment + aligned(tagged) + plain; }

  /// The needs of two steps of one call. They reuse the tagged part, but not the plain one.
  friend scratch_needs operator+(const scratch_needs& a, const scratch_needs& b) {
    return {(std::max)(a.tagged, b.tagged), aligned(a.plain) + b.plain};
  }
};

/// Hands out consecutive arrays of scratch memory, as offsets from its start.
class scratch_layout {
 public:
  template <class T>
  struct array {
    std::size_t offset;
    T* in(char* memory) const { return reinterpret_cast<T*>(memory + offset); }
  };

  template <class T>
  array<T> take(std::size_t count) {
    return {std::exchange(size_, size_ + scratch_needs::aligned(count * sizeof(T)))};
  }

  std::size_t size() const { return size_; }

 private:
  std::size_t size_ = 0;
};

/// A call's scratch memory. It lives while the host enqueues the call's work, on a stream of the
/// current context.
class CUPOLA_HIDDEN workspace {
 public:
  workspace(cudaStream_t stream, const memory_source& source) : stream_(stream), source_(source) {}

  workspace(const workspace&) = delete;
  workspace& operator=(const workspace&) = delete;

  ~workspace() {
    if (!block_.empty()) cache().return_block(block_, is_done_ ? nullptr : &stream_);
    // After a failure a kernel may still write the word, so wait before another call can get it.
    if (word_ != nullptr && !is_done_) detail::forget(cudaStreamSynchronize(stream_));
    if (word_ != nullptr) cache().return_word(word_);
    if (allocated_ != nullptr) free_(*this);
  }

  cudaStream_t stream() const { return stream_; }

  bool is_captured() const {
    if (!is_captured_) is_captured_ = detail::is_capturing(stream_);
    return *is_captured_;
  }

  /// Refuses the caller's bytes if they are fewer than `needed()`.
  template <class Needed>
  void check_bytes(const char* algorithm, Needed needed) const {
    if (!source_.is_bytes_ || source_.size_ >= needed()) return;
    detail::refuse(algorithm, std::to_string(source_.size_) + " bytes of scratch, where " +
                                  std::to_string(needed()) + " are needed");
  }

  /// Gets the memory. Call it once, before anything is enqueued.
  void reserve(const scratch_needs& needs) {
    if (needs.tagged == 0 && needs.plain == 0) return;
    const bool is_modest = needs.plain <= scratch_needs::most_plain_in_block;
    size_ = needs.size();
    void* memory = source_.object_;
    if (source_.use_ != nullptr) {
      memory = allocated_ = source_.use_(source_.object_, stream_, nullptr, size_);
      if (memory == nullptr) throw cuda_error(cudaErrorMemoryAllocation, "the memory resource");
      free_ = [](workspace& self) {
        self.source_.use_(self.source_.object_, self.stream_, self.allocated_, self.size_);
      };
    } else if (!source_.is_bytes_) {
      if (is_modest && !is_captured()) return borrow_block();
      memory = is_modest ? cache().take_for_graph(stream_, size_) : allocate();
    }
    const auto address = reinterpret_cast<std::uintptr_t>(memory);
    tagged_ = static_cast<char*>(memory) + (scratch_needs::aligned(address) - address);
    tagged_size_ = scratch_needs::aligned(needs.tagged);
  }

  char* tagged() const { return tagged_; }
  char* plain() const { return tagged_ + tagged_size_; }

  /// The first of `count` consecutive tags, none of which occurs in the tagged part.
  std::uint16_t take_tags(std::uint64_t count) {
    std::uint64_t& next = block_.empty() ? next_tag_ : block_.front().next_tag;
    if (next == 0 || next + count > 1 << 16) {
      cupola::check(cudaMemsetAsync(tagged_, 0, tagged_size_, stream_), "cudaMemsetAsync");
      next = 1;
    }
    return static_cast<std::uint16_t>(std::exchange(next, next + count));
  }

  /// A word that a kernel can write, and the host can read after `wait`.
  std::uint64_t* word() {
    if (word_ == nullptr) word_ = cache().take_word();
    return word_;
  }

  void wait() {
    const relaxed_capture relaxed;
    cupola::check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
    is_done_ = true;
  }

 private:
  memory_cache& cache() {
    if (cache_ == nullptr) cache_ = &memory_cache::of(stream_);
    return *cache_;
  }

  void borrow_block() {
    block_ = cache().take_block(stream_);
    tagged_ = static_cast<char*>(block_.front().memory);
    tagged_size_ = scratch_needs::most_tagged;
  }

  /// More than a block comes from a memory pool, where the device has those.
  void* allocate() {
    const device here = device::current();
    if (!here.attr(device::attrs::memory_pools_supported)) {
      if (is_captured()) return cache().take_for_graph(stream_, size_);
      allocated_ = cache().allocate(size_);
      free_ = [](workspace& self) {
        const relaxed_capture relaxed(std::nothrow);
        detail::forget(cudaFree(self.allocated_));  // waits for the device
      };
    } else if (is_captured()) {
      const relaxed_capture relaxed;
      cupola::check(cudaMallocAsync(&allocated_, size_, stream_),
                    "cudaMallocAsync of cupola's scratch memory");
      free_ = [](workspace& self) { large_memory::free(self.stream_, self.allocated_); };
    } else {
      allocated_ = cache().large().take(here.get(), stream_, size_);
      free_ = [](workspace& self) {
        self.cache().large().give_back(self.stream_, self.allocated_);
      };
    }
    return allocated_;
  }

  cudaStream_t stream_;
  memory_source source_;
  memory_cache* cache_ = nullptr;
  memory_cache::lease block_;
  std::uint64_t* word_ = nullptr;
  void* allocated_ = nullptr;
  void (*free_)(workspace&) = nullptr;
  std::size_t size_ = 0;
  char* tagged_ = nullptr;
  std::size_t tagged_size_ = 0;
  std::uint64_t next_tag_ = 0;
  mutable std::optional<bool> is_captured_;
  bool is_done_ = false;
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
