#pragma once

#include <cupola/detail/atomic/converged.cuh>
#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/warp.cuh>

#include <cuda/std/cassert>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// A tally whose adds gather in a block's shared memory.
///
/// A table that `Fits` has a cell for each element, in up to 32 copies so that lanes seldom
/// collide. A larger one is hashed into pairs of cells. The first two elements to reach a pair keep
/// it, which favours frequent elements, and the others go straight to the tally.
template <class Tally, bool Fits>
class cached_tally {
 public:
  using value_type = typename Tally::value_type;

  CUPOLA_DEVICE cuda::std::size_t size() const noexcept { return target_.size(); }

  CUPOLA_DEVICE void add(cuda::std::size_t index, value_type amount) const noexcept {
    assert(index < size() && "cupola::tally: index out of range");
    // Lanes that miss the cache may go into a swap loop, and the others must not run ahead.
    constexpr bool loops = !Fits && (sizeof(number) < 4 || is_one_of<number, float>);
    detail::converged<loops>([&] {
      const uint32_t cell =
          Fits ? static_cast<uint32_t>(index) * copies_ + my_copy_ : find_cell(index);
      if (!Fits && cell == no_cell) {
        target_.add(index, amount);
      } else {
        ptx::modify<op::add, sum, block, false>(sums() + cell, widened(amount));
      }
    });
  }

  template <cuda::std::size_t Count>
  CUPOLA_DEVICE void add(cuda::std::size_t index,
                         const value_type (&amounts)[Count]) const noexcept {
    for (cuda::std::size_t i = 0; i < Count; ++i) add(index + i, amounts[i]);
  }

 private:
  friend Tally;

  using number = number_t<value_type>;
  /// The type of a cell. An integer cell may wrap, since it is at least as wide as the element.
  using sum =
      cuda::std::conditional_t<is_floating<number>,
                               cuda::std::conditional_t<sizeof(number) == 8, double, float>,
                               cuda::std::conditional_t<sizeof(number) == 8, uint64_t, uint32_t>>;
  using sum_bits = bits_t<sum>;

  static constexpr thread_scope block = cuda::thread_scope_block;
  static constexpr sum_bits nothing =
      is_floating<sum> ? sum_bits{1} << (8 * sizeof(sum) - 1) : 0;  // -0 for floats
  static constexpr uint32_t no_cell = ~0U;
  static constexpr uint32_t no_tag = ~0U;

  static CUPOLA_DEVICE bool fits(cuda::std::size_t size, uint32_t bytes) {
    return size != 0 && size <= bytes / sizeof(sum);
  }

  /// `memory` is an address in the shared window, aligned to 8 bytes.
  CUPOLA_DEVICE cached_tally(const Tally& target, uint32_t memory, uint32_t bytes)
      : target_(target), memory_(memory) {
    if constexpr (Fits) {
      const uint32_t room = bytes / sizeof(sum);
      copies_ =
          (::min)(1U << highest_bit(room / static_cast<uint32_t>(size())), unsigned{warp_size});
      my_copy_ = static_cast<uint32_t>(lane_id()) & (copies_ - 1);
      cells_ = static_cast<uint32_t>(size()) * copies_;
    } else {
      cells_ = bytes / (2 * (sizeof(sum) + sizeof(no_tag))) * 2;
    }
  }

  template <class Body>
  CUPOLA_DEVICE void gather(Body& body) const {
    __syncthreads();  // the memory may have had another use
    clear();
    __syncthreads();
    body(*this);
    __syncthreads();
    flush();
    __syncthreads();
  }

  CUPOLA_DEVICE sum_bits* sums() const { return static_cast<sum_bits*>(ptx::from_shared(memory_)); }

  /// For each cell of a hashed table, the index of the element that owns it.
  CUPOLA_DEVICE uint32_t* tags() const { return reinterpret_cast<uint32_t*>(sums() + cells_); }

  /// Calls `visit` for this thread's share of the numbers before `end`.
  template <class Visit>
  static CUPOLA_DEVICE void share_out(uint32_t end, Visit visit) {
    const uint32_t threads = blockDim.x * blockDim.y * blockDim.z;
#pragma unroll 1
    for (uint32_t i = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); i < end;
         i += threads)
      visit(i);
  }

  CUPOLA_DEVICE void clear() const {
    share_out(cells_, [&](uint32_t cell) {
      sums()[cell] = nothing;
      if constexpr (!Fits) tags()[cell] = no_tag;
    });
  }

  CUPOLA_DEVICE uint32_t find_cell(cuda::std::size_t index) const {
    if (index >= no_tag || cells_ == 0) return no_cell;
    const auto tag = static_cast<uint32_t>(index);
    const uint32_t first = 2 * __umulhi(tag * 0x9e3779b1U, cells_ / 2);
    const uint64_t pair = ptx::load<block>(reinterpret_cast<const uint64_t*>(tags() + first));
    if (static_cast<uint32_t>(pair) == tag) return first;
    if (pair >> 32 == tag) return first + 1;
    if (pair >> 32 != no_tag) return no_cell;  // the second cell is always taken last
    const auto claims = [&](uint32_t cell) {
      const uint32_t owner = ptx::compare_swap<block>(tags() + cell, no_tag, tag);
      return owner == no_tag || owner == tag;
    };
    return claims(first) ? first : claims(first + 1) ? first + 1 : no_cell;
  }

  /// Adds what has gathered to the tally.
  CUPOLA_DEVICE void flush() const {
    share_out(Fits ? static_cast<uint32_t>(size()) : cells_, [&](uint32_t i) {
      sum_bits total = Fits ? nothing : sums()[i];
      // Neighbouring threads start at different copies, and so in different banks.
      for (uint32_t copy = 0; copy < copies_; ++copy)
        total =
            detail::apply<op::add, sum>(total, sums()[i * copies_ + ((i + copy) & (copies_ - 1))]);
      if (total != nothing) pass_on(Fits ? i : tags()[i], detail::from_bits<sum>(total));
    });
  }

  CUPOLA_DEVICE void pass_on(uint32_t index, sum total) const {
    const auto send = [&](number amount) {
      target_.add(index, detail::from_bits<value_type>(detail::to_bits(amount)));
    };
    if constexpr (is_one_of<number, __half>) {
      // A sum that overflows a half may still fit once it is added to the element, so it is sent in
      // two parts.
      const int parts = ::fabsf(total) > 65504 ? 2 : 1;
#pragma unroll 1
      for (int i = 0; i < parts; ++i) send(__float2half_rn(parts == 2 ? total / 2 : total));
    } else if constexpr (is_one_of<number, __nv_bfloat16>) {
      send(__float2bfloat16_rn(total));
    } else {
      send(static_cast<number>(total));
    }
  }

  static CUPOLA_DEVICE sum_bits widened(value_type amount) {
    const auto bits = detail::to_bits(amount);
    if constexpr (is_one_of<number, __half>) {
      return detail::to_bits(__half2float(detail::from_bits<__half>(bits)));
    } else if constexpr (is_one_of<number, __nv_bfloat16>) {
      return sum_bits{bits} << 16;
    } else {
      return bits;
    }
  }

  Tally target_;
  uint32_t memory_;
  uint32_t cells_;
  uint32_t copies_ = 0;  // of a table that fits
  uint32_t my_copy_ = 0;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
