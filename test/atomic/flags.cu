// Only compiled: as relocatable code, without exceptions, and with the flags by which PyTorch takes
// the operators and conversions from CUDA's 16-bit floats.

#include <cupola/tally.cuh>

struct record {
  unsigned char bytes[4];
  int more;
};

// nvcc crashes if it is asked directly for the memory space of such a byte.
__device__ int use_a_byte_of(record& r) {
  const cupola::atomic_ref<unsigned char> byte(r.bytes[threadIdx.x]);
  cupola::tally<unsigned char>(r.bytes, 4).add(threadIdx.y, 1);
  return byte.load() + byte.fetch_or(1);
}

template <class T>
__host__ __device__ void add(T* values) {
  values[1] = cupola::atomic_ref<T>(values[0]) -= values[1];
}

__host__ __device__ void add_all(__half* a, __nv_bfloat16* b, __half2* c, __nv_bfloat162* d) {
  add(a), add(b), add(c), add(d);
}

__global__ void count(cupola::tally<__half> a, cupola::tally<__nv_bfloat16> b) {
  a.add(threadIdx.x, __float2half(1));
  b.add(threadIdx.x, __float2bfloat16(1));
}
