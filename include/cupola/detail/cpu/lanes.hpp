#pragma once

// Addition, minimum and maximum in the lanes of SIMD vectors. These operators commute, so their
// operands may be reordered.

#include <cupola/detail/common/iterators.hpp>
#include <cupola/detail/compiler.hpp>
#include <cupola/detail/cpu/vector.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Lane>
using lane_bits_t = std::conditional_t<sizeof(Lane) <= 4, std::uint32_t, std::uint64_t>;

template <class T>
inline constexpr bool is_lane_float = std::is_same_v<T, float> || std::is_same_v<T, double>;

template <class To>
CUPOLA_INLINE To load_bits(const void* from) {
  To to;
  std::memcpy(&to, from, sizeof to);
  return to;
}

template <class To, class From>
CUPOLA_INLINE To same_bits(From from) {
  return cpu::load_bits<To>(&from);
}

template <class Lane>
CUPOLA_INLINE vector_t<Lane> broadcast(Lane value) {
  if constexpr (lanes<Lane> == 4) {
    return vector_t<Lane>{value, value, value, value};
  } else {
    return vector_t<Lane>{value, value};
  }
}

/// The lanes of `a` where the mask has ones, and those of `b` where it has zeros.
template <class Bits, class Vector>
CUPOLA_INLINE Vector choose(const Bits* mask, Vector a, Vector b) {
  using bits = vector_t<Bits>;
  const auto of_a = cpu::load_bits<bits>(mask);
  return cpu::same_bits<Vector>((cpu::same_bits<bits>(a) & of_a) |
                                (cpu::same_bits<bits>(b) & ~of_a));
}

/// A vector of the next items. It advances `item`.
template <class Float, class Values>
CUPOLA_INLINE auto take_vector(Values& item) {
  using vector = vector_t<Float>;
  if constexpr (std::is_convertible_v<Values, const Float*> && std::is_pointer_v<Values>) {
    return cpu::load_bits<vector>(std::exchange(item, item + lanes<Float>));
  } else {
    vector items = {};
    CUPOLA_UNROLL(4)
    for (std::size_t i = 0; i < lanes<Float>; ++i, ++item) {
      items[i] = detail::convert<Float>(static_cast<value_t<Values>>(*item));
    }
    return items;
  }
}

/// A mask that keeps the first `count` of `Width` items.
template <class Bits, std::size_t Width>
const Bits* mask_of(std::size_t count) {
  static constexpr auto ones_then_zeros = [] {
    std::array<Bits, 2 * Width> masks{};
    for (std::size_t i = 0; i < Width; ++i) masks[i] = static_cast<Bits>(~Bits{0});
    return masks;
  }();
  return ones_then_zeros.data() + (Width - count);
}

/// Joins `Width` floats as a binary tree of vectors, where `vector_at(i)` begins with float `i`.
template <class Float, std::size_t Width, class VectorAt, class Op>
CUPOLA_INLINE vector_t<Float> join_vectors(VectorAt vector_at, Op op) {
  constexpr std::size_t count = Width / lanes<Float>;
  vector_t<Float> sums[count];
  CUPOLA_UNROLL(16)
  for (std::size_t i = 0; i < count; ++i) sums[i] = vector_at(i * lanes<Float>);
  CUPOLA_UNROLL(16)
  for (std::size_t i = count - 1; i != 0; --i) sums[(i - 1) / 2] = op(sums[(i - 1) / 2], sums[i]);
  return sums[0];
}

/// Joins `sums` with `size` more items, a multiple of `Width`, and then joins the lanes.
template <class Float, std::size_t Width, class Values, class Op>
CUPOLA_INLINE Float join_rest(vector_t<Float> sums, Values item, std::size_t size, Op op) {
  const auto next = [&](std::size_t /*i*/) { return cpu::take_vector<Float>(item); };
  for (; size != 0; size -= Width) sums = op(sums, cpu::join_vectors<Float, Width>(next, op));
  if constexpr (lanes<Float> == 4) {
    sums = op(sums, vector_t<Float>{sums[2], sums[3], sums[2], sums[3]});
  }
  return op(sums, cpu::broadcast<Float>(sums[1]))[0];
}

// The next two functions take `Width` items at a time. The first step takes the `leading` items,
// from 1 to `Width` of them, under a mask, so a short group needs no branch on its length. That
// step reads `Width` items, however few it uses.

template <class Sum, std::size_t Width, class Value>
CUPOLA_INLINE Sum add_integers(const Value* values, std::size_t size) {
  const std::size_t leading = (size - 1) % Width + 1;
  const Sum* const mask = cpu::mask_of<Sum, Width>(leading);
  Sum sum = 0;
  CUPOLA_UNROLL(8)
  for (std::size_t i = 0; i < Width; ++i) {
    sum = static_cast<Sum>(sum + (static_cast<Sum>(values[i]) & mask[i]));
  }
  for (std::size_t at = leading; at < size; at += Width) {
    CUPOLA_UNROLL(8)
    for (std::size_t i = 0; i < Width; ++i) {
      sum = static_cast<Sum>(sum + static_cast<Sum>(values[at + i]));
    }
  }
  return sum;
}

