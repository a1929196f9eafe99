#pragma once

// Arithmetic on a 32-bit word that is divided into slots of 8 or 16 bits.

#include <cupola/detail/atomic/bits.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The highest bit of every slot.
template <class Bits>
inline constexpr uint32_t slot_signs = sizeof(Bits) == 1 ? 0x80808080U : 0x80008000U;

/// Adds slot by slot, each wrapping alone: the top bits are left out of the sum, so that no carry
/// leaves a slot, and are added back without one.
template <class Bits>
CUPOLA_HOST_DEVICE constexpr uint32_t add_slots(uint32_t a, uint32_t b) {
  constexpr uint32_t signs = slot_signs<Bits>;
  return ((a & ~signs) + (b & ~signs)) ^ ((a ^ b) & signs);
}

/// Where an object of 1 or 2 bytes lies in its aligned word.
template <class Bits>
struct slot {
  uint32_t* word;
  uint32_t shift;

  CUPOLA_HOST_DEVICE explicit slot(Bits* object) {
    // Stepping back, unlike masking an integer, lets the compiler keep track of the memory space.
    const auto offset = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(object)) % 4;
    word = reinterpret_cast<uint32_t*>(reinterpret_cast<char*>(object) - offset);
    shift = 8 * offset;
  }

  CUPOLA_HOST_DEVICE bool is_top() const { return shift == 32 - 8 * sizeof(Bits); }
  CUPOLA_HOST_DEVICE uint32_t place(Bits bits) const { return uint32_t{bits} << shift; }
  CUPOLA_HOST_DEVICE uint32_t others() const { return ~place(static_cast<Bits>(~0U)); }
  CUPOLA_HOST_DEVICE Bits read(uint32_t whole) const { return static_cast<Bits>(whole >> shift); }
  CUPOLA_HOST_DEVICE uint32_t write(uint32_t whole, Bits bits) const {
    return (whole & others()) | place(bits);
  }
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
