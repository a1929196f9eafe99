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

/// Goes through rows element by element. `locate(row, element)` gives an iterator to each.
template <class Value, class Locate>
struct element_iterator {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Value;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = void;

  Locate locate;
  unsigned width;
  std::uint64_t reciprocal = ~std::uint64_t{0} / width;  ///< which spares kernels a division
  std::uint64_t at = 0;
  /// Stored rather than made in `operator*`, because a proxy reference may point into its iterator.
  mutable decltype(locate(0, 0)) current = locate(0, 0);

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE decltype(auto) operator*() const { return *current; }

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE element_iterator operator+(difference_type count) const {
    const std::uint64_t to = at + static_cast<std::uint64_t>(count);
#if CUPOLA_SM
    const std::uint64_t row = __umul64hi(to + 1, reciprocal);
#else
    const std::uint64_t row = to / width;
#endif
    return {locate, width, reciprocal, to, locate(row, static_cast<unsigned>(to - row * width))};
  }
};

template <class Elements>
struct locate_element {
  Elements first;
  std::ptrdiff_t stride;

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE Elements operator()(std::uint64_t row, unsigned element) const {
    return detail::advanced(first, static_cast<std::ptrdiff_t>(row) * stride + element);
  }
};

/// Serves both as a `Locate` and as the iterator that it returns, whose value is the bin of an
/// element, or ~0 if its row is left out.
template <class Groups>
struct locate_bin {
  Groups rows;
  unsigned width;
  std::uint64_t row = 0;
  unsigned element = 0;

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE locate_bin operator()(std::uint64_t in_row, unsigned at) const {
    return {rows, width, in_row, at};
  }

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE unsigned operator*() const {
    const auto index = detail::advanced(rows.indices, row);
    const auto bin = rows.binning(static_cast<typename Groups::index_type>(*index));
    return bin < static_cast<unsigned>(rows.bins) ? static_cast<unsigned>(bin) * width + element
                                                  : ~0U;
  }
};

/// The output must have fewer than 2^32 elements.
template <class Groups>
auto groups_of_elements(const Groups& rows, unsigned width) {
  using bins = element_iterator<unsigned, locate_bin<Groups>>;
  return indexed<bins, bin_numbers<unsigned>>{
      rows.size * width, rows.bins * width, bins{{rows, width}, width}, {}};
}

template <class Sum, class Values, class Out, class Op, class Init>
auto elements_of_column(const column<Sum, Values, Out, Op, Init, row_shape>& rows, unsigned width) {
  using values = element_iterator<value_t<Values>, locate_element<Values>>;
  using out = element_iterator<value_t<Out>, locate_element<Out>>;
  return column<Sum, values, out, Op, Init>{values{{rows.values, rows.shape.values_stride}, width},
                                            out{{rows.out, rows.shape.out_stride}, width},
                                            rows.op,
                                            rows.init,
                                            {}};
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
