#pragma once

// How the CPU cuts up its work. The cuts decide how floats are rounded, so they depend only on the
// size of the input and on its value types: never on the threads, nor on the kind of iterator.

#include <cupola/detail/common/column.hpp>
#include <cupola/detail/common/tuple.hpp>

#include <algorithm>
#include <cstddef>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// The positions `[first, last)`.
struct range {
  std::size_t first;
  std::size_t last;

  std::size_t size() const { return last - first; }
};

/// Part `i` of `count` nearly equal parts of `[0, size)`.
inline range part_of(std::size_t size, std::size_t i, std::size_t count) {
  const auto start = [&](std::size_t at) { return size / count * at + size % count * at / count; };
  return {start(i), start(i + 1)};
}

/// Scalars count as rows of one element.
template <class Column>
row_shape shape_of([[maybe_unused]] const Column& column) {
  if constexpr (Column::has_rows) {
    return column.shape;
  } else {
    return {1, 1, 1};
  }
}

template <class Column>
std::size_t width_of(const Column& column) {
  return static_cast<std::size_t>(cpu::shape_of(column).width);
}

inline std::ptrdiff_t row_start(std::size_t row, std::ptrdiff_t stride) {
  return static_cast<std::ptrdiff_t>(row) * stride;
}

/// The most items in a chunk, so that positions within it fit in 16 bits.
inline constexpr std::size_t largest_chunk = 60 * 1024;

class chunking {
 public:
  /// `key_bytes` is what an item takes outside the columns.
  template <class Columns>
  chunking(std::size_t items, std::size_t key_bytes, const Columns& columns)
      : items_(items), item_bytes_(key_bytes) {
    detail::for_each(columns, [&](const auto& column) { item_bytes_ += bytes_in(column); });
    // A chunk should be large enough to be worth handing to a thread, and small enough to stay in
    // L2. Within those limits, aim for 32 chunks, which keep a large CPU busy.
    const std::size_t least = fitting(32 * 1024, 64, 2048);
    const std::size_t most = fitting(512 * 1024, 128, largest_chunk);
    size_ = items / 32 <= least ? least : (std::min)(items / 32, most);
    size_ = (size_ + 63) / 64 * 64;  // keys are compared 64 at a time
    count_ = items <= size_ ? (items != 0 ? 1 : 0) : (items - 1) / size_ + 1;
  }

  std::size_t count() const { return count_; }
  std::size_t input_bytes() const { return items_ * item_bytes_; }

  range operator[](std::size_t chunk) const {
    return {chunk * size_, (std::min)((chunk + 1) * size_, items_)};
  }

 private:
  template <class Column>
  static std::size_t bytes_in(const Column& column) {
    constexpr std::size_t element =
        (std::max)(sizeof(typename Column::value_type), sizeof(typename Column::sum_type));
    return Column::counts ? 0 : element * cpu::width_of(column);
  }

  /// The number of items that fit in `bytes`, within limits.
  std::size_t fitting(std::size_t bytes, std::size_t least, std::size_t most) const {
    return std::clamp(bytes / item_bytes_, least, most);
  }

  std::size_t items_;
  std::size_t item_bytes_;
  std::size_t size_;
  std::size_t count_;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
