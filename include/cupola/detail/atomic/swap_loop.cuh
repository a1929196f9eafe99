#pragma once

// The compare-and-swap loop. It is relaxed: callers fence around it, and gather its lanes after it.
//
// Its first stage is inline, and is all that it takes without contention: each lane reads its word
// and swaps alone. The later ones are in contended.cuh.

#include <cupola/detail/atomic/contended.cuh>
#include <cupola/detail/atomic/crowding.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Each lane retries by itself as long as the number of failing lanes is under a limit, which
/// shrinks with each round. Above it, the lanes merge. They leave the loop by vote, since the GPU
/// would not reconverge lanes that left one by one. A lane that `waits` skips the first round,
/// which counts as a failure and so leads to merging sooner. `Shared` says that all the words are
/// in this block's shared memory; otherwise none is.
template <bool Shared, class Swapper>
CUPOLA_DEVICE void swap_until_done(Swapper& mine, bool waits) {
  const unsigned lanes = active_lanes();
  const auto failures = [&] { return __popc(__ballot_sync(lanes, mine.is_pending != 0)); };
  int failed = 0;
  if constexpr (Shared) {
    // In shared memory a swap costs less than a vote, and far less than merging.
    if (mine.is_pending) mine.is_pending = mine.keeps_failing();
    failed = failures();
#pragma unroll 1
    for (int allowed = swap_tuning::shared_failures; failed != 0 && failed <= allowed;
         allowed -= allowed / 4 + 1) {
      if (mine.is_pending)
        mine.is_pending = mine.template keeps_failing<swap_tuning::shared_tries>();
      failed = failures();
    }
  } else {
#pragma unroll 1
    for (int allowed = swap_tuning::failures;; allowed /= 2, waits = false) {
      if (mine.is_pending && !waits) mine.is_pending = mine.keeps_failing();
      failed = failures();
      if (failed == 0 || failed > allowed) break;
    }
  }
  if (failed != 0) detail::swap_together<Shared>(lanes, mine);
}

/// Runs the loop once `mine.seen` holds a value of the word. `gap` is the object's
/// `gap_to_neighbour`. Returns the object's old bits.
template <class Swapper>
CUPOLA_DEVICE auto swap_from_read(Swapper mine, uint32_t gap) {
  if (ptx::is_shared(mine.at.word)) {
    detail::swap_until_done<true>(mine, false);
  } else if (!ptx::is_local(mine.at.word)) {
    // A lane holds back its first swap if it is likely to collide with its neighbour: for a byte,
    // if the two may share a word, and for a wider object, if they have the same one.
    detail::swap_until_done<false>(mine, gap < (Swapper::size == 1 ? 4 : 1));
  } else if (mine.is_pending) {
    detail::update_on_stack(mine.at.word, mine.update);
  }
  return mine.at.read(mine.seen);
}

/// Atomically replaces the word of an object by `update(word)`, and returns the object's old bits.
/// `guess` is a likely value of the word. A lane that is not `wanted` takes part in the votes but
/// changes nothing, and returns its bits of the guess.
template <thread_scope Scope, idle Idle = idle::never, class Bits, class Update>
CUPOLA_DEVICE Bits swap_loop(Bits* object, Update update, bool wanted = true,
                             word_t<Bits> guess = {}) {
  swapper<Scope, Idle, Bits, Update> mine{place<Bits>(object), update, guess, wanted};
  if constexpr (Idle == idle::after_swap) {
    // Starting with a swap on the guess saves the load: if the update changes nothing, one trip to
    // memory is enough. That pays only for scattered addresses in L2, since lanes in one cache line
    // share a load, and outside L2 a failed swap writes to DRAM.
    const uint32_t gap = gap_to_neighbour(object);
    if (ptx::is_global(object) && are_scattered(gap)) {
      mine.is_pending = mine.keeps_failing();
    } else {
      mine.seen = detail::load_word<Scope>(mine.at.word);
    }
    return detail::swap_from_read(mine, gap);
  } else {
    if (wanted) mine.seen = detail::load_word<Scope>(mine.at.word);
    const uint32_t gap = gap_to_neighbour(object);  // while the load is under way
    if constexpr (Idle == idle::after_load) mine.is_pending = mine.has_work(mine.seen);
    return detail::swap_from_read(mine, gap);
  }
}

/// The same for a function of the object's bits.
template <thread_scope Scope, idle Idle = idle::never, class Bits, class Function>
CUPOLA_DEVICE Bits update_by_swaps(Bits* object, Function function) {
  return detail::swap_loop<Scope, Idle>(object,
                                        in_place<Bits, Function>{place<Bits>(object), function});
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
