#pragma once

// The accumulator rule, which all algorithms and back ends share.

#include <cupola/accumulator.hpp>
#include <cupola/detail/common/functions.hpp>
#include <cupola/detail/common/iterators.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The first of the types that has `Size` bytes or more, or else the last.
template <std::size_t Size, class T, class... Larger>
constexpr auto first_of_size() {
  if constexpr (sizeof(T) >= Size || sizeof...(Larger) == 0) {
    return type_is<T>{};
  } else {
    return detail::first_of_size<Size, Larger...>();
  }
}

#if CUPOLA_INT128
using widest_signed = __int128_t;
using widest_unsigned = __uint128_t;
#else
using widest_signed = std::int64_t;
using widest_unsigned = std::uint64_t;
#endif

template <std::size_t Size, bool Signed>
using integer_t = typename std::conditional_t<
    Signed,
    decltype(detail::first_of_size<Size, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                                   widest_signed>()),
    decltype(detail::first_of_size<Size, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t,
                                   widest_unsigned>())>::type;

/// `double`, unless one of the two is wider still.
template <class A, class B>
using wide_float_t =
    std::conditional_t<std::is_same_v<A, long double> || std::is_same_v<B, long double>,
                       long double, double>;

/// The type to which a value is widened before `op` sees it, so that sums have the output's
/// precision.
template <class Value, class Output>
constexpr auto start_type() {
  if constexpr (is_narrow_float<Value>) {
    return detail::start_type<float, Output>();
  } else if constexpr (!is_number<Value> || !is_number<Output>) {
    return type_is<Value>{};
  } else if constexpr (is_integer<Value> && is_floating<Output>) {
    return type_is<std::conditional_t<(sizeof(Value) < 8), integer_t<8, has_sign<Value>>,
                                      wide_float_t<Value, Output>>>{};
  } else if constexpr (sizeof(Output) <= sizeof(Value)) {
    return type_is<Value>{};
  } else if constexpr (is_floating<Value>) {
    return type_is<wide_float_t<Value, Output>>{};
  } else {
    return type_is<integer_t<sizeof(Output), has_sign<Value>>>{};
  }
}

/// A type that holds both a `Sum` and what an `Output` holds, or the nearest to that if no type
/// does.
template <class Sum, class Output>
constexpr auto common_type() {
  if constexpr (!is_number<Sum> || !is_number<Output> || std::is_same_v<Sum, Output>) {
    return type_is<Sum>{};
  } else if constexpr (is_floating<Sum> &&
                       number_traits<Sum>::digits >= number_traits<Output>::digits) {
    return type_is<Sum>{};
  } else if constexpr (is_floating<Sum> || is_floating<Output>) {
    return type_is<wide_float_t<Sum, Output>>{};
  } else {
    constexpr bool is_signed = has_sign<Sum> || has_sign<Output>;
    constexpr int digits = number_traits<Sum>::digits > number_traits<Output>::digits
                               ? number_traits<Sum>::digits
                               : number_traits<Output>::digits;
    return type_is<integer_t<(digits + (is_signed ? 8 : 7)) / 8, is_signed>>{};
  }
}

template <class Sum, class Output>
using common_t = typename decltype(detail::common_type<Sum, Output>())::type;

/// The accumulator that the manual describes. `Named` is the caller's choice, or void.
template <class Named, class Op, class Value, class Output, bool FromOutput>
constexpr auto accumulator_type() {
  using widened = typename decltype(detail::start_type<Value, Output>())::type;
  // The library's own operators take any type, so `join_output` can widen their sums at the end.
  // Any other needs an accumulator that also holds the output.
  using start = std::conditional_t<FromOutput && !is_plus<Op> && !is_extremum<Op>,
                                   common_t<widened, Output>, widened>;
  if constexpr (!std::is_void_v<Named>) {
    return type_is<Named>{};
  } else if constexpr (CUPOLA_IS_DEVICE_LAMBDA(Op)) {
    return type_is<start>{};  // a guess, which the kernel checks
  } else if constexpr (std::is_invocable_v<Op&, start, start>) {
    return type_is<accumulator_t<Op, start>>{};
  } else {
    return type_is<accumulator_t<Op, Value>>{};
  }
}

template <class Named, class Op, class Values, class Out, bool FromOutput = false>
using nominal_sum_t = typename decltype(detail::accumulator_type<Named, Op, value_t<Values>,
                                                                 value_t<Out>, FromOutput>())::type;

/// The type in which partial sums are really kept.
template <class Named, class Op, class Values, class Out, bool FromOutput = false>
constexpr auto sum_type() {
  if constexpr (std::is_void_v<Named> && is_plus<Op> && wraps<value_t<Values>> &&
                wraps<value_t<Out>> && stores_numbers<Out>) {
    // The output keeps only the low bits of the sum, and those depend on no others. Summing just
    // them gives the same result in less space, and cannot overflow.
    return type_is<integer_t<sizeof(value_t<Out>), false>>{};
  } else {
    return type_is<nominal_sum_t<Named, Op, Values, Out, FromOutput>>{};
  }
}

template <class Named, class Op, class Values, class Out, bool FromOutput = false>
using sum_t = typename decltype(detail::sum_type<Named, Op, Values, Out, FromOutput>())::type;

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
