#pragma once

// The borders of the GPU's methods for reduce_by_index, and inputs that strain them.

#include "grouped/histogram.hpp"
#include "grouped/reduce_by_index.hpp"

namespace grouped_test {

using support::buffer;

template <class Cell>
std::vector<table_case> method_borders() {
  namespace gpu = cupola::detail::gpu;
  const card here = card::current();
  const std::size_t slice =
      gpu::table_t<Cell>::bins_in(here.shared_bytes - gpu::static_shared_bytes);
  const std::size_t size = 300'000;
  const std::size_t sliced = slice * (here.by_index.most_reads + here.by_index.spare_reads / size);
  std::vector<table_case> cases;
  for (const std::size_t more : {0U, 1U}) {
    // Fewer copies, another slice, the partition, and larger buckets or another window.
    for (const std::size_t bins : {slice / 32 - 1, slice, sliced, std::size_t{1} << 18})
      cases.push_back({size, bins + more});
    // A second piece, and a second tile.
    cases.push_back({2 * here.by_index.least_piece - 1 + more, 100});
    cases.push_back({(1 << 14) + more, 100'000});
  }
  return cases;
}

TEST_CASE("each method is right on both sides of its borders") {
  on_each_card::prepare();
  for_each_spread<int>(method_borders<cupola::detail::gpu::count_cell>(),
                       check_counts<on_each_card, int, unsigned>);
  for_each_spread<int>(method_borders<cupola::detail::gpu::float_cell<float>>(),
                       check_scatter<on_each_card, int, float, float>);
  for_each_spread<int>(method_borders<cupola::detail::gpu::float_cell<double>>(),
                       check_scatter<on_each_card, int, double, double>);
}

TEST_CASE("64-bit sums carry, and integers of either sign have minima") {
  on_each_card::prepare();
  for_each_spread<int>(few_tables(), [](const auto& indices, auto bins, auto seed) {
    std::mt19937_64 random(seed);
    std::vector<std::uint64_t> wide(indices.size());
    for (std::uint64_t& each : wide) each = random() >> random() % 64;
    const std::vector<std::uint64_t> zeros(bins);
    REQUIRE((scatter<on_each_card>(indices, wide, zeros, seed, 0) ==
             plain_scatter(indices, wide, zeros, std::plus<>{})));
    const std::vector<std::int16_t> narrow(wide.begin(), wide.end());
    const std::vector<std::int16_t> inits(bins, 9000);
    REQUIRE((scatter<on_each_card>(indices, narrow, inits, seed, 9000, cupola::minimum{}) ==
             plain_scatter(indices, narrow, inits, cupola::minimum{})));
  });
}

TEST_CASE("the minimum of bools says whether all hold, and the maximum whether any does") {
  use_card(nullptr);
  const buffer<int> indices({0, 0, 1, 1, 2, 2});
  const buffer<std::uint8_t> values(std::vector<std::uint8_t>{0, 0, 0, 1, 1, 1});
  const auto results = [&](bool init, auto op) {
    const buffer<std::uint8_t> out(4);
    bool* const first = reinterpret_cast<bool*>(out.data());
    cupola::reduce_by_index(cudaStreamPerThread, indices.data(), indices.end(),
                            reinterpret_cast<const bool*>(values.data()), first, first + 4, init,
                            op);
    return out.read();
  };
  CHECK(results(true, cupola::minimum{}) == std::vector<std::uint8_t>{0, 0, 1, 1});
  CHECK(results(false, cupola::maximum{}) == std::vector<std::uint8_t>{0, 1, 1, 0});
}

TEST_CASE("long sums of rows are accurate, and keep infinities and -0") {
  use_card(GENERATE(
      static_cast<void (*)(card&)>(nullptr),
      +[](card& gpu) { gpu.by_index.widest_unsorted_rows = 0; }));
  constexpr std::size_t size = 1 << 25;
  const float terms[] = {0.1F, -0.0F, INFINITY, 0x1.0008p0F};
  const buffer<int> indices(size);
  const buffer<float> row({std::begin(terms), std::end(terms)});
  const buffer<float> sums(4);
  const auto out = cupola::rows(sums.data(), 4);
  cupola::reduce_by_index(cudaStreamPerThread, static_cast<const int*>(indices.data()),
                          static_cast<const int*>(indices.end()),
                          cupola::rows(static_cast<const float*>(row.data()), 4, 0), out, out + 1,
                          -0.0F);
  const std::vector<float> found = sums.read();
  for (const std::size_t i : {0U, 3U}) CHECK(std::abs(found[i] / size / terms[i] - 1) < 1e-6);
  CHECK(same_floats<float>({found[1], found[2]}, {-0.0F, INFINITY}));
}

/// Nearly all of its items are `hot`. One in 2^20 is -1, and the next is 0.
struct mostly {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = unsigned;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = unsigned;

  unsigned hot;
  difference_type at;

  __device__ unsigned operator*() const {
    return at % (1 << 20) < 2 ? static_cast<unsigned>(at % 2) - 1 : hot;
  }
  __host__ __device__ mostly operator+(difference_type count) const { return {hot, at + count}; }
  difference_type operator-(const mostly& other) const { return at - other.at; }
};

TEST_CASE("more than 2^32 items go into one bin", "[alone]") {
  use_card(nullptr);
  if (cupola::device::current().free_memory() < std::size_t{14} << 30) SKIP("it needs 14 GiB");
  constexpr std::uint64_t rare = 4200;
  constexpr std::ptrdiff_t size = rare << 20;
  for (const unsigned bins : {9U, 3'000'000U}) {
    const mostly samples{bins - 1, 0};
    const buffer<std::uint64_t> counts(bins);
    CHECK(cupola::histogram(cudaStreamPerThread, samples, samples + size, counts.data(),
                            counts.end()) == rare);
    std::vector<std::uint64_t> expected(bins);
    expected.front() = rare;
    expected.back() = size - 2 * rare;
    CHECK((counts.read() == expected));
  }
  cupola::release_memory();
}

TEST_CASE("a table may have more bins than 32-bit indices reach", "[alone]") {
  use_card(nullptr);
  if (cupola::device::current().free_memory() < std::size_t{6} << 30) SKIP("it needs 6 GiB");
  constexpr std::size_t reach = std::size_t{1} << 32;
  const buffer<std::uint8_t> counts(reach + 100'000);
  const auto count_at = [&](std::size_t bin) {
    std::uint8_t count = 0;
    cupola::check(cudaMemcpy(&count, counts.data() + bin, 1, cudaMemcpyDefault), "download");
    return int{count};
  };
  for (const int size : {9, 300}) {  // by slices, and by a partition
    cupola::check(cudaMemset(counts.data(), 99, counts.size()), "cudaMemset");
    support::finish_kernels();
    const mostly samples{7, 0};
    CHECK(cupola::histogram(cudaStreamPerThread, samples, samples + size, counts.data(),
                            counts.end()) == 0);
    CHECK(std::vector{count_at(0), count_at(7), count_at(reach - 1), count_at(reach),
                      count_at(reach + 7), count_at(counts.size() - 1)} ==
          std::vector{1, std::min(size - 2, 255), 1, 0, 0, 0});
  }
}

static __global__ void keep_busy(float* sink, int rounds) {
  for (int i = 0; i < rounds * static_cast<int>(blockIdx.x % 7); ++i) atomicAdd(sink + i % 64, 1);
}

TEST_CASE("float sums by index give the same bits under competing load, at any address") {
  on_each_card::prepare();
  const cupola::stream other(cupola::device::current());
  const buffer<float> sink(64);
  for (const std::size_t bins : {100U, 20'000U, 2'000'000U}) {
    const auto indices = draw_indices<int>(2'000'000, bins, spread::zipf, 1);
    // What survives the cancelling of the large terms shows every bit that the small ones lost.
    auto values = hard_terms(terms::cancelling, indices, 1);
    auto paired = indices;
    for (std::size_t i = 0; i < values.size() / 2; ++i) {
      const std::size_t twin = i + values.size() / 2;
      paired[twin] = paired[i];
      values[twin] = std::abs(values[i]) > 2 ? -values[i] : values[i];
    }
    const auto sums = [&](std::uint64_t seed) {
      return scatter<on_each_card>(paired, values, std::vector<float>(bins), seed, 0).table;
    };
    const std::vector<float> first = sums(0);
    const buffer<int> indices_in(paired);
    const buffer<float> values_in(values);
    const buffer<float> out(bins);
    for (int call = 1; call < 6; ++call) {
      keep_busy<<<static_cast<unsigned>(60 * call), 128, 0, other>>>(sink.data(), 10 * call);
      cupola::reduce_by_index(cudaStreamPerThread, static_cast<const int*>(indices_in.data()),
                              static_cast<const int*>(indices_in.end()),
                              static_cast<const float*>(values_in.data()), out.data(), out.end(),
                              0);
      REQUIRE(same_bits(out.read(), first));
    }
    REQUIRE(same_bits(sums(0x131), first));
  }
}

}  // namespace grouped_test
