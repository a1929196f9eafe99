// reduce_by_key on a stream, beside CUB, Thrust and the floor that memory bandwidth sets.

#include "gpu.hpp"
#include "report.hpp"
#include "runs.hpp"

#include <cupola/reduce_by_key.cuh>

#include <cub/device/device_reduce.cuh>
#include <thrust/execution_policy.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/tabulate.h>

#include <string>
#include <vector>

namespace bench {
namespace {

constexpr std::size_t largest = std::size_t{1} << 28;

struct head_flags {
  std::uint32_t mean;
  __device__ int operator()(std::size_t item) const { return is_head(item, mean) ? 1 : 0; }
};

template <class Key, class Value>
__global__ void fill(const int* run_of, Key* keys, Value* values) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  keys[i] = static_cast<Key>(run_of[i]);
  values[i] = static_cast<Value>(value_of(i));
}

/// Also spoils the outputs, so that the next contender has to write them all.
template <class Key, class Value>
__global__ void digest_outputs(Key* keys, Value* values, std::size_t runs,
                               unsigned long long* digest) {
  unsigned long long sum = 0;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < runs;
       i += std::size_t{gridDim.x} * blockDim.x) {
    sum += hash(static_cast<std::uint32_t>(i)) *
           static_cast<unsigned long long>(keys[i] * 3 + static_cast<int>(values[i]));
    keys[i] = 77;
    values[i] = 99;
  }
  atomicAdd(digest, sum);
}

struct greater_of {
  template <class T>
  __host__ __device__ T operator()(T a, T b) const {
    return a < b ? b : a;
  }
};

struct same {
  template <class T>
  __host__ __device__ bool operator()(T a, T b) const {
    return a == b;
  }
};

struct row_of {
  __host__ __device__ int operator()(int item) const { return item / 24; }
};

enum column { ours, cub_peer, ours_blocking, thrust_peer, memory_floor };

class workbench {
 public:
  explicit workbench(report& out) : out_(out) {
    const contender copy{"", [&] {
                           return gpu_microseconds(stream_, [&] {
                             cupola::check(cudaMemcpyAsync(keys_out_.get(), keys_.get(),
                                                           largest * 8, cudaMemcpyDefault, stream_),
                                           "cudaMemcpyAsync");
                           });
                         }};
    bytes_per_microsecond_ = 2.0 * largest * 8 / race({copy}, std::chrono::milliseconds(20), 9)[0];
  }

  double gigabytes_per_second() const { return bytes_per_microsecond_ / 1000; }

  template <class Key, class Value>
  std::pair<const Key*, const Value*> draw(std::uint32_t mean) {
    auto* const run_of = reinterpret_cast<int*>(keys_out_.get());
    const auto flags = thrust::make_transform_iterator(thrust::counting_iterator<std::size_t>(0),
                                                       head_flags{mean});
    thrust::inclusive_scan(thrust::cuda::par.on(stream_), flags, flags + largest, run_of);
    auto* const keys = reinterpret_cast<Key*>(keys_.get());
    auto* const values = reinterpret_cast<Value*>(values_.get());
    fill<<<largest / 256, 256, 0, stream_>>>(run_of, keys, values);
    return {keys, values};
  }

  /// Returns the row's times. `read` is the bytes of an item that come from memory.
  template <class Key, class Value, class Keys, class Values, class... Custom>
  std::vector<double> row(const std::string& label, Keys keys, Values values, std::size_t size,
                          std::size_t read, Custom... custom) {
    auto* const keys_out = reinterpret_cast<Key*>(keys_out_.get());
    auto* const values_out = reinterpret_cast<Value*>(values_out_.get());
    const auto items = static_cast<int>(size);
    const auto op = std::get<sizeof...(Custom)>(std::make_tuple(cuda::std::plus<>{}, custom...));
    std::size_t runs = 0;
    const std::function<void()> calls[] = {
        [&] {
          cupola::reduce_by_key_async(stream_, keys, keys + items, values, keys_out, values_out,
                                      count_.get(), custom...);
        },
        [&] {
          std::size_t bytes = cub_scratch_size;
          cupola::check(
              cub::DeviceReduce::ReduceByKey(cub_scratch_.get(), bytes, keys, keys_out, values,
                                             values_out, count_.get(), op, items, stream_),
              "cub::DeviceReduce::ReduceByKey");
        },
        [&] {
          runs = static_cast<std::size_t>(cupola::reduce_by_key(stream_, keys, keys + items, values,
                                                                keys_out, values_out, custom...)
                                              .first -
                                          keys_out);
        },
        [&] {
          runs = static_cast<std::size_t>(thrust::reduce_by_key(thrust::cuda::par.on(stream_), keys,
                                                                keys + items, values, keys_out,
                                                                values_out, custom...)
                                              .first -
                                          keys_out);
        }};
    const char* const names[] = {"async", "CUB", "blocking", "Thrust"};

    std::vector<contender> field;
    std::vector<unsigned long long> digests;
    for (const column i : {ours, cub_peer, ours_blocking, thrust_peer}) {
      calls[i]();
      stream_.wait();
      if (i < ours_blocking) runs = static_cast<std::size_t>(download(count_.get()));
      cupola::check(cudaMemsetAsync(digest_.get(), 0, 8, stream_), "cudaMemsetAsync");
      digest_outputs<<<1024, 256, 0, stream_>>>(keys_out, values_out, runs, digest_.get());
      stream_.wait();
      digests.push_back(download(digest_.get()) + runs);
      require(digests[i] == digests[0], names[i] + (" on " + label));
      field.push_back({names[i], [&, i] { return gpu_microseconds(stream_, calls[i]); }});
    }
    const std::size_t bytes = size * read + runs * (sizeof(Key) + sizeof(Value));
    field.push_back({"floor", [&] { return static_cast<double>(bytes) / bytes_per_microsecond_; }});
    return out_.row(label, field, std::chrono::milliseconds(5));
  }

