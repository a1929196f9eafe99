#pragma once

// Recognizes the function objects that have a faster or wider form.

#include <cupola/detail/common/numbers.hpp>
#include <cupola/operators.hpp>

#include <cstddef>
#include <functional>
#include <string_view>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Reads a signature of `library_name`. GCC and clang end it with `T = std::plus<int>]`, and MSVC
/// with `library_name<struct std::plus<int>>(void)`.
constexpr std::string_view library_name_in(std::string_view signature) {
  const std::size_t named = signature.find("T = ");
  std::string_view type =
      signature.substr(named != std::string_view::npos ? named + 4 : signature.find('<') + 1);
  type = type.substr(0, type.find_first_of("<>];"));
  type.remove_prefix(type.find(' ') + 1);  // `struct` or `class`, if it is there
  const std::string_view library = type.substr(0, type.find(':'));
  const bool is_known = library == "std" || library == "cuda" || library == "thrust";
  return is_known ? type.substr(type.rfind(':') + 1) : std::string_view();
}

/// The bare name of a class or template of the standard library, libcu++ or Thrust, and nothing for
/// any other. It goes by the type's spelling, so that code for the CPU needs no header of CUDA's.
template <class T>
constexpr auto library_name() {
  return detail::library_name_in(CUPOLA_THIS_FUNCTION);
}

/// Whether `Function` is `F<void>`, or `F<Operand>` for a number, for some template `F`. Other
/// operands do not count, since users may specialize `F` for their own types.
template <class Function, class Operand>
inline constexpr bool is_template_for = false;
template <template <class> class Function, class T, class Operand>
inline constexpr bool is_template_for<Function<T>, Operand> =
    std::is_void_v<T> || (std::is_same_v<T, Operand> && is_number<T>);

/// The stand-in that kernels use for `std::plus<>`, `std::equal_to<>`, `minimum` or `maximum`; see
/// gpu/on_device.cuh.
template <class Function>
struct device_only;

template <class Function, class Known>
inline constexpr bool is_known_as =
    std::is_same_v<Function, Known> || std::is_same_v<Function, device_only<Known>>;

template <class Op>
inline constexpr bool is_plus = is_known_as<Op, std::plus<>>;

template <class Op>
inline constexpr bool is_extremum = is_known_as<Op, minimum> || is_known_as<Op, maximum>;

template <class Equal>
inline constexpr bool is_equal_to = is_known_as<Equal, std::equal_to<>>;

/// `std::plus<>` for any spelling of the addition of `Value`s, or else `op` itself.
template <class Value, class Op>
auto plain_op(Op op) {
  if constexpr (is_template_for<Op, Value> && detail::library_name<Op>() == "plus") {
    return std::plus<>{};
  } else {
    return op;
  }
}

struct equal_as_floats {
  CUPOLA_CALLS_USER_CODE
  template <class Key>
  CUPOLA_HOST_DEVICE bool operator()(const Key& a, const Key& b) const {
    return detail::convert<float>(a) == detail::convert<float>(b);
  }
};

/// The same for `==`. Narrow floats are compared as `float`, since PyTorch's compiler flags take
/// `==` away from CUDA's 16-bit floats.
template <class Key, class Equal>
auto plain_equal(Equal equal) {
  if constexpr (!is_template_for<Equal, Key> || detail::library_name<Equal>() != "equal_to") {
    return equal;
  } else if constexpr (is_narrow_float<Key>) {
    return equal_as_floats{};
  } else {
    return std::equal_to<>{};
  }
}

/// Catches an operator in the place of `equal`, which is where CUB takes it.
template <class Answer>
CUPOLA_HOST_DEVICE constexpr void check_answer_of_equal() {
  static_assert(!is_number<std::decay_t<Answer>> || std::is_same_v<std::decay_t<Answer>, bool>,
                "cupola: `equal` must return bool; the operator goes after it, as in "
                "reduce_by_key(..., {}, cupola::maximum{})");
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
