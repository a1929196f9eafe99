#pragma once

// A table in shared memory that a whole block adds into.

#include <cupola/detail/gpu/index/cells.cuh>
#include <cupola/detail/gpu/rounding.hpp>

#include <cstddef>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// A bin has several copies where there is room, side by side, and each lane keeps to one of them.
/// With 32 copies no two lanes ever meet in a bank, however alike their bins are.
template <class Cell>
class shared_table {
  using word = typename Cell::word;
  using term = typename Cell::term;

 public:
  static constexpr std::size_t cell_bytes = Cell::words * sizeof(word);

  /// An extra bin counts the items that miss the table, which is cheaper than a branch around the
  /// add.
  static CUPOLA_HOST_DEVICE constexpr std::size_t bytes_for(std::size_t bins, std::size_t copies) {
    return gpu::round_up((bins + 1) * copies, warp_size) * cell_bytes;
  }

  static CUPOLA_HOST_DEVICE constexpr std::size_t bins_in(std::size_t bytes) {
    return bytes / (warp_size * cell_bytes) * warp_size - 1;
  }

  /// `memory` is aligned to 16 bytes, and `copies` is a power of two up to 32. The whole warp calls
  /// this.
  CUPOLA_DEVICE shared_table(void* memory, unsigned bins, unsigned copies)
      : first_(static_cast<unsigned>(__cvta_generic_to_shared(memory))),
        bins_(bins),
        copies_(copies),
        stride_(detail::opaque(copies * unsigned{sizeof(word)})),
        my_copy_(detail::shuffle(whole_warp, copy_at(threadIdx.x), lane_id())) {}

  /// The whole block calls this, and needs a barrier before it adds.
  CUPOLA_DEVICE void clear() const {
    const auto vectors = static_cast<unsigned>(bytes_for(bins_, copies_) / 16);
    for (unsigned i = threadIdx.x; i < vectors; i += blockDim.x)
      static_cast<uint4*>(__cvta_shared_to_generic(first_))[i] = {};
  }

  /// Adds all the table's terms: `terms(visit)` has a barrier, and then calls `visit(bin, term)`
  /// for each of this thread's. The whole block calls this. Only a `float_table` needs the other
  /// arguments, and may call `terms` more than once.
  template <bool SameLanes, class Terms, class Sample>
  CUPOLA_DEVICE void add_all(Terms terms, Sample /*sample*/) const {
    terms([&](unsigned bin, term value) { add(bin, value); });
  }

  CUPOLA_DEVICE word* my_cell(unsigned bin) const { return cell(bin, my_copy_); }

  /// A bin outside the table is ignored.
  CUPOLA_DEVICE void add(unsigned bin, term value) const {
    if constexpr (Cell::counts) {
      Cell::add(my_cell((::min)(bin, bins_)), value);
    } else if (bin < bins_) {
      Cell::add(my_cell(bin), value);
    }
  }

  /// Calls `visit(bin, part)` for this thread's share of the bins before `end`. The whole block
  /// calls this, once a barrier has followed the adds.
  template <class Visit>
  CUPOLA_DEVICE void for_each_bin(unsigned end, Visit visit) const {
    constexpr unsigned batch = 4;  // the reads that are under way together
    unsigned bin = threadIdx.x;
    for (; copies_ == 1 && bin + (batch - 1) * blockDim.x < end; bin += batch * blockDim.x) {
      typename Cell::part parts[batch];
#pragma unroll
      for (unsigned i = 0; i < batch; ++i)
        parts[i] = Cell::read(cell(bin + i * blockDim.x, first_));
#pragma unroll
      for (unsigned i = 0; i < batch; ++i) visit(bin + i * blockDim.x, parts[i]);
    }
    for (; bin < end; bin += blockDim.x) visit(bin, read(bin));
  }

  /// What a bin holds. For counts, the bin past the last says how many missed the table.
  CUPOLA_DEVICE typename Cell::part read(unsigned bin) const {
    typename Cell::total sum = Cell::none();
    // Neighbouring threads start at different copies, and so in different banks.
#pragma unroll 4
    for (unsigned i = 0; i < copies_; ++i) {
      sum = Cell::join(sum, Cell::read(cell(bin, copy_at(bin + i))));
    }
    return static_cast<typename Cell::part>(sum);
  }

 private:
  CUPOLA_DEVICE unsigned copy_at(unsigned number) const {
    return first_ + (number & (copies_ - 1)) * unsigned{sizeof(word)};
  }

  CUPOLA_DEVICE word* cell(unsigned bin, unsigned copy) const {
    const unsigned offset = bin * stride_;
    const unsigned later_words = (Cell::words - 1) * (offset & ~(next_word * 4 - 1));
    return static_cast<word*>(__cvta_shared_to_generic(copy + offset + later_words));
  }

  unsigned first_;  // the table's address in shared memory
  unsigned bins_;
  unsigned copies_;
  // These two are hidden from the optimizer, by `opaque` and by a shuffle. Otherwise it would
  // compute them again for each term.
  unsigned stride_;   // from bin to bin, in bytes
  unsigned my_copy_;  // the address of bin 0
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
