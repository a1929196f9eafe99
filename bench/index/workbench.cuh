#pragma once

// The inputs, the checks and the floor that the tables of work by index share.

#include "gpu.hpp"
#include "report.hpp"

#include <cupola/detail/common/numbers.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// Zipf draws bin r in proportion to 1/r, and `scattered` spreads those bins over the table.
/// `local` stays within 64 bins of `sorted`.
enum class skew { even, zipf, scattered, sorted, local, one_bin };

struct workload {
  std::size_t size;
  unsigned bins;
  skew shape;

  __device__ unsigned operator()(std::size_t item) const {
    const std::uint32_t random = hash(hash(static_cast<std::uint32_t>(item)) + 1);
    const auto in_order = static_cast<unsigned>(item * bins / size);
    // The harmonic numbers are close to ln(r + 0.5) + 0.577.
    const double rank = 0.5615 * exp(random * 0x1p-32 * (log(bins + 0.5) + 0.5772)) - 0.5;
    const unsigned zipf = min(static_cast<unsigned>(rank), bins - 1);
    switch (shape) {
      case skew::even:
        return __umulhi(random, bins);
      case skew::zipf:
        return zipf;
      case skew::scattered:
        return static_cast<unsigned>(zipf * 2654435761ULL % bins);
      case skew::sorted:
        return in_order;
      case skew::local:
        return (in_order + random % 64) % bins;
      default:
        return bins / 3;
    }
  }

  std::string label() const {
    const char* const names[] = {"even", "Zipf", "scattered", "sorted", "local", "one bin"};
    const bool is_power = (size & (size - 1)) == 0;
    return (is_power ? "2^" + std::to_string(std::lround(std::log2(size))) : std::to_string(size)) +
           " into " + std::to_string(bins) + ", " + names[static_cast<int>(shape)];
  }
};

/// The position of this thread in its grid.
inline __device__ std::size_t thread_index() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

/// Calls `visit` for this thread's share of the numbers, whose count is a multiple of 4.
template <class Visit>
__device__ void for_my_share(const unsigned* numbers, std::size_t size, Visit visit) {
  for (std::size_t i = thread_index(); i < size / 4; i += std::size_t{gridDim.x} * blockDim.x) {
    const uint4 four = reinterpret_cast<const uint4*>(numbers)[i];
    for (const unsigned number : {four.x, four.y, four.z, four.w}) visit(number);
  }
}

template <class Work>
__global__ void for_each_index(std::size_t size, Work work) {
  if (thread_index() < size) work(thread_index());
}

template <class T, class Make>
struct tabulate {
  T* out;
  Make make;
  __device__ void operator()(std::size_t i) const { out[i] = cupola::detail::convert<T>(make(i)); }
};

/// Counts the results that are off, and spoils them all, so that the next contender must write
/// them.
template <class T>
struct compare_output {
  T* out;
  const T* expected;
  double tolerance;
  unsigned* wrong;

  __device__ void operator()(std::size_t i) const {
    const auto want = cupola::detail::convert<double>(expected[i]);
    if (!(fabs(cupola::detail::convert<double>(out[i]) - want) <= tolerance * fabs(want)))
      atomicAdd(wrong, 1);
    out[i] = cupola::detail::convert<T>(99);
  }
};

struct entrant {
  const char* name;
  std::function<void()> call;
  bool is_checked = true;  ///< a peer's float sums may be too far off for that
};

class workbench {
  std::string gpu_ = describe_gpu();  // first, for its error where there is none

 public:
  enum array_name { indices, values, output, expected, spare };

  explicit workbench(report& destination);

  template <class T>
  T* array(array_name name) const {
    return reinterpret_cast<T*>(arrays_[name].get());
  }

  template <class Work>
  void for_each(std::size_t size, Work work) {
    for_each_index<<<static_cast<unsigned>(size / 256 + 1), 256, 0, stream>>>(size, work);
  }

  template <class T, class Make>
  T* fill(array_name name, std::size_t size, Make make) {
    for_each(size, tabulate<T, Make>{array<T>(name), make});
    return array<T>(name);
  }

  template <class T>
  void clear(T* table, std::size_t size) {
    cupola::check(cudaMemsetAsync(table, 0, size * sizeof(T), stream), "cudaMemsetAsync");
  }

  /// Checks each contender's `output` against the `results` in `expected`, and times it. The floor
  /// for reading `bytes` and writing the results comes last among the times.
  template <class T>
  std::vector<double> row(const std::string& label, const std::vector<entrant>& field,
                          std::size_t bytes, std::size_t results, double tolerance = 0) {
    return row(label, field, bytes + results * sizeof(T), [&] {
      for_each(results,
               compare_output<T>{array<T>(output), array<T>(expected), tolerance, wrong_.get()});
    });
  }

  report& out;
  cupola::stream stream{cupola::device::current()};
  unsigned multiprocessors =
      static_cast<unsigned>(cupola::device::attrs::multiprocessor_count(stream.device()));

  static constexpr std::size_t array_bytes = std::size_t{2} << 30;

 private:
  std::vector<double> row(const std::string& label, const std::vector<entrant>& field,
                          std::size_t bytes, const std::function<void()>& compare);

  device_array<char> arrays_[5];
  device_array<unsigned> wrong_ = allocate<unsigned>(1);
  double bytes_per_microsecond_;
};

void histogram_tables(workbench& bench);
void sums_tables(workbench& bench);

}  // namespace bench
