#pragma once

// The contention grid: threads that each update one of some bins, from one bin for all of them to
// one bin each, in global and in shared memory.

#include "gpu.hpp"
#include "report.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace bench {

enum class pattern { hashed, own, zipf, scattered_zipf };
enum class memory { global, shared, mapped, managed };

struct cell {
  const char* name;
  std::uint32_t bins;
  std::uint32_t operations;
  memory space = memory::global;
  pattern indices = pattern::hashed;
  std::uint32_t block = 256;
  std::uint32_t rounds = 1;  ///< operations for each thread
};

constexpr std::uint32_t kibi = 1024;
constexpr std::uint32_t mebi = kibi * kibi;
constexpr std::uint32_t shared_bins = 4 * kibi;  // at most

constexpr cell in_shared(const char* name, std::uint32_t bins, std::uint32_t rounds,
                         pattern indices = pattern::hashed, std::uint32_t block = 256) {
  return {name, bins, 1056 * block * rounds, memory::shared, indices, block, rounds};
}

/// Names are bins / operations.
inline std::vector<cell> grid() {
  return {{"1 / 32K", 1, 32 * kibi},
          {"256 / 256K", 256, 256 * kibi},
          {"4K / 4M", 4 * kibi, 4 * mebi},
          {"64K / 16M", 64 * kibi, 16 * mebi},
          {"4M / 16M", 4 * mebi, 16 * mebi},
          {"256M / 16M", 256 * mebi, 16 * mebi},
          {"own / 16M", 16 * mebi, 16 * mebi, memory::global, pattern::own},
          in_shared("shared 1 / 1M", 1, 4),
          in_shared("shared 256 / 17M", 256, 64),
          in_shared("shared 4K / 17M", 4 * kibi, 64)};
}

