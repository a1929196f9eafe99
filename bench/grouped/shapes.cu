// Several columns, and rows. CUB has neither, so the peer is another way to do the job with cupola,
// which checks the result too.

#include "grouped/workbench.cuh"

#include <cupola/reduce_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <cuda_fp16.h>

namespace bench {
namespace {

constexpr std::size_t size = std::size_t{1} << 26;

/// Two sums, a minimum and two maximums: of five columns, or of a price and an amount.
void five_aggregates(workbench& bench, bool repeats) {
  if (!bench.out.begin(repeats ? "five aggregates of two columns of 2^26 items"
                               : "five aggregates of five columns of 2^26 items"))
    return;
  const float* const values = bench.fill<float>(1, 5 * size, workbench::cancelling{0});
  const auto in = [&](std::size_t column) {
    return values + (repeats ? column / 3 : column) * size;
  };
  int* const groups = bench.array<int>(2);
  float* const out = bench.array<float>(3);
  std::vector<double> near_floor;
  for (const run_lengths& lengths : gpu_run_lengths()) {
    bench.draw(lengths);
    const int* const keys = bench.keys<int>();
    const std::size_t runs = bench.runs(size);
    const auto reduce = [&](auto inputs, auto outputs, auto op) {
      cupola::reduce_by_key_async(bench.stream, keys, keys + size, inputs, groups, outputs,
                                  bench.count.get(), {}, op);
    };
    const std::plus<> sum;
    const cupola::minimum low;
    const cupola::maximum high;
    const auto at = [&](std::size_t column) { return out + column * size; };
    const auto together = [&] {
      reduce(cupola::columns(in(0), in(1), in(2), in(3), in(4)),
             cupola::columns(at(0), at(1), at(2), at(3), at(4)),
             cupola::columns(sum, low, high, sum, high));
    };
    const auto apart = [&] {
      reduce(in(0), at(0), sum);
      reduce(in(1), at(1), low);
      reduce(in(2), at(2), high);
      reduce(in(3), at(3), sum);
      reduce(in(4), at(4), high);
    };
    const auto digest = [&] {
      for (std::size_t column = 0; column < 5; ++column) bench.digest(at(column), runs);
    };
    const auto times = bench.row(lengths.name, {{"columns", together}, {"five calls", apart}},
                                 digest, size * (repeats ? 12 : 24) + runs * 24);
    near_floor.push_back(times.back() / times[0]);
  }
  bench.out.summary("against the floor, geometric mean", geometric_mean(near_floor), 1 / 1.5);
  bench.out.summary("against the floor, worst row", least(near_floor), 1 / 1.5);
}

template <class T>
void rows_of(workbench& bench, const std::string& type, std::vector<double>& near_floor) {
  const T* const values = bench.values<T>();
  T* const out = bench.array<T>(3);
  for (const run_lengths& lengths :
       {run_lengths{"runs of 2", 2}, {"runs of 16", 16}, {"runs of 1,024", 1024}, {"one run", 0}}) {
    bench.draw(lengths);
    for (const std::size_t width : {16U, 100U, 128U, 1024U, 4096U}) {
      const std::size_t count = size / width;
      const std::size_t runs = bench.runs(count);
      const int* const keys = bench.fill<int>(2, count, workbench::run_number{bench.keys<int>()});
      const int* const offsets = bench.offsets(count);
      const auto from = cupola::rows(values, width);
      const auto by_key = [&] {
        cupola::reduce_by_key_async(bench.stream, keys, keys + count, from,
                                    bench.array<int>(2) + count, cupola::rows(out, width),
                                    bench.count.get());
      };
      const auto by_offsets = [&] {
        cupola::segmented_reduce_async(bench.stream, offsets, offsets + runs + 1, from,
                                       from + static_cast<std::ptrdiff_t>(count),
                                       cupola::rows(out, width), 0);
      };
      const auto times = bench.row(
          type + ", width " + std::to_string(width) + ", " + lengths.name,
          {{"keys", by_key}, {"offsets", by_offsets}}, [&] { bench.digest(out, runs * width); },
          (count + runs) * (width * sizeof(T) + sizeof(int)));
      near_floor.push_back(times.back() / times[0]);
      near_floor.push_back(times.back() / times[1]);
    }
  }
}

}  // namespace

void shapes_tables(workbench& bench) {
  five_aggregates(bench, false);
  five_aggregates(bench, true);
  if (!bench.out.begin("rows with 2^26 elements in all")) return;
  std::vector<double> near_floor;
  rows_of<float>(bench, "float", near_floor);
  rows_of<__half>(bench, "half", near_floor);
  bench.out.summary("against the floor, geometric mean", geometric_mean(near_floor), 1 / 1.5);
  bench.out.summary("against the floor, worst row", least(near_floor), 1 / 1.5);
}

}  // namespace bench
