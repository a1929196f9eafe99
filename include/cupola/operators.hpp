#pragma once

#include <cupola/detail/common/numbers.hpp>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {

namespace detail {

/// The lesser or the greater of two numbers, with -0 below +0, and with no branch to mispredict.
template <bool Lower, class Float>
Float select_number(Float a, Float b) {
  Float best = (Lower ? b < a : a < b) ? b : a;
  if constexpr (sizeof(Float) == 4 || sizeof(Float) == 8) {
    // `<` cannot tell -0 from +0, so correct the sign bit: a minimum is negative if `b` is, and a
    // maximum only if `b` is.
    using bits = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
    constexpr bits sign = bits{1} << (8 * sizeof(Float) - 1);
    bits of_best = 0;
    bits of_b = 0;
    std::memcpy(&of_best, &best, sizeof best);
    std::memcpy(&of_b, &b, sizeof b);
    of_best = Lower ? of_best | (of_b & sign) : of_best & (of_b | ~sign);
    std::memcpy(&best, &of_best, sizeof best);
    return best;
  } else {
    return a == b && std::signbit(b) == Lower ? b : best;
  }
}

template <bool Lower>
struct selection {
  CUPOLA_CALLS_USER_CODE
  template <class T>
  CUPOLA_HOST_DEVICE T operator()(const T& a, const T& b) const {
    if constexpr (is_narrow_float<T>) {
      return detail::convert<T>((*this)(detail::convert<float>(a), detail::convert<float>(b)));
    } else if constexpr (is_floating<T>) {
#if CUPOLA_SM
      return Lower ? ::fmin(a, b) : ::fmax(a, b);
#else
      const T best = detail::select_number<Lower>(a, b);
      return std::isnan(b) ? a : std::isnan(a) ? b : best;
#endif
    } else {
      return (Lower ? b < a : a < b) ? b : a;
    }
  }
};

}  // namespace detail

/// The lesser and the greater of two values, on the host and the device. Of two that are
/// equivalent they give the first. They prefer a number to NaN, and rank -0 below +0.
struct minimum : detail::selection<true> {};
struct maximum : detail::selection<false> {};

/// As the `init` of a reduction: each result starts from what the output holds.
struct from_output_t {
  explicit from_output_t() = default;
};
inline constexpr from_output_t from_output{};

}  // namespace CUPOLA_ABI
}  // namespace cupola
