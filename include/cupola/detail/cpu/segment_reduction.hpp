#pragma once

// segmented_reduce on the CPU. seq.hpp and par.hpp explain the members.
//
// The work is divided by merge path: adding an item is one step, ending a segment is another, and
// each chunk takes an equal number of steps. So both a giant segment and many empty ones are spread
// over the threads.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/cpu/reduction.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Job>
class segment_reducer {
  using columns_type = decltype(Job::columns);
  using offset_type = value_t<decltype(std::declval<Job>().groups.offsets)>;

  template <bool Shared>
  struct aggregate {
    bool is_valid = false;
    chunk_sums<columns_type, Shared> sums;

    std::size_t heap_bytes() const { return sums.heap_bytes(); }
  };

 public:
  static constexpr bool has_second_pass = false;

  explicit segment_reducer(const Job& job)
      : job_(job),
        items_(job.groups.count == 0 ? range{0, 0} : range{offset(0), offset(job.groups.count)}),
        is_valid_(items_.first <= items_.last && items_.last <= job.groups.items),
        chunks_(is_valid_ ? items_.size() + job.groups.count : 0, 1, job.columns) {}

  const chunking& chunks() const { return chunks_; }

  segment_reducer strip(range elements) const {
    segment_reducer part = *this;
    cpu::narrow_to_strip(detail::get<0>(part.job_.columns), elements);
    return part;
  }

  void run_next(std::size_t chunk) {
    auto part = reduce<false>(job_.columns, chunk);
    join(part);
  }

  template <class LookBack>
  auto run_early(std::size_t chunk, LookBack& /*predecessors*/) const {
    columns_type columns = job_.columns;  // so that threads share no function object
    return reduce<any_proxy<columns_type>>(columns, chunk);
  }

  template <bool Shared>
  void join(aggregate<Shared>& part) {
    is_valid_ = is_valid_ && part.is_valid;
    if (is_valid_) part.sums.join(job_.columns, carry_);
  }

  /// Returns whether the offsets were good.
  bool finish() const { return is_valid_; }

 private:
  /// A negative offset becomes one that is too large.
  std::size_t offset(std::size_t i) const {
    return static_cast<std::size_t>(
        static_cast<offset_type>(*detail::advanced(job_.groups.offsets, i)));
  }

  /// The number of segments that end within the first `steps` steps. Even for bad offsets it never
  /// decreases as `steps` grows, so no two chunks write the same output.
  std::size_t segments_within(std::size_t steps) const {
    if (steps == 0) return 0;
    if (steps == items_.size() + job_.groups.count) return job_.groups.count;
    std::size_t low = 0;
    for (std::size_t high = job_.groups.count; low < high;) {
      const std::size_t middle = high - (high - low) / 2;
      if (std::clamp(offset(middle), items_.first, items_.last) - items_.first + middle <= steps) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }

  template <bool Shared>
  CUPOLA_NOINLINE aggregate<Shared> reduce(columns_type& columns, std::size_t chunk) const {
    const range steps = chunks_[chunk];
    const range segments{segments_within(steps.first), segments_within(steps.last)};
    const range items{items_.first + steps.first - segments.first,
                      items_.first + steps.last - segments.last};
    aggregate<Shared> part;
    if (items.first > items.last) return part;

    const std::size_t limit = job_.groups.items;
    std::size_t open = items.first;  // the first item that is not summed yet
    const auto end_segment = [&](std::size_t segment) {
      const std::size_t end = offset(segment + 1);
      if (end < open || end > items.last) return false;
      part.sums.add(columns, {std::exchange(open, end), end}, limit);
      part.sums.end_group(columns, segment);
      return true;
    };
    // The first segment may have begun in an earlier chunk, so it is in no batch. Nor is the last,
    // since segments of one length often end with a shorter one, which would make the batch uneven.
    if (segments.size() >= 1 && !end_segment(segments.first)) return part;
    for (std::size_t at = segments.first + 1; at + 1 < segments.last;
         at += uneven_batch::capacity) {
      const std::size_t count = (std::min)(segments.last - 1 - at, uneven_batch::capacity);
      const auto reduce_batch = [&](const auto& batch) {
        part.sums.reduce(columns, at, batch, limit);
        open += batch[count];
      };
      if (!with_batch(at, count, {open, items.last}, reduce_batch)) return part;
    }
    if (segments.size() >= 2 && !end_segment(segments.last - 1)) return part;
    part.sums.add(columns, {open, items.last}, limit);
    part.is_valid = true;
    return part;
  }

  /// Calls `visit` with a batch of `count` segments from `first` on. If their offsets decrease or
  /// leave `items`, it returns false instead.
  template <class Visit>
  bool with_batch(std::size_t first, std::size_t count, range items, Visit visit) const {
    using bits = integer_t<(sizeof(offset_type) < 4 ? 4 : sizeof(offset_type)), false>;
    if (offset(first + count) - items.first > items.size()) return false;
    // These loops only collect flags, and never exit early, so that the compiler vectorizes them.
    std::uint16_t bounds[uneven_batch::capacity + 1];
    bits seen = 0;
    for (std::size_t i = 0; i <= count; ++i) {
      const auto bound = static_cast<bits>(offset(first + i) - items.first);
      bounds[i] = static_cast<std::uint16_t>(bound);
      seen |= bound;
    }
    std::uint16_t falls = 0;
    std::uint16_t empty = 0;
    std::uint16_t uneven = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto length = static_cast<std::uint16_t>(bounds[i + 1] - bounds[i]);
      falls |= static_cast<std::uint16_t>(bounds[i + 1] < bounds[i]);
      empty |= static_cast<std::uint16_t>(length == 0);
      uneven |= static_cast<std::uint16_t>(length ^ bounds[1]);
    }
    if (seen > 0xffff || falls != 0) return false;
    if (uneven != 0) {
      visit(uneven_batch{items.first, count, bounds, empty != 0, nullptr});
    } else {
      visit(even_batch<>{items.first, count, bounds[1]});
    }
    return true;
  }

  Job job_;
  range items_;
  bool is_valid_;
  chunking chunks_;
  carry<columns_type> carry_;
};

template <class Where, class... Parts>
bool run(Where /*where*/, const segment_reduction<Parts...>& job) {
  return cpu::run_by_chunks_or_strips<Where>(segment_reducer(job), job.columns);
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
