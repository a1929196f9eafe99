#pragma once

// How a tile learns the summary of all the input before it: where its outputs go, and the sum so
// far of the run that reaches into it.
//
// 32 tiles make a group, and 32 groups a stage. Every tile publishes its own summary; the last of a
// group also publishes the group's, or at the end of a stage that of all the input so far. So a
// tile reads two windows of up to 32 records: its group's earlier tiles, and its stage's earlier
// groups after the end of the stage before. Which records it joins, and in what shape, depends on
// its place alone and never on timing, so float sums repeat.

#include <cupola/detail/by_key/ring.cuh>
#include <cupola/detail/by_key/summary.cuh>

#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// What the tiles of a call share, in scratch memory.
template <class Sum>
struct noticeboard {
  using tile_ring = ring<unsigned, Sum>;
  using group_ring = ring<std::uint64_t, Sum>;

  static constexpr unsigned group_tiles = 32;
  // Fewer if so many large records would not fit in scratch memory.
  static constexpr unsigned stage_groups = tile_ring::words <= 100 ? 32 : 8;

  unsigned* tickets;
  tile_ring tiles;
  group_ring groups;
};

/// A block's look back. Every thread has one, and calls its members in this order, with a barrier
/// after `offer` and after `join_groups`. `filler` is any value.
template <class Sum, int Warps>
class look_back {
  using board = noticeboard<Sum>;

 public:
  using in_group = summary<unsigned, Sum>;
  using in_input = summary<std::uint64_t, Sum>;

  struct shared_memory {
    alignas(in_group) char before_warp[(Warps + 1) * sizeof(in_group)];
    alignas(in_input) char before_group[sizeof(in_input)];
  };

  /// The last tile may have fewer `warps` than the others.
  CUPOLA_DEVICE look_back(const board& notices, shared_memory& memory, std::uint64_t tile, int warp,
                          int warps)
      : notices_(notices),
        before_warp_(reinterpret_cast<in_group*>(memory.before_warp)),
        before_group_(reinterpret_cast<in_input*>(memory.before_group)),
        tile_(tile),
        warp_(warp),
        warps_(warps) {}

  /// Takes the summary of each warp from its last lane.
  CUPOLA_DEVICE void offer(const in_group& up_to_lane) const {
    if (lane_id() == warp_size - 1) new (before_warp_ + warp_ + 1) in_group(up_to_lane);
  }

  /// The first warp publishes the tile's summary, and works out what the group holds before each
  /// warp.
  template <class Op>
  CUPOLA_DEVICE void join_tiles(bool has_successor, const Sum& filler, Op& op) const {
    if (warp_ != 0) return;
    const int lane = lane_id();
    in_group up_to_warp = before_warp_[lane < warps_ ? 1 + lane : 1];
    if (lane >= warps_) up_to_warp.heads = 1;  // keeps `op` away
    up_to_warp = scan_lanes<Warps>(up_to_warp, op);
    const bool speaks = lane == Warps - 1 && has_successor;
    if (speaks) notices_.tiles.publish(tile_, up_to_warp);

    if (siblings() != 0) {
      const in_group before_tile = notices_.tiles.join_window(tile_, siblings(), filler, op);
      up_to_warp = join(before_tile, up_to_warp, op);
      if (lane == 0) new (before_warp_) in_group(before_tile);
    }
    if (speaks && ends_group() && !ends_stage()) {
      notices_.groups.publish(group(), widened(up_to_warp));
    }
    __syncwarp();
    if (lane < Warps) new (before_warp_ + 1 + lane) in_group(up_to_warp);
  }

  /// Meanwhile the second warp, or else the first, works out what comes before the group.
  template <class Op>
  CUPOLA_DEVICE void join_groups(const Sum& filler, Op& op) const {
    if (warp_ != (warps_ > 1 ? 1 : 0) || elders() == 0) return;
    const in_input found = notices_.groups.join_window(group(), elders(), filler, op);
    if (lane_id() == 0) new (before_group_) in_input(found);
  }

  template <class Op>
  CUPOLA_DEVICE void publish_stage(const Sum& filler, Op& op) const {
    if (ends_stage() && threadIdx.x == 0) {
      notices_.groups.publish(group(), before(Warps, filler, op));
    }
  }

  /// The summary of all the input before a warp of this tile, or with `Warps` up to the tile's end.
  template <class Op>
  CUPOLA_DEVICE in_input before(int warp, const Sum& filler, Op& op) const {
    if (warp == 0 && siblings() == 0) return elders() != 0 ? *before_group_ : in_input{0, filler};
    return elders() != 0 ? join(*before_group_, before_warp_[warp], op)
                         : widened(before_warp_[warp]);
  }

 private:
  static CUPOLA_DEVICE in_input widened(const in_group& part) { return {part.heads, part.tail}; }

  CUPOLA_DEVICE std::uint64_t group() const { return tile_ / board::group_tiles; }

  // The sizes of the two windows.
  CUPOLA_DEVICE int siblings() const { return static_cast<int>(tile_ % board::group_tiles); }
  CUPOLA_DEVICE int elders() const {
    return static_cast<int>(group() % board::stage_groups) +
           (group() >= board::stage_groups ? 1 : 0);
  }

  CUPOLA_DEVICE bool ends_group() const { return (tile_ + 1) % board::group_tiles == 0; }
  CUPOLA_DEVICE bool ends_stage() const {
    return (tile_ + 1) % (board::group_tiles * board::stage_groups) == 0;
  }

  const board& notices_;
  in_group* before_warp_;
  in_input* before_group_;
  std::uint64_t tile_;
  int warp_;
  int warps_;
};

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
