#pragma once

// A tally's other operations. Between two barriers, most of them move an element one way only. So
// if an operation would not change an old value of the element, it would not change the current one
// either, and a stale read from L1 is enough to skip it. Once the elements have settled, nearly all
// are skipped.

#include <cupola/detail/atomic/device.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// An add that stops at the ends of the integer's range.
template <class Integer>
struct saturating_addition {
  using bits = bits_t<Integer>;
  static constexpr auto sign = static_cast<bits>(bits{1} << (8 * sizeof(bits) - 1));

  bits amount;

  CUPOLA_DEVICE bits operator()(bits old) const {
    const auto sum = static_cast<bits>(old + amount);
    if constexpr (cuda::std::is_signed<Integer>::value) {
      const bool overflows = ((sum ^ old) & (sum ^ amount) & sign) != 0;
      return !overflows ? sum : amount >= sign ? sign : static_cast<bits>(sign - 1);
    } else {
      return sum >= old ? sum : static_cast<bits>(~bits{0});
    }
  }
};

/// Swaps an update in, unless it would not change the cached word.
template <thread_scope Scope, class Bits, class Update>
CUPOLA_DEVICE void swap_unless_idle(Bits* element, Update update) {
  detail::converged([&] {
    const place<Bits> at(element);
    swapper<device_atomic<Scope, Bits>::word_scope, idle::after_load, Bits, Update> mine{
        at, update, detail::load_cached(at.word), 1};
    // Few lanes have work, and they seldom meet, so each tries by itself before the warp votes.
    if (mine.has_work(mine.seen) &&
        (ptx::is_local(element) || mine.template keeps_failing<swap_tuning::tally_tries>()))
      detail::swap_from_read(mine, ~0U);
  });
}

/// Min, max and or.
template <op Op, class Number, thread_scope Scope, class Bits>
CUPOLA_DEVICE void change_unless_idle(Bits* element, Bits operand) {
  const place<Bits> at(element);
  if constexpr (sizeof(Bits) < 4 && is_selection<Op>) {
    detail::swap_unless_idle<Scope>(element, detail::update_for<Op, Number>(at, operand));
  } else if (const Bits old = detail::load_cached(element);
             detail::apply<Op, Number>(old, operand) != old) {
    device_atomic<Scope, Bits>::template modify<Op, Number, false>(element, operand,
                                                                   cuda::memory_order_relaxed);
  }
}

template <class Integer, thread_scope Scope, class Bits>
CUPOLA_DEVICE void add_saturating(Bits* element, Bits amount) {
  using backend = device_atomic<Scope, Bits>;
  constexpr memory_order relaxed = cuda::memory_order_relaxed;
  const place<Bits> at(element);
  const in_place<Bits, saturating_addition<Integer>> update{at, {amount}};
  if constexpr (cuda::std::is_signed<Integer>::value) {  // a stale sum proves nothing if it can
                                                         // fall
    detail::converged(
        [&] { return detail::swap_loop<backend::word_scope, idle::after_load>(element, update); });
  } else if constexpr (sizeof(Bits) < 4) {
    detail::swap_unless_idle<Scope>(element, update);
  } else {
    // Add natively, and let a thread whose add overflows set all the bits. Any add after that
    // overflows too, so the last write to a saturated element always leaves the greatest value.
    const Bits old = backend::template modify<op::add, Integer, true>(element, amount, relaxed);
    if (old + amount < old)
      backend::template modify<op::bit_or, Integer, false>(element, ~Bits{0}, relaxed);
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
