#pragma once

// Conformance: reduce_by_index. See harness.hpp.

#include "grouped/harness.hpp"
#include "grouped/indices.hpp"

#include <cupola/reduce_by_index.hpp>

#include <cmath>
#include <limits>
#include <stdexcept>

namespace grouped_test {

/// reduce_by_index, into a table that `held` these values.
template <class BackEnd, class Index, class Value, class Out, class... Rest>
tabled<Out> scatter(const std::vector<Index>& indices, const std::vector<Value>& values,
                    const std::vector<Out>& held, std::uint64_t seed, Rest... rest) {
  guarded<BackEnd, Index> indices_in(indices, seed);
  guarded<BackEnd, Value> values_in(values, seed >> 4);
  guarded<BackEnd, Out> out(held, seed >> 8);
  const std::size_t left_out = BackEnd::run([&](auto where) {
    return cupola::reduce_by_index(where, indices_in.cbegin(), indices_in.cend(),
                                   values_in.cbegin(), out.begin(), out.end(), rest...);
  });
  return {out.read(), left_out};
}

/// The same for rows of `width` elements, which have gaps between them if `seed` is odd.
template <class BackEnd, class Index, class Value, class Out, class... Rest>
tabled<Out> scatter_rows(const std::vector<Index>& indices, const std::vector<Value>& values,
                         std::size_t bins, std::size_t width, Out held, std::uint64_t seed,
                         Rest... rest) {
  const std::size_t in_stride = width + seed % 2 * 3;
  const std::size_t out_stride = width + seed % 2;
  std::vector<Value> spaced(indices.size() * in_stride);
  for (std::size_t i = 0; i < values.size(); ++i) {
    spaced[i / width * in_stride + i % width] = values[i];
  }
  guarded<BackEnd, Index> indices_in(indices, seed);
  guarded<BackEnd, Value> values_in(spaced, seed >> 4);
  guarded<BackEnd, Out> out(std::vector<Out>(bins * out_stride, held), seed >> 8);
  const auto table = cupola::rows(out.begin(), width, out_stride);
  tabled<Out> result;
  result.left_out = BackEnd::run([&](auto where) {
    return cupola::reduce_by_index(where, indices_in.cbegin(), indices_in.cend(),
                                   cupola::rows(values_in.cbegin(), width, in_stride), table,
                                   table + static_cast<std::ptrdiff_t>(bins), rest...);
  });
  std::vector<Out> gaps;
  const std::vector<Out> written = out.read();
  for (std::size_t i = 0; i < written.size(); ++i) {
    (i % out_stride < width ? result.table : gaps).push_back(written[i]);
  }
  REQUIRE(same_bits(gaps, std::vector<Out>(gaps.size(), held)));
  return result;
}

template <class BackEnd, class Index, class Value, class Out>
void check_scatter(const std::vector<Index>& indices, std::size_t bins, std::uint64_t seed) {
  const auto values = small_values<Value>(indices.size(), seed);
  REQUIRE((scatter<BackEnd>(indices, values, std::vector<Out>(bins, 99), seed, 7) ==
           plain_scatter(indices, values, std::vector<Out>(bins, 7), std::plus<>{})));
}

TEMPLATE_LIST_TEST_CASE("sums by index match a plain loop", "", back_ends) {
  TestType::prepare();
  for_each_spread<int>(many_tables(), check_scatter<TestType, int, float, float>);
  for_each_spread<std::int64_t>(many_tables(),
                                check_scatter<TestType, std::int64_t, std::int8_t, std::int16_t>);
  for_each_spread<std::int8_t>(few_tables(), check_scatter<TestType, std::int8_t, double, double>);
}

/// A stretch for each item, which has its place among the items of its bin.
template <class Index>
std::vector<stretch> ranks_in_bins(const std::vector<Index>& indices, std::size_t bins) {
  std::vector<int> counts(bins);
  std::vector<stretch> values(indices.size(), stretch(-2, 0, 0));
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (!is_in_table(indices[i], bins)) continue;
    const int rank = counts[static_cast<std::size_t>(indices[i])]++;
    values[i] = stretch(static_cast<int>(indices[i]), rank, rank + 1);
  }
  return values;
}

