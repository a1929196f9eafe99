#pragma once

// Rows by index as a job of scalars: each element of a row is an item, and each element of the
// output a bin.

#include <cupola/detail/common/index_jobs.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// What the iterators over all the elements of some rows have in common. They only go forwards.
template <class Value>
struct element_cursor {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Value;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = void;

  unsigned width;
  unsigned reciprocal = ~0U / width;
  unsigned element = 0;

  /// Moves on by `count` elements, and returns the number of rows that it passes. In the kernels'
  /// loops the compiler knows that `count` has 32 bits, and keeps only the two multiplications.
  CUPOLA_HOST_DEVICE difference_type advance(difference_type count) {
    const auto below = [&](unsigned n) {
      return static_cast<unsigned>(std::uint64_t{n} * reciprocal >> 32);
    };
    // For 32 bits, `rows` may be one short.
    const difference_type rows =
        count >> 32 == 0 ? below(static_cast<unsigned>(count)) : count / width;
    const unsigned rest = element + static_cast<unsigned>(count - rows * width);
    const unsigned more = below(rest + 1);
    element = rest - more * width;
    return rows + more;
  }
};

template <class Elements>
struct element_iterator : element_cursor<value_t<Elements>> {
  /// Stored rather than made in `operator*`, because a proxy reference may point into its iterator.
  mutable Elements current;
  std::ptrdiff_t stride;

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE decltype(auto) operator*() const { return *current; }

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE element_iterator operator+(std::ptrdiff_t count) const {
    element_cursor<value_t<Elements>> moved = *this;
    const std::ptrdiff_t rows = moved.advance(count);
    const auto across = static_cast<int>(moved.element - this->element);
    return {moved, detail::advanced(current, rows * stride + across), stride};
  }
};

/// Gives the bin of each element, or ~0 if its row is left out.
template <class Groups>
struct element_bins : element_cursor<unsigned> {
  typename Groups::indices_type index;
  unsigned bins;  ///< of the rows

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE unsigned operator*() const {
    const auto bin =
        typename Groups::binning_type{}(static_cast<typename Groups::index_type>(*index));
    return bin < bins ? static_cast<unsigned>(bin) * width + element : ~0U;
  }

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE element_bins operator+(std::ptrdiff_t count) const {
    element_cursor<unsigned> moved = *this;
    const std::ptrdiff_t rows = moved.advance(count);
    return {moved, detail::advanced(index, rows), bins};
  }
};

/// The output must have fewer than 2^32 elements.
template <class Groups>
indexed<element_bins<Groups>, bin_numbers<unsigned>> groups_of_elements(const Groups& rows,
                                                                        unsigned width) {
  return {rows.size * width,
          rows.bins * width,
          {{width}, rows.indices, static_cast<unsigned>(rows.bins)},
          {}};
}

template <class Sum, class Values, class Out, class Op, class Init>
column<Sum, element_iterator<Values>, element_iterator<Out>, Op, Init> elements_of_column(
    const column<Sum, Values, Out, Op, Init, row_shape>& rows, unsigned width) {
  return {{{width}, rows.values, rows.shape.values_stride},
          {{width}, rows.out, rows.shape.out_stride},
          rows.op,
          rows.init,
          {}};
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
