#pragma once

// The word that holds an object. Atomic instructions act on nothing smaller.

#include <cupola/detail/atomic/instructions.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// An object of 4 bytes or more is its own word.
template <class Bits, bool Narrow = (sizeof(Bits) < 4)>
struct place {
  using word_type = Bits;

  Bits* word;
  static constexpr uint32_t shift = 0;

  CUPOLA_DEVICE explicit place(Bits* object) : word(object) {}
  CUPOLA_DEVICE place(Bits* whole, uint32_t /*shift*/) : word(whole) {}

  static CUPOLA_DEVICE Bits read(Bits whole) { return whole; }
  static CUPOLA_DEVICE Bits write(Bits /*whole*/, Bits bits) { return bits; }
};

/// An object of 1 or 2 bytes is a slot of the aligned 32-bit word around it.
template <class Bits>
struct place<Bits, true> {
  using word_type = uint32_t;

  uint32_t* word;
  uint32_t shift;

  CUPOLA_DEVICE explicit place(Bits* object)
      : word(static_cast<uint32_t*>(ptx::word_around(object))),
        shift(ptx::low_half(object) % 4 * 8) {}

  CUPOLA_DEVICE place(uint32_t* whole, uint32_t bits_below) : word(whole), shift(bits_below) {}

  CUPOLA_DEVICE bool is_top() const { return shift == 32 - 8 * sizeof(Bits); }
  CUPOLA_DEVICE uint32_t shifted(Bits bits) const { return uint32_t{bits} << shift; }
  CUPOLA_DEVICE uint32_t others() const { return ~shifted(static_cast<Bits>(~0U)); }
  CUPOLA_DEVICE Bits read(uint32_t whole) const { return static_cast<Bits>(whole >> shift); }
  CUPOLA_DEVICE uint32_t write(uint32_t whole, Bits bits) const {
    return (whole & others()) | shifted(bits);
  }
};

template <class Bits>
using word_t = typename place<Bits>::word_type;

/// Atomic instructions are invalid on the stack, and no other thread can reach it, so a word there
/// takes plain accesses. The `asm` hides the pointer's origin from the optimizer, because the word
/// may reach beyond its object.
template <class Word>
CUPOLA_DEVICE Word& on_stack(const Word* word) {
  asm("" : "+l"(word));
  return *static_cast<Word*>(__builtin_assume_aligned(word, sizeof(Word)));
}

/// Replaces such a word by `update(word)`, and returns the old one.
template <class Word, class Update>
CUPOLA_DEVICE Word update_on_stack(Word* word, const Update& update) {
  const Word old = detail::to_bits(detail::on_stack(word));
  detail::copy_bits(detail::on_stack(word), update(old));
  return old;
}

/// A relaxed load from any memory space.
template <thread_scope Scope, class Word>
CUPOLA_DEVICE Word load_word(const Word* word) {
  return ptx::is_local(word) ? detail::to_bits(detail::on_stack(word)) : ptx::load<Scope>(word);
}

/// The same through the SM's L1 cache. It is quick, but may miss what other blocks have written
/// since the last barrier with them.
template <class Word>
CUPOLA_DEVICE Word load_cached(const Word* word) {
  return detail::load_word<cuda::thread_scope_block>(word);
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
