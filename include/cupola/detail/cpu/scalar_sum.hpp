#pragma once

// The reduction of a column that has one value for each item.

#include <cupola/detail/cpu/batches.hpp>
#include <cupola/detail/cpu/chunks.hpp>
#include <cupola/detail/cpu/fold.hpp>

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// The sum so far of one group, which may have no values yet.
template <class Column>
class scalar_sum {
  using sum_type = typename Column::sum_type;

 public:
  void add(Column& column, range items) {
    add(column, cpu::fold<sum_type>(detail::advanced(column.values, items.first), items.size(),
                                    items.size(), column.op));
  }

  /// Joins a later part of the group.
  void add(Column& column, scalar_sum&& next) {
    if (next.sum_) add(column, std::move(*next.sum_));
  }

  /// Writes the group's result, and starts afresh.
  template <class Output>
  void write(Column& column, Output& out, std::size_t group) {
    if (sum_) {
      out.writer(column, group)(0, std::move(*sum_));
    } else {
      out.write_empty(column, group, 1);
    }
    sum_.reset();
  }

  /// Writes the results of whole groups, from `group` on. Items up to `limit` may be read.
  template <class Output>
  CUPOLA_NOINLINE static void reduce(Column& column, Output& out, std::size_t group,
                                     const even_batch<> batch, std::size_t limit) {
    if (batch.length == 0) return out.write_empty(column, group, batch.count);
    constexpr std::size_t longest_fixed = is_number<sum_type> && !Column::counts ? 4 : 0;
    cpu::with_fixed_length<longest_fixed>(
        batch, [&](const auto& same) { reduce_each(column, out, group, same, limit); });
  }

  template <class Output>
  CUPOLA_NOINLINE static void reduce(Column& column, Output& out, std::size_t group,
                                     const uneven_batch batch, std::size_t limit) {
    if constexpr (is_light<sum_type> && !Column::counts) {
      if (batch.is_mostly_short()) return reduce_short(column, out, group, batch, limit);
    }
    reduce_each(column, out, group, batch, limit);
  }

  static std::size_t heap_bytes() { return 0; }

 private:
  void add(Column& column, sum_type&& next) {
    if (sum_) {
      cpu::extend(*sum_, column.op, std::move(next));
    } else {
      sum_.emplace(std::move(next));
    }
  }

  template <class Output, class Batch>
  CUPOLA_INLINE static void reduce_each(Column& column, Output& out, std::size_t group,
                                        const Batch batch, std::size_t limit) {
    const auto values = detail::advanced(column.values, batch.first);
    const auto write = out.writer(column, group);
    [[maybe_unused]] const std::size_t readable = limit - batch.first;
    for (std::size_t i = 0; i < batch.count; ++i) {
      const std::size_t size = batch[i + 1] - batch[i];
      if constexpr (has_fixed_length<Batch>) {
        write(i, cpu::fold_in_order<sum_type>(detail::advanced(values, batch[i]), size, column.op));
      } else if (may_be_empty && size == 0) {
        out.write_empty(column, group + i, 1);
      } else {
        write(i, cpu::fold<sum_type>(detail::advanced(values, batch[i]), size, readable - batch[i],
                                     column.op));
      }
    }
  }

  template <class Output>
  CUPOLA_INLINE static void reduce_short(Column& column, Output& out, std::size_t group,
                                         const uneven_batch batch, std::size_t limit) {
    const auto values = detail::advanced(column.values, batch.first);
    auto& op = column.op;
    sum_type sums[uneven_batch::capacity];
    cpu::by_levels(
        batch,
        [&](std::size_t i, std::size_t item) { sums[i] = cpu::sum_at<sum_type>(values, item); },
        [&](std::size_t i, std::size_t item) {
          cpu::extend(sums[i], op, cpu::sum_at<sum_type>(values, item));
        },
        [&](std::size_t i, std::size_t first, std::size_t last) {
          cpu::extend(sums[i], op,
                      cpu::fold<sum_type>(detail::advanced(values, first), last - first,
                                          limit - batch.first - first, op));
        });

    const auto write = out.writer(column, group);
    if (may_be_empty && batch.has_empty) {
      const group_list empty(batch.count, [&](std::size_t i) { return batch[i] == batch[i + 1]; });
      const group_list rest(batch.count, [&](std::size_t i) { return batch[i] != batch[i + 1]; });
      for (std::size_t i = 0; i < empty.size(); ++i) out.write_empty(column, group + empty[i], 1);
      for (std::size_t i = 0; i < rest.size(); ++i) write(rest[i], sums[rest[i]]);
    } else {
      for (std::size_t i = 0; i < batch.count; ++i) write(i, sums[i]);
    }
  }

  /// An algorithm whose groups may be empty has a result for them.
  static constexpr bool may_be_empty = Column::has_init || Column::reads_output;

  std::optional<sum_type> sum_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
