#pragma once

// The second layer: operations on objects of 4, 8 and 16 bytes.

#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/atomic/swap_loop.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Whether one instruction does `Op` on a word.
template <op Op, class Number>
inline constexpr bool is_native =
    Op == op::exchange ||
    (is_float<Number> ? Op == op::add && sizeof(Number) == 8 : sizeof(Number) <= 8);

/// Outside shared memory the native float add flushes subnormals. From 2^-101 up, an operand cannot
/// tell: a subnormal is under half of its last place, and no sum with it is subnormal.
template <thread_scope Scope, bool Fetches>
CUPOLA_DEVICE uint32_t add_float(uint32_t* word, uint32_t operand) {
  constexpr uint32_t smallest_safe = (127 - 101) << 23;
  if (ptx::is_shared(word) || float_format<float>::magnitude(operand) >= smallest_safe) {
    return ptx::modify<op::add, float, Scope, Fetches>(word, operand);
  }
  return settling_loop<Scope>(word, applying<op::add, float>{operand});
}

/// Float min and max by the integer instructions. Against a positive operand, floats rank as their
/// bits do when signed; against a negative one, in the reverse of their unsigned order.
template <op Op, class Float, thread_scope Scope, class Word>
CUPOLA_DEVICE Word select_float(Word* word, Word operand) {
  using format = float_format<Float>;
  constexpr op reverse = Op == op::min ? op::max : op::min;
  using signed_word = cuda::std::make_signed_t<Word>;
  const auto native = [&] {
    if (operand <= format::infinity) return ptx::modify<Op, signed_word, Scope>(word, operand);
    if (!format::is_nan(operand)) return ptx::modify<reverse, Word, Scope>(word, operand);
    return ptx::modify<op::bit_or, Word, Scope>(word, Word{0});  // a write that changes nothing
  };
  // NaNs rank beyond the infinities, so those at the winning end stay until they are swapped out.
  const auto stuck = [](Word old) {
    return Op == op::min ? old > (format::sign | format::infinity)
                         : static_cast<signed_word>(old) > signed_word{format::infinity};
  };
  Word old = native();
  while (stuck(old) && !format::is_nan(operand) && swap_fails<Scope>(word, old, operand)) {
    old = native();
  }
  return old;
}

/// A relaxed `Op` for which no single instruction will do.
template <op Op, class Number, thread_scope Scope, bool Fetches, class Word>
CUPOLA_DEVICE Word emulate_word(Word* word, Word operand) {
  if constexpr (is_float<Number> && Op == op::add) {
    return add_float<Scope, Fetches>(word, operand);
  } else if constexpr (is_float<Number> && (Op == op::min || Op == op::max)) {
    return select_float<Op, Number, Scope>(word, operand);
  } else if constexpr (is_selection<Op>) {
    return settling_loop<Scope>(word, applying<Op, Number>{operand});
  } else {
    return swap_loop<Scope>(word, applying<Op, Number>{operand});
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
