#pragma once

// The sums of one round: each lane walks its own items, and the warp scans the lanes' tails.
//
// Bit `i` of a lane's `heads` says that its item `i` begins a group. Places past the end of the
// input count as heads, so the last group ends like any other, and `op` never sees them.

#include <cupola/detail/gpu/aggregate.cuh>
#include <cupola/detail/gpu/staging.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// The bits of this lane's items that lie before place `end` of the round.
template <int Items>
CUPOLA_DEVICE unsigned items_before(int end) {
  return (1U << (::min)((::max)(end - lane_id() * Items, 0), Items)) - 1;
}

/// The bits of those from `end` on.
template <int Items>
CUPOLA_DEVICE unsigned items_from(int end) {
  return gpu::items_before<Items>(end) ^ ((1U << Items) - 1);
}

/// The place of a round's first head, or `otherwise`.
template <int Items>
CUPOLA_DEVICE int first_head(unsigned heads, int otherwise) {
  return detail::min_warp(heads != 0 ? lane_id() * Items + __ffs(static_cast<int>(heads)) - 1 : otherwise);
}

/// The place of its last head, or 0.
template <int Items>
CUPOLA_DEVICE int last_head(unsigned heads) {
  return -detail::min_warp(heads != 0 ? -(lane_id() * Items + detail::highest_bit(heads)) : 0);
}

/// A lane's values of one round.
template <class Sum, class Value, int Items>
class lane_values {
 public:
  CUPOLA_DEVICE explicit lane_values(const Value* round) {
    gpu::load_array(values_, round + lane_id() * Items);
  }

  CUPOLA_DEVICE Sum first() const { return gpu::as_sum<Sum>(values_.at[0]); }

  /// Calls `visit(i, running sum)` for each item, and returns the last sum. `sum` is the first.
  template <class Op, class Visit>
  CUPOLA_DEVICE Sum walk(Sum sum, unsigned heads, Op& op, Visit visit) const {
    visit(0, sum);
#pragma unroll
    for (int i = 1; i < Items; ++i) {
      Sum next = gpu::as_sum<Sum>(values_.at[i]);
      if ((heads >> i & 1) == 0) next = gpu::join(op, sum, next);
      sum = next;
      visit(i, sum);
    }
    return sum;
  }

  template <class Op>
  CUPOLA_DEVICE Sum tail(unsigned heads, Op& op) const {
    return walk(first(), heads, op, [](int /*i*/, const Sum& /*sum*/) {});
  }

  /// The tail of the lanes up to and including this one.
  template <class Op>
  CUPOLA_DEVICE Sum tail_up_to_lane(unsigned heads, Op& op) const {
    const unsigned with_heads = __ballot_sync(whole_warp, heads != 0);
    // Inside a long group the walk needs no tests.
    return gpu::scan_tails(with_heads == 0 ? tail(0, op) : tail(heads, op), with_heads, op);
  }

 private:
  raw_array<Value, Items> values_;
};

/// For each head at a place `p > 0`, and for the round's end, puts into `sums[p - 1]` the sum from
/// the head before it, or from the round's start. `sums` may overlap the values.
template <int Items, class Sum, class Value, class Op>
CUPOLA_DEVICE void sum_between_heads(const Value* round, unsigned heads, Op& op, Sum* sums) {
  const int lane = lane_id();
  const lane_values<Sum, Value, Items> values(round);
  const unsigned with_heads = __ballot_sync(whole_warp, heads != 0);
  if (with_heads == 0) {  // inside a long group, only the total is wanted
    const Sum total = gpu::scan_tails(values.tail(0, op), 0, op);
    __syncwarp();
    if (lane == warp_size - 1) detail::construct(sums + warp_size * Items - 1, total);
    return __syncwarp();
  }
  raw_array<Sum, Items> running;
  const Sum tail =
      values.walk(values.first(), heads, op, [&](int i, const Sum& sum) { running.put(i, sum); });
  const Sum up_to_lane = gpu::scan_tails(tail, with_heads, op);
  const Sum before_lane = detail::shuffle_up(up_to_lane, 1);
  running.put(Items - 1, up_to_lane);
  __syncwarp();
  gpu::store_array(sums + lane * Items, running);

  // The sum that the lane's first head ends still lacks what came before the lane.
  if (const int first = __ffs(static_cast<int>(heads)) - 1; first > 0 && lane != 0) {
    Sum* const sum = sums + lane * Items + first - 1;
    detail::construct(sum, gpu::join(op, before_lane, Sum(*sum)));
  }
  __syncwarp();
}

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
