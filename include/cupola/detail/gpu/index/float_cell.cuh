#pragma once

// A cell for sums of floats that gives the same bits in whatever order its terms arrive, since it
// adds them as integers. See cells.cuh.

#include <cupola/detail/gpu/index/cells.cuh>

#include <cstddef>
#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// The top 8 of its 64 bits are its scale, the largest exponent field among its terms, which a
/// first pass finds. The other 56 are their sum in fixed point, with a bias that keeps it positive.
///
/// The largest term is 2^35 to 2^36 units, and each term is rounded by at most half a unit. So 2^19
/// terms cannot overflow, and are off by at most 2^-17 of the largest, which is under 1e-5.
struct float_cell {
  using word = unsigned;
  using term = float;
  using part = double;
  using total = double;

  static constexpr unsigned words = 2;
  static constexpr std::size_t most_terms = std::size_t{1} << 19;
  static constexpr bool counts = false;
  static constexpr bool has_scale = true;

  static CUPOLA_DEVICE float term_of(float value) { return value; }

  /// The first pass. Adding -0 changes nothing, so a cell that gets no other term stays empty.
  static CUPOLA_DEVICE void raise_scale(word* cell, float value) {
    const unsigned bits = __float_as_uint(value);
    ::atomicMax(cell + next_word, bits != sign ? (bits << 1 & not_finite) | bias : 0);
  }

  static CUPOLA_DEVICE void add(word* cell, float value) {
    // Other threads are adding to this word, but no carry reaches the scale.
    const unsigned upper = static_cast<const volatile word*>(cell)[next_word];
    if (upper >= not_finite) return note_special(cell, value);
    // The last place of this double is one unit, so adding to it rounds the value to units.
    const double anchor = unit_at(scale_of(upper) + 52, 1U << 19);
    gpu::add_in_halves(
        cell, gpu::bit_cast<std::uint64_t>(anchor + value) - gpu::bit_cast<std::uint64_t>(anchor));
  }

  static CUPOLA_DEVICE double read(const word* cell) {
    const unsigned upper = cell[next_word];
    if (upper >= not_finite)
      return __uint_as_float(*cell == 1 ? 0x7f800000 : *cell == 2 ? 0xff800000 : 0x7fffffff);
    const auto units =
        static_cast<std::int64_t>(std::uint64_t{upper % (2 * bias) - bias} << 32 | *cell);
    return (upper | *cell) == 0 ? none() : static_cast<double>(units) * unit_at(scale_of(upper));
  }

  static CUPOLA_DEVICE double none() { return -0.0; }
  static CUPOLA_DEVICE double join(double a, double b) { return a + b; }
  static CUPOLA_DEVICE float result(double sum) { return static_cast<float>(sum); }

 private:
  static constexpr unsigned sign = 1U << 31;
  // These two are for the upper word. With that scale, bit 0 of the lower word stands for +infinity
  // and bit 1 for -infinity. NaN sets both.
  static constexpr unsigned bias = 1U << 23;
  static constexpr unsigned not_finite = 0xff000000;

  static CUPOLA_DEVICE void note_special(word* cell, float value) {
    if (!::isfinite(value)) ::atomicOr(cell, ::isnan(value) ? 3 : value > 0 ? 1 : 2);
  }

  static CUPOLA_DEVICE unsigned scale_of(unsigned upper) { return upper >> 24; }

  /// The unit of a scale, as a double. `fraction` sets the top bits of the mantissa: 2^19 gives 1.5
  /// units.
  static CUPOLA_DEVICE double unit_at(unsigned scale, unsigned fraction = 0) {
    return __hiloint2double(static_cast<int>(((scale + 1023 - 127 - 35) << 20) + fraction), 0);
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
