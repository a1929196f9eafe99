#include "grouped/workbench.cuh"

#include <cupola/reduce_by_key.cuh>
#include <cupola/scan_by_key.cuh>

#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>

namespace bench {
namespace {

template <class Key>
void run_lengths_of(workbench& bench, const std::string& type, scores& against_cub) {
  Key* const keys_out = bench.array<Key>(2);
  int* const counts = bench.array<int>(3);
  for (const run_lengths& lengths : gpu_run_lengths()) {
    bench.draw(lengths);
    const Key* const keys = bench.keys<Key>();
    for (const int exponent : exponents) {
      const std::size_t size = std::size_t{1} << exponent;
      const std::size_t runs = bench.runs(size);
      const auto ours = [&] {
        cupola::run_length_encode_async(bench.stream, keys, keys + size, keys_out, counts,
                                        bench.count.get());
      };
      const auto theirs = [&] {
        bench.with_cub([&](void* scratch, std::size_t& bytes) {
          return cub::DeviceRunLengthEncode::Encode(scratch, bytes, keys, keys_out, counts,
                                                    bench.count.get(), 1 << exponent, bench.stream);
        });
      };
      const auto digest = [&] {
        bench.digest(keys_out, runs);
        bench.digest(counts, runs);
      };
      against_cub.add(
          bench.row(label_of(type, lengths, exponent), {{"async", ours}, {"CUB", theirs}}, digest,
                    size * sizeof(Key) + runs * (sizeof(Key) + sizeof(int))),
          exponent, sizeof(Key) >= 4);
    }
  }
}

template <class Key, class Value, bool Exclusive>
void scans_of(workbench& bench, const std::string& types, scores& against_cub) {
  const Value* const values = bench.values<Value>();
  Value* const out = bench.array<Value>(3);
  for (const run_lengths& lengths : gpu_run_lengths()) {
    bench.draw(lengths);
    const Key* const keys = bench.keys<Key>();
    for (const int exponent : exponents) {
      const int size = 1 << exponent;
      const auto ours = [&] {
        if constexpr (Exclusive) {
          cupola::exclusive_scan_by_key_async(bench.stream, keys, keys + size, values, out, 0);
        } else {
          cupola::inclusive_scan_by_key_async(bench.stream, keys, keys + size, values, out);
        }
      };
      const auto theirs = [&] {
        bench.with_cub([&](void* scratch, std::size_t& bytes) {
          const cuda::std::equal_to<> equal;
          if constexpr (Exclusive) {
            return cub::DeviceScan::ExclusiveSumByKey(scratch, bytes, keys, values, out, size,
                                                      equal, bench.stream);
          } else {
            return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, keys, values, out, size,
                                                      equal, bench.stream);
          }
        });
      };
      const auto items = static_cast<std::size_t>(size);
      against_cub.add(
          bench.row(
              label_of(types, lengths, exponent), {{"async", ours}, {"CUB", theirs}},
              [&] { bench.digest(out, items); }, items * (sizeof(Key) + 2 * sizeof(Value))),
          exponent, sizeof(Value) >= 4);
    }
  }
}

}  // namespace

void lengths_and_scans_tables(workbench& bench) {
  if (scores against_cub; bench.out.begin("run_length_encode")) {
    run_lengths_of<std::int8_t>(bench, "int8", against_cub);
    run_lengths_of<std::int16_t>(bench, "int16", against_cub);
    run_lengths_of<std::int32_t>(bench, "int32", against_cub);
    run_lengths_of<std::int64_t>(bench, "int64", against_cub);
    against_cub.print(bench.out, 2, 1);
  }
  if (scores against_cub; bench.out.begin("scans")) {
    for_each_type_pair([&](auto key, auto value, const std::string& types) {
      scans_of<decltype(key), decltype(value), false>(bench, types, against_cub);
    });
    scans_of<std::int32_t, float, true>(bench, "exclusive int32 / float", against_cub);
    against_cub.print(bench.out, 1.5, 0.95);
  }
}

}  // namespace bench
