#pragma once

// The output itself, as the table of a job that has a single slice; see bin_tables.hpp.

#include <cupola/detail/cpu/bin_tables.hpp>

#include <cstddef>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Column>
class output_table {
  using sum_type = typename Column::sum_type;
  using out_type = value_t<typename Column::out_type>;
  /// Whether the sums are wrapping integers of the output's size, whose signedness may differ.
  static constexpr bool keeps_low_bits = is_plus<typename Column::op_type> && wraps<sum_type> &&
                                         wraps<out_type> && sizeof(sum_type) == sizeof(out_type);

 public:
  /// Whether the output's elements can hold the partial sums.
  static constexpr bool is_possible =
      std::is_pointer_v<typename Column::out_type> &&
      (!needs_doubles<Column> || std::is_same_v<sum_type, float>) &&
      (Column::saturates || keeps_low_bits || std::is_same_v<sum_type, out_type>);

  output_table(const Column& column, const table_size& size)
      : column_(column), items_(size.items) {}

  void clear(std::size_t /*slice*/, range bins) const {
    const Column column = column_;
    const row_shape shape = cpu::shape_of(column);
    for (std::size_t bin = bins.first; Column::has_init && bin < bins.last; ++bin) {
      const std::ptrdiff_t first = cpu::row_start(bin, shape.out_stride);
      for (std::ptrdiff_t i = 0; i < shape.width; ++i) detail::write_empty(column, first + i);
    }
  }

  auto adder(std::size_t /*slice*/) const {
    return [column = column_, has_room = has_room()](std::size_t bin,
                                                     [[maybe_unused]] std::size_t item) mutable {
      const row_shape shape = cpu::shape_of(column);
      out_type* const sums = column.out + cpu::row_start(bin, shape.out_stride);
      if constexpr (Column::saturates) {
        if (has_room) {
          *sums = static_cast<out_type>(*sums + 1);
        } else {
          *sums = detail::add_saturating(*sums, 1);
        }
      } else {
        const auto row = detail::advanced(column.values, cpu::row_start(item, shape.values_stride));
        for (std::ptrdiff_t i = 0; i < shape.width; ++i) {
          if constexpr (keeps_low_bits) {
            sums[i] = detail::join_output(column.op, sums[i], cpu::sum_at<sum_type>(row, i));
          } else {
            cpu::extend_bin(sums[i], column, cpu::sum_at<sum_type>(row, i));
          }
        }
      }
    };
  }

  void write(range /*bins*/) const {}

  out_type* address(std::size_t /*slice*/, std::size_t bin) const {
    return column_.out + cpu::row_start(bin, cpu::shape_of(column_).out_stride);
  }

  void prefetch(std::size_t slice, std::size_t bin) const { CUPOLA_PREFETCH(address(slice, bin)); }

 private:
  /// Whether no count can reach its largest value.
  bool has_room() const {
    return Column::saturates && Column::has_init && detail::fits<out_type>(items_);
  }

  Column column_;
  std::size_t items_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
