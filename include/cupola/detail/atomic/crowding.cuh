#pragma once

// A guess at how a warp's addresses lie, which is far cheaper than matching them. A wrong guess
// costs only time.

#include <cupola/detail/atomic/bits.hpp>
#include <cupola/detail/tuning.hpp>
#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The bytes between the low half of this lane's address and that of its neighbour. If that lane is
/// not here, the answer is arbitrary.
CUPOLA_DEVICE uint32_t gap_to_neighbour(uint32_t address) {
  return __usad(address, __shfl_xor_sync(__activemask(), address, 1), 0);
}

/// Whether most lanes have a cache line of their own, which is likely to be in L2.
CUPOLA_DEVICE bool are_scattered(uint32_t address) {
  const uint32_t gap = gap_to_neighbour(address);
  const bool is_not = gap < 128 || gap > swap_tuning::cache_reach;
  return __popc(__ballot_sync(__activemask(), is_not)) <= warp_size / 2;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
