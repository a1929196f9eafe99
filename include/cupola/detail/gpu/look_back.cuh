#pragma once

// How a tile learns its prefix, the aggregate of all the input before it: how many groups have
// begun, and the sum so far of the one that reaches into the tile.
//
// 32 tiles make a batch, and 32 batches a stage. Every tile publishes its own aggregate; the last
// of a batch also publishes the batch's. If the batch ends a stage, it publishes that of all the
// input so far instead. So a tile reads two windows of up to 32 predecessors: the earlier tiles of
// its batch, and the earlier batches of its stage with the end of the stage before. Which
// aggregates it joins, and in what shape, depends on its position alone and never on timing, so
// float sums repeat.
//
// A batch's record appears one round trip to memory later than those of its tiles. To avoid that
// wait, a tile can read the tiles' records of the most recent batches instead, with a warp for each
// batch.

#include <cupola/detail/gpu/aggregate.cuh>
#include <cupola/detail/gpu/ring.cuh>

#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// Tuning for how the tiles of a call wait for each other. All zeros is a valid setting.
struct pacing {
  unsigned resident_tiles;  ///< on an SM
  bool reads_recent;        ///< whether to read the recent batches tile by tile
};

/// What the tiles of a call share, in scratch memory. `Count` holds the heads of a batch.
template <class Count, class Sum>
struct tile_states {
  using tile_ring = ring<Count, Sum>;
  using batch_ring = ring<std::uint64_t, Sum>;

  static constexpr unsigned batch_tiles = 32;
  // Fewer if so many large records would not fit in scratch memory.
  static constexpr unsigned stage_batches = tile_ring::words <= 64 ? 32 : 8;

  unsigned first_tile;  ///< of this launch
  unsigned* tickets;
  tile_ring tiles;
  batch_ring batches;
  pacing pace;

  /// The number of this block's tile. Blocks may start in any order, so they draw tickets: a tile
  /// then waits only for tiles that have started, and cannot deadlock. The whole block calls this.
  CUPOLA_DEVICE unsigned draw_tile() const {
    if (gridDim.x == 1) return first_tile;
    __shared__ unsigned ticket;
    if (threadIdx.x == 0) {
      // Everything waits for the first tiles, so hold back each SM's later blocks a little: then
      // those tiles spread over all the SMs, instead of crowding into the quickest few.
      unsigned multiprocessors = 0;
      asm("mov.u32 %0, %%nsmid;" : "=r"(multiprocessors));
      if (blockIdx.x >= multiprocessors && blockIdx.x < pace.resident_tiles * multiprocessors) {
        __nanosleep(blockIdx.x / multiprocessors * 250);
      }
      ticket = ::atomicInc(tickets, gridDim.x - 1);  // wraps to 0 for the next launch
    }
    __syncthreads();
    return first_tile + ticket;
  }
};

/// A warp's position in the input.
struct warp_position {
  unsigned tile;
  bool has_successor;  ///< whether another tile follows
  int warp;
  int warps;  ///< of this tile; the block's other warps have returned
};

/// The index of this warp in its block. The shuffle tells the compiler that all lanes agree on it.
CUPOLA_DEVICE int warp_id() {
  return detail::shuffle(whole_warp, static_cast<int>(threadIdx.x) / warp_size, 0);
}

