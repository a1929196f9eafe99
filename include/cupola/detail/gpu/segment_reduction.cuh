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

template <class Column>
using segment_result = round_sum_t<Column>;

/// A warp's walk along its part of the merge path.
template <class Job>
class segment_walk {
 public:
  using columns = decltype(Job::columns);
  using sums = maybe<sums_t<columns>>;
  using stretch_type = stretch<void, columns, segment_result>;

  CUPOLA_DEVICE segment_walk(Job& job, const stretch_type& staged, std::uint64_t part, std::uint64_t parts)
      : job_(job), staged_(staged), path_(job.groups) {
    // One half of the warp finds the start, and the other the end.
    const path_point found = path_.template start_of<warp_size / 2>(part + (lane_id() >= warp_size / 2 ? 1 : 0), parts);
    begin_ = detail::shuffle(whole_warp, found, 0);
    end_ = detail::shuffle(whole_warp, found, warp_size - 1);
    if (end_.item < begin_.item) end_.item = begin_.item;
    segment_ = begin_.segment;
    if (part == 0 && lane_id() == 0 && path_.offset(0) > job.groups.items) bad_ = 1;
  }

  /// Writes the result of every segment that the part closes, but for the first.
  CUPOLA_DEVICE void run(int rounds) {
    const int most = rounds * round_size;
    std::uint64_t first = begin_.item / 16 * 16;  // keeps the copies aligned
    int skipped = static_cast<int>(begin_.item - first);
    clear_flags();
    peek();
    do {
      const int size = end_.item - first < static_cast<unsigned>(most) ? static_cast<int>(end_.item - first) : most;
      staged_.start_staging(job_.columns, first, size);
      int round = 0;
      do {
        const int round_items = (::min)(round_size, size - round * round_size);
        const std::uint64_t closing = mark_ends(first, round_items);
        if (round == 0) staged_.finish_staging(job_.columns, size);
        sum_round(round, first, skipped, round_items, closing);
        first += static_cast<unsigned>(round_items);
        skipped = 0;
      } while (++round * round_size < size);
    } while (first != end_.item);
  }

  /// Its heads are the segments that the part closes, plus its bad offsets.
  CUPOLA_DEVICE aggregate<std::uint64_t, sums> summary() const {
    return {end_.segment - begin_.segment + detail::sum_warp(bad_), open_};
  }

  /// Writes the first segment, given its sums `before` the part.
  CUPOLA_DEVICE void finish(const sums& before) {
    if (end_.segment != begin_.segment && lane_id() == 0) write(begin_.segment, op()(before, lead_));
  }

  CUPOLA_DEVICE join_present<join_columns<columns>> op() const { return {{job_.columns}}; }

 private:
  static constexpr int items = stretch_type::items;
  static constexpr int round_size = stretch_type::round_size;
  static constexpr int unrolled = 4;  // the loads of offsets that a lane has under way

  /// A byte for each place of the round, which says whether a segment begins there.
  CUPOLA_DEVICE std::uint8_t* flags() const { return reinterpret_cast<std::uint8_t*>(staged_.places()); }

  CUPOLA_DEVICE void clear_flags() const {
    pieces<items>{}.store(flags() + lane_id() * items);
    __syncwarp();
  }

  CUPOLA_DEVICE void peek() {
    next_end_ = segment_ != end_.segment ? path_.offset(segment_ + 1) : ~std::uint64_t{0};
  }

  /// Flags the ends of the segments that close in a round, and returns how many do.
  CUPOLA_DEVICE std::uint64_t mark_ends(std::uint64_t first, int size) const {
    const std::uint64_t last = first + static_cast<unsigned>(size);
    const std::uint64_t left = end_.segment - segment_;
    std::uint64_t count = 0;
    for (bool more = next_end_ <= last; more;) {
      std::uint64_t ends[unrolled];
#pragma unroll
      for (int i = 0; i < unrolled; ++i) {
        const std::uint64_t ahead = count + static_cast<unsigned>(i * warp_size + lane_id());
        ends[i] = ahead < left ? path_.offset(segment_ + 1 + ahead) : ~std::uint64_t{0};
      }
#pragma unroll
      for (int i = 0; i < unrolled && more; ++i) {
        if (ends[i] - first < static_cast<unsigned>(size)) flags()[ends[i] - first] = 1;
        const auto closing = static_cast<unsigned>(__popc(__ballot_sync(whole_warp, ends[i] <= last)));
        count += closing;
        more = closing == warp_size;
      }
    }
    return last == end_.item ? left : count;  // these differ only if the offsets are bad
  }

