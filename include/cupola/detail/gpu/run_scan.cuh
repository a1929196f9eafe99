#pragma once

// The scans: a running sum for each item.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/gpu/runs.cuh>

#include <cstddef>
#include <type_traits>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

struct write_running_sums {
  /// Numbers are converted before they are staged, so that they can leave in whole pieces.
  template <class Column>
  using result = std::conditional_t<stores_numbers<typename Column::out_type>,
                                    value_t<typename Column::out_type>, typename Column::sum_type>;

  template <class Staged>
  struct pass {
    using only = std::integral_constant<std::size_t, 0>;
    using column_type = typename Staged::stretch_type::template column_at<only>;
    using sum = typename column_type::sum_type;
    using sums = typename Staged::sums;
    static constexpr int items = Staged::stretch_type::items;

    const write_running_sums& output;  // empty, but the kernel gives every pass its output
    const Staged& mine;
    sum up_to_lane = maybe<sum>::none().sum;

    CUPOLA_DEVICE aggregate<unsigned, sums> sum_up() {
      up_to_lane = values().scan(mine.heads, column().op, [](auto... /*unused*/) {});
      return {mine.heads.lanes() != 0 ? 1U : 0U,
              {{{detail::shuffle(whole_warp, up_to_lane, warp_size - 1)}}}};
    }

    CUPOLA_DEVICE void meanwhile() const {}

    CUPOLA_DEVICE void write(const aggregate<std::uint64_t, sums>& prefix) {
      gpu::check_writes<sum>(column().out);
      const sum& carry = gpu::at(prefix.tail, only{});
      sum before = detail::shuffle_up(up_to_lane, 1);
      if ((mine.heads.lanes() & lanes_below()) == 0)
        before = lane_id() == 0 ? carry : gpu::join(column().op, carry, before);

      raw_array<result<column_type>, items> results;
      const auto keep = [&](int i, [[maybe_unused]] bool is_head,
                            [[maybe_unused]] const sum& without, [[maybe_unused]] const sum& with) {
        if constexpr (column_type::has_init) {
          results.put(
              i, gpu::as_sum<result<column_type>>(
                     is_head ? column().init : gpu::join(column().op, column().init, without)));
        } else {
          results.put(i, gpu::as_sum<result<column_type>>(with));
        }
      };
      const auto of_lane = values();
      const sum first =
          mine.heads.at_start() ? of_lane.first() : gpu::join(column().op, before, of_lane.first());
      keep(0, mine.heads.at_start(), before, first);
      of_lane.walk(first, mine.heads, column().op, keep);

      auto* const staged = mine.stretch.results(only{});
      __syncwarp();
      gpu::store_array(staged + lane_id() * items, results);
      __syncwarp();
      gpu::unstage<items>(staged, detail::advanced(column().out, mine.first), mine.size);
    }

    CUPOLA_DEVICE column_type& column() const { return gpu::at(mine.job.columns, only{}); }
    CUPOLA_DEVICE auto values() const { return mine.stretch.template values_of_lane<sum>(only{}); }
  };
};

template <class Runs, class Columns>
struct algorithm<run_scan<Runs, Columns>> {
  using job_type = run_scan<Runs, Columns>;
  using plan_type = runs_plan<job_type, write_running_sums>;

  static scratch_needs most_needs(const job_type& job) {
    return plan_type::most_needs(job.groups.size);
  }

  static void enqueue(workspace& memory, const job_type& job, no_count /*count_out*/) {
    if (job.groups.size == 0) return;
    const plan_type plan(job.groups.size);
    memory.reserve(plan.needs());
    plan.enqueue(memory, job, {});
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