TEMPLATE_LIST_TEST_CASE("reduce_by_index joins init and one bin's values, in order", "",
                        back_ends) {
  TestType::prepare();
  witness<TestType> order;
  const auto results = [&](const std::vector<unsigned>& indices, const std::vector<stretch>& values,
                           std::size_t bins, std::uint64_t seed) {
    return scatter<TestType>(indices, values, std::vector<stretch>(bins, stretch(-3, 0, 0)), seed,
                             stretch::init(), order.op());
  };
  for_each_spread<unsigned>(many_tables(), [&](const auto& indices, auto bins, auto seed) {
    const auto values = ranks_in_bins(indices, bins);
    const std::vector<stretch> inits(bins, stretch::init());
    REQUIRE((results(indices, values, bins, seed) ==
             plain_scatter(indices, values, inits, concatenate{})));
    REQUIRE_FALSE(order.objects());
  });

  // The control.
  results({0, 0}, {stretch(0, 1, 2), stretch(0, 0, 1)}, 1, 0);
  CHECK(order.objects());
}

TEMPLATE_LIST_TEST_CASE("reduce_by_index sums rows of any width", "", back_ends) {
  TestType::prepare();
  for (const std::size_t width : {1U, 3U, 32U, 129U, 4100U}) {
    CAPTURE(width);
    const std::size_t size = 200'000 / width + 50;
    const auto check = [&](const std::vector<int>& indices, std::size_t bins, std::uint64_t seed) {
      const auto values = small_values<float>(indices.size() * width, seed);
      const std::vector<float> inits(bins * width, 7);
      REQUIRE((scatter_rows<TestType>(indices, values, bins, width, 99.0F, seed, 7) ==
               plain_scatter(indices, values, inits, std::plus<>{}, width)));
    };
    for_each_spread<int>({{0, 2}, {3, 0}, {size, 3}, {size, size / 9}, {size / 8, size}}, check);
  }
}

TEMPLATE_LIST_TEST_CASE("narrow rows by index go on from the output, in sums and minima", "",
                        back_ends) {
  TestType::prepare();
  for_each_spread<int>(few_tables(), [](const auto& indices, auto bins, auto seed) {
    const std::size_t width = 1 + (indices.size() + seed) % 13;
    const auto values = small_values<float>(indices.size() * width, seed);
    const std::vector<float> held(bins * width, 1);
    const auto check = [&](auto op) {
      REQUIRE((scatter_rows<TestType>(indices, values, bins, width, 1.0F, seed, cupola::from_output,
                                      op) == plain_scatter(indices, values, held, op, width)));
    };
    check(std::plus<>{});
    check(cupola::minimum{});
  });
}

TEMPLATE_LIST_TEST_CASE("each column by index has its own operator, and may go on from the output",
                        "", back_ends) {
  TestType::prepare();
  witness<TestType> order;
  using cupola::columns;
  for_each_spread<std::uint16_t>(few_tables(), [&](const auto& indices, auto bins, auto seed) {
    const auto pairs = small_values<int>(2 * indices.size(), seed);
    const auto amounts = small_values<float>(indices.size(), seed + 1);
    const auto ranks = ranks_in_bins(indices, bins);
    const auto highs = small_values<int>(2 * bins, seed + 2);
    const std::vector<stretch> inits(bins, stretch::init());
    guarded<TestType, std::uint16_t> indices_in(indices, seed);
    guarded<TestType, int> pairs_in(pairs, seed >> 4);
    guarded<TestType, float> amounts_in(amounts, seed >> 8);
    guarded<TestType, stretch> ranks_in(ranks);
    guarded<TestType, int> highs_out(highs, seed >> 12);
    guarded<TestType, float> sums_out(bins, seed >> 16);
    guarded<TestType, stretch> ranks_out(inits);
    const auto out =
        columns(sums_out.begin(), cupola::rows(highs_out.begin(), 2), ranks_out.begin());
    const std::size_t left_out = TestType::run([&](auto where) {
      return cupola::reduce_by_index(
          where, indices_in.cbegin(), indices_in.cend(),
          columns(amounts_in.cbegin(), cupola::rows(pairs_in.cbegin(), 2), ranks_in.cbegin()), out,
          out + static_cast<std::ptrdiff_t>(bins),
          columns(7, cupola::from_output, cupola::from_output),
          columns(std::plus<>{}, cupola::maximum{}, order.op()));
    });
    const auto sums = plain_scatter(indices, amounts, std::vector<float>(bins, 7), std::plus<>{});
    REQUIRE(left_out == sums.left_out);
    REQUIRE((sums_out.read() == sums.table));
    REQUIRE((highs_out.read() == plain_scatter(indices, pairs, highs, cupola::maximum{}, 2).table));
    REQUIRE((ranks_out.read() == plain_scatter(indices, ranks, inits, concatenate{}).table));
    REQUIRE_FALSE(order.objects());
  });
}

