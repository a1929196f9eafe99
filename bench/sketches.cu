// Whole kernels on a tally, beside the few lines that a user would otherwise write: counts through
// a cache, HyperLogLog, saturating counters and rows. Each contender clears its table first.

#include "index/workbench.cuh"

#include <cupola/tally.cuh>

#include <cuda/atomic>

namespace bench {
namespace {

using byte = std::uint8_t;

__global__ void __launch_bounds__(1024, 2)
    count_through_cache(const unsigned* indices, std::size_t size, cupola::tally<unsigned> counts) {
  __shared__ cupola::tally_cache<32768> cache;
  counts.with_cache(cache, [&](auto cached) {
    for_my_share(indices, size, [&](unsigned index) { cached.add(index, 1); });
  });
}

template <class Work>
__global__ void each_number(const unsigned* numbers, std::size_t size, Work work) {
  for_my_share(numbers, size, work);
}

/// A contender that clears `bins` elements, and calls `Work{table, bins}` on each index.
template <class Work, class T>
entrant on_each(workbench& bench, const char* name, const workload& input,
                workbench::array_name to = workbench::output) {
  return {name, [=, &bench, blocks = 8 * bench.multiprocessors] {
            bench.clear(bench.array<T>(to), input.bins);
            each_number<<<blocks, 256, 0, bench.stream>>>(bench.array<unsigned>(workbench::indices),
                                                          input.size,
                                                          Work{bench.array<T>(to), input.bins});
          }};
}

struct count_atomically {
  unsigned* counts;
  unsigned bins;
  __device__ void operator()(unsigned index) const { atomicAdd(counts + index, 1); }
};

void caches(workbench& bench) {
  if (!bench.out.begin("counts through a cache of 32 KiB")) return;
  std::vector<double> gains;
  std::vector<double> even;
  for (const unsigned bins : {256U, 4096U, 50'000U, 200'000U, 1U << 20, 1U << 24}) {
    for (const int exponent : {20, 24, 27}) {
      for (const skew shape : {skew::even, skew::zipf, skew::scattered}) {
        const workload input{std::size_t{1} << exponent, bins, shape};
        const unsigned* const indices = bench.fill<unsigned>(workbench::indices, input.size, input);
        auto* const counts = bench.array<unsigned>(workbench::output);
        const auto cached = [&, blocks = (exponent > 20 ? 2 : 1) * bench.multiprocessors] {
          bench.clear(counts, bins);
          count_through_cache<<<blocks, 1024, 0, bench.stream>>>(indices, input.size,
                                                                 {counts, bins});
        };
        on_each<count_atomically, unsigned>(bench, "", input, workbench::expected).call();
        entrant peer = on_each<count_atomically, unsigned>(bench, "atomicAdd", input);
        peer.is_checked = false;  // it is the reference
        const auto times = bench.row<unsigned>(input.label(), {{"with_cache", cached}, peer},
                                               input.size * 4, bins);
        gains.push_back(times[1] / times[0]);
        if (shape == skew::even && bins >= 200'000) even.push_back(gains.back());
      }
    }
  }
  bench.out.summary("against atomicAdd, geometric mean", geometric_mean(gains), 6);
  bench.out.summary("even indices from 200,000 bins, geometric mean", geometric_mean(even));
  bench.out.summary("against atomicAdd, worst row", least(gains), 0.9);
}

enum class method { tally, libcudacxx, by_hand };

template <method Method>
struct hyperloglog {
  byte* registers;
  unsigned size;
  cupola::tally<byte> sketch{registers, size};

  __device__ void operator()(unsigned key) const {
    const unsigned index = __umulhi(hash(key), size);
    const auto rank = static_cast<byte>(__clz(static_cast<int>(hash(hash(key) + 1))) + 1);
    if constexpr (Method == method::tally) {
      sketch.max(index, rank);
    } else if (Method == method::libcudacxx || registers[index] < rank) {
      cuda::atomic_ref<byte, cuda::thread_scope_device>(registers[index])
          .fetch_max(rank, cuda::memory_order_relaxed);
    }
  }
};

void distinct_counts(workbench& bench) {
  if (!bench.out.begin("HyperLogLog on bytes")) return;
  std::vector<double> gains[2];
  for (const unsigned registers : {1U << 12, 1U << 14, 1U << 16}) {
    for (const int exponent : {22, 27}) {
      const workload input{std::size_t{1} << exponent, registers, skew::even};
      bench.fill<unsigned>(workbench::indices, input.size,
                           workload{input.size, 1U << 30, skew::even});
      on_each<hyperloglog<method::libcudacxx>, byte>(bench, "", input, workbench::expected).call();
      const auto times =
          bench.row<byte>(input.label(),
                          {on_each<hyperloglog<method::tally>, byte>(bench, "tally", input),
                           on_each<hyperloglog<method::libcudacxx>, byte>(bench, "libcu++", input),
                           on_each<hyperloglog<method::by_hand>, byte>(bench, "read first", input)},
                          input.size * 4, registers);
      for (std::size_t peer = 0; peer < 2; ++peer)
        gains[peer].push_back(times[peer + 1] / times[0]);
    }
  }
  bench.out.summary("against libcu++, geometric mean", geometric_mean(gains[0]), 12);
  bench.out.summary("against a plain read before libcu++, geometric mean",
                    geometric_mean(gains[1]));
}

template <method Method>
struct saturating {
  byte* counts;
  unsigned size;

  __device__ void operator()(unsigned index) const {
    if constexpr (Method == method::tally) {
      cupola::tally<byte>(counts, size).add_saturating(index, 1);
    } else {
      auto* const word = reinterpret_cast<unsigned*>(counts) + index / 4;
      const unsigned shift = index % 4 * 8;
      for (unsigned old = *static_cast<volatile unsigned*>(word); (old >> shift & 255) != 255;) {
        const unsigned found = atomicCAS(word, old, old + (1U << shift));
        if (found == old) break;
        old = found;
      }
    }
  }
};

void saturating_counts(workbench& bench) {
  if (!bench.out.begin("saturating bytes")) return;
  std::vector<double> gains[2];
  for (const unsigned bins : {1U << 16, 1U << 20, 1U << 24}) {
    for (const skew shape : {skew::even, skew::zipf, skew::scattered}) {
      const workload input{std::size_t{1} << 26, bins, shape};
      bench.fill<unsigned>(workbench::indices, input.size, input);
      on_each<saturating<method::by_hand>, byte>(bench, "", input, workbench::expected).call();
      const auto times =
          bench.row<byte>(input.label(),
                          {on_each<saturating<method::tally>, byte>(bench, "tally", input),
                           on_each<saturating<method::by_hand>, byte>(bench, "own loop", input)},
                          input.size * 4, bins);
      gains[shape == skew::even ? 0 : 1].push_back(times[1] / times[0]);
    }
  }
  bench.out.summary("under Zipf, geometric mean", geometric_mean(gains[1]), 2);
  bench.out.summary("on even indices, worst row", least(gains[0]), 0.95);
}

/// A thread takes eight halves of a row. By hand, that needs sm_90.
template <method Method, bool Adds>
struct scatter_rows {
  const unsigned* indices;
  const uint4* values;
  cupola::tally<__half> table;
  __half* data;
  unsigned threads_in_row;

  __device__ void operator()(std::size_t thread) const {
    const auto i = static_cast<unsigned>(thread);
    const std::size_t at =
        (std::size_t{indices[i / threads_in_row]} * threads_in_row + i % threads_in_row) * 8;
    const uint4 v = values[i];
    if constexpr (Method == method::tally || CUPOLA_SM < 90) {
      __half eight[8];
      memcpy(static_cast<void*>(eight), &v, sizeof v);
      Adds ? table.add(at, eight) : table.max(at, eight);
    } else if constexpr (Adds) {
      asm volatile("red.global.add.noftz.v4.f16x2 [%0], {%1, %2, %3, %4};"
                   :
                   : "l"(data + at), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w)
                   : "memory");
    } else {
      asm volatile("red.global.max.noftz.v4.f16x2 [%0], {%1, %2, %3, %4};"
                   :
                   : "l"(data + at), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w)
                   : "memory");
    }
  }
};

/// Few enough ones that their sums are exact.
struct sparse_ones {
  __device__ int operator()(std::size_t i) const {
    return hash(static_cast<std::uint32_t>(i)) % 128 == 0 ? 1 : 0;
  }
};

template <bool Adds>
void rows_by(workbench& bench, std::vector<double>& gains) {
  for (const unsigned width : {32U, 128U, 1024U}) {
    for (const skew shape : {skew::even, skew::zipf}) {
      const workload input{(std::size_t{1} << 26) / width, 50'000, shape};
      const std::size_t size = std::size_t{input.bins} * width;
      const unsigned* const indices = bench.fill<unsigned>(workbench::indices, input.size, input);
      const auto scatter = [&](auto how, workbench::array_name to) {
        auto* const table = bench.array<__half>(to);
        bench.clear(table, size);
        bench.for_each(
            input.size * width / 8,
            scatter_rows<decltype(how)::value, Adds>{
                indices, bench.array<uint4>(workbench::values), {table, size}, table, width / 8});
      };
      const std::integral_constant<method, method::tally> ours;
      const std::integral_constant<method, method::by_hand> by_hand;
      scatter(by_hand, workbench::expected);
      const auto times = bench.row<__half>(
          (Adds ? "add, width " : "max, width ") + std::to_string(width) + ", " + input.label(),
          {{"tally", [&] { scatter(ours, workbench::output); }},
           {"own red", [&] { scatter(by_hand, workbench::output); }}},
          input.size * (width * 2 + 4), size);
      gains.push_back(times[1] / times[0]);
    }
  }
}

void rows(workbench& bench) {
  if (!bench.out.begin("rows of halves")) return;
  bench.fill<__half>(workbench::values, std::size_t{1} << 26, sparse_ones{});
  std::vector<double> gains;
  rows_by<true>(bench, gains);
  rows_by<false>(bench, gains);
  bench.out.summary("against a 16-byte red, worst row", least(gains), 0.9);
}

void all_tables(report& out) {
  workbench bench(out);
  caches(bench);
  distinct_counts(bench);
  saturating_counts(bench);
  rows(bench);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
