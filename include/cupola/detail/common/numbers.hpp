#pragma once

// Questions about numbers, and conversions between them, on the host and the device.

#include <cupola/detail/compiler.hpp>
#include <cupola/number_traits.hpp>

#include <cmath>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Whether it is a float with less precision than `float`.
template <class T>
inline constexpr bool is_narrow_float = is_floating<T> && number_traits<T>::digits < 24;

/// Whether it is an integer that keeps the low bits of what is converted to it.
template <class T>
inline constexpr bool wraps = is_integer<T> && !std::is_same_v<T, bool>;

/// The largest value of an integer type. `std::numeric_limits` may not know 128 bits.
template <class T>
inline constexpr T largest = static_cast<T>(((T{1} << (number_traits<T>::digits - 1)) - 1) * 2 + 1);

/// Wraps the argument of `__float2half` and its kin. The unused `Half` makes argument-dependent
/// lookup search the global namespace when the call is instantiated, so this header need not
/// include CUDA's.
template <class Half, class T>
struct argument_for {
  T value;
  CUPOLA_HOST_DEVICE operator T() const { return value; }
};

/// `static_cast`, which also works between any two kinds of number. It uses CUDA's functions for
/// its 16-bit floats, since PyTorch's compiler flags take their conversions away.
CUPOLA_CALLS_USER_CODE
template <class To, class From>
CUPOLA_HOST_DEVICE To convert(From&& from) {
  using source = std::remove_cv_t<std::remove_reference_t<From>>;
  if constexpr (std::is_same_v<source, To> || !is_number<source> || !is_number<To>) {
    return static_cast<To>(static_cast<From&&>(from));
  } else if constexpr (std::is_same_v<source, __half>) {
    return detail::convert<To>(__half2float(from));
  } else if constexpr (std::is_same_v<source, __nv_bfloat16>) {
    return detail::convert<To>(__bfloat162float(from));
  } else if constexpr (is_narrow_float<source>) {
    return detail::convert<To>(static_cast<float>(from));
  } else if constexpr (std::is_same_v<To, __half> && std::is_same_v<source, float>) {
    return __float2half(argument_for<To, source>{from});
  } else if constexpr (std::is_same_v<To, __half>) {
    return __double2half(argument_for<To, double>{static_cast<double>(from)});
  } else if constexpr (std::is_same_v<To, __nv_bfloat16> && std::is_same_v<source, float>) {
    return __float2bfloat16(argument_for<To, source>{from});
  } else if constexpr (std::is_same_v<To, __nv_bfloat16>) {
    return __double2bfloat16(argument_for<To, double>{static_cast<double>(from)});
  } else if constexpr (is_narrow_float<To>) {
    return static_cast<To>(static_cast<float>(from));
  } else {
    return static_cast<To>(from);
  }
}

/// Whether `To` can stand for `from`: exactly if it is an integer, or else after rounding.
template <class To, class From>
bool fits(const From& from) {
  if constexpr (!is_number<To> || !is_number<From>) {
    return true;
  } else if constexpr (is_integer<To> && is_integer<From>) {
    const auto to = static_cast<To>(from);
    return static_cast<From>(to) == from && (to > To{0}) == (from > From{0});
  } else {
    using wide = std::conditional_t<std::is_same_v<From, long double>, From, double>;
    const auto value = detail::convert<wide>(from);
    if constexpr (is_floating<To>) {
      return !std::isfinite(value) ||
             std::isfinite(detail::convert<wide>(detail::convert<To>(value)));
    } else {
      constexpr auto half = largest<To> / 2 + 1;
      const wide beyond = 2 * static_cast<wide>(half);
      const wide lowest = has_sign<To> ? -beyond : 0;
      return value >= lowest && value < beyond &&
             static_cast<wide>(static_cast<To>(value)) == value;
    }
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
