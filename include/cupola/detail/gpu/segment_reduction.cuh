#pragma once

// segmented_reduce. The offsets say where each result goes, so a warp streams through a long part
// of the input without waiting. Only the first segment that it closes may have begun before that
// part, and it looks back for that one at the very end.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/gpu/call.cuh>
#include <cupola/detail/gpu/look_back.cuh>
#include <cupola/detail/gpu/merge_path.cuh>
#include <cupola/detail/gpu/rows.cuh>
#include <cupola/detail/gpu/stretch.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// A warp's walk along its part of the merge path, in rounds of one stretch.
template <class Job>
class segment_walk {
 public:
  using columns = decltype(Job::columns);
  using sums = maybe<sums_t<columns>>;
  using stretch_type = stretch<void, columns, local_sum_t, segments_lane_bytes(columns::size)>;
  using path_type = merge_path<decltype(Job::groups)>;

  CUPOLA_DEVICE segment_walk(Job& job, const path_type& path, int warp, std::uint64_t part)
      : job_(job), staged_(warp), path_(path) {
    // One half of the warp finds the start, and the other the end.
    const path_point found =
        path.template start_of<warp_size / 2>(part + (lane_id() >= warp_size / 2 ? 1 : 0));
    begin_ = detail::shuffle(whole_warp, found, 0);
    end_ = detail::shuffle(whole_warp, found, warp_size - 1);
    if (end_.item < begin_.item) end_.item = begin_.item;
    segment_ = begin_.segment;
    // Only bad offsets can make a part too long for 32-bit counts.
    constexpr int longest = 1 << 30;
    const bool is_too_long = end_.segment - begin_.segment > longest;
    left_ = is_too_long ? longest : static_cast<int>(end_.segment - begin_.segment);
    if (lane_id() == 0 && (is_too_long || (part == 0 && path.is_bad(0, path.offset(0))))) bad_ = 1;
  }

  /// Writes the result of every segment that the part closes, but for the first.
  CUPOLA_DEVICE void run() {
    std::uint64_t first = begin_.item / 16 * 16;  // keeps the copies aligned
    int skipped = static_cast<int>(begin_.item - first);
    clear_flags();
    peek();
    do {
      const int size =
          end_.item - first < round_size ? static_cast<int>(end_.item - first) : round_size;
      if (size != 0) staged_.start_staging(job_.columns, first, size);
      const int closing = mark_ends(first, size);
      staged_.finish_staging(size);
      sum_round(static_cast<unsigned>(first), skipped, size, closing);
      first += static_cast<unsigned>(size);
      skipped = 0;
    } while (first != end_.item);
  }

  /// The part's aggregate. Its `heads` counts the segments that the part closes plus its bad
  /// offsets, so that one look-back totals both.
  CUPOLA_DEVICE aggregate<std::uint64_t, sums> summary() const {
    return {end_.segment - begin_.segment + detail::sum_warp(bad_), open_};
  }

  /// Writes the first segment, given its sums `before` the part.
  CUPOLA_DEVICE void finish(const sums& before) {
    if (end_.segment != begin_.segment && lane_id() == 0)
      write(job_.columns, begin_.segment, op()(before, lead_));
  }

  CUPOLA_DEVICE join_present<join_columns<columns>> op() const { return {{job_.columns}}; }

 private:
  using offset_type = typename path_type::offset_type;

  static constexpr int items = stretch_type::items;
  static constexpr int round_size = stretch_type::size;
  static constexpr int unrolled = 4;  // the loads of offsets that a lane has under way

  CUPOLA_DEVICE void clear_flags() const {
    pieces<items>{}.store(staged_.keys() + lane_id() * items);
    __syncwarp();
  }

  CUPOLA_DEVICE void peek() {
    if (left_ != 0) next_end_ = path_.offset(segment_ + 1);
  }

  /// Flags the ends of the segments that close in a round, and returns how many do.
  CUPOLA_DEVICE int mark_ends(std::uint64_t first, int size) const {
    const auto last = static_cast<offset_type>(first + static_cast<unsigned>(size));
    // The last round closes all that are left, even if bad offsets put them elsewhere.
    const bool is_last = first + static_cast<unsigned>(size) == end_.item;
    int count = 0;
    for (bool more = left_ != 0 && (next_end_ <= last || is_last); more;) {
      const auto all_ends = path_.offsets_from(segment_ + 1 + static_cast<unsigned>(count));
      offset_type ends[unrolled];
#pragma unroll
      for (int i = 0; i < unrolled; ++i) {
        ends[i] = gpu::read(all_ends, (::min)(i * warp_size + lane_id(), left_ - count - 1));
      }
#pragma unroll
      for (const offset_type end : ends) {
        const bool closes = end <= last || is_last;
        const unsigned position = static_cast<unsigned>(end) - static_cast<unsigned>(first);
        if (position < static_cast<unsigned>(size)) staged_.keys()[position] = 1;
        const unsigned lanes = __ballot_sync(whole_warp, closes);
        count += __popc(lanes);
        more = lanes == whole_warp && count < left_;
      }
    }
    return (::min)(count, left_);
  }

