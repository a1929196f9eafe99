#pragma once

// Lanes leave an operation as converged as they came.
//
// While some lanes loop on memory, the GPU lets the others run ahead, and does not reconverge them
// afterwards. That slows the caller's code down, and can hang it: ptxas assembles the `sync()` of a
// `coalesced_threads()` group as if converged lanes always belonged to one group.

#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Returns once the `lanes`, an earlier result of `active_lanes()`, run together again.
///
/// On Hopper one `__syncwarp` is not enough: lanes can leave it still diverged, and mixed with
/// those of another group. So the active lanes repeat it until every group among them is complete.
/// They decide by vote, since a divergent exit from the loop could split them again.
///
/// CUDA does not promise that lanes ever reconverge, and in a debug build they do not. So a group
/// gives up after a number of rounds, which all its lanes count alike. The limit is high because
/// groups can stay mixed for long: some are still split after 32 rounds.
CUPOLA_DEVICE void rejoin(unsigned lanes) {
  constexpr int most_rounds = CUPOLA_DEVICE_DEBUG ? 1 : 1 << 16;
  unsigned here = __activemask();
  for (int round = 1; __any_sync(here, (lanes & ~here) != 0) != 0; ++round) {
    __syncwarp(lanes);
    lanes = round < most_rounds ? lanes : this_lane();
    here = __activemask();
  }
}

/// Returns the result of `work`, if it has one. If `Loops` is set, the lanes that entered together
/// reconverge first. The operation must not branch after that, since a branch can split them again.
template <bool Loops = true, class Work>
CUPOLA_DEVICE auto converged(Work work) {
  struct on_return {
    unsigned lanes;
    CUPOLA_DEVICE ~on_return() {
      if constexpr (Loops) rejoin(lanes);
    }
  } const entered{Loops ? active_lanes() : 0};
  return work();
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
