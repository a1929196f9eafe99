#pragma once

// even_bins for integer samples. If a sample is `d` more than the least one in the range, its bin
// is (d * step + start) / width, rounded down. A multiplication in fixed point replaces the
// division.

#include <cupola/detail/common/errors.hpp>
#include <cupola/detail/common/int128.hpp>
#include <cupola/detail/common/sum_type.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The samples are converted to `Integer`, which has 64 bits or fewer.
template <class Integer>
class integer_bins {
  using wide = uint128;
  using distance = integer_t<(sizeof(Integer) < 4 ? 4 : sizeof(Integer)), false>;

 public:
  template <class Low, class High>
  integer_bins(const char* algorithm, const Low& low, const High& high, std::uint32_t bins) {
    // The bounds may have fractions, so scale both by 2^fraction_bits to make them integers.
    const int fraction_bits = (std::max)(fraction_bits_of(low), fraction_bits_of(high));
    const int128 from = in_units(algorithm, low, fraction_bits);
    const int128 to = in_units(algorithm, high, fraction_bits);
    if (from >= to) detail::refuse(algorithm, "even_bins needs low < high");

    using limits = std::numeric_limits<Integer>;
    const auto first = (std::max<int128>)(((from - 1) >> fraction_bits) + 1, (limits::min)());
    const auto last = (std::min<int128>)((to - 1) >> fraction_bits, (limits::max)());
    if (first > last || bins == 0) return;
    first_ = static_cast<distance>(first);
    farthest_ = static_cast<distance>(last - first);
    width_ = static_cast<wide>(to - from);
    step_ = wide{bins} << fraction_bits;
    start_ = ((static_cast<wide>(first) << fraction_bits) - static_cast<wide>(from)) * bins;
    scale_ = in_fixed_point(step_);
    offset_ = in_fixed_point(start_);
    // The fixed-point product is too large by less than (d + 1) * 2^-64, and the exact quotient is
    // at least 1 / width below the next integer. So the bin can come out one too high only if the
    // width is large, and only then is it checked exactly.
    may_overshoot_ = width_ > (wide{1} << 64) / (wide{farthest_} + 1);
  }

  template <class Sample>
  CUPOLA_HOST_DEVICE std::uint32_t operator()(const Sample& sample) const {
    const distance d = static_cast<distance>(static_cast<Integer>(sample)) - first_;
    if (d > farthest_) return UINT32_MAX;
    const wide product = d * scale_ + offset_;
    const auto bin = static_cast<std::uint32_t>(product >> 64);
    const bool is_in_doubt = may_overshoot_ && static_cast<std::uint64_t>(product) <= d;
    return is_in_doubt && d * step_ + start_ < bin * width_ ? bin - 1 : bin;
  }

 private:
  /// With this many bits in a bound, and 31 in the number of bins, no product overflows.
  static constexpr int most_bits = 95;

  template <class Bound>
  static int fraction_bits_of([[maybe_unused]] const Bound& bound) {
    int fraction_bits = 0;
    if constexpr (is_floating<Bound>) {
      const auto x = detail::convert<wide_float_t<Bound, double>>(bound);
      while (fraction_bits < most_bits && std::fmod(std::ldexp(x, fraction_bits), 1) != 0)
        ++fraction_bits;
    }
    return fraction_bits;
  }

  template <class Bound>
  static int128 in_units(const char* algorithm, const Bound& bound, int fraction_bits) {
    const auto x = std::ldexp(detail::convert<wide_float_t<Bound, double>>(bound), fraction_bits);
    if (!(std::abs(x) < std::ldexp(1.0, most_bits)) || x != std::floor(x)) {
      detail::refuse(algorithm, "even_bins for integers needs finite bounds within 95 bits");
    }
    if constexpr (is_floating<Bound>) {
      return static_cast<int128>(x);
    } else {
      return static_cast<int128>(bound) * (int128{1} << fraction_bits);
    }
  }

  /// `number / width` with 64 fraction bits, rounded up. It is a long division, 32 bits at a time.
  wide in_fixed_point(wide number) const {
    wide quotient = number / width_;
    for (int digit = 0; digit < 2; ++digit) {
      number = number % width_ << 32;
      quotient = quotient << 32 | number / width_;
    }
    return quotient + (number % width_ != 0 ? 1 : 0);
  }

  // These defaults leave every sample out.
  distance first_ = 0;
  distance farthest_ = 0;
  bool may_overshoot_ = false;
  wide scale_ = 0;
  wide offset_ = wide{UINT32_MAX} << 64;
  wide step_ = 0;
  wide start_ = 0;
  wide width_ = 0;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
