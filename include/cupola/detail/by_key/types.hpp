#pragma once

// The accumulator rule, which all back ends share.

#include <cupola/accumulator.hpp>
#include <cupola/detail/compiler.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <type_traits>
#include <utility>

struct __half;
struct __nv_bfloat16;

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

template <class Op>
inline constexpr bool is_plus = std::is_same_v<Op, std::plus<>>;

template <class Equal>
inline constexpr bool is_equal_to = std::is_same_v<Equal, std::equal_to<>>;

template <class Iterator>
using value_t = std::remove_cv_t<typename std::iterator_traits<Iterator>::value_type>;

template <class Iterator>
using difference_t = typename std::iterator_traits<Iterator>::difference_type;

template <class T>
inline constexpr bool is_half = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

template <class T>
inline constexpr bool is_number = std::is_arithmetic_v<T> || is_half<T>;

template <class T>
inline constexpr bool wraps = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class T>
struct type_is {
  using type = T;
};

/// The first of the types that has `Size` bytes or more, or else the last.
template <std::size_t Size, class T, class... Larger>
constexpr auto at_least() {
  if constexpr (sizeof(T) >= Size || sizeof...(Larger) == 0) {
    return type_is<T>{};
  } else {
    return at_least<Size, Larger...>();
  }
}

/// A number widens to the size of a larger numeric output, and keeps its kind.
template <class Value, class Output>
constexpr auto start_type() {
  if constexpr (is_half<Value>) {
    return start_type<float, Output>();
  } else if constexpr (!is_number<Value> || !is_number<Output>) {
    return type_is<Value>{};
  } else if constexpr (sizeof(Output) <= sizeof(Value)) {
    return type_is<Value>{};
  } else if constexpr (std::is_floating_point_v<Value>) {
    return at_least<sizeof(Output), double, long double>();
  } else {
    // The output itself is the only name for an integer of over 64 bits.
    using widest = std::conditional_t<wraps<Output>, Output, std::int64_t>;
    using wide = typename decltype(at_least<sizeof(Output), std::int16_t, std::int32_t,
                                            std::int64_t, widest>())::type;
    return std::conditional_t<std::is_signed_v<Value>, std::make_signed<wide>,
                              std::make_unsigned<wide>>{};
  }
}

template <class Value, class Output>
using start_t = typename decltype(start_type<Value, Output>())::type;

/// Whether writing to an output just stores a number. A proxy may do anything with what it is
/// given.
template <class Output>
inline constexpr bool stores_numbers =
    is_number<value_t<Output>> && std::is_same_v<decltype(*std::declval<Output&>()),
                                                 std::add_lvalue_reference_t<value_t<Output>>>;

/// The type of the partial sums. `Named` is the caller's choice, or void.
template <class Named, class Op, class Values, class ValuesOut>
constexpr auto sum_type() {
  using Value = value_t<Values>;
  using Output = value_t<ValuesOut>;
  if constexpr (!std::is_void_v<Named>) {
    return type_is<Named>{};
  } else if constexpr (CUPOLA_IS_DEVICE_LAMBDA(Op)) {
    return start_type<Value, Output>();  // a guess: see check_guess
  } else if constexpr (is_plus<Op> && wraps<Value> && wraps<Output> && stores_numbers<ValuesOut>) {
    // The output keeps only the low bits of the sum, and those depend on no others. Summing just
    // them gives the same result in less space, and cannot overflow.
    return std::make_unsigned<Output>{};
  } else {
    return type_is<accumulator_t<Op, start_t<Value, Output>>>{};
  }
}

template <class Named, class Op, class Values, class ValuesOut>
using sum_t = typename decltype(sum_type<Named, Op, Values, ValuesOut>())::type;

/// What to cast a `T` to for writing: any other output does its own converting.
template <class T, class Output>
using written_t = std::conditional_t<stores_numbers<Output>, value_t<Output>, T&&>;

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