TEMPLATE_LIST_TEST_CASE("from_output adds to each bin, and leaves empty ones as they are", "",
                        back_ends) {
  TestType::prepare();
  for_each_spread<int>(few_tables(), [](const auto& indices, auto bins, auto seed) {
    const auto values = small_values<float>(indices.size(), seed);
    auto held = small_values<double>(bins, seed + 1);
    for (double& each : held) each = each < 0 ? -0.0 : each + 0x1p-25;  // too fine for a float
    REQUIRE(same_bits(scatter<TestType>(indices, values, held, seed, cupola::from_output).table,
                      plain_scatter(indices, values, held, std::plus<>{}).table));
  });
}

/// Whether the floats are the same, if all NaNs count as one and -0 differs from +0.
template <class Float>
bool same_floats(const std::vector<Float>& a, const std::vector<Float>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](Float x, Float y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  });
}

/// Zeros, infinities, NaN and a few numbers. The items of a bin have only some of these kinds.
template <class Float, class Index>
std::vector<Float> special_values(const std::vector<Index>& indices, std::uint64_t seed) {
  const Float infinity = std::numeric_limits<Float>::infinity();
  const Float nan = std::numeric_limits<Float>::quiet_NaN();
  const Float kinds[] = {-Float{0}, 0, nan, -nan, infinity, -infinity, 1, -1};
  std::minstd_rand random(static_cast<unsigned>(seed));
  std::vector<Float> values(indices.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = kinds[static_cast<std::size_t>(indices[i]) >> 3 * (random() % 2) & 7];
  }
  return values;
}

TEMPLATE_LIST_TEST_CASE("minima and maxima by index prefer a number to NaN, and rank -0 first", "",
                        back_ends) {
  TestType::prepare();
  for_each_spread<int>(few_tables(), [](const auto& indices, auto bins, auto seed) {
    const cupola::minimum lower;
    const cupola::maximum higher;
    for (const auto& values : {special_values<float>(indices, seed), noise(indices.size())}) {
      for (const float init : {NAN, 0.5F}) {
        const std::vector<float> inits(bins, init);
        const auto lows = scatter<TestType>(indices, values, noise(bins), seed, init, lower);
        REQUIRE(same_floats(lows.table, plain_scatter(indices, values, inits, lower).table));
      }
      const std::vector<double> wide(values.begin(), values.end());
      std::vector<double> held(bins, NAN);
      for (std::size_t bin = 2; bin < bins; bin += 5) held[bin] = -0.0;
      const auto highs = scatter<TestType>(indices, wide, held, seed, cupola::from_output, higher);
      REQUIRE(same_floats(highs.table, plain_scatter(indices, wide, held, higher).table));
    }
  });
}

TEMPLATE_LIST_TEST_CASE("infinities, NaN and -0 act in a sum by index as in a plain one", "",
                        back_ends) {
  TestType::prepare();
  for_each_spread<int>(few_tables(), [](const auto& indices, auto bins, auto seed) {
    const auto values = special_values<float>(indices, seed);
    for (const float init : {0.0F, -0.0F}) {
      const std::vector<float> inits(bins, init);
      REQUIRE(same_floats(scatter<TestType>(indices, values, noise(bins), seed, init).table,
                          plain_scatter(indices, values, inits, std::plus<>{}).table));
      const std::vector<double> wide(values.begin(), values.end());
      const std::vector<double> wide_inits(bins, init);
      REQUIRE(same_floats(scatter<TestType>(indices, wide, wide_inits, seed, init).table,
                          plain_scatter(indices, wide, wide_inits, std::plus<>{}).table));
    }
  });
}

/// Whether each sum is within 1e-5 times the sum of its terms' absolute values, or 1e-13 for
/// doubles.
template <class Float>
bool are_accurate(const std::vector<Float>& sums, const std::vector<int>& indices,
                  const std::vector<Float>& values, std::size_t width = 1) {
  const std::vector<long double> zeros(sums.size());
  const auto add_size = [](long double sum, long double value) { return sum + std::abs(value); };
  const auto exact = plain_scatter(indices, values, zeros, std::plus<>{}, width).table;
  const auto sizes = plain_scatter(indices, values, zeros, add_size, width).table;
  const double tolerance = sizeof(Float) == 4 ? 1e-5 : 1e-13;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (!(std::abs(sums[i] - exact[i]) <= tolerance * sizes[i])) return false;
  }
  return true;
}

enum class terms { mixed_sizes, a_size_for_each_bin, cancelling, subnormal, tenths, after_a_giant };

