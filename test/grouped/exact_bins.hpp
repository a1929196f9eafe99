#pragma once

// The bins of even_bins by slow, exact arithmetic. A `long double` holds every sample and bound.

#include <catch2/catch_test_macros.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

namespace grouped_test {

/// A sum in fixed point, with digits of 16 bits that span every double.
class exact_sum {
 public:
  void add(long double x, std::int64_t times) {
    if (x == 0) return;
    const int top = (std::ilogb(x) + point) / 16;
    x = std::ldexp(x, point - 16 * top);
    for (int place = top; x != 0; --place) {
      const auto digit = static_cast<std::int64_t>(x);
      digits_[place] += digit * times;
      x = (x - static_cast<long double>(digit)) * 65'536;
    }
  }

  bool is_negative() const {
    std::int64_t carry = 0;
    for (const std::int64_t digit : digits_) carry = (carry + digit) >> 16;
    return carry < 0;
  }

 private:
  static constexpr int point = 1088;
  std::int64_t digits_[2 * point / 16] = {};
};

struct exact_bins {
  long double low;
  long double high;
  std::int64_t bins;

  /// The bin of a sample, or -1.
  std::int64_t operator()(long double x) const {
    if (!(x >= low && x < high) || bins == 0) return -1;
    auto bin = static_cast<std::int64_t>((x - low) / (high - low) * static_cast<long double>(bins));
    while (!reaches(x, bin)) --bin;
    while (reaches(x, bin + 1)) ++bin;
    return bin;
  }

  bool reaches(long double x, std::int64_t border) const {
    exact_sum sum;
    sum.add(x, bins);
    sum.add(low, border - bins);
    sum.add(high, -border);
    return !sum.is_negative();
  }

  /// The extremes of a type, and its values around the borders and between them.
  template <class Sample>
  std::vector<Sample> hard_samples() const {
    using limits = std::numeric_limits<Sample>;
    std::vector<Sample> samples = {limits::quiet_NaN(), limits::infinity()};
    const auto add_around = [&](long double x) {
      const auto lowest = static_cast<long double>(limits::lowest());
      const auto largest = static_cast<long double>(limits::max());
      auto below = static_cast<Sample>(std::fmin(std::fmax(x, lowest), largest));
      Sample above = below;
      samples.push_back(below);
      for (int step = 0; step < 2; ++step) {
        if constexpr (limits::is_integer) {
          if (below != limits::lowest()) --below;
          if (above != limits::max()) ++above;
        } else {
          below = std::nextafter(below, -limits::infinity());
          above = std::nextafter(above, limits::infinity());
        }
        samples.insert(samples.end(), {below, above});
      }
    };
    for (const long double x : {low, high, -0.0L, -HUGE_VALL, HUGE_VALL}) add_around(x);
    const long double width = (high - low) / static_cast<long double>(bins);
    std::mt19937_64 random(47);
    for (std::int64_t i = 1; i < bins && i < 300; ++i) {
      const std::int64_t border = bins < 300 ? i : static_cast<std::int64_t>(random() >> 1) % bins;
      add_around(low + width * static_cast<long double>(border));
      add_around(low + width * (static_cast<long double>(border) - 0.4L));
    }
    return samples;
  }
};

/// Under MSVC a `long double` is only a `double`, which is too little for `exact_bins`.
inline void require_long_double() {
  if (std::numeric_limits<long double>::digits < 64) SKIP("long double has fewer than 64 digits");
}

/// Calls `check(low, high)` with bounds that are hard for floating samples.
template <class Check>
void for_each_float_range(Check check) {
  require_long_double();
  using limits = std::numeric_limits<double>;
  const double largest_float = std::numeric_limits<float>::max();
  check(0, 256);
  check(-1, 1.0F);
  check(-3.7F, 11.3F);
  const double ranges[][2] = {{0, 1},
                              {0.1, 0.7},
                              {-0.3, 0.6},
                              {1e6, 1e6 + 1},
                              {1 + 1e-12, 1 + 2e-12},
                              {1e-300, 3},
                              {-1e30, -1e-30},
                              {0, 1e-42},
                              {-1e-320, 2e-320},
                              {-largest_float, largest_float},
                              {-1e39, 1e40},
                              {1e39, 1e40},
                              {limits::lowest(), limits::max()}};
  for (const auto& range : ranges) check(range[0], range[1]);
}

/// The same for integer samples.
template <class Check>
void for_each_integer_range(Check check) {
  require_long_double();
  const std::int64_t ranges[][2] = {{0, 256},
                                    {0, 255},
                                    {5, 6},
                                    {-100, 1000},
                                    {300, 65'536},
                                    {INT32_MIN, INT32_MAX},
                                    {-7, (std::int64_t{1} << 40) + 1},
                                    {INT64_MAX - 1000, INT64_MAX},
                                    {INT64_MIN, INT64_MAX}};
  for (const auto& range : ranges) check(range[0], range[1]);
  check(-1, UINT64_MAX);
  const double floating[][2] = {{-0.5, 9.5}, {0.1, 200.7},  {0.25, 0.75}, {2.9, 3.1},
                                {0, 0x1p64}, {-1e25, 3e25}, {-1e-3, 1e-3}};
  for (const auto& range : floating) check(range[0], range[1]);
}

}  // namespace grouped_test
