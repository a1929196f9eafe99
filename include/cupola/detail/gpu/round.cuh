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

/// The place of a round's last head, or 0.
template <int Items>
CUPOLA_DEVICE int last_head(unsigned heads) {
  return detail::max_warp(heads != 0 ? lane_id() * Items + detail::highest_bit(heads) : 0);
}

/// A lane's values of one round.
template <class Sum, class Value, int Items>
class lane_values {
 public:
  CUPOLA_DEVICE explicit lane_values(const Value* round) : values_(round) {}

  CUPOLA_DEVICE Sum first() const { return gpu::as_sum<Sum>(values_[0]); }

  /// Calls `visit(i, running sum)` for each item, and returns the last sum. `sum` is the first.
  template <class Op, class Visit>
  CUPOLA_DEVICE Sum walk(Sum sum, unsigned heads, Op& op, Visit visit) const {
    visit(0, sum);
#pragma unroll
    for (int i = 1; i < Items; ++i) {
      Sum next = gpu::as_sum<Sum>(values_[i]);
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
  lane_items<Value, Items> values_;
};

/// For each head at a place `p > 0`, and for the round's end, puts into `sums[p - 1]` the sum from
/// the head before it, or from the round's start. `sums` may overlap the values.
template <int Items, class Sum, class Value, class Op>
CUPOLA_DEVICE void sum_between_heads(const lane_values<Sum, Value, Items>& values, unsigned heads, Op& op, Sum* sums) {
  const int lane = lane_id();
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

/// Puts the sum that each head ends into a slot, this lane's from `slots` on, and returns the tail.
/// `carry` is the tail before the round. Without one, a head at the very first place ends nothing.
/// `at_head(i, slot)` may do more for each head.
template <int Items, class Sum, class Value, class Op, class AtHead>
CUPOLA_DEVICE Sum sum_into_slots(const lane_values<Sum, Value, Items>& values, unsigned heads, Op& op,
                                 bool has_carry, const Sum& carry, Sum* slots, AtHead at_head) {
  const int lane = lane_id();
  const unsigned with_heads = __ballot_sync(whole_warp, heads != 0);
  if (with_heads == 0) {  // inside a long group, only the total is wanted
    const Sum total = detail::shuffle(whole_warp, gpu::scan_tails(values.tail(0, op), 0, op), warp_size - 1);
    return has_carry ? gpu::join(op, carry, total) : total;
  }
  __syncwarp();
  unsigned slot = heads & 1;
  if (slot != 0) at_head(0, 0);
  const Sum tail = values.walk(values.first(), heads, op, [&](int i, const Sum& sum) {
    if (i + 1 == Items || (heads >> (i + 1) & 1) == 0) return;
    detail::construct(slots + slot, sum);
    at_head(i + 1, slot++);
  });
  const Sum up_to_lane = gpu::scan_tails(tail, with_heads, op);

  // The sum that the lane's first head ends still lacks what came before the lane.
  Sum before = detail::shuffle_up(up_to_lane, 1);
  if (has_carry && (with_heads & lanes_below()) == 0) before = lane == 0 ? carry : gpu::join(op, carry, before);
  if (heads != 0 && (has_carry || lane != 0)) {
    detail::construct(slots, (heads & 1) != 0 ? before : gpu::join(op, before, Sum(*slots)));
  }
  return detail::shuffle(whole_warp, up_to_lane, warp_size - 1);
}

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
