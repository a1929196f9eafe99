#pragma once

// One pass over the input, a tile for each block.
//
// Places past the end of the input repeat its last item and count as heads. So the last run ends
// like any other, and `op` never sees them.

#include <cupola/detail/by_key/arguments.hpp>
#include <cupola/detail/by_key/look_back.cuh>
#include <cupola/detail/by_key/staging.cuh>
#include <cupola/detail/by_key/summary.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#ifndef LAB_THREADS
#define LAB_THREADS 256
#endif
#ifndef LAB_BYTES
#define LAB_BYTES 160
#endif
#ifndef LAB_TICKET
#define LAB_TICKET 1
#endif
#ifndef STAMP
#define STAMP(i)
#endif
#ifndef LAB_LATE
#define LAB_LATE 0
#endif
#ifndef LAB_PART
#define LAB_PART 32
#endif
#ifndef LAB_ALIGN
#define LAB_ALIGN 1
#endif
#ifndef LAB_BLOCKS
#define LAB_BLOCKS 5
#endif

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// The greatest power of two that is not above `limit`, kept between `least` and `most`.
constexpr int power_of_two(std::size_t limit, int least, int most) {
  return most <= least || static_cast<std::size_t>(most) <= limit ? most : power_of_two(limit, least, most / 2);
}

template <class Sum, class Arguments>
struct tile_shape {
  using key = value_t<typename Arguments::keys_type>;
  using value = value_t<typename Arguments::values_type>;

  static constexpr std::size_t item_bytes = sizeof(key) + std::max(sizeof(value), sizeof(Sum));
  static_assert(item_bytes <= 1024, "cupola::reduce_by_key: on the GPU, a key and a sum may take 1 KiB together; reduce indices instead");
  static_assert(std::is_trivially_destructible_v<key> && std::is_trivially_destructible_v<value> && std::is_trivially_destructible_v<Sum>,
                "cupola::reduce_by_key: the GPU copies keys and values as bytes; use types that own nothing");

  // A thread takes an odd number of 16-byte pieces, so that neighbours read different banks: as many
  // as its registers and its mask of heads hold, in tiles small enough that several share an SM.
  static constexpr std::size_t widest = std::max(sizeof(key), sizeof(value));
  static constexpr int in_a_piece = 16 % widest == 0 ? 16 / widest : 1;
  static constexpr int most_items = std::clamp<int>(LAB_BYTES / item_bytes, 1, 64);
  static constexpr int items = most_items < in_a_piece ? most_items : ((most_items / in_a_piece - 1) | 1) * in_a_piece;
  static constexpr int threads = power_of_two(41 * 1024 / (items * item_bytes), warp_size, LAB_THREADS);
  using mask = std::conditional_t<(items > 32), std::uint64_t, std::uint32_t>;
  static constexpr int warps = threads / warp_size;
  static constexpr int warp_items = warp_size * items;
  static constexpr int tile_items = threads * items;
};

/// Bit `i` says that this lane's item `i` differs from the one before. `before` precedes the warp's.
template <class Mask, class Key, int Items, class Equal>
CUPOLA_DEVICE Mask find_heads(const staging<Key, Items>& staged, const Key& before, Equal& equal) {
  raw_array<Key, Items> keys;
  staged.read(keys);
  const Key from_below = detail::shuffle_up(keys.at[Items - 1], 1);
  const Key previous = lane_id() == 0 ? Key(before) : Key(from_below);
  Mask heads = 0;
  if constexpr (std::is_same_v<Equal, equal_to> && std::is_integral_v<Key> && sizeof(Key) == 1 && Items % 4 == 0) {
    unsigned words[1 + Items / 4] = {static_cast<unsigned>(previous) << 24};
    memcpy(words + 1, keys.at, Items);
#pragma unroll
    for (int i = 0; i < Items / 4; ++i) {  // four keys at a time
      const unsigned differences = words[i + 1] ^ __funnelshift_l(words[i], words[i + 1], 8);
      const unsigned flags = (((differences & 0x7f7f7f7fU) + 0x7f7f7f7fU) | differences) & 0x80808080U;
      heads |= Mask{flags * 0x00204081U >> 28} << 4 * i;  // the product gathers the four flags
    }
  } else {
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (!equal(i == 0 ? previous : keys.at[i - 1], static_cast<const Key&>(keys.at[i]))) heads |= Mask{1} << i;
    }
  }
  return heads;
}

/// Calls `visit(i, is_head)` for each of a lane's items.
template <int Items, class Mask, class Visit>
CUPOLA_DEVICE void for_each_item(Mask heads, Visit visit) {
  unsigned part = 0;
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    if (i % LAB_PART == 0) {
      // Hidden from the optimizer, which would test 64 bits at a time, and save every answer for
      // the next pass.
      asm volatile("mov.u32 %0, %1;" : "=r"(part) : "r"(static_cast<unsigned>(heads >> i)));
    }
    visit(i, (part >> i % LAB_PART & 1) != 0);
  }
}

