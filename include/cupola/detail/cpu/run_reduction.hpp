#pragma once

// reduce_by_key and run_length_encode on the CPU. seq.hpp and par.hpp explain the members.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/cpu/reduction.hpp>
#include <cupola/detail/cpu/runs.hpp>

#include <cstddef>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Job>
class run_reducer {
  using columns_type = decltype(Job::columns);
  using key_type = typename decltype(Job::groups)::key_type;

  static auto key_column(const Job& job) {
    return cpu::plain_column<key_type>(job.groups.keys, job.keys_out);
  }
  using key_column_type = decltype(key_column(std::declval<Job>()));

  template <bool Shared>
  struct aggregate {
    std::size_t runs = 0;  ///< that begin in the chunk
    output<key_column_type, Shared> keys;
    chunk_sums<columns_type, Shared> sums;

    std::size_t heap_bytes() const { return keys.heap_bytes() + sums.heap_bytes(); }
  };

 public:
  static constexpr bool has_second_pass = false;

  explicit run_reducer(const Job& job)
      : job_(job), chunks_(job.groups.size, sizeof(key_type), job.columns) {}

  const chunking& chunks() const { return chunks_; }

  run_reducer strip(range elements) const {
    run_reducer part = *this;
    cpu::narrow_to_strip(detail::get<0>(part.job_.columns), elements);
    part.writes_keys_ = elements.first == 0;
    return part;
  }

  void run_next(std::size_t chunk) {
    chunk_runs<Job> runs(job_, chunks_[chunk]);
    auto part = reduce<false>(job_, runs, runs_);
    join(part);
  }

  template <class LookBack>
  auto run_early(std::size_t chunk, LookBack& predecessors) const {
    Job job = job_;  // so that threads share no function object
    const range items = chunks_[chunk];
    chunk_runs<Job> runs(job, items);
    const std::size_t prefix = predecessors.prefix(
        chunk, runs.count(), 2 * items.size(),
        [&](std::size_t other) { return chunk_runs<Job>(job, chunks_[other]).count(); });
    constexpr bool holds_back = writes_to_proxy<key_column_type> || any_proxy<columns_type>;
    return reduce<holds_back>(job, runs, runs_ + prefix);
  }

  template <bool Shared>
  void join(aggregate<Shared>& part) {
    auto keys = key_column(job_);
    part.keys.flush(keys);
    part.sums.join(job_.columns, carry_);
    runs_ += part.runs;
  }

  /// Returns the number of runs.
  std::size_t finish() {
    if (runs_ != 0) carry_.write(job_.columns, runs_ - 1);
    return runs_;
  }

 private:
  /// `prefix` is the number of runs that begin before the chunk. This is not inlined, so that `seq`
  /// and `par` run the same machine code: in a second copy, the compiler might contract an
  /// operator's multiplies and adds into FMAs differently.
  template <bool Shared>
  CUPOLA_NOINLINE aggregate<Shared> reduce(Job& job, chunk_runs<Job>& runs,
                                           std::size_t prefix) const {
    const std::size_t limit = job.groups.size;
    aggregate<Shared> part;
    auto keys = key_column(job);
    const auto copy_keys = [&](const auto batch) {
      const auto first = detail::advanced(keys.values, batch.first);
      const auto write = part.keys.writer(keys, prefix + part.runs);
      const std::size_t count = writes_keys_ ? batch.count : 0;
      CUPOLA_UNROLL(4)
      for (std::size_t i = 0; i < count; ++i) {
        write(i, static_cast<const key_type&>(*detail::advanced(first, batch[i])));
      }
      part.runs += batch.count;
    };
    runs.visit([&](range items) { part.sums.add(job.columns, items, limit); },
               [&] { part.sums.end_group(job.columns, prefix + part.runs - 1); },
               [&](const auto& batch) {
                 part.sums.reduce(job.columns, prefix + part.runs, batch, limit);
                 cpu::with_fixed_length<1>(batch, copy_keys);
               },
               [&]([[maybe_unused]] std::size_t head) { copy_keys(fixed_batch<1>{head, 1, {}}); });
    return part;
  }

  Job job_;
  chunking chunks_;
  bool writes_keys_ = true;  ///< of several strips, only the first does
  std::size_t runs_ = 0;
  carry<columns_type> carry_;
};

template <class Where, class... Parts>
std::size_t run(Where /*where*/, const run_reduction<Parts...>& job) {
  return cpu::run_by_chunks_or_strips<Where>(run_reducer(job), job.columns);
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
