#pragma once

// What a stretch of items means for those after it.

#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

template <class Count, class Sum>
struct summary {
  Count heads;  ///< the number of runs that begin in the stretch
  Sum tail;     ///< the sum from its last head on, or of all of it if it has none
};

using detail::shuffle_up;

/// The same for a summary, without its padding.
template <class Count, class Sum>
CUPOLA_DEVICE summary<Count, Sum> shuffle_up(const summary<Count, Sum>& mine, unsigned distance) {
  return {shuffle_up(mine.heads, distance), shuffle_up(mine.tail, distance)};
}

/// The summary of two neighbouring stretches. `op` is called only within a run.
template <class Count, class OtherCount, class Sum, class Op>
CUPOLA_DEVICE summary<Count, Sum> join(const summary<Count, Sum>& left,
                                       const summary<OtherCount, Sum>& right, Op& op) {
  return {static_cast<Count>(left.heads + right.heads),
          right.heads != 0 ? right.tail : static_cast<Sum>(op(left.tail, right.tail))};
}

/// Gives each of the first `Lanes` lanes the summary of the stretches up to and including its own.
template <int Lanes, class Summary, class Op>
CUPOLA_DEVICE Summary scan_lanes(Summary mine, Op& op) {
  return scan_warp<Lanes>(mine, [&](const Summary& a, const Summary& b) { return join(a, b, op); });
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
