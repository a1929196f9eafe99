#pragma once

#include <cupola/atomic_ref.hpp>
#include <cupola/detail/atomic/cached_tally.cuh>
#include <cupola/detail/atomic/tally_add.cuh>
#include <cupola/detail/atomic/tally_change.cuh>

#include <cuda/std/cassert>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Shared memory for `tally::with_cache`. Declare it `__shared__`.
template <cuda::std::size_t Bytes>
struct tally_cache {
  alignas(8) unsigned char bytes[Bytes];
};

/// A view of such a cache, or of any bytes of the block's shared memory.
class tally_cache_ref {
 public:
  CUPOLA_DEVICE tally_cache_ref(void* memory, cuda::std::size_t bytes) noexcept {
    assert((bytes == 0 || detail::ptx::is_shared(memory)) &&
           "cupola::tally: the cache is not in this block's shared memory");
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(memory));
    const unsigned padding = (0 - address) % 8;
    address_ = address + padding;
    bytes_ = bytes > padding ? static_cast<unsigned>(bytes) - padding : 0;
  }

  template <cuda::std::size_t Bytes>
  CUPOLA_DEVICE tally_cache_ref(tally_cache<Bytes>& cache) noexcept
      : tally_cache_ref(cache.bytes, Bytes) {}

 private:
  template <class, cuda::thread_scope>
  friend class tally;

  unsigned address_;
  unsigned bytes_;
};

/// A view of an array that kernels combine values into: a histogram, a sketch, or the target of a
/// scatter-add. A tally promises only the final values. So 8- and 16-bit elements can use native
/// 32-bit adds, which never retry, and most other operations are skipped once a read from L1 shows
/// that they would change nothing.
///
/// Between two barriers a tally takes one kind of operation, and nothing else may read or write its
/// elements. After a barrier or the end of the kernel, each holds what some serial order would have
/// left, except that floats are added up in any grouping. Bytes outside the view never change, not
/// even for a moment.
template <class T, cuda::thread_scope Scope = cuda::thread_scope_device>
class tally {
  using number = detail::number_t<T>;
  static constexpr bool is_floating = detail::is_floating<T>;
  static constexpr bool is_supported = (detail::is_integer<T> || is_floating) &&
                                       !cuda::std::is_void<number>::value && sizeof(T) <= 8 &&
                                       !detail::is_one_of<T, bool> &&
                                       cuda::std::is_same<T, cuda::std::remove_cv_t<T>>::value;
  static_assert(is_supported,
                "cupola::tally: use a non-const integer of up to 8 bytes, or a float of 2 to 8");

  using size_t = cuda::std::size_t;
  using op = detail::op;

 public:
  using value_type = T;

  __host__ __device__ tally(T* data, size_t size) noexcept : data_(data), size_(size) {
#if CUPOLA_SM
    const size_t address = detail::ptx::low_half(data);
#else
    const auto address = reinterpret_cast<detail::uintptr_t>(data);
#endif
    assert(address % sizeof(T) == 0 && "cupola::tally: the array is not aligned to its elements");
    inner_first_ = (0 - address) % 4 / sizeof(T);
    inner_size_ = size > inner_first_ ? (size - inner_first_) / per_word * per_word : 0;
  }

  [[nodiscard]] __host__ __device__ size_t size() const noexcept { return size_; }

  CUPOLA_DEVICE void add(size_t index, T amount) const noexcept { apply<op::add>(index, amount); }

  /// These two prefer a number to NaN, and rank -0 below +0.
  CUPOLA_DEVICE void(min)(size_t index, T value) const noexcept { apply<op::min>(index, value); }
  CUPOLA_DEVICE void(max)(size_t index, T value) const noexcept { apply<op::max>(index, value); }

  CUPOLA_DEVICE void bit_or(size_t index, T value) const noexcept {
    static_assert(!is_floating, "cupola::tally: bit_or needs integers");
    if constexpr (!is_floating) apply<op::bit_or>(index, value);
  }

  /// The sum stops at the ends of `T`'s range.
  CUPOLA_DEVICE void add_saturating(size_t index, T amount) const noexcept {
    static_assert(!is_floating, "cupola::tally: add_saturating needs integers");
    if constexpr (is_supported && !is_floating)
      detail::add_saturating<number, Scope>(element(index), detail::to_bits(amount));
  }

  // The same on `Count` consecutive elements from `index` on, 16 bytes at a time where possible.

