#pragma once

#include <cupola/version.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Has a histogram cut `[low, high)` into as many equal, half-open bins as it has counts. A sample
/// goes to the bin that exact arithmetic gives, and NaN to none. The bounds may be of any number
/// types, and are not rounded to that of the samples.
template <class Low, class High = Low>
struct even_bins {
  constexpr even_bins(Low from, High to) : low(from), high(to) {}

  Low low;
  High high;
};

}  // namespace CUPOLA_ABI
}  // namespace cupola
