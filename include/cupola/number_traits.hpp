#pragma once

#include <cupola/detail/compiler.hpp>

#if defined(__CUDACC_RTC__)
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#else
#include <limits>
#include <type_traits>
#endif

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;

namespace cupola {
inline namespace CUPOLA_ABI {

/// The kinds of number. `bool` counts as an unsigned integer with one binary digit.
enum class number_kind { none, signed_integer, unsigned_integer, floating };

namespace detail {

// NVRTC has no standard library.
#if defined(__CUDACC_RTC__)
namespace standard = cuda::std;
#else
namespace standard = std;
#endif

template <class T>
struct type_is {
  using type = T;
};

template <number_kind Kind, int Digits>
struct number_is {
  static constexpr number_kind kind = Kind;
  static constexpr int digits = Digits;
};

template <class T>
CUPOLA_HOST_DEVICE constexpr auto recognize_number() {
  if constexpr (standard::is_arithmetic<T>::value) {
    using limits = standard::numeric_limits<T>;
    constexpr number_kind kind = !limits::is_integer ? number_kind::floating
                                 : limits::is_signed ? number_kind::signed_integer
                                                     : number_kind::unsigned_integer;
    return number_is<kind, limits::digits>{};
  } else if constexpr (standard::is_class<T>::value &&
                       standard::is_constructible<float, T>::value) {
    using limits = standard::numeric_limits<T>;
    if constexpr (limits::is_specialized && !limits::is_integer && !limits::is_exact &&
                  sizeof(T) <= sizeof(float)) {
      return number_is<number_kind::floating, limits::digits>{};
    } else {
      return number_is<number_kind::none, 0>{};
    }
  } else {
    return number_is<number_kind::none, 0>{};
  }
}

}  // namespace detail

/// What kind of number a type is: its `kind`, and its binary `digits` as `std::numeric_limits`
/// counts them. It knows the built-in types, CUDA's narrow floats, and any narrow float that
/// specializes `std::numeric_limits`. For another type, name the one that has its bits:
///
///     template <> struct cupola::number_traits<float16> : cupola::number_traits<__half> {};
template <class T>
struct number_traits : decltype(detail::recognize_number<T>()) {};

template <>
struct number_traits<__half> : detail::number_is<number_kind::floating, 11> {};
template <>
struct number_traits<__nv_bfloat16> : detail::number_is<number_kind::floating, 8> {};
template <>
struct number_traits<__nv_fp8_e4m3> : detail::number_is<number_kind::floating, 4> {};
template <>
struct number_traits<__nv_fp8_e5m2> : detail::number_is<number_kind::floating, 3> {};
template <>
struct number_traits<__nv_fp8_e8m0> : detail::number_is<number_kind::floating, 1> {};

// The standard library leaves these out, the first in g++ 12 and the others in strict dialects.
#if CUPOLA_FLOAT16
template <>
struct number_traits<_Float16> : number_traits<__half> {};
#endif
#if CUPOLA_INT128
template <>
struct number_traits<__int128_t> : detail::number_is<number_kind::signed_integer, 127> {};
template <>
struct number_traits<__uint128_t> : detail::number_is<number_kind::unsigned_integer, 128> {};
#endif

namespace detail {

template <class T>
inline constexpr bool is_number = number_traits<T>::kind != number_kind::none;
template <class T>
inline constexpr bool is_floating = number_traits<T>::kind == number_kind::floating;
template <class T>
inline constexpr bool is_integer = is_number<T> && !is_floating<T>;
template <class T>
inline constexpr bool has_sign = number_traits<T>::kind == number_kind::signed_integer;

}  // namespace detail

}  // namespace CUPOLA_ABI
}  // namespace cupola