  template <size_t Count>
  CUPOLA_DEVICE void add(size_t index, const T (&amounts)[Count]) const noexcept {
    apply<op::add>(index, amounts);
  }
  template <size_t Count>
  CUPOLA_DEVICE void(min)(size_t index, const T (&values)[Count]) const noexcept {
    apply<op::min>(index, values);
  }
  template <size_t Count>
  CUPOLA_DEVICE void(max)(size_t index, const T (&values)[Count]) const noexcept {
    apply<op::max>(index, values);
  }

  /// Calls `body(cached)`, where `cached.add` is this tally's `add`, but gathers the block's
  /// amounts in `cache` first. Everything has been added to the tally when this returns. The whole
  /// block calls it, with the same tally and cache.
  template <class Body>
  CUPOLA_DEVICE void with_cache(tally_cache_ref cache, Body&& body) const {
    using whole = detail::cached_tally<tally, true>;
    using hashed = detail::cached_tally<tally, false>;
    if (whole::fits(size_, cache.bytes_)) {
      whole(*this, cache.address_, cache.bytes_).gather(body);
    } else {
      hashed(*this, cache.address_, cache.bytes_).gather(body);
    }
  }

 private:
  using bits = detail::bits_t<T>;
  using word = detail::uint32_t;

  static constexpr size_t per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

  CUPOLA_DEVICE bits* element(size_t index) const {
    assert(index < size_ && "cupola::tally: index out of range");
    return reinterpret_cast<bits*>(data_ + index);
  }

  template <op Op>
  CUPOLA_DEVICE void apply(size_t index, T operand) const {
    if constexpr (is_supported && Op == op::add) {
      const bool is_inner = index - inner_first_ < inner_size_;
      detail::tally_adder<number, Scope>::add(element(index), detail::to_bits(operand), is_inner);
    } else if constexpr (is_supported) {
      detail::change_unless_idle<Op, number, Scope>(element(index), detail::to_bits(operand));
    }
  }

  template <op Op, size_t Count>
  CUPOLA_DEVICE void apply(size_t index, const T (&operands)[Count]) const {
    assert(index < size_ && Count <= size_ - index && "cupola::tally: index out of range");
    detail::converged<sizeof(T) < 4 || is_floating>([&] {
      if (apply_by_words<Op>(data_ + index, operands)) return;
      // For narrow types the loop is not unrolled, which forces the array that it indexes into
      // local memory. It indexes a copy, so that `operands` stays in registers for
      // `apply_by_words`.
      bits each[Count];
      memcpy(each, operands, sizeof each);
      [[maybe_unused]] constexpr int copies = sizeof(T) < 4 ? 1 : int{Count};
#pragma unroll copies
      for (size_t i = 0; i < Count; ++i) apply<Op>(index + i, detail::from_bits<T>(each[i]));
    });
  }

  /// Uses instructions that serve several elements, if there are any. Returns whether it did.
  template <op Op, size_t Count>
  static CUPOLA_DEVICE bool apply_by_words(T* first, const T (&operands)[Count]) {
    using adder = detail::tally_adder<number, Scope>;
    constexpr size_t size = (sizeof operands + 3) / 4;
    [[maybe_unused]] const word address = detail::ptx::low_half(first);
    word words[size];
    memcpy(words, operands, sizeof operands);
    if constexpr (detail::ptx::has_vectors && is_floating && sizeof operands % 16 == 0 &&
                  (sizeof(T) == 2 || (sizeof(T) == 4 && Op == op::add))) {
      bool suits = address % 16 == 0 && detail::ptx::is_global(first);
      for (const word each : words)
        suits = suits && (sizeof(T) == 2 || detail::is_safe_from_flushing(each));
      if (suits) {
        for (size_t i = 0; i < size; i += 4)
          detail::ptx::modify_vector<Op, number, Scope>(first + i * per_word, words + i);
        return true;
      }
    }
    if constexpr (Op == op::add && adder::has_word_add && sizeof operands % 4 == 0) {
      if (address % 4 == 0 && adder::suits_word_add(first)) {
        for (size_t i = 0; i < size; ++i)
          adder::add_to_word(reinterpret_cast<word*>(first) + i, words[i]);
        return true;
      }
    }
    return false;
  }

  T* data_;
  size_t size_;
  // The range of the inner elements: those whose 32-bit words lie wholly inside the view.
  size_t inner_first_;
  size_t inner_size_;
};

}  // namespace CUPOLA_ABI
}  // namespace cupola
