#pragma once

// What the methods of reduce_by_index know of the GPU, and how they launch their kernels on it.

#include <cupola/detail/gpu/launch.cuh>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

struct card {
  /// Bounds on any GPU's, for the size of scratch memory.
  static constexpr std::size_t most_multiprocessors = 256;
  static constexpr std::size_t most_shared_bytes = 256 << 10;

  std::size_t multiprocessors;
  std::size_t shared_bytes;  ///< that a block may ask for
  bool overlaps_launches;
  index_tuning tuned;
  std::size_t most_narrow_sort = UINT32_MAX;  ///< items or bins

  /// Tests set this, to reach every method and border with small inputs.
  static inline void (*adjust)(card&) = nullptr;

  static card current() {
    const device here = device::current();
    card found{(std::min)(static_cast<std::size_t>(here.attr(device::attrs::multiprocessor_count)),
                          most_multiprocessors),
               (std::min)(static_cast<std::size_t>(
                              here.attr(device::attrs::max_shared_memory_per_block_optin)),
                          most_shared_bytes),
               true,
               {}};
    if (adjust != nullptr) adjust(found);
    return found;
  }
};

/// What a kernel's few static variables take from its tables, after any padding.
inline constexpr std::size_t static_shared_bytes = 1024;

CUPOLA_DEVICE char* dynamic_shared_memory() {
  extern __shared__ __align__(16) char cupola_tables[];
  return cupola_tables;
}

/// Lets the next kernel's blocks take their places while this one runs.
CUPOLA_DEVICE void admit_next_kernel() {
#if CUPOLA_SM >= 90
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Waits until the kernel before has ended. Every block of a `follower` calls this, before it
/// touches global memory.
CUPOLA_DEVICE void await_previous_kernel() {
#if CUPOLA_SM >= 90
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  gpu::admit_next_kernel();
}

enum class role { leader, follower };

/// Lets a kernel have all the shared memory, and returns whether it may be launched early: code
/// that was built for an older GPU would not wait. Asking takes as long as a launch, so the answer
/// for the latest context is kept.
template <class Kernel>
bool prepare_kernel() {
  static std::atomic<unsigned long long> latest{
      ~0ULL};  // the context's id, and then the answer's bit
  unsigned long long id = 0;
  driver().get_id(detail::current_context(), &id);
  if (const unsigned long long known = latest; known / 2 == id) return known % 2 != 0;

  const auto* const function = reinterpret_cast<const void*>(&gpu::run<Kernel>);
  cudaFuncAttributes built{};
  cupola::check(cudaFuncGetAttributes(&built, function), "cudaFuncGetAttributes");
  const int most = device::current().attr(device::attrs::max_shared_memory_per_block_optin) -
                   static_cast<int>(built.sharedSizeBytes);
  cupola::check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
                "cudaFuncSetAttribute");
  const bool waits = built.ptxVersion >= 90;
  latest = 2 * id + (waits ? 1 : 0);
  return waits;
}

template <class Kernel>
void launch_on(const card& gpu, cudaStream_t stream, role as, Kernel kernel, std::size_t blocks,
               std::size_t shared_bytes = 0, std::size_t threads = Kernel::threads) {
  const bool is_early =
      gpu::prepare_kernel<Kernel>() && as == role::follower && gpu.overlaps_launches;
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(blocks)),
                                  dim3(static_cast<unsigned>(threads)),
                                  shared_bytes,
                                  stream,
                                  &early,
                                  is_early ? 1U : 0U};
  void* arguments[] = {static_cast<void*>(&kernel)};
  cupola::check(
      cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(&gpu::run<Kernel>), arguments),
      "cudaLaunchKernelExC");
}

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

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
