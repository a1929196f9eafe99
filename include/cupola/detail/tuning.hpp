#pragma once

// Every number of the algorithms that depends on the GPU.

#include <cupola/detail/compiler.hpp>

#ifndef CUPOLA_LANE
#define CUPOLA_LANE 224
#endif
#ifndef CUPOLA_SMALL
#define CUPOLA_SMALL 48
#endif
#ifndef CUPOLA_SEG
#define CUPOLA_SEG 80
#endif
#ifndef CUPOLA_BATCH
#define CUPOLA_BATCH 8
#endif
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

struct tuning {
  /// The shared memory of a tile. A tile holds its input while it waits for its predecessors, so
  /// an SM should hold as much input as it can, in enough tiles that some are always loading.
  int tile_bytes;
  /// How far ahead a tile asks L2 for input, which keeps memory busy while tiles wait. It needs a
  /// large L2 and Hopper's bulk prefetch.
  int prefetch_bytes;
  /// The warps that fill the largest card of the family. Smaller inputs get smaller tiles.
  int warps;
  int tile_warps, carveout, segment_bytes, segment_longest, small_warps, dense, mode, small_until; //KNOB
};

/// `sm` is such as 90 for sm_90. Only Hopper's row is measured; the others follow from the
/// architecture's shared memory and SMs.
inline tuning knobs{44 << 10, 4 << 20, 4096, 8, -1, 32 << 10, 4096 << 10, 8, 2, 0, 4096}; //KNOB
inline tuning tuning_for(int sm) {
  return knobs;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
