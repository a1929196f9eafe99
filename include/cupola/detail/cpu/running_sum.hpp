#pragma once

// The inner loops of the scans.

#include <cupola/detail/cpu/batches.hpp>
#include <cupola/detail/cpu/chunks.hpp>
#include <cupola/detail/cpu/fold.hpp>
#include <cupola/detail/cpu/lane_scan.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// Scans items that are counted from `first`, and writes by `write(item, sum)`. It reads each value
/// before it writes that item's result, so the scan may be in place.
template <class Column, class Write>
class running_sum {
  using sum_type = typename Column::sum_type;

 public:
  running_sum(Column& column, std::size_t first, Write write)
      : values_(detail::advanced(column.values, first)),
        op_(column.op),
        init_(column.init),
        write_(write) {}

  /// Scans a run's first item, and returns the sum after it.
  CUPOLA_INLINE sum_type start(std::size_t item) const {
    if constexpr (Column::has_init) {
      sum_type sum = init_;
      step(sum, item);
      return sum;
    } else {
      sum_type sum = cpu::sum_at<sum_type>(values_, item);
      write_(item, std::as_const(sum));
      return sum;
    }
  }

  /// Scans later items of a run, and returns the sum after them.
  CUPOLA_INLINE sum_type continue_run(sum_type sum, range items) const {
    if constexpr (std::is_arithmetic_v<sum_type>) {
      if (items.size() >= 32) {
        for (; items.size() >= 4; items.first += 4) step_by_four(sum, items.first);
      }
    }
    for (; items.first < items.last; ++items.first) step(sum, items.first);
    return sum;
  }

  /// Scans whole runs. `batch.first` must be the constructor's `first`.
  template <class Batch>
  CUPOLA_INLINE void scan(const Batch batch) const {
    if constexpr (std::is_same_v<Batch, uneven_batch> && is_light<sum_type>) {
      if (batch.is_mostly_short()) return scan_short(batch);
    }
    for (std::size_t i = 0; i < batch.count; ++i) {
      continue_run(start(batch[i]), {batch[i] + 1, batch[i + 1]});
    }
  }

  CUPOLA_INLINE void scan(const marked_batch batch) const {
    using lane = std::conditional_t<is_lane_float<sum_type>, sum_type, lane_bits_t<sum_type>>;
    lane_scan<lane> in_lanes;
    constexpr std::size_t size = lane_scan<lane>::size;
    const auto scan_some = [&](std::size_t first, auto count) {
      const std::size_t shift = first % 64;
      std::uint64_t bits = batch.heads[first / 64] >> shift;
      if (shift + count > 64) bits |= batch.heads[first / 64 + 1] << (64 - shift);
      const auto heads = static_cast<std::uint16_t>(bits);
      lane items[size] = {};
      read(first, count, items);
      in_lanes.scan(items, heads, init_);
      for (std::size_t i = 0; i < count; ++i) write_(first + i, static_cast<sum_type>(items[i]));
    };
    range left = batch.items;
    for (; left.size() >= size; left.first += size) scan_some(left.first, constant<size>{});
    if (left.size() != 0) scan_some(left.first, left.size());
  }

 private:
  template <class Count, class Lane>
  CUPOLA_INLINE void read(std::size_t first, Count count, Lane* to) const {
    using value = typename Column::value_type;
    constexpr bool are_integers = std::is_integral_v<value> && std::is_integral_v<Lane>;
    if constexpr (std::is_pointer_v<decltype(values_)> && sizeof(value) == sizeof(Lane) &&
                  (are_integers || std::is_same_v<value, Lane>)) {
      std::memcpy(to, values_ + first, count * sizeof(Lane));  // compilers keep this in vectors
    } else {
      for (std::size_t i = 0; i < count; ++i) to[i] = cpu::sum_at<sum_type>(values_, first + i);
    }
  }

  CUPOLA_INLINE void step(sum_type& sum, std::size_t item) const {
    sum_type value = cpu::sum_at<sum_type>(values_, item);
    if constexpr (Column::has_init) write_(item, std::as_const(sum));
    cpu::extend(sum, op_, std::move(value));
    if constexpr (!Column::has_init) write_(item, std::as_const(sum));
  }

  /// Scans four items among themselves, and joins each result to the sum before them. The chain of
  /// dependent operations is then a quarter as long.
  CUPOLA_INLINE void step_by_four(sum_type& sum, std::size_t first) const {
    const sum_type before = sum;
    sum_type part = cpu::sum_at<sum_type>(values_, first);
    CUPOLA_UNROLL(4)
    for (std::size_t i = 0; i < 4; ++i) {
      if (i != 0) cpu::extend(part, op_, cpu::sum_at<sum_type>(values_, first + i));
      if constexpr (Column::has_init) write_(first + i, sum);
      cpu::extend(sum = before, op_, part);
      if constexpr (!Column::has_init) write_(first + i, sum);
    }
  }

  CUPOLA_INLINE void scan_short(const uneven_batch batch) const {
    sum_type sums[uneven_batch::capacity];
    cpu::without_branches(
        batch, [&](std::size_t run, std::size_t item) { sums[run] = start(item); },
        [&](std::size_t run, std::size_t first, auto size) {
          sum_type sum = sums[run];
          for (std::size_t i = 0; i < size; ++i) step(sum, first + i);
          sums[run] = sum;
        },
        [&](std::size_t run, std::size_t first, std::size_t last) {
          continue_run(sums[run], {first, last});
        });
  }

  typename Column::values_type values_;
  typename Column::op_type& op_;
  typename Column::init_type init_;
  Write write_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
