#pragma once

// even_bins for floating samples. Arithmetic in the sample's precision gives a lower and an upper
// estimate of its bin. They differ only next to a border, where an exact comparison decides.

#include <cupola/detail/common/errors.hpp>
#include <cupola/detail/common/int128.hpp>
#include <cupola/detail/common/sum_type.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The number `mantissa * 2^exponent`. It holds the product of a double and an integer exactly.
struct dyadic {
  int128 mantissa;
  int exponent;

  CUPOLA_HOST_DEVICE static dyadic product(double x, std::int64_t times) {
    int power = 0;
    const auto digits = static_cast<std::int64_t>(::frexp(x, &power) * 0x1p53);
    return {int128{digits} * times, power - 53};
  }

  /// The sum with a number whose exponent is at least as large, rounded down to that exponent.
  CUPOLA_HOST_DEVICE dyadic plus(const dyadic& coarser) const {
    const int gap = coarser.exponent - exponent;
    return {(mantissa >> (gap < 127 ? gap : 127)) + coarser.mantissa, coarser.exponent};
  }

  /// Swaps the two if need be, so that this one has the smaller exponent.
  CUPOLA_HOST_DEVICE void sort_with(dyadic& next) {
    if (exponent <= next.exponent) return;
    const dyadic coarser = *this;
    *this = next;
    next = coarser;
  }
};

/// The borders of the bins, for exact comparisons.
struct exact_borders {
  double low;
  double high;
  std::uint32_t bins;
  bool fit_doubles;  ///< whether every border, times `bins`, is exactly a double

  /// Whether `x * bins >= low * (bins - border) + high * border`, in exact arithmetic.
  CUPOLA_HOST_DEVICE bool is_at_or_above(std::uint32_t border, double x) const {
    if (fit_doubles) return ::fma(x, double(bins), -(low * (bins - border) + high * border)) >= 0;
    dyadic a = dyadic::product(x, bins);
    dyadic b = dyadic::product(-low, bins - border);
    dyadic c = dyadic::product(-high, border);
    // The terms are added from the smallest exponent to the largest. Each sum is rounded down to a
    // unit of which the later terms are multiples, so the rounding cannot change the sign.
    a.sort_with(b);
    b.sort_with(c);
    a.sort_with(b);
    return a.plus(b).plus(c).mantissa >= 0;
  }

  /// A binary search for the bin of `x`, which is known to be from `least` to `most`.
  CUPOLA_HOST_DEVICE CUPOLA_NOINLINE static std::uint32_t search(exact_borders borders, double x,
                                                                 std::uint32_t least,
                                                                 std::uint32_t most) {
    if (most >= borders.bins) most = borders.bins - 1;
    while (least < most) {
      const std::uint32_t middle = most - (most - least) / 2;
      if (borders.is_at_or_above(middle, x)) {
        least = middle;
      } else {
        most = middle - 1;
      }
    }
    return least;
  }
};

/// `Float` is `float` or `double`. Narrower samples are converted to it.
template <class Float>
class float_bins {
 public:
  template <class Low, class High>
  float_bins(const char* algorithm, const Low& low, const High& high, std::uint32_t bins)
      : borders_{as_double(algorithm, low), as_double(algorithm, high), bins, false} {
    if (!(borders_.low < borders_.high)) detail::refuse(algorithm, "even_bins needs low < high");
    if (bins == 0) return;
    first_ = rounded_up(borders_.low);
    beyond_ = rounded_up(borders_.high);
    borders_.fit_doubles = fit_doubles();
    const double width = borders_.high - borders_.low;
    const double scale = bins / width;
    if (width < largest_float / 4 && scale < largest_float / 4 && scale > 4 * (limits::min)()) {
      // An estimate is rounded at most six times, each time by at most half an epsilon.
      const double margin = 4 * double{limits::epsilon()};
      const double offset = (std::min)(first_ - borders_.low, width) * scale;
      under_ = {Float(scale * (1 - margin)), Float(offset * (1 - margin))};
      over_ = {Float(scale * (1 + margin)), Float(offset * (1 + margin))};
    } else {
      over_.offset = Float(bins);  // an estimate could overflow, so every bin is a candidate
    }
  }

  CUPOLA_CALLS_USER_CODE
  template <class Sample>
  CUPOLA_HOST_DEVICE std::uint32_t operator()(const Sample& sample) const {
    const auto x = detail::convert<Float>(sample);
    if (!(x >= first_ && x < beyond_)) return UINT32_MAX;
    const Float difference = x - first_;
    const Float distance = difference < largest_float ? difference : largest_float;
    const auto least = static_cast<std::uint32_t>(distance * under_.scale + under_.offset);
    const auto most = static_cast<std::uint32_t>(distance * over_.scale + over_.offset);
    return least == most ? least : exact_borders::search(borders_, x, least, most);
  }

 private:
  using limits = std::numeric_limits<Float>;
  static constexpr Float largest_float = (limits::max)();

  struct estimate {
    Float scale = 0;
    Float offset = 0;
  };

  template <class Bound>
  static double as_double(const char* algorithm, const Bound& bound) {
    const auto value = detail::convert<double>(bound);
    bool is_exact = std::isfinite(value);
    if constexpr (!is_narrow_float<Bound>) {
      is_exact = is_exact && detail::fits<Bound>(value) && static_cast<Bound>(value) == bound;
    }
    if (!is_exact) detail::refuse(algorithm, "even_bins needs finite bounds that a double holds");
    return value;
  }

  static Float rounded_up(double x) {
    const auto nearest = Float(std::clamp<double>(x, -largest_float, largest_float));
    return nearest < x ? std::nextafter(nearest, limits::infinity()) : nearest;
  }

  bool fit_doubles() const {
    const double most = (std::max)(-borders_.low, borders_.high) * borders_.bins;
    if (!(most > 0x1p-900 && most < 0x1p900)) return false;
    const double unit = std::ldexp(1.0, std::ilogb(most) - 52);
    return std::fmod(borders_.low, unit) == 0 && std::fmod(borders_.high, unit) == 0;
  }

  Float first_ = 0;   // the least sample in the range
  Float beyond_ = 0;  // the least sample above the range
  estimate under_;
  estimate over_;
  exact_borders borders_;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
