#pragma once

// reduce_by_key and run_length_encode: a key and a result for each run.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/gpu/rows.cuh>
#include <cupola/detail/gpu/runs.cuh>

#include <cstddef>
#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// Lists the places of a round's heads in order, and returns their number.
template <int Items>
CUPOLA_DEVICE int list_heads(unsigned heads, std::uint16_t* places) {
  const int mine = __popc(heads);
  const int up_to_lane = detail::scan_warp(mine, [](int a, int b) { return a + b; });
  for (std::uint16_t* next = places + up_to_lane; heads != 0;) {
    const int last = detail::highest_bit(heads);
    *--next = static_cast<std::uint16_t>(lane_id() * Items + last);
    heads ^= 1U << last;
  }
  __syncwarp();
  return detail::shuffle(whole_warp, up_to_lane, warp_size - 1);
}

template <class CountOut>
struct write_runs {
  template <class Column>
  using result = round_sum_t<Column>;

  CountOut count_out;

  /// A head writes its own key, and the result of the run that it ends.
  template <class Job, class Stretch, class Sums>
  CUPOLA_DEVICE void write(Job& job, const Stretch& staged, const stretch_of_runs<Sums>& mine) const {
    constexpr int round_size = Stretch::round_size;
    using key = typename Stretch::key_type;
    gpu::check_writes<key>(job.keys_out);
    gpu::check_writes<std::uint64_t>(count_out);
    join_columns<decltype(job.columns)> op{job.columns};
    std::uint64_t runs = mine.prefix.heads;
    Sums carry = mine.prefix.tail;
    const int end = mine.ends_input ? mine.size : mine.rounds_with_heads * round_size;
    std::uint16_t* const places = staged.places();
#pragma unroll 1
    for (int round = 0; round * round_size < end; ++round) {
      const int size = (::min)(round_size, mine.size - round * round_size);
      const unsigned heads = staged.heads(round);
      const int count = gpu::list_heads<Stretch::items>(heads & gpu::items_before<Stretch::items>(size), places);
      staged.sum_between_heads(job.columns, round, heads);

#pragma unroll 2
      for (int i = lane_id(); i < count; i += warp_size) {
        const int place = places[i];
        const std::uint64_t run = runs + static_cast<unsigned>(i);
        detail::write(detail::advanced(job.keys_out, run), key(staged.keys(round)[place]));
        Sums sums = staged.sums_between(i != 0 ? places[i - 1] : 0, (::max)(place, 1));
        if (i == 0) sums = place != 0 ? op(carry, sums) : carry;
        if (run != 0) gpu::write_results(job.columns, run - 1, sums);
      }
      const Sums tail = staged.sums_between(count != 0 ? places[count - 1] : 0, size);
      carry = count != 0 ? tail : op(carry, tail);
      runs += static_cast<unsigned>(count);
      __syncwarp();
    }
    if (mine.ends_input && lane_id() == 0) {
      gpu::write_results(job.columns, runs - 1, carry);
      detail::write(count_out, std::uint64_t{runs});
    }
  }
};

template <class Job, class CountOut>
using run_reduction_plan = runs_plan<decltype(gpu::without_rows(std::declval<Job>())), write_runs<CountOut>>;

template <class Runs, class Columns, class KeysOut>
CUPOLA_HIDDEN std::size_t scratch_size(const run_reduction<Runs, Columns, KeysOut>& job) {
  using plan = run_reduction_plan<decltype(job), std::uint64_t*>;
  return (plan::most_needs(job.groups.size) + gpu::needs_of_rows(job)).size();
}

template <class Runs, class Columns, class KeysOut, class CountOut>
CUPOLA_HIDDEN void enqueue(const call& on, const run_reduction<Runs, Columns, KeysOut>& job,
                           const CountOut& count_out) {
  if (job.groups.size == 0) return gpu::enqueue_zero(on, count_out);
  const run_reduction_plan<decltype(job), CountOut> plan(job.groups.size);
  workspace memory(on, plan.needs() + gpu::needs_of_rows(job));
  plan.enqueue(memory, gpu::without_rows(job), {count_out});
  gpu::enqueue_rows(memory, job);
}

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
