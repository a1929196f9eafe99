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

struct write_running_sums {
  /// Numbers are converted before they are staged, so that they can leave in whole pieces.
  template <class Column, class Out = typename Column::out_type>
  using stored = std::conditional_t<stores_numbers<Out>, value_t<Out>, typename Column::sum_type>;
  template <class Column>
  using result = stored<Column>;

  template <class Column>
  using sum_of = typename Column::sum_type;

  /// Adds a round to the aggregate of those before it.
  template <class Job, class Stretch, class Keys, class Aggregate>
  static CUPOLA_DEVICE void sum_up(Job& job, const Stretch& staged, int round, const Keys& /*keys*/, unsigned heads, Aggregate& so_far) {
    const Aggregate next{
        detail::sum_warp(static_cast<unsigned>(__popc(heads))), gpu::make_each<decltype(job.columns)>([&](auto i) {
          const auto values = staged.template values_of_lane<sum_of>(i, round);
          return detail::shuffle(whole_warp, values.tail_up_to_lane(heads, gpu::at(job.columns, i).op), warp_size - 1);
        })};
    join_columns<decltype(job.columns)> op{job.columns};
    so_far = round == 0 ? next : gpu::append(so_far, next, op);
  }

  template <class Job, class Stretch, class Sums>
  CUPOLA_DEVICE void write(Job& job, const Stretch& staged, const stretch_of_runs<Sums>& mine) const {
    constexpr int items = Stretch::items;
    constexpr int round_size = Stretch::round_size;
    const std::integral_constant<std::size_t, 0> only;
    auto& column = gpu::at(job.columns, only);
    using column_type = std::decay_t<decltype(column)>;
    using sum = typename column_type::sum_type;
    using written = result<column_type>;
    gpu::check_writes<sum>(column.out);

    sum carry = gpu::at(mine.prefix.tail, only);
    Stretch::for_each_round(mine.size, [&](int round, int size) {
      const unsigned heads = staged.heads(round);
      const unsigned with_heads = __ballot_sync(whole_warp, heads != 0);
      const auto values = staged.template values_of_lane<sum_of>(only, round);

      // What comes before the lane.
      sum before = detail::shuffle_up(
          values.tail_up_to_lane(heads, column.op), 1);
      if ((with_heads & lanes_below()) == 0) {
        before = lane_id() == 0 ? carry : gpu::join(column.op, carry, before);
      }

      raw_array<written, items> results;
      const sum first = (heads & 1) != 0 ? values.first() : gpu::join(column.op, before, values.first());
      const sum last = values.walk(first, heads, column.op, [&](int i, const sum& after) {
        if constexpr (column_type::has_init) {
          const bool is_head = (heads >> i & 1) != 0;
          results.put(i, gpu::as_sum<written>(is_head ? column.init : gpu::join(column.op, column.init, before)));
          before = after;
        } else {
          results.put(i, gpu::as_sum<written>(after));
        }
      });
      carry = detail::shuffle(whole_warp, last, warp_size - 1);

      __syncwarp();
      gpu::store_array(staged.results(only, round) + lane_id() * items, results);
      __syncwarp();
      gpu::unstage<items>(staged.results(only, round),
                          detail::advanced(column.out, mine.first + static_cast<unsigned>(round * round_size)),
                          size);
    });
  }
};

template <class Runs, class Columns>
struct algorithm<run_scan<Runs, Columns>> {
  using job_type = run_scan<Runs, Columns>;
  using plan_type = runs_plan<job_type, write_running_sums>;

  static scratch_needs most_needs(const job_type& job) { return plan_type::most_needs(job.groups.size); }

  static void enqueue(workspace& memory, const job_type& job, no_count /*count_out*/) {
    if (job.groups.size == 0) return;
    const plan_type plan(job.groups.size);
    memory.reserve(plan.needs());
    plan.enqueue(memory, job, {});
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
