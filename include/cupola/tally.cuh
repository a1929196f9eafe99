#pragma once

#include <cupola/atomic_ref.hpp>
#include <cupola/detail/atomic/carry.hpp>
#include <cupola/detail/atomic/converged.cuh>
#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/atomic/peers.cuh>
#include <cupola/detail/atomic/subword.cuh>

#include <cuda/std/cassert>

namespace cupola {
inline namespace CUPOLA_ABI {

/// A view of an array that kernels add into: a histogram, or the target of a scatter-add. Promising
/// only the final sums lets 8- and 16-bit elements use native 32-bit adds, which never retry.
///
/// While adds are running, nothing else may read or write the elements. After a barrier or the end
/// of the kernel, each holds its sum: exact modulo its width for integers, and added up in some
/// order for floats. Bytes outside the view never change, not even for a moment.
template <class T, cuda::thread_scope Scope = cuda::thread_scope_device>
class tally {
  using number = detail::number_t<T>;
  static constexpr bool is_float = detail::is_float<T>;
  static constexpr bool is_supported =
      (detail::is_integer<T> || is_float) && !cuda::std::is_void<number>::value && sizeof(T) <= 8 &&
      !detail::is_one_of<T, bool> && cuda::std::is_same<T, cuda::std::remove_cv_t<T>>::value;
  static_assert(is_supported,
                "cupola::tally: use a non-const integer of up to 8 bytes, or a float of 2 to 8");

 public:
  using value_type = T;

  __host__ __device__ tally(T* data, cuda::std::size_t size) noexcept : data_(data), size_(size) {
    const auto address = reinterpret_cast<detail::uintptr_t>(data);
    assert(address % sizeof(T) == 0 && "cupola::tally: the array is not aligned to its elements");
    inner_first_ = (0 - address) % 4 / sizeof(T);
    inner_size_ = size > inner_first_ ? (size - inner_first_) / per_word * per_word : 0;
  }

  __host__ __device__ cuda::std::size_t size() const noexcept { return size_; }

  CUPOLA_DEVICE void add(cuda::std::size_t index, T amount) const noexcept {
    assert(index < size_ && "cupola::tally: index out of range");
    if constexpr (is_supported) {
      const bool is_inner = index - inner_first_ < inner_size_;
      add_to(reinterpret_cast<bits*>(data_ + index), detail::to_bits(amount), is_inner);
    }
  }

 private:
  using op = detail::op;
  using bits = detail::bits_t<T>;
  using word = detail::uint32_t;

  static constexpr bool has_word_add =
      sizeof(T) < 4 && (!is_float || detail::ptx::adds_natively<number>);
  static constexpr cuda::std::size_t per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

  static CUPOLA_DEVICE void add_to(bits* element, bits amount, bool is_inner) {
    const bool is_local = detail::ptx::is_local(element);
    // Only global memory has a native add for a pair of floats.
    const bool by_word = is_inner && (is_float ? detail::ptx::is_global(element) : !is_local);
    if constexpr (has_word_add && !is_float) {  // the usual case, which has no lanes to gather
      if (__all_sync(__activemask(), by_word)) return add_through_word(element, amount);
    }

    // Some lanes may go into a swap loop, and the others must not run ahead.
    constexpr bool loops = sizeof(T) < 4 || !detail::is_native<op::add, number>;
    const unsigned group = loops ? detail::active_lanes() : 0;
    if (is_local) {
      add_alone(element, amount);
    } else if (!has_word_add || !by_word) {
      add_through_element(element, amount);
    } else if constexpr (has_word_add) {
      add_through_word(element, amount);
    }
    if constexpr (loops) detail::rejoin(group);
  }

  static CUPOLA_DEVICE void add_alone(bits* element, bits amount) {
    detail::device_atomic<Scope, bits>::template modify<op::add, number, false, false>(
        element, amount, cuda::memory_order_relaxed);
  }

  /// Sends `amount`, or if it `merges`, first joins it with those of the lanes at the same address.
  template <class Amount, class Join, class Send>
  static CUPOLA_DEVICE void deliver(bool merges, const void* address, Amount amount, Join join,
                                    Send send) {
    unsigned active = 0;
    bool sends = true;
    if (merges) {
      active = detail::active_lanes();
      const detail::peers group(active, address);
      amount = group.scan(amount, join);
      sends = group.leads();
    }
    if (sends) send(amount);
    if (merges) __syncwarp(active);  // a lane's later fence covers the add that was made for it
  }

  static CUPOLA_DEVICE void add_through_element(bits* element, bits amount) {
    // Shared memory works through collisions faster than a warp can find them, unless a whole
    // warp swaps on one 16-bit float. Narrow integers merge in atomic_ref.
    constexpr bool is_half = is_float && sizeof(T) == 2;
    if (!is_half && (sizeof(T) < 4 || detail::ptx::is_shared(element))) {
      return add_alone(element, amount);
    }
    const word address = detail::ptx::low_half(element);
    const unsigned here = __activemask();
    const bool merges = is_half ? detail::seem_alike(address)
                                : __any_sync(here, detail::gap_to_lane(here, address, 1) == 0) != 0;
    deliver(
        merges, element, amount,
        [](bits a, bits b) { return detail::apply<op::add, number>(a, b); },
        [=](bits sum) { add_alone(element, sum); });
  }

  /// For a word that lies wholly inside the view: its other slots may see a carry for a moment, or
  /// have the payload of a NaN rewritten.
  static CUPOLA_DEVICE void add_through_word(bits* element, bits amount) {
    const detail::slot<bits> at(element);
    // Adding -0 changes no float, and adding +0 would change -0.
    const word amounts = at.write(is_float ? detail::slot_signs<bits> : 0, amount);
    if (detail::ptx::is_shared(element)) return add_to_word(at.word, amounts);

    // Narrow bins crowd into few words, so any but consecutive ones are worth a search for peers.
    const word start =
        detail::ptx::low_half(element) - static_cast<word>(detail::lane_id()) * word{sizeof(T)};
    deliver(
        !detail::seem_alike(start), at.word, amounts,
        [](word a, word b) { return add_words(a, b); },
        [=](word sums) { add_to_word(at.word, sums); });
  }

  static CUPOLA_DEVICE word add_words(word a, word b) {
    if constexpr (is_float) {
      return detail::ptx::add_pairs<number>(a, b);
    } else {
      return detail::add_slots<bits>(a, b);
    }
  }

  static CUPOLA_DEVICE void add_to_word(word* target, word owed) {
    if constexpr (is_float) {
      detail::ptx::modify<op::add, number, Scope, false>(target, owed);
    } else {
#pragma unroll
      for (cuda::std::size_t step = 0; step < per_word; ++step) {
        const word addend = detail::addend_for<bits>(owed);
        owed = detail::still_owed<bits>(detail::ptx::modify<op::add, word, Scope>(target, addend),
                                        owed);
        if (owed == 0) break;
      }
    }
  }

  T* data_;
  cuda::std::size_t size_;
  // The elements whose words lie wholly inside the view.
  cuda::std::size_t inner_first_;
  cuda::std::size_t inner_size_;
};

}  // namespace CUPOLA_ABI
}  // namespace cupola
