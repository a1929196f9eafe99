#include "grouped/workbench.cuh"

#include <cupola/reduce_by_key.cuh>

#include <cub/device/device_reduce.cuh>
#include <thrust/execution_policy.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/mr/disjoint_pool.h>
#include <thrust/mr/new.h>
#include <thrust/reduce.h>
#include <thrust/system/cuda/memory_resource.h>

#include <tuple>

namespace bench {
namespace {

/// The caching allocator that Thrust's docs advise. It lasts as long as the process.
auto* thrust_memory() {
  using pool = thrust::mr::disjoint_unsynchronized_pool_resource<thrust::cuda::memory_resource,
                                                                 thrust::mr::new_delete_resource>;
  static auto* const memory = new pool;
  return memory;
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

struct random_below {
  std::uint32_t bound;
  __device__ std::uint32_t operator()(std::size_t item) const {
    return hash(static_cast<std::uint32_t>(item)) % bound;
  }
};

/// `read` is the bytes of an item that come from memory. The blocking form and Thrust take part if
/// `WithThrust`.
template <class Key, class Out, bool WithThrust = false, class Keys, class Values, class... Custom>
std::vector<double> row(workbench& bench, const std::string& label, Keys keys, Values values,
                        std::size_t size, std::size_t read, Custom... custom) {
  Key* const keys_out = bench.array<Key>(2);
  Out* const out = bench.array<Out>(3);
  const auto items = static_cast<int>(size);
  const auto op = std::get<sizeof...(Custom)>(std::make_tuple(cuda::std::plus<>{}, custom...));
  std::vector<entrant> field = {
      {"async",
       [&] {
         cupola::reduce_by_key_async(bench.stream, keys, keys + items, values, keys_out, out,
                                     bench.count.get(), custom...);
       }},
      {"CUB", [&] {
         bench.with_cub([&](void* scratch, std::size_t& bytes) {
           return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys, keys_out, values, out,
                                                 bench.count.get(), op, items, bench.stream);
         });
       }}};
  if constexpr (WithThrust) {
    field.push_back(
        {"blocking",
         [&] { cupola::reduce_by_key(bench.stream, keys, keys + items, values, keys_out, out); }});
    field.push_back({"Thrust", [&] {
                       thrust::reduce_by_key(thrust::cuda::par(thrust_memory()).on(bench.stream),
                                             keys, keys + items, values, keys_out, out);
                     }});
  }
  field[1].call();
  bench.stream.wait();
  const auto runs = static_cast<std::size_t>(download(bench.count.get()));
  const auto digest = [&] {
    bench.digest(keys_out, runs);
    bench.digest(out, runs);
  };
  digest();
  return bench.row(label, field, digest, size * read + runs * (sizeof(Key) + sizeof(Out)));
}

void sums(workbench& bench) {
  if (!bench.out.begin("reduce_by_key")) return;
  scores against_cub;
  std::vector<double> over_thrust;
  const auto with_types = [&](auto key, auto value, auto out, const std::string& types) {
    using Key = decltype(key);
    using Value = decltype(value);
    // Thrust adds in the values' type, so it has no answer for a wider output.
    constexpr bool with_thrust = sizeof(out) == sizeof(value);
    const Value* const values = bench.values<Value>();
    for (const run_lengths& lengths : gpu_run_lengths()) {
      bench.draw(lengths);
      const Key* const keys = bench.keys<Key>();
      for (const int exponent : exponents) {
        const auto times = row<Key, decltype(out), with_thrust>(
            bench, label_of(types, lengths, exponent), keys, values, std::size_t{1} << exponent,
            sizeof(Key) + sizeof(Value));
        against_cub.add(times, exponent, sizeof(Value) >= 4);
        if (with_thrust) over_thrust.push_back(times[3] / times[2]);
      }
    }
  };
  for_each_type_pair([&](auto key, auto value, const std::string& types) {
    with_types(key, value, value, types);
  });
  with_types(std::uint8_t{}, std::uint8_t{}, long{}, "uint8 / uint8 into long");
  against_cub.print(bench.out, 1.7, 1);
  bench.out.summary("blocking against Thrust, geometric mean", geometric_mean(over_thrust), 2);
}

void gathers(workbench& bench) {
  if (!bench.out.begin("reduce_by_key of gathered values")) return;
  scores against_cub;
  bench.draw({"", 16});
  const int* const keys = bench.keys<int>();
  constexpr std::size_t most = largest / 4;
  float* const table = bench.array<float>(1) + most;
  for (const int table_exponent : {10, 12, 14, 16, 20, 24}) {
    static_cast<void>(bench.values<float>());
    const auto* const indices =
        bench.fill<std::uint32_t>(1, most, random_below{1U << table_exponent});
    for (const int exponent : {12, 20, 24, 26}) {
      const run_lengths name{"runs of 16", 16};
      against_cub.add(
          row<int, float>(
              bench, label_of("table of 2^" + std::to_string(table_exponent), name, exponent), keys,
              thrust::make_permutation_iterator(table, indices), std::size_t{1} << exponent, 8),
          exponent);
    }
  }
  against_cub.print(bench.out, 1.2, 0.95);
}

void other_inputs(workbench& bench) {
  if (!bench.out.begin("reduce_by_key of other inputs")) return;
  scores against_cub;
  bench.draw({"", 7});
  for (const std::size_t size :
       {std::size_t{50'001}, std::size_t{3'000'017}, std::size_t{100'000'007}}) {
    const std::string items = ", " + std::to_string(size);
    const int* const keys = bench.keys<int>();
    const float* const values = bench.values<float>();
    against_cub.add(row<int, float>(bench, "custom operators" + items, keys, values, size, 8,
                                    same{}, greater_of{}));
    against_cub.add(
        row<int, float>(bench, "misaligned int32 / float" + items, keys + 1, values + 3, size, 8));
    against_cub.add(row<int, int>(bench, "constant values" + items, keys,
                                  thrust::make_constant_iterator(1), size, 4));
    against_cub.add(row<int, float>(
        bench, "computed keys" + items,
        thrust::make_transform_iterator(thrust::counting_iterator<int>(0), row_of{}), values, size,
        4));
    against_cub.add(
        row<float, int>(bench, "keys that seldom repeat" + items, values, keys, size, 8));
    against_cub.add(row<std::int8_t, std::int8_t>(bench, "misaligned int8 / int8" + items,
                                                  bench.keys<std::int8_t>() + 1,
                                                  bench.values<std::int8_t>() + 6, size, 2));
  }
  against_cub.print(bench.out, 0, 0.95);
}

}  // namespace

void reduce_by_key_tables(workbench& bench) {
  sums(bench);
  gathers(bench);
  other_inputs(bench);
}

}  // namespace bench
