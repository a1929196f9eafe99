#pragma once

// Explicit SIMD vectors of 16 bytes, for loops that compilers cannot vectorize, or may not, since
// that would reorder floats.

#include <cupola/detail/compiler.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Lane>
inline constexpr std::size_t lanes = 16 / sizeof(Lane);

/// Stands in for GCC's vector types on other compilers. It has only the operators that cupola uses,
/// and gives the same bits.
template <class Lane>
struct array_vector {
  Lane items[lanes<Lane>];

  Lane& operator[](std::size_t i) { return items[i]; }
  Lane operator[](std::size_t i) const { return items[i]; }

  /// `op` of each lane and the same lane of `other`.
  template <class Op>
  CUPOLA_INLINE array_vector with(array_vector other, Op op) const {
    for (std::size_t i = 0; i < lanes<Lane>; ++i)
      other[i] = static_cast<Lane>(op(items[i], other[i]));
    return other;
  }

  template <class Op>
  CUPOLA_INLINE array_vector map(Op op) const {
    return with(*this, [op](Lane own, Lane /*same*/) { return op(own); });
  }

  array_vector operator-() const {
    return map([](Lane own) { return -own; });
  }
  array_vector operator~() const { return map(std::bit_not<>{}); }
  array_vector operator+(array_vector other) const { return with(other, std::plus<>{}); }
  array_vector operator-(array_vector other) const { return with(other, std::minus<>{}); }
  array_vector operator&(array_vector other) const { return with(other, std::bit_and<>{}); }
  array_vector operator|(array_vector other) const { return with(other, std::bit_or<>{}); }

  array_vector operator+(Lane value) const {
    return map([value](Lane own) { return own + value; });
  }

  /// All ones in the lanes that hold `value`, and zeros in the others.
  array_vector operator==(Lane value) const {
    return map([value](Lane own) { return own == value ? ~Lane{0} : Lane{0}; });
  }

  array_vector& operator+=(array_vector other) { return *this = *this + other; }
  array_vector& operator+=(Lane value) { return *this = *this + value; }
  array_vector& operator|=(array_vector other) { return *this = *this | other; }
};

template <class Lane>
struct vector_of {
  using type = array_vector<Lane>;
};

#if defined(CUPOLA_VECTOR)
template <>
struct vector_of<std::uint16_t> {
  using type CUPOLA_VECTOR = std::uint16_t;
};
template <>
struct vector_of<std::uint32_t> {
  using type CUPOLA_VECTOR = std::uint32_t;
};
template <>
struct vector_of<std::uint64_t> {
  using type CUPOLA_VECTOR = std::uint64_t;
};
template <>
struct vector_of<float> {
  using type CUPOLA_VECTOR = float;
};
template <>
struct vector_of<double> {
  using type CUPOLA_VECTOR = double;
};
#endif

template <class Lane>
using vector_t = typename vector_of<Lane>::type;

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
