#pragma once

// Conformance: histogram and even_bins. See harness.hpp.

#include "grouped/exact_bins.hpp"
#include "grouped/harness.hpp"
#include "grouped/indices.hpp"

#include <cupola/reduce_by_index.hpp>

#include <cmath>
#include <limits>
#include <stdexcept>

namespace grouped_test {

/// histogram, into counts that `held` these values.
template <class BackEnd, class Sample, class Count, class... Rest>
tabled<Count> count_samples(const std::vector<Sample>& samples, const std::vector<Count>& held,
                            std::uint64_t seed, Rest... rest) {
  guarded<BackEnd, Sample> samples_in(samples, seed);
  guarded<BackEnd, Count> counts(held, seed >> 4);
  const std::size_t left_out = BackEnd::run([&](auto where) {
    return cupola::histogram(where, samples_in.cbegin(), samples_in.cend(), counts.begin(),
                             counts.end(), rest...);
  });
  return {counts.read(), left_out};
}

template <class Index, class Count>
tabled<Count> plain_counts(const std::vector<Index>& indices, const std::vector<Count>& held) {
  return plain_scatter(indices, indices, held, [](Count count, Count /*sample*/) {
    return count == std::numeric_limits<Count>::max() ? count : count + 1;
  });
}

template <class BackEnd, class Sample, class Count>
void check_counts(const std::vector<Sample>& samples, std::size_t bins, std::uint64_t seed) {
  REQUIRE((count_samples<BackEnd>(samples, std::vector<Count>(bins, 99), seed) ==
           plain_counts(samples, std::vector<Count>(bins))));
}

TEMPLATE_LIST_TEST_CASE("a histogram matches a plain loop, and its counts saturate", "",
                        back_ends) {
  TestType::prepare();
  for_each_spread<int>(many_tables(), check_counts<TestType, int, unsigned>);
  for_each_spread<int>({{5'000'011, 300}, {5'000'000, 300'000}},
                       check_counts<TestType, int, unsigned>);
  for_each_spread<std::uint64_t>(many_tables(),
                                 check_counts<TestType, std::uint64_t, std::uint8_t>);
  for (const std::size_t size : {254U, 255U, 256U, 65'536U}) {
    check_counts<TestType, std::uint64_t, std::uint8_t>(std::vector<std::uint64_t>(size, 1), 3, 16);
  }
}

TEMPLATE_LIST_TEST_CASE("a histogram takes char as unsigned", "", back_ends) {
  TestType::prepare();
  for_each_spread<unsigned char>(many_tables(), [](const auto& bytes, auto bins, auto seed) {
    const std::vector<char> text(bytes.begin(), bytes.end());
    const std::vector<std::uint64_t> zeros(std::min<std::size_t>(bins, 5000));
    REQUIRE((count_samples<TestType>(text, zeros, seed) == plain_counts(bytes, zeros)));
  });
}

TEMPLATE_LIST_TEST_CASE("from_output adds to a histogram's counts, up to their largest value", "",
                        back_ends) {
  TestType::prepare();
  for_each_spread<std::int16_t>(few_tables(), [](const auto& samples, auto bins, auto seed) {
    const std::int16_t starts[] = {INT16_MIN, 0, INT16_MAX - 20, -1, INT16_MAX};
    std::vector<std::int16_t> held(bins);
    for (std::size_t bin = 0; bin < bins; ++bin) held[bin] = starts[bin % 5];
    REQUIRE((count_samples<TestType>(samples, held, seed, cupola::from_output) ==
             plain_counts(samples, held)));
  });
}

/// Each sample comes a different number of times from its neighbours, so no two errors cancel.
template <class BackEnd, class Sample, class Low, class High, class... FromOutput>
void check_even_bins(Low low, High high, FromOutput... init) {
  for (const std::int64_t bins : {0, 1, 3, 10, 256, 1000, 300'007}) {
    CAPTURE(low, high, bins);
    const exact_bins exact{static_cast<long double>(low), static_cast<long double>(high), bins};
    std::vector<Sample> samples;
    std::vector<std::int64_t> indices;
    std::size_t times = 0;
    for (const Sample sample : exact.hard_samples<Sample>()) {
      times = times % 5 + 1;
      samples.insert(samples.end(), times, sample);
      indices.insert(indices.end(), times, exact(static_cast<long double>(sample)));
    }
    const std::vector<unsigned> held(static_cast<std::size_t>(bins), 9 * sizeof...(init));
    REQUIRE((count_samples<BackEnd>(samples, held, times, cupola::even_bins(low, high), init...) ==
             plain_counts(indices, held)));
  }
}

TEMPLATE_LIST_TEST_CASE("even_bins puts floats where exact arithmetic does", "", back_ends) {
  TestType::prepare();
  for_each_float_range([](auto low, auto high) {
    check_even_bins<TestType, float>(low, high);
    check_even_bins<TestType, double>(low, high, cupola::from_output);
  });
}

TEMPLATE_LIST_TEST_CASE("even_bins puts integers where exact arithmetic does", "", back_ends) {
  TestType::prepare();
  for_each_integer_range([](auto low, auto high) {
    check_even_bins<TestType, std::uint8_t>(low, high);
    check_even_bins<TestType, std::int64_t>(low, high);
  });
}

TEMPLATE_LIST_TEST_CASE("histogram refuses bad arguments before it writes", "", back_ends) {
  TestType::prepare();
  const std::vector<unsigned> before(8, 1);
  guarded<TestType, unsigned> memory(before);
  const auto refuses = [&](const auto* first, const auto* last, int counts_first, int counts_last,
                           auto... bins) {
    try {
      TestType::run([&](auto where) {
        cupola::histogram(where, first, last, memory.begin() + counts_first,
                          memory.begin() + counts_last, bins...);
      });
    } catch (const std::invalid_argument&) {
      return memory.read() == before;
    }
    return false;
  };
  const auto* const ints = reinterpret_cast<const int*>(memory.cbegin());
  const auto* const floats = reinterpret_cast<const float*>(memory.cbegin());
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(memory.cbegin());
  CHECK(refuses(ints + 4, ints, 4, 8));
  CHECK(refuses(ints, ints + 4, 8, 4));
  CHECK(refuses(ints, ints + 4, 3, 8));
  for (const double high : {1.0, 0.0, double{NAN}, HUGE_VAL}) {
    CAPTURE(high);
    CHECK(refuses(floats, floats + 4, 4, 8, cupola::even_bins(1, high)));
    CHECK(refuses(bytes, bytes + 4, 4, 8, cupola::even_bins(1, high)));
  }
  CHECK(refuses(floats, floats + 4, 4, 8, cupola::even_bins(0, INT64_MAX)));
  CHECK(refuses(bytes, bytes + 4, 4, 8, cupola::even_bins(1e-30, 1)));
  CHECK_FALSE(refuses(floats, floats + 4, 4, 8, cupola::even_bins(0, 1)));
}

}  // namespace grouped_test