/// The number of heads in the lanes below this one.
CUPOLA_DEVICE int heads_below(int mine) {
  int count = mine;
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const int below = detail::shuffle_up(count, static_cast<unsigned>(distance));
    if (lane_id() >= distance) count += below;
  }
  return count - mine;
}

/// Puts the sum that each of a lane's heads ends into the slots from `slot` on, and returns the sum
/// that is left open. The first slot still lacks what came before the lane.
template <class Value, int Items, class Sum, class Mask, class Op>
CUPOLA_DEVICE Sum add_up(staging<Value, Items, Sum>& staged, Mask heads, int slot, Op& op) {
  raw_array<Value, Items> values;
  staged.read(values);
  __syncwarp();
  Sum* next = staged.spare() + slot + (heads & 1);
  auto sum = static_cast<Sum>(values.at[0]);
  for_each_item<Items>(heads, [&](int i, bool is_head) {
    if (i == 0) return;
    const auto value = static_cast<Sum>(values.at[i]);
    if (is_head) new (next++) Sum(sum);
    sum = is_head ? value : static_cast<Sum>(op(static_cast<const Sum&>(sum), value));
  });
  return sum;
}

/// Puts the keys of a lane's heads into the slots from `slot` on.
template <class Key, int Items, class Mask>
CUPOLA_DEVICE void compact(staging<Key, Items>& staged, Mask heads, int slot) {
  raw_array<Key, Items> keys;
  staged.read(keys);
  __syncwarp();
  Key* next = staged.spare() + slot;
  for_each_item<Items>(heads, [&](int i, bool is_head) {
    if (is_head) new (next++) Key(keys.at[i]);
  });
}

template <class Output, class T>
CUPOLA_DEVICE void write(Output output, int at, T value) {
  *(output + static_cast<difference_t<Output>>(at)) = static_cast<written_t<T, Output>>(value);
}

