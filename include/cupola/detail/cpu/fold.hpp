#pragma once

// Adding up a stretch of one group.

#include <cupola/detail/common/functions.hpp>
#include <cupola/detail/common/iterators.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// An item as a partial sum; a reference, if it already is one, which may be into the iterator.
template <class Sum, class Values>
decltype(auto) as_sum(const Values& item) {
  using reference = decltype(*item);
  if constexpr (std::is_lvalue_reference_v<reference> &&
                std::is_same_v<std::decay_t<reference>, Sum>) {
    return static_cast<const Sum&>(*item);
  } else {
    return detail::convert<Sum>(static_cast<value_t<Values>>(*item));
  }
}

/// A copy of `values[i]`, as a partial sum.
template <class Sum, class Values, class Index>
Sum sum_at(const Values& values, Index i) {
  return cpu::as_sum<Sum>(detail::advanced(values, i));
}

/// `sum = op(sum, next)`. Moving the sum keeps the joining of strings linear.
template <class Sum, class Op, class Next>
void extend(Sum& sum, Op& op, Next&& next) {
  sum = detail::convert<Sum>(op(std::move(sum), std::forward<Next>(next)));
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

template <class Float>
using bits_of = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;

template <class To, class From>
To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <std::size_t Width, class Sum>
CUPOLA_INLINE Sum add_halves(Sum* sums) {
  if constexpr (Width == 1) {
    return sums[0];
  } else {
    CUPOLA_UNROLL(16)
    for (std::size_t i = 0; i < Width / 2; ++i) sums[i] += sums[i + Width / 2];
    return cpu::add_halves<Width / 2>(sums);
  }
}

// Plain addition commutes, so it may go in vector lanes. The odd items come first, under a mask, so
// that a short group costs no branch on its length. That reads `lanes` items, however few are used.

template <class Sum, class Value>
CUPOLA_INLINE Sum add_integers(const Value* values, std::size_t size) {
  constexpr std::size_t width = lanes<Sum>;
  const std::size_t odd = (size - 1) % width + 1;
  const Sum* const mask = cpu::mask_of<Sum, width>(odd);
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
}

/// The compiler may not reorder floats, so these lanes are spelled out. Unless `ReadsAhead`, it
/// reads only the items that it adds, and still gives the same bits.
template <class Sum, bool ReadsAhead, class Values>
CUPOLA_INLINE Sum add_floats(Values item, std::size_t size) {
  constexpr std::size_t width = lanes<Sum>;
  const std::size_t odd = (size - 1) % width + 1;
  Sum sums[width];
  if constexpr (ReadsAhead) {
    using bits = bits_of<Sum>;
    const bits* const mask = cpu::mask_of<bits, width>(odd);
    CUPOLA_UNROLL(16)
    for (std::size_t i = 0; i < width; ++i) {
      sums[i] = cpu::same_bits<Sum>(cpu::same_bits<bits>(cpu::sum_at<Sum>(item, i)) & mask[i]);
    }
    item += odd;
  } else {
    for (Sum& sum : sums) sum = 0;
    for (std::size_t i = 0; i < odd; ++i, ++item) sums[i] = cpu::as_sum<Sum>(item);
  }
  for (std::size_t at = odd; at < size; at += width) {
    CUPOLA_UNROLL(16)
    for (std::size_t i = 0; i < width; ++i, ++item) sums[i] += cpu::as_sum<Sum>(item);
  }
  return cpu::add_halves<width>(sums);
}

template <class Sum, class Values>
CUPOLA_NOINLINE Sum add_floats_exactly(Values item, std::size_t size) {
  return cpu::add_floats<Sum, false>(item, size);
}

/// Joins the items one after another.
template <class Sum, class Values, class Op>
CUPOLA_INLINE Sum fold_in_order(Values item, std::size_t size, Op& op) {
  Sum sum = cpu::as_sum<Sum>(item);
  for (std::size_t i = 1; i < size; ++i) cpu::extend(sum, op, cpu::as_sum<Sum>(++item));
  return sum;
}

/// The sum of `size` items, which is at least one. It may read as many as `readable`.
template <class Sum, class Values, class Op>
CUPOLA_INLINE Sum fold(Values item, std::size_t size, [[maybe_unused]] std::size_t readable,
                       [[maybe_unused]] Op& op) {
  using value = value_t<Values>;
  constexpr bool adds = is_plus<Op> && is_number<value> && sizeof(Sum) <= 8;
  if constexpr (std::is_same_v<Values, ones>) {
    return static_cast<Sum>(size);
  } else if constexpr (adds && std::is_floating_point_v<Sum>) {
    // Masked lanes add +0, which changes only a sum of nothing but -0.
    using bits = bits_of<Sum>;
    if (cpu::same_bits<bits>(cpu::sum_at<Sum>(item, 0)) == cpu::same_bits<bits>(-Sum{0})) {
      return cpu::fold_in_order<Sum>(item, size, op);
    }
    if constexpr (std::is_pointer_v<Values> && std::is_arithmetic_v<value>) {
      if (readable >= lanes<Sum>) return cpu::add_floats<Sum, true>(item, size);
    }
    return cpu::add_floats_exactly<Sum>(item, size);
  } else if constexpr (std::is_floating_point_v<Sum>) {
    // A float operation takes several cycles, so regroup a long stretch to have several under way.
    const std::size_t odd = size < 32 ? size : (size - 1) % 4 + 1;
    Sum sum = cpu::fold_in_order<Sum>(item, odd, op);
    for (std::size_t at = odd; at < size; at += 4) {
      cpu::extend(sum, op, cpu::fold_in_order<Sum>(detail::advanced(item, at), 4, op));
    }
    return sum;
  } else {
    // Signed lanes could overflow where the plain sum does not.
    if constexpr (adds && wraps<Sum> && std::is_unsigned_v<Sum> && std::is_pointer_v<Values> &&
                  std::is_integral_v<value>) {
      if (readable >= lanes<Sum>) return cpu::add_integers<Sum>(item, size);
    }
    return cpu::fold_in_order<Sum>(item, size, op);
  }
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
