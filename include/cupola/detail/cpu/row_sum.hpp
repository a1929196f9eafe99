#pragma once

// The reduction of a column that has a row of values for each item. The inner loops run along the
// rows, so compilers can vectorize them for any operator that they inline.

#include <cupola/detail/common/column.hpp>
#include <cupola/detail/cpu/batches.hpp>
#include <cupola/detail/cpu/chunks.hpp>
#include <cupola/detail/cpu/fold.hpp>

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// The sums so far of one group, with the same members as `scalar_sum`.
template <class Column>
class row_sum {
  using sum_type = typename Column::sum_type;

 public:
  void add(Column& column, range items, std::size_t limit) {
    if (column.shape.width == 0 || items.size() == 0) return;
    if (!has_values_) start(column, items.first++, limit);
    if (takes_several_rows(column)) {
      for (; items.size() >= 4; items.first += 4) add_rows<4>(column, items.first, limit);
    }
    for (; items.size() != 0; ++items.first) add_rows<1>(column, items.first, limit);
  }

  void add(Column& column, row_sum&& next) {
    if (!next.has_values_) return;
    if (has_values_) {
      for (std::size_t i = 0; i < cells_.size(); ++i) {
        cpu::extend(cells_[i].sum, column.op, std::move(next.cells_[i].sum));
      }
    } else {
      *this = std::move(next);
    }
  }

  template <class Output>
  void write(Column& column, Output& out, std::size_t group) {
    const std::size_t width = cpu::width_of(column);
    const std::ptrdiff_t first = cpu::row_start(group, column.shape.out_stride);
    if (!std::exchange(has_values_, false)) return out.write_empty(column, first, width);
    const auto write = out.writer(column, first);
    cell* const cells = cells_.data();
    for (std::size_t i = 0; i < width; ++i) write(i, std::move(cells[i].sum));
  }

  template <class Output, class Batch>
  void reduce(Column& column, Output& out, std::size_t group, const Batch batch, std::size_t limit,
              const void* /*ordinary*/) {
    if (column.shape.width == 0) return;
    const std::size_t short_rows = takes_several_rows(column) ? 4 : 1;
    for (std::size_t i = 0; i < batch.count; ++i) {
      const range items{batch.first + batch[i], batch.first + batch[i + 1]};
      if (is_number<sum_type> && items.size() - 1 < short_rows) {
        prefetch_after(column, items, limit);
        cpu::with_fixed_length<is_number<sum_type> ? 4 : 0>(
            even_batch<>{items.first, 1, items.size()}, [&](auto rows) {
              if constexpr (has_fixed_length<decltype(rows)>)
                write_short(column, out, group + i, rows);
            });
      } else {
        add(column, items, limit);
        write(column, out, group + i);
      }
    }
  }

  std::size_t heap_bytes() const { return cells_.capacity() * sizeof(cell); }

 private:
  /// The wrapper avoids `std::vector<bool>`.
  struct cell {
    sum_type sum;
  };

  static auto row_of(const Column& column, std::size_t item) {
    return detail::advanced(column.values, cpu::row_start(item, column.shape.values_stride));
  }

  /// The hardware prefetcher cannot follow several streams in one page, unless they are within a
  /// few cache lines of each other. Rows of these sizes, read four at a time, are such streams.
  static bool needs_prefetch(const Column& column) {
    const std::size_t bytes = cpu::width_of(column) * sizeof(typename Column::value_type);
    return bytes > 128 && bytes < 4096;
  }

  /// Adding four rows at a time saves loads and stores of the sums. Where that needs prefetching,
  /// it pays only for a pointer, since other iterators cannot be prefetched.
  static bool takes_several_rows(const Column& column) {
    return std::is_pointer_v<typename Column::values_type> || !needs_prefetch(column);
  }

  /// Prefetches the rows that lie eight after `items`, which is two steps of four ahead.
  CUPOLA_INLINE static void prefetch_after(const Column& column, range items, std::size_t limit) {
    if (!needs_prefetch(column)) return;
    for (std::size_t item = items.first + 8; item < (std::min)(items.last + 8, limit); ++item) {
      cpu::prefetch(row_of(column, item), {0, cpu::width_of(column)});
    }
  }

  /// Sums and writes a group of a few rows in one pass, without storing partial sums.
  template <class Output, std::size_t Rows>
  CUPOLA_INLINE static void write_short(Column& column, Output& out, std::size_t group,
                                        fixed_batch<Rows> rows) {
    const row_shape shape = column.shape;
    const auto row = row_of(column, rows.first);
    const auto write = out.writer(column, cpu::row_start(group, shape.out_stride));
    for (std::ptrdiff_t i = 0; i < shape.width; ++i) {
      sum_type sum = cpu::sum_at<sum_type>(row, i);
      extend_down<Rows - 1>(sum, column.op, row, i + shape.values_stride, shape.values_stride);
      write(static_cast<std::size_t>(i), std::move(sum));
    }
  }

  /// Joins `Rows` elements to a sum: element `first`, and those below it in the next rows.
  template <std::ptrdiff_t Rows, class Op, class Row>
  CUPOLA_INLINE static void extend_down(sum_type& sum, Op& op, const Row& row, std::ptrdiff_t first,
                                        std::ptrdiff_t stride) {
    CUPOLA_UNROLL(4)
    for (std::ptrdiff_t down = 0; down != Rows; ++down) {
      cpu::extend(sum, op, cpu::as_sum<sum_type>(detail::advanced(row, first + down * stride)));
    }
  }

  void start(const Column& column, std::size_t item, std::size_t limit) {
    prefetch_after(column, {item, item + 1}, limit);
    const auto row = row_of(column, item);
    const std::size_t width = cpu::width_of(column);
    // A sum may have no default constructor, so new cells start as copies of the first.
    const std::size_t done = cells_.empty() ? 1 : 0;
    if (cells_.empty()) cells_.assign(width, cell{cpu::sum_at<sum_type>(row, 0)});
    cell* const cells = cells_.data();
    for (std::size_t i = done; i < width; ++i) cells[i].sum = cpu::sum_at<sum_type>(row, i);
    has_values_ = true;
  }

  template <std::ptrdiff_t Rows>
  CUPOLA_INLINE void add_rows(Column& column, std::size_t item, std::size_t limit) {
    prefetch_after(column, {item, item + Rows}, limit);
    const auto row = row_of(column, item);
    const std::ptrdiff_t width = column.shape.width;
    const std::ptrdiff_t stride = column.shape.values_stride;
    cell* const cells = cells_.data();
    for (std::ptrdiff_t i = 0; i < width; ++i) {
      sum_type sum = std::move(cells[i].sum);
      extend_down<Rows>(sum, column.op, row, i, stride);
      cells[i].sum = std::move(sum);
    }
  }

  std::vector<cell> cells_;
  bool has_values_ = false;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
