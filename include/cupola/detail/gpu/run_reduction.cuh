#pragma once

// reduce_by_key and run_length_encode: a key and a result for each run.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/gpu/rows.cuh>
#include <cupola/detail/gpu/runs.cuh>

#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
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

      // The first head ends the run that reaches into the round.
      const int first = count != 0 ? places[0] : size;
      if (first != 0) carry = op(carry, staged.sums_between(0, first));
      if (count == 0) continue;
      if (lane_id() == 0 && runs != 0) gpu::write_results(job.columns, runs - 1, carry);

      const auto keys_out = detail::advanced(job.keys_out, runs);
      auto columns = gpu::with_outputs_at(job.columns, runs);
#pragma unroll 2
      for (int i = lane_id(); i < count; i += warp_size) {
        const int place = places[i];
        detail::write(detail::advanced(keys_out, i), key(staged.keys(round)[place]));
        if (i + 1 < count) gpu::write_results(columns, i, staged.sums_between(place, places[i + 1]));
      }
      carry = staged.sums_between(places[count - 1], size);
      runs += static_cast<unsigned>(count);
      __syncwarp();
    }
    if (mine.ends_input && lane_id() == 0) {
      gpu::write_results(job.columns, runs - 1, carry);
      detail::write(count_out, std::uint64_t{runs});
    }
  }
};

template <class Runs, class Columns, class KeysOut>
struct algorithm<run_reduction<Runs, Columns, KeysOut>> {
  using job_type = run_reduction<Runs, Columns, KeysOut>;
  template <class CountOut>
  using plan_type = runs_plan<run_reduction<Runs, scalar_columns_t<Columns>, KeysOut>, write_runs<CountOut>>;

  static scratch_needs most_needs(const job_type& job) {
    return plan_type<no_count>::most_needs(job.groups.size) + gpu::needs_of_rows(job.groups, job.columns);
  }

  template <class CountOut>
  static void enqueue(workspace& memory, const job_type& job, const CountOut& count_out) {
    if (job.groups.size == 0) return gpu::enqueue_zero(memory, count_out);
    const plan_type<CountOut> plan(job.groups.size);
    memory.reserve(plan.needs() + gpu::needs_of_rows(job.groups, job.columns));
    plan.enqueue(memory, {job.groups, gpu::scalar_columns(job.columns), job.keys_out}, {count_out});
    gpu::enqueue_rows(memory.stream(), memory.plain(), job.groups, job.columns);
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
