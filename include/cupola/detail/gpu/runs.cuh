#pragma once

// The kernel for groups that are runs of keys: one pass, with a tile of the input for each block.
//
// An `Output` says what is written. It names the `result` that it keeps in a value's place, and has
// a `pass`, which the kernel takes through these steps:
//
//     sum_up()        returns the aggregate of the warp's stretch
//     meanwhile()     does what it can while the look-back is under way
//     write(prefix)   writes the outputs

#include <cupola/detail/gpu/call.cuh>
#include <cupola/detail/gpu/look_back.cuh>
#include <cupola/detail/gpu/stretch.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// A warp's stretch of runs, once it is in shared memory.
template <class Job, class Stretch>
struct staged_runs {
  using stretch_type = Stretch;
  using sums = sums_t<typename Stretch::columns>;

  Job& job;
  Stretch stretch;
  std::uint64_t first;  ///< item
  int size;
  bool ends_input;
  lane_heads<Stretch::items> heads;
};

template <class Job, class Output>
struct runs_kernel {
  using columns = decltype(Job::columns);
  using key = typename decltype(Job::groups)::key_type;
  using stretch_type =
      stretch<key, columns, Output::template result, runs_lane_bytes(columns::size)>;
  using shape = tile_shape<stretch_type, sums_t<columns>>;
  static constexpr int threads = shape::threads;
  static constexpr int resident = shape::resident;

  Job job;
  Output output;
  tile_states<unsigned, sums_t<columns>> states{};

  CUPOLA_DEVICE void operator()() {
    constexpr int items = stretch_type::items;
    constexpr int warp_items = stretch_type::size;
    const unsigned tile_items = blockDim.x / warp_size * warp_items;

    gpu::admit_next_kernel();

    // Take a tile. The last may need only some of its warps.
    const unsigned tile = states.draw_tile();
    const std::uint64_t left = job.groups.size - std::uint64_t{tile} * tile_items;
    const bool has_successor = left > tile_items;
    const unsigned in_tile = has_successor ? tile_items : static_cast<unsigned>(left);
    const warp_position at{tile, has_successor, gpu::warp_id(),
                           static_cast<int>((in_tile + warp_items - 1) / warp_items)};
    if (at.warp >= at.warps) return;  // barriers do not wait for threads that have ended
    const std::uint64_t first =
        job.groups.size - left + static_cast<unsigned>(at.warp * warp_items);
    const int size = (::min)(warp_items, static_cast<int>(in_tile) - at.warp * warp_items);

    // Load. The preceding key is read first, or ptxas may delay its load until the others have
    // arrived.
    const stretch_type stretch(at.warp);
    const key key_before = gpu::read(job.groups.keys, first != 0 ? first - 1 : 0);
    gpu::start_staging<items>(stretch.keys(), job.groups.keys, first, size);
    stretch.start_staging(job.columns, first, size);
    stretch.finish_staging(size);
    if constexpr (!is_equal_to<decltype(job.groups.equal)> || !is_number<key>)
      gpu::pad<items>(stretch.keys(), size);

    // Find the heads.
    lane_heads<items> heads = gpu::find_heads<items>(stretch.keys(), key_before, job.groups.equal);
    if (first == 0 && lane_id() == 0) heads.bits |= 1;
    if (size != warp_items) heads.add_from(size);

    // Sum up, look back, and write.
    using staged = staged_runs<Job, stretch_type>;
    const staged mine{job, stretch, first, size, !has_successor && at.warp + 1 == at.warps, heads};
    typename Output::template pass<staged> pass{output, mine};
    pass.write(gpu::look_back<shape::most_warps>(
        states, at, pass.sum_up(), join_columns<columns>{job.columns}, [&] { pass.meanwhile(); }));
  }
};

/// The launches of that kernel for an input that is not empty.
template <class Job, class Output>
class runs_plan {
  using kernel = runs_kernel<Job, Output>;
  using shape = typename kernel::shape;

 public:
  explicit runs_plan(std::size_t size) : tiles_(tiles_for(size, shape::warps)) {
    if (tiles_ == 1) {
      warps_ = static_cast<int>(tiles_for(size, 1));
      return;
    }
    const card gpu = card::current();
    const tuning& tuned = gpu.tuned;
    const std::size_t waves =
        tiles_ / (static_cast<std::size_t>(tuned.resident_tiles()) * gpu.multiprocessors);
    pacing_ = {static_cast<unsigned>(tuned.resident_tiles()), waves != 0};
    // Large tiles help where shared memory limits the number of warps. But they leave SMs idle for
    // longer in the last wave, so they pay only if there are many waves.
    if (waves >= 8 && shape::warps < 8) {
      warps_ =
          std::clamp(tuned.large_tile_bytes() / shape::warp_bytes, shape::warps, shape::most_warps);
      tiles_ = tiles_for(size, warps_);
    }
  }

  /// Enough for any input of up to `size` items, on any GPU.
  static scratch_needs most_needs(std::size_t size) {
    return tiled_launch<kernel>(tiles_for(size, shape::warps)).needs();
  }

  scratch_needs needs() const { return tiled_launch<kernel>(tiles_).needs(); }

  void enqueue(workspace& memory, const Job& job, const Output& output) const {
    kernel work{job, output};
    work.states.pace = pacing_;
    tiled_launch<kernel>(tiles_).enqueue(memory, work, warps_,
                                         warps_ * kernel::stretch_type::bytes);
  }

 private:
  static std::size_t tiles_for(std::size_t size, int warps) {
    return gpu::divide_up(size, static_cast<std::size_t>(warps) * kernel::stretch_type::size);
  }

  std::size_t tiles_;
  int warps_ = shape::warps;
  pacing pacing_{};
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola

CUPOLA_END_HIDDEN
