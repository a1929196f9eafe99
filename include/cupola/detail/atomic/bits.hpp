#pragma once

// Atomics move and compare bits, never values, so that NaN cannot spin a loop and -0 differs
// from +0.

#include <cupola/detail/compiler.hpp>

#include <cuda/std/cstddef>
#include <cuda/std/cstdint>
#include <cuda/std/type_traits>

#if !defined(__CUDACC_RTC__)
#include <cstring>
#endif

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

using cuda::std::uint16_t;
using cuda::std::uint32_t;
using cuda::std::uint64_t;
using cuda::std::uint8_t;
using cuda::std::uintptr_t;

struct alignas(16) bits128 {
  uint64_t low;
  uint64_t high;

  friend CUPOLA_HOST_DEVICE bool operator==(bits128 a, bits128 b) {
    return a.low == b.low && a.high == b.high;
  }
};

/// The unsigned type as large as `T`.
template <class T>
using bits_t = cuda::std::conditional_t<
    sizeof(T) <= 2, cuda::std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>,
    cuda::std::conditional_t<
        sizeof(T) <= 8, cuda::std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>, bits128>>;

template <class T>
inline constexpr bool may_be_padded =
    !cuda::std::is_scalar<T>::value && !__has_unique_object_representations(T);

/// Copies every byte of `from`, padding included, over `to`.
template <class To, class From>
CUPOLA_HOST_DEVICE void copy_bits(To& to, const From& from) {
  // The casts get past an overloaded `&`.
  auto* const target = &reinterpret_cast<unsigned char&>(to);
  const auto* const source = &reinterpret_cast<const unsigned char&>(from);
  if constexpr (CUPOLA_SM != 0 && (may_be_padded<To> || may_be_padded<From>)) {
    // nvcc can turn a memcpy of a struct into copies of its members, which loses the padding.
    for (cuda::std::size_t i = 0; i < sizeof(To); ++i) target[i] = source[i];
  } else {
    memcpy(target, source, sizeof(To));
  }
}

template <class T>
CUPOLA_HOST_DEVICE bits_t<T> to_bits(const T& value) {
  bits_t<T> bits;
  detail::copy_bits(bits, value);
  return bits;
}

template <class T>
CUPOLA_HOST_DEVICE T from_bits(bits_t<T> bits) {
  union storage {  // so that T needs no default constructor
    char none;
    T value;
    CUPOLA_HOST_DEVICE storage() : none() {}
  } result;
  detail::copy_bits(result.value, bits);
  return result.value;
}

/// Whether two bit patterns of a `T` are equal, ignoring padding if the compiler can tell where it
/// is.
template <class T>
CUPOLA_HOST_DEVICE bool same_value(bits_t<T> a, bits_t<T> b) {
#if defined(CUPOLA_CLEAR_PADDING)
  if constexpr (may_be_padded<T> && sizeof(T) <= 8) {
    T difference = detail::from_bits<T>(static_cast<bits_t<T>>(a ^ b));
    CUPOLA_CLEAR_PADDING(__builtin_addressof(difference));
    return detail::to_bits(difference) == 0;
  }
#endif
  return a == b;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
