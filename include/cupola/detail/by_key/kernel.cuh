#pragma once

// One pass over the input, a tile for each block.
//
// In the last warp, places past the end of the input hold repeats of real items, and count as
// heads. So the last run ends like any other, and `op` never sees them.

#include <cupola/detail/by_key/arguments.hpp>
#include <cupola/detail/by_key/lane.cuh>
#include <cupola/detail/by_key/look_back.cuh>
#include <cupola/detail/by_key/staging.cuh>
#include <cupola/detail/by_key/summary.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

template <class Sum, class Arguments>
struct tile_shape {
  using key = value_t<typename Arguments::keys_type>;
  using value = value_t<typename Arguments::values_type>;

  static constexpr int item_bytes = sizeof(key) + (std::max)(sizeof(value), sizeof(Sum));
  static_assert(item_bytes <= 1024,
                "cupola::reduce_by_key: on the GPU, a key and a sum may take 1 KiB together; "
                "reduce indices instead");
  static_assert(
      std::is_trivially_destructible_v<key> && std::is_trivially_destructible_v<value> &&
          std::is_trivially_destructible_v<Sum>,
      "cupola::reduce_by_key: the GPU copies keys and values as bytes; use types that own nothing");

  // Tiles wait for each other about as long as they work, so what counts is how much input an SM
  // holds. Five tiles of 43 KiB fill one of Hopper's.
  static constexpr int lane_bytes = 224;
  static constexpr int tile_bytes = 43 * 1024;
  static constexpr int most_resident = CUPOLA_SM == 75 ? 4 : 5;  // Turing has only 1,024 threads
  static constexpr int resident = sizeof(Sum) > 8 ? 2 : most_resident;  // caps the registers

  // A lane takes an odd number of 16-byte pieces, so that its neighbours read other banks.
  static constexpr int unit = items_in_whole_pieces<(std::max)(sizeof(key), sizeof(value))>;
  static constexpr int most_items = std::clamp(lane_bytes / item_bytes, 1, 64);
  static constexpr int items =
      most_items < unit ? most_items : ((most_items / unit - 1) | 1) * unit;
  using mask = std::conditional_t<(items > 32), std::uint64_t, std::uint32_t>;

  static constexpr int warp_items = warp_size * items;
  static constexpr int warps = std::clamp(tile_bytes / (warp_items * item_bytes), 1, 8);
  static constexpr int threads = warp_size * warps;
  static constexpr int tile_items = warps * warp_items;
};

/// The number of this block's tile. Blocks may start in any order, but with tickets a tile waits
/// only for tiles that are under way.
template <int Resident>
CUPOLA_DEVICE unsigned draw_ticket(unsigned* tickets) {
  if (gridDim.x == 1) return 0;
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) {
    // Everything waits for the first tiles, so hold back each SM's later blocks a little: then
    // those tiles spread over all the SMs, instead of crowding into the quickest few.
    unsigned multiprocessors = 0;
    asm("mov.u32 %0, %%nsmid;" : "=r"(multiprocessors));
    if (blockIdx.x >= multiprocessors && blockIdx.x < Resident * multiprocessors) {
      __nanosleep(blockIdx.x / multiprocessors * 250);
    }
    ticket = atomicInc(tickets, gridDim.x - 1);  // wraps to 0 for the next launch
  }
  __syncthreads();
  return ticket;
}

template <class Output, class T>
CUPOLA_DEVICE void write_at(Output output, int at, T value) {
  *offset(output, at) = static_cast<written_t<T, Output>>(value);
}

