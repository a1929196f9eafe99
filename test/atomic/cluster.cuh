#pragma once

// Thread block clusters, whose blocks reach each other's shared memory. A kernel that uses these
// also runs in an ordinary launch and on older GPUs, where each block is a cluster by itself.

#include "support/gpu.hpp"

#include <cupola/detail/compiler.hpp>

namespace cluster {

/// The counterpart of `shared` in the block of this cluster that has the given rank.
template <class T>
__device__ T* in_block(T* shared, [[maybe_unused]] unsigned rank) {
#if CUPOLA_SM >= 90
  asm volatile("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(rank));
#endif
  return shared;
}

__device__ inline void sync() {
  __syncthreads();
#if CUPOLA_SM >= 90
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#endif
}

/// Launches `kernel` in clusters of `size` blocks. Skips the test if this build or GPU has none.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), unsigned size, unsigned blocks, dim3 threads,
            Arguments... arguments) {
  cudaFuncAttributes built{};
  cupola::check(cudaFuncGetAttributes(&built, kernel), "cudaFuncGetAttributes");
  if (size > 1 && built.ptxVersion < 90) SKIP("clusters need sm_90");
  cudaLaunchAttribute shape{};
  shape.id = cudaLaunchAttributeClusterDimension;
  shape.val.clusterDim = {size, 1, 1};
  const cudaLaunchConfig_t config{blocks, threads, 0, nullptr, &shape, size > 1 ? 1U : 0U};
  cupola::check(cudaLaunchKernelEx(&config, kernel, arguments...), "cudaLaunchKernelEx");
}

}  // namespace cluster
