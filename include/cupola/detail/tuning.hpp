#pragma once

// Every number that depends on the GPU.

#include <cupola/detail/compiler.hpp>

#if !defined(__CUDACC_RTC__)
#include <cstddef>
#endif

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The shared memory of the usual tile, which every architecture gives without being asked.
inline constexpr int tile_bytes = 44 << 10;

/// What one SM holds, by the architecture's published limits. Only Hopper is measured.
struct tuning {
  int resident_threads;
  int shared_kibibytes;

  /// A tile holds its input in shared memory while it waits for its predecessors, so the tiles of
  /// an SM should fill that memory. This many of the usual size do, with 1 KiB reserved for each.
  CUPOLA_HOST_DEVICE constexpr int resident_tiles() const {
    return shared_kibibytes / (tile_bytes / 1024 + 1);
  }

  /// A long input is faster in fewer and larger tiles, which have fewer predecessors to wait for.
  /// Three large tiles take the shared memory of five usual ones.
  CUPOLA_HOST_DEVICE constexpr int large_tiles() const { return (resident_tiles() * 3 + 4) / 5; }
  CUPOLA_HOST_DEVICE constexpr int large_tile_bytes() const {
    return (shared_kibibytes / large_tiles() - 2) << 10;
  }
};

/// `sm` is 90 for sm_90, and so on. An unknown GPU gets the limits of a small one.
CUPOLA_HOST_DEVICE constexpr tuning tuning_for(int sm) {
  if (sm == 70 || sm == 72) return {2048, 96};
  if (sm == 75) return {1024, 64};
  if (sm == 80) return {2048, 164};
  if (sm == 87) return {1536, 164};
  if (sm == 90 || sm == 100 || sm == 103) return {2048, 228};
  if (sm == 101 || sm == 110) return {1536, 228};
  return {sm == 107 ? 1024 : 1536, 100};
}

/// The largest block. Under -rdc a function in another file may need all 255 registers, and the
/// linker refuses a kernel whose launch bounds leave it fewer. It is not `inline`, because files
/// that are compiled differently need different values.
constexpr int most_threads = CUPOLA_RELOCATABLE ? 256 : 1024;

/// The shared memory for a lane's items of all the columns. More spreads the cost of a warp's scans
/// over more items, but leaves room for fewer warps.
CUPOLA_HOST_DEVICE constexpr int runs_lane_bytes(int columns) { return columns > 1 ? 288 : 224; }
CUPOLA_HOST_DEVICE constexpr int segments_lane_bytes(int columns) {
  return columns > 1 ? 200 : 100;
}
/// The most where values are gathered, which is slow unless there is room for the L1 cache.
inline constexpr int gathering_lane_bytes = 100;
/// The registers for a lane's items of one column.
inline constexpr int lane_register_bytes = 176;
/// The bytes that a lane loads at a time to fill a table. Items that need no computing leave
/// registers for more, except on Volta, which has no uniform registers and would spill.
CUPOLA_HOST_DEVICE constexpr int table_lane_bytes(int sm, bool plain_items) {
  return plain_items && sm >= 75 ? 64 : 32;
}

struct segments_tuning {
  int warps;              ///< for each SM
  unsigned closing_cost;  ///< closing a segment takes about as long as summing this many values
};

CUPOLA_HOST_DEVICE constexpr segments_tuning segments_tuning_for(bool gathers) {
  return gathers ? segments_tuning{24, 2} : segments_tuning{32, 4};
}

/// The numbers of the swap loop, from a search over contention levels on Hopper. The optimum is
/// broad.
namespace swap_tuning {
/// A warp merges its lanes if more than this many fail in the first round. The limit halves with
/// each round.
inline constexpr int failures = 16;
/// The first limit in shared memory, and the swaps that a lane tries in each further round there.
inline constexpr int shared_failures = 27;
inline constexpr int shared_tries = 4;
/// A 16-bit float add there merges if this many lanes are left after those swaps.
inline constexpr int shared_half_failures = 24;
/// The swaps that a lane tries before it enters the loop, for a tally's min, max or saturating add.
inline constexpr int tally_tries = 2;
/// Addresses that are further apart than this, in bytes, are unlikely to stay in L2.
inline constexpr unsigned cache_reach = 16 << 20;
/// The cycles of an atomic's round trip to an idle L2. No memory is assumed to be faster.
inline constexpr unsigned idle_trip = 600;
/// The cycles that a warp backs off for each cycle in a queue. Updates that often change nothing,
/// such as max, need less, since their contention dies down by itself.
inline constexpr unsigned gain = 10;
inline constexpr unsigned gain_if_often_idle = 1;
/// The longest back-off, in cycles. With more, the last warps would still sleep when the word is
/// free.
inline constexpr unsigned longest_wait = 600'000;
}  // namespace swap_tuning

#if !defined(__CUDACC_RTC__)
/// What chooses between the methods of reduce_by_index, and sizes their work. The SMs and their
/// shared memory come from the card itself. Measured on Hopper.
struct index_tuning {
  /// The fewest items that are worth a block and a partial table: one round of loads.
  std::size_t least_piece = 8192;
  /// Reading the input this many times from L2 still beats a partition.
  std::size_t most_reads = 4;
  /// A partition takes two more launches, in which time this many items could be read.
  std::size_t spare_reads = 4 << 20;
  /// Clearing, writing and merging a byte of a partial table takes as long as reading this many.
  std::size_t table_cost = 4;
  /// The fewest items for each cell of a table that make up for clearing and joining more copies of
  /// it.
  std::size_t items_for_copy = 8;
  /// With more buckets than this, a tile's segments would fill too little of a sector.
  std::size_t most_buckets = 2048;
  /// Adding rows up element by element beats a sort up to this width, unless the output has so many
  /// elements that a partition would take more than two passes.
  std::size_t widest_unsorted_rows = 12;
  std::size_t largest_unsorted_output = std::size_t{1} << 26;
  /// Up to this many items or bins, a sort moves 32-bit numbers.
  std::size_t most_narrow_sort = 0xffffffff;
};
#endif

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
