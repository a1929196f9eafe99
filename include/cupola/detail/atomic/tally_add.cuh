#pragma once

// How a tally adds to one element. Only the final sums count, so narrow elements can use native
// adds on their word, and lanes may add up their amounts in any order.

#include <cupola/detail/atomic/carry.hpp>
#include <cupola/detail/atomic/device.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <class Number, thread_scope Scope>
class tally_adder {
  using bits = bits_t<Number>;
  using backend = device_atomic<Scope, bits>;
  static constexpr bool narrow = sizeof(Number) < 4;

 public:
  /// Whether `add_to_word` exists for this type, and whether it works in an address's memory space.
  static constexpr bool has_word_add =
      narrow && (!is_floating<Number> || ptx::adds_natively<Number>);
  static CUPOLA_DEVICE bool suits_word_add(const void* address) {
    return is_floating<Number> ? ptx::is_global(address) : !ptx::is_local(address);
  }

  /// An element `is_inner` if its word lies wholly inside the view.
  static CUPOLA_DEVICE void add(bits* element, bits amount, bool is_inner) {
    // Some lanes may go into a swap loop, and the others must not run ahead.
    constexpr bool loops = narrow || !is_native<op::add, Number>;
    detail::converged<loops>([&] {
      if (!has_word_add || !is_inner || !suits_word_add(element)) {
        add_through_element(element, amount);
      } else if constexpr (has_word_add) {
        add_through_word(element, amount);
      }
    });
  }

  /// Adds an amount to each slot of a word that lies wholly inside the view. Its slots may see a
  /// carry for a moment, or have the payload of a NaN rewritten.
  static CUPOLA_DEVICE void add_to_word(uint32_t* word, uint32_t owed) {
    if constexpr (is_floating<Number>) {
      ptx::modify<op::add, Number, Scope, false>(word, owed);
    } else {
#pragma unroll
      for (cuda::std::size_t step = 0; step < 4 / sizeof(Number); ++step) {
        const uint32_t addend = detail::addend_for<bits>(owed);
        owed = detail::still_owed<bits>(ptx::modify<op::add, uint32_t, Scope>(word, addend), owed);
        if (owed == 0) break;
      }
    }
  }

 private:
  /// Calls `send(amount)`. If `merges` is set, the lanes that have the same address join their
  /// amounts first, and only their leader sends.
  template <class Amount, class Join, class Send>
  static CUPOLA_DEVICE void deliver(bool merges, const void* address, Amount amount, Join join,
                                    Send send) {
    unsigned active = 0;
    bool sends = true;
    if (merges) {
      active = active_lanes();
      const peers group(active, address);
      amount = group.is_whole_warp() ? detail::scan_warp(amount, join) : group.scan(amount, join);
      sends = group.leads();
    }
    if (sends) send(amount);
    if (merges) __syncwarp(active);  // so that a lane's later fence covers its leader's add
  }

  static CUPOLA_DEVICE void add_through_element(bits* element, bits amount) {
    // Shared memory resolves collisions faster than a warp can find them, except where a whole warp
    // swaps on one 16-bit float. Narrow integers are left to the swap loop, which merges them.
    bool merges = false;
    if (ptx::is_shared(element)) {
      // If all lanes agree on one bit of the address's hash, they probably have the same element.
      const auto bit = static_cast<int>(ptx::low_half(element) * 0x9e3779b1U >> 31);
      merges = narrow && is_floating<Number> && __uni_sync(__activemask(), bit) != 0;
    } else if (!ptx::is_local(element) && (!narrow || is_floating<Number>)) {
      const bool meets_neighbour = gap_to_neighbour(element) == 0;
      merges = __any_sync(__activemask(), meets_neighbour) != 0;
    }
    deliver(
        merges, element, amount,
        [](bits a, bits b) { return detail::apply<op::add, Number>(a, b); },
        [=](bits sum) {
          backend::template modify<op::add, Number, false, false>(element, sum,
                                                                  cuda::memory_order_relaxed);
        });
  }

  static CUPOLA_DEVICE void add_through_word(bits* element, bits amount) {
    const place<bits> at(element);
    // The other slot gets -0, which changes no float. Adding +0 would turn a stored -0 into +0.
    const uint32_t amounts = at.write(is_floating<Number> ? slot_signs<bits> : 0, amount);
    if (ptx::is_shared(element)) return add_to_word(at.word, amounts);

    // Narrow elements often share a word, so merging pays unless the lanes have consecutive
    // elements.
    const bool is_apart = gap_to_neighbour(element) != sizeof(Number);
    deliver(
        __any_sync(__activemask(), is_apart) != 0, at.word, amounts,
        [](uint32_t a, uint32_t b) { return add_words(a, b); },
        [=](uint32_t sums) { add_to_word(at.word, sums); });
  }

  static CUPOLA_DEVICE uint32_t add_words(uint32_t a, uint32_t b) {
    if constexpr (is_floating<Number>) {
      return ptx::add_pairs<Number>(a, b);
    } else {
      return detail::add_slots<bits>(a, b);
    }
  }
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
