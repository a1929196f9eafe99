#pragma once

// Sums consecutive items of one group.

#include <cupola/detail/common/functions.hpp>
#include <cupola/detail/common/iterators.hpp>
#include <cupola/detail/cpu/lanes.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// An item, converted to `Sum`. If it already is one, this returns a reference, which may be valid
/// only as long as the iterator.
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

/// `sum = op(sum, next)`. The sum is moved, so that concatenating strings takes linear time.
template <class Sum, class Op, class Next>
void extend(Sum& sum, Op& op, Next&& next) {
  sum = detail::convert<Sum>(op(std::move(sum), std::forward<Next>(next)));
}

/// Joins the items one after another.
template <class Sum, class Values, class Op>
CUPOLA_INLINE Sum fold_in_order(Values item, std::size_t size, Op& op) {
  Sum sum = cpu::as_sum<Sum>(item);
  for (std::size_t i = 1; i < size; ++i) cpu::extend(sum, op, cpu::as_sum<Sum>(++item));
  return sum;
}

/// The same out of line, for the rare cases that the vector code cannot handle.
template <class Sum, class Values, class Op>
CUPOLA_NOINLINE Sum fold_slowly(Values item, std::size_t size, Op& op) {
  return cpu::fold_in_order<Sum>(item, size, op);
}

template <class Float, std::size_t Width, class Values>
CUPOLA_NOINLINE Float add_floats_without_reading_ahead(Values item, std::size_t size) {
  return cpu::add_floats<Float, Width, false>(item, size);
}

/// Whether `fold` adds in vector lanes. That changes how floats are rounded, so for them the choice
/// must not depend on the kind of iterator. Signed integers are left out, since a lane's sum could
/// overflow where the sum in order does not.
template <class Sum, class Values, class Op>
inline constexpr bool adds_in_lanes =
    is_plus<Op> && sizeof(Sum) <= 8 &&
    (is_lane_float<Sum> ? is_number<value_t<Values>>
                        : wraps<Sum> && std::is_unsigned_v<Sum> && std::is_pointer_v<Values> &&
                              std::is_integral_v<value_t<Values>>);

template <class Column>
inline constexpr bool column_adds_in_lanes =
    adds_in_lanes<typename Column::sum_type, typename Column::values_type,
                  typename Column::op_type>;

/// Whether `fold` finds a minimum or a maximum in vector lanes, if the values `are_ordinary`.
template <class Sum, class Values, class Op>
inline constexpr bool selects_in_lanes =
    is_extremum<Op> && is_lane_float<Sum> && std::is_pointer_v<Values> &&
    std::is_same_v<value_t<Values>, Sum>;

template <class Extremum>
using plain_form = plain_selection<std::is_same_v<Extremum, minimum>>;

/// The number of items in one step of the vector loops, unless the groups are known to be short.
template <class Sum>
inline constexpr std::size_t usual_width = sizeof(Sum) <= 4 || is_lane_float<Sum> ? 32 : 16;

/// The sum of `size` items, where `size` is at least 1. It may read ahead, up to `readable` items
/// in all.
template <class Sum, std::size_t Width = usual_width<Sum>, class Values, class Op>
CUPOLA_INLINE Sum fold(Values item, std::size_t size, [[maybe_unused]] std::size_t readable,
                       [[maybe_unused]] Op& op) {
  if constexpr (std::is_same_v<Values, ones>) {
    return static_cast<Sum>(size);
  } else if constexpr (adds_in_lanes<Sum, Values, Op> && is_lane_float<Sum>) {
    // Masked lanes add +0, which would turn a sum of only -0s into +0. Such a sum starts with -0.
    using bits = lane_bits_t<Sum>;
    if (cpu::same_bits<bits>(cpu::sum_at<Sum>(item, 0)) == cpu::same_bits<bits>(-Sum{0})) {
      return cpu::fold_slowly<Sum>(item, size, op);
    }
    if constexpr (std::is_pointer_v<Values> && std::is_arithmetic_v<value_t<Values>>) {
      if (readable >= Width) return cpu::add_floats<Sum, Width, true>(item, size);
    }
    return cpu::add_floats_without_reading_ahead<Sum, Width>(item, size);
  } else if constexpr (adds_in_lanes<Sum, Values, Op>) {
    if (readable >= Width) return cpu::add_integers<Sum, Width>(item, size);
    return cpu::fold_slowly<Sum>(item, size, op);
  } else if constexpr (is_plain_selection<Op>) {
    if (readable >= lanes<Sum>) return cpu::select_floats<Width>(item, size, op);
    return cpu::fold_slowly<Sum>(item, size, op);
  } else if constexpr (selects_in_lanes<Sum, Values, Op>) {
    if (size < 8 || !cpu::are_ordinary(item, size)) return cpu::fold_slowly<Sum>(item, size, op);
    return cpu::select_floats<Width>(item, size, plain_form<Op>{});
  } else if constexpr (std::is_floating_point_v<Sum>) {
    // A float operation has a latency of several cycles. Summing a long group four items at a time
    // lets several operations overlap.
    const std::size_t leading = size < 32 ? size : (size - 1) % 4 + 1;
    Sum sum = cpu::fold_in_order<Sum>(item, leading, op);
    for (std::size_t at = leading; at < size; at += 4) {
      cpu::extend(sum, op, cpu::fold_in_order<Sum>(detail::advanced(item, at), 4, op));
    }
    return sum;
  } else {
    return cpu::fold_in_order<Sum>(item, size, op);
  }
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
