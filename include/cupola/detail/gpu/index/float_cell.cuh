#pragma once

// Cells for sums of floats. They add in fixed point, as integers, and so give the same bits in
// whatever order the terms arrive. cells.cuh says what a cell has, and float_table.cuh picks one.

#include <cupola/detail/gpu/index/cells.cuh>

#include <cstddef>
#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// A `float` or `double` taken apart. Reading its bits keeps subnormal terms even under -ftz.
template <class Float>
struct float_fields {
  using bits = word_for_t<Float>;

  static constexpr int digits = number_traits<Float>::digits;
  static constexpr int exponent_width = 8 * sizeof(Float) - digits;
  /// The exponent field of infinities and NaN.
  static constexpr unsigned not_finite = (1U << exponent_width) - 1;
  static constexpr bits sign = bits{1} << (8 * sizeof(Float) - 1);

  bits all;

  CUPOLA_DEVICE explicit float_fields(Float value) : all(detail::bit_cast<bits>(value)) {}

  CUPOLA_DEVICE unsigned exponent() const {
    return static_cast<unsigned>(all >> (digits - 1)) & not_finite;
  }

  CUPOLA_DEVICE bits significand() const {
    constexpr bits hidden = bits{1} << (digits - 1);
    return all % hidden | (exponent() != 0 ? hidden : 0);
  }

  CUPOLA_DEVICE double to_double() const {
    double wide = 0;
    if constexpr (sizeof(Float) == 4) {
      asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(__uint_as_float(all)));  // a cast obeys -ftz
    } else {
      wide = detail::bit_cast<double>(all);
    }
    return wide;
  }

  CUPOLA_DEVICE std::int64_t with_sign(std::uint64_t magnitude) const {
    return static_cast<std::int64_t>(all >= sign ? 0 - magnitude : magnitude);
  }
};

/// A two's complement number, one word longer than a `Float`.
template <class Float>
struct fixed_point {
  static constexpr unsigned words = sizeof(Float) / 4 + 1;

  std::uint64_t low;
  unsigned high;  ///< the third word, if there is one

  static CUPOLA_DEVICE fixed_point read(const unsigned* cell) {
    return {std::uint64_t{cell[next_word]} << 32 | *cell, words == 3 ? cell[2 * next_word] : 0};
  }

  /// Its value, where a unit is 2^-`finer` ulps of a `Float` with this exponent field.
  CUPOLA_DEVICE double to_double(unsigned exponent, int finer) const {
    using fields = float_fields<Float>;
    const auto power_of_2 = [](int n) { return __hiloint2double((n + 1023) << 20, 0); };
    const int unit =
        static_cast<int>(exponent - fields::not_finite / 2) - fields::digits + 1 - finer;
    if constexpr (words == 2) {
      return static_cast<double>(static_cast<std::int64_t>(low)) * power_of_2(unit);
    } else {
      const auto upper = static_cast<std::int64_t>(std::uint64_t{high} << 32 | low >> 32);
      const double units = static_cast<double>(upper) * 0x1p32 + static_cast<unsigned>(low);
      return units * power_of_2(unit / 2) * power_of_2(unit - unit / 2);  // the unit may underflow
    }
  }
};

/// A cell for terms that already are whole numbers of one unit. They are all even, which frees the
/// lowest bit to say that the cell has had a term: an empty sum is -0, and one that cancels is +0.
template <class Float>
struct exact_cell {
  using word = unsigned;
  using term = fixed_point<Float>;
  using part = term;
  using total = term;

  static constexpr unsigned words = term::words;
  static constexpr bool counts = false;

  static CUPOLA_DEVICE void add(word* cell, term units) {
    if (gpu::add_in_words<words>(cell, units.low, units.high) % 2 == 0) ::atomicOr(cell, 1);
  }

  static CUPOLA_DEVICE part read(const word* cell) { return term::read(cell); }
  static CUPOLA_DEVICE total none() { return {0, 0}; }

  static CUPOLA_DEVICE total join(total a, total b) {
    const std::uint64_t low = a.low + b.low / 2 * 2;
    return {low | b.low % 2, a.high + b.high + (low < a.low ? 1 : 0)};
  }
};

