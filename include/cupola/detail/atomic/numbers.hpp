#pragma once

// Which number a type's bits stand for. The layers below atomic_ref and tally see only that number,
// so another library's 16-bit float gets the same instructions as CUDA's own.

#include <cupola/detail/atomic/bits.hpp>
#include <cupola/number_traits.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct float2;  // which those headers of CUDA 12.0 do not declare to a host compiler

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <class T, class... Candidates>
inline constexpr bool is_one_of = (cuda::std::is_same<T, Candidates>::value || ...);

/// CUDA's pairs of floats, which add element by element.
template <class T>
inline constexpr bool is_packed = is_one_of<T, __half2, __nv_bfloat162, float2>;

template <class Packed>
using element_t = decltype(Packed::x);

template <>
inline constexpr bool may_be_padded<__half2> = false;
template <>
inline constexpr bool may_be_padded<__nv_bfloat162> = false;
template <>
inline constexpr bool may_be_padded<float2> = false;

template <class T>
CUPOLA_HOST_DEVICE auto find_number() {
  [[maybe_unused]] constexpr int digits = number_traits<T>::digits;
  if constexpr (is_one_of<T, bool> || cuda::std::is_pointer<T>::value) {
    return type_is<bits_t<T>>{};
  } else if constexpr (cuda::std::is_integral<T>::value || is_packed<T>) {
    return type_is<T>{};
  } else if constexpr (is_integer<T> && sizeof(T) <= 8) {
    return cuda::std::conditional<has_sign<T>, cuda::std::make_signed_t<bits_t<T>>, bits_t<T>>{};
  } else if constexpr (is_floating<T> && sizeof(T) == 2) {
    // Some libraries leave the hidden bit out of `digits`, and give a half 10.
    return cuda::std::conditional<(digits >= 10), __half, __nv_bfloat16>{};
  } else if constexpr (is_floating<T> && sizeof(T) == 4 && digits == 24) {
    return type_is<float>{};
  } else if constexpr (is_floating<T> && sizeof(T) == 8 && digits == 53) {
    return type_is<double>{};
  } else {
    return type_is<void>{};
  }
}

template <class T, class = void>
struct number_in : decltype(detail::find_number<T>()) {};
template <template <class, class> class Duration, class Rep, class Period>
struct number_in<Duration<Rep, Period>, decltype(void(Duration<Rep, Period>::zero().count()),
                                                 void(Period::den))> : number_in<Rep> {};

/// The built-in or CUDA type that computes for a `T`, or `void` if there is none. A pointer is its
/// address, and a duration its count.
template <class T>
using number_t = typename number_in<T>::type;

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
