#pragma once

// Scratch memory that grows with the input. It comes from a memory pool, which orders allocations
// with the streams, so no call waits for the device.

#include <cupola/detail/gpu/rounding.hpp>
#include <cupola/detail/runtime/capture.hpp>
#include <cupola/detail/runtime/context.hpp>
#include <cupola/detail/runtime/owned.hpp>
#include <cupola/error.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// Lets `event` tell when the work on `stream` is done with some memory.
CUPOLA_HIDDEN inline void mark_last_use(cudaEvent_t event, cudaStream_t stream) noexcept {
  const cudaError_t status = cudaEventRecord(event, stream);
  detail::forget(status);
  // Without the event nothing could tell when the memory is free, so wait for that now.
  if (status != cudaSuccess) detail::forget(cudaStreamSynchronize(stream));
}

/// Even a warm pool takes microseconds to allocate and free, so one allocation is kept for the next
/// call. A call that finds it in use gets another, which is freed behind its work.
class CUPOLA_HIDDEN large_memory {
 public:
  explicit large_memory(context home) : home_(home) {}

  /// For work that is about to be enqueued on `stream`, which is not being captured.
  void* take(int device, cudaStream_t stream, std::size_t size) {
    const unsigned long long id = detail::id_of(stream);
    const std::lock_guard<std::mutex> lock(mutex_);
    if (is_taken_ || (kept_ != nullptr && id != last_stream_ && !is_idle()))
      return allocate(device, stream, size);
    if (size > kept_size_) {
      if (last_use_ == nullptr) {
        const context_guard at_home(home_);
        last_use_ = detail::make_event(cudaEventDisableTiming, home_).release();
      }
      kept_size_ = 0;
      free(stream, std::exchange(kept_, nullptr));
      kept_ = allocate(device, stream, size);
      kept_size_ = size;
    }
    last_stream_ = id;
    is_taken_ = true;
    return kept_;
  }

  /// Call it once the work is enqueued.
  void give_back(cudaStream_t stream, void* memory) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (memory != kept_) return free(stream, memory);
    gpu::mark_last_use(last_use_, stream);
    is_taken_ = false;
  }

  /// The device must be idle.
  void release() {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (pool_ == nullptr) return;
    if (!is_taken_) {
      kept_size_ = 0;
      free(cudaStreamLegacy, std::exchange(kept_, nullptr));
      cupola::check(cudaStreamSynchronize(cudaStreamLegacy), "cudaStreamSynchronize");
    }
    let_pool_keep(0);
    cupola::check(cudaMemPoolTrimTo(pool_, 0), "cudaMemPoolTrimTo");
  }

  /// Frees the pool of a context that has ended, as by cudaDeviceReset. Pools outlive their
  /// context.
  void abandon() noexcept {
    const relaxed_capture relaxed(std::nothrow);
    if (kept_ != nullptr) detail::forget(cudaFree(std::exchange(kept_, nullptr)));
    if (pool_ != nullptr) detail::forget(cudaMemPoolDestroy(std::exchange(pool_, nullptr)));
  }

  /// Does nothing for null.
  static void free(cudaStream_t stream, void* memory) noexcept {
    const relaxed_capture relaxed(std::nothrow);
    if (memory != nullptr) detail::forget(cudaFreeAsync(memory, stream));
  }

 private:
  bool is_idle() const {
    const relaxed_capture relaxed;
    return detail::is_done(cudaEventQuery(last_use_), "cudaEventQuery");
  }

  void* allocate(int device, cudaStream_t stream, std::size_t size) {
    const relaxed_capture relaxed;
    if (pool_ == nullptr) {
      cudaMemPoolProps properties{};
      properties.allocType = cudaMemAllocationTypePinned;
      properties.location = {cudaMemLocationTypeDevice, device};
      cupola::check(cudaMemPoolCreate(&pool_, &properties), "cudaMemPoolCreate");
    }
    void* memory = nullptr;
    cupola::check(cudaMallocFromPoolAsync(&memory, size, pool_, stream),
                  "cudaMallocAsync of cupola's scratch memory");
    // A pool grows in steps, and would give back a last step that went over its threshold.
    if (size > pool_keeps_) let_pool_keep(gpu::round_up(size, 32 << 20));
    return memory;
  }

  /// Sets the release threshold. At the next synchronization the pool frees what it holds beyond
  /// `size`, which includes the memory in use.
  void let_pool_keep(std::uint64_t size) {
    pool_keeps_ = size;
    detail::forget(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &pool_keeps_));
  }

  context home_;
  std::mutex mutex_;
  cudaMemPool_t pool_ = nullptr;
  std::uint64_t pool_keeps_ = 0;
  void* kept_ = nullptr;
  std::size_t kept_size_ = 0;
  bool is_taken_ = false;
  cudaEvent_t last_use_ = nullptr;
  unsigned long long last_stream_ = 0;
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
