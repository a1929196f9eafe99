#pragma once

// The tables that need no copy of the output; see bin_tables.hpp.

#include <cupola/detail/cpu/bin_tables.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// The output itself, as the table of a job that has a single slice.
template <class Column>
class output_table {
  using sum_type = typename Column::sum_type;
  using out_type = value_t<typename Column::out_type>;
  static constexpr bool keeps_low_bits = is_plus<typename Column::op_type> && wraps<sum_type> &&
                                         wraps<out_type> && sizeof(sum_type) == sizeof(out_type);

 public:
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

/// The same for sums of floats. After every 64 terms, a bin's sums spill into `double`s and start
/// afresh, which bounds their error. The `double`s of bins with fewer terms are never touched.
template <class Column>
class spilling_table {
 public:
  spilling_table(const Column& column, const table_size& size)
      : floats_(column, size),
        shape_(cpu::shape_of(column)),
        doubles_(new double[size.bins * static_cast<std::size_t>(shape_.width)]),
        memory_(new state[size.bins * spacing(shape_) + 64]),
        // A cache line of states then belongs to one block of the output, and so to one thread.
        states_(memory_.get() + (reinterpret_cast<std::uintptr_t>(column.out) / sizeof(float) -
                                 reinterpret_cast<std::uintptr_t>(memory_.get())) %
                                    64) {}

  void clear(std::size_t slice, range bins) const {
    floats_.clear(slice, bins);
    std::fill(state_of(bins.first), state_of(bins.last), state{});
  }

  auto adder(std::size_t slice) const {
    return [this, add = floats_.adder(slice), states = states_, step = spacing(shape_)](
               std::size_t bin, std::size_t item) mutable {
      add(bin, item);
      state& terms = states[Column::has_rows ? bin * step : bin];
      terms = static_cast<state>(static_cast<unsigned>(terms) + 1);
      if (static_cast<unsigned>(terms) % period == 0) spill(bin);
    };
  }

  void write(range bins) const {
    for (std::size_t bin = bins.first; bin < bins.last; ++bin) {
      if (static_cast<unsigned>(*state_of(bin)) < period) continue;
      float* const sums = address(0, bin);
      const double* const spilled = doubles_.get() + cpu::row_start(bin, shape_.width);
      for (std::ptrdiff_t i = 0; i < shape_.width; ++i)
        sums[i] = static_cast<float>(spilled[i] + sums[i]);
    }
  }

  float* address(std::size_t slice, std::size_t bin) const { return floats_.address(slice, bin); }

  void prefetch(std::size_t slice, std::size_t bin) const {
    floats_.prefetch(slice, bin);
    CUPOLA_PREFETCH(state_of(bin));
  }

 private:
  /// A bin's terms since it last spilled, plus `period` if it ever has. Unlike a write to a plain
  /// byte, one to this cannot change an object of another type.
  enum class state : std::uint8_t {};
  static constexpr unsigned period = 64;

  /// The states of wide rows lie in different cache lines, since different threads write them.
  static std::size_t spacing(const row_shape& shape) {
    return Column::has_rows ? std::clamp<std::size_t>(static_cast<std::size_t>(shape.width), 1, 64)
                            : 1;
  }

  state* state_of(std::size_t bin) const { return states_ + bin * spacing(shape_); }

  CUPOLA_NOINLINE void spill(std::size_t bin) const {
    const bool is_first = std::exchange(*state_of(bin), state{period}) == state{period};
    float* const sums = address(0, bin);
    double* const spilled = doubles_.get() + cpu::row_start(bin, shape_.width);
    for (std::ptrdiff_t i = 0; i < shape_.width; ++i) {
      spilled[i] = is_first ? sums[i] : spilled[i] + sums[i];
      sums[i] = -0.0F;
    }
  }

  output_table<Column> floats_;
  row_shape shape_;
  std::unique_ptr<double[]> doubles_;
  std::unique_ptr<state[]> memory_;
  state* states_;
};

template <class Column>
using table_in_output =
    std::conditional_t<needs_doubles<Column>, spilling_table<Column>, output_table<Column>>;

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
