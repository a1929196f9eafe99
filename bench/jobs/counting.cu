// An image histogram, a k-mer count, HyperLogLog and label propagation.

#include "jobs/jobs.cuh"

#include <cupola/reduce_by_index.cuh>
#include <cupola/tally.cuh>

#include <cub/device/device_histogram.cuh>
#include <cuda/atomic>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace bench {
namespace {

using byte = std::uint8_t;

/// Smooth shades with a little noise, and highlights that are burnt out. It is 8,192 pixels wide.
struct photograph {
  __device__ int operator()(std::size_t pixel) const {
    const auto x = static_cast<float>(pixel % 8192);
    const auto y = static_cast<float>(pixel >> 13);
    const float shade = 150 + 90 * sinf(x / 900) * cosf(y / 1300) + 40 * sinf((x + y) / 170);
    return min(
        static_cast<int>(shade) + static_cast<int>(hash(static_cast<std::uint32_t>(pixel)) % 7),
        255);
  }
};

__global__ void count_in_shared(const byte* pixels, unsigned* counts) {
  __shared__ unsigned mine[256];
  if (threadIdx.x < 256) mine[threadIdx.x] = 0;
  __syncthreads();
  for_my_share(reinterpret_cast<const unsigned*>(pixels), job_size / 4, [&](unsigned word) {
    for (int shift = 0; shift < 32; shift += 8) atomicAdd(&mine[word >> shift & 255], 1);
  });
  __syncthreads();
  if (threadIdx.x < 256) atomicAdd(&counts[threadIdx.x], mine[threadIdx.x]);
}

void image_histogram(workbench& bench) {
  if (!bench.out.begin("image histogram")) return;
  const byte* const pixels = bench.fill<byte>(workbench::indices, job_size, photograph{});
  auto* const counts = bench.array<unsigned>(workbench::output);
  const entrant ours{"cupola", [&] {
                       cupola::histogram_async(bench.stream, pixels, pixels + job_size, counts,
                                               counts + 256);
                     }};
  const entrant cub{"CUB", [&] {
                      with_cub(bench, [&](void* scratch, std::size_t& bytes) {
                        return cub::DeviceHistogram::HistogramEven(scratch, bytes, pixels, counts,
                                                                   257, 0, 256, int{job_size},
                                                                   bench.stream);
                      });
                    }};
  const entrant by_hand{"shared table", [&] {
                          bench.clear(counts, 256);
                          count_in_shared<<<2 * bench.multiprocessors, 1024, 0, bench.stream>>>(
                              pixels, counts);
                        }};
  job<unsigned>(bench, "2^26 bytes", {ours, cub, by_hand}, cub, job_size, 256);
}

/// Sixteen bases. As in a human genome, a tenth of it is copies of one short element, and a few
/// percent are one base over and over.
struct genome {
  __device__ unsigned operator()(std::size_t word) const {
    const auto at = static_cast<std::uint32_t>(word);
    const std::uint32_t kind = hash(hash(at / 16) + 1) % 100;
    return kind < 2 ? 0 : hash(hash(kind < 12 ? at % 16 : at) + 2);
  }
};

struct twelve_bases {
  const unsigned* words;
  __device__ unsigned operator()(unsigned at) const {
    return __funnelshift_r(words[at / 16], words[at / 16 + 1], at % 16 * 2) & 0xffffff;
  }
};

/// Lanes with the same k-mer may add as one.
template <bool Merges>
struct count_kmer {
  twelve_bases kmer_at;
  unsigned* counts;

