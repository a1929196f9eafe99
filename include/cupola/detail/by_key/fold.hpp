#pragma once

// Adding up a stretch of one run on the CPU.

#include <cupola/detail/by_key/arguments.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// An item as a partial sum; a reference, if it already is one, which may be into the iterator.
template <class Sum, class Values>
decltype(auto) as_sum(const Values& item) {
  using reference = decltype(*item);
  if constexpr (std::is_lvalue_reference_v<reference> &&
                std::is_same_v<std::decay_t<reference>, Sum>) {
    return static_cast<const Sum&>(*item);
  } else {
    return static_cast<Sum>(static_cast<value_t<Values>>(*item));
  }
}

/// `sum = op(sum, next)`. Moving the sum keeps the joining of strings linear.
template <class Sum, class Op, class Next>
void extend(Sum& sum, Op& op, Next&& next) {
  sum = static_cast<Sum>(op(std::move(sum), std::forward<Next>(next)));
}

/// The items that plain addition takes at a time: up to 128 bytes of sums.
template <class Sum>
inline constexpr std::size_t lanes = sizeof(Sum) <= 4 ? 32 : 16;

/// A mask that keeps the first `count` of `Lanes` items.
template <class Bits, std::size_t Lanes>
const Bits* mask_of(std::size_t count) {
  static constexpr auto ones_then_zeros = [] {
    std::array<Bits, 2 * Lanes> masks{};
    for (std::size_t i = 0; i < Lanes; ++i) masks[i] = static_cast<Bits>(~Bits{0});
    return masks;
  }();
  return ones_then_zeros.data() + (Lanes - count);
}

template <class Sum>
using bits_of =
    std::conditional_t<std::is_integral_v<Sum>, Sum,
                       std::conditional_t<sizeof(Sum) == 4, std::uint32_t, std::uint64_t>>;

template <class To, class From>
To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <std::size_t Width, class Sum>
Sum add_halves(Sum* sums) {
  if constexpr (Width == 1) {
    return sums[0];
  } else {
    CUPOLA_UNROLL(8)
    for (std::size_t i = 0; i < Width / 2; ++i) sums[i] += sums[i + Width / 2];
    return add_halves<Width / 2>(sums);
  }
}

/// Plain addition commutes, so it may go in vector lanes. The odd items come first, under a mask,
/// so that a short run costs no branch on its length. `lanes` items must be readable.
template <class Sum, class Value>
Sum add_in_lanes(const Value* values, std::size_t size) {
  constexpr std::size_t width = lanes<Sum>;
  const std::size_t odd = (size - 1) % width + 1;
  if constexpr (std::is_integral_v<Sum>) {
    const Sum* const mask = mask_of<Sum, width>(odd);
    Sum sum = 0;
    CUPOLA_UNROLL(8)
    for (std::size_t i = 0; i < width; ++i) {
      sum = static_cast<Sum>(sum + (static_cast<Sum>(values[i]) & mask[i]));
    }
    for (std::size_t at = odd; at < size; at += width) {
      CUPOLA_UNROLL(8)
      for (std::size_t i = 0; i < width; ++i) {
        sum = static_cast<Sum>(sum + static_cast<Sum>(values[at + i]));
      }
    }
    return sum;
  } else {  // the compiler may not reorder floats, so the lanes are spelled out
    using bits = bits_of<Sum>;
    const bits* const mask = mask_of<bits, width>(odd);
    Sum sums[width];
    CUPOLA_UNROLL(16)
    for (std::size_t i = 0; i < width; ++i) {
      const auto value = same_bits<bits>(static_cast<Sum>(values[i]));
      sums[i] = same_bits<Sum>(value & mask[i]);
    }
    for (std::size_t at = odd; at < size; at += width) {
      CUPOLA_UNROLL(16)
      for (std::size_t i = 0; i < width; ++i) sums[i] += static_cast<Sum>(values[at + i]);
    }
    return add_halves<width>(sums);
  }
}

/// The sum of the items `[first, last)`, which are at least one, of an input of `size`.
template <class Sum, class Values, class Op>
Sum fold(Values values, std::size_t first, std::size_t last, [[maybe_unused]] std::size_t size,
         Op& op) {
  using value = value_t<Values>;
  // Signed lanes could overflow where the plain sum does not; so could a float made an integer.
  constexpr bool lanes_are_safe =
      (std::is_floating_point_v<Sum> && std::is_arithmetic_v<value>) ||
      (wraps<Sum> && std::is_unsigned_v<Sum> && std::is_integral_v<value>);
  constexpr bool adds = is_plus<Op> || std::is_same_v<Op, std::plus<Sum>>;
  if constexpr (adds && std::is_pointer_v<Values> && lanes_are_safe && sizeof(Sum) <= 8) {
    // Masked lanes add +0, which changes only a sum of nothing but -0.
    const auto leading = static_cast<Sum>(values[first]);
    const bool minus_zero =
        std::is_floating_point_v<Sum> &&
        same_bits<bits_of<Sum>>(leading) == same_bits<bits_of<Sum>>(static_cast<Sum>(-Sum{0}));
    if (size - first >= lanes<Sum> && !minus_zero) {
      return add_in_lanes<Sum>(values + first, last - first);
    }
  }
  Values item = advanced(values, first);
  Sum sum = as_sum<Sum>(item);
  std::size_t left = last - first - 1;
  if constexpr (std::is_floating_point_v<Sum>) {
    // A float operation takes several cycles, so regroup a long run to have two under way.
    for (const bool is_long = left >= 64; is_long && left >= 2; left -= 2) {
      Sum pair = as_sum<Sum>(++item);
      extend(pair, op, as_sum<Sum>(++item));
      extend(sum, op, pair);
    }
  }
  for (; left != 0; --left) extend(sum, op, as_sum<Sum>(++item));
  return sum;
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
