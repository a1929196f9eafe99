#pragma once

// A small user of every part that needs CUDA.

#include <cupola/atomic.hpp>
#include <cupola/event.hpp>
#include <cupola/reduce_by_key.cuh>
#include <cupola/tally.cuh>

#include <cstdint>

struct workspace {
  std::uint8_t keys[8];
  std::uint8_t keys_out[8];
  long sums[8];
  __half half_total[2];
  __nv_bfloat16 bfloat_total[2];
  float greatest;
  short least;
};

static __global__ void fill(workspace* w) {
  cupola::tally<std::uint8_t>(w->keys, 8).add(threadIdx.x % 8, 1);
  cupola::tally<__nv_bfloat16>(w->bfloat_total, 2).add(0, __float2bfloat16(1));
  cupola::atomic_ref<__half>(w->half_total[0]).fetch_add(__float2half(1));
  cupola::atomic_ref<float>(w->greatest).fetch_max(static_cast<float>(threadIdx.x));
  cupola::atomic_min(&w->least, -1);
}

/// Returns whether everything gave the right answer.
static bool use_the_gpu() {
  const cupola::stream stream(cupola::devices.at(0));
  workspace* w = nullptr;
  workspace result{};
  cupola::check(cudaMalloc(&w, sizeof *w), "cudaMalloc");
  cupola::check(cudaMemsetAsync(w, 0, sizeof *w, stream), "cudaMemsetAsync");
  const auto time = cupola::gpu_time(stream, [&] { fill<<<1, 160, 0, stream>>>(w); });
  cupola::reduce_by_key(stream, w->keys, w->keys + 8, w->keys, w->keys_out, w->sums);
  cupola::check(cudaMemcpy(&result, w, sizeof *w, cudaMemcpyDefault), "cudaMemcpy");
  cupola::check(cudaFree(w), "cudaFree");
  return time.count() > 0 && result.sums[0] == 160 && result.greatest == 159 &&
         result.least == -1 && __half2float(result.half_total[0]) == 160 &&
         __bfloat162float(result.bfloat_total[0]) == 160;
}
