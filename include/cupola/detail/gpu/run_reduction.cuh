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
inline namespace CUPOLA_LINKAGE {

/// Gives each head of a stretch an entry in shared memory, for its key and for the sums of the run
/// that it ends. The first entry lacks what came before the stretch.
template <class Staged>
class run_list {
 public:
  using stretch_type = typename Staged::stretch_type;
  using sums = typename Staged::sums;
  using key = typename stretch_type::key_type;

  CUPOLA_DEVICE explicit run_list(const Staged& mine) : mine_(mine) {
    const int up_to_lane = detail::inclusive_sum(mine.heads.count());
    entry_ = up_to_lane - mine.heads.count();
    count_ = detail::shuffle(whole_warp, up_to_lane, warp_size - 1);
  }

  CUPOLA_DEVICE int count() const { return count_; }

  /// Returns the tail of the stretch.
  CUPOLA_DEVICE sums fill_sums() const {
    return gpu::make_each<sums>([&](auto i) {
      using sum = typename stretch_type::template column_at<decltype(i)>::sum_type;
      if constexpr (stretch_type::counts) {
        const int last = mine_.heads.bits != 0 ? lane_id() * items + mine_.heads.last() : 0;
        return gpu::as_sum<sum>(stretch_type::size - detail::max_warp(last));
      } else {
        return gpu::as_sum<sum>(fill_column(mine_.stretch.results(i) + entry_, i));
      }
    });
  }

  CUPOLA_DEVICE void fill_keys() const {
    if (count_ == 0) return;
    const lane_items<key, items> keys(mine_.stretch.keys());
    __syncwarp();
    key* next = mine_.stretch.keys() + entry_;
    mine_.heads.for_each_item([&](int i, bool is_head) {
      if (is_head) detail::construct(next++, keys[i]);
    });
  }

  /// Lists the heads' positions, whose differences are the run lengths. They overwrite the keys.
  CUPOLA_DEVICE void fill_positions() const {
    __syncwarp();
    std::uint16_t* next = positions() + entry_;
    const auto bits = mine_.heads.bits & mine_.heads.before(mine_.size + 1);
#pragma unroll
    for (int part = 0; part < items; part += 32) {
      for (auto left = static_cast<unsigned>(bits >> part); left != 0; left &= left - 1) {
        *next++ = static_cast<std::uint16_t>(lane_id() * items + part +
                                             __ffs(static_cast<int>(left)) - 1);
      }
    }
    __syncwarp();
  }

  CUPOLA_DEVICE key key_in(int entry) const { return mine_.stretch.keys()[entry]; }

  CUPOLA_DEVICE sums sums_in(int entry) const {
    if constexpr (stretch_type::counts) {
      using sum = typename stretch_type::template column_at<
          std::integral_constant<std::size_t, 0>>::sum_type;
      return {{{gpu::as_sum<sum>(positions()[entry] - (entry != 0 ? positions()[entry - 1] : 0))}}};
    } else {
      return mine_.stretch.sums_at(entry);
    }
  }

 private:
  static constexpr int items = stretch_type::items;

  CUPOLA_DEVICE std::uint16_t* positions() const {
    return reinterpret_cast<std::uint16_t*>(mine_.stretch.keys());
  }

  template <class Sum, class Index>
  CUPOLA_DEVICE Sum fill_column(Sum* entries, Index index) const {
    auto& op = gpu::at(mine_.job.columns, index).op;
    Sum* next = entries + (mine_.heads.at_start() ? 1 : 0);
    const Sum up_to_lane = mine_.stretch.template values_of_lane<Sum>(index).scan(
        mine_.heads, op, [&](int /*i*/, bool is_head, const Sum& before, const Sum& /*after*/) {
          if (is_head) detail::construct(next++, before);
        });
    // The sum that the lane's first head ends still lacks what came before the lane.
    const Sum before = detail::shuffle_up(up_to_lane, 1);
    if (mine_.heads.bits != 0 && lane_id() != 0) {
      detail::construct(entries,
                        mine_.heads.at_start() ? before : gpu::join(op, before, Sum(*entries)));
    }
    return detail::shuffle(whole_warp, up_to_lane, warp_size - 1);
  }

  const Staged& mine_;
  int entry_;  // this lane's first
  int count_;
};

template <class CountOut>
struct write_runs {
  template <class Column>
  using result = local_sum_t<Column>;

  CountOut count_out;

  template <class Staged>
  struct pass {
    using stretch_type = typename Staged::stretch_type;
    using sums = typename Staged::sums;

    const write_runs& output;
    const Staged& mine;
    run_list<Staged> entries{mine};
    aggregate<unsigned, sums> own{static_cast<unsigned>(entries.count()), entries.fill_sums()};

    CUPOLA_DEVICE aggregate<unsigned, sums> sum_up() const { return own; }
    CUPOLA_DEVICE void meanwhile() const { entries.fill_keys(); }

    CUPOLA_DEVICE void write(const aggregate<std::uint64_t, sums>& prefix) const {
      gpu::check_writes<typename stretch_type::key_type>(mine.job.keys_out);
      gpu::check_writes<std::uint64_t>(output.count_out);
      if (own.heads == 0 && !mine.ends_input) return;

      // The first position past the end of the input ends the last run, but begins none.
      const bool is_padded = mine.size != stretch_type::size;
      const int begun = entries.count() - (stretch_type::size - mine.size);
      const int ended = begun + (is_padded ? 1 : 0);
      const auto keys_out = detail::advanced(mine.job.keys_out, prefix.heads);
      auto columns = gpu::with_outputs_at(mine.job.columns, prefix.heads);
      const auto write_key = [&](int entry) {
        detail::write(detail::advanced(keys_out, entry), entries.key_in(entry));
      };
      if constexpr (stretch_type::counts) {
        for_each_entry(begun, write_key);
        entries.fill_positions();
        for_each_entry(ended - 1, [&](int entry) {
          gpu::write_results(columns, entry, entries.sums_in(entry + 1));
        });
      } else {
        for_each_entry(begun, [&](int entry) {
          const sums results = entries.sums_in((::min)(entry + 1, ended - 1));
          write_key(entry);
          if (entry + 1 < ended) gpu::write_results(columns, entry, results);
        });
      }
      if (lane_id() != 0) return;

      // The first head ends the run that reaches into the stretch.
      join_columns<decltype(mine.job.columns)> op{mine.job.columns};
      if (ended != 0 && prefix.heads != 0) {
        gpu::write_results(
            mine.job.columns, prefix.heads - 1,
            mine.heads.at_start() ? prefix.tail : op(prefix.tail, entries.sums_in(0)));
      }
      if (!mine.ends_input) return;
      const std::uint64_t runs = prefix.heads + static_cast<unsigned>(begun);
      if (!is_padded)
        gpu::write_results(mine.job.columns, runs - 1, gpu::append(prefix, own, op).tail);
      detail::write(output.count_out, std::uint64_t{runs});
    }

    template <class Visit>
    static CUPOLA_DEVICE void for_each_entry(int count, Visit visit) {
#pragma unroll 1
      for (int entry = lane_id(); entry < count; entry += warp_size) visit(entry);
    }
  };
};

template <class Runs, class Columns, class KeysOut>
struct algorithm<run_reduction<Runs, Columns, KeysOut>> {
  using job_type = run_reduction<Runs, Columns, KeysOut>;
  template <class CountOut>
  using plan_type =
      runs_plan<run_reduction<Runs, scalar_columns_t<Columns>, KeysOut>, write_runs<CountOut>>;

  static scratch_needs most_needs(const job_type& job) {
    return plan_type<no_count>::most_needs(job.groups.size) +
           gpu::needs_of_rows(job.groups, job.columns);
  }

  template <class CountOut>
  static void enqueue(workspace& memory, const job_type& job, const CountOut& count_out) {
    if (job.groups.size == 0) return gpu::enqueue_zero(memory, count_out);
    const plan_type<CountOut> plan(job.groups.size);
    memory.reserve(plan.needs() + gpu::needs_of_rows(job.groups, job.columns));
    plan.enqueue(memory, {job.groups, gpu::scalar_columns(job.columns), job.keys_out}, {count_out});
    gpu::enqueue_rows(memory, memory.plain(), job.groups, job.columns);
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
