#pragma once

// The reduction of a column that has one value for each item.

#include <cupola/detail/common/column.hpp>
#include <cupola/detail/cpu/batch_reducer.hpp>
#include <cupola/detail/cpu/chunks.hpp>
#include <cupola/detail/cpu/fold.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Sum, class Values, class Out, class Op, class Init, class Other>
column<Sum, Values, Out, Other, Init> with_op(const column<Sum, Values, Out, Op, Init>& from,
                                              Other op) {
  return {from.values, from.out, op, from.init, {}};
}

/// Whether a column is a minimum or maximum of floats for which a plain comparison may stand in.
template <class Column>
inline constexpr bool has_plain_form =
    selects_in_lanes<typename Column::sum_type, typename Column::values_type,
                     typename Column::op_type> &&
    !Column::reads_output;

/// The column, with a plain comparison for `minimum` or `maximum` if it `has_plain_form`.
template <class Column>
decltype(auto) in_plain_form(Column& column) {
  if constexpr (has_plain_form<Column>) {
    return cpu::with_op(column, plain_form<typename Column::op_type>{});
  } else {
    return (column);
  }
}

/// Whether `in_plain_form` gives the right results for a batch, as it does if no value is NaN or
/// -0. `ordinary` remembers the values that passed last, so that columns with the same values check
/// them only once.
template <class Column, class Batch>
bool allows_plain_form([[maybe_unused]] const Column& column, [[maybe_unused]] const Batch& batch,
                       [[maybe_unused]] const void*& ordinary) {
  if constexpr (has_plain_form<Column>) {
    if (ordinary != column.values &&
        !cpu::are_ordinary(column.values + batch.first + batch[0], batch[batch.count] - batch[0]))
      return false;
    ordinary = column.values;
    if constexpr (Column::has_init) return cpu::are_ordinary(&column.init, 1);
  }
  return true;
}

/// The sum so far of one group, which may have no values yet.
template <class Column>
class scalar_sum {
  using sum_type = typename Column::sum_type;

 public:
  /// Items up to `limit` may be read.
  void add(Column& column, range items, std::size_t limit) {
    add(column, cpu::fold<sum_type>(detail::advanced(column.values, items.first), items.size(),
                                    limit - items.first, column.op));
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
  template <class Output, class Batch>
  static void reduce(Column& column, Output& out, std::size_t group, const Batch& batch,
                     std::size_t limit, const void*& ordinary) {
    if constexpr (has_plain_form<Column>) {
      if (!cpu::allows_plain_form(column, batch, ordinary))
        return batch_reducer(column, out, group, limit).reduce_each(batch);
    }
    auto&& plain = cpu::in_plain_form(column);
    batch_reducer(plain, out, group, limit).reduce(batch);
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

  std::optional<sum_type> sum_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
