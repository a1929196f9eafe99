#include "grouped/workbench.cuh"

#include <cupola/segmented_reduce.cuh>

#include <cub/device/device_segmented_reduce.cuh>

namespace bench {
namespace {

template <class Value>
void segments_of(workbench& bench, const std::string& type, scores& against_cub) {
  const Value* const values = bench.values<Value>();
  Value* const out = bench.array<Value>(3);
  for (const run_lengths& lengths : gpu_run_lengths()) {
    bench.draw(lengths);
    for (const int exponent : exponents) {
      const std::size_t size = std::size_t{1} << exponent;
      const std::size_t count = bench.runs(size);
      const int* const offsets = bench.offsets(size);
      const auto ours = [&] {
        cupola::segmented_reduce_async(bench.stream, offsets, offsets + count + 1, values,
                                       values + size, out, 0);
      };
      const auto theirs = [&] {
        bench.with_cub([&](void* scratch, std::size_t& bytes) {
          return cub::DeviceSegmentedReduce::Sum(scratch, bytes, values, out,
                                                 static_cast<int>(count), offsets, offsets + 1,
                                                 bench.stream);
        });
      };
      against_cub.add(bench.row(
                          label_of(type, lengths, exponent), {{"async", ours}, {"CUB", theirs}},
                          [&] { bench.digest(out, count); },
                          (size + count) * sizeof(Value) + count * sizeof(int)),
                      exponent, sizeof(Value) >= 4);
    }
  }
}

}  // namespace

void segments_tables(workbench& bench) {
  if (!bench.out.begin("segmented_reduce")) return;
  scores against_cub;
  segments_of<std::int8_t>(bench, "int8", against_cub);
  segments_of<std::int16_t>(bench, "int16", against_cub);
  segments_of<float>(bench, "float", against_cub);
  segments_of<double>(bench, "double", against_cub);
  against_cub.print(bench.out, 10, 0.85);
}

}  // namespace bench
