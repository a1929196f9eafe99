#pragma once

// The scans on the CPU. seq.hpp and par.hpp explain the members.
//
// A chunk's lead is the items before its first head. Only the lead needs the carry, so it is
// scanned last. A chunk with no head is all lead, and is summed first to give the next its carry.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/cpu/output.hpp>
#include <cupola/detail/cpu/running_sum.hpp>
#include <cupola/detail/cpu/runs.hpp>
#include <cupola/detail/cpu/seq.hpp>

#include <cstddef>
#include <iterator>
#include <optional>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// Wraps a move iterator and copies instead, for values that will be read a second time.
template <class Values>
struct copying {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = value_t<Values>;
  using difference_type = difference_t<Values>;
  using pointer = void;
  using reference = const value_type&;

  Values at;

  reference operator*() const {
    auto&& value = *at;
    return value;
  }
  copying& operator++() { return ++at, *this; }
  copying operator+(difference_type count) const { return {at + count}; }
};

template <class Job>
class run_scanner {
  using column_type = std::decay_t<decltype(detail::get<0>(std::declval<Job&>().columns))>;
  using sum_type = typename column_type::sum_type;

  static auto target_of(const Job& job) {
    const column_type& column = detail::get<0>(job.columns);
    return cpu::plain_column<sum_type>(column.values, column.out);
  }
  using target_type = decltype(target_of(std::declval<Job>()));

  template <bool Shared>
  struct aggregate {
    range lead;
    bool has_head = false;
    std::optional<sum_type> tail;   ///< the sum of the last run's items in the chunk
    std::optional<sum_type> carry;  ///< what the lead starts from, once that is known
    output<target_type, Shared> out;

    std::size_t heap_bytes() const { return out.heap_bytes(); }
  };

 public:
  static constexpr bool has_second_pass = !writes_to_proxy<target_type>;

  explicit run_scanner(const Job& job)
      : job_(job),
        chunks_(job.groups.size, sizeof(typename decltype(job.groups)::key_type), job.columns) {}

  const chunking& chunks() const { return chunks_; }

  void run_next(std::size_t chunk) {
    auto part = scan_from_first_head<false>(job_, chunks_[chunk]);
    // Integer sums are exact, so one pass can both scan the chunk and give the carry. Other sums
    // must get their carry as `par` does.
    if (is_integer<sum_type> && !part.has_head) {
      carry_ = continue_run(job_, part.out, std::move(carry_).value(), part.lead);
    } else {
      sum_if_all_lead(job_, part);
      pass_carry(part);
      scan_lead(job_, part);
    }
  }

  template <class LookBack>
  auto run_early(std::size_t chunk, LookBack& /*predecessors*/) const {
    Job job = job_;  // so that threads share no function object
    auto part = scan_from_first_head<!has_second_pass>(job, chunks_[chunk]);
    sum_if_all_lead(job, part);
    return part;
  }

  template <bool Shared>
  void join(aggregate<Shared>& part) {
    pass_carry(part);
    if constexpr (!has_second_pass) {
      auto target = target_of(job_);
      part.out.flush(target);
      scan_lead(job_, part);
    }
  }

  void complete(aggregate<false>& part) const {
    Job job = job_;
    scan_lead(job, part);
  }

  void finish() const {}

 private:
  template <class Output>
  static auto scanner(Job& job, target_type& target, Output& out, std::size_t first) {
    return running_sum(detail::get<0>(job.columns), first, out.writer(target, first));
  }

  template <class Output>
  CUPOLA_NOINLINE static sum_type continue_run(Job& job, Output& out, sum_type sum, range items) {
    auto target = target_of(job);
    return scanner(job, target, out, items.first).continue_run(std::move(sum), {0, items.size()});
  }

  template <class Output, class Batch>
  CUPOLA_NOINLINE static void scan_batch(Job& job, Output& out, const Batch batch) {
    auto target = target_of(job);
    cpu::with_fixed_length<is_number<sum_type> ? 4 : 0>(
        batch, [&](const auto& same) { scanner(job, target, out, batch.first).scan(same); });
  }

  template <bool Shared>
  CUPOLA_NOINLINE static aggregate<Shared> scan_from_first_head(Job& job, range items) {
    aggregate<Shared> part{{items.first, items.first}, false, {}, {}, {}};
    bool has_just_begun = false;  // if so, `begin_run` has done the first of the next items
    const auto add = [&](range more) {
      if (part.has_head) {
        more.first += std::exchange(has_just_begun, false) ? 1U : 0U;
        part.tail = continue_run(job, part.out, std::move(part.tail).value(), more);
      } else {
        part.lead.last = more.last;
      }
    };
    const auto begin_run = [&](std::size_t head) {
      auto target = target_of(job);
      part.tail = scanner(job, target, part.out, head).start(0);
      part.has_head = has_just_begun = true;
    };
    chunk_runs<Job>(job, items)
        .template visit<column_adds_in_lanes<column_type>>(
            add, [] {}, [&](const auto& batch) { scan_batch(job, part.out, batch); }, begin_run);
    return part;
  }

  template <bool Shared>
  CUPOLA_NOINLINE static void sum_if_all_lead(Job& job, aggregate<Shared>& part) {
    if (part.has_head) return;
    column_type& column = detail::get<0>(job.columns);
    const auto first = detail::advanced(column.values, part.lead.first);
    const std::size_t size = part.lead.size();
    if constexpr (std::is_rvalue_reference_v<decltype(*first)>) {
      part.tail =
          cpu::fold<sum_type>(copying<decltype(column.values)>{first}, size, size, column.op);
    } else {
      part.tail = cpu::fold<sum_type>(first, size, size, column.op);
    }
  }

  /// Gives a chunk the carry of its predecessors, and advances the carry past it.
  template <bool Shared>
  void pass_carry(aggregate<Shared>& part) {
    if (part.has_head) {
      part.carry = std::exchange(carry_, std::move(part.tail));
    } else {
      part.carry = carry_;
      cpu::extend(carry_.value(), detail::get<0>(job_.columns).op, std::move(part.tail).value());
    }
  }

  template <bool Shared>
  static void scan_lead(Job& job, aggregate<Shared>& part) {
    output<target_type, false> out;
    if (part.lead.size() != 0) continue_run(job, out, std::move(part.carry).value(), part.lead);
  }

  Job job_;
  chunking chunks_;
  std::optional<sum_type> carry_;
};

template <class Where, class... Parts>
void run(Where /*where*/, const run_scan<Parts...>& job) {
  driver<Where>::run(run_scanner(job));
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
