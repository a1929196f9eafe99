#pragma once

// The output as a table for sums of floats; see bin_tables.hpp. After every 64 terms, a bin's sums
// are added to doubles and reset, which bounds their rounding error. The doubles of bins with fewer
// terms are never touched, so most pages of a large table are never mapped.

#include <cupola/detail/cpu/output_table.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Column>
class spilling_table {
 public:
  spilling_table(const Column& column, const table_size& size)
      : floats_(column, size),
        shape_(cpu::shape_of(column)),
        doubles_(new double[size.bins * cpu::width_of(column)]),
        memory_(new state[size.bins * spacing(shape_) + line]),
        states_(memory_.get()) {
    // Align the states as the output is, so that a cache line of them falls in one block of a
    // `bin_share`, and only one thread writes it.
    const std::uintptr_t phase = reinterpret_cast<std::uintptr_t>(column.out) / sizeof(float);
    states_ += (phase - reinterpret_cast<std::uintptr_t>(states_)) % line;
  }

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
      for (std::ptrdiff_t i = 0; i < shape_.width; ++i) {
        sums[i] = static_cast<float>(spilled[i] + sums[i]);
      }
    }
  }

  float* address(std::size_t slice, std::size_t bin) const { return floats_.address(slice, bin); }

  void prefetch(std::size_t slice, std::size_t bin) const {
    floats_.prefetch(slice, bin);
    CUPOLA_PREFETCH(state_of(bin));
  }

 private:
  /// The number of a bin's terms since it last spilled, plus `period` if it ever has. It is an enum
  /// because a write to a plain byte may alias anything, and would force reloads.
  enum class state : std::uint8_t {};
  static constexpr unsigned period = 64;
  static constexpr std::size_t line = 64;  // bytes

  /// The states of wide rows lie in different cache lines, since different threads write them.
  static std::size_t spacing(const row_shape& shape) {
    return std::clamp(static_cast<std::size_t>(shape.width), std::size_t{1}, line);
  }

  state* state_of(std::size_t bin) const {
    return states_ + (Column::has_rows ? bin * spacing(shape_) : bin);
  }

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

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