  CUPOLA_DEVICE lane_heads<items> take_flags() const {
    __syncwarp();
    pieces<items> mine;
    mine.load(staged_.keys() + lane_id() * items);
    clear_flags();
    unsigned words[(items + 3) / 4] = {};
    ::memcpy(words, mine.at, items);
    lane_heads<items> heads;
#pragma unroll
    for (int i = 0; i < items; i += 4)
      heads.bits |= decltype(heads.bits){__dp4a(words[i / 4], 0x08040201U, 0U)} << i;
    return heads;
  }

  /// Stores at `p - 1` the sum of the items before position `p`, back to the previous head or the
  /// round's start. `p` is each head after position 0, and the round's end.
  template <class Sum, class Index>
  CUPOLA_DEVICE void sum_between_heads(const lane_heads<items>& heads, Index index,
                                       Sum* sums_of_warp) const {
    auto& join = gpu::at(job_.columns, index).op;
    Sum* const mine = sums_of_warp + lane_id() * items;
    const Sum up_to_lane = staged_.template values_of_lane<Sum>(index).scan(
        heads, join, [&](int i, bool is_head, const Sum& before, const Sum& /*after*/) {
          if (is_head) detail::construct(mine + i - 1, before);
        });
    detail::construct(mine + items - 1, up_to_lane);
    // The sum that the lane's first head ends still lacks what came before the lane.
    const Sum before = detail::shuffle_up(up_to_lane, 1);
    if (const int first = heads.first(); first > 0 && lane_id() != 0) {
      detail::construct(mine + first - 1, gpu::join(join, before, Sum(mine[first - 1])));
    }
  }

  /// `first` is the low 32 bits of the index of the round's first item. The positions before
  /// `skipped` and from `size` on belong to other parts.
  CUPOLA_DEVICE void sum_round(unsigned first, int skipped, int size, int closing) {
    lane_heads<items> heads = closing != 0 ? take_flags() : lane_heads<items>{};
    if (skipped != 0) heads.bits |= heads.before(skipped + 1);
    if (size != round_size) heads.add_from(size);
    if (size > skipped)
      gpu::visit_each<columns>([&](auto i) { sum_between_heads(heads, i, staged_.results(i)); });
    __syncwarp();

    const auto position_of = [&](offset_type offset) {
      return (::min)((::max)(static_cast<int>(static_cast<unsigned>(offset) - first), skipped),
                     size);
    };
    const auto sums_of = [&](int from, int to) {
      return from < to ? sums{staged_.sums_at(to - 1), 1} : sums::none();
    };
    open_ = op()(open_, sums_of(skipped, closing != 0 ? position_of(next_end_) : size));
    if (closing == 0) return __syncwarp();

    // The first segment may have begun before the round, and the others lie inside it.
    const auto offsets = path_.offsets_from(segment_);
    if (segment_ == begin_.segment) {
      lead_ = open_;
    } else if (lane_id() == 0) {
      write(job_.columns, segment_, open_);
    }
    columns moved = gpu::with_outputs_at(job_.columns, segment_);
#pragma unroll 1
    for (int i = lane_id(); i < closing; i += warp_size) {
      const offset_type begin = gpu::read(offsets, i);
      const offset_type end = gpu::read(offsets, i + 1);
      if (path_.is_bad(begin, end)) ++bad_;
      if (i != 0) write(moved, i, sums_of(position_of(begin), position_of(end)));
    }
    open_ = sums_of(position_of(gpu::read(offsets, closing)), size);
    segment_ += static_cast<unsigned>(closing);
    left_ -= closing;
    peek();
    __syncwarp();
  }

  template <class Index>
  static CUPOLA_DEVICE void write(columns& all, Index segment, const sums& result) {
    if (result.present != 0) return gpu::write_results(all, segment, result.sum);
    gpu::visit_each<columns>([&](auto i) { detail::write_empty(gpu::at(all, i), segment); });
  }

  Job& job_;
  stretch_type staged_;
  const path_type& path_;
  path_point begin_;
  path_point end_;
  std::uint64_t segment_;     // the one that is open
  int left_;                  // the segments that the part has yet to close
  offset_type next_end_ = 0;  // of the open one, if that is among them
  unsigned bad_ = 0;
  sums open_ = sums::none();  // its sums so far
  sums lead_ = sums::none();  // the part's share of the first segment
};

template <class Job, class CountOut>
struct segments_kernel {
  using walk = segment_walk<Job>;
  using shape = tile_shape<typename walk::stretch_type, typename walk::sums>;
  /// The warps of a call that has only one tile. More would leave too few registers for two blocks
  /// on an SM.
  static constexpr int most_warps = (std::min)({2 * shape::warps, 14, most_threads / warp_size});
  static constexpr int threads = most_warps * warp_size;
  static constexpr int resident = (std::min)(shape::resident, 2);
  static constexpr segments_tuning tuned = detail::segments_tuning_for(walk::stretch_type::gathers);