  CUPOLA_DEVICE unsigned take_flags() const {
    __syncwarp();
    pieces<items> mine;
    mine.load(flags() + lane_id() * items);
    clear_flags();
    unsigned words[(items + 3) / 4] = {};
    ::memcpy(words, mine.at, items);
    unsigned heads = 0;
#pragma unroll
    for (int i = 0; i < items; i += 4) heads |= __dp4a(words[i / 4], 0x08040201U, 0U) << i;
    return heads;
  }

  /// The round's places before `skipped` and from `size` on are not the part's.
  CUPOLA_DEVICE void sum_round(int round, std::uint64_t first, int skipped, int size, std::uint64_t closing) {
    if (closing == 0 && skipped == 0 && size == round_size) {
      open_ = op()(open_, {staged_.tails(job_.columns, round, 0), 1});
      __syncwarp();
      return;
    }
    const unsigned heads = take_flags() | gpu::items_before<items>(skipped + 1) | gpu::items_from<items>(size);
    if (size > skipped) staged_.sum_between_heads(job_.columns, round, heads);

    const auto place_of = [&](std::uint64_t offset) {
      return offset < first + static_cast<unsigned>(size) ? (::max)(offset > first ? static_cast<int>(offset - first) : 0, skipped) : size;
    };
    const auto sums_of = [&](int from, int to) {
      return from < to ? sums{staged_.sums_between(from, to), 1} : sums::none();
    };
    for (std::uint64_t done = 0; done < closing; done += unrolled * warp_size) {
      std::uint64_t begins[unrolled];
      std::uint64_t ends[unrolled];
#pragma unroll
      for (int i = 0; i < unrolled; ++i) {
        const std::uint64_t ahead = done + static_cast<unsigned>(i * warp_size + lane_id());
        if (ahead >= closing) break;
        begins[i] = path_.offset(segment_ + ahead);
        ends[i] = path_.offset(segment_ + ahead + 1);
      }
#pragma unroll
      for (int i = 0; i < unrolled; ++i) {
        const std::uint64_t ahead = done + static_cast<unsigned>(i * warp_size + lane_id());
        if (ahead >= closing) break;
        if (ends[i] > job_.groups.items || static_cast<std::int64_t>(ends[i]) < static_cast<std::int64_t>(begins[i])) ++bad_;
        sums result = sums_of(place_of(begins[i]), place_of(ends[i]));
        if (i == 0 && ahead == 0) result = op()(open_, result);
        if (i == 0 && segment_ + ahead == begin_.segment) {
          lead_ = result;
        } else {
          write(segment_ + ahead, result);
        }
      }
    }
    if (closing == 0) {
      open_ = op()(open_, sums_of(skipped, size));
    } else {
      segment_ += closing;
      open_ = sums_of(place_of(path_.offset(segment_)), size);
      peek();
    }
    __syncwarp();
  }

  CUPOLA_DEVICE void write(std::uint64_t segment, const sums& result) const {
    if (result.present != 0) return gpu::write_results(job_.columns, segment, result.sum);
    gpu::visit_each<columns>([&](auto i) { detail::write_empty(gpu::at(job_.columns, i), segment); });
  }

  Job& job_;
  stretch_type staged_;
  merge_path<decltype(Job::groups)> path_;
  path_point begin_;
  path_point end_;
  std::uint64_t segment_;   // the one that is open
  std::uint64_t next_end_;  // its end, if the part closes it
  std::uint64_t bad_ = 0;
  sums open_ = sums::none();  // its sums so far
  sums lead_ = sums::none();  // in the first lane, the part's share of the first segment
};

template <class Job, class CountOut>
struct segments_kernel {
  using walk = segment_walk<Job>;
  using limits = block_limits<typename walk::stretch_type, typename walk::sums>;
  static constexpr int threads = limits::warps * warp_size;
  static constexpr int resident = limits::resident;

