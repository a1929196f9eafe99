#pragma once

// How a tile learns the summary of all the input before it: where its outputs go, and the sum so far
// of the run that reaches into it.
//
// 32 tiles make a group, and 32 groups a stage. Every tile publishes its own summary; the last of a
// group also publishes the group's, or at the end of a stage that of all the input so far. So a tile
// reads two windows of up to 32 records: its group's earlier tiles, and its stage's earlier groups
// after the end of the stage before. Which records it joins, and in what shape, depends on its place
// alone and never on timing, so float sums repeat.

#include <cupola/detail/by_key/summary.cuh>

#include <cstdint>

#ifndef LAB_SLEEP
#define LAB_SLEEP 0
#endif
#ifndef LAB_SCOPE
#define LAB_SCOPE 1
#endif
#ifndef LAB_LOOK
#define LAB_LOOK 1
#endif
#ifndef LAB_DELAY
#define LAB_DELAY 0
#endif

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

template <class Sum>
using record = summary<std::uint64_t, Sum>;

/// Records in a ring in scratch memory.
///
/// Each 64-bit word of a record carries a tag, so a reader knows from the words alone that they are
/// there, and nobody needs a fence. Each lap of the ring takes the next tag, and so does each call
/// that reuses the memory, which therefore seldom has to be cleared.
template <class Sum>
struct ring {
  static constexpr int tag_shift = 48;
  static constexpr unsigned words = 1 + (sizeof(Sum) + 3) / 4;

  std::uint64_t* memory;
  unsigned capacity_log2;
  std::uint16_t first_tag;

  CUPOLA_DEVICE void publish(std::uint64_t index, const record<Sum>& value) const {
    unsigned parts[words - 1] = {};
    memcpy(parts, &value.tail, sizeof(Sum));
#pragma unroll
    for (unsigned i = 0; i < words; ++i) {
      const std::uint64_t word = tag(index) | (i == 0 ? value.heads : parts[i - 1]);
      asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(place(index) + i), "l"(word));
    }
  }

  /// Waits for a record, and overwrites `value` with it.
  CUPOLA_DEVICE void await(std::uint64_t index, record<Sum>& value) const {
    unsigned parts[words - 1];
    for (;;) {
      std::uint64_t mismatch = 0;
#pragma unroll
      for (unsigned i = 0; i < words; ++i) {
        std::uint64_t word = 0;
#if LAB_SCOPE
        asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(place(index) + i));
#else
        word = *(volatile std::uint64_t*)(place(index) + i);
#endif
        mismatch |= word ^= tag(index);
        if (i == 0) value.heads = word;
        if (i != 0) parts[i - 1] = static_cast<unsigned>(word);
      }
      if (mismatch >> tag_shift == 0) break;
      if (LAB_SLEEP) __nanosleep(LAB_SLEEP);
    }
    memcpy(static_cast<void*>(&value.tail), parts, sizeof(Sum));
  }

  /// The summary of the `size` records before `end`, 1 to 32 of them, for the whole warp. `filler`
  /// is any value.
  template <class Op>
  CUPOLA_DEVICE record<Sum> join_window(std::uint64_t end, int size, const Sum& filler, Op& op) const {
    record<Sum> mine{1, filler};  // a head keeps `op` away from the lanes beyond the window
    if (lane_id() < size) await(end - static_cast<unsigned>(size - lane_id()), mine);
    return shuffle(whole_warp, scan_lanes<warp_size>(mine, op), size - 1);
  }

 private:
  CUPOLA_DEVICE std::uint64_t tag(std::uint64_t index) const {
    return (first_tag + (index >> capacity_log2)) << tag_shift;
  }

  CUPOLA_DEVICE std::uint64_t* place(std::uint64_t index) const {
    return memory + (static_cast<unsigned>(index) & ((1U << capacity_log2) - 1)) * words;
  }
};

template <class Sum>
struct noticeboard {
  unsigned* tickets;
  ring<Sum> tiles;
  ring<Sum> groups;

  static constexpr unsigned group_tiles = 32;
  // Fewer if so many large records would not fit in scratch memory.
  static constexpr unsigned stage_groups = ring<Sum>::words <= 100 ? 32 : 8;

  /// Called by a whole warp, with the tile's own summary, which it has published. Returns that of
  /// the tiles before; for the first tile only its count means anything.
  template <class Op>
  CUPOLA_DEVICE record<Sum> look_back(std::uint64_t tile, const record<Sum>& own, Op& op) const {
    const std::uint64_t group = tile / group_tiles;
    const auto siblings = static_cast<int>(tile % group_tiles);
    const int elders = static_cast<int>(group % stage_groups) + (group >= stage_groups ? 1 : 0);
    const bool speaks = siblings == group_tiles - 1 && lane_id() == 0;
    const bool ends_stage = group % stage_groups == stage_groups - 1;

    record<Sum> before{0, own.tail};
    if (!LAB_LOOK) return {tile * own.heads / 2 + 1, own.tail};
    if (LAB_DELAY && !(siblings == group_tiles - 1) && gridDim.x > 1000) __nanosleep(LAB_DELAY);
    if (siblings != 0) before = tiles.join_window(tile, siblings, own.tail, op);
    if (speaks && !ends_stage) groups.publish(group, join(before, own, op));
    if (elders != 0) {
      const record<Sum> earlier = groups.join_window(group, elders, own.tail, op);
      before = siblings != 0 ? join(earlier, before, op) : earlier;
    }
    if (speaks && ends_stage) groups.publish(group, join(before, own, op));
    return before;
  }
};

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
