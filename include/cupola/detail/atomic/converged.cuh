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

/// Of the lanes that are here, those that are pending, or miss one of their `group`, an earlier
/// result of `active_lanes()`. All get one answer, since the end of a divergent branch could part
/// them again.
CUPOLA_DEVICE unsigned unfinished_lanes(unsigned group, unsigned is_pending = 0) {
  const unsigned here = __activemask();
  return __ballot_sync(here, (is_pending | (group & ~here)) != 0);
}

/// Returns once the lanes of `group` run together again.
///
/// On Hopper one `__syncwarp` is not enough: lanes can leave it apart, and mixed with those of
/// another group. So the lanes that are here go round until every group among them is whole.
///
/// Nothing promises that lanes ever run together, and in a debug build they do not. So a group
/// gives up after a number of rounds, which all its lanes count alike. The number is generous
/// because groups can stay entangled for long: 32 rounds still left a few apart.
CUPOLA_DEVICE void rejoin(unsigned group) {
  constexpr int most_rounds = CUPOLA_DEVICE_DEBUG ? 1 : 1 << 16;
  for (int round = 1; unfinished_lanes(group) != 0; ++round) {
    __syncwarp(group);
    group = round < most_rounds ? group : this_lane();
  }
}

/// Returns the result of `work`, if it has one. If it `Loops`, the lanes rejoin first.
template <bool Loops = true, class Work>
CUPOLA_DEVICE auto converged(Work work) {
  struct rejoiner {
    unsigned group;
    CUPOLA_DEVICE ~rejoiner() {
      if (Loops) rejoin(group);
    }
  } const at_the_end{Loops ? active_lanes() : 0};
  return work();
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
