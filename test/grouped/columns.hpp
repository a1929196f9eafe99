#pragma once

// Conformance: several columns in one call, and `minimum` and `maximum`. See harness.hpp.

#include "grouped/harness.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

namespace grouped_test {

using cupola::columns;

inline constexpr auto lesser = [](auto a, auto b) { return std::min(a, b); };
inline constexpr auto greater = [](auto a, auto b) { return std::max(a, b); };

TEMPLATE_LIST_TEST_CASE("each column has its own types and operator", "", back_ends) {
  TestType::prepare();
  witness<TestType> order;
  for_many_inputs<TestType, int, double>([&](const std::vector<int>& keys, std::uint64_t seed) {
    const bounds groups = bounds_of(keys);
    const std::size_t count = groups.size() - 1;
    const auto bytes = small_values<std::int8_t>(keys.size(), seed);
    const auto prices = small_values<double>(keys.size(), seed + 2);
    const auto parts = stretches(groups);
    guarded<TestType, int> keys_in(keys, seed);
    guarded<TestType, std::int8_t> bytes_in(bytes, seed >> 4);
    guarded<TestType, double> prices_in(prices, seed >> 8);
    guarded<TestType, stretch> parts_in(parts, seed >> 12);
    guarded<TestType, int> keys_out(count, seed >> 16);
    guarded<TestType, std::int64_t> sums(count, seed >> 20);
    guarded<TestType, double> lows(count, seed >> 24);
    guarded<TestType, stretch> joined(count, seed >> 28);
    const auto ends = TestType::run([&](auto where) {
      return cupola::reduce_by_key(
          where, keys_in.cbegin(), keys_in.cend(),
          columns(bytes_in.cbegin(), prices_in.cbegin(), parts_in.cbegin()), keys_out.begin(),
          columns(sums.begin(), lows.begin(), joined.begin()), {},
          columns(std::plus<>{}, cupola::minimum{}, order.op()));
    });
    const auto [sums_end, lows_end, joined_end] = ends.second;
    REQUIRE((sums_end == sums.end() && lows_end == lows.end() && joined_end == joined.end()));
    REQUIRE((keys_out.read() == first_keys(keys)));
    REQUIRE((sums.read() == plain_reduce<std::int64_t>(groups, bytes, std::plus<>{})));
    REQUIRE((lows.read() == plain_reduce<double>(groups, prices, lesser)));
    REQUIRE((joined.read() == plain_reduce<stretch>(groups, parts, concatenate{})));
    REQUIRE_FALSE(order.objects());
  });
}

TEMPLATE_LIST_TEST_CASE("one input serves columns that each have their own init", "", back_ends) {
  TestType::prepare();
  for_many_segments(100'000, [](const bounds& groups, std::uint64_t seed) {
    const auto values = small_values<std::int16_t>(groups.back(), seed);
    guarded<TestType, int> offsets(as_offsets<int>(groups), seed);
    guarded<TestType, std::int16_t> in(values, seed >> 4);
    guarded<TestType, int> sums(std::vector<int>(groups.size() - 1, 5), seed >> 8);
    guarded<TestType, std::int16_t> highs(groups.size() - 1, seed >> 12);
    TestType::run([&](auto where) {
      cupola::segmented_reduce(where, offsets.cbegin(), offsets.cend(), in.cbegin(), in.cend(),
                               columns(sums.begin(), highs.begin()),
                               columns(cupola::from_output, -20),
                               columns(std::plus<>{}, cupola::maximum{}));
    });
    REQUIRE((sums.read() == plain_reduce<int>(groups, values, std::plus<>{}, 5)));
    REQUIRE((highs.read() == plain_reduce<int, std::int16_t>(groups, values, greater, -20)));
  });
}

TEMPLATE_LIST_TEST_CASE("one operator and init serve all columns, rows among them", "", back_ends) {
  TestType::prepare();
  constexpr std::size_t width = 5;
  for_many_segments(30'000, [&](const bounds& groups, std::uint64_t seed) {
    const std::size_t count = groups.size() - 1;
    const auto matrix = small_values<float>(groups.back() * width, seed);
    const auto weights = small_values<int>(groups.back(), seed + 2);
    guarded<TestType, int> offsets(as_offsets<int>(groups), seed);
    guarded<TestType, float> matrix_in(matrix, seed >> 4);
    guarded<TestType, int> weights_in(weights, seed >> 8);
    guarded<TestType, float> matrix_out(count * width, seed >> 12);
    guarded<TestType, int> weights_out(count, seed >> 16);
    const auto in = columns(cupola::rows(matrix_in.cbegin(), width), weights_in.cbegin());
    TestType::run([&](auto where) {
      cupola::segmented_reduce(
          where, offsets.cbegin(), offsets.cend(), in,
          in + static_cast<std::ptrdiff_t>(groups.back()),
          columns(cupola::rows(matrix_out.begin(), width), weights_out.begin()), 2);
    });
    REQUIRE((matrix_out.read() == plain_reduce<float>(groups, matrix, std::plus<>{}, 2.0F, width)));
    REQUIRE((weights_out.read() == plain_reduce<int>(groups, weights, std::plus<>{}, 2)));
  });
}

