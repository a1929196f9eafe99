// tally beside what people use today: libcu++, atomicAdd, wider counters and CUB's histogram.

#include "grid.cuh"

#include <cupola/tally.cuh>

#include <cub/device/device_histogram.cuh>
#include <cuda/atomic>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

namespace bench {
namespace {

struct with_tally : workload {
  static constexpr const char* name = "cupola";

  template <class T>
  static __device__ T update(T* bins, std::uint32_t size, std::uint32_t index, T operand) {
    // A lone bin would be an edge element, and time atomic_ref: give it a whole word.
    cupola::tally<T>(bins, (size + 3) / 4 * 4).add(index, operand);
    return operand;
  }
};

template <template <class, cuda::thread_scope> class Ref>
struct with_fetch_add : workload {
  static constexpr const char* name = "libcu++";

  template <class T>
  static __device__ T update(T* bins, std::uint32_t /*size*/, std::uint32_t index, T operand) {
    Ref<T, cuda::thread_scope_device>(bins[index]).fetch_add(operand, cuda::memory_order_relaxed);
    return operand;
  }
};

using with_libcudacxx = with_fetch_add<cuda::atomic_ref>;

struct with_atomic_add : workload {
  static constexpr const char* name = "atomicAdd";

  template <class T>
  static __device__ T update(T* bins, std::uint32_t /*size*/, std::uint32_t index, T operand) {
    atomicAdd(bins + index, operand);
    return operand;
  }
};

template <class T, class Peer>
void over_the_grid(report& out, arena& field, const std::string& type, double target) {
  if (!out.begin("tally of " + type)) return;
  const auto ratios = gains(field.rows<T, with_tally, Peer, one_word<false>>(out, grid()));
  print_means(out, grid(), ratios, target);
  out.summary("worst cell", least(ratios), sizeof(T) >= 4 ? 0.95 : 0);
}

struct sample_of {
  cell where;
  __device__ int operator()(std::uint32_t operation) const {
    return static_cast<int>(bin_of(where, operation));
  }
};

/// CUB can only count, so it adds 1 where the others add 1 to 64. Its counters have 32 bits.
class histogram {
 public:
  histogram(arena& field, const cell& c) : field_(field), cell_(c) {
    count(nullptr);
    scratch_ = allocate<char>(scratch_size_);
    count(scratch_.get());
    field.stream().wait();
    std::vector<unsigned> counts(c.bins);
    cupola::check(cudaMemcpy(counts.data(), field.bins<unsigned>(), c.bins * sizeof(unsigned),
                             cudaMemcpyDeviceToHost),
                  "cudaMemcpy");
    require(std::accumulate(counts.begin(), counts.end(), 0U) == c.operations, "CUB's histogram");
  }

  double time() {
    return gpu_microseconds(field_.stream(), [&] { count(scratch_.get()); });
  }

 private:
  void count(void* scratch) {
    const auto samples = thrust::make_transform_iterator(
        thrust::counting_iterator<std::uint32_t>(0), sample_of{cell_});
    const auto bins = static_cast<int>(cell_.bins);
    cupola::check(cub::DeviceHistogram::HistogramEven(
                      scratch, scratch_size_, samples, field_.bins<unsigned>(), bins + 1, 0, bins,
                      static_cast<int>(cell_.operations), field_.stream()),
                  "cub::DeviceHistogram::HistogramEven");
  }

  arena& field_;
  cell cell_;
  std::size_t scratch_size_ = 0;
  device_array<char> scratch_;
};

/// Returns the gains over atomicAdd on 32-bit counters.
template <class T>
std::vector<double> against_wide_counters(report& out, arena& field,
                                          const std::vector<cell>& cells) {
  std::vector<std::vector<double>> times;
  for (const cell& c : cells) {
    // atomicAdd does not wrap where the narrow counters do, so atomic_ref supplies the check.
    double narrow = NAN;
    double wide = NAN;
    field.enter<T, with_fetch_add<cupola::atomic_ref>>(c, narrow);
    histogram cub(field, c);
    times.push_back(out.row(c.name, {field.enter<T, with_tally>(c, narrow),
                                     field.enter<unsigned, with_atomic_add>(c, wide),
                                     {"CUB", [&] { return cub.time(); }}}));
  }
  return gains(times);
}

template <class T>
void against_wide_counters(report& out, arena& field, const std::string& type) {
  constexpr memory global = memory::global;
  if (out.begin("tally of " + type + " against 32-bit counters, skewed")) {
    const auto ratios = against_wide_counters<T>(
        out, field,
        {{"one hot bin / 4M", 1, 4 * mebi},
         {"Zipf 256 / 1M", 256, mebi, global, pattern::zipf},
         {"Zipf 64K / 1M", 64 * kibi, mebi, global, pattern::zipf},
         {"scattered Zipf 64K / 1M", 64 * kibi, mebi, global, pattern::scattered_zipf},
         {"scattered Zipf 1M / 1M", mebi, mebi, global, pattern::scattered_zipf}});
    out.summary("geometric mean", geometric_mean(ratios), 2);
  }
  if (out.begin("tally of " + type + " against 32-bit counters, even")) {
    const auto ratios = against_wide_counters<T>(out, field,
                                                 {{"256 / 16M", 256, 16 * mebi},
                                                  {"4K / 16M", 4 * kibi, 16 * mebi},
                                                  {"1M / 16M", mebi, 16 * mebi}});
    out.summary("geometric mean", geometric_mean(ratios));
  }
}

void all_tables(report& out) {
  out.describe(describe_gpu());
  arena field;
  over_the_grid<std::uint8_t, with_libcudacxx>(out, field, "uint8", 15);
  over_the_grid<std::uint16_t, with_libcudacxx>(out, field, "uint16", 15);
  over_the_grid<__half, with_atomic_add>(out, field, "half", 10);
  over_the_grid<__half, paired_add<false>>(out, field, "half, against a pair's atomicAdd", 0);
  over_the_grid<__nv_bfloat16, with_atomic_add>(out, field, "bfloat16", 10);
  over_the_grid<unsigned, with_atomic_add>(out, field, "uint32", 0);
  over_the_grid<unsigned long long, with_atomic_add>(out, field, "uint64", 0);
  over_the_grid<float, with_atomic_add>(out, field, "float", 0);
  over_the_grid<double, with_atomic_add>(out, field, "double", 0);
  against_wide_counters<std::uint8_t>(out, field, "uint8");
  against_wide_counters<std::uint16_t>(out, field, "uint16");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
