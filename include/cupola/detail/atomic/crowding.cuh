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
  uint32_t gap = ~0U;

  /// In shared memory a shuffle would cost as much as the atomic, and there is no guess.
  CUPOLA_DEVICE explicit crowding(const void* object) {
    const uint32_t address = ptx::low_half(object);
    if (!ptx::is_shared(object))
      gap = __usad(address, __shfl_xor_sync(__activemask(), address, 1), 0);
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
