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

/// Calls `visit(slot, place, place of the head before)` for each head of a round, in some lane.
/// Slots number the heads in order, and this lane's start at `slot`.
template <int Items, bool NeedsPrevious, class Visit>
CUPOLA_DEVICE void for_each_head(unsigned heads, int slot, bool is_dense, Visit visit) {
  const int lane = lane_id();
  int previous = 0;
  if constexpr (NeedsPrevious) {
    const unsigned earlier = __ballot_sync(whole_warp, heads != 0) & lanes_below();
    previous = detail::shuffle(whole_warp, lane * Items + detail::highest_bit(heads), detail::highest_bit(earlier | 1));
  }
  if (!is_dense) {
    // With few heads in each lane, the lanes' slots are close enough to write side by side.
#pragma unroll 1
    for (; heads != 0; heads &= heads - 1) {
      const int place = lane * Items + __ffs(static_cast<int>(heads)) - 1;
      visit(slot++, place, previous);
      previous = place;
    }
    return;
  }
  // With many, the warp takes one lane's items at a time.
#pragma unroll 4
  for (int owner = 0; owner < warp_size; ++owner) {
    const unsigned its_heads = detail::shuffle(whole_warp, heads, owner);
    const unsigned earlier = its_heads & lanes_below();
    const int its_slot = detail::shuffle(whole_warp, slot, owner);
    const int its_previous = NeedsPrevious ? detail::shuffle(whole_warp, previous, owner) : 0;
    if ((its_heads & this_lane()) == 0) continue;
    visit(its_slot + __popc(earlier), owner * Items + lane,
          earlier != 0 ? owner * Items + detail::highest_bit(earlier) : its_previous);
  }
}

template <class CountOut>
struct write_runs {
  template <class Column>
  using result = round_sum_t<Column>;

  CountOut count_out;
  int dense; //KNOB

  /// Leaves the sums between heads in shared memory, and returns the round's tail.
  template <class Job, class Stretch>
  static CUPOLA_DEVICE auto sum_up(Job& job, const Stretch& staged, int round, unsigned heads) {
    staged.sum_between_heads(job.columns, round, heads);
    const int from = Stretch::counts ? gpu::last_head<Stretch::items>(heads) : 0;
    return staged.sums_between(round, from, Stretch::round_size);
  }

  /// A head writes its own key, and the result of the run that it ends.
  template <class Job, class Stretch, class Sums>
  CUPOLA_DEVICE void write(Job& job, const Stretch& staged, const stretch_of_runs<Sums>& mine) const {
    constexpr int items = Stretch::items;
    using key = typename Stretch::key_type;
    gpu::check_writes<key>(job.keys_out);
    gpu::check_writes<std::uint64_t>(count_out);
    if (!mine.has_heads && !mine.ends_input) return;

    join_columns<decltype(job.columns)> op{job.columns};
    std::uint64_t runs = mine.prefix.heads;
    Sums carry = mine.prefix.tail;
    Stretch::for_each_round(mine.size, [&](int round, int size) {
      unsigned heads = staged.heads(round);
      if (size != Stretch::round_size) heads &= gpu::items_before<items>(size);

      // The first head ends the run that reaches into the round.
      const int first = gpu::first_head<items>(heads, size);
      if (first != 0) carry = op(carry, staged.sums_between(round, 0, first));
      if (first == size) return;
      if (lane_id() == 0 && runs != 0) gpu::write_results(job.columns, runs - 1, carry);

      const int up_to_lane = detail::scan_warp(__popc(heads), [](int a, int b) { return a + b; });
      const int count = detail::shuffle(whole_warp, up_to_lane, warp_size - 1);
      const auto keys_out = detail::advanced(job.keys_out, runs);
      auto columns = gpu::with_outputs_at(job.columns, runs);
      gpu::for_each_head<items, Stretch::counts>(
          heads, up_to_lane - __popc(heads), count > dense, [&](int slot, int place, int previous) {
            detail::write(detail::advanced(keys_out, slot), key(staged.keys(round)[place]));
            if (slot != 0) gpu::write_results(columns, slot - 1, staged.sums_between(round, previous, place));
          });
      carry = staged.sums_between(round, Stretch::counts ? gpu::last_head<items>(heads) : 0, size);
      runs += static_cast<unsigned>(count);
    });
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
    plan.enqueue(memory, {job.groups, gpu::scalar_columns(job.columns), job.keys_out}, {count_out, knobs.dense});
    gpu::enqueue_rows(memory.stream(), memory.plain(), job.groups, job.columns);
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
