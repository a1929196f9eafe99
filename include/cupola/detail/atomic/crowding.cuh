#pragma once

#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/tuning.hpp>
#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// A guess at how the objects of a warp's lanes lie, which is far cheaper than matching them. A
/// wrong guess costs only time.
struct crowding {
  /// The lanes that made the guess together.
  unsigned lanes = active_lanes();
  /// The bytes between this lane's object and its neighbour's.
  uint32_t gap;

  CUPOLA_DEVICE explicit crowding(const void* object) {
    const uint32_t address = ptx::low_half(object);
    if (ptx::is_shared(object)) {
      // A shuffle would cost as much as the atomic. A vote on one bit of a hash tells whether many
      // lanes all have the same word.
      const unsigned here = __activemask();
      const bool agree = __uni_sync(here, static_cast<int>(address / 4 * 0x9e3779b1U >> 31)) != 0;
      gap = agree && __popc(here) >= swap_tuning::crowded_lanes ? 0 : ~0U;
    } else {
      gap = __usad(address, __shfl_xor_sync(__activemask(), address, 1), 0);
    }
  }

  /// Whether most lanes have a cache line of their own, which is likely to be in L2.
  CUPOLA_DEVICE bool is_scattered() const {
    const bool is_not = gap < 128 || gap > swap_tuning::cache_reach;
    return __popc(__ballot_sync(__activemask(), is_not)) <= warp_size / 2;
  }
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
