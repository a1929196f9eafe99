#pragma once

// The kernel for groups that are runs of keys: one pass, with a tile of the input for each block.
// An `Output` says what is written.

#include <cupola/detail/gpu/call.cuh>
#include <cupola/detail/gpu/heads.cuh>
#include <cupola/detail/gpu/look_back.cuh>
#include <cupola/detail/gpu/stretch.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// What a warp knows of its stretch once it has looked back.
template <class Sums>
struct stretch_of_runs {
  std::uint64_t first;  ///< item
  int size;
  int rounds_with_heads;  ///< up to and including the last that has any
  bool ends_input;
  aggregate<std::uint64_t, Sums> prefix;
};

template <class Job, class Output>
struct runs_kernel {
  using columns = decltype(Job::columns);
  using sums = sums_t<columns>;
  using stretch_type =
      stretch<typename decltype(Job::groups)::key_type, columns, Output::template result>;
  using limits = block_limits<stretch_type, sums>;
  static constexpr int threads = limits::warps * warp_size;
  static constexpr int resident = limits::resident;

  Job job;
  Output output;
  int rounds;  ///< of a warp
  int ahead;   ///< how many items to prefetch ahead, or 0
  int early; //KNOB

  tile_states<unsigned, sums> states{};

  CUPOLA_DEVICE void operator()() {
    constexpr int items = stretch_type::items;
    constexpr int round_size = stretch_type::round_size;
    auto& [total, keys, equal] = job.groups;
    const int warp_items = rounds * round_size;
    const int tile_items = static_cast<int>(blockDim.x) / warp_size * warp_items;

    // Take a tile. The last may need only some of its warps.
    const std::uint64_t tile = states.draw_tile();
    const std::uint64_t left = total - tile * static_cast<unsigned>(tile_items);
    const bool has_successor = left > static_cast<unsigned>(tile_items);
    const int tile_size = has_successor ? tile_items : static_cast<int>(left);
    const warp_place at{tile, has_successor, gpu::warp_id(),
                        has_successor ? static_cast<int>(blockDim.x) / warp_size
                                      : (tile_size + warp_items - 1) / warp_items};
    if (at.warp >= at.warps) return;  // barriers do not wait for threads that have ended
    const std::uint64_t first = total - left + static_cast<unsigned>(at.warp * warp_items);
    const int size = (::min)(warp_items, tile_size - at.warp * warp_items);

    // Load. The key before comes first, or ptxas may put its load after the wait for the others.
    const stretch_type staged(at.warp, rounds);
    auto key_before = gpu::read(keys, first != 0 ? first - 1 : 0);
    gpu::start_staging<items>(staged.keys(0), keys, first, size);
    staged.start_staging(job.columns, first, size);
    if (early) prefetch(first, warp_items);
    staged.finish_staging(job.columns, size);
    gpu::pad_round<items>(staged.keys(0), size);
    if (!early) prefetch(first, warp_items);

    // Find the heads.
    unsigned count = 0;
    int rounds_with_heads = 0;
    int end = 0;
#pragma unroll 1
    for (; end * round_size < size; ++end) {
      unsigned heads = gpu::find_heads<items>(staged.keys(end), key_before, equal);
      if (first == 0 && end == 0 && lane_id() == 0) heads |= 1;
      heads |= gpu::items_from<items>(size - end * round_size);
      staged.heads(end) = heads;
      count += static_cast<unsigned>(__popc(heads));
      if (__any_sync(whole_warp, heads != 0) != 0) rounds_with_heads = end + 1;
    }

    // Sum up what follows the last head, which is all that later stretches need.
    join_columns<columns> op{job.columns};
    const int from = (::max)(rounds_with_heads - 1, 0);
    maybe<sums> tail = maybe<sums>::none();
#pragma unroll 1
    for (int round = from; round < end; ++round) {
      const sums next = staged.tails(job.columns, round, staged.heads(round));
      tail.sum = round == from ? next : op(tail.sum, next);
    }

    const auto prefix =
        gpu::look_back<limits::warps>(states, at, {detail::sum_warp(count), tail.sum}, op);
    output.write(job, staged,
                 stretch_of_runs<sums>{first, size, rounds_with_heads,
                                       !has_successor && at.warp + 1 == at.warps, prefix});
  }

 private:
  CUPOLA_DEVICE void prefetch(std::uint64_t first, int size) {
    const std::uint64_t later = first + static_cast<unsigned>(ahead);
    if (ahead == 0 || later + static_cast<unsigned>(size) > job.groups.size) return;
    gpu::prefetch(job.groups.keys, later, size);
    stretch_type::for_each_input(
        job.columns, [&](auto /*index*/, auto& column) { gpu::prefetch(column.values, later, size); });
  }
};

/// The launches of that kernel for an input that is not empty.
template <class Job, class Output>
class runs_plan {
  using kernel = runs_kernel<Job, Output>;
  using stretch_type = typename kernel::stretch_type;
  using limits = typename kernel::limits;

 public:
  explicit runs_plan(std::size_t size) : rounds_in_all_(gpu::divide_up(size, stretch_type::round_size)) {
    // A lone tile needs no scratch memory and waits for nobody, which is worth a longer walk.
    warps_ = static_cast<int>((std::min<std::size_t>)(rounds_in_all_, limits::warps));
    const std::size_t each = gpu::divide_up(rounds_in_all_, static_cast<std::size_t>(warps_));
    if (each <= 2 && static_cast<int>(each) <= limits::rounds_within(limits::shared_bytes, warps_)) {
      rounds_ = static_cast<int>(each);
      return;
    }
    const tuning tuned = gpu::current_tuning();
    const int budget = stretch_type::gathers ? tuned.gather_bytes : tuned.tile_bytes;
    const auto wanted = gpu::divide_up(rounds_in_all_, static_cast<std::size_t>(tuned.warps));
    rounds_ = static_cast<int>((std::min)(wanted, static_cast<std::size_t>(limits::rounds_within(budget, tuned.tile_warps))));
    warps_ = std::clamp((std::min)(budget, limits::shared_bytes) / (stretch_type::bytes(rounds_) + 16 + int{sizeof(typename kernel::sums)}), 1, (std::min)(limits::warps, rounds_ == 1 ? tuned.small_warps : 8));
    ahead_ = tuned.prefetch_bytes / stretch_type::item_bytes;
    early_ = tuned.early;
  }

  /// Enough for any input of up to `size` items, on any GPU.
  static scratch_needs most_needs(std::size_t size) {
    return tiled_launch<kernel>(gpu::divide_up(size, stretch_type::round_size)).needs();
  }

  scratch_needs needs() const { return launch().needs(); }

  void enqueue(workspace& memory, const Job& job, const Output& output) const {
    launch().enqueue(memory, kernel{job, output, rounds_, ahead_, early_}, warps_,
                     warps_ * stretch_type::bytes(rounds_));
  }

 private:
  tiled_launch<kernel> launch() const {
    return tiled_launch<kernel>(gpu::divide_up(rounds_in_all_, static_cast<std::size_t>(warps_ * rounds_)));
  }

  std::size_t rounds_in_all_;
  int warps_;
  int rounds_ = 1;
  int ahead_ = 0;
  int early_ = 0;
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
