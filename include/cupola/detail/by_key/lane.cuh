#pragma once

// What each lane does with its own consecutive items.

#include <cupola/detail/by_key/staging.cuh>
#include <cupola/detail/by_key/types.hpp>
#include <cupola/detail/warp.cuh>

#include <new>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

// These stand in for the standard's function objects, which kernels cannot call. Being for the
// device alone, they refuse an operator that exists only on the host.
struct equal_on_device {
  template <class Key>
  CUPOLA_DEVICE bool operator()(const Key& a, const Key& b) const {
    return a == b;
  }
};

struct plus_on_device {
  template <class Sum>
  CUPOLA_DEVICE Sum operator()(const Sum& a, const Sum& b) const {
    return static_cast<Sum>(a + b);
  }
};

/// The heads among narrow integers, which are compared a word at a time.
template <class Mask, class Key, int Items>
CUPOLA_DEVICE Mask heads_by_words(Key previous, const raw_array<Key, Items>& keys) {
  constexpr int per_word = 4 / sizeof(Key);
  constexpr int width = 32 / per_word;
  constexpr unsigned signs = per_word == 4 ? 0x80808080U : 0x80008000U;
  constexpr unsigned weights = per_word == 4 ? 0x08040201U : 0x02000100U;
  unsigned words[1 + Items / per_word] = {static_cast<unsigned>(previous) << (32 - width)};
  memcpy(words + 1, keys.at, sizeof keys);
  unsigned eights[(Items + 7) / 8] = {};  // a dot product gathers eight flags, 7 bits up
#pragma unroll
  for (int i = 0; i < Items; i += per_word) {
    const unsigned* const pair = words + i / per_word;
    const unsigned differences = pair[1] ^ __funnelshift_l(pair[0], pair[1], width);
    const unsigned flags = (((differences & ~signs) + ~signs) | differences) & signs;
    eights[i / 8] = __dp4a(flags, weights << i % 8, eights[i / 8]);
  }
  Mask heads = 0;
#pragma unroll
  for (int i = 0; i < Items; i += 8) heads |= Mask{eights[i / 8] >> 7} << i;
  return heads;
}

/// Bit `i` says that this lane's item `i` differs from the one before. `before` precedes the
/// warp's.
template <class Mask, class Key, int Items, class Equal>
CUPOLA_DEVICE Mask find_heads(const staging<Key, Items>& staged, const Key& before, Equal& equal) {
  raw_array<Key, Items> keys;
  staged.read(keys);
  const Key below = shuffle_up(keys.at[Items - 1], 1);
  const Key previous = lane_id() == 0 ? Key(before) : Key(below);
  if constexpr (std::is_same_v<Equal, equal_on_device> && std::is_integral_v<Key> &&
                sizeof(Key) <= 2 && sizeof keys % 4 == 0) {
    return heads_by_words<Mask>(previous, keys);
  } else {
    Mask heads = 0;
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (!equal(i == 0 ? previous : keys.at[i - 1], static_cast<const Key&>(keys.at[i]))) {
        heads |= Mask{1} << i;
      }
    }
    return heads;
  }
}

/// Calls `visit(i, is_head)` for each of a lane's items.
template <int Items, class Mask, class Visit>
CUPOLA_DEVICE void for_each_item(Mask heads, Visit visit) {
  unsigned part = 0;
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    if (i % 32 == 0) {
      // Hidden from the optimizer, which would test 64 bits at a time, and save every answer for
      // the next pass.
      asm volatile("mov.u32 %0, %1;" : "=r"(part) : "r"(static_cast<unsigned>(heads >> i)));
    }
    visit(i, (part >> i % 32 & 1) != 0);
  }
}

/// Puts the sum that each of a lane's heads ends into the slots from `slot` on, and returns the sum
/// that is left open. The first slot still lacks what came before the lane.
template <class Value, int Items, class Sum, class Mask, class Op>
CUPOLA_DEVICE Sum add_up(staging<Value, Items, Sum>& staged, Mask heads, int slot, Op& op) {
  raw_array<Value, Items> values;
  staged.read(values);
  __syncwarp();
  Sum* next = staged.spare() + slot + (heads & 1);
  auto sum = static_cast<Sum>(values.at[0]);
  for_each_item<Items>(heads, [&](int i, bool is_head) {
    if (i == 0) return;
    const auto value = static_cast<Sum>(values.at[i]);
    if (is_head) {
      new (next++) Sum(sum);
      sum = value;
    } else {
      sum = static_cast<Sum>(op(static_cast<const Sum&>(sum), value));
    }
  });
  return sum;
}

/// Puts the keys of a lane's heads into the slots from `slot` on.
template <class Key, int Items, class Mask>
CUPOLA_DEVICE void compact(staging<Key, Items>& staged, Mask heads, int slot) {
  raw_array<Key, Items> keys;
  staged.read(keys);
  __syncwarp();
  Key* next = staged.spare() + slot;
  for_each_item<Items>(heads, [&](int i, bool is_head) {
    if (is_head) new (next++) Key(keys.at[i]);
  });
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
