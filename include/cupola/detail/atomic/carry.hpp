#pragma once

// Carry repair: adding to the slots of a word with native 32-bit adds, which cannot fail.
//
// A thread owes the word an amount for each slot. It adds them as one integer, so carries may cross
// into other slots. The old word tells it what each slot really got; the difference is what it
// still owes, and it goes round again.
//
// It is exact. Take the word plus the debts of all threads, slot by slot and modulo a slot's width.
// A step takes from one thread's debt just what it gave the word, so in any interleaving that sum
// stays the same, and once nobody owes anything the word equals it.
//
// It ends. Let k be the lowest slot in which something is owed. The addend is zero below slot k, so
// no carry enters slot k, which gets exactly its due. What is owed next is therefore zero up to and
// including slot k, whatever other threads do: there are at most as many steps as slots.

#include <cupola/detail/atomic/slot.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Subtracts slot by slot. Setting each slot's top bit first keeps a borrow inside the slot, and
/// the `xor` then corrects that bit.
template <class Bits>
CUPOLA_HOST_DEVICE constexpr uint32_t subtract_slots(uint32_t a, uint32_t b) {
  constexpr uint32_t signs = slot_signs<Bits>;
  return ((a | signs) - (b & ~signs)) ^ ((a ^ ~b) & signs);
}

/// The integer to add for a debt. It reads each slot as signed, so that a small decrement disturbs
/// the next slot as seldom as a small increment does.
template <class Bits>
CUPOLA_HOST_DEVICE constexpr uint32_t addend_for(uint32_t owed) {
  return owed - ((owed & slot_signs<Bits>) << 1);
}

/// What is still owed after adding `addend_for(owed)` to a word that held `old`.
template <class Bits>
CUPOLA_HOST_DEVICE constexpr uint32_t still_owed(uint32_t old, uint32_t owed) {
  const uint32_t due = add_slots<Bits>(old, owed);
  const uint32_t got = old + addend_for<Bits>(owed);
  return due == got ? 0 : subtract_slots<Bits>(due, got);
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
