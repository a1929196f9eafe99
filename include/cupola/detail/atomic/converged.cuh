#pragma once

// Lanes leave an operation as converged as they came.
//
// In a loop that waits on memory, the GPU lets the lanes that are elsewhere run ahead, and does not
// gather them afterwards. That slows the caller's code down, and can hang it: ptxas assembles the
// `sync()` of a `coalesced_threads()` group on the belief that converged lanes are of one group.

#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Returns once the lanes of `group`, an earlier result of `active_lanes()`, run together again.
///
/// On Hopper one `__syncwarp` is not enough: lanes can leave it apart, and mixed with those of
/// another group. So the lanes that are here go round until every group among them is whole. They
/// decide as one, since the end of a divergent branch could part them again.
///
/// Nothing promises that lanes ever run together, and in a debug build they do not. So a group
/// gives up after a number of rounds, which all its lanes count alike. The number is generous
/// because groups can stay entangled for long: 32 rounds still left a few apart.
CUPOLA_DEVICE void rejoin(unsigned group) {
  constexpr int most_rounds = CUPOLA_DEVICE_DEBUG ? 1 : 1 << 16;
  unsigned here = __activemask();
  for (int round = 1; __any_sync(here, (group & ~here) != 0) != 0; ++round) {
    __syncwarp(group);
    group = round < most_rounds ? group : this_lane();
    here = __activemask();
  }
}

/// Returns the result of `work`. If that `Loops`, the lanes rejoin first. Nothing may branch after
/// that within the operation, since the end of a branch can part them again.
template <bool Loops = true, class Work>
CUPOLA_DEVICE auto converged(Work work) {
  if constexpr (Loops) {
    const unsigned group = active_lanes();
    const auto result = work();
    rejoin(group);
    return result;
  } else {
    return work();
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
