#pragma once

// What the algorithms know of the GPU, and how they launch their kernels on it.

#include <cupola/detail/gpu/workspace.hpp>
#include <cupola/detail/tuning.hpp>
#include <cupola/device.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// The current GPU's limits and tuning.
struct card {
  /// Bounds on any GPU's, for the size of scratch memory.
  static constexpr std::size_t most_multiprocessors = 256;
  static constexpr std::size_t most_shared_bytes = 256 << 10;

  std::size_t multiprocessors;
  std::size_t shared_bytes;  ///< that a block may ask for
  tuning tuned;
  index_tuning by_index{};

  /// Tests set this hook to shrink the GPU, so that small inputs reach every method and limit.
  static inline void (*adjust)(card&) = nullptr;

  static card current() {
    const device here = device::current();
    const auto up_to = [&](std::size_t most, auto attribute) {
      return (std::min)(static_cast<std::size_t>(here.attr(attribute)), most);
    };
    const compute_capability family = here.compute_capability();
    card found{up_to(most_multiprocessors, device::attrs::multiprocessor_count),
               up_to(most_shared_bytes, device::attrs::max_shared_memory_per_block_optin),
               detail::tuning_for(10 * family.major + family.minor)};
    if (adjust != nullptr) adjust(found);
    return found;
  }
};

/// The shared memory to set aside for a kernel's small `__shared__` variables and their padding.
inline constexpr std::size_t static_shared_bytes = 1024;

CUPOLA_DEVICE char* dynamic_shared_memory() {
  extern __shared__ __align__(128) char cupola_shared[];
  return cupola_shared;
}

/// Programmatic dependent launch: lets the next kernel's blocks start while this kernel still runs.
CUPOLA_DEVICE void admit_next_kernel() {
#if CUPOLA_SM >= 90
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Waits until the kernel before has ended, and then admits the next. Every block of a `follower`
/// must call this, so that the follower's end implies the end of all earlier kernels. Before it, a
/// block may read the call's inputs, but must not touch other global memory.
CUPOLA_DEVICE void await_previous_kernel() {
#if CUPOLA_SM >= 90
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  gpu::admit_next_kernel();
}

/// A leader starts when the work before it has ended. A follower may start while the kernel before
/// it, which is of the same call, still runs.
enum class role { leader, follower };

/// Every kernel is a function object, with its launch bounds in `threads` and `resident`.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, CUPOLA_RELOCATABLE ? 1 : Kernel::resident)
    run(Kernel kernel) {
  kernel();
}

/// The shared memory that a kernel wants on an SM, which leaves the rest to the L1 cache. With 0
/// the driver sets aside enough for as many blocks as could be resident.
template <class Kernel>
inline constexpr int carve_out_bytes = 0;

/// Raises a kernel's limit on dynamic shared memory to the most, sets its carve-out, and returns
/// whether it may be launched early: code that was built for a GPU before sm_90 would not wait for
/// the kernel before. These calls take as long as a launch, so the answer for the latest context is
/// cached.
template <class Kernel>
bool prepare_kernel() {
  // The context's id and the answer share one atomic, with the answer in bit 0.
  static std::atomic<unsigned long long> latest{~0ULL};
  if (detail::current_context() == nullptr) {  // a new thread has none until it uses the runtime
    cupola::check(cudaSetDevice(device::current().get()), "cudaSetDevice");
  }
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
  if constexpr (carve_out_bytes<Kernel> != 0) {
    const int whole = device::current().attr(device::attrs::max_shared_memory_per_multiprocessor);
    cupola::check(cudaFuncSetAttribute(function, cudaFuncAttributePreferredSharedMemoryCarveout,
                                       (std::min)(100 * carve_out_bytes<Kernel> / whole + 1, 100)),
                  "cudaFuncSetAttribute");
  }
  const bool waits = built.ptxVersion >= 90;
  latest = 2 * id + (waits ? 1 : 0);
  return waits;
}

/// Unlike `<<<...>>>`, this reports a failure without touching an error that the user has pending.
template <class Kernel>
void launch(const workspace& memory, role as, Kernel kernel, std::size_t blocks,
            std::size_t shared_bytes = 0, std::size_t threads = Kernel::threads) {
  // In a graph, an early launch needs a programmatic edge, which CUDA before 12.3 cannot capture.
  bool is_early = as == role::follower && !memory.is_captured();
  if (as == role::follower || shared_bytes > tile_bytes || carve_out_bytes<Kernel> != 0)
    is_early &= gpu::prepare_kernel<Kernel>();
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(blocks)),
                                  dim3(static_cast<unsigned>(threads)),
                                  shared_bytes,
                                  memory.stream(),
                                  &early,
                                  is_early ? 1U : 0U};
  void* arguments[] = {static_cast<void*>(&kernel)};
  cupola::check(
      cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(&gpu::run<Kernel>), arguments),
      "cudaLaunchKernelExC");
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
