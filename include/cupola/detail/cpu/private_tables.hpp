#pragma once

// A table for each slice, for any operator and any output; see bin_tables.hpp.

#include <cupola/detail/cpu/bin_tables.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Column>
class private_tables {
  using sum_type = typename Column::sum_type;
  using op_type = typename Column::op_type;
  using total = std::conditional_t<needs_doubles<Column>, double, sum_type>;

  /// Whether a cell can start from an identity, or from the `init` of a minimum or maximum, which
  /// may be joined any number of times. If not, a cell starts empty.
  static constexpr bool has_neutral =
      is_number<sum_type> && (is_plus<op_type> || (is_extremum<op_type> && Column::has_init));
  using partial = std::conditional_t<has_neutral, total, std::optional<total>>;

 public:
  /// A count fits in 32 bits, since a slice has fewer than 2^32 items.
  using cell = std::conditional_t<Column::counts, std::uint32_t, partial>;

  private_tables(const Column& column, const table_size& size)
      : column_(column),
        slices_(size.slices),
        stride_(slices_ == 1 ? size.bins : (size.bins / padding() + 2) * padding()),
        cells_(new cell[slices_ * stride_ * cpu::width_of(column)]),
        is_used_(Column::has_rows ? new bool[slices_ * stride_] : nullptr) {}

  /// A row is cleared when its first item comes, so the pages of unused rows are never touched.
  void clear(std::size_t slice, range bins) const {
    if constexpr (Column::has_rows) {
      std::fill_n(is_used_.get() + slice * stride_ + bins.first, bins.size(), false);
    } else if constexpr (has_neutral) {
      std::fill_n(address(slice, bins.first), bins.size(), start(column_));
    }
  }

  auto adder(std::size_t slice) const {
    bool* const flags = Column::has_rows ? is_used_.get() + slice * stride_ : nullptr;
    return [column = column_, cells = address(slice, 0), flags](std::size_t bin,
                                                                std::size_t item) mutable {
      const row_shape shape = cpu::shape_of(column);
      cell* const sums = cells + bin * cpu::width_of(column);
      if (Column::has_rows && !flags[bin]) {
        flags[bin] = true;
        if constexpr (has_neutral) std::fill_n(sums, shape.width, start(column));
      }
      const auto row = detail::advanced(column.values, cpu::row_start(item, shape.values_stride));
      for (std::ptrdiff_t i = 0; i < shape.width; ++i) {
        join(sums[i], column, detail::convert<total>(cpu::sum_at<sum_type>(row, i)));
      }
    };
  }

  void write(range bins) const {
    Column column = column_;
    const row_shape shape = cpu::shape_of(column);
    for (std::size_t bin = bins.first; bin < bins.last; ++bin) {
      const std::ptrdiff_t first = cpu::row_start(bin, shape.out_stride);
      cell* const sums = gather(column, bin);
      for (std::ptrdiff_t i = 0; i < shape.width; ++i) {
        if constexpr (Column::counts) {
          std::uint64_t count = 0;
          for (std::size_t slice = 0; slice < slices_; ++slice) count += *address(slice, bin);
          detail::write_result(column, first, count);
        } else if (total* const sum = sums != nullptr ? value_in(sums[i]) : nullptr) {
          detail::write_result(column, first + i, detail::convert<sum_type>(std::move(*sum)));
        } else {
          detail::write_empty(column, first + i);
        }
      }
    }
  }

  cell* address(std::size_t slice, std::size_t bin) const {
    return cells_.get() + (slice * stride_ + bin) * cpu::width_of(column_);
  }

  void prefetch(std::size_t slice, std::size_t bin) const { CUPOLA_PREFETCH(address(slice, bin)); }

 private:
  /// Tables are padded by at least this many bins, so that no two share a cache line.
  std::size_t padding() const { return cpu::width_of(column_) < 128 ? 128 : 1; }

  static cell start([[maybe_unused]] const Column& column) {
    if constexpr (is_extremum<op_type>) {
      return column.init;
    } else {
      return detail::convert<cell>(-0.0);  // +0 would change a sum of nothing but -0
    }
  }

  static total* value_in(partial& sum) {
    if constexpr (has_neutral) {
      return &sum;
    } else {
      return sum ? std::addressof(*sum) : nullptr;
    }
  }

  static void join(cell& sum, Column& column, total&& next) {
    if constexpr (has_neutral) {
      cpu::extend_bin(sum, column, std::move(next));
    } else if (sum) {
      cpu::extend_bin(*sum, column, std::move(next));
    } else {
      sum.emplace(std::move(next));
    }
  }

  /// Joins a bin's cells in the order of the slices, and returns them, or null for an unused row.
  cell* gather([[maybe_unused]] Column& column, [[maybe_unused]] std::size_t bin) const {
    cell* sums = nullptr;
    if constexpr (!Column::counts) {
      for (std::size_t slice = 0; slice < slices_; ++slice) {
        if (Column::has_rows && !is_used_[slice * stride_ + bin]) continue;
        cell* const next = address(slice, bin);
        for (std::size_t i = 0; sums != nullptr && i < cpu::width_of(column); ++i) {
          if (total* const sum = value_in(next[i])) join(sums[i], column, std::move(*sum));
        }
        if (sums == nullptr) sums = next;
      }
    }
    return sums;
  }

  Column column_;
  std::size_t slices_;
  std::size_t stride_;  // in bins
  std::unique_ptr<cell[]> cells_;
  std::unique_ptr<bool[]> is_used_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
