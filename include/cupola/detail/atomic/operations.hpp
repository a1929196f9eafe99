#pragma once

// What each read-modify-write computes. The host, the swap loops and stack objects all use these
// definitions, and a native instruction stands in only where it gives the same bits.

#include <cupola/detail/atomic/numbers.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// `min` and `max` prefer a number to NaN; `minimum` and `maximum` prefer the NaN.
enum class op { exchange, add, bit_and, bit_or, bit_xor, min, max, minimum, maximum };

template <op Op>
inline constexpr bool is_bitwise = Op == op::bit_and || Op == op::bit_or || Op == op::bit_xor;

template <op Op>
inline constexpr bool is_selection = Op >= op::min;

/// The IEEE 754 layout of a floating-point type. Judging floats by their bits gives the same
/// answers whatever fast-math flags the user compiles with.
template <class Float>
struct float_format {
  using bits = bits_t<Float>;
  static constexpr int fraction = is_one_of<Float, __half>          ? 10
                                  : is_one_of<Float, __nv_bfloat16> ? 7
                                  : is_one_of<Float, float>         ? 23
                                                                    : 52;
  static constexpr auto sign = static_cast<bits>(bits{1} << (8 * sizeof(bits) - 1));
  static constexpr auto infinity = static_cast<bits>((sign - 1) >> fraction << fraction);

  static CUPOLA_HOST_DEVICE bool is_negative(bits x) { return x >= sign; }
  static CUPOLA_HOST_DEVICE bits magnitude(bits x) { return static_cast<bits>(x & (sign - 1)); }
  static CUPOLA_HOST_DEVICE bool is_nan(bits x) { return magnitude(x) > infinity; }

  /// The order of numbers, with -0 below +0.
  static CUPOLA_HOST_DEVICE bool less(bits a, bits b) { return is_negative(a | b) ? a > b : a < b; }
};

CUPOLA_HOST_DEVICE inline double sum(double a, double b) { return a + b; }

CUPOLA_HOST_DEVICE inline float sum(float a, float b) {
#if CUPOLA_SM
  asm("add.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));  // keeps subnormals even under -ftz
  return a;
#else
  return a + b;
#endif
}

// These add as `float` where there is no instruction. It has over twice the precision of either
// 16-bit type, so rounding twice gives the same result as rounding once.
CUPOLA_HOST_DEVICE inline __half sum(__half a, __half b) {
#if CUPOLA_SM
  return __hadd(a, b);
#else
  return __float2half_rn(__half2float(a) + __half2float(b));
#endif
}

CUPOLA_HOST_DEVICE inline __nv_bfloat16 sum(__nv_bfloat16 a, __nv_bfloat16 b) {
#if CUPOLA_SM >= 90
  return __hadd(a, b);
#else
  return __float2bfloat16_rn(detail::sum(__bfloat162float(a), __bfloat162float(b)));
#endif
}

/// The operand whose addition subtracts `x`.
template <class Number>
CUPOLA_HOST_DEVICE bits_t<Number> negated(bits_t<Number> x) {
  if constexpr (is_floating<Number>) {
    return static_cast<bits_t<Number>>(x ^ float_format<Number>::sign);
  } else if constexpr (is_packed<Number>) {
    constexpr bits_t<Number> sign = float_format<element_t<Number>>::sign;
    return x ^ sign ^ (sign << 8 * sizeof(element_t<Number>));
  } else {
    using wrapping = cuda::std::make_unsigned_t<Number>;
    return detail::to_bits(static_cast<wrapping>(wrapping{0} - detail::from_bits<wrapping>(x)));
  }
}

/// Whether a selection replaces `old` by `operand`.
template <op Op, class Number>
CUPOLA_HOST_DEVICE bool replaces(bits_t<Number> old, bits_t<Number> operand) {
  constexpr bool downward = Op == op::min || Op == op::minimum;
  const auto low = downward ? operand : old;
  const auto high = downward ? old : operand;
  if constexpr (is_floating<Number>) {
    using format = float_format<Number>;
    constexpr bool prefers_nan = Op == op::minimum || Op == op::maximum;
    const auto winner = prefers_nan ? old : operand;
    const auto loser = prefers_nan ? operand : old;
    return !format::is_nan(winner) && (format::is_nan(loser) || format::less(low, high));
  } else {
    return detail::from_bits<Number>(low) < detail::from_bits<Number>(high);
  }
}

/// The new bits of an object that held `old`.
template <op Op, class Number>
CUPOLA_HOST_DEVICE bits_t<Number> apply(bits_t<Number> old, bits_t<Number> operand) {
  if constexpr (Op == op::exchange) {
    return operand;
  } else if constexpr (is_selection<Op>) {
    return detail::replaces<Op, Number>(old, operand) ? operand : old;
  } else if constexpr (is_packed<Number>) {
    // No pair is made: CUDA 12.0 copies one through an integer pointer, and g++ then loses stores.
    using element = element_t<Number>;
    using part = bits_t<element>;
    constexpr int shift = 8 * sizeof(part);
    const bits_t<Number> x = detail::apply<Op, element>(part(old), part(operand));
    const bits_t<Number> y = detail::apply<Op, element>(part(old >> shift), part(operand >> shift));
    return x | y << shift;
  } else if constexpr (is_floating<Number>) {
    return detail::to_bits(
        detail::sum(detail::from_bits<Number>(old), detail::from_bits<Number>(operand)));
  } else {
    using wrapping = cuda::std::make_unsigned_t<Number>;
    const auto a = detail::from_bits<wrapping>(old);
    const auto b = detail::from_bits<wrapping>(operand);
    return detail::to_bits(static_cast<wrapping>(Op == op::add       ? a + b
                                                 : Op == op::bit_and ? a & b
                                                 : Op == op::bit_or  ? a | b
                                                                     : a ^ b));
  }
}

/// `apply` with its operand bound: a function from old bits to new.
template <op Op, class Number>
struct applying {
  bits_t<Number> operand;

  CUPOLA_HOST_DEVICE bits_t<Number> operator()(bits_t<Number> old) const {
    return detail::apply<Op, Number>(old, operand);
  }
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
