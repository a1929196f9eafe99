#pragma once

#include <cupola/detail/common/numbers.hpp>

#include <cmath>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {

namespace detail {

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
      if (a < b || b < a) return (Lower ? b < a : a < b) ? b : a;
      return std::isnan(a) || (a == b && std::signbit(b) == Lower) ? b : a;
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
