#pragma once

// The compare-and-swap loop. It is relaxed: callers fence around it.
//
// Its first stages are inline, and are all that it takes without contention: each lane reads its
// word and swaps alone. The later ones are in contended.cuh.

#include <cupola/detail/atomic/contended.cuh>
#include <cupola/detail/atomic/crowding.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The last stage: goes on together if any lane is still pending. Returns the object's old bits.
template <class Swapper>
CUPOLA_DEVICE auto finish_swaps(unsigned lanes, Swapper mine) {
  if (is_apart_or(lanes, mine.is_pending)) {
    // A call would put whatever a user's function refers to on the stack.
    if constexpr (is_users<decltype(mine.update)>) {
      mine.seen = detail::swap_contended(lanes, mine);
    } else {
      mine.seen = detail::call_swap_contended<Swapper>(
          lanes, mine.at.word, mine.at.shift, mine.update, mine.seen, mine.is_pending ? 1 : 0);
    }
  }
  return mine.at.read(mine.seen);
}

/// The loop from where the word has been read.
template <class Swapper>
CUPOLA_DEVICE auto swap_from_read(const crowding& crowd, Swapper mine) {
  if (mine.is_pending && ptx::is_local(mine.at.word)) {
    detail::update_on_stack(mine.at.word, mine.update);
    mine.is_pending = false;
  }
  if (mine.is_pending && !crowd.shares_word()) {
    unsigned tries = ptx::is_shared(mine.at.word) ? swap_tuning::shared_tries : swap_tuning::tries;
#pragma unroll 1
    do {
      mine.try_alone();
    } while (mine.is_pending && --tries != 0);
  }
  return detail::finish_swaps(crowd.lanes, mine);
}

/// Atomically replaces the word of an object by `update(word)`, and returns the object's old bits.
/// A lane that is not `wanted` only keeps the others company. `guess` is what the word may well
/// hold.
template <thread_scope Scope, idle Idle = idle::never, class Bits, class Update>
CUPOLA_DEVICE Bits swap_loop(const crowding& crowd, place<Bits> at, Update update,
                             bool wanted = true, word_t<Bits> guess = {}) {
  swapper<Scope, Idle, Bits, Update> mine{at, update, guess, wanted};
  // A swap on the guess reads the word too, and is the only trip if the update is idle. But where
  // lanes share a line a load is far cheaper, and outside L2 a wasted swap costs a write to memory.
  if (Idle == idle::after_swap && ptx::is_global(at.word) && crowd.is_scattered()) {
    mine.try_alone();
  } else if (wanted) {
    mine.seen = detail::load_word<Scope>(at.word);
    if constexpr (Idle == idle::after_load) mine.is_pending = mine.has_work(mine.seen);
  }
  return detail::swap_from_read(crowd, mine);
}

/// The same for a function of the object's bits.
template <thread_scope Scope, idle Idle = idle::never, class Bits, class Function>
CUPOLA_DEVICE Bits update_by_swaps(Bits* object, Function function) {
  const place<Bits> at(object);
  return detail::swap_loop<Scope, Idle>(crowding(object), at,
                                        in_place<Bits, Function>{at, function});
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
