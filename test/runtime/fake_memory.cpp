// The fake's memory, which is the host's. Its last device has no memory pools, like a vGPU.

#include "runtime/fake_cuda.hpp"

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <set>
#include <utility>
#include <vector>

struct CUuserObject_st {
  void* object;
  cudaHostFn_t destroy;
  unsigned references;
};

namespace {

std::set<void*> allocations;
std::vector<cudaUserObject_t> retained;

cudaError_t with_pools(cudaError_t status = cudaSuccess) {
  int device = 0;
  int supported = 0;
  static_cast<void>(cudaGetDevice(&device));
  static_cast<void>(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device));
  return supported != 0 ? status : cudaErrorNotSupported;
}

}  // namespace

int fake::live_allocations() { return static_cast<int>(allocations.size()); }

void fake::destroy_graphs() {
  for (const cudaUserObject_t object : std::exchange(retained, {})) {
    static_cast<void>(cudaUserObjectRelease(object, 1));
  }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaMalloc(void** out, std::size_t size) {
  allocations.insert(*out = std::malloc(size));
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  if (allocations.erase(memory) == 0) return cudaErrorInvalidValue;
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** out, std::size_t size, cudaStream_t /*stream*/) {
  return with_pools() == cudaSuccess ? cudaMalloc(out, size) : with_pools();
}

cudaError_t cudaMallocFromPoolAsync(void** out, std::size_t size, cudaMemPool_t /*pool*/,
                                    cudaStream_t stream) {
  return cudaMallocAsync(out, size, stream);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) {
  return with_pools(cudaFree(memory));
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* out, const cudaMemPoolProps* /*properties*/) {
  *out = reinterpret_cast<cudaMemPool_t>(&allocations);
  return with_pools();
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*which*/,
                                    void* /*value*/) {
  return with_pools();
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t /*pool*/) { return with_pools(); }

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, std::size_t /*size*/) { return with_pools(); }

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t size, cudaStream_t /*stream*/) {
  std::memset(memory, value, size);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

#if CUDART_VERSION >= 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* out,
                                     unsigned long long* /*id*/, cudaGraph_t* /*graph*/,
                                     const cudaGraphNode_t** /*nodes*/,
                                     const cudaGraphEdgeData** /*edges*/, std::size_t* /*count*/) {
#else
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* out,
                                     unsigned long long* /*id*/, cudaGraph_t* /*graph*/,
                                     const cudaGraphNode_t** /*nodes*/, std::size_t* /*count*/) {
#endif
  return cudaStreamIsCapturing(stream, out);
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* out, void* object, cudaHostFn_t destroy,
                                 unsigned references, unsigned /*flags*/) {
  *out = new CUuserObject_st{object, destroy, references};
  return cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t /*graph*/, cudaUserObject_t object,
                                      unsigned /*count*/, unsigned /*flags*/) {
  ++object->references;
  retained.push_back(object);
  return cudaSuccess;
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
  if ((object->references -= count) != 0) return cudaSuccess;
  object->destroy(object->object);
  delete object;
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
