#include "index/workbench.cuh"

#include <cupola/reduce_by_index.cuh>

#include <cuda_fp16.h>

namespace bench {
namespace {

/// From 0 to `high`.
struct random_values {
  double high;
  __device__ double operator()(std::size_t item) const {
    return hash(static_cast<std::uint32_t>(item) ^ 0x5bd1e995U) * 0x1p-32 * high;
  }
};

/// One atomic for each value, of which an item has `width`.
template <class Value, class Sum, bool Adds = true>
struct scatter {
  const unsigned* indices;
  const Value* values;
  Sum* sums;
  unsigned width_log2 = 0;

  __device__ void operator()(std::size_t i) const {
    Sum* const sum = sums + (std::size_t{indices[i >> width_log2]} << width_log2) +
                     (i & ((1U << width_log2) - 1));
    if constexpr (Adds) {
      atomicAdd(sum, cupola::detail::convert<Sum>(values[i]));
    } else {
      atomicMax(sum, values[i]);
    }
  }
};

template <class T>
struct element_of {
  const T* array;
  __device__ T operator()(std::size_t i) const { return array[i]; }
};

/// Sums in `double`, and leaves them as `Out`s in the array of expected results.
template <class Value, class Out>
void expect_sums(workbench& bench, const workload& work, unsigned width_log2 = 0) {
  auto* const exact = bench.array<double>(workbench::spare);
  const std::size_t results = std::size_t{work.bins} << width_log2;
  bench.clear(exact, results);
  bench.for_each(work.size << width_log2,
                 scatter<Value, double>{bench.array<unsigned>(workbench::indices),
                                        bench.array<Value>(workbench::values), exact, width_log2});
  bench.fill<Out>(workbench::expected, results, element_of<double>{exact});
}

template <class T, bool Adds = true>
void by_atomics(workbench& bench, const workload& work, workbench::array_name to) {
  bench.clear(bench.array<T>(to), work.bins);
  bench.for_each(work.size,
                 scatter<T, T, Adds>{bench.array<unsigned>(workbench::indices),
                                     bench.array<T>(workbench::values), bench.array<T>(to)});
}

template <class T, class Op = std::plus<>>
entrant ours(workbench& bench, const workload& work, Op op = {}) {
  const auto* const indices = bench.array<const unsigned>(workbench::indices);
  T* const out = bench.array<T>(workbench::output);
  return {"cupola", [=, &bench] {
            cupola::reduce_by_index_async(bench.stream, indices, indices + work.size,
                                          bench.array<const T>(workbench::values), out,
                                          out + work.bins, 0, op);
          }};
}

template <class Float>
struct alignas(16) four {
  Float at[4];
};

template <class Float>
__global__ void sum_in_block_tables(const four<unsigned>* indices, const four<Float>* values,
                                    std::size_t vectors, Float* sums, unsigned bins) {
  extern __shared__ double memory[];
  auto* const table = reinterpret_cast<Float*>(memory);
  for (unsigned i = threadIdx.x; i < bins; i += blockDim.x) table[i] = 0;
  __syncthreads();
  for (std::size_t i = thread_index(); i < vectors; i += std::size_t{gridDim.x} * blockDim.x) {
    const four<unsigned> where = indices[i];
    const four<Float> terms = values[i];
    for (int j = 0; j < 4; ++j) atomicAdd(table + where.at[j], terms.at[j]);
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < bins; i += blockDim.x) {
    if (table[i] != 0) atomicAdd(sums + i, table[i]);
  }
}

/// The gains of a table's rows.
struct sum_gains {
  std::vector<double> against_atomics;
  std::vector<double> against_better;
  std::vector<double> large;
};

/// Times the sums of the values that the workbench holds.
template <class Float>
void sums_row(workbench& bench, const workload& work, sum_gains& gains,
              const std::string& prefix = "") {
  const int room = cupola::device::attrs::max_shared_memory_per_block_optin(bench.stream.device());
  cupola::check(cudaFuncSetAttribute(sum_in_block_tables<Float>,
                                     cudaFuncAttributeMaxDynamicSharedMemorySize, room),
                "cudaFuncSetAttribute");
  bench.fill<unsigned>(workbench::indices, work.size, work);
  expect_sums<Float, Float>(bench, work);
  const std::size_t table_bytes = work.bins * sizeof(Float);
  const auto by_block_tables = [&] {
    bench.clear(bench.array<Float>(workbench::output), work.bins);
    sum_in_block_tables<<<bench.multiprocessors, 1024, table_bytes, bench.stream>>>(
        bench.array<four<unsigned>>(workbench::indices),
        bench.array<four<Float>>(workbench::values), work.size / 4,
        bench.array<Float>(workbench::output), work.bins);
  };
  std::vector<entrant> field = {
      ours<Float>(bench, work),
      {"atomicAdd", [&] { by_atomics<Float>(bench, work, workbench::output); }, false}};
  if (table_bytes <= static_cast<unsigned>(room))
    field.push_back({"block tables", by_block_tables, false});
  const auto times = bench.row<Float>(prefix + work.label(), field, work.size * (4 + sizeof(Float)),
                                      work.bins, sizeof(Float) == 4 ? 1e-6 : 1e-10);
  gains.against_atomics.push_back(times[1] / times[0]);
  gains.against_better.push_back(*std::min_element(times.begin() + 1, times.end() - 1) / times[0]);
  if (work.size >= 1 << 24) gains.large.push_back(gains.against_better.back());
}

template <class Float>
void sums(workbench& bench, const std::string& type) {
  if (!bench.out.begin("reduce_by_index, " + type + " sums")) return;
  sum_gains gains;
  bench.fill<Float>(workbench::values, 1 << 26, random_values{1 / 3.0});
  for (const unsigned bins : {6U, 256U, 1500U, 20'000U, 50'000U, 1U << 20, 1U << 24}) {
    for (const int exponent : {20, 26}) {
      for (const skew shape : {skew::even, skew::zipf})
        sums_row<Float>(bench, {std::size_t{1} << exponent, bins, shape}, gains);
    }
  }
  bench.out.summary("against atomicAdd, geometric mean", geometric_mean(gains.against_atomics), 10);
  bench.out.summary("against the better peer, geometric mean", geometric_mean(gains.against_better),
                    2.5);
  bench.out.summary("against the better peer from 2^24, worst row", least(gains.large), 0.5);
}

/// Their logarithm is normal, with this standard deviation.
struct log_normal_values {
  double deviation;
  __device__ double operator()(std::size_t item) const {
    return exp(deviation * normcdfinv(random_values{1}(item) + 0x1p-33));
  }
};

/// Values that span many exponents take two passes, and those in between may take three.
void spread_values(workbench& bench) {
  if (!bench.out.begin("reduce_by_index, log-normal floats")) return;
  sum_gains gains;
  constexpr std::size_t size = 50'000'000;
  for (const int deviation : {1, 2, 5}) {
    bench.fill<float>(workbench::values, size, log_normal_values{1.0 * deviation});
    for (const unsigned bins : {700U, 100'000U, 300'000U}) {
      for (const skew shape : {skew::even, skew::scattered}) {
        sums_row<float>(bench, {size, bins, shape}, gains,
                        "deviation " + std::to_string(deviation) + ", ");
      }
    }
  }
  bench.out.summary("against the better peer, geometric mean",
                    geometric_mean(gains.against_better));
  bench.out.summary("against the better peer, worst row", least(gains.against_better));
}

template <class T, class Op = std::plus<>>
void other_type(workbench& bench, const std::string& name, Op op = {}) {
  constexpr bool adds = std::is_same_v<Op, std::plus<>>;
  constexpr std::size_t size = 1 << 25;
  bench.fill<T>(workbench::values, size, random_values{1e9});
  for (const unsigned bins : {1000U, 3'000'000U}) {
    for (const skew shape : {skew::even, skew::zipf}) {
      const workload work{size, bins, shape};
      bench.fill<unsigned>(workbench::indices, size, work);
      by_atomics<T, adds>(bench, work, workbench::expected);
      bench.row<T>(
          name + ", " + work.label(),
          {ours<T>(bench, work, op),
           {"atomics", [&] { by_atomics<T, adds>(bench, work, workbench::output); }, false}},
          size * (4 + sizeof(T)), bins);
    }
  }
}

void other_types(workbench& bench) {
  if (!bench.out.begin("reduce_by_index, other types and operators")) return;
  other_type<unsigned>(bench, "uint32");
  other_type<unsigned long long>(bench, "uint64");
  other_type<int>(bench, "int32 max", cupola::maximum{});
}

/// Adds eight halves at a time, in 16 bits: by one instruction from sm_90, and by four before.
struct scatter_halves {
  const unsigned* indices;
  const uint4* values;
  uint4* sums;
  unsigned vectors_log2;

