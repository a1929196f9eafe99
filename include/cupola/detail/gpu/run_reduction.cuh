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

/// Each head of a stretch has a slot in shared memory, for its key and for the sums of the run that
/// it ends. The slots are filled before the look-back, and leave side by side after it.
template <class CountOut>
struct write_runs {
  template <class Column>
  using result = round_sum_t<Column>;

  CountOut count_out;

  /// Fills the slots of a round, and adds it to the aggregate of those before it.
  template <class Job, class Stretch, class Keys, class Aggregate>
  static CUPOLA_DEVICE void sum_up(Job& job, const Stretch& staged, int round, const Keys& keys, unsigned heads, Aggregate& so_far) {
    const bool has_heads = __any_sync(whole_warp, heads != 0) != 0;
    const unsigned slot = has_heads ? take_slots(heads, so_far.heads) : 0;
    auto* const key_slots = staged.keys(0) + slot;
    const auto keep_key = [&](int item, unsigned at) { detail::construct(key_slots + at, keys[item]); };
    // The walk of a first column takes the keys along, since it tests the same bits.
    if (Stretch::has_no_values && has_heads) {
      __syncwarp();
      unsigned at = 0;
#pragma unroll
      for (int i = 0; i < Stretch::items; ++i) {
        if ((heads >> i & 1) != 0) keep_key(i, at++);
      }
    }
    so_far.tail = gpu::make_each<decltype(job.columns)>([&](auto i) {
      auto& column = gpu::at(job.columns, i);
      using column_type = std::decay_t<decltype(column)>;
      const auto& carry = gpu::at(so_far.tail, i);
      using sum = typename column_type::sum_type;
      if constexpr (column_type::counts) {
        return has_heads ? gpu::as_sum<sum>(Stretch::round_size - gpu::last_head<Stretch::items>(heads))
                         : gpu::join(column.op, carry, gpu::as_sum<sum>(int{Stretch::round_size}));
      } else {
        return gpu::as_sum<sum>(gpu::sum_into_slots(staged.template values_of_lane<round_sum_t>(i, round), heads, column.op, round != 0,
                                                    gpu::as_sum<result<column_type>>(carry), staged.results(i, 0) + slot, [&](int item, unsigned at) {
                                                      if (decltype(i)::value == 0) keep_key(item, at);
                                                    }));
      }
    });
  }

  template <class Job, class Stretch, class Sums>
  CUPOLA_DEVICE void write(Job& job, const Stretch& staged, const stretch_of_runs<Sums>& mine) const {
    using key = typename Stretch::key_type;
    gpu::check_writes<key>(job.keys_out);
    gpu::check_writes<std::uint64_t>(count_out);
    if (mine.own.heads == 0 && !mine.ends_input) return;

    // The first place past the end of the input ends the last run, but begins none.
    const int padding = mine.ends_input ? Stretch::round_size - 1 - (mine.size - 1) % Stretch::round_size : 0;
    const int begun = static_cast<int>(mine.own.heads) - padding;
    const int ended = begun + (padding != 0 ? 1 : 0);
    const std::uint64_t runs = mine.prefix.heads;
    const auto keys_out = detail::advanced(job.keys_out, runs);
    auto columns = gpu::with_outputs_at(job.columns, runs);
    join_columns<decltype(job.columns)> op{job.columns};
    const auto write_key = [&](int slot) { detail::write(detail::advanced(keys_out, slot), key(staged.keys(0)[slot])); };

    if constexpr (Stretch::counts) {
      for_each_slot(begun, write_key);
      list_places(staged, mine.size);
      for_each_slot(ended - 1, [&](int slot) { gpu::write_results(columns, slot, sums_in<Sums>(staged, slot + 1)); });
    } else {
      for_each_slot(ended - 1, [&](int slot) {
        const Sums sums = sums_in<Sums>(staged, slot + 1);
        write_key(slot);
        gpu::write_results(columns, slot, sums);
      });
    }
    if (lane_id() != 0) return;
    if (!Stretch::counts && begun != 0 && padding == 0) write_key(begun - 1);

    // The first head ends the run that reaches into the stretch.
    if (ended != 0 && runs != 0) {
      const bool has_lead = (staged.heads(0) & 1) == 0;
      gpu::write_results(job.columns, runs - 1, has_lead ? op(mine.prefix.tail, sums_in<Sums>(staged, 0)) : mine.prefix.tail);
    }
    if (!mine.ends_input) return;
    const std::uint64_t total = runs + static_cast<unsigned>(begun);
    if (padding == 0) gpu::write_results(job.columns, total - 1, gpu::append(mine.prefix, mine.own, op).tail);
    detail::write(count_out, std::uint64_t{total});
  }

 private:
  /// Returns this lane's first slot in a round, given the `count` before the round, and updates that.
  static CUPOLA_DEVICE unsigned take_slots(unsigned heads, unsigned& count) {
    const auto mine = static_cast<unsigned>(__popc(heads));
    const unsigned end = count + detail::scan_warp(mine, [](unsigned a, unsigned b) { return a + b; });
    count = detail::shuffle(whole_warp, end, warp_size - 1);
    return end - mine;
  }

  template <class Visit>
  static CUPOLA_DEVICE void for_each_slot(int count, Visit visit) {
#pragma unroll 2
    for (int slot = lane_id(); slot < count; slot += warp_size) visit(slot);
  }

  template <class Stretch>
  static CUPOLA_DEVICE void list_places(const Stretch& staged, int size) {
    __syncwarp();
    unsigned count = 0;
    Stretch::for_each_round(size, [&](int round, int /*size*/) {
      unsigned heads = staged.heads(round);
      std::uint16_t* next = staged.places() + take_slots(heads, count) + __popc(heads);
      const int first = round * Stretch::round_size + lane_id() * Stretch::items;
      while (heads != 0) {
        const int last = detail::highest_bit(heads);
        *--next = static_cast<std::uint16_t>(first + last);
        heads ^= 1U << last;
      }
    });
    __syncwarp();
  }

  template <class Sums, class Stretch>
  static CUPOLA_DEVICE Sums sums_in(const Stretch& staged, int slot) {
    if constexpr (Stretch::counts) {
      const int length = staged.places()[slot] - (slot != 0 ? staged.places()[slot - 1] : 0);
      return gpu::make_each<Sums>([&](auto i) {
        return gpu::as_sum<std::decay_t<decltype(gpu::at(std::declval<Sums&>(), i))>>(length);
      });
    } else {
      return staged.sums_at(slot);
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
