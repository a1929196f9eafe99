#pragma once

// Arithmetic on a 32-bit word that is divided into slots of 8 or 16 bits.

#include <cupola/detail/atomic/bits.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The highest bit of every slot.
template <class Bits>
inline constexpr uint32_t slot_signs = sizeof(Bits) == 1 ? 0x80808080U : 0x80008000U;

/// Adds slot by slot, with each slot wrapping on its own. The slots' top bits are left out of the
/// addition, so that no carry leaves a slot, and are then added by `xor`.
template <class Bits>
CUPOLA_HOST_DEVICE constexpr uint32_t add_slots(uint32_t a, uint32_t b) {
  constexpr uint32_t signs = slot_signs<Bits>;
  return ((a & ~signs) + (b & ~signs)) ^ ((a ^ b) & signs);
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