  Job job;
  CountOut bad_out;
  int rounds;  ///< that a warp stages at a time
  unsigned tiles;
  tile_states<std::uint64_t, typename walk::sums> states{};

  CUPOLA_DEVICE void operator()() {
    const std::uint64_t tile = states.draw_tile();
    const unsigned warps = blockDim.x / warp_size;
    const warp_place at{tile, tile + 1 != tiles, gpu::warp_id(), static_cast<int>(warps)};
    walk part(job, {at.warp, rounds}, tile * warps + static_cast<unsigned>(at.warp), std::uint64_t{tiles} * warps);
    part.run(rounds);

    const auto mine = part.summary();
    const auto prefix = gpu::look_back<limits::warps>(states, at, mine, part.op());
    part.finish(tile == 0 && at.warp == 0 ? walk::sums::none() : prefix.tail);
    if (!at.has_successor && threadIdx.x + 1 == blockDim.x) {
      gpu::check_writes<std::uint64_t>(bad_out);
      detail::write(bad_out, prefix.heads + mine.heads - job.groups.count);
    }
  }
};

/// The launch of that kernel, for at least one segment.
template <class Job, class CountOut>
class segments_plan {
  using kernel = segments_kernel<Job, CountOut>;
  using stretch_type = typename kernel::walk::stretch_type;
  using limits = typename kernel::limits;

 public:
  explicit segments_plan(const decltype(Job::groups)& groups) {
    const std::size_t rounds = rounds_of(groups);
    warps_ = static_cast<int>((std::min<std::size_t>)(rounds, limits::warps));
    if (rounds <= 2 * std::size_t{limits::warps}) {  // a lone tile waits for nobody
      rounds_ = (std::min)(2, limits::rounds_within(limits::shared_bytes, warps_));
      return;
    }
    const tuning tuned = gpu::current_tuning();
    warps_ = (std::min)(8, limits::warps);
    rounds_ = limits::rounds_within(stretch_type::gathers ? 0 : tuned.segment_bytes, warps_);
    // Enough parts to fill the GPU, and more where they would be so long that it empties unevenly.
    const std::size_t long_parts = groups.items * stretch_type::item_bytes / static_cast<std::size_t>(tuned.segment_longest);
    const std::size_t parts = (std::min)(rounds, (std::max)(static_cast<std::size_t>(tuned.warps), long_parts));
    tiles_ = gpu::divide_up(parts, static_cast<std::size_t>(warps_));
  }

  /// Enough for any input of up to this size, on any GPU.
  static scratch_needs most_needs(const decltype(Job::groups)& groups) {
    return tiled_launch<kernel>(rounds_of(groups)).needs();
  }

  scratch_needs needs() const { return tiled_launch<kernel>(tiles_).needs(); }

  void enqueue(workspace& memory, const Job& job, const CountOut& bad_out) const {
    tiled_launch<kernel>(tiles_).enqueue(memory, kernel{job, bad_out, rounds_, static_cast<unsigned>(tiles_)},
                                         warps_, warps_ * stretch_type::bytes(rounds_));
  }

 private:
  /// A part may start up to 15 places into its first round, and its length is rounded up by 16.
  static std::size_t rounds_of(const decltype(Job::groups)& groups) {
    return gpu::divide_up(groups.items + groups.count, (std::max)(stretch_type::round_size - 2 * 16, 32));
  }

  std::size_t tiles_ = 1;
  int warps_;
  int rounds_ = 1;
};

template <class Segments, class Columns>
struct algorithm<segment_reduction<Segments, Columns>> {
  using job_type = segment_reduction<Segments, Columns>;
  template <class CountOut>
  using plan_type = segments_plan<segment_reduction<Segments, scalar_columns_t<Columns>>, CountOut>;

  static scratch_needs most_needs(const job_type& job) {
    return plan_type<no_count>::most_needs(job.groups) + gpu::needs_of_rows(job.groups, job.columns);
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
    gpu::enqueue_rows(memory.stream(), memory.plain(), job.groups, job.columns);
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
