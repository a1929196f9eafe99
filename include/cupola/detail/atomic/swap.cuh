#pragma once

// One lane's part in a compare-and-swap loop.
//
// An update is a function from a word to a word, which changes only the lane's own object.

#include <cupola/detail/atomic/on_bits.cuh>
#include <cupola/detail/atomic/place.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// An update is idle if it would leave its object unchanged. This says when such an update may
/// stop.
enum class idle {
  never,
  /// After a failed swap. Min and max must write even if nothing changes, and a failed `atom.cas`
  /// counts as that write.
  after_swap,
  /// As soon as a load shows it, without any write.
  after_load,
};

/// Tries to turn `seen` into `desired`, and leaves what it found in `seen`.
template <thread_scope Scope, bool Named = true, class Word>
CUPOLA_DEVICE bool swap_fails(Word* word, Word& seen, Word desired) {
  const Word expected = seen;
  seen = ptx::compare_swap<Scope, Named>(word, expected, desired);
  return !(seen == expected);
}

/// A function of an object's bits as an update of its word.
template <class Bits, class Function>
struct in_place {
  place<Bits> at;
  Function function;

  CUPOLA_DEVICE word_t<Bits> operator()(word_t<Bits> word) const {
    return at.write(word, function(at.read(word)));
  }
};

/// Whether an update calls a function of the user's, as that of `fetch_update` does.
template <class Update>
inline constexpr bool is_users = false;
template <class Bits, class T, class Wanted, class Function>
inline constexpr bool is_users<in_place<Bits, on_bits_if<T, Wanted, Function>>> = true;
template <class Bits, class T, class Function>
inline constexpr bool is_users<in_place<Bits, on_bits<T, Function>>> = true;

/// A lane's state in the loop.
template <thread_scope Scope, idle Idle, class Bits, class Update>
struct swapper {
  using word_type = word_t<Bits>;
  static constexpr thread_scope scope = Scope;
  static constexpr int size = sizeof(Bits);
  static constexpr bool may_be_idle = Idle != idle::never;

  place<Bits> at;
  Update update;
  /// A recent value of the word, and at the end the one that the update replaced.
  word_type seen;
  /// Not a `bool`, which nvcc would keep converting to and from a byte.
  unsigned is_pending;

  CUPOLA_DEVICE bool has_work(word_type word) const {
    if constexpr (!may_be_idle) {
      return true;
    } else if constexpr (is_users<Update>) {
      return update.function.wants(at.read(word));
    } else {
      return !(update(word) == word);
    }
  }

  /// Swaps for this lane alone, up to `Tries` times. Returns whether it is still pending.
  template <int Tries = 1>
  CUPOLA_DEVICE bool keeps_failing() {
#pragma unroll
    for (int i = 0; i < Tries; ++i) {
      const bool has_failed = detail::swap_fails<Scope>(at.word, seen, update(seen));
      if (!has_failed || !has_work(seen)) return false;
    }
    return true;
  }
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