/// Without `ReadsAhead`, it reads only the items that it adds, and gives the same bits.
template <class Float, std::size_t Width, bool ReadsAhead, class Values>
CUPOLA_INLINE Float add_floats(Values item, std::size_t size) {
  constexpr std::plus<> op;
  const std::size_t leading = (size - 1) % Width + 1;
  vector_t<Float> sums;
  if constexpr (ReadsAhead) {
    const auto* const mask = cpu::mask_of<lane_bits_t<Float>, Width>(leading);
    Values ahead = std::exchange(item, item + leading);
    const auto masked = [&](std::size_t i) {
      return cpu::choose(mask + i, cpu::take_vector<Float>(ahead), vector_t<Float>{});
    };
    sums = cpu::join_vectors<Float, Width>(masked, op);
  } else {
    Float padded[Width] = {};
    for (std::size_t i = 0; i < leading; ++i, ++item) {
      padded[i] = detail::convert<Float>(static_cast<value_t<Values>>(*item));
    }
    sums = cpu::join_vectors<Float, Width>(
        [&](std::size_t i) { return cpu::load_bits<vector_t<Float>>(padded + i); }, op);
  }
  return cpu::join_rest<Float, Width>(sums, item, size - leading, op);
}

/// The minimum or the maximum of floats that `are_ordinary`. Seeing an item twice does no harm, so
/// a load that would reach past the leading items starts earlier instead. It reads at least one
/// whole vector.
template <std::size_t Width, class Float, class Op>
CUPOLA_INLINE Float select_floats(const Float* values, std::size_t size, Op op) {
  constexpr std::size_t count = Width / lanes<Float>;
  // The start of each load comes from a table, since compilers would turn the `min` into branches.
  static constexpr auto starts = [] {
    std::array<std::array<std::uint8_t, count>, Width + 1> all{};
    for (std::size_t leading = lanes<Float>; leading <= Width; ++leading) {
      for (std::size_t i = 0; i < count; ++i) {
        all[leading][i] =
            static_cast<std::uint8_t>((std::min)(i * lanes<Float>, leading - lanes<Float>));
      }
    }
    return all;
  }();
  const std::size_t leading = (size - 1) % Width + 1;
  const auto vector_at = [&](std::size_t i) {
    return cpu::load_bits<vector_t<Float>>(values + starts[leading][i / lanes<Float>]);
  };
  const auto best =
      cpu::choose(cpu::mask_of<lane_bits_t<Float>, Width>(leading),
                  cpu::join_vectors<Float, Width>(vector_at, op), cpu::broadcast(*values));
  return cpu::join_rest<Float, Width>(best, values + leading, size - leading, op);
}

/// Whether the floats are free of NaN and -0, which a plain comparison would get wrong. It may also
/// return false for a few other inputs, which only costs time.
template <class Float>
bool are_ordinary(const Float* values, std::size_t size) {
  using vector = vector_t<Float>;
  using words = vector_t<std::uint32_t>;
  // Any NaN makes the sum NaN. To find -0, it looks for a 32-bit word with only the sign bit set;
  // of other numbers, only some denormal doubles have that as their upper word.
  vector sum = {};
  words minus_zeros = {};
  const auto find_minus_zero = [](vector next) {
    return cpu::same_bits<words>(cpu::same_bits<words>(next) == 0x80000000);
  };
  const auto take = [&] { return cpu::take_vector<Float>(values); };
  for (; size >= 4 * lanes<Float>; size -= 4 * lanes<Float>) {
    const vector next[] = {take(), take(), take(), take()};
    sum += (next[0] + next[1]) + (next[2] + next[3]);
    minus_zeros |= (find_minus_zero(next[0]) | find_minus_zero(next[1])) |
                   (find_minus_zero(next[2]) | find_minus_zero(next[3]));
  }
  for (std::size_t i = 0; i < size; ++i) {
    sum += values[i];
    minus_zeros |= find_minus_zero(cpu::broadcast(values[i]));
  }
  const auto signs = cpu::same_bits<vector>(minus_zeros);
  bool is_suspect = false;
  for (std::size_t i = 0; i < lanes<Float>; ++i)
    is_suspect |= std::isnan(sum[i]) || std::signbit(signs[i]);
  return !is_suspect;
}

/// `minimum` or `maximum` for ordinary floats, or vectors of them, in one instruction.
template <bool Lower>
struct plain_selection {
  template <class T>
  T operator()(T a, T b) const {
#if CUPOLA_SM
    // Only the host runs this, and comparing vectors of floats crashes nvcc 12.0's device pass.
    return Lower ? a : b;
#else
    return (Lower ? a < b : b < a) ? a : b;
#endif
  }

  template <class Lane>
  array_vector<Lane> operator()(array_vector<Lane> a, array_vector<Lane> b) const {
    return a.with(b, *this);
  }
};

template <class Op>
inline constexpr bool is_plain_selection =
    std::is_same_v<Op, plain_selection<true>> || std::is_same_v<Op, plain_selection<false>>;

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
