// A weighted group-by on unsorted ids, and an embedding's gradient.

#include "jobs/jobs.cuh"

#include <cupola/reduce_by_index.cuh>

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>

namespace bench {
namespace {

/// Lanes with the same id may add as one.
template <bool Merges>
struct add_weight {
  const unsigned* ids;
  const float* weights;
  float* sums;

  __device__ void operator()(std::size_t i) const {
    if constexpr (Merges) {
      namespace cg = cooperative_groups;
      const auto peers = cg::labeled_partition(cg::coalesced_threads(), ids[i]);
      const float sum = cg::reduce(peers, weights[i], cg::plus<float>());
      if (peers.thread_rank() == 0) atomicAdd(sums + ids[i], sum);
    } else {
      atomicAdd(sums + ids[i], weights[i]);
    }
  }
};

void group_by(workbench& bench) {
  if (!bench.out.begin("weighted group-by")) return;
  constexpr unsigned groups = 100'000;
  const unsigned* const ids = bench.fill<unsigned>(workbench::indices, job_size,
                                                   workload{job_size, groups, skew::scattered});
  const float* const weights = bench.fill<float>(workbench::values, job_size, small_values{});
  auto* const sums = bench.array<float>(workbench::output);
  const auto by = [&](const char* name, auto add) {
    return entrant{name, [&, add] {
                     bench.clear(sums, groups);
                     bench.for_each(job_size, add);
                   }};
  };
  const entrant ours{"cupola", [&] {
                       cupola::reduce_by_index_async(bench.stream, ids, ids + job_size, weights,
                                                     sums, sums + groups, 0);
                     }};
  const entrant plain = by("atomicAdd", add_weight<false>{ids, weights, sums});
  job<float>(bench, "2^26 floats into 100,000",
             {ours, plain, by("merged lanes", add_weight<true>{ids, weights, sums})}, plain,
             job_size * 8, groups);
}

constexpr unsigned width = 128;

/// A thread adds eight halves of a token's row: into halves at once, which rounds every add, or
/// into floats. Before sm_90 it has only pairs of halves and single floats.
template <class Sum>
struct add_row {
  const unsigned* words;
  const uint4* upstream;
  Sum* table;

  __device__ void operator()(std::size_t thread) const {
    Sum* const to =
        table + std::size_t{words[thread / (width / 8)]} * width + thread % (width / 8) * 8;
    const uint4 v = upstream[thread];
    __half2 pairs[4];
    memcpy(static_cast<void*>(pairs), &v, sizeof v);
    if constexpr (sizeof(Sum) == 2 && CUPOLA_SM >= 90) {
      asm volatile("red.global.add.noftz.v4.f16x2 [%0], {%1, %2, %3, %4};"
                   :
                   : "l"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w)
                   : "memory");
    } else if constexpr (sizeof(Sum) == 2) {
      for (int i = 0; i < 4; ++i) atomicAdd(reinterpret_cast<__half2*>(to) + i, pairs[i]);
    } else {
      for (int i = 0; i < 4; i += 2) {
        const float2 a = __half22float2(pairs[i]);
        const float2 b = __half22float2(pairs[i + 1]);
#if CUPOLA_SM >= 90
        atomicAdd(reinterpret_cast<float4*>(to) + i / 2, float4{a.x, a.y, b.x, b.y});
#else
        const float four[] = {a.x, a.y, b.x, b.y};
        for (int j = 0; j < 4; ++j) atomicAdd(to + 2 * i + j, four[j]);
#endif
      }
    }
  }
};

struct to_half {
  const float* sums;
  __device__ float operator()(std::size_t i) const { return sums[i]; }
};

void embedding_gradient(workbench& bench) {
  if (!bench.out.begin("embedding gradient")) return;
  constexpr std::size_t tokens = 1 << 20;
  constexpr unsigned vocabulary = 50'000;
  constexpr std::size_t size = std::size_t{vocabulary} * width;
  const unsigned* const words =
      bench.fill<unsigned>(workbench::indices, tokens, workload{tokens, vocabulary, skew::zipf});
  const __half* const upstream =
      bench.fill<__half>(workbench::values, tokens * width, small_values{});
  auto* const gradient = bench.array<__half>(workbench::output);
  const auto add_into = [&](auto* table) {
    bench.clear(table, size);
    bench.for_each(tokens * width / 8, add_row<std::remove_pointer_t<decltype(table)>>{
                                           words, bench.array<uint4>(workbench::values), table});
  };
  const entrant ours{"cupola", [&] {
                       const auto table = cupola::rows(gradient, width);
                       cupola::reduce_by_index_async(bench.stream, words, words + tokens,
                                                     cupola::rows(upstream, width), table,
                                                     table + vocabulary, 0);
                     }};
  const entrant in_floats{"float red", [&] {
                            add_into(bench.array<float>(workbench::spare));
                            bench.fill<__half>(workbench::output, size,
                                               to_half{bench.array<float>(workbench::spare)});
                          }};
  const entrant in_halves{"half red", [&] { add_into(gradient); }, false};
  job<__half>(bench, "2^20 rows of 128 halves", {ours, in_halves, in_floats}, in_floats,
              tokens * (width * 2 + 4), size);
}

}  // namespace

void summing_jobs(workbench& bench) {
  group_by(bench);
  embedding_gradient(bench);
}

}  // namespace bench
