// What reduce_by_index and histogram do on the CPU beyond the conformance suite, and the binnings
// for types that would cost that suite too many kernels.

#include "grouped/cpu.hpp"

// The back ends come first.
#include "grouped/exact_bins.hpp"
#include "grouped/harness.hpp"
#include "grouped/indices.hpp"

#include <cuda_fp16.h>

#include <cstdlib>
#include <deque>
#include <iterator>
#include <new>
#include <stdexcept>
#include <string>

namespace {

/// What this thread has allocated, and how many more allocations succeed before one fails.
thread_local std::size_t allocated_bytes = 0;
thread_local std::size_t allocations_left = SIZE_MAX;

}  // namespace

CUPOLA_NOINLINE void* operator new(std::size_t size) {
  void* const memory = allocations_left-- != 0 ? std::malloc(size + 1) : nullptr;
  if (memory == nullptr) throw std::bad_alloc();
  allocated_bytes += size;
  return memory;
}
CUPOLA_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

namespace grouped_test {
namespace {

template <class Sample, class Low, class High>
void check_binning(Low low, High high, std::int64_t bins) {
  CAPTURE(sizeof(Sample), low, high, bins);
  const auto binning = cupola::detail::make_binning<Sample>("test", cupola::even_bins(low, high),
                                                            static_cast<std::size_t>(bins));
  const exact_bins exact{static_cast<long double>(low), static_cast<long double>(high), bins};
  for (const Sample sample : exact.hard_samples<Sample>()) {
    const std::int64_t bin = binning(sample);
    if ((bin < bins ? bin : -1) != exact(static_cast<long double>(sample))) FAIL(+sample);
  }
}

/// Sums rows of floats and, beside them, the first element of each row.
template <class Where>
void sum_rows(Where where, const std::vector<int>& indices, const std::vector<float>& values,
              std::size_t bins, std::vector<float>& out) {
  const std::size_t width = values.size() / indices.size();
  const auto table = cupola::columns(out.data(), cupola::rows(out.data() + bins, width));
  cupola::reduce_by_index(where, indices.begin(), indices.end(),
                          cupola::columns(values.data(), cupola::rows(values.data(), width)), table,
                          table + static_cast<std::ptrdiff_t>(bins), 0.1F);
}

}  // namespace

TEST_CASE("even_bins is exact for every sample type, and up to its most bins") {
  for (const std::int64_t bins : {7LL, 16'777'259LL, 1LL << 31}) {
    for_each_float_range([=](auto low, auto high) {
      check_binning<float>(low, high, bins);
      check_binning<double>(low, high, bins);
    });
    for_each_integer_range([=](auto low, auto high) {
      check_binning<std::int8_t>(low, high, bins);
      check_binning<std::uint16_t>(low, high, bins);
      check_binning<std::int32_t>(low, high, bins);
      check_binning<std::uint32_t>(low, high, bins);
      check_binning<std::uint64_t>(low, high, bins);
    });
  }
}

TEST_CASE("even_bins is exact for random ranges") {
  std::mt19937_64 random(53);
  const auto number = [&] {
    const auto digits = static_cast<std::int64_t>(random()) >> (11 + random() % 53);
    return std::ldexp(static_cast<double>(digits), static_cast<int>(random() % 40) - 30);
  };
  for (int round = 0; round < 300; ++round) {
    const double low = number();
    const double high = std::nextafter(low + std::abs(number()), HUGE_VAL) + 0x1p-30;
    const auto bins = static_cast<std::int64_t>(1 + (random() >> (33 + random() % 31)));
    check_binning<float>(low, high, bins);
    check_binning<double>(low, high, bins);
    check_binning<std::int64_t>(low, high, bins);
  }
}

TEST_CASE("even_bins is exact for every half") {
  std::vector<__half> halves(65'536);
  for (unsigned bits = 0; bits < halves.size(); ++bits) {
    halves[bits] = __half_raw{static_cast<unsigned short>(bits)};
  }
  const __half high = __float2half(0.7F);
  const exact_bins exact{-0.3, __half2float(high), 1000};
  std::vector<int> expected(1000);
  for (const __half each : halves) {
    const std::int64_t bin = exact(__half2float(each));
    if (bin >= 0) ++expected[static_cast<std::size_t>(bin)];
  }
  std::vector<int> counts(1000);
  cupola::histogram(cupola::seq, halves.begin(), halves.end(), counts.begin(), counts.end(),
                    cupola::even_bins(-0.3, high));
  CHECK(counts == expected);
}

TEST_CASE("samples and counts may be of unusual types") {
  const auto counts_of = [](const auto& samples, auto zero) {
    std::vector<decltype(zero)> counts(200);
    cupola::histogram(cupola::seq, samples.begin(), samples.end(), counts.begin(), counts.end());
    return std::vector{counts[0] + 0, counts[1] + 0, counts[199] + 0};
  };
  const std::byte high{199};
  CHECK(counts_of(std::vector{high, high, std::byte{0}}, false) == std::vector{1, 0, 1});
  CHECK(counts_of(std::vector{true, true, false}, 0.0F) == std::vector<float>{1, 2, 0});
#if CUPOLA_INT128
  const std::vector<__int128_t> wide = {(__int128_t{1} << 64) + 1, -(__int128_t{1} << 64), 199};
  CHECK(counts_of(wide, 0) == std::vector{0, 0, 1});
#endif
}

TEST_CASE("a table too large for its binning is refused") {
  using cupola::detail::make_binning;
  constexpr std::size_t bins = (std::size_t{1} << 31) + 1;
  CHECK_THROWS_AS(make_binning<int>("test", {}, bins), std::invalid_argument);
  CHECK_THROWS_AS(make_binning<float>("test", cupola::even_bins(0, 1), bins),
                  std::invalid_argument);
  CHECK(make_binning<unsigned>("test", {}, bins)(1U << 31) == bins - 1);
}

TEST_CASE("many halves in one bin are summed accurately") {
  const std::vector<char> indices(3'000'000);
  const std::vector<__half> values(indices.size(), __float2half(0.01F));
  __half sum{};
  cupola::reduce_by_index(cupola::seq, indices.begin(), indices.end(), values.begin(), &sum,
                          &sum + 1, 0);
  CHECK(__half2float(sum) == __half2float(__float2half(3e6F * __half2float(values[0]))));
}

TEST_CASE("par sums by index to the bits of seq on any number of threads") {
  for (const std::size_t bins : {3U, 1000U, 50'000U}) {
    const auto indices = draw_indices<int>(400'000, bins, spread::zipf, 0);
    const std::vector<float> values = noise(3 * indices.size());
    std::vector<float> expected(4 * bins);
    sum_rows(cupola::seq, indices, values, bins, expected);
    for (const int threads : {1, 2, 5, 16}) {
      std::vector<float> out(expected.size());
      on_threads(threads, [&] { sum_rows(cupola::par, indices, values, bins, out); });
      CHECK(same_bits(out, expected));
    }
  }
}

TEMPLATE_LIST_TEST_CASE("a failed allocation comes before anything is written by index", "",
                        back_ends) {
  for (const std::size_t bins : {3U, 50'000U}) {
    const auto indices = draw_indices<int>(300'000, bins, spread::even, 0);
    const std::vector<float> values(32 * indices.size(), 1);
    const std::vector<float> before(33 * bins, 9);
    std::vector<float> out = before;
    const auto succeeds_with = [&](std::size_t allocations) {
      return TestType::run([&](auto where) {
        allocated_bytes = 0;
        allocations_left = allocations;
        try {
          sum_rows(where, indices, values, bins, out);
        } catch (const std::bad_alloc&) {
          return false;
        }
        allocations_left = SIZE_MAX;
        return true;
      });
    };
    std::size_t allocations = 0;
    for (; !succeeds_with(allocations); ++allocations) REQUIRE((out == before));
    CHECK(allocations != 0);
    CHECK(allocated_bytes < sizeof(float) * (3 * out.size() + values.size() / 8));
  }
}

TEST_CASE("strings may be moved from a deque, beside an output of bits") {
  for (const std::size_t bins : {5U, 30'000U}) {
    const auto indices = draw_indices<int>(60'000, bins, spread::with_strays, 0);
    const std::deque<int> index_deque(indices.begin(), indices.end());
    std::vector<std::string> words;
    std::vector<bool> bits;
    for (const int value : small_values<int>(indices.size(), 1)) {
      words.push_back(std::to_string(value));
      bits.push_back(value > 0);
    }
    std::deque<std::string> movable(words.begin(), words.end());
    std::deque<std::string> texts(bins);
    std::vector<bool> parities(bins, true);
    const auto out = cupola::columns(texts.begin(), parities.begin());
    on_threads(4, [&] {
      cupola::reduce_by_index(
          cupola::par, index_deque.begin(), index_deque.end(),
          cupola::columns(std::make_move_iterator(movable.begin()), bits.cbegin()), out,
          out + static_cast<std::ptrdiff_t>(bins), cupola::columns(">", cupola::from_output),
          cupola::columns(std::plus<>{}, std::not_equal_to<>{}));
    });
    const std::vector<std::string> inits(bins, ">");
    CHECK((std::vector(texts.begin(), texts.end()) ==
           plain_scatter(indices, words, inits, std::plus<>{}).table));
    const std::vector<int> flags(bits.begin(), bits.end());
    CHECK((std::vector<int>(parities.begin(), parities.end()) ==
           plain_scatter(indices, flags, std::vector(bins, 1), std::not_equal_to<>{}).table));
  }
}

}  // namespace grouped_test
