#pragma once

// The GPU's float sums by index, on terms that take each path through a table: all in the window of
// exponents, a few outside it, more than the list holds, and so many that the sample sees them.

#include "grouped/reduce_by_index.hpp"

#include <numeric>

namespace grouped_test {

template <class Float>
class float_terms {
  using limits = std::numeric_limits<Float>;

 public:
  /// With all its digits in use, and either sign.
  Float around(int exponent) {
    const auto size = std::ldexp(std::uniform_real_distribution<Float>(1, 2)(random_), exponent);
    return below(2) == 0 ? size : -size;
  }

  /// Of any size, subnormal included, that no sum overflows from.
  Float any() {
    constexpr int least = limits::min_exponent - limits::digits;
    return around(least + below(limits::max_exponent - 24 - least));
  }

  /// One in `rarity` is of any size, and the others are within a few exponents of `usual`.
  std::vector<Float> draw(std::size_t size, int usual, int rarity) {
    std::vector<Float> values(size);
    for (Float& value : values) value = below(rarity) == 0 ? any() : around(usual - below(8));
    return values;
  }

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

 private:
  std::mt19937_64 random_{47};
};

template <class Float>
std::vector<Float> sums_of(const std::vector<int>& indices, const std::vector<Float>& values,
                           std::size_t bins, std::uint64_t seed = 0) {
  return scatter<on_each_card>(indices, values, std::vector<Float>(bins, 9), seed, -Float{0}).table;
}

TEMPLATE_TEST_CASE("float sums are accurate and repeat, however many terms are outliers", "", float,
                   double) {
  on_each_card::prepare();
  using limits = std::numeric_limits<TestType>;
  float_terms<TestType> terms;
  for (const std::size_t bins : {5U, 3000U, 50'000U, 900'000U}) {
    for (const int usual :
         {limits::min_exponent + limits::digits + 9, 0, limits::max_exponent - 24}) {
      for (const int rarity : {1 << 30, 5000, 700, 2}) {
        CAPTURE(bins, usual, rarity);
        const spread how = terms.below(2) == 0 ? spread::zipf : spread::with_strays;
        const auto indices = draw_indices<int>(200'000, bins, how, 1);
        const auto values = terms.draw(indices.size(), usual, rarity);
        const auto sums = sums_of(indices, values, bins);
        REQUIRE(are_accurate(sums, indices, values));
        REQUIRE(same_bits(sums_of(indices, values, bins, 0x131), sums));
      }
    }
  }
}

TEMPLATE_TEST_CASE("outliers that no sample sees may fill the list, or overflow it", "", float,
                   double) {
  // One block takes all of a small table's items, and samples the first 13 of each 511.
  use_card([](card& gpu) { gpu.multiprocessors = 1; });
  constexpr std::size_t size = (1 << 19) - 1024;
  constexpr std::size_t capacity = cupola::detail::gpu::outlier_list<TestType>::capacity;
  float_terms<TestType> terms;
  for (const std::size_t bins : {7U, 900'000U}) {
    for (const std::size_t outliers : {std::size_t{1}, capacity, capacity + 1, 40 * capacity}) {
      CAPTURE(bins, outliers);
      std::vector<int> indices(size);
      auto values = terms.draw(size, 0, 1 << 30);
      for (std::size_t i = 0, placed = 0; placed < outliers; ++i) {
        if (i % (size / 1024) < 13) continue;
        indices[i] = 1 + terms.below(6);
        values[i] = terms.around(indices[i] % 2 == 0 ? 40 : -70) * (placed++ % 3 == 0 ? 1e5F : 1);
      }
      const auto sums = sums_of(indices, values, bins);
      REQUIRE(are_accurate(sums, indices, values));
      REQUIRE(same_bits(sums_of(indices, values, bins), sums));
    }
  }
}

TEMPLATE_TEST_CASE("a bin's only term comes back as it is, among any others", "", float, double) {
  on_each_card::prepare();
  using limits = std::numeric_limits<TestType>;
  float_terms<TestType> terms;
  for (const std::size_t bins : {1500U, 600'000U}) {
    for (const int rarity : {1 << 30, 2}) {
      CAPTURE(bins, rarity);
      std::vector<int> indices(bins);
      std::iota(indices.begin(), indices.end(), 0);
      auto values = terms.draw(bins, 0, rarity);
      std::size_t at = 3;
      for (const TestType rare : {limits::infinity(), -limits::infinity(), limits::quiet_NaN(),
                                  TestType{0}, -TestType{0}, -limits::max(), limits::min() * 3})
        values[at += 22] = rare;
      REQUIRE(same_floats(sums_of(indices, values, bins), values));
    }
  }
}

TEMPLATE_TEST_CASE("a float cell holds all the terms that one block gives it", "", float, double) {
  use_card([](card& gpu) {
    gpu.multiprocessors = 1;
    gpu.shared_bytes = 32 << 10;
    gpu.by_index.spare_reads = 0;
  });
  constexpr std::size_t size = (2 << 20) - 1;
  const std::vector<int> indices(size, 1);
  const TestType under_two = std::nextafter(TestType{2}, TestType{0});
  const TestType half_a_unit = sizeof(TestType) == 4 ? 0x1.fffp-37F : 0x1.fffp-64F;
  for (const std::size_t bins : {2000U, 20'000U}) {
    // Where the samples are ones, the first two are the window's largest terms. Where they are
    // tiny, those are the largest of a scale. The last loses the most beside a larger term.
    for (const TestType term : {4 * under_two, -4 * under_two, half_a_unit}) {
      for (const TestType sampled : {TestType{1}, TestType{0x1p-50}}) {
        CAPTURE(bins, term, sampled);
        std::vector<TestType> values(size, term);
        for (std::size_t i = 0; i < size; ++i) {
          if (term == half_a_unit ? i % (1 << 19) == 0 : (i + 1) % 512 < 14) values[i] = sampled;
        }
        CHECK(are_accurate(sums_of(indices, values, bins), indices, values));
      }
    }
  }
}

}  // namespace grouped_test
