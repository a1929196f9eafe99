#pragma once

// Finds where runs begin among a lane's keys.

#include <cupola/detail/gpu/staging.cuh>

#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// A bit for each slot of 8 or 16 bits that is not zero, from the words `word_at(0)` on.
template <int Width, int Slots, class WordAt>
CUPOLA_DEVICE unsigned nonzero_slots(WordAt word_at) {
  constexpr int per_word = 32 / Width;
  constexpr unsigned signs = Width == 8 ? 0x80808080U : 0x80008000U;
  constexpr unsigned weights = Width == 8 ? 0x08040201U : 0x02000100U;
  unsigned eights[(Slots + 7) / 8] = {};  // a dot product gathers eight flags, 7 bits up
#pragma unroll
  for (int i = 0; i < Slots; i += per_word) {
    const unsigned word = word_at(i / per_word);
    const unsigned flags = (((word & ~signs) + ~signs) | word) & signs;
    eights[i / 8] = __dp4a(flags, weights << i % 8, eights[i / 8]);
  }
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < Slots; i += 8) bits |= eights[i / 8] >> 7 << i;
  return bits;
}

/// Bit `i` says that this lane's key `i` differs from the one before. `before` precedes the round,
/// and becomes its last key.
template <int Items, class Key, class Equal>
CUPOLA_DEVICE unsigned find_heads(const raw_array<Key, Items>& keys, Key& before, Equal& equal) {
  // The first lane gets the last lane's key, which it will need for the next round.
  const Key below = detail::shuffle(whole_warp, keys.at[Items - 1], (lane_id() - 1) & (warp_size - 1));
  const Key previous = lane_id() == 0 ? Key(before) : Key(below);
  detail::construct(__builtin_addressof(before), below);

  if constexpr (is_equal_to<Equal> && std::is_integral_v<Key> && sizeof(Key) <= 2 &&
                sizeof keys % 4 == 0) {
    // Narrow integers are compared a word at a time.
    constexpr int width = 8 * sizeof(Key);
    unsigned words[1 + sizeof keys / 4] = {static_cast<unsigned>(previous) << (32 - width)};
    ::memcpy(words + 1, keys.at, sizeof keys);
    return gpu::nonzero_slots<width, Items>(
        [&](int i) { return words[i + 1] ^ __funnelshift_l(words[i], words[i + 1], width); });
  } else {
    detail::check_answer_of_equal<decltype(equal(previous, previous))>();
    unsigned heads = 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (!equal(i == 0 ? previous : keys.at[i - 1], static_cast<const Key&>(keys.at[i]))) {
        heads |= 1U << i;
      }
    }
    return heads;
  }
}

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
