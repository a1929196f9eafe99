#pragma once

// The checks of a call's ranges, which come before anything is written.

#include <cupola/detail/common/column.hpp>
#include <cupola/detail/common/errors.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <class Iterator>
std::size_t checked_size(const char* algorithm, const char* name, const Iterator& first,
                         const Iterator& last) {
  if constexpr (is_random_access<Iterator>) {
    const auto size = last - first;
    if (size >= 0) return static_cast<std::size_t>(size);
  }
  detail::refuse(algorithm, std::string(name) + "_last is before " + name + "_first");
}

/// Checks an output that receives a count of up to `most`.
template <class Output>
void check_count_fits(const char* algorithm, const char* name, std::size_t most) {
  if constexpr (is_integer<value_t<Output>>) {
    if (detail::fits<value_t<Output>>(most)) return;
    detail::refuse(algorithm, std::string(name) + " cannot hold " + std::to_string(most) +
                                  "; use a wider integer");
  }
}

/// The range of addresses that an argument covers. It is known only for a pointer, and is empty for
/// any other iterator.
struct extent {
  const char* name;
  std::uintptr_t first;
  std::size_t size;

  template <class Iterator>
  static extent of(const char* name, [[maybe_unused]] const Iterator& first,
                   [[maybe_unused]] std::size_t items) {
    if constexpr (std::is_pointer_v<Iterator>) {
      return {name, reinterpret_cast<std::uintptr_t>(first), items * sizeof(*first)};
    } else {
      return {name, 0, 0};
    }
  }

  /// Where rows have gaps between them, another argument may lie in the gaps, so only the first row
  /// counts.
  template <class Iterator>
  static extent of_rows(const char* name, const Iterator& first, std::size_t rows,
                        std::ptrdiff_t width, std::ptrdiff_t stride) {
    return of(name, first,
              static_cast<std::size_t>(width) * (stride == width || rows == 0 ? rows : 1));
  }

  template <class Column>
  static extent of_values(const Column& column, std::size_t items) {
    if constexpr (Column::has_rows) {
      return of_rows("an input", column.values, items, column.shape.width,
                     column.shape.values_stride);
    } else {
      return of("an input", column.values, items);
    }
  }

  template <class Column>
  static extent of_output(const char* name, const Column& column, std::size_t results) {
    if constexpr (Column::has_rows) {
      return of_rows(name, column.out, results, column.shape.width, column.shape.out_stride);
    } else {
      return of(name, column.out, results);
    }
  }
};

inline void check_apart(const char* algorithm, const extent& output, const extent& other) {
  const bool starts_inside = output.first - other.first < other.size;
  if (output.size == 0 || other.size == 0) return;
  if (!starts_inside && other.first - output.first >= output.size) return;
  detail::refuse(algorithm, std::string(output.name) +
                                (starts_inside ? " starts inside " : " runs into ") + other.name +
                                "; give it memory of its own");
}

/// Checks that no output of a reduction overlaps an input or another output. `groups` is the keys,
/// offsets or indices. Each column's output is called `name`, and gets at least `results` results.
/// `more` are further outputs.
template <class Columns, class... Extents>
void check_outputs(const char* algorithm, const extent& groups, const Columns& columns,
                   std::size_t items, const char* name, std::size_t results, Extents... more) {
  extent outputs[sizeof...(Extents) + Columns::size] = {more...};
  std::size_t count = sizeof...(Extents);
  detail::for_each(columns, [&](const auto& column) {
    outputs[count++] = extent::of_output(name, column, results);
  });
  for (std::size_t i = 0; i < count; ++i) {
    detail::check_apart(algorithm, outputs[i], groups);
    detail::for_each(columns, [&](const auto& column) {
      detail::check_apart(algorithm, outputs[i], extent::of_values(column, items));
    });
    for (std::size_t j = 0; j < i; ++j) detail::check_apart(algorithm, outputs[i], outputs[j]);
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
