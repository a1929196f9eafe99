#pragma once

// The third layer: objects of 1 and 2 bytes, updated through the word that holds them. Every write
// gives the other slots the very bits that they had.

#include <cupola/detail/atomic/slot.hpp>
#include <cupola/detail/atomic/word.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Where an object of 1 or 2 bytes lies in its aligned word.
template <class Bits>
struct slot {
  uint32_t* word;
  uint32_t shift;

  CUPOLA_DEVICE explicit slot(Bits* object) {
    // Stepping back, unlike masking the pointer, lets the compiler keep track of the memory space.
    // Spelled like this, the step still assembles into a mask.
    const cuda::std::int64_t address = ptx::low_half(object);
    word =
        reinterpret_cast<uint32_t*>(reinterpret_cast<char*>(object) + ((address & ~3) - address));
    shift = static_cast<uint32_t>(address) % 4 * 8;
  }

  CUPOLA_DEVICE bool is_top() const { return shift == 32 - 8 * sizeof(Bits); }
  CUPOLA_DEVICE uint32_t place(Bits bits) const { return uint32_t{bits} << shift; }
  CUPOLA_DEVICE uint32_t others() const { return ~place(static_cast<Bits>(~0U)); }
  CUPOLA_DEVICE Bits read(uint32_t whole) const { return static_cast<Bits>(whole >> shift); }
  CUPOLA_DEVICE uint32_t write(uint32_t whole, Bits bits) const {
    return (whole & others()) | place(bits);
  }
};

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

/// `and`, `or` and `xor` are one instruction, with their identity in the other slots.
template <op Op, thread_scope Scope, bool Fetches, class Bits>
CUPOLA_DEVICE Bits bitwise_subword(Bits* object, Bits operand, bool acquire) {
  const slot<Bits> at(object);
  const uint32_t widened = at.place(operand) | (Op == op::bit_and ? at.others() : 0);
  return at.read(ptx::modify<Op, uint32_t, Scope, Fetches>(at.word, widened, acquire));
}

/// A relaxed compare-and-swap. It retries while only the neighbours move.
template <thread_scope Scope, class Bits>
CUPOLA_DEVICE Bits compare_swap_subword(Bits* object, Bits expected, Bits desired) {
  const slot<Bits> at(object);
  uint32_t seen = ptx::load<Scope>(at.word);
  while (at.read(seen) == expected) {
    const uint32_t found = ptx::compare_swap<Scope>(at.word, seen, at.write(seen, desired));
    if (found == seen) break;
    seen = found;
  }
  return at.read(seen);
}

/// A function of an object's bits as an update of its word.
template <class Bits, class Function>
CUPOLA_DEVICE auto in_slot(slot<Bits> at, Function function) {
  return [=](uint32_t word) { return at.write(word, function(at.read(word))); };
}

/// A relaxed update by any function of the object's bits.
template <thread_scope Scope, class Bits, class Function>
CUPOLA_DEVICE Bits update_subword(Bits* object, Function function) {
  const slot<Bits> at(object);
  return at.read(detail::swap_loop<Scope>(at.word, detail::in_slot(at, function)));
}

/// A native add cannot fail, so a stream of them would make every swap of the same word fail for as
/// long as it lasts. For a quarter of each millisecond all adds therefore swap too, and take their
/// chance with the rest. Never adding natively would cost 16-bit adds a fifth of their speed.
CUPOLA_DEVICE bool is_time_for_swaps() { return (ptx::nanoseconds() >> 18) % 4 == 0; }

template <thread_scope Scope, bool Fetches, class Bits>
CUPOLA_DEVICE Bits add_integer_subword(Bits* object, Bits operand) {
  const slot<Bits> at(object);
  const uint32_t amount = at.place(operand);
  // The top slot's carry falls off the word, so a native add is exact there. In shared memory the
  // extra instruction costs more than it saves.
  const bool native = at.is_top() && !ptx::is_shared(object) && !is_time_for_swaps();
  const uint32_t added =
      native ? ptx::modify<op::add, uint32_t, Scope, Fetches>(at.word, amount) : 0;
  return at.read(added | detail::swap_loop<Scope>(at.word, slot_addition<Bits>{amount}, !native));
}

template <class Float, thread_scope Scope, bool Fetches>
CUPOLA_DEVICE uint16_t add_float_subword(uint16_t* object, uint16_t operand) {
  if constexpr (ptx::adds_natively<Float>) {
    const slot<uint16_t> at(object);
    const uint32_t twice = operand * 0x10001U;
    const auto add = [=](uint32_t word) {
      return (word & at.others()) | (ptx::add_pairs<Float>(word, twice) & ~at.others());
    };
    // The assembler expands the scalar add into a loop without votes, which in shared memory beats
    // merging unless most of the warp keeps failing. The first tries tell which it is.
    if (ptx::is_shared(object)) {
      uint32_t seen = ptx::load<Scope>(at.word);
#pragma unroll
      for (int tries = 0; tries < 4; ++tries) {
        if (!detail::swap_fails<Scope>(at.word, seen, add(seen))) return at.read(seen);
      }
      if (__popc(__activemask()) < 24) {
        return ptx::modify<op::add, Float, Scope, Fetches>(object, operand);
      }
    }
    return at.read(detail::swap_loop<Scope>(at.word, add));
  } else {
    return detail::update_subword<Scope>(object, applying<op::add, Float>{operand});
  }
}

template <op Op, class Number, thread_scope Scope, class Bits>
CUPOLA_DEVICE Bits select_subword(Bits* object, Bits operand) {
  const slot<Bits> at(object);
  if constexpr (is_float<Number>) {
    return at.read(
        detail::settling_loop<Scope>(at.word, detail::in_slot(at, applying<Op, Number>{operand})));
  } else {
    constexpr uint32_t flip = cuda::std::is_signed<Number>::value ? slot_signs<Bits> : 0;
    const auto select = [=](uint32_t word) {
      if constexpr (flip == 0) {  // words that differ in one slot alone rank as that slot does
        return detail::apply<Op, uint32_t>(word, at.write(word, operand));
      } else {  // and so does the slot by itself, once its sign bit is flipped
        const uint32_t old = (word ^ flip) & ~at.others();
        return word ^ old ^
               detail::apply<Op, uint32_t>(old, (at.place(operand) ^ flip) & ~at.others());
      }
    };
    const uint32_t identities = Op == op::min ? ~flip : flip;  // what people fill an array with
    return at.read(detail::settling_loop<Scope>(at.word, select, identities));
  }
}

/// A relaxed `Op` other than the bitwise ones.
template <op Op, class Number, thread_scope Scope, bool Fetches, class Bits>
CUPOLA_DEVICE Bits emulate_subword(Bits* object, Bits operand) {
  if constexpr (Op == op::exchange) {
    const slot<Bits> at(object);
    return at.read(
        detail::swap_loop<Scope>(at.word, slot_replacement{at.others(), at.place(operand)}));
  } else if constexpr (Op == op::add && is_float<Number>) {
    return detail::add_float_subword<Number, Scope, Fetches>(object, operand);
  } else if constexpr (Op == op::add) {
    return detail::add_integer_subword<Scope, Fetches>(object, operand);
  } else {
    return detail::select_subword<Op, Number, Scope>(object, operand);
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
