#pragma once

// Finds the heads, the items that begin a run, in blocks of 64 keys and without branches.

#include <cupola/detail/common/functions.hpp>
#include <cupola/detail/common/iterators.hpp>
#include <cupola/detail/compiler.hpp>
#include <cupola/detail/cpu/chunks.hpp>
#include <cupola/detail/cpu/lanes.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

#if CUPOLA_SSE2
#include <emmintrin.h>
#endif

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

inline constexpr std::size_t block_size = 64;

/// Bit `i` says that item `i` of a block begins a run.
using block_heads = std::uint64_t;

/// A population count. The builtin is a library call, unless the user compiles for a newer CPU.
inline std::size_t count_heads(block_heads bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/// Whether two keys are equal exactly when their bytes are.
template <class Equal, class Keys>
inline constexpr bool compares_bytes =
    is_equal_to<Equal> && std::is_pointer_v<Keys> && std::is_integral_v<value_t<Keys>>;

#if CUPOLA_SSE2
// NOLINTBEGIN(portability-simd-intrinsics)

/// Compares `16 * Size` bytes of keys with those one key earlier. Each byte of the result stands
/// for `Size` of them, and is 0 if they all match. The packing saturates, so a difference never
/// becomes 0.
template <std::size_t Size, class Key>
CUPOLA_INLINE __m128i differences(const Key* keys) {
  if constexpr (Size == 1) {
    return _mm_xor_si128(_mm_loadu_si128(reinterpret_cast<const __m128i*>(keys - 1)),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(keys)));
  } else {
    constexpr std::size_t half = 8 * Size / sizeof(Key);
    return _mm_packs_epi16(cpu::differences<Size / 2>(keys),
                           cpu::differences<Size / 2>(keys + half));
  }
}

/// Bit `i` says that byte `i` of a block is not 0. `bytes_at(i)` gives the 16 from `i` on.
template <class BytesAt>
CUPOLA_INLINE block_heads nonzero_bytes(BytesAt bytes_at) {
  block_heads zeros = 0;
  CUPOLA_UNROLL(4)
  for (std::size_t i = 0; i < block_size; i += 16) {
    const int bits = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes_at(i), _mm_setzero_si128()));
    zeros |= block_heads{static_cast<unsigned>(bits)} << i;
  }
  return ~zeros;
}

// NOLINTEND(portability-simd-intrinsics)
#endif

/// Turns one byte for each item into one bit. Compilers vectorize comparisons into bytes, but not
/// into bits.
inline block_heads pack(const std::array<std::uint8_t, block_size>& flags) {
#if CUPOLA_SSE2
  return cpu::nonzero_bytes(
      [&](std::size_t i) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(&flags[i])); });
#else
  block_heads bits = 0;
  CUPOLA_UNROLL(8)
  for (std::size_t i = 0; i < block_size; i += 8) {
    // On a little-endian CPU, the product gathers the eight flags in its top byte.
    bits |= (cpu::load_bits<std::uint64_t>(&flags[i]) * 0x0102040810204080 >> 56) << i;
  }
  return bits;
#endif
}

template <class Keys, class Equal>
bool begins_run(const Keys& keys, std::ptrdiff_t item, Equal& equal) {
  using key = value_t<Keys>;
  return !equal(static_cast<const key&>(*detail::advanced(keys, item - 1)),
                static_cast<const key&>(*detail::advanced(keys, item)));
}

/// The heads of a whole block, which has a key before it.
template <class Keys, class Equal>
CUPOLA_INLINE block_heads find_heads(const Keys keys, [[maybe_unused]] Equal& equal) {
#if CUPOLA_SSE2
  if constexpr (compares_bytes<Equal, Keys>) {
    return cpu::nonzero_bytes(
        [keys](std::size_t i) { return cpu::differences<sizeof(value_t<Keys>)>(keys + i); });
  }
#endif
  std::array<std::uint8_t, block_size> flags;
  for (std::size_t i = 0; i < block_size; ++i) {
    flags[i] = cpu::begins_run(keys, static_cast<std::ptrdiff_t>(i), equal);
  }
  return cpu::pack(flags);
}

/// The heads of a block that `find_heads` cannot take: the input's first, or a short one at its
/// end. Keys up to `limit` may be read. The input's first item is not reported, since callers treat
/// it as a head anyway.
template <class Keys, class Equal>
block_heads find_heads_at_edge(const Keys& keys, range items, std::size_t limit, Equal& equal) {
  if (limit > block_size) {  // compare a whole block that overlaps these, and shift its bits
    const std::size_t first = items.first == 0 ? 1 : items.last - block_size;
    const block_heads heads = cpu::find_heads(detail::advanced(keys, first), equal);
    return items.first == 0 ? heads << 1 : heads >> (items.first - first);
  }
  block_heads heads = 0;
  for (std::size_t i = items.first == 0 ? 1 : items.first; i < items.last; ++i) {
    const bool is_head = cpu::begins_run(keys, static_cast<std::ptrdiff_t>(i), equal);
    heads |= block_heads{is_head} << (i - items.first);
  }
  return heads;
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
