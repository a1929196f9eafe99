#pragma once

// Conformance: the accumulator rule, as a matrix of value type by output type by operator. Totals
// pass the values' range, and are compared with wide arithmetic. See harness.hpp.
//
// This must also compile without the conversions and operators of CUDA's 16-bit floats.

#include "grouped/harness.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <limits>
#include <type_traits>

namespace grouped_test {

/// Stands for PyTorch's BFloat16: known only by `std::numeric_limits`, and with a `+` that rounds.
class foreign_float {
 public:
  foreign_float() = default;
  CUPOLA_HOST_DEVICE foreign_float(float value) {
    std::uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits_ = static_cast<std::uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }

  CUPOLA_HOST_DEVICE operator float() const {
    const std::uint32_t bits = std::uint32_t{bits_} << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
  }

  CUPOLA_HOST_DEVICE friend foreign_float operator+(foreign_float a, foreign_float b) {
    return static_cast<float>(a) + static_cast<float>(b);
  }

 private:
  std::uint16_t bits_;
};

}  // namespace grouped_test

template <>
struct std::numeric_limits<grouped_test::foreign_float> : std::numeric_limits<float> {
  static constexpr int digits = 8;
};

namespace grouped_test {

template <class T>
inline constexpr bool is_whole = std::is_integral_v<T>;
#if CUPOLA_INT128
template <>
inline constexpr bool is_whole<__int128_t> = true;
template <>
inline constexpr bool is_whole<__uint128_t> = true;
#endif

/// `units` times 2 to the power `scale`, as a `T`. An integer keeps the low bits.
template <class T>
T scaled(std::int64_t units, int scale) {
  if constexpr (is_whole<T>) {
    const auto wide = static_cast<__uint128_t>(units);
    return static_cast<T>(scale >= 0 ? wide << scale : wide >> -scale);
  } else {
    const double value = std::ldexp(static_cast<double>(units), scale);
    if constexpr (std::is_same_v<T, __half>) {
      return __double2half(value);
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
      return __double2bfloat16(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(value);
    } else {
      return T(static_cast<float>(value));
    }
  }
}

/// An addition that cupola cannot recognize.
struct users_plus {
  template <class T>
  CUPOLA_HOST_DEVICE auto operator()(const T& a, const T& b) const {
    return a + b;
  }
};

/// Values are from `least` to `most` units of 2 to the power `scale`. The right accumulator holds
/// every sum of those exactly, so the result must be the true total, converted once.
struct spread_of_values {
  int least;
  int most;
  int scale;
};

struct sum_problem {
  sum_problem(spread_of_values values, std::int64_t (*op)(std::int64_t, std::int64_t)) {
    std::mt19937_64 random(29);
    keys = random_keys<int>(30'000, 0, random);
    keys.resize(100'000, 7);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      units.push_back(std::uniform_int_distribution<int>(values.least, values.most)(random));
    }
    totals = plain_reduce<std::int64_t>(bounds_of(keys), units, op);
  }

  std::vector<int> keys;
  std::vector<std::int64_t> units;
  std::vector<std::int64_t> totals;
};

template <class T>
std::vector<T> all_scaled(const std::vector<std::int64_t>& units, int scale) {
  std::vector<T> result(units.size());
  for (std::size_t i = 0; i < units.size(); ++i) result[i] = scaled<T>(units[i], scale);
  return result;
}

template <class BackEnd, class Value, class Out, class Op = std::plus<>>
bool is_exact(spread_of_values values) {
  const sum_problem problem(values, [](std::int64_t a, std::int64_t b) {
    return std::is_same_v<Op, cupola::minimum>   ? std::min(a, b)
           : std::is_same_v<Op, cupola::maximum> ? std::max(a, b)
                                                 : a + b;
  });
  const auto found =
      reduce<BackEnd, Out>(problem.keys, all_scaled<Value>(problem.units, values.scale),
                           problem.totals.size(), 0, std::equal_to<>{}, Op{});
  return same_bits(found.values, all_scaled<Out>(problem.totals, values.scale));
}

TEMPLATE_LIST_TEST_CASE("integers widen to their output", "", back_ends) {
  TestType::prepare();
  CHECK(is_exact<TestType, std::uint8_t, long, std::plus<std::uint8_t>>({0, 255, 0}));
  CHECK(is_exact<TestType, std::int8_t, std::uint32_t, users_plus>({-128, 20, 0}));
  CHECK(is_exact<TestType, std::uint16_t, std::uint8_t>({0, 65'535, 0}));
  CHECK(is_exact<TestType, int, std::int64_t, users_plus>({-30'000, 1000, 16}));
  CHECK(is_exact<TestType, unsigned, std::int64_t>({0, 65'535, 16}));
  CHECK(is_exact<TestType, std::int8_t, std::uint64_t, cupola::minimum>({-128, 127, 0}));
  CHECK(is_exact<TestType, unsigned, std::int64_t, cupola::maximum>({0, 65'535, 16}));

  CHECK(total<TestType, long>(std::vector<std::uint8_t>(300, 1), std::equal_to<>{},
                              std::plus<std::uint8_t>{}) == 300);
#if CUPOLA_INT128
  CHECK(is_exact<TestType, int, __int128_t>({-1000, 30'000, 16}));
  CHECK(is_exact<TestType, std::uint64_t, __uint128_t, users_plus>({0, 65'535, 48}));
  CHECK((total<TestType, __int128_t>(std::vector<int>(3, 1 << 30)) == 3'221'225'472));
#endif
}

TEMPLATE_LIST_TEST_CASE("integers that go to a floating output cannot wrap", "", back_ends) {
  TestType::prepare();
  CHECK(is_exact<TestType, std::int16_t, float>({30'000, 32'767, 0}));
  CHECK(is_exact<TestType, int, float, users_plus>({-30'000, 1000, 16}));
  CHECK(is_exact<TestType, std::int64_t, double>({-1000, 30'000, 48}));
  CHECK(is_exact<TestType, std::uint64_t, float>({0, 65'535, 48}));
// Clang's device code cannot convert between 128-bit integers and floats.
#if CUPOLA_INT128 && !defined(__CUDA__)
  CHECK(is_exact<TestType, __int128_t, double>({-1000, 30'000, 112}));
#endif
  CHECK(is_exact<TestType, std::uint8_t, __nv_bfloat16>({0, 100, 0}));

  CHECK(total<TestType, float>(std::vector<std::int16_t>(70'000, 32'000)) == 2.24e9F);
  CHECK(total<TestType, double>(std::vector<std::int64_t>(8, 1'700'000'000'000'000'000)) ==
        1.36e19);
}

TEMPLATE_LIST_TEST_CASE("narrow floats are summed as float or wider", "", back_ends) {
  TestType::prepare();
  CHECK(is_exact<TestType, __half, __half>({1, 15, -10}));
  CHECK(is_exact<TestType, __half, float, std::plus<__half>>({1, 15, 12}));
  CHECK(is_exact<TestType, __half, __half, cupola::maximum>({-2000, -1, 5}));
  CHECK(is_exact<TestType, __nv_bfloat16, __nv_bfloat16, users_plus>({1, 15, 0}));
  CHECK(is_exact<TestType, __nv_bfloat16, double>({1, 255, 120}));
  CHECK(is_exact<TestType, __nv_fp8_e4m3, float>({1, 15, 4}));
  CHECK(is_exact<TestType, __nv_fp8_e5m2, __half>({1, 7, -6}));
  CHECK(is_exact<TestType, foreign_float, float>({1, 15, 0}));
  CHECK(is_exact<TestType, foreign_float, foreign_float>({1, 15, 0}));

  CHECK(std::abs(total<TestType, float>(std::vector<foreign_float>(100'000, 0.1F)) - 10'009.8F) <
        0.1F);
}

TEMPLATE_LIST_TEST_CASE("floats widen to their output, or to a named accumulator", "", back_ends) {
  TestType::prepare();
  CHECK(is_exact<TestType, float, double>({1, 65'535, 112}));
  CHECK(is_exact<TestType, float, int>({0, 15, -3}));
  CHECK(is_exact<TestType, float, std::int64_t, users_plus>({0, 1 << 20, -3}));

  std::vector<float> lopsided(200'001, 1);
  lopsided[0] = 1e15F;
  lopsided[100'000] = -1e15F;
  CHECK(total<TestType, float, double>(lopsided) == 199'999);
}

TEMPLATE_LIST_TEST_CASE("16-bit floats work as keys, and as an output to start from", "",
                        back_ends) {
  TestType::prepare();
  const auto halves = all_scaled<__half>({1, 1, 2, 2, 2}, 0);
  CHECK(reduce<TestType, float>(halves, halves, 2, 0).values == std::vector<float>{2, 6});
  CHECK(
      same_bits(reduce_segments<TestType>(std::vector<int>{0, 2, 5}, halves,
                                          all_scaled<__half>({2048, 7}, 0), 0, cupola::from_output),
                all_scaled<__half>({2050, 13}, 0)));
}

}  // namespace grouped_test