TEMPLATE_LIST_TEST_CASE("rows and plain columns share their keys", "", back_ends) {
  TestType::prepare();
  constexpr std::size_t width = 19;
  for_many_keys<int>({0, 1, 20'000}, [&](const std::vector<int>& keys, std::uint64_t seed) {
    const bounds groups = bounds_of(keys);
    const std::size_t count = groups.size() - 1;
    const auto matrix = small_values<float>(keys.size() * width, seed);
    const auto weights = small_values<int>(keys.size(), seed + 2);
    guarded<TestType, int> keys_in(keys, seed);
    guarded<TestType, int> weights_in(weights, seed >> 4);
    guarded<TestType, float> matrix_in(matrix, seed >> 8);
    guarded<TestType, int> keys_out(count, seed >> 12);
    guarded<TestType, int> weights_out(count, seed >> 16);
    guarded<TestType, float> matrix_out(count * width, seed >> 20);
    TestType::run([&](auto where) {
      cupola::reduce_by_key(where, keys_in.cbegin(), keys_in.cend(),
                            columns(weights_in.cbegin(), cupola::rows(matrix_in.cbegin(), width)),
                            keys_out.begin(),
                            columns(weights_out.begin(), cupola::rows(matrix_out.begin(), width)));
    });
    REQUIRE((keys_out.read() == first_keys(keys)));
    REQUIRE((weights_out.read() == plain_reduce<int>(groups, weights, std::plus<>{})));
    REQUIRE((matrix_out.read() == plain_reduce<float>(groups, matrix, std::plus<>{}, {}, width)));
  });
}

/// The minimum and the maximum of each run of `length` values, into `lows` and `highs`.
template <class BackEnd>
void find_extremes(const std::vector<float>& values, std::size_t length, float* lows,
                   float* highs) {
  std::vector<int> keys(values.size());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<int>(i / length);
  guarded<BackEnd, int> keys_in(keys);
  guarded<BackEnd, float> in(values);
  guarded<BackEnd, int> keys_out(values.size() / length);
  BackEnd::run([&](auto where) {
    cupola::reduce_by_key(where, keys_in.cbegin(), keys_in.cend(), in.cbegin(), keys_out.begin(),
                          columns(lows, highs), {}, columns(cupola::minimum{}, cupola::maximum{}));
  });
}

TEMPLATE_LIST_TEST_CASE("minimum and maximum prefer a number to NaN, and rank -0 below +0", "",
                        back_ends) {
  TestType::prepare();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  // In each run, all values but one are `usual`.
  struct example {
    float usual, odd, low, high;
  };
  const example examples[] = {{NAN, 3, 3, 3},
                              {3, NAN, 3, 3},
                              {0.0F, -0.0F, -0.0F, 0.0F},
                              {-0.0F, 0.0F, -0.0F, 0.0F},
                              {-NAN, -infinity, -infinity, -infinity},
                              {NAN, infinity, infinity, infinity},
                              {-2, -3, -3, -2},
                              {NAN, NAN, NAN, NAN}};
  for (const example& each : examples) {
    for (const std::size_t length : {2U, 3U, 70U, 5000U}) {
      CAPTURE(each.usual, each.odd, length);
      constexpr std::size_t count = 70;
      std::vector<float> values(count * length, each.usual);
      for (std::size_t run = 0; run < count; ++run)
        values[run * length + run * 71 % length] = each.odd;
      guarded<TestType, float> lows(count);
      guarded<TestType, float> highs(count);
      find_extremes<TestType>(values, length, lows.begin(), highs.begin());
      const auto all_are = [](const std::vector<float>& found, float expected) {
        return std::isnan(expected)
                   ? std::all_of(found.begin(), found.end(), [](float x) { return std::isnan(x); })
                   : same_bits(found, std::vector<float>(found.size(), expected));
      };
      CHECK(all_are(lows.read(), each.low));
      CHECK(all_are(highs.read(), each.high));
    }
  }
}

TEMPLATE_LIST_TEST_CASE("two columns cannot share an output", "", back_ends) {
  TestType::prepare();
  guarded<TestType, float> out(1);
  CHECK_THROWS_AS(find_extremes<TestType>({1, 2}, 2, out.begin(), out.begin()),
                  std::invalid_argument);
}

}  // namespace grouped_test
