#pragma once

// The later stages of the swap loop, in which lanes that want the same word swap as one.
//
// All the `lanes` that entered the loop take part, even those that are done, since each round needs
// them for its votes. A warp barrier on either side of a swap orders the leader's swap after each
// lane's release fence, and before its acquire fence.

#include <cupola/detail/atomic/pacer.cuh>
#include <cupola/detail/atomic/peers.cuh>
#include <cupola/detail/atomic/swap.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// An update composes if `a.then(b)` does both, and `Update{}` does nothing.
template <class Update, class = void>
inline constexpr bool composes = false;
template <class Update>
inline constexpr bool composes<Update, decltype(void(&Update::then))> = true;

/// Consecutive lanes often have consecutive slots. Their changes do not overlap, so the first lane
/// of a word can gather them and swap once, without any matching. A follower is a pending lane
/// whose object lies above the previous lane's in the same word. This pays if over a third of the
/// pending lanes are followers.
template <bool Shared, class Swapper>
CUPOLA_DEVICE void swap_side_by_side(Swapper& mine) {
  const unsigned pending = __ballot_sync(whole_warp, mine.is_pending != 0);
  const int lane = lane_id();
  const uintptr_t word = reinterpret_cast<uintptr_t>(mine.at.word);
  const uintptr_t object = word + mine.at.shift / 8;
  const uintptr_t before = __shfl_up_sync(whole_warp, object, 1);
  const unsigned followers =
      __ballot_sync(whole_warp, word <= before && before < object) & pending & pending << 1;
  if (3 * __popc(followers) <= __popc(pending)) return;

  const int leader = highest_bit(~followers & (lanes_below() | this_lane()));
  const uint32_t expected = __shfl_sync(whole_warp, mine.seen, leader);
  uint32_t changes = mine.is_pending ? mine.update(expected) ^ expected : 0;
  const unsigned following = followers >> lane >> 1;
  const uint32_t of_next = __shfl_down_sync(whole_warp, changes, 1);
  if ((following & 1) != 0) changes |= of_next;
  const uint32_t of_next_two = __shfl_down_sync(whole_warp, changes, 2);
  if ((following & 3) == 3) changes |= of_next_two;

  __syncwarp();
  if (mine.is_pending && lane == leader)
    mine.seen =
        ptx::compare_swap<Swapper::scope, Shared>(mine.at.word, expected, expected ^ changes);
  __syncwarp();
  mine.seen = __shfl_sync(whole_warp, mine.seen, leader);
  mine.is_pending = mine.is_pending && mine.seen != expected && mine.has_work(mine.seen);
}

/// Returns a function that applies the updates of this lane's earlier peers to a value of the word.
template <class Word, class Update>
CUPOLA_DEVICE auto earlier_updates(const peers& group, const Update& update) {
  if constexpr (composes<Update>) {
    const Update up_to_mine = group.scan(update, [](Update a, Update b) { return a.then(b); });
    return group.from_previous(up_to_mine, Update{});
  } else {
    return [&](Word first) { return group.relay(group.from_leader(first), update); };
  }
}

/// One swap for each word that the warp wants, retried at the pacer's rate until all are done.
template <bool Shared, class Swapper>
CUPOLA_DEVICE void swap_merged(unsigned lanes, Swapper& mine) {
  using word_type = typename Swapper::word_type;
  word_type* const word = mine.at.word;
  const peers group(lanes, word, mine.is_pending, Shared);
  const auto at_my_turn = detail::earlier_updates<word_type>(group, mine.update);
  pacer pace(Swapper::may_be_idle ? swap_tuning::gain_if_often_idle : swap_tuning::gain);

  group.barrier();
  word_type old;
  for (unsigned leaders = group.vote(group.leads());;) {
    old = at_my_turn(mine.seen);
    const word_type desired = mine.update(old);
    if constexpr (!Shared) pace.start_round();
    bool again = (leaders & this_lane()) != 0 &&
                 detail::swap_fails<Swapper::scope, Shared>(word, mine.seen, desired);
    if constexpr (Swapper::may_be_idle) {
      const word_type found = group.from_leader(mine.seen);
      if (group.all(!mine.has_work(found))) {
        old = found;
        again = false;
      }
    }
    const unsigned failed = group.vote(again);
    if (failed == 0) break;
    // Pacing relieves the queues of L2, so shared memory does without it.
    if (!Shared && pace.end_round(__popc(leaders), __popc(failed)) && again)
      mine.seen = ptx::load<Swapper::scope, Shared>(word);
    leaders = failed;
  }
  group.barrier();
  // With composed updates each lane computed `old` from its own `seen`, but only the leader's
  // `seen` is the value that the swap replaced.
  mine.seen = composes<decltype(mine.update)> ? at_my_turn(group.from_leader(mine.seen)) : old;
}

/// Finishes the lanes that are pending. Returns the word that the update replaced.
template <bool Shared, class Swapper>
CUPOLA_DEVICE auto swap_contended(unsigned lanes, Swapper mine) {
  if (lanes == whole_warp) {
    if constexpr (Swapper::size < 4) {
      detail::swap_side_by_side<Shared>(mine);
      if (__any_sync(whole_warp, mine.is_pending != 0) == 0) return mine.seen;
    }
    // Passing a word from lane to lane takes many shuffles, which are faster with a constant mask.
    if constexpr (!composes<decltype(mine.update)> && Swapper::size < 4 && !Swapper::may_be_idle) {
      detail::swap_merged<Shared>(whole_warp, mine);
      return mine.seen;
    }
  }
  detail::swap_merged<Shared>(lanes, mine);
  return mine.seen;
}

/// An out-of-line `swap_contended`, so that all the calls in a kernel share one copy of its code.
/// Passing the swapper's members one by one costs the callers less than passing the struct. If the
/// word is `Shared`, `address` is its address in the shared window.
template <bool Shared, class Swapper, class Word, class Update>
CUPOLA_DEVICE_NOINLINE Word call_swap_contended(unsigned lanes, uintptr_t address, uint32_t shift,
                                                Update update, Word seen, unsigned is_pending) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): one parameter serves both kinds of address
  void* const word = Shared ? ptx::from_shared(address) : reinterpret_cast<void*>(address);
  return detail::swap_contended<Shared>(
      lanes, Swapper{{static_cast<Word*>(word), shift}, update, seen, is_pending});
}

template <bool Shared, class Swapper>
CUPOLA_DEVICE void swap_together(unsigned lanes, Swapper& mine) {
  // A user's function stays inline, since a call would force whatever it captures onto the stack.
  if constexpr (is_users<decltype(mine.update)>) {
    mine.seen = detail::swap_contended<Shared>(lanes, mine);
  } else {
    const uintptr_t address =
        Shared ? __cvta_generic_to_shared(mine.at.word) : reinterpret_cast<uintptr_t>(mine.at.word);
    mine.seen = detail::call_swap_contended<Shared, Swapper>(
        lanes, address, mine.at.shift, mine.update, mine.seen, mine.is_pending);
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
