#pragma once

// The third layer: objects of 1 and 2 bytes, updated through the word that holds them. Every write
// gives the other slots the very bits that they had.

#include <cupola/detail/atomic/slot.hpp>
#include <cupola/detail/atomic/word.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <class Bits>
struct slot_addition {
  uint32_t amounts = 0;

  CUPOLA_DEVICE uint32_t operator()(uint32_t word) const { return add_slots<Bits>(word, amounts); }
  CUPOLA_DEVICE slot_addition then(slot_addition next) const { return {next(amounts)}; }
};

struct slot_replacement {
  uint32_t kept = ~0U;
  uint32_t bits = 0;

  CUPOLA_DEVICE uint32_t operator()(uint32_t word) const { return (word & kept) | bits; }
  CUPOLA_DEVICE slot_replacement then(slot_replacement next) const {
    return {kept & next.kept, next(bits)};
  }
};

/// Integer min and max. Two words that differ in only one slot compare as that slot does, once the
/// sign bits of signed slots are flipped. So the slot need not be extracted.
template <op Op, class Integer>
struct slot_selection {
  static constexpr uint32_t flip =
      cuda::std::is_signed<Integer>::value ? slot_signs<bits_t<Integer>> : 0;
  /// The operation's identity in every slot. Arrays are often initialized to it, so it is a good
  /// guess at the word.
  static constexpr uint32_t identities = Op == op::min ? ~flip : flip;

  slot_replacement replace;

  CUPOLA_DEVICE uint32_t operator()(uint32_t word) const {
    return detail::apply<Op, uint32_t>(word ^ flip, replace(word) ^ flip) ^ flip;
  }
};

/// The update of a word that does `Op` on one object.
template <op Op, class Number, class Bits>
CUPOLA_DEVICE auto update_for(place<Bits> at, Bits operand) {
  if constexpr (sizeof(Bits) >= 4 || is_floating<Number>) {
    return in_place<Bits, applying<Op, Number>>{at, {operand}};
  } else if constexpr (Op == op::exchange) {
    return slot_replacement{at.others(), at.shifted(operand)};
  } else if constexpr (Op == op::add) {
    return slot_addition<Bits>{at.shifted(operand)};
  } else {
    return slot_selection<Op, Number>{{at.others(), at.shifted(operand)}};
  }
}

/// `and`, `or` and `xor` are one instruction, with their identity in the other slots.
template <op Op, thread_scope Scope, bool Fetches, class Bits>
CUPOLA_DEVICE Bits bitwise_subword(Bits* object, Bits operand, bool acquire) {
  const place<Bits> at(object);
  const uint32_t widened = at.shifted(operand) | (Op == op::bit_and ? at.others() : 0);
  return at.read(ptx::modify<Op, uint32_t, Scope, Fetches>(at.word, widened, acquire));
}

/// A relaxed compare-and-swap. It retries while only the neighbours move.
template <thread_scope Scope, class Bits>
CUPOLA_DEVICE Bits compare_swap_subword(Bits* object, Bits expected, Bits desired) {
  const place<Bits> at(object);
  // The caller has often just read the object, so its word is likely to be in L1. A stale value is
  // good enough to try a swap, which checks it. Reporting a failure needs a fresh load.
  uint32_t seen = detail::load_cached(at.word);
  if (at.read(seen) != expected) seen = ptx::load<Scope>(at.word);
  while (at.read(seen) == expected &&
         detail::swap_fails<Scope>(at.word, seen, at.write(seen, desired))) {
  }
  return at.read(seen);
}

/// A native add cannot fail, so a stream of them would starve every swap of the same word. For a
/// quarter of each millisecond the adds therefore use the swap loop too, which lets the other swaps
/// through. Never adding natively would cost 16-bit adds a fifth of their speed.
CUPOLA_DEVICE bool is_time_for_swaps() { return (ptx::nanoseconds() >> 18) % 4 == 0; }

/// A relaxed `Op` other than the bitwise ones.
template <op Op, class Number, thread_scope Scope, bool Fetches, class Bits>
CUPOLA_DEVICE Bits emulate_subword(Bits* object, Bits operand) {
  const place<Bits> at(object);
  const auto update = detail::update_for<Op, Number>(at, operand);
  if constexpr (Op == op::add && !is_floating<Number>) {
    // The top slot's carry falls off the word, so a native add is exact there. In shared memory the
    // extra instruction costs more than it saves.
    const bool must_swap = is_time_for_swaps();
    const bool is_native = ptx::is_global(object) && at.is_top() && !must_swap;
    const uint32_t old =
        is_native ? ptx::modify<op::add, uint32_t, Scope, Fetches>(at.word, update.amounts) : 0;
    return at.read(old) | detail::swap_loop<Scope>(object, update, !is_native);
  } else if constexpr (Op == op::add && ptx::adds_natively<Number>) {
    // The assembler expands the scalar add into a swap loop without votes. In shared memory that
    // beats merging, unless most of the warp keeps failing. So each lane tries a few swaps first,
    // and the number of lanes that are left decides.
    if (ptx::is_shared(object)) {
      swapper<Scope, idle::never, Bits, decltype(update)> mine{at, update,
                                                               ptx::load<Scope>(at.word), 1};
      if (!mine.template keeps_failing<swap_tuning::shared_tries>()) return at.read(mine.seen);
      if (__popc(__activemask()) < swap_tuning::shared_half_failures)
        return ptx::modify<op::add, Number, Scope, Fetches>(object, operand);
    }
    return detail::swap_loop<Scope>(object, update);
  } else if constexpr (!is_selection<Op>) {
    return detail::swap_loop<Scope>(object, update);
  } else {
    constexpr uint32_t guess = is_floating<Number> ? 0 : slot_selection<Op, Number>::identities;
    return detail::swap_loop<Scope, idle::after_swap>(object, update, true, guess);
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
