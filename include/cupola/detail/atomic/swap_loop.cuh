#pragma once

// The compare-and-swap loop that merges and paces. It is relaxed: callers fence around it.
//
// An update is a function from a word to a word. It composes if `a.then(b)` is the update that does
// both, and `Update{}` the one that does nothing. It settles if it often changes nothing, like max.
// Once a failed swap finds a word that such an update leaves alone, the job is done: `atom.cas`
// writes back what it finds, so that swap was the read-modify-write that was owed.
//
// Lanes leave these loops together, by vote, because each round needs all of them for its votes.

#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/atomic/pacer.cuh>
#include <cupola/detail/atomic/peers.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <class Update, class = void>
inline constexpr bool composes = false;
template <class Update>
inline constexpr bool composes<Update, decltype(void(&Update::then))> = true;

/// Tries to turn `seen` into `desired`, and leaves what it found in `seen`.
template <thread_scope Scope, class Word>
CUPOLA_DEVICE bool swap_fails(Word* word, Word& seen, Word desired) {
  const Word expected = seen;
  seen = ptx::compare_swap<Scope>(word, expected, desired);
  return !(seen == expected);
}

/// The contended case: one swap for each word that the warp wants, retried at the pacer's rate.
/// `seen` is a recent value of the word.
template <thread_scope Scope, bool Settles, bool Shared, class Word, class Update>
CUPOLA_DEVICE Word swap_together(const peers& group, Word* word, Update update, Word seen) {
  const auto word_at_my_turn = [&] {
    if constexpr (composes<Update>) {
      const Update up_to_me = group.scan(update, [](Update a, Update b) { return a.then(b); });
      return group.from_previous(up_to_me, Update{});
    } else {
      return [&](Word first) { return group.relay(group.from_leader(first), update); };
    }
  }();

  group.barrier();  // every peer's earlier accesses and fences come before the leader's swap
  pacer<Settles> pace;
  Word old;
  for (unsigned swapping = group.vote(group.leads());;) {
    old = word_at_my_turn(seen);
    const Word desired = update(old);
    if constexpr (!Shared) pace.start_round();
    bool again = (swapping & this_lane()) != 0 && detail::swap_fails<Scope>(word, seen, desired);
    if constexpr (Settles) {
      const Word found = group.from_leader(seen);
      if (group.all(update(found) == found)) {
        old = found;
        again = false;
      }
    }
    const unsigned failed = group.vote(again);
    if (failed == 0) break;
    if constexpr (!Shared) {  // shared memory has no queue to relieve
      const bool waited = pace.end_round(__popc(swapping), __popc(failed));
      if (waited && again) seen = ptx::load<Scope>(word);
    }
    swapping = failed;
  }
  group.barrier();  // and their later ones after it
  if constexpr (composes<Update>) old = word_at_my_turn(group.from_leader(seen));
  return old;
}

template <thread_scope Scope, bool Settles, bool Shared, class Word, class Update>
CUPOLA_DEVICE Word swap_loop_in(Word* word, Update update, bool wanted, Word seen) {
  const unsigned active = active_lanes();
  const auto fails = [&] {
    const bool lost = detail::swap_fails<Scope>(word, seen, update(seen));
    const bool settled = Settles && update(seen) == seen;
    return lost && !settled;
  };

  // A trip to L2 is dear, so look for collisions before the first. Consecutive elements are worth
  // merging only if four share a word, and not even then if they settle.
  const uint32_t gap = Shared ? 0 : gap_to_lane(active, ptx::low_half(word), Settles ? 4 : 2);
  const bool crowded = !Shared && __any_sync(active, gap == 0) != 0;

  // A swap on the guess reads the word too, and more often than not is the only trip. But where
  // most lanes share a line a load is far cheaper, and where they lie too far apart to stay in L2 a
  // wasted swap costs a write to memory.
  const bool tries_first = Settles && !Shared && !crowded;
  const bool guesses =
      tries_first && __popc(__ballot_sync(active, gap < 128 || gap > 16 << 20)) <= warp_size / 2;
  if (wanted && !guesses) seen = ptx::load<Scope>(word);
  if (tries_first) wanted = fails();

  if (!crowded) {
    // In shared memory a try costs about as much as a vote and far less than merging, which pays
    // only when nearly all lanes fail or some keep failing. Elsewhere every try loads L2, so the
    // failures must halve with each round.
    const auto keeps_failing = [&] {
#pragma unroll
      for (int tries = 0; tries < (Shared ? 4 : 1); ++tries) {
        if (!fails()) return false;
      }
      return true;
    };
    int tolerated = Shared ? 27 : __popc(__ballot_sync(active, wanted)) / (Settles ? 1 : 2);
    unsigned failed = __ballot_sync(active, wanted && fails());
    for (; failed != 0 && __popc(failed) <= tolerated;
         tolerated = Shared ? tolerated - 7 : tolerated / 2) {
      const bool mine = (failed & this_lane()) != 0;
      failed = __ballot_sync(active, mine && keeps_failing());
    }
    if (failed == 0) return seen;
    wanted = (failed & this_lane()) != 0;
  }
  return detail::swap_together<Scope, Settles, Shared>(peers(active, word, wanted, Shared), word,
                                                       update, seen);
}

/// Atomically replaces `*word` by `update(*word)`, and returns the old word. Each lane first tries
/// alone, which is all it takes without contention. A lane that is not `wanted` only keeps the
/// others company, and gets 0.
template <thread_scope Scope, class Word, class Update>
CUPOLA_DEVICE Word swap_loop(Word* word, Update update, bool wanted = true) {
  return ptx::is_shared(word)
             ? detail::swap_loop_in<Scope, false, true>(word, update, wanted, Word{})
             : detail::swap_loop_in<Scope, false, false>(word, update, wanted, Word{});
}

/// The same for an update that settles. `guess` is what the word may well hold at first.
template <thread_scope Scope, class Word, class Update>
CUPOLA_DEVICE Word settling_loop(Word* word, Update update, Word guess = {}) {
  return ptx::is_shared(word) ? detail::swap_loop_in<Scope, true, true>(word, update, true, guess)
                              : detail::swap_loop_in<Scope, true, false>(word, update, true, guess);
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
