#pragma once

// Addition, minimum and maximum in vector lanes. They commute, so their operands need not keep
// their order.

#include <cupola/detail/common/iterators.hpp>
#include <cupola/detail/compiler.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// Vectors that are spelled out, for what compilers may not or cannot vectorize by themselves.
template <class Lane>
struct vector_of;
template <>
struct vector_of<std::uint32_t> {
  using type CUPOLA_VECTOR = std::uint32_t;
  using bits = type;
  using lane_bits = std::uint32_t;
};
template <>
struct vector_of<std::uint64_t> {
  using type CUPOLA_VECTOR = std::uint64_t;
  using bits = type;
  using lane_bits = std::uint64_t;
};
template <>
struct vector_of<float> : vector_of<std::uint32_t> {
  using type CUPOLA_VECTOR = float;
};
template <>
struct vector_of<double> : vector_of<std::uint64_t> {
  using type CUPOLA_VECTOR = double;
};

template <class T>
inline constexpr bool is_lane_float = std::is_same_v<T, float> || std::is_same_v<T, double>;

template <class Lane>
inline constexpr std::size_t lanes = 16 / sizeof(Lane);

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

/// A vector of the next items. It advances `item`.
template <class Float, class Values>
CUPOLA_INLINE auto take_vector(Values& item) {
  using vector = typename vector_of<Float>::type;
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

// The two sums take `Width` items at a time. The odd items come first, under a mask, so that a
// short group costs no branch on its length. That reads `Width` items, however few are used.

template <class Sum, std::size_t Width, class Value>
CUPOLA_INLINE Sum add_integers(const Value* values, std::size_t size) {
  const std::size_t odd = (size - 1) % Width + 1;
  const Sum* const mask = cpu::mask_of<Sum, Width>(odd);
  Sum sum = 0;
  CUPOLA_UNROLL(8)
  for (std::size_t i = 0; i < Width; ++i) {
    sum = static_cast<Sum>(sum + (static_cast<Sum>(values[i]) & mask[i]));
  }
  for (std::size_t at = odd; at < size; at += Width) {
    CUPOLA_UNROLL(8)
    for (std::size_t i = 0; i < Width; ++i) {
      sum = static_cast<Sum>(sum + static_cast<Sum>(values[at + i]));
    }
  }
  return sum;
}

/// Unless it `ReadsAhead`, it reads only the items that it adds, and still gives the same bits.
/// Masked lanes add +0, so a sum of nothing but -0 loses its sign.
template <class Float, std::size_t Width, bool ReadsAhead, class Values>
CUPOLA_INLINE Float add_floats(Values item, std::size_t size) {
  using of = vector_of<Float>;
  constexpr std::size_t count = Width / lanes<Float>;
  const std::size_t odd = (size - 1) % Width + 1;
  typename of::type sums[count];
  if constexpr (ReadsAhead) {
    const auto* const mask = cpu::mask_of<typename of::lane_bits, Width>(odd);
    Values ahead = std::exchange(item, item + odd);
    CUPOLA_UNROLL(16)
    for (std::size_t i = 0; i < count; ++i) {
      sums[i] = cpu::same_bits<typename of::type>(
          cpu::same_bits<typename of::bits>(cpu::take_vector<Float>(ahead)) &
          cpu::load_bits<typename of::bits>(mask + i * lanes<Float>));
    }
  } else {
    Float padded[Width] = {};
    for (std::size_t i = 0; i < odd; ++i, ++item) {
      padded[i] = detail::convert<Float>(static_cast<value_t<Values>>(*item));
    }
    std::memcpy(sums, padded, sizeof sums);
  }
  for (std::size_t at = odd; at < size; at += Width) {
    CUPOLA_UNROLL(16)
    for (std::size_t i = 0; i < count; ++i) sums[i] += cpu::take_vector<Float>(item);
  }
  CUPOLA_UNROLL(16)
  for (std::size_t i = count - 1; i != 0; --i) sums[(i - 1) / 2] += sums[i];  // as a binary tree
  if constexpr (lanes<Float> == 4) {
    return (sums[0][0] + sums[0][2]) + (sums[0][1] + sums[0][3]);
  } else {
    return sums[0][0] + sums[0][1];
  }
}

/// Whether none of the floats is NaN or -0, which are what plain comparisons get wrong.
template <class Float>
bool are_ordinary(const Float* values, std::size_t size) {
  using of = vector_of<Float>;
  typename of::bits found = {};
  const auto look_at = [&](typename of::type next) {
    // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
    const auto nans = cpu::same_bits<typename of::bits>(next != next);
    found |= nans | (cpu::same_bits<typename of::bits>(next == 0) &
                     cpu::same_bits<typename of::bits>(next));
  };
  CUPOLA_UNROLL(4)
  for (std::size_t i = 0; i < size / lanes<Float>; ++i) look_at(cpu::take_vector<Float>(values));
  for (std::size_t i = 0; i < size % lanes<Float>; ++i) look_at(typename of::type{values[i]});
  const auto halves = cpu::same_bits<std::array<std::uint64_t, 2>>(found);
  return (halves[0] | halves[1]) == 0;
}

/// `minimum` or `maximum` for ordinary floats, or vectors of them, in one instruction.
template <bool Lower>
struct plain_selection {
  template <class T>
  T operator()(T a, T b) const {
    return (Lower ? a < b : b < a) ? a : b;
  }
};

template <class Op>
inline constexpr bool is_plain_selection =
    std::is_same_v<Op, plain_selection<true>> || std::is_same_v<Op, plain_selection<false>>;

/// Selects among at least `lanes` floats. It does no harm to see one twice, so the loads that would
/// pass the end are moved back instead, and a short group costs no branch on its length.
template <class Float, bool Lower>
CUPOLA_INLINE Float select_floats(const Float* values, std::size_t size,
                                  plain_selection<Lower> op) {
  using vector = typename vector_of<Float>::type;
  constexpr std::size_t step = lanes<Float>;
  const auto best_of_four = [&](std::size_t first, std::size_t last) {
    const auto load = [&](std::size_t i) {
      return cpu::load_bits<vector>(values + (std::min)(first + i * step, last));
    };
    return op(op(load(0), load(1)), op(load(2), load(3)));
  };
  const std::size_t odd = (size - 1) % (4 * step) + 1;
  vector best = best_of_four(0, size - step);
  for (std::size_t at = odd; at < size; at += 4 * step) best = op(best, best_of_four(at, SIZE_MAX));
  if constexpr (step == 4) {
    return op(op(best[0], best[2]), op(best[1], best[3]));
  } else {
    return op(best[0], best[1]);
  }
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