  Job job;
  CountOut bad_out;
  unsigned tiles;
  path_parts parts;
  tile_states<std::uint64_t, typename walk::sums> states{};

  CUPOLA_DEVICE void operator()() {
    const typename walk::path_type path(job.groups, parts, tuned.closing_cost);
    const unsigned tile = states.draw_tile();
    const unsigned warps = blockDim.x / warp_size;
    const warp_position at{tile, tile + 1 != tiles, gpu::warp_id(), static_cast<int>(warps)};
    walk part(job, path, at.warp, tile * warps + static_cast<unsigned>(at.warp));
    part.run();

    const auto mine = part.summary();
    const auto prefix = gpu::look_back<most_warps>(states, at, mine, part.op(), [] {});
    part.finish(prefix.tail);
    if (!at.has_successor && threadIdx.x + 1 == blockDim.x) {
      gpu::check_writes<std::uint64_t>(bad_out);
      detail::write(bad_out, prefix.heads + mine.heads - job.groups.count);
    }
  }
};

/// Gathers need the L1 cache, so they ask for no more shared memory than their warps use.
template <class Job, class CountOut>
inline constexpr int carve_out_bytes<segments_kernel<Job, CountOut>> = [] {
  using kernel = segments_kernel<Job, CountOut>;
  return kernel::walk::stretch_type::gathers ? kernel::tuned.warps * kernel::shape::warp_bytes : 0;
}();

/// The launch of that kernel, for at least one segment.
template <class Job, class CountOut>
class segments_plan {
  using kernel = segments_kernel<Job, CountOut>;
  using stretch_type = typename kernel::walk::stretch_type;
  using shape = typename kernel::shape;

 public:
  explicit segments_plan(const decltype(Job::groups)& groups) {
    const std::size_t rounds = rounds_of(groups);
    // A single tile needs no look-back, so it is faster even if each warp takes two rounds.
    constexpr std::size_t most_warps =
        std::clamp(tile_bytes / shape::warp_bytes, 1, kernel::most_warps);
    warps_ = static_cast<int>((std::min)(rounds, most_warps));
    if (rounds <= 2 * most_warps) return;
    // Enough parts to fill the GPU, and more only where they would be very long.
    const std::size_t filling = card::current().multiprocessors * kernel::tuned.warps;
    const std::size_t parts = (std::min)(rounds, (std::max)(filling, rounds >> 14));
    warps_ = shape::warps;
    tiles_ = gpu::divide_up(parts, shape::warps);
  }

  /// Enough for any input of up to this size, on any GPU.
  static scratch_needs most_needs(const decltype(Job::groups)& groups) {
    return tiled_launch<kernel>(rounds_of(groups)).needs();
  }

  scratch_needs needs() const { return tiled_launch<kernel>(tiles_).needs(); }

  void enqueue(workspace& memory, const Job& job, const CountOut& bad_out) const {
    tiled_launch<kernel>(tiles_).enqueue(
        memory,
        kernel{job, bad_out, static_cast<unsigned>(tiles_),
               path_parts(tiles_ * static_cast<std::size_t>(warps_))},
        warps_, warps_ * stretch_type::bytes);
  }

 private:
  /// A part may start up to 15 positions into its first round, and its length is rounded up by 16.
  static std::size_t rounds_of(const decltype(Job::groups)& groups) {
    return gpu::divide_up(groups.items + kernel::tuned.closing_cost * groups.count,
                          (std::max)(stretch_type::size - 2 * 16, 32));
  }

  std::size_t tiles_ = 1;
  int warps_;
};

template <class Segments, class Columns>
struct algorithm<segment_reduction<Segments, Columns>> {
  using job_type = segment_reduction<Segments, Columns>;
  template <class CountOut>
  using plan_type = segments_plan<segment_reduction<Segments, scalar_columns_t<Columns>>, CountOut>;

  static scratch_needs most_needs(const job_type& job) {
    return plan_type<no_count>::most_needs(job.groups) +
           gpu::needs_of_rows(job.groups, job.columns);
  }

  template <class CountOut>
  static void enqueue(workspace& memory, const job_type& job, const CountOut& bad_out) {
    if (job.groups.count == 0) return gpu::enqueue_zero(memory, bad_out);
    const plan_type<CountOut> plan(job.groups);
    memory.reserve(plan.needs() + gpu::needs_of_rows(job.groups, job.columns));
    // Where all columns have rows, this pass only checks the offsets.
    if constexpr (scalar_columns_t<Columns>::size != 0 || is_wanted<CountOut>) {
      plan.enqueue(memory, {job.groups, gpu::scalar_columns(job.columns)}, bad_out);
    }
    gpu::enqueue_rows(memory, memory.plain(), job.groups, job.columns);
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