inline std::vector<float> hard_terms(terms kind, const std::vector<int>& indices,
                                     std::size_t width) {
  std::mt19937 random(43);
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  const auto around = [&](int exponent) {
    return std::ldexp(static_cast<float>(below(1 << 24) - (1 << 23)), exponent - 23);
  };
  const auto term = [&](std::size_t item) {
    switch (kind) {
      case terms::mixed_sizes:  // the largest are rare enough for no sum to overflow
        return around(item % 4096 == 0 ? 120 : below(250) - 140);
      case terms::a_size_for_each_bin:
        return around(indices[item] % 241 * 97 % 241 - 140);
      case terms::cancelling:
        return below(8) == 0 ? around(0) : item % 2 == 0 ? 0x1p30F : -0x1p30F;
      case terms::subnormal:
        return around(-140);
      case terms::tenths:
        return 0.1F;
      default:  // a float sum would lose each of the small ones
        return item < 4 ? 1 : 0x1p-25F;
    }
  };
  std::vector<float> values(indices.size() * width);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = term(i / width);
  return values;
}

TEMPLATE_LIST_TEST_CASE("float sums by index are accurate, and repeat bit for bit", "", back_ends) {
  TestType::prepare();
  const auto check = [](table_case each, spread how, std::size_t width, terms kind) {
    CAPTURE(each.size, each.bins, how, width, kind);
    const auto indices = draw_indices<int>(each.size, each.bins, how, 1);
    const auto values = hard_terms(kind, indices, width);
    const auto sums = [&] {
      if (width != 1) return scatter_rows<TestType>(indices, values, each.bins, width, 9.0F, 0, 0);
      return scatter<TestType>(indices, values, std::vector<float>(each.bins, 9), 0, 0);
    };
    const std::vector<float> first = sums().table;
    REQUIRE(are_accurate(first, indices, values, width));
    for (int call = 0; call < 2; ++call) REQUIRE(same_bits(sums().table, first));
  };
  for (const terms kind : {terms::mixed_sizes, terms::a_size_for_each_bin, terms::cancelling,
                           terms::subnormal, terms::tenths, terms::after_a_giant}) {
    for (const std::size_t bins : {6U, 1500U, 40'000U, 1'000'000U}) {
      for (const spread how : {spread::even, spread::zipf}) check({300'000, bins}, how, 1, kind);
    }
    check({3'000'000, 3}, spread::hot_bin, 1, kind);
    check({300'000, 2}, spread::hot_bin, 3, kind);
    check({30'000, 500}, spread::zipf, 32, kind);
  }

  // The control.
  const std::vector<int> one_bin(300'000);
  const auto tenths = hard_terms(terms::tenths, one_bin, 1);
  const auto plain = plain_scatter(one_bin, tenths, std::vector<float>(1), std::plus<>{});
  CHECK_FALSE(are_accurate(plain.table, one_bin, tenths));
}

TEMPLATE_LIST_TEST_CASE("double sums by index repeat bit for bit", "", back_ends) {
  TestType::prepare();
  const auto indices = draw_indices<std::int8_t>(500'000, 100, spread::zipf, 0);
  std::vector<double> values;
  for (const float value : noise(indices.size())) values.push_back(value / 3.0);
  const auto sums = [&] { return scatter<TestType>(indices, values, std::vector(100, 9.0), 0, 0); };
  const std::vector<double> first = sums().table;
  for (int call = 1; call < 10; ++call) CHECK(same_bits(sums().table, first));
}

TEMPLATE_LIST_TEST_CASE("reduce_by_index refuses bad arguments before it writes", "", back_ends) {
  TestType::prepare();
  guarded<TestType, int> indices(std::vector<int>{0, 1, 0, 1});
  const std::vector<float> before(8, 1);
  guarded<TestType, float> memory(before);
  const auto call = [&](const int* first, const int* last, int out_first, int out_last,
                        double init = 0) {
    return TestType::run([&](auto where) {
      return cupola::reduce_by_index(where, first, last, memory.cbegin() + 2,
                                     memory.begin() + out_first, memory.begin() + out_last, init);
    });
  };
  CHECK_THROWS_AS(call(indices.cend(), indices.cbegin(), 0, 2), std::invalid_argument);
  CHECK_THROWS_AS(call(indices.cbegin(), indices.cend(), 2, 0), std::invalid_argument);
  CHECK_THROWS_AS(call(indices.cbegin(), indices.cend(), 0, 2, 1e300), std::invalid_argument);
  for (const int out : {1, 2, 5}) {
    CHECK_THROWS_AS(call(indices.cbegin(), indices.cend(), out, out + 2), std::invalid_argument);
  }
  CHECK(memory.read() == before);
  CHECK(call(indices.cbegin(), indices.cend(), 0, 2) == 0);
}

}  // namespace grouped_test
