#pragma once

// The inputs, the checks and the floor that the GPU's tables of grouped work share.

#include "gpu.hpp"
#include "report.hpp"
#include "runs.hpp"

#include <cupola/detail/common/numbers.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

namespace bench {

inline constexpr std::size_t largest = std::size_t{1} << 28;
inline constexpr int exponents[] = {12, 20, 24, 28};

/// Its mean stands for lengths by `power_law_length`.
inline constexpr run_lengths power_law{"power law", ~0U};

inline std::vector<run_lengths> gpu_run_lengths() {
  std::vector<run_lengths> all = all_run_lengths();
  all.push_back(power_law);
  return all;
}

inline std::string label_of(const std::string& types, const run_lengths& lengths, int exponent) {
  return types + ", " + lengths.name + ", 2^" + std::to_string(exponent);
}

template <class T, class Make>
__global__ void tabulate(T* out, std::size_t size, Make make) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < size) out[i] = cupola::detail::convert<T>(make(i));
}

/// Also spoils the output, so that the next contender has to write all of it.
template <class T>
__global__ void digest_output(T* out, std::size_t size, unsigned long long* digest) {
  unsigned long long sum = 0;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size;
       i += std::size_t{gridDim.x} * blockDim.x) {
    sum += hash(static_cast<std::uint32_t>(i)) *
           cupola::detail::convert<unsigned long long>(cupola::detail::convert<long long>(out[i]));
    out[i] = cupola::detail::convert<T>(99);
  }
  atomicAdd(digest, sum);
}

struct entrant {
  const char* name;
  std::function<void()> call;
};

class workbench {
 public:
  explicit workbench(report& destination);

  double gigabytes_per_second() const { return bytes_per_microsecond_ / 1000; }

  /// Draws the runs of `largest` items, for the next three functions.
  void draw(const run_lengths& lengths);

  /// The runs among the first `size` items.
  std::size_t runs(std::size_t size) const {
    return static_cast<std::size_t>(download(run_of_.get() + size - 1)) + 1;
  }

  /// Those runs as offsets.
  const int* offsets(std::size_t size);

  template <class Key>
  const Key* keys() {
    return fill<Key>(0, largest, run_number{run_of_.get()});
  }

  template <class Value>
  const Value* values() {
    return fill<Value>(1, largest, cancelling{std::is_unsigned_v<Value> ? 1 : 0});
  }

  /// The arrays have room for `largest` items of 8 bytes. The first two are for inputs.
  template <class T>
  T* array(int index) const {
    return reinterpret_cast<T*>(arrays_[index].get());
  }

  template <class T, class Make>
  T* fill(int index, std::size_t size, Make make) {
    tabulate<<<static_cast<unsigned>(size / 256 + 1), 256, 0, stream>>>(array<T>(index), size,
                                                                        make);
    return array<T>(index);
  }

  /// Adds an output to the digest of the contender that has just run.
  template <class T>
  void digest(T* output, std::size_t size) {
    digest_output<<<1024, 256, 0, stream>>>(output, size, digest_.get());
  }

  /// Checks that all contenders give one `digest_all`, and times them. The floor for moving `bytes`
  /// comes last among the times.
  std::vector<double> row(const std::string& label, const std::vector<entrant>& field,
                          const std::function<void()>& digest_all, std::size_t bytes);

  /// Calls one of CUB's functions, with its scratch memory ready.
  template <class Call>
  void with_cub(Call call) {
    std::size_t bytes = cub_scratch_size;
    cupola::check(call(cub_scratch_.get(), bytes), "CUB");
  }

  report& out;
  cupola::stream stream{cupola::device::current()};
  device_array<int> count = allocate<int>(1);

  struct run_number {
    const int* run_of;
    __device__ int operator()(std::size_t item) const { return run_of[item]; }
  };

  struct cancelling {
    int bias;
    __device__ int operator()(std::size_t item) const { return value_of(item) + bias; }
  };

 private:
  static constexpr std::size_t cub_scratch_size = std::size_t{64} << 20;

  device_array<std::uint64_t> arrays_[4];
  device_array<int> run_of_ = allocate<int>(largest);
  device_array<char> cub_scratch_ = allocate<char>(cub_scratch_size);
  device_array<unsigned long long> digest_ = allocate<unsigned long long>(1);
  double bytes_per_microsecond_;
};

/// Collects a table's ratios. In each row cupola comes first, its peer second and the floor last.
class scores {
 public:
  /// `is_wide` is for types of 4 and 8 bytes.
  void add(const std::vector<double>& times, int exponent = 0, bool is_wide = false) {
    gains_.push_back(times[1] / times[0]);
    (exponent >= 24 ? large_ : small_).push_back(gains_.back());
    if (is_wide && exponent == 28) near_floor_.push_back(times.back() / times[0]);
  }

  void print(report& out, double mean_target, double row_target) const {
    out.summary("against CUB, geometric mean", geometric_mean(gains_), mean_target);
    if (!large_.empty() && !small_.empty()) {
      out.summary("against CUB up to 2^20, geometric mean", geometric_mean(small_));
      out.summary("against CUB from 2^24, geometric mean", geometric_mean(large_));
    }
    out.summary("against CUB, worst row", least(gains_), row_target);
    if (near_floor_.empty()) return;
    out.summary("4- and 8-byte types against the floor at 2^28, worst row", least(near_floor_),
                1 / 1.15);
  }

 private:
  std::vector<double> gains_;
  std::vector<double> small_;
  std::vector<double> large_;
  std::vector<double> near_floor_;
};

void reduce_by_key_tables(workbench& bench);
void lengths_and_scans_tables(workbench& bench);
void segments_tables(workbench& bench);
void shapes_tables(workbench& bench);

}  // namespace bench
