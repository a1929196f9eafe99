#pragma once

// Finds where runs begin among a lane's keys.

#include <cupola/detail/gpu/staging.cuh>

#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// The heads among narrow integers, which are compared a word at a time.
template <class Key, int Items>
CUPOLA_DEVICE unsigned heads_by_words(Key previous, const lane_items<Key, Items>& keys) {
  constexpr int per_word = 4 / sizeof(Key);
  constexpr int width = 32 / per_word;
  constexpr unsigned signs = width == 8 ? 0x80808080U : 0x80008000U;
  constexpr unsigned weights = width == 8 ? 0x08040201U : 0x02000100U;
  unsigned before = static_cast<unsigned>(previous) << (32 - width);
  unsigned eights[(Items + 7) / 8] = {};  // a dot product gathers eight flags, 7 bits up
#pragma unroll
  for (int i = 0; i < Items; i += per_word) {
    const unsigned word = keys.word(i / per_word);
    const unsigned differences = word ^ __funnelshift_l(before, word, width);
    const unsigned flags = (((differences & ~signs) + ~signs) | differences) & signs;
    eights[i / 8] = __dp4a(flags, weights << i % 8, eights[i / 8]);
    before = word;
  }
  unsigned heads = 0;
#pragma unroll
  for (int i = 0; i < Items; i += 8) heads |= eights[i / 8] >> 7 << i;
  return heads;
}

/// Bit `i` says that this lane's key `i` differs from the one before. `before` precedes the round,
/// and becomes its last key.
template <int Items, class Key, class Equal>
CUPOLA_DEVICE unsigned find_heads(const lane_items<Key, Items>& keys, Key& before, Equal& equal) {
  // The first lane gets the last lane's key, which it will need for the next round.
  const Key below = detail::shuffle(whole_warp, keys[Items - 1], (lane_id() - 1) & (warp_size - 1));
  const Key previous = lane_id() == 0 ? Key(before) : Key(below);
  detail::construct(__builtin_addressof(before), below);

  if constexpr (is_equal_to<Equal> && lane_items<Key, Items>::is_packed) {
    return gpu::heads_by_words(previous, keys);
  } else {
    detail::check_answer_of_equal<decltype(equal(previous, previous))>();
    unsigned heads = 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      const Key left = i == 0 ? previous : keys[i - 1];
      const Key right = keys[i];
      if (!equal(left, right)) {
        heads |= 1U << i;
      }
    }
    return heads;
  }
}

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
