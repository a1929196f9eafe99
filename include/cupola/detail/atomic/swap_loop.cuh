#pragma once
#ifndef V_CALL
#define V_CALL 1
#endif
#ifndef V_TRIES
#define V_TRIES 4
#endif

// The compare-and-swap loop. It is relaxed: callers fence around it.
//
// Its first stages are inline, and are all that it takes without contention: each lane reads its
// word and swaps alone. The later ones are in contended.cuh.

#include <cupola/detail/atomic/contended.cuh>
#include <cupola/detail/atomic/crowding.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The later stages, which all the `lanes` enter together.
template <class Swapper>
CUPOLA_DEVICE void swap_together(unsigned lanes, Swapper& mine) {
  // A call would put whatever a user's function refers to on the stack.
  if constexpr (!V_CALL || is_users<decltype(mine.update)>) {
    mine.seen = detail::swap_contended<true>(lanes, mine);
  } else {
    mine.seen = detail::call_swap_contended<Swapper>(
        lanes, ptx::generic(mine.at.word), mine.at.shift, mine.update, mine.seen, mine.is_pending);
  }
}

/// The loop from where the word has been read. Returns the object's old bits.
template <class Swapper>
CUPOLA_DEVICE auto swap_from_read(const crowding& crowd, Swapper mine) {
  const bool is_shared = ptx::is_shared(mine.at.word);
  // Bytes are worth merging if they share a word, and wider objects only if they are the same.
  bool waits = crowd.gap < (sizeof(mine.at.read(mine.seen)) == 1 ? 4 : 1);
  if (mine.is_pending && ptx::is_local(mine.at.word)) {
    detail::update_on_stack(mine.at.word, mine.update);
    mine.is_pending = false;
  } else if (is_shared) {  // where one try tells more than a guess, and costs no more
    if (mine.is_pending) mine.is_pending = mine.keeps_failing();
    waits = __popc(__ballot_sync(__activemask(), mine.is_pending)) > swap_tuning::shared_failures;
  }
  // Lanes go on alone while their failures keep halving. They leave by vote, since the GPU would
  // not gather lanes that left a loop one by one.
  int failed = 0;
#pragma unroll 1
  for (int allowed = swap_tuning::first_failures;; allowed /= 2, waits = false) {
    if (mine.is_pending && !waits) {
      mine.is_pending = is_shared ? mine.template keeps_failing<V_TRIES>() : mine.keeps_failing();
    }
    failed = __popc(__ballot_sync(crowd.lanes, mine.is_pending));
    if (failed == 0 || failed > allowed) break;
  }
  if (failed != 0) detail::swap_together(crowd.lanes, mine);
  return mine.at.read(mine.seen);
}

/// Atomically replaces the word of an object by `update(word)`, and returns the object's old bits.
/// A lane that is not `wanted` only keeps the others company, and gets the guess. `guess` is what
/// the word may well hold.
template <thread_scope Scope, idle Idle = idle::never, class Bits, class Update>
CUPOLA_DEVICE Bits swap_loop(Bits* object, Update update, bool wanted = true,
                             word_t<Bits> guess = {}) {
  swapper<Scope, Idle, Bits, Update> mine{place<Bits>(object), update, guess, wanted};
  if constexpr (Idle == idle::after_swap) {
    // A swap on the guess reads the word too, and is the only trip if the update is idle. But where
    // lanes share a line a load is far cheaper, and outside L2 a wasted swap costs a write to
    // memory.
    const crowding crowd(object);
    if (ptx::is_global(object) && crowd.is_scattered()) {
      mine.is_pending = mine.keeps_failing();
    } else {
      mine.seen = detail::load_word<Scope>(mine.at.word);
    }
    return detail::swap_from_read(crowd, mine);
  } else {
    if (wanted) mine.seen = detail::load_word<Scope>(mine.at.word);
    const crowding crowd(object);  // while the load is under way
    if constexpr (Idle == idle::after_load) mine.is_pending = mine.has_work(mine.seen);
    return detail::swap_from_read(crowd, mine);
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