/// A cell for any terms, which takes two passes. Its top bits are its scale, the largest exponent
/// field among its terms, which the first pass finds. The rest are the sum, with a bias that keeps
/// it positive.
///
/// The largest `float` term is 2^35 to 2^36 units, and each term is rounded by at most half a unit.
/// So 2^19 terms cannot overflow, and are off by at most 2^-17 of the largest, which is under 1e-5.
/// For `double` that is 2^62 to 2^63 units, and 2^-44.
template <class Float>
struct float_cell {
  using word = unsigned;
  using term = Float;
  using part = double;
  using total = double;

  static constexpr unsigned words = fixed_point<Float>::words;
  static constexpr int most_terms_log2 = 19;
  static constexpr std::size_t most_terms = std::size_t{1} << most_terms_log2;
  static constexpr bool counts = false;

  static CUPOLA_DEVICE Float term_of(Float value) { return value; }

  /// The first pass. Adding -0 changes nothing, so a cell that gets no other term stays empty.
  static CUPOLA_DEVICE void raise_scale(word* cell, Float value) {
    const fields of(value);
    ::atomicMax(cell + top, of.all != fields::sign ? of.exponent() * 2 * bias | bias : 0);
  }

  static CUPOLA_DEVICE void add(word* cell, Float value) {
    // Other threads are adding to this word, but no carry reaches the scale.
    const unsigned scale = scale_of(static_cast<const volatile word*>(cell)[top]);
    if (scale == fields::not_finite) return note_special(cell, value);
    const std::int64_t units = in_units(fields(value), scale);
    gpu::add_in_words<words>(cell, static_cast<std::uint64_t>(units), units < 0 ? ~0U : 0);
  }

  static CUPOLA_DEVICE double read(const word* cell) {
    const unsigned upper = cell[top];
    if (upper == 0) return none();
    if (scale_of(upper) == fields::not_finite)
      return __uint_as_float(*cell == 1 ? 0x7f800000 : *cell == 2 ? 0xff800000 : 0x7fffffff);
    const unsigned high = upper % (2 * bias) - bias;
    const std::uint64_t second = words == 2 ? high : cell[next_word];
    const fixed_point<Float> sum{second << 32 | *cell, high};
    return sum.to_double(scale_of(upper), finer);
  }

  static CUPOLA_DEVICE double none() { return -0.0; }
  static CUPOLA_DEVICE double join(double a, double b) { return a + b; }
  static CUPOLA_DEVICE Float result(double sum) { return static_cast<Float>(sum); }

 private:
  using fields = float_fields<Float>;

  static constexpr unsigned top = (words - 1) * next_word;
  static constexpr unsigned bias = 1U << (31 - fields::exponent_width);  // in the top word
  /// The bits that the sum has below the last place of its largest term.
  static constexpr int finer = words == 2 ? 12 : 10;

  /// Subnormals have the same last place as the least normal numbers.
  static CUPOLA_DEVICE unsigned scale_of(unsigned upper) { return (::max)(upper / (2 * bias), 1U); }

  static CUPOLA_DEVICE std::int64_t in_units(fields term, unsigned scale) {
    if constexpr (words == 2) {
      // The last place of `anchor` is one unit. So adding the term rounds it to whole units, and
      // the difference of the bits counts them.
      const unsigned exponent = scale + 1023 - 127 - 35 + 52;
      const double anchor = __hiloint2double(static_cast<int>((exponent << 20) + (1U << 19)), 0);
      return __double_as_longlong(anchor + term.to_double()) - __double_as_longlong(anchor);
    } else {
      const unsigned shift = scale - (::max)(term.exponent(), 1U);
      const std::uint64_t halves = term.significand() << (finer + 1);
      return term.with_sign(shift < 64 ? ((halves >> shift) + 1) / 2 : 0);
    }
  }

  /// If the scale is `not_finite`, bit 0 of the first word stands for +infinity and bit 1 for
  /// -infinity. NaN sets both.
  static CUPOLA_DEVICE void note_special(word* cell, Float value) {
    if (!::isfinite(value)) ::atomicOr(cell, ::isnan(value) ? 3 : value > 0 ? 1 : 2);
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