 private:
  static constexpr std::size_t cub_scratch_size = std::size_t{64} << 20;

  report& out_;
  cupola::stream stream_{cupola::device::current()};
  device_array<std::uint64_t> keys_ = allocate<std::uint64_t>(largest);
  device_array<std::uint64_t> values_ = allocate<std::uint64_t>(largest);
  device_array<std::uint64_t> keys_out_ = allocate<std::uint64_t>(largest);
  device_array<std::uint64_t> values_out_ = allocate<std::uint64_t>(largest);
  device_array<char> cub_scratch_ = allocate<char>(cub_scratch_size);
  device_array<int> count_ = allocate<int>(1);
  device_array<unsigned long long> digest_ = allocate<unsigned long long>(1);
  double bytes_per_microsecond_;
};

void sums(report& out, workbench& bench) {
  if (!out.begin("sums on the GPU")) return;
  std::vector<double> over_cub;
  std::vector<double> over_thrust;
  std::vector<double> narrow_over_cub;
  std::vector<double> wide_over_floor;
  for_each_type_pair([&](auto key, auto value, const std::string& types) {
    using Key = decltype(key);
    using Value = decltype(value);
    for (const run_lengths& lengths : all_run_lengths()) {
      const auto [keys, values] = bench.draw<Key, Value>(lengths.mean);
      for (const int exponent : {12, 20, 24, 28}) {
        const auto times = bench.row<Key, Value>(
            types + ", " + lengths.name + ", 2^" + std::to_string(exponent), keys, values,
            std::size_t{1} << exponent, sizeof(Key) + sizeof(Value));
        over_cub.push_back(times[cub_peer] / times[ours]);
        over_thrust.push_back(times[thrust_peer] / times[ours_blocking]);
        if (sizeof(Key) == 1 && exponent >= 24) narrow_over_cub.push_back(over_cub.back());
        if (sizeof(Value) >= 4 && exponent == 28) {
          wide_over_floor.push_back(times[memory_floor] / times[ours]);
        }
      }
    }
  });
  out.summary("async against CUB, geometric mean", geometric_mean(over_cub), 1.5);
  out.summary("async against CUB, worst row", least(over_cub), 0.95);
  out.summary("8-bit types against CUB from 2^24, geometric mean", geometric_mean(narrow_over_cub),
              2);
  out.summary("8-bit types against CUB from 2^24, worst row", least(narrow_over_cub), 2);
  out.summary("4- and 8-byte types against the floor at 2^28, worst row", least(wide_over_floor),
              1 / 1.15);
  out.summary("blocking against Thrust, geometric mean", geometric_mean(over_thrust), 2);
}

void other_shapes(report& out, workbench& bench) {
  if (!out.begin("other shapes on the GPU")) return;
  std::vector<double> over_cub;
  const auto note = [&](const std::vector<double>& times) {
    over_cub.push_back(times[cub_peer] / times[ours]);
  };
  for (const std::size_t size :
       {std::size_t{50'001}, std::size_t{3'000'017}, std::size_t{100'000'007}}) {
    const std::string items = ", " + std::to_string(size);
    const auto [keys, values] = bench.draw<int, float>(7);
    note(bench.row<int, float>("custom operators" + items, keys, values, size, 8, same{},
                               greater_of{}));
    note(bench.row<int, float>("misaligned int32 / float" + items, keys + 1, values + 3, size, 8));
    note(bench.row<int, int>("constant values" + items, keys, thrust::make_constant_iterator(1),
                             size, 4));
    note(bench.row<int, float>(
        "computed keys" + items,
        thrust::make_transform_iterator(thrust::counting_iterator<int>(0), row_of{}), values, size,
        4));
    note(bench.row<float, int>("keys that seldom repeat" + items, values, keys, size, 8));
    const auto [bytes, more_bytes] = bench.draw<std::int8_t, std::int8_t>(7);
    note(bench.row<std::int8_t, std::int8_t>("misaligned int8 / int8" + items, bytes + 1,
                                             more_bytes + 6, size, 2));
  }
  out.summary("async against CUB, geometric mean", geometric_mean(over_cub));
  out.summary("async against CUB, worst row", least(over_cub), 0.95);
}

void all_tables(report& out) {
  const std::string gpu = describe_gpu();
  workbench bench(out);
  out.describe(gpu + ", device copy at " +
               std::to_string(std::lround(bench.gigabytes_per_second())) + " GB/s");
  sums(out, bench);
  other_shapes(out, bench);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