/// Skew, odd shapes and light load.
inline std::vector<cell> off_grid() {
  return {
      {"Zipf 64K / 64K", 64 * kibi, 64 * kibi, memory::global, pattern::zipf},
      {"37 / 48K, blocks of 48", 37, 48 * kibi, memory::global, pattern::hashed, 48},
      {"20,000 / 4M, blocks of 1,000", 20'000, 4'000'000, memory::global, pattern::hashed, 1000},
      {"500K / 16M, 64 a thread", 500'000, 16 * mebi, memory::global, pattern::hashed, 128, 64},
      {"1,000 / 32K, one warp", 1000, 32 * kibi, memory::global, pattern::hashed, 32, 1024},
      {"1,000 / 1K, one thread", 1000, kibi, memory::global, pattern::hashed, 1, 1024},
      in_shared("shared 50 / 2M, blocks of 100", 50, 16, pattern::hashed, 100),
      in_shared("shared Zipf 1K / 4M", kibi, 16, pattern::zipf),
      in_shared("shared own / 17M", 256, 64, pattern::own),
      {"managed 4K / 1M", 4 * kibi, mebi, memory::managed},
      {"mapped 1 / 256", 1, 256, memory::mapped},
      {"mapped 16 / 1K, two warps", 16, kibi, memory::mapped, pattern::hashed, 32, 16},
      {"mapped 1K / 4K", kibi, 4 * kibi, memory::mapped}};
}

/// Whether a cell's threads seldom meet in a word.
inline bool is_light(const cell& c) {
  const std::uint32_t threads = c.space == memory::shared ? c.block : c.operations / c.rounds;
  return c.indices == pattern::own ||
         (c.indices == pattern::hashed && c.bins >= 8 * std::min(threads, 256 * kibi));
}

/// Zipf gives the bin of rank k a share of about 1/k. Scattered, neighbouring ranks lie far apart.
__device__ inline std::uint32_t bin_of(const cell& c, std::uint32_t operation) {
  if (c.indices == pattern::hashed) return __umulhi(hash(operation), c.bins);
  if (c.indices == pattern::own) return operation & (c.bins - 1);
  const float share = static_cast<float>(hash(operation)) * 0x1p-32F;
  const auto rank = static_cast<std::uint32_t>(__powf(static_cast<float>(c.bins), share)) - 1;
  return (c.indices == pattern::zipf ? rank : rank * 0x9e3779b1U) & (c.bins - 1);
}

template <class T>
inline constexpr bool is_half = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

/// What every contender is. `Derived::update(bins, size, index, operand)` does one operation.
struct workload {
  static constexpr int initial_byte = 0;
  static constexpr bool checked = true;
  static constexpr bool conserves = false;  ///< the results and the bins add up to a constant
};

template <class T>
__device__ double weighted(T value, std::uint32_t bin, bool flat) {
  if constexpr (is_half<T>) {
    return weighted(static_cast<float>(value), bin, flat);
  } else {
    // Initial values are huge; the modulus keeps the digest exact.
    return fmod(static_cast<double>(value), 65521.0) * (flat ? 1 : 1 + bin % 7);
  }
}

/// A run that is `Audited` adds up a digest that is the same for every serial order.
template <class T, class Work, memory Space, bool Audited, bool Hashed>
__global__ void contend(cell c, T* global, std::uint32_t thinning, double* digest) {
  __shared__ alignas(8) unsigned char local[Space == memory::shared ? shared_bins * sizeof(T) : 1];
  T* bins = Space == memory::shared ? reinterpret_cast<T*>(local) : global;
  if constexpr (Space == memory::shared) {
    for (std::uint32_t i = threadIdx.x; i * 4 < c.bins * sizeof(T); i += blockDim.x) {
      reinterpret_cast<std::uint32_t*>(local)[i] = Work::initial_byte * 0x01010101U;
    }
    __syncthreads();
  }

  std::conditional_t<Audited, double, std::uint32_t> results = 0;
  const std::uint32_t threads = gridDim.x * blockDim.x;
#pragma unroll 1
  for (std::uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < c.operations; i += threads) {
    if (Hashed) c.indices = pattern::hashed;  // spares the grid's loops a branch
    int operand = 1 + static_cast<int>(hash(i) % 64);
    // Floats add up to the same in every order only while the sums are small.
    if (Audited && !std::is_integral_v<T>) operand = hash(~i) % thinning == 0 ? 1 : 0;
    const T value = static_cast<std::conditional_t<is_half<T>, float, T>>(operand);
    const T result = Work::update(bins, c.bins, bin_of(c, i), value);
    if constexpr (Audited) {
      if (Work::conserves) results += weighted(result, 0, true);
    } else {
      std::uint32_t bits = 0;
      memcpy(&bits, &result, sizeof(T) < 4 ? sizeof(T) : 4);
      results += bits;
    }
  }

  if constexpr (Audited && Space == memory::shared) {
    __syncthreads();
    for (std::uint32_t i = threadIdx.x; i < c.bins; i += blockDim.x) {
      results += weighted(bins[i], i, Work::conserves);
    }
  }
  // The comparison keeps the results in use.
  if (Audited ? results != 0 : results == ~thinning) {
    atomicAdd(digest, static_cast<double>(results));
  }
}

template <class T>
__global__ void digest_bins(const T* bins, std::uint32_t size, bool flat, double* digest) {
  double sum = 0;
  for (std::uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size;
       i += gridDim.x * blockDim.x) {
    sum += weighted(bins[i], i, flat);
  }
  if (sum != 0) atomicAdd(digest, sum);
}

/// The hardware's limit: one native instruction on the word that holds the bin.
template <bool Fetches>
struct one_word : workload {
  static constexpr const char* name = "one word";
  static constexpr bool checked = false;

  template <class T>
  static __device__ T update(T* bins, std::uint32_t /*size*/, std::uint32_t index, T operand) {
    using word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
    word bits = 0;
    memcpy(&bits, &operand, sizeof(T));
    bits = atomicXor(reinterpret_cast<word*>(bins) + index / (sizeof(T) < 4 ? 4 / sizeof(T) : 1),
                     bits);
    if (Fetches) memcpy(static_cast<void*>(&operand), &bits, sizeof(T));
    return operand;
  }
};

/// What CUDA's docs advise for 16-bit floats: an add to the pair, with zero for the neighbour.
template <bool Fetches>
struct paired_add : workload {
  static constexpr const char* name = "pair add";

  static __device__ __half update(__half* bins, std::uint32_t /*size*/, std::uint32_t index,
                                  __half operand) {
    const __half zero = __float2half(0);
    const bool is_high = index % 2 != 0;
    const __half2 old =
        atomicAdd(reinterpret_cast<__half2*>(bins) + index / 2,
                  is_high ? __halves2half2(zero, operand) : __halves2half2(operand, zero));
    return !Fetches ? operand : is_high ? __high2half(old) : __low2half(old);
  }
};

/// Keeps the GPU busy while the host enqueues a timed kernel, so that the host is not timed.
static __global__ void hold() {
  for (const long long start = clock64(); clock64() - start < 60'000;) {
  }
}

class arena {
 public:
  /// Checks a workload on a cell against `expected`, which the first to come sets. Returns its
  /// timer.
  template <class T, class Work>
  contender enter(const cell& c, double& expected) {
    if constexpr (Work::checked) {
      cupola::check(cudaMemsetAsync(digest_.get(), 0, sizeof(double), stream_), "cudaMemsetAsync");
      run<T, Work, true>(c);
      if (c.space != memory::shared) {
        digest_bins<<<1024, 256, 0, stream_>>>(bins<T>(c.space), c.bins, Work::conserves,
                                               digest_.get());
      }
      stream_.wait();
      const double found = download(digest_.get());
      if (std::isnan(expected)) expected = found;
      require(found == expected, std::string(Work::name) + " on " + c.name);
    }
    run<T, Work, false>({"load the kernel", 1, 1, c.space, c.indices, 1});
    return {Work::name, [this, c] { return run<T, Work, false>(c); }};
  }

  /// A row for each cell. Returns the times of each row.
  template <class T, class... Works>
  std::vector<std::vector<double>> rows(report& out, const std::vector<cell>& cells) {
    std::vector<std::vector<double>> times;
    for (const cell& c : cells) {
      double expected = NAN;
      times.push_back(out.row(c.name, {enter<T, Works>(c, expected)...}));
    }
    return times;
  }

  template <class T>
  T* bins(memory space = memory::global) const {
    return static_cast<T*>(space == memory::mapped    ? mapped_.get()
                           : space == memory::managed ? managed_.get()
                                                      : memory_.get());
  }

  cupola::stream_ref stream() const { return stream_; }

 private:
  template <class T, class Work, bool Audited>
  double run(const cell& c) {
    const std::uint32_t blocks = c.operations / c.rounds / c.block;
    const std::uint32_t in_a_table = c.operations / (c.space == memory::shared ? blocks : 1);
    const bool even = c.indices == pattern::hashed || c.indices == pattern::own;
    const std::uint32_t thinning = 1 + in_a_table / (even ? c.bins : 1) / 64;
    const auto kernel = c.space != memory::shared ? contend<T, Work, memory::global, Audited, false>
                        : c.indices == pattern::hashed
                            ? contend<T, Work, memory::shared, Audited, !Audited>
                            : contend<T, Work, memory::shared, Audited, false>;
    cupola::check(
        cudaMemsetAsync(bins<T>(c.space), Work::initial_byte, c.bins * sizeof(T), stream_),
        "cudaMemsetAsync");
    hold<<<1, 1, 0, stream_>>>();
    return gpu_microseconds(stream_, [&] {
      kernel<<<blocks, c.block, 0, stream_>>>(c, bins<T>(c.space), thinning, digest_.get());
    });
  }

  template <class Allocate>
  static void* small_table(Allocate allocate) {
    void* table = nullptr;
    cupola::check(allocate(&table, mebi), "allocating a table");
    return table;
  }

  cupola::stream stream_{cupola::device::current()};
  device_array<std::uint64_t> memory_ = allocate<std::uint64_t>(std::size_t{256} * mebi);
  std::unique_ptr<void, cudaError_t (*)(void*)> mapped_{
      small_table([](auto... to) { return cudaMallocHost(to...); }), cudaFreeHost};
  std::unique_ptr<void, cuda_free> managed_{
      small_table([](auto... to) { return cudaMallocManaged(to...); })};
  device_array<double> digest_ = allocate<double>(1);
};

/// How many times as fast the first column is as column `other`, row by row.
inline std::vector<double> gains(const std::vector<std::vector<double>>& times,
                                 std::size_t other = 1) {
  std::vector<double> ratios;
  ratios.reserve(times.size());
  for (const std::vector<double>& row : times) ratios.push_back(row[other] / row[0]);
  return ratios;
}

/// The geometric mean of the cells' gains, and those of light and heavy contention apart.
inline void print_means(report& out, const std::vector<cell>& cells,
                        const std::vector<double>& ratios, double target) {
  std::vector<double> by_load[2];
  for (std::size_t i = 0; i < cells.size(); ++i)
    by_load[is_light(cells[i]) ? 0 : 1].push_back(ratios[i]);
  out.summary("geometric mean", geometric_mean(ratios), target);
  out.summary("light contention, geometric mean", geometric_mean(by_load[0]));
  out.summary("heavy contention, geometric mean", geometric_mean(by_load[1]));
}

}  // namespace bench
