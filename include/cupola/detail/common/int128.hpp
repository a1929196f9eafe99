#pragma once

// Integers of 128 bits for the exact arithmetic of even_bins, with any compiler.

#include <cupola/detail/compiler.hpp>

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Stands in for a built-in integer of 128 bits, in two's complement. Only the unsigned form has
/// division.
template <bool Signed>
class two_words {
  using word = std::uint64_t;

 public:
  two_words() = default;

  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  CUPOLA_HOST_DEVICE two_words(Integer value)
      : low_(static_cast<word>(value)), high_(std::is_signed_v<Integer> ? sign_of(low_) : 0) {}

  /// `value` must be whole, and in range.
  template <class Float, std::enable_if_t<std::is_floating_point_v<Float>, int> = 0>
  explicit two_words(Float value) {
    const Float size = std::abs(value);
    const two_words whole(static_cast<word>(std::fmod(size, Float(0x1p64))),
                          static_cast<word>(size / Float(0x1p64)));
    *this = value < 0 ? 0 - whole : whole;
  }

  CUPOLA_HOST_DEVICE explicit two_words(two_words<!Signed> other)
      : low_(other.low_), high_(other.high_) {}

  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  CUPOLA_HOST_DEVICE explicit operator Integer() const {
    return static_cast<Integer>(low_);
  }

  friend CUPOLA_HOST_DEVICE two_words operator+(two_words a, two_words b) {
    const word low = a.low_ + b.low_;
    return {low, a.high_ + b.high_ + (low < a.low_ ? 1 : 0)};
  }

  friend CUPOLA_HOST_DEVICE two_words operator-(two_words a, two_words b) {
    return {a.low_ - b.low_, a.high_ - b.high_ - (a.low_ < b.low_ ? 1 : 0)};
  }

  friend CUPOLA_HOST_DEVICE two_words operator*(two_words a, two_words b) {
    return {a.low_ * b.low_, high_product(a.low_, b.low_) + a.low_ * b.high_ + a.high_ * b.low_};
  }

  friend two_words operator/(two_words a, two_words b) { return divide(a, b); }

  friend two_words operator%(two_words a, two_words b) {
    divide(a, b);
    return a;
  }

  friend CUPOLA_HOST_DEVICE two_words operator|(two_words a, two_words b) {
    return {a.low_ | b.low_, a.high_ | b.high_};
  }

  friend CUPOLA_HOST_DEVICE two_words operator<<(two_words a, int count) {
    if (count == 0) return a;
    if (count >= 64) return {0, a.low_ << (count - 64)};
    return {a.low_ << count, a.high_ << count | a.low_ >> (64 - count)};
  }

  friend CUPOLA_HOST_DEVICE two_words operator>>(two_words a, int count) {
    const word fill = Signed ? sign_of(a.high_) : 0;
    if (count >= 64) a = {a.high_, fill};
    count %= 64;
    if (count == 0) return a;
    return {a.low_ >> count | a.high_ << (64 - count), a.high_ >> count | fill << (64 - count)};
  }

  friend CUPOLA_HOST_DEVICE bool operator<(two_words a, two_words b) {
    // With its sign bit flipped, a signed number compares as an unsigned one.
    const word sign = Signed ? word{1} << 63 : 0;
    return a.high_ == b.high_ ? a.low_ < b.low_ : (a.high_ ^ sign) < (b.high_ ^ sign);
  }
  friend CUPOLA_HOST_DEVICE bool operator>(two_words a, two_words b) { return b < a; }
  friend CUPOLA_HOST_DEVICE bool operator>=(two_words a, two_words b) { return !(a < b); }
  friend CUPOLA_HOST_DEVICE bool operator!=(two_words a, two_words b) { return a < b || b < a; }

 private:
  friend class two_words<!Signed>;

  CUPOLA_HOST_DEVICE two_words(word low, word high) : low_(low), high_(high) {}

  /// All ones if the top bit is set, or else zero.
  CUPOLA_HOST_DEVICE static word sign_of(word bits) { return 0 - (bits >> 63); }

  /// The upper half of a product, from the products of 32-bit digits. No sum here can overflow.
  CUPOLA_HOST_DEVICE static word high_product(word a, word b) {
    const word digit = UINT32_MAX;
    const word first = (a >> 32) * (b & digit) + ((a & digit) * (b & digit) >> 32);
    const word second = (a & digit) * (b >> 32) + (first & digit);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
  }

  /// Returns the quotient, and leaves the remainder in `number`.
  static two_words divide(two_words& number, two_words divisor) {
    static_assert(!Signed);
    two_words quotient = 0;
    for (int bit = 127; bit >= 0; --bit) {
      if ((number >> bit) < divisor) continue;
      number = number - (divisor << bit);
      quotient = quotient | two_words{1} << bit;
    }
    return quotient;
  }

  word low_ = 0;
  word high_ = 0;
};

#if CUPOLA_INT128
using int128 = __int128_t;
using uint128 = __uint128_t;
#else
using int128 = two_words<true>;
using uint128 = two_words<false>;
#endif

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
