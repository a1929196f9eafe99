#pragma once

// The aggregate of a stretch of items: all that later items need to know about it.

#include <cupola/detail/gpu/user_code.cuh>
#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// A head is the first item of a group.
template <class Count, class Sum>
struct aggregate {
  Count heads;  ///< in the stretch
  Sum tail;     ///< the sum from its last head on, or of all of it if it has none
};

/// The aggregate of two neighbouring stretches. `op` is called only within a group.
template <class Count, class OtherCount, class Sum, class Op>
CUPOLA_DEVICE aggregate<Count, Sum> append(const aggregate<Count, Sum>& left,
                                           const aggregate<OtherCount, Sum>& right, Op& op) {
  return {static_cast<Count>(left.heads + right.heads),
          right.heads != 0 ? right.tail : gpu::join(op, left.tail, right.tail)};
}

/// A segmented inclusive scan of the tails of the first `Lanes` lanes. `with_heads` has a bit for
/// each lane whose stretch has a head.
template <int Lanes = warp_size, class Sum, class Op>
CUPOLA_DEVICE Sum scan_tails(Sum tail, unsigned with_heads, Op& op) {
  const int reach =
      lane_id() - detail::highest_bit((with_heads & (lanes_below() | this_lane())) | 1);
#pragma unroll
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const Sum before = detail::shuffle_up(tail, static_cast<unsigned>(distance));
    if (distance <= reach) tail = gpu::join(op, before, tail);
  }
  return tail;
}

/// The same for whole aggregates.
template <int Lanes = warp_size, class Count, class Sum, class Op>
CUPOLA_DEVICE aggregate<Count, Sum> scan_aggregates(const aggregate<Count, Sum>& mine, Op& op) {
  return {detail::inclusive_sum<Lanes>(mine.heads),
          gpu::scan_tails<Lanes>(mine.tail, __ballot_sync(whole_warp, mine.heads != 0), op)};
}

/// A sum that may have no terms yet. That takes a flag, since an operator need not have an
/// identity.
template <class Sum>
struct maybe {
  Sum sum;
  unsigned present;

  static CUPOLA_DEVICE maybe none() {
    const unsigned zeros[sizeof(Sum) / 4 + 1] = {};
    return {detail::from_words<Sum>(zeros), 0};
  }
};

/// An operator for such sums.
template <class Op>
struct join_present {
  Op op;

  template <class Sum>
  CUPOLA_DEVICE maybe<Sum> operator()(const maybe<Sum>& left, const maybe<Sum>& right) {
    if (left.present == 0 || right.present == 0) return left.present != 0 ? left : right;
    return {gpu::join(op, left.sum, right.sum), 1};
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
