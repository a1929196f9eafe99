#pragma once

// Guesses at whether a warp's addresses collide, which are far cheaper than `__match_any_sync`. A
// wrong guess costs only time.

#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/tuning.hpp>
#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The distance in bytes between the objects of this lane and of lane `lane ^ 1`, or any number if
/// that lane is not active. In shared memory a shuffle would cost as much as the atomic, so all
/// gaps count as wide.
CUPOLA_DEVICE uint32_t gap_to_neighbour(const void* object) {
  if (ptx::is_shared(object)) return ~0U;
  const uint32_t address = ptx::low_half(object);
  return __usad(address, __shfl_xor_sync(__activemask(), address, 1), 0);
}

/// Whether the gaps suggest that most lanes have a cache line to themselves, in an array that is
/// small enough to stay in L2.
CUPOLA_DEVICE bool are_scattered(uint32_t gap) {
  const bool is_near_or_far = gap < 128 || gap > swap_tuning::cache_reach;
  return __popc(__ballot_sync(__activemask(), is_near_or_far)) <= warp_size / 2;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