/// Takes each warp's aggregate, and returns its prefix. The tail in the prefix of the input's first
/// warp is meaningless. All warps of the tile call this together, once, and each runs `meanwhile()`
/// while it would be waiting.
template <int MostWarps, class Count, class Sum, class Op, class Meanwhile>
CUPOLA_DEVICE aggregate<std::uint64_t, Sum> look_back(const tile_states<Count, Sum>& states,
                                                      const warp_position& at,
                                                      const aggregate<Count, Sum>& mine, Op op,
                                                      Meanwhile meanwhile) {
  using in_batch = aggregate<Count, Sum>;
  using in_input = aggregate<std::uint64_t, Sum>;
  using sizes = tile_states<Count, Sum>;
  constexpr int most_recent = sizeof(Sum) <= 64 ? 2 : 1;
  struct shared_memory {
    in_batch before_warp[MostWarps + 1];  // from the start of the batch
    in_batch recent[most_recent];
    in_input older;
  };
  __shared__ raw_bytes<shared_memory> memory;
  in_batch* const before_warp = memory.get().before_warp;
  in_batch* const recent = memory.get().recent;
  in_input& older = memory.get().older;

  const int lane = lane_id();
  const unsigned batch = at.tile / sizes::batch_tiles;
  const auto earlier_tiles = static_cast<int>(at.tile % sizes::batch_tiles);
  // Each recent batch needs a warp to spare. It must also be of this launch, since an earlier
  // launch's tile records may have been overwritten.
  const int recent_batches =
      (::min)(static_cast<int>(batch - states.first_tile / sizes::batch_tiles),
              states.pace.reads_recent && at.warps >= 2 + most_recent ? most_recent : 0);
  const unsigned older_end = batch - static_cast<unsigned>(recent_batches);
  const int older_batches = static_cast<int>(older_end % sizes::stage_batches) +
                            (older_end >= sizes::stage_batches ? 1 : 0);
  const bool ends_batch = at.has_successor && earlier_tiles + 1 == sizes::batch_tiles;
  const bool ends_stage = ends_batch && (batch + 1) % sizes::stage_batches == 0;

  if (lane == 0) detail::construct(before_warp + 1 + at.warp, mine);
  __syncthreads();

  // The first warp publishes the tile's aggregate, and joins those of its batch.
  if (at.warp == 0) {
    in_batch up_to_warp = before_warp[lane < at.warps ? 1 + lane : 1];
    if (lane >= at.warps) up_to_warp.heads = 1;  // so `op` is not called for this lane
    up_to_warp = gpu::scan_aggregates<MostWarps>(up_to_warp, op);
    const bool is_last = lane + 1 == at.warps;
    if (is_last && at.has_successor) states.tiles.publish(at.tile, up_to_warp);
    if (earlier_tiles != 0) {
      const in_batch before_tile = states.tiles.join_window(at.tile, earlier_tiles, mine.tail, op);
      up_to_warp = gpu::append(before_tile, up_to_warp, op);
      if (lane == 0) detail::construct(before_warp, before_tile);
    }
    if (is_last && ends_batch && !ends_stage) {
      states.batches.publish(batch, {up_to_warp.heads, up_to_warp.tail});
    }
    __syncwarp();
    if (lane < at.warps) detail::construct(before_warp + 1 + lane, up_to_warp);
  }
  meanwhile();
  // The other warps, if there are any, take a window each.
  if (at.warp == (at.warps > 1 ? 1 : 0) && older_batches != 0) {
    const in_input found = states.batches.join_window(older_end, older_batches, mine.tail, op);
    if (lane == 0) detail::construct(&older, found);
  }
  if (const int i = at.warp - 2; i >= 0 && i < recent_batches) {
    const unsigned end = (older_end + static_cast<unsigned>(i) + 1) * sizes::batch_tiles;
    const in_batch found = states.tiles.join_window(end, sizes::batch_tiles, mine.tail, op);
    if (lane == 0) detail::construct(recent + i, found);
  }
  __syncthreads();

  // With no earlier input, the tail is all zero bytes. Runs never read it, since the input begins
  // with a head, and segments read it as a `maybe` that is not present.
  in_input before_batch = older_batches != 0 ? older : in_input{0, maybe<Sum>::none().sum};
#pragma unroll
  for (int i = 0; i < most_recent && i < recent_batches; ++i)
    before_batch = gpu::append(before_batch, recent[i], op);
  const auto prefix_of = [&](int warp) {
    return warp == 0 && earlier_tiles == 0 ? before_batch
                                           : gpu::append(before_batch, before_warp[warp], op);
  };
  if (ends_stage && threadIdx.x == 0) states.batches.publish(batch, prefix_of(at.warps));
  return prefix_of(at.warp);
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
