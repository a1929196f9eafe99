#include "index/workbench.cuh"

#include <cupola/reduce_by_index.cuh>

#include <cub/device/device_histogram.cuh>

#include <array>

namespace bench {
namespace {

/// CUB's scratch memory grows with the bins, and its offsets into it are 32 bits wide.
constexpr unsigned most_bins_for_cub = 1 << 20;

template <class Sample>
struct count_atomically {
  const Sample* samples;
  unsigned* counts;
  __device__ void operator()(std::size_t i) const { atomicAdd(counts + samples[i], 1); }
};

template <class Sample>
void count_by_atomics(workbench& bench, std::size_t size, unsigned bins, workbench::array_name to) {
  bench.clear(bench.array<unsigned>(to), bins);
  bench.for_each(size, count_atomically<Sample>{bench.array<Sample>(workbench::indices),
                                                bench.array<unsigned>(to)});
}

template <class Sample, class Level>
void count_by_cub(workbench& bench, std::size_t size, unsigned bins, Level high,
                  workbench::array_name to) {
  std::size_t bytes = workbench::array_bytes;
  cupola::check(
      cub::DeviceHistogram::HistogramEven(bench.array<char>(workbench::spare), bytes,
                                          bench.array<const Sample>(workbench::indices),
                                          bench.array<unsigned>(to), static_cast<int>(bins + 1),
                                          Level{0}, high, static_cast<int>(size), bench.stream),
      "CUB");
}

template <class Sample, class Count = unsigned, class... Bins>
entrant ours(workbench& bench, std::size_t size, unsigned bins, Bins... range) {
  const auto* const samples = bench.array<const Sample>(workbench::indices);
  auto* const counts = bench.array<Count>(workbench::output);
  return {"histogram", [=, &bench] {
            cupola::histogram_async(bench.stream, samples, samples + size, counts, counts + bins,
                                    range...);
          }};
}

/// Returns cupola's time, the better peer's, and the floor.
std::array<double, 3> against_both(workbench& bench, const workload& work) {
  bench.fill<unsigned>(workbench::indices, work.size, work);
  const auto by_atomics = [&](auto to) {
    count_by_atomics<unsigned>(bench, work.size, work.bins, to);
  };
  by_atomics(workbench::expected);
  std::vector<entrant> field = {ours<unsigned>(bench, work.size, work.bins),
                                {"atomicAdd", [&] { by_atomics(workbench::output); }, false}};
  if (work.bins <= most_bins_for_cub) {
    field.push_back({"CUB", [&] {
                       count_by_cub<unsigned>(bench, work.size, work.bins, work.bins,
                                              workbench::output);
                     }});
  }
  const std::vector<double> times =
      bench.row<unsigned>(work.label(), field, work.size * 4, work.bins);
  return {times[0], *std::min_element(times.begin() + 1, times.end() - 1), times.back()};
}

void grid(workbench& bench) {
  if (!bench.out.begin("histogram of 32-bit indices")) return;
  std::vector<double> gains;
  std::vector<double> by_size[2];
  std::vector<double> near_floor;
  for (const unsigned bins : {256U, 4096U, 50'000U, 200'000U, 1U << 20, 1U << 24}) {
    for (const int exponent : {20, 24, 27}) {
      for (const skew shape : {skew::even, skew::zipf, skew::scattered}) {
        const auto [time, peer, floor] =
            against_both(bench, {std::size_t{1} << exponent, bins, shape});
        gains.push_back(peer / time);
        by_size[exponent >= 24 ? 1 : 0].push_back(gains.back());
        if (exponent == 27 && bins <= 50'000) near_floor.push_back(floor / time);
      }
    }
  }
  bench.out.summary("against the better peer, geometric mean", geometric_mean(gains), 6);
  bench.out.summary("against the better peer at 2^20, worst row", least(by_size[0]), 0.9);
  bench.out.summary("against the better peer from 2^24, worst row", least(by_size[1]), 2);
  bench.out.summary("up to 50,000 bins against the floor at 2^27, worst row", least(near_floor),
                    1 / 1.2);
}

void off_the_grid(workbench& bench) {
  if (!bench.out.begin("histogram, other sizes and skews")) return;
  std::vector<double> gains;
  for (const unsigned bins : {1000U, 90'000U, 700'000U, 5'000'000U, 100'000'000U}) {
    for (const workload& work :
         {workload{10'000, bins, skew::even}, workload{3'000'000, bins, skew::even},
          workload{30'000'000, bins, skew::even}, workload{30'000'000, bins, skew::sorted},
          workload{30'000'000, bins, skew::local}, workload{30'000'000, bins, skew::one_bin}}) {
      const auto times = against_both(bench, work);
      gains.push_back(times[1] / times[0]);
    }
  }
  bench.out.summary("against the better peer, geometric mean", geometric_mean(gains));
  bench.out.summary("against the better peer, worst row", least(gains));
}

/// Pixels in rows of 4,096: noise, smooth shapes with a little noise, or a page that is mostly
/// white.
struct picture {
  enum kind { noise, photo, page } shows;
  unsigned levels;

  __device__ unsigned operator()(std::size_t pixel) const {
    const std::uint32_t random = hash(hash(static_cast<std::uint32_t>(pixel)));
    const auto x = static_cast<float>(pixel % 4096);
    const auto y = static_cast<float>(pixel >> 12);
    const float shade = 0.5F + 0.3F * sinf(x / 300 + cosf(y / 170)) + 0.15F * sinf(y / 90) +
                        static_cast<float>(random % 256) / 12800;
    const bool is_white = shows == page && shade > 0.2F;
    return shows == noise ? random % levels
           : is_white     ? levels - 1
                          : static_cast<unsigned>(shade * static_cast<float>(levels));
  }
};

template <class Sample>
void pictures(workbench& bench, unsigned levels, std::vector<double>& gains) {
  const char* const names[] = {"noise", "photo", "page"};
  for (const auto shows : {picture::noise, picture::photo, picture::page}) {
    for (const int exponent : {20, 24, 28}) {
      const std::size_t size = std::size_t{1} << exponent;
      bench.fill<Sample>(workbench::indices, size, picture{shows, levels});
      const auto by_cub = [&](auto to) {
        count_by_cub<Sample>(bench, size, levels, static_cast<int>(levels), to);
      };
      by_cub(workbench::expected);
      const std::string label = std::to_string(8 * sizeof(Sample)) + " bits, " +
                                std::to_string(levels) + " levels, " + names[shows] + ", 2^" +
                                std::to_string(exponent);
      const auto times = bench.row<unsigned>(
          label, {ours<Sample>(bench, size, levels), {"CUB", [&] { by_cub(workbench::output); }}},
          size * sizeof(Sample), levels);
      gains.push_back(times[1] / times[0]);
    }
  }
}

void narrow_samples(workbench& bench) {
  if (!bench.out.begin("histogram of 8- and 16-bit samples")) return;
  std::vector<double> gains;
  pictures<std::uint8_t>(bench, 256, gains);
  bench.out.summary("8 bits alone against CUB, geometric mean", geometric_mean(gains));
  for (const unsigned levels : {256U, 4096U, 65'536U})
    pictures<std::uint16_t>(bench, levels, gains);
  bench.out.summary("against CUB, geometric mean", geometric_mean(gains), 1.3);
  bench.out.summary("against CUB, worst row", least(gains), 0.95);
}

struct saturated {
  const unsigned* counts;
  __device__ unsigned operator()(std::size_t bin) const { return min(counts[bin], 255U); }
};

struct inside_bins {
  workload work;
  float offset;
  __device__ float operator()(std::size_t item) const {
    return static_cast<float>(work(item)) + offset;
  }
};

void other_types(workbench& bench) {
  if (!bench.out.begin("histogram, other types")) return;
  constexpr std::size_t size = 1 << 26;
  for (const auto& each : {std::pair{256U, 0.5F}, {4096U, 0.5F}, {256U, 0.0F}}) {
    const unsigned bins = each.first;
    const workload work{size, bins, skew::even};
    bench.fill<float>(workbench::indices, size, inside_bins{work, each.second});
    const auto high = static_cast<float>(bins);
    const auto by_cub = [&](auto to) { count_by_cub<float>(bench, size, bins, high, to); };
    by_cub(workbench::expected);
    bench.row<unsigned>((each.second == 0 ? "floats on borders, " : "floats, ") + work.label(),
                        {ours<float>(bench, size, bins, cupola::even_bins(0.0F, high)),
                         {"CUB", [&] { by_cub(workbench::output); }}},
                        size * 4, bins);
  }
  for (const skew shape : {skew::even, skew::zipf}) {
    const workload work{size, 1 << 24, shape};
    bench.fill<unsigned>(workbench::indices, size, work);
    const auto by_atomics = [&] {
      count_by_atomics<unsigned>(bench, size, work.bins, workbench::spare);
    };
    by_atomics();
    bench.fill<std::uint8_t>(workbench::expected, work.bins,
                             saturated{bench.array<unsigned>(workbench::spare)});
    bench.row<std::uint8_t>("8-bit counts, " + work.label(),
                            {ours<unsigned, std::uint8_t>(bench, size, work.bins),
                             {"32-bit atomic", by_atomics, false}},
                            size * 4, work.bins);
  }
}

}  // namespace

void histogram_tables(workbench& bench) {
  grid(bench);
  off_the_grid(bench);
  narrow_samples(bench);
  other_types(bench);
}

}  // namespace bench