template <class Sum, class Arguments, class Count>
__global__ void __launch_bounds__(tile_shape<Sum, Arguments>::threads, LAB_BLOCKS)
    reduce_tiles(Arguments all, Count* count_out, noticeboard<Sum> board, std::uint64_t first_tile) {
  using shape = tile_shape<Sum, Arguments>;
  using key = typename shape::key;
  constexpr int items = shape::items;
  constexpr int warps = shape::warps;
  __shared__ staging<key, items> keys_of[warps];
  __shared__ staging<typename shape::value, items, Sum> values_of[warps];
  using local = summary<unsigned, Sum>;
  using global = summary<std::uint64_t, Sum>;
  using mask = typename shape::mask;
  __shared__ struct { alignas(local) char bytes[sizeof(local)]; } slots[warps + 1];
  __shared__ struct { alignas(global) char bytes[sizeof(global)]; } group_slot;
  __shared__ unsigned ticket;
  auto* const before_warp = reinterpret_cast<local*>(slots);
  auto* const before_group = reinterpret_cast<global*>(&group_slot);
  const int lane = lane_id();
  const int warp = shuffle(whole_warp, static_cast<int>(threadIdx.x) / warp_size, 0);
  auto& keys = keys_of[warp];
  auto& values = values_of[warp];

  STAMP(0)
  // Draw a tile. Blocks may start in any order, but a tile then waits only for tiles under way.
  std::uint64_t tile = first_tile;
#if LAB_TICKET
  if (gridDim.x > 1) {
    if (threadIdx.x == 0) ticket = atomicInc(board.tickets, gridDim.x - 1);  // wraps to 0 for the next launch
    __syncthreads();
    tile += ticket;
  }
#else
  tile += blockIdx.x;
#endif

  STAMP(1)
  // Load. From here to the barrier each warp is on its own.
  const std::uint64_t first = tile * shape::tile_items + static_cast<unsigned>(warp * shape::warp_items);
  const auto left = static_cast<std::int64_t>(all.size - first);
  const int valid = left < 0 ? 0 : left < shape::warp_items ? static_cast<int>(left) : shape::warp_items;
  const std::uint64_t from = valid != 0 ? first : 0;  // any real items serve a warp that has none
  const int taken = valid != 0 ? valid : static_cast<int>(all.size < shape::warp_items ? all.size : shape::warp_items);
  keys.load(all.keys + static_cast<difference_t<decltype(all.keys)>>(from), taken);
  values.load(all.values + static_cast<difference_t<decltype(all.values)>>(from), taken);
  const key key_before = *(all.keys + static_cast<difference_t<decltype(all.keys)>>(from != 0 ? from - 1 : 0));
  finish_staging();

  STAMP(2)
  // Sum up each lane, then the warp.
  mask heads = find_heads<mask>(keys, key_before, all.equal);
  if (first == 0 && lane == 0) heads |= 1;
  if (const int mine = valid - lane * items; mine < items) heads |= ~mask{0} >> (8 * sizeof(mask) - items) & ~mask{0} << (mine < 0 ? 0 : mine);
  const int lane_heads = __popcll(heads);
  const int slot = heads_below(lane_heads);
  const local of_lane{static_cast<unsigned>(lane_heads), add_up(values, heads, slot, all.op)};
  const auto up_to_lane = scan_lanes<warp_size>(of_lane, all.op);
  const auto before_lane = shuffle_up(up_to_lane, 1);
  const auto warp_heads = static_cast<int>(shuffle(whole_warp, up_to_lane.heads, warp_size - 1));
  STAMP(3)
  if (lane == warp_size - 1) new (before_warp + warp + 1) local(up_to_lane);
  __syncthreads();

  STAMP(4)
  // Look back. One warp works out what its group holds before each warp, another what comes before
  // the group. Compacting the keys first gives the earlier tiles time to publish.
  const standing<Sum> place(tile);
  const auto compact_keys = [&] {
    if (warp_heads != 0) compact(keys, heads, slot);
  };
  if (warp == 0) {
    local up_to_warp = before_warp[1 + lane % warps];
    if (lane >= warps) up_to_warp.heads = 1;
    up_to_warp = scan_lanes<warps>(up_to_warp, all.op);
    const bool speaks = lane == warps - 1 && left > shape::tile_items;
    if (speaks) board.tiles.publish(tile, up_to_warp);
    if (!LAB_LATE) compact_keys();
    STAMP(5)
    if (place.siblings != 0) {
      const local before_tile = board.tiles.join_window(tile, place.siblings, up_to_lane.tail, all.op);
      up_to_warp = join(before_tile, up_to_warp, all.op);
      if (lane == 0) new (before_warp) local(before_tile);
    }
    if (speaks && place.ends_group && !place.ends_stage) board.groups.publish(place.group, {up_to_warp.heads, up_to_warp.tail});
    if (lane < warps) before_warp[1 + lane] = up_to_warp;
    if (LAB_LATE) compact_keys();
    STAMP(6)
  } else {
    compact_keys();
  }
  if (warp == 1 % warps && place.elders != 0) {
    const global found = board.groups.join_window(place.group, place.elders, up_to_lane.tail, all.op);
    if (lane == 0) new (before_group) global(found);
  }
  STAMP(7)
  __syncthreads();
  const auto before_warp_number = [&](int number) {
    if (number == 0 && place.siblings == 0) return place.elders != 0 ? *before_group : global{0, up_to_lane.tail};
    return place.elders != 0 ? join(*before_group, before_warp[number], all.op) : global{before_warp[number].heads, before_warp[number].tail};
  };
  if (place.ends_stage && threadIdx.x == 0) board.groups.publish(place.group, before_warp_number(warps));

  STAMP(8)
  // Complete each lane's first sum with what came before it.
  const global before = before_warp_number(warp);
  if (heads != 0 && (first != 0 || lane != 0)) {
    const Sum carry = lane == 0 ? before.tail : join(before, before_lane, all.op).tail;
    Sum* const sum = values.spare() + slot;
    new (sum) Sum((heads & 1) != 0 ? carry : static_cast<Sum>(all.op(carry, static_cast<const Sum&>(*sum))));
  }
  __syncwarp();

  // Write. Slot i holds the key of run `before.heads + i`, and the sum of the run before that.
  const int real_heads = warp_heads - (shape::warp_items - valid);
  const auto keys_out = all.keys_out + static_cast<difference_t<decltype(all.keys_out)>>(before.heads);
  const auto values_out = all.values_out + static_cast<difference_t<decltype(all.values_out)>>(before.heads);
#pragma unroll 2
  for (int i = lane - (LAB_ALIGN ? static_cast<int>(before.heads % warp_size) : 0); i < real_heads; i += warp_size) {
    if (i < 0) continue;
    write(keys_out, i, keys.spare()[i]);
    if (first != 0 || i != 0) write(values_out, i - 1, values.spare()[i]);
  }
  STAMP(9)
#ifdef STAMPS
  if (threadIdx.x == 0 && tile % 13 == 0) { for (int i = 0; i < 9; ++i) atomicAdd(stamps + i, (unsigned long long)(tt[i+1]-tt[i])); atomicAdd(stamps + 9, 1ull);}
#endif
  if (left > 0 && left <= shape::warp_items && lane == 0) {  // this warp has the last item
    write(values_out, real_heads - 1, valid == shape::warp_items ? before_warp_number(warp + 1).tail : values.spare()[real_heads]);
    *count_out = static_cast<Count>(before.heads + static_cast<unsigned>(real_heads));
  }
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