  __device__ void operator()(std::size_t i) const {
    uint4* const sum = sums + (std::size_t{indices[i >> vectors_log2]} << vectors_log2) +
                       (i & ((1U << vectors_log2) - 1));
    const uint4 eight = values[i];
#if __CUDA_ARCH__ >= 900 && CUPOLA_TOOLKIT >= 1201
    asm volatile("red.global.add.noftz.v4.f16x2 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(sum), "r"(eight.x), "r"(eight.y), "r"(eight.z), "r"(eight.w)
                 : "memory");
#else
    for (int j = 0; j < 4; ++j)
      atomicAdd(reinterpret_cast<__half2*>(sum) + j, reinterpret_cast<const __half2*>(&eight)[j]);
#endif
  }
};

/// Whatever the width, there are 2^27 values and 6.4 million sums: 2^20 rows of 128 go into 50,000.
void rows(workbench& bench) {
  if (!bench.out.begin("reduce_by_index, rows of halves")) return;
  const __half* const values = bench.fill<__half>(workbench::values, 1 << 27, random_values{0.1});
  __half* const out = bench.array<__half>(workbench::output);
  std::vector<double> gains;
  for (const unsigned width_log2 : {5U, 7U, 10U, 12U}) {
    for (const skew shape : {skew::even, skew::zipf}) {
      const std::size_t width = std::size_t{1} << width_log2;
      const workload work{(1 << 27) / width, 6'400'000U >> width_log2, shape};
      const unsigned* const indices = bench.fill<unsigned>(workbench::indices, work.size, work);
      expect_sums<__half, __half>(bench, work, width_log2);
      const auto in_floats = [&] {
        const auto table = cupola::rows(out, width);
        cupola::reduce_by_index_async(bench.stream, indices, indices + work.size,
                                      cupola::rows(values, width), table, table + work.bins, 0);
      };
      const auto in_halves = [&] {
        bench.clear(out, work.bins * width);
        bench.for_each(work.size * width / 8,
                       scatter_halves{indices, bench.array<uint4>(workbench::values),
                                      bench.array<uint4>(workbench::output), width_log2 - 3});
      };
      const auto times =
          bench.row<__half>(std::to_string(width) + " wide, " + work.label(),
                            {{"cupola", in_floats}, {"16-byte red", in_halves, false}},
                            work.size * (4 + 2 * width), work.bins * width, 1.1e-3);
      gains.push_back(times[1] / times[0]);
    }
  }
  bench.out.summary("against red, geometric mean", geometric_mean(gains), 1.3);
  bench.out.summary("against red, worst row", least(gains), 0.7);
}

/// Points in a few dimensions, as in the update of k-means.
void narrow_rows(workbench& bench) {
  if (!bench.out.begin("reduce_by_index, narrow rows of floats")) return;
  const float* const values = bench.fill<float>(workbench::values, 3 << 27, random_values{1});
  auto* const out = bench.array<float>(workbench::output);
  std::vector<double> gains;
  for (const unsigned width_log2 : {1U, 2U, 3U, 5U}) {
    for (const std::size_t size : {200'000U, 12'000'000U}) {
      for (const auto& [table_size, shape] :
           {std::pair{700U, skew::even}, {500'000U, skew::even}, {500'000U, skew::scattered}}) {
        const unsigned bins = table_size;
        const std::size_t width = std::size_t{1} << width_log2;
        const workload work{size, bins, shape};
        const unsigned* const indices = bench.fill<unsigned>(workbench::indices, size, work);
        expect_sums<float, float>(bench, work, width_log2);
        const auto by_rows = [&] {
          const auto table = cupola::rows(out, width);
          cupola::reduce_by_index_async(bench.stream, indices, indices + size,
                                        cupola::rows(values, width), table, table + bins, 0);
        };
        const auto by_atomics = [&] {
          bench.clear(out, bins * width);
          bench.for_each(size * width, scatter<float, float>{indices, values, out, width_log2});
        };
        const auto times = bench.row<float>(std::to_string(width) + " wide, " + work.label(),
                                            {{"cupola", by_rows}, {"atomicAdd", by_atomics, false}},
                                            size * (4 + 4 * width), bins * width, 1e-6);
        gains.push_back(times[1] / times[0]);
      }
    }
  }
  bench.out.summary("against atomicAdd, geometric mean", geometric_mean(gains));
  bench.out.summary("against atomicAdd, worst row", least(gains));
}

}  // namespace

void sums_tables(workbench& bench) {
  sums<float>(bench, "float");
  sums<double>(bench, "double");
  spread_values(bench);
  other_types(bench);
  rows(bench);
  narrow_rows(bench);
}

}  // namespace bench
