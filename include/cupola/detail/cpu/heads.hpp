#pragma once

// Finding heads, the items that begin a run, 64 keys at a time and without branches.

#include <cupola/detail/common/functions.hpp>
#include <cupola/detail/common/iterators.hpp>
#include <cupola/detail/cpu/chunks.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

inline constexpr std::size_t block_size = 64;

/// Bit `i` says that item `i` of a block begins a run.
using block_heads = std::uint64_t;

/// Spelled out, because the builtin is a library call unless the user asks for a newer CPU.
inline std::size_t count_heads(block_heads bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/// Whether keys are equal just when their bytes are.
template <class Equal, class Keys>
inline constexpr bool compares_bytes =
    is_equal_to<Equal> && std::is_pointer_v<Keys> && std::is_integral_v<value_t<Keys>>;

/// Turns one byte for each item into one bit. Compilers vectorize comparisons into bytes, but not
/// into bits.
inline block_heads pack(const std::array<std::uint8_t, block_size>& flags) {
  std::uint64_t words[block_size / 8];
  std::memcpy(words, flags.data(), block_size);
  block_heads bits = 0;
  CUPOLA_UNROLL(8)
  for (std::size_t i = 0; i < block_size / 8; ++i) {
    // On a little-endian CPU, the product gathers the eight flags in its top byte.
    bits |= (words[i] * 0x0102040810204080 >> 56) << 8 * i;
  }
  return bits;
}

/// The heads among 32 wide keys. Narrowing their comparisons to bytes would cost more than making
/// them, so each 32-bit part picks its key's bit from a table. (Baseline x86-64 cannot compare
/// vectors of 64 bits anyway.)
template <class Key>
std::uint64_t heads_by_parts(const Key* keys) {
  constexpr std::size_t parts = sizeof(Key) / 4;
  static constexpr auto bit_of_part = [] {
    std::array<std::uint32_t, 32 * parts> bits{};
    for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = std::uint32_t{1} << i / parts;
    return bits;
  }();
  const auto part = [](const Key* from, std::size_t i) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, reinterpret_cast<const char*>(from) + 4 * i, 4);
    return bits;
  };
  std::uint32_t heads = 0;
  CUPOLA_UNROLL(8)
  for (std::size_t i = 0; i < 32 * parts; ++i) {
    heads |= bit_of_part[i] & (part(keys - 1, i) == part(keys, i) ? 0 : ~0U);
  }
  return heads;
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
  if constexpr (compares_bytes<Equal, Keys> && sizeof(value_t<Keys>) >= 4) {
    return cpu::heads_by_parts(keys) | cpu::heads_by_parts(keys + 32) << 32;
  } else {
    std::array<std::uint8_t, block_size> flags;
    for (std::size_t i = 0; i < block_size; ++i) {
      flags[i] = cpu::begins_run(keys, static_cast<std::ptrdiff_t>(i), equal);
    }
    return cpu::pack(flags);
  }
}

/// The heads among `items`, which begin the input or are less than a block. Keys up to `limit` may
/// be read. The input's first item is left out: it is a head wherever the pattern of the rest is.
template <class Keys, class Equal>
block_heads find_heads_at_edge(const Keys& keys, range items, std::size_t limit, Equal& equal) {
  if (limit > block_size) {  // a whole block nearby will do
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
