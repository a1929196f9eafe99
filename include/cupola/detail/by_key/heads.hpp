#pragma once

// Finding where runs begin on the CPU, 64 keys at a time and without branches.

#include <cupola/detail/by_key/arguments.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

inline constexpr std::size_t block_size = 64;

/// Bit `i` says that item `i` of a block begins a run.
using block_heads = std::uint64_t;

/// Spelled out, because the builtin is a library call unless the user asks for a newer CPU.
inline std::size_t count(block_heads bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/// The length of a block's runs, if it stays the same to the block's end, or else 0. Fewer than
/// four heads are too often evenly spaced by chance. `bits` has `heads`, at least one.
inline unsigned common_length(block_heads bits, std::size_t heads) {
  const block_heads later = bits & (bits - 1);
  const unsigned length = CUPOLA_LOWEST_BIT(later | block_heads{1} << 63) - CUPOLA_LOWEST_BIT(bits);
  const block_heads objections = (later ^ bits << length) | (heads < 4 ? 1 : 0);  // for one branch
  return objections == 0 ? length : 0;
}

/// Whether keys are equal just when their bytes are.
template <class Equal, class Keys>
inline constexpr bool compares_bytes =
    (is_equal_to<Equal> || std::is_same_v<Equal, std::equal_to<value_t<Keys>>>) &&
    std::is_pointer_v<Keys> && std::is_integral_v<value_t<Keys>>;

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

/// A quick test for a block without heads, where there is one: the C library picks the widest
/// vectors that the CPU has, whatever the compiler's flags.
template <class Equal, class Keys>
bool surely_continues([[maybe_unused]] Keys keys, [[maybe_unused]] std::size_t first,
                      [[maybe_unused]] std::size_t size) {
  if constexpr (compares_bytes<Equal, Keys>) {
    return size - first >= block_size &&
           std::memcmp(keys + first - 1, keys + first, block_size * sizeof *keys) == 0;
  } else {
    return false;
  }
}

/// The heads of the block that starts at item `first`, of `size` in all.
template <class Keys, class Equal>
block_heads find_heads(Keys keys, std::size_t first, std::size_t size, Equal& equal) {
  using key = value_t<Keys>;
  std::array<std::uint8_t, block_size> flags;
  const auto begins_run = [&](Keys at) {
    return !equal(static_cast<const key&>(*(at - 1)), static_cast<const key&>(*at));
  };
  keys = advanced(keys, first);
  if (first != 0 && size - first >= block_size) {
    if constexpr (compares_bytes<Equal, Keys> && sizeof(key) >= 4) {
      return heads_by_parts(keys) | heads_by_parts(keys + 32) << 32;
    } else {
      for (std::size_t i = 0; i < block_size; ++i) flags[i] = begins_run(advanced(keys, i));
    }
  } else {
    flags = {1};
    const std::size_t end = size - first < block_size ? size - first : block_size;
    for (std::size_t i = first == 0 ? 1 : 0; i < end; ++i) flags[i] = begins_run(advanced(keys, i));
  }
  return pack(flags);
}

/// Finds the heads of one block after another.
template <class Arguments>
class head_finder {
 public:
  explicit head_finder(const Arguments& all) : all_(all) {}

  block_heads operator()(std::size_t first) {
    prefetch_values(first);
    const bool skips = in_a_long_run_ && surely_continues<typename Arguments::equal_type>(
                                             all_.keys, first, all_.size);
    const block_heads heads = skips ? 0 : find_heads(all_.keys, first, all_.size, all_.equal);
    in_a_long_run_ = heads == 0;
    return heads;
  }

 private:
  // Memory delivers two streams at once faster than one after the other.
  void prefetch_values([[maybe_unused]] std::size_t first) const {
    if constexpr (std::is_pointer_v<typename Arguments::values_type> && sizeof(*all_.values) <= 8) {
      constexpr std::size_t per_line = 64 / sizeof(*all_.values);
      if (all_.size - first < block_size) return;
      CUPOLA_UNROLL(8)
      for (std::size_t i = 0; i < block_size; i += per_line) {
        CUPOLA_PREFETCH(all_.values + first + i);
      }
    }
  }

  Arguments all_;
  bool in_a_long_run_ = false;
};

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
