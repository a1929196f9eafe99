#pragma once

// Where one column of reduce_by_index keeps its sums. Every kind of table has these members:
//
//   clear(slice, bins)    gets some bins ready
//   adder(slice)          returns add(bin, item), for one thread's use
//   write(bins)           writes the results of some bins, once all items are added
//   address(slice, bin)   where a bin lies in memory
//   prefetch(slice, bin)  asks the cache for what add(bin, ...) will touch first

#include <cupola/detail/common/column.hpp>
#include <cupola/detail/cpu/chunks.hpp>
#include <cupola/detail/cpu/fold.hpp>

#include <cmath>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// The sizes of the job that a table serves.
struct table_size {
  std::size_t items;
  std::size_t bins;
  std::size_t slices;
};

/// `extend`, with a fast path for the minimum or maximum of floats: unless `next` is zero or NaN,
/// one plain comparison gives the right result.
template <class Column, class Sum, class Next>
CUPOLA_INLINE void extend_bin(Sum& sum, Column& column, Next&& next) {
  using op_type = typename Column::op_type;
  if constexpr (is_extremum<op_type> && std::is_floating_point_v<Sum> && !Column::has_rows) {
    if (std::islessgreater(next, Sum{0})) {
      sum = (std::is_same_v<op_type, minimum> ? sum < next : next < sum) ? sum : next;
      return;
    }
  }
  cpu::extend(sum, column.op, std::forward<Next>(next));
}

/// Whether a column adds in `float` or narrower. A long sum would then exceed the promised error,
/// so the tables use `double`.
template <class Column, class Sum = typename Column::sum_type>
inline constexpr bool needs_doubles =
    is_plus<typename Column::op_type> && is_floating<Sum> && number_traits<Sum>::digits <= 24;

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