  __device__ void operator()(std::size_t at) const {
    const unsigned kmer = kmer_at(static_cast<unsigned>(at));
    const unsigned peers = Merges ? __match_any_sync(__activemask(), kmer) : 1U << threadIdx.x % 32;
    if (peers >> threadIdx.x % 32 == 1)
      atomicAdd(counts + kmer, static_cast<unsigned>(__popc(peers)));
  }
};

void kmer_count(workbench& bench) {
  if (!bench.out.begin("k-mer count")) return;
  constexpr std::size_t bins = 1 << 24;
  const twelve_bases kmer_at{bench.fill<unsigned>(workbench::indices, job_size / 16 + 1, genome{})};
  const auto kmers =
      thrust::make_transform_iterator(thrust::counting_iterator<unsigned>(0), kmer_at);
  auto* const counts = bench.array<unsigned>(workbench::output);
  const auto by = [&](const char* name, auto count) {
    return entrant{name, [&, count] {
                     bench.clear(counts, bins);
                     bench.for_each(job_size, count);
                   }};
  };
  const entrant ours{"cupola", [&] {
                       cupola::histogram_async(bench.stream, kmers, kmers + job_size, counts,
                                               counts + bins);
                     }};
  const entrant plain = by("atomicAdd", count_kmer<false>{kmer_at, counts});
  job<unsigned>(bench, "12-mers of 2^26 bases",
                {ours, plain, by("merged lanes", count_kmer<true>{kmer_at, counts})}, plain,
                job_size / 4, bins);
}

constexpr unsigned registers = 1 << 13;

/// Each block sketches its keys in shared memory, and then raises the global registers.
template <bool ByTally>
__global__ void __launch_bounds__(1024, 2) sketch(const unsigned* keys, byte* result) {
  using cell = std::conditional_t<ByTally, byte, unsigned>;
  __shared__ alignas(4) cell mine[registers];
  for (unsigned i = threadIdx.x; i < registers; i += blockDim.x) mine[i] = 0;
  __syncthreads();
  for_my_share(keys, job_size, [&](unsigned key) {
    const unsigned bits = hash(key);
    const auto rank = static_cast<byte>(__clz(static_cast<int>(bits)) + 1);
    if constexpr (ByTally) {
      cupola::tally<byte>(mine, registers).max(bits % registers, rank);
    } else {
      atomicMax(&mine[bits % registers], rank);
    }
  });
  __syncthreads();
  for (unsigned i = threadIdx.x; i < registers; i += blockDim.x) {
    if constexpr (ByTally) {
      cupola::tally<byte>(result, registers).max(i, mine[i]);
    } else if (result[i] < mine[i]) {
      cuda::atomic_ref<byte, cuda::thread_scope_device>(result[i]).fetch_max(
          static_cast<byte>(mine[i]), cuda::memory_order_relaxed);
    }
  }
}

void hyperloglog(workbench& bench) {
  if (!bench.out.begin("HyperLogLog")) return;
  const unsigned* const keys = bench.fill<unsigned>(workbench::indices, job_size,
                                                    workload{job_size, 1U << 28, skew::scattered});
  auto* const result = bench.array<byte>(workbench::output);
  const auto by = [&](const char* name, auto kernel) {
    return entrant{name, [&, kernel] {
                     bench.clear(result, registers);
                     kernel<<<2 * bench.multiprocessors, 1024, 0, bench.stream>>>(keys, result);
                   }};
  };
  const entrant peer = by("32-bit table", sketch<false>);
  job<byte>(bench, "2^26 keys, 8,192 registers", {by("cupola", sketch<true>), peer}, peer,
            job_size * 4, registers);
}

enum class method { tally, libcudacxx, read_first };

/// An edge passes its source's label on to its target, which keeps the least.
template <method Method>
struct relax_edge {
  const unsigned* targets;
  const byte* labels;
  byte* next;
  cupola::tally<byte> least;

  __device__ void operator()(std::size_t edge) const {
    const byte label = labels[edge / 16];
    const unsigned target = targets[edge];
    if constexpr (Method == method::tally) {
      least.min(target, label);
    } else if (Method == method::libcudacxx || label < next[target]) {
      cuda::atomic_ref<byte, cuda::thread_scope_device>(next[target])
          .fetch_min(label, cuda::memory_order_relaxed);
    }
  }
};

struct random_bytes {
  __device__ unsigned operator()(std::size_t i) const {
    return hash(static_cast<std::uint32_t>(i)) >> 24;
  }
};

void label_propagation(workbench& bench) {
  if (!bench.out.begin("label propagation")) return;
  constexpr unsigned nodes = job_size / 16;
  const unsigned* const targets = bench.fill<unsigned>(workbench::indices, job_size,
                                                       workload{job_size, nodes, skew::scattered});
  const byte* const labels = bench.fill<byte>(workbench::values, nodes, random_bytes{});
  auto* const next = bench.array<byte>(workbench::output);
  const auto by = [&](const char* name, auto how) {
    return entrant{
        name, [&] {
          cupola::check(cudaMemcpyAsync(next, labels, nodes, cudaMemcpyDefault, bench.stream),
                        "cudaMemcpyAsync");
          bench.for_each(job_size,
                         relax_edge<decltype(how)::value>{targets, labels, next, {next, nodes}});
        }};
  };
  const entrant read_first = by("read first", std::integral_constant<method, method::read_first>{});
  job<byte>(bench, "a sweep of 2^26 edges",
            {by("cupola", std::integral_constant<method, method::tally>{}), read_first,
             by("libcu++", std::integral_constant<method, method::libcudacxx>{})},
            read_first, job_size * 4 + nodes, nodes);
}

}  // namespace

void counting_jobs(workbench& bench) {
  image_histogram(bench);
  kmer_count(bench);
  hyperloglog(bench);
  label_propagation(bench);
}

}  // namespace bench