template <class Sum, class Arguments, class Count>
__global__ void __launch_bounds__(tile_shape<Sum, Arguments>::threads,
                                  tile_shape<Sum, Arguments>::resident)
    reduce_tiles(Arguments all, Count* count_out, noticeboard<Sum> notices,
                 std::uint64_t first_tile) {
  using shape = tile_shape<Sum, Arguments>;
  using mask = typename shape::mask;
  using prefix = look_back<Sum, shape::warps>;
  constexpr int items = shape::items;
  __shared__ staging<typename shape::key, items> keys_of[shape::warps];
  __shared__ staging<typename shape::value, items, Sum> values_of[shape::warps];
  __shared__ typename prefix::shared_memory prefix_memory;
  const int lane = lane_id();
  // The shuffle tells the compiler that this is the same in every lane.
  const int warp = shuffle(whole_warp, static_cast<int>(threadIdx.x) / warp_size, 0);
  auto& keys = keys_of[warp];
  auto& values = values_of[warp];
  const std::uint64_t tile = first_tile + draw_ticket<shape::resident>(notices.tickets);

  // The last tile may need only some of its warps.
  const std::uint64_t left = all.size - tile * shape::tile_items;
  const bool has_successor = left > shape::tile_items;
  const int tile_size = has_successor ? shape::tile_items : static_cast<int>(left);
  const int warps = (tile_size + shape::warp_items - 1) / shape::warp_items;
  if (warp >= warps) return;  // barriers do not wait for threads that have ended

  // Load. From here to the next barrier each warp is on its own.
  const std::uint64_t first =
      tile * shape::tile_items + static_cast<unsigned>(warp * shape::warp_items);
  const int valid = warp + 1 < warps ? shape::warp_items : tile_size - warp * shape::warp_items;
  // First, or ptxas may put this load after the wait for the others.
  const typename shape::key key_before = *offset(all.keys, first != 0 ? first - 1 : 0);
  keys.load(offset(all.keys, first), valid);
  values.load(offset(all.values, first), valid);
  finish_staging();

  // Find the heads. Each has a slot, for its key and for the sum of the run that it ends.
  mask heads = find_heads<mask>(keys, key_before, all.equal);
  if (first == 0 && lane == 0) heads |= 1;
  if (const int real = valid - lane * items; real < items) {
    heads |= (~mask{0} >> (8 * sizeof(mask) - items)) & (~mask{0} << (real > 0 ? real : 0));
  }
  const int lane_heads = __popcll(heads);
  const int slot = scan_warp(lane_heads, plus_on_device{}) - lane_heads;

  // Sum up each lane, then the warp.
  const Sum tail = add_up(values, heads, slot, all.op);
  const auto up_to_lane = scan_lanes<warp_size>(
      typename prefix::in_group{static_cast<unsigned>(lane_heads), tail}, all.op);
  const auto before_lane = shuffle_up(up_to_lane, 1);
  const int warp_heads = shuffle(whole_warp, slot + lane_heads, warp_size - 1);

  // Look back, and put the keys in their slots meanwhile.
  const prefix earlier(notices, prefix_memory, tile, warp, warps);
  earlier.offer(up_to_lane);
  __syncthreads();
  earlier.join_tiles(has_successor, tail, all.op);
  if (warp_heads != 0) compact(keys, heads, slot);
  earlier.join_groups(tail, all.op);
  __syncthreads();
  earlier.publish_stage(tail, all.op);
  const auto before_warp = earlier.before(warp, tail, all.op);

  // Complete each lane's first sum with what came before the lane.
  Sum* const sums = values.spare();
  if (heads != 0 && (first != 0 || lane != 0)) {
    const Sum carry = lane == 0 ? before_warp.tail : join(before_warp, before_lane, all.op).tail;
    new (sums + slot) Sum(
        (heads & 1) != 0 ? carry
                         : static_cast<Sum>(all.op(carry, static_cast<const Sum&>(sums[slot]))));
  }
  __syncwarp();

  // Write, in rows that are aligned in the outputs.
  const int real_heads = warp_heads - (shape::warp_items - valid);
  const auto keys_out = offset(all.keys_out, before_warp.heads);
  const auto values_out = offset(all.values_out, before_warp.heads);
#pragma unroll 1
  for (int i = lane - static_cast<int>(before_warp.heads % warp_size); i < real_heads;
       i += warp_size) {
    if (i >= 0) write_at(keys_out, i, keys.spare()[i]);
    if (i >= (first == 0 ? 1 : 0)) write_at(values_out, i - 1, sums[i]);
  }
  if (!has_successor && warp + 1 == warps && lane == 0) {
    write_at(
        values_out, real_heads - 1,
        valid < shape::warp_items ? sums[real_heads] : earlier.before(warp + 1, tail, all.op).tail);
    *count_out = static_cast<Count>(before_warp.heads + static_cast<unsigned>(real_heads));
  }
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
