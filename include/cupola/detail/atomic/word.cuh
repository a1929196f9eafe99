#pragma once

// The second layer: operations on objects of 4, 8 and 16 bytes.

#include <cupola/detail/atomic/converged.cuh>
#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/atomic/swap_loop.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Whether one instruction does `Op` on a word.
template <op Op, class Number>
inline constexpr bool is_native =
    Op == op::exchange || (is_integer<Number> && sizeof(Number) <= 8) ||
    (Op == op::add && is_one_of<Number, double>);

/// Runs that instruction. In another block's shared memory, ptxas turns the 64-bit ones other than
/// add and exchange into a plain load and store, so a swap loop stands in there. It neither merges
/// nor paces, as that code would cost registers in every kernel whose pointer might be remote.
template <op Op, class Number, thread_scope Scope, bool Fetches = true, class Word>
CUPOLA_DEVICE Word modify_word(Word* word, Word operand, bool acquire = false) {
  // ptxas 12.0 does the same to float adds. 12.9 is the oldest that is known not to.
  constexpr bool is_miscompiled = Op == op::add ? is_floating<Number> && CUPOLA_TOOLKIT < 1209
                                                : sizeof(Word) == 8 && Op != op::exchange;
  if constexpr (CUPOLA_SM >= 90 && is_miscompiled) {
    if (ptx::is_remote(word)) {
      // From sm_90 on, callers acquire by a fence.
      return detail::converged([=] {
        const applying<Op, Number> next{operand};
        Word seen = ptx::load<Scope>(word);
        while (detail::swap_fails<Scope>(word, seen, next(seen)) && next(seen) != seen) {
        }
        return seen;
      });
    }
  }
  return ptx::modify<Op, Number, Scope, Fetches>(word, operand, acquire);
}

/// In global memory the native float add flushes subnormal inputs and results to zero. That cannot
/// matter if the operand's magnitude is at least 2^-101: a subnormal is then under half an ulp of
/// the operand, and would be rounded away anyway, and no sum with the operand is subnormal.
CUPOLA_DEVICE bool is_safe_from_flushing(uint32_t operand) {
  return float_format<float>::magnitude(operand) >= (127 - 101) << 23;
}

template <thread_scope Scope, bool Fetches>
CUPOLA_DEVICE uint32_t add_float(uint32_t* word, uint32_t operand) {
  const applying<op::add, float> add{operand};
  if (ptx::is_local(word)) return detail::update_on_stack(word, add);
  if (ptx::is_shared(word) || is_safe_from_flushing(operand)) {
    return detail::modify_word<op::add, float, Scope, Fetches>(word, operand);
  }
  // An operand this small, often zero, seldom changes the sum. An atomic `or` with 0 reads the sum
  // and counts as a write, so if the sum would not change, nothing more is needed. The swap loop
  // after it is inline, because a function call anywhere in a kernel slows all its votes.
  const uint32_t seen = ptx::modify<op::bit_or, uint32_t, Scope>(word, uint32_t{0});
  if (add(seen) == seen) return seen;
  using tiny_sum = swapper<Scope, idle::after_swap, uint32_t, applying<op::add, float>>;
  return detail::swap_contended<false>(active_lanes(),
                                       tiny_sum{place<uint32_t>(word), add, seen, 1});
}

/// The instructions that add pairs of floats work only in global memory. In another block's shared
/// memory, ptxas would even assemble the 16-bit ones as an integer addition.
template <class Packed, thread_scope Scope, bool Fetches, class Word>
CUPOLA_DEVICE Word add_packed(Word* word, Word operand) {
  using element = element_t<Packed>;
  if constexpr (sizeof(element) == 2 && ptx::adds_natively<element>) {
    if (ptx::is_global(word)) return ptx::modify<op::add, element, Scope, Fetches>(word, operand);
  } else if constexpr (sizeof(element) == 4 && ptx::has_vectors) {
    if (ptx::is_global(word) && is_safe_from_flushing(static_cast<uint32_t>(operand)) &&
        is_safe_from_flushing(static_cast<uint32_t>(operand >> 32))) {
      return ptx::add_float_pair<Scope, Fetches>(word, operand);
    }
  }
  return detail::update_by_swaps<Scope>(word, applying<op::add, Packed>{operand});
}

template <op Op, class Number>
inline constexpr bool selects_as_integer = is_floating<Number> && (Op == op::min || Op == op::max);

/// Float min and max by the integer instructions. If the operand is positive, any float compares
/// with it as their bits do as signed integers. If it is negative, they compare in the reverse of
/// their order as unsigned integers.
template <op Op, class Float, thread_scope Scope, class Word>
CUPOLA_DEVICE Word select_float(Word* word, Word operand) {
  using format = float_format<Float>;
  constexpr op reverse = Op == op::min ? op::max : op::min;
  using signed_word = cuda::std::make_signed_t<Word>;
  const auto native = [&] {
    if (operand <= format::infinity)
      return detail::modify_word<Op, signed_word, Scope>(word, operand);
    if (!format::is_nan(operand)) return detail::modify_word<reverse, Word, Scope>(word, operand);
    return detail::modify_word<op::bit_or, Word, Scope>(word,
                                                        Word{0});  // a write that changes nothing
  };
  // As integers, NaNs lie beyond the infinities. So the instruction keeps a stored negative NaN for
  // min, and a positive one for max, and a swap has to replace it.
  const auto stuck = [](Word old) {
    return Op == op::min ? old > (format::sign | format::infinity)
                         : static_cast<signed_word>(old) > signed_word{format::infinity};
  };
  Word old = native();
  if (__any_sync(__activemask(), stuck(old)) == 0) return old;
  return detail::converged([&] {
    while (stuck(old) && !format::is_nan(operand) &&
           detail::swap_fails<Scope>(word, old, operand)) {
      old = native();
    }
    return old;
  });
}

/// A relaxed `Op` for which no single instruction will do.
template <op Op, class Number, thread_scope Scope, bool Fetches, class Word>
CUPOLA_DEVICE Word emulate_word(Word* word, Word operand) {
  if constexpr (is_packed<Number>) {
    return detail::add_packed<Number, Scope, Fetches>(word, operand);
  } else if constexpr (is_floating<Number> && Op == op::add) {
    return detail::add_float<Scope, Fetches>(word, operand);
  } else if constexpr (selects_as_integer<Op, Number>) {
    if (ptx::is_local(word)) return detail::update_on_stack(word, applying<Op, Number>{operand});
    return detail::select_float<Op, Number, Scope>(word, operand);
  } else {
    constexpr idle when = is_selection<Op> ? idle::after_swap : idle::never;
    return detail::update_by_swaps<Scope, when>(word, applying<Op, Number>{operand});
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
