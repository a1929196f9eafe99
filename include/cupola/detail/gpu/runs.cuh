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
  bool ends_input;
  aggregate<unsigned, Sums> own;
  aggregate<std::uint64_t, Sums> prefix;
};

#ifdef CUPOLA_PHASES
static __device__ unsigned long long phases[8];
#define PHASE(i) if (threadIdx.x == 0 && tile % 64 == 37) { const long long now = clock64(); atomicAdd(phases + i, now - clock0); clock0 = now; if (i == 0) atomicAdd(phases + 7, 1); }
#else
#define PHASE(i)
#endif
/// A large input is fastest in long rounds, which need the fewest instructions for each item. A
/// small one is done sooner in short rounds on more warps.
enum class tile_size { small, large };

template <class Job, class Output, tile_size Size>
struct runs_kernel {
  using columns = decltype(Job::columns);
  using sums = sums_t<columns>;
  using stretch_type = stretch<typename decltype(Job::groups)::key_type, columns, Output::template result,
                               Size == tile_size::large ? 112 : CUPOLA_SMALL, Size == tile_size::large ? CUPOLA_LANE : 0>;
  using limits = block_limits<stretch_type, sums, (Size == tile_size::large ? 114 : 48) * 1024>;
  static constexpr int threads = limits::warps * warp_size;
  static constexpr int resident = limits::resident;

  Job job;
  Output output;
  tile_states<unsigned, sums> states{};

  CUPOLA_DEVICE void operator()() {
    constexpr int items = stretch_type::items;
    constexpr int warp_items = stretch_type::size;
    const unsigned tile_items = blockDim.x / warp_size * warp_items;
    [[maybe_unused]] long long clock0 = 0;
#ifdef CUPOLA_PHASES
    clock0 = clock64();
#endif

    // Take a tile. The last may need only some of its warps.
    const unsigned tile = states.draw_tile(Size == tile_size::large ? 5 : 0);
    PHASE(0)
    const std::uint64_t left = job.groups.size - std::uint64_t{tile} * tile_items;
    const bool has_successor = left > tile_items;
    const unsigned in_tile = has_successor ? tile_items : static_cast<unsigned>(left);
    const warp_place at{tile, has_successor, gpu::warp_id(), static_cast<int>((in_tile + warp_items - 1) / warp_items)};
    if (at.warp >= at.warps) return;  // barriers do not wait for threads that have ended
    const std::uint64_t first = job.groups.size - left + static_cast<unsigned>(at.warp * warp_items);
    const int size = (::min)(warp_items, static_cast<int>(in_tile) - at.warp * warp_items);

    // Load. The key before comes first, or ptxas may put its load after the wait for the others.
    const stretch_type staged(at.warp);
    auto key_before = gpu::read(job.groups.keys, first != 0 ? first - 1 : 0);
    staged.start_staging(job.columns, first, size, job.groups.keys);
    staged.template finish_staging<is_equal_to<decltype(job.groups.equal)> && is_number<typename stretch_type::key_type>>(job.columns, size);
    PHASE(1)

    // Find the heads, and sum up.
    join_columns<columns> op{job.columns};
    aggregate<unsigned, sums> mine{0, maybe<sums>::none().sum};
    stretch_type::for_each_round(size, [&](int round, int round_items) {
      const lane_items<typename stretch_type::key_type, items> keys(staged.keys(round));
      unsigned heads = gpu::find_heads(keys, key_before, job.groups.equal);
      if (first == 0 && round == 0 && lane_id() == 0) heads |= 1;
      if (round_items != stretch_type::round_size) heads |= gpu::items_from<items>(round_items);
      staged.heads(round) = heads;
      Output::sum_up(job, staged, round, keys, heads, mine);
    });
    PHASE(2)

    const auto prefix = gpu::look_back<limits::warps>(states, at, mine, op);
    PHASE(3)
    output.write(job, staged, stretch_of_runs<sums>{first, size, !has_successor && at.warp + 1 == at.warps, mine, prefix});
    PHASE(4)
  }
};

/// The launches for an input that is not empty.
template <class Job, class Output>
class runs_plan {
  using small = runs_kernel<Job, Output, tile_size::small>;
  using large = runs_kernel<Job, Output, tile_size::large>;

 public:
  explicit runs_plan(std::size_t size) {
    // A lone tile needs no scratch memory, and waits for nobody.
    if (take_one_tile<small>(size)) return;
    const tuning tuned = gpu::current_tuning();
    is_long_ = size > static_cast<std::size_t>(tuned.small_until) * small::stretch_type::size;
    is_large_ = is_long_ && !large::stretch_type::gathers;
    if (is_large_) {
      take_tiles<large>(size, tuned.tile_bytes / large::limits::warp_bytes);
    } else {
      take_tiles<small>(size, tuned.small_warps);
    }
  }

  /// Enough for any input of up to `size` items, on any GPU.
  static scratch_needs most_needs(std::size_t size) {
    return tiled_launch<small>(gpu::divide_up(size, small::stretch_type::size)).needs();
  }

  scratch_needs needs() const { return tiled_launch<small>(tiles_).needs(); }

  void enqueue(workspace& memory, const Job& job, const Output& output) const {
    is_large_ ? enqueue(memory, large{job, output}) : enqueue(memory, small{job, output});
  }

 private:
  template <class Kernel>
  bool take_one_tile(std::size_t size) {
    const std::size_t warps = gpu::divide_up(size, Kernel::stretch_type::size);
    warps_ = static_cast<int>(warps);
    return warps <= Kernel::limits::warps;
  }

  template <class Kernel>
  void take_tiles(std::size_t size, int warps) {
    warps_ = std::clamp(warps, 1, Kernel::limits::warps);
    tiles_ = gpu::divide_up(size, static_cast<std::size_t>(warps_ * Kernel::stretch_type::size));
  }

  template <class Kernel>
  void enqueue(workspace& memory, Kernel kernel) const {
    kernel.states.recent = is_long_ ? static_cast<unsigned>((std::min)(knobs.dense, warps_ > 2 ? warps_ - 2 : 0)) : 0;
    tiled_launch<Kernel>(tiles_).enqueue(memory, kernel, warps_, warps_ * Kernel::stretch_type::bytes);
  }

  bool is_long_ = false;
  bool is_large_ = false;
  std::size_t tiles_ = 1;
  int warps_ = 1;
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
