#pragma once

#include <cupola/atomic_ref.hpp>
#include <cupola/detail/atomic/carry.hpp>
#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/atomic/peers.cuh>
#include <cupola/detail/atomic/subword.cuh>

#include <cuda/std/cassert>

namespace cupola {
inline namespace CUPOLA_ABI {

/// A view of an array that kernels add into: a histogram, or the target of a scatter-add. Promising
/// only the final sums lets 8- and 16-bit elements go at the speed of native 32-bit atomics.
///
/// While adds are running, nothing else may read or write the elements. After a barrier or the end
/// of the kernel, each holds its sum: exact modulo its width for integers, and added up in some
/// order for floats. Bytes outside the view never change, not even for a moment.
template <class T, cuda::thread_scope Scope = cuda::thread_scope_device>
class tally {
  static_assert((cuda::std::is_integral<T>::value || detail::is_float<T>) && sizeof(T) <= 8 &&
                    !detail::is_one_of<T, bool> &&
                    cuda::std::is_same<T, cuda::std::remove_cv_t<T>>::value,
                "cupola::tally: use a non-const integer or floating-point type of up to 8 bytes");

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
    T* const element = data_ + index;
    if (detail::ptx::is_local(element)) return add_alone(element, amount);
    if constexpr (sizeof(T) < 4 && (!is_float || detail::ptx::adds_natively<T>)) {
      // Shared memory has no native add for a pair of floats.
      const bool by_word =
          index - inner_first_ < inner_size_ && !(is_float && detail::ptx::is_shared(element));
      if (by_word) return add_through_word(element, amount);
    }
    add_through_element(element, amount);
  }

 private:
  using op = detail::op;
  using bits = detail::bits_t<T>;
  using word = detail::uint32_t;

  static constexpr bool is_float = detail::is_float<T>;
  static constexpr cuda::std::size_t per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

  static CUPOLA_DEVICE void add_alone(T* element, T amount) {
    atomic_ref<T, Scope>(*element).store_add(amount, cuda::memory_order_relaxed);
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

  static CUPOLA_DEVICE void add_through_element(T* element, T amount) {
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
        merges, element, detail::to_bits(amount),
        [](bits a, bits b) { return detail::apply<op::add, T>(a, b); },
        [=](bits sum) { add_alone(element, detail::from_bits<T>(sum)); });
  }

  /// For a word that lies wholly inside the view: its other slots may see a carry for a moment, or
  /// have the payload of a NaN rewritten.
  static CUPOLA_DEVICE void add_through_word(T* element, T amount) {
    const detail::slot<bits> at(reinterpret_cast<bits*>(element));
    // Adding -0 changes no float, and adding +0 would change -0.
    const word amounts = at.write(is_float ? detail::slot_signs<bits> : 0, detail::to_bits(amount));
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
      return detail::ptx::add_pairs<T>(a, b);
    } else {
      return detail::add_slots<bits>(a, b);
    }
  }

  static CUPOLA_DEVICE void add_to_word(word* target, word owed) {
    if constexpr (is_float) {
      detail::ptx::modify<op::add, T, Scope, false>(target, owed);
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
