#pragma once

// Which families of operations a type has, and the errors for calls of those that it lacks.

#include <cupola/detail/atomic/operations.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// `T` has no `const` or `volatile`.
template <class T>
struct families {
  static constexpr bool is_pointer = cuda::std::is_pointer<T>::value;
  static constexpr bool is_number = !cuda::std::is_void<number_t<T>>::value;
  static constexpr bool is_arithmetic = is_number && !is_one_of<T, bool>;

  static constexpr bool adds =
      is_arithmetic && cuda::std::is_object<cuda::std::remove_pointer_t<T>>::value;
  static constexpr bool increments = adds && (is_integer<T> || is_floating<T> || is_pointer);
  static constexpr bool selects = is_arithmetic && !is_packed<T>;
  static constexpr bool selects_floats = is_number && is_floating<T>;
  static constexpr bool masks = is_number && is_integer<T>;
};

/// What is added to a `T`.
template <class T>
using addend_t = cuda::std::conditional_t<cuda::std::is_pointer<T>::value, cuda::std::ptrdiff_t,
                                          cuda::std::remove_cv_t<T>>;

/// Instantiating this class checks `T`. It is not a base class, since after a failed check clang
/// would report every use of that base too.
template <class T>
struct checked {
  // CUDA gives its packed 16-bit floats a copy constructor, which only copies the bits.
  static constexpr bool copies_as_bits = cuda::std::is_trivially_copyable<T>::value || is_packed<T>;
  static_assert(copies_as_bits,
                "cupola::atomic_ref: use a trivially copyable type, or guard the object by a lock");
  static_assert(!copies_as_bits ||
                    (sizeof(T) == sizeof(bits_t<T>) && (sizeof(T) < 16 || CUPOLA_TOOLKIT != 0)),
                "cupola::atomic_ref: pad the type to 1, 2, 4 or 8 bytes, or 16 in device code");
};

/// Whether a `Function` takes a `T`, and returns something that converts to a `Result`.
template <class Function, class T, class Result, class = void>
inline constexpr bool maps = false;
template <class Function, class T, class Result>
inline constexpr bool maps<Function, T, Result,
                           decltype(void(static_cast<Result>(
                               cuda::std::declval<Function&>()(cuda::std::declval<T>()))))> = true;

}  // namespace detail

// The members of a family that a type has hide these deleted ones. Otherwise a detection idiom
// finds nothing callable, and the error for a call names the class, whose name is the advice. Clang
// shows only the source line, so each line has a comment too.
namespace misuse {

struct needs_a_number_duration_or_object_pointer_else_use_fetch_update {
  void fetch_add(...) const = delete;  // for numbers, durations and object pointers
  void fetch_sub(...) const = delete;  // for numbers, durations and object pointers
  void store_add(...) const = delete;  // for numbers, durations and object pointers
  void store_sub(...) const = delete;  // for numbers, durations and object pointers
};

struct needs_one_number_duration_or_pointer_else_use_fetch_update {
  void fetch_min(...) const = delete;  // for single numbers, durations and pointers
  void fetch_max(...) const = delete;  // for single numbers, durations and pointers
  void store_min(...) const = delete;  // for single numbers, durations and pointers
  void store_max(...) const = delete;  // for single numbers, durations and pointers
};

struct needs_an_integer_or_bool_else_use_fetch_update {
  void fetch_and(...) const = delete;  // for integers and bool
  void fetch_or(...) const = delete;   // for integers and bool
  void fetch_xor(...) const = delete;  // for integers and bool
  void store_and(...) const = delete;  // for integers and bool
  void store_or(...) const = delete;   // for integers and bool
  void store_xor(...) const = delete;  // for integers and bool
};

struct needs_a_float_else_use_min_and_max {
  void fetch_fminimum(...) const = delete;      // for floats
  void fetch_fmaximum(...) const = delete;      // for floats
  void fetch_fminimum_num(...) const = delete;  // for floats
  void fetch_fmaximum_num(...) const = delete;  // for floats
  void store_fminimum(...) const = delete;      // for floats
  void store_fmaximum(...) const = delete;      // for floats
  void store_fminimum_num(...) const = delete;  // for floats
  void store_fmaximum_num(...) const = delete;  // for floats
};

struct CUPOLA_EMPTY_BASES advice : needs_a_number_duration_or_object_pointer_else_use_fetch_update,
                                   needs_one_number_duration_or_pointer_else_use_fetch_update,
                                   needs_an_integer_or_bool_else_use_fetch_update,
                                   needs_a_float_else_use_min_and_max {};

/// The parameter of a const `atomic_ref`'s `operator=`. It is never defined, so no call compiles.
struct a_const_object_can_only_be_read;

}  // namespace misuse
}  // namespace CUPOLA_ABI
}  // namespace cupola
