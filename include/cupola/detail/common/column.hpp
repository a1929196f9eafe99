#pragma once

// A column says what is summed, by which operator, and where the results go.

#include <cupola/columns.hpp>
#include <cupola/detail/common/errors.hpp>
#include <cupola/detail/common/sum_type.hpp>
#include <cupola/detail/common/tuple.hpp>
#include <cupola/rows.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

struct no_init {};

/// The shapes of a column: one value for each item, or a row of them.
struct scalars {};
struct row_shape {
  std::ptrdiff_t width;
  std::ptrdiff_t values_stride;
  std::ptrdiff_t out_stride;
};

/// `values` and `out` are iterators to elements. `Init` is `no_init`, `from_output_t` or `Sum`.
template <class Sum, class Values, class Out, class Op, class Init, class Shape = scalars>
struct column {
  using sum_type = Sum;
  using value_type = value_t<Values>;
  using values_type = Values;
  using out_type = Out;
  using op_type = Op;
  using init_type = Init;

  static constexpr bool has_rows = std::is_same_v<Shape, row_shape>;
  static constexpr bool counts = std::is_same_v<Values, ones>;
  static constexpr bool reads_output = std::is_same_v<Init, from_output_t>;
  static constexpr bool has_init = !reads_output && !std::is_same_v<Init, no_init>;
  /// Whether results stop at the output's largest value, as a histogram's counts do. Run lengths,
  /// which have no `init`, are checked beforehand to fit.
  static constexpr bool saturates =
      counts && (has_init || reads_output) && is_integer<value_t<Out>>;

  Values values;
  Out out;
  Op op;
  Init init;
  Shape shape;
};

/// The result of a group under `from_output`: its `sum`, joined to what the output `held`.
CUPOLA_CALLS_USER_CODE
template <class Op, class Output, class Sum>
CUPOLA_HOST_DEVICE auto join_output(Op& op, const Output& held, const Sum& sum) {
  constexpr bool adds = is_plus<Op>;
  constexpr bool selects = is_extremum<Op>;
  using common = std::conditional_t<adds || selects, common_t<Sum, Output>, Sum>;
  if constexpr (adds && wraps<Output> && wraps<Sum>) {
    using bits = integer_t<sizeof(Output), false>;
    return static_cast<Output>(static_cast<bits>(held) + static_cast<bits>(sum));
  } else if constexpr (adds && wraps<Output> && is_floating<Sum> && sizeof(Output) >= 8) {
    // A float cannot hold every 64-bit integer, so the sum's whole part is added as an integer. Its
    // fraction then moves the total by at most 1, to truncate towards zero as a conversion would.
    using whole_type = integer_t<sizeof(Output), true>;
    const auto whole = detail::convert<whole_type>(sum);
    const Output total = detail::join_output(op, held, whole);
    const Sum rounded = detail::convert<Sum>(whole);
    const bool is_positive = total > 0;
    return static_cast<Output>(is_positive && sum < rounded                  ? total - 1
                               : !is_positive && total != 0 && rounded < sum ? total + 1
                                                                             : total);
  } else if constexpr (!adds && is_integer<Output> && is_floating<Sum>) {
    // Keep `held` itself if the operator chose it, since it may not survive a trip through a float.
    const auto before = detail::convert<common>(held);
    const auto after = detail::convert<common>(op(before, detail::convert<common>(sum)));
    return after == before ? held : detail::convert<Output>(after);
  } else {
    return detail::convert<common>(op(detail::convert<common>(held), detail::convert<common>(sum)));
  }
}

/// `held + count`, or the largest `Count` if that is less.
template <class Count>
CUPOLA_HOST_DEVICE Count add_saturating(Count held, std::uint64_t count) {
  using wide = integer_t<(sizeof(Count) < 8 ? 8 : sizeof(Count)), false>;
  const wide room = static_cast<wide>(largest<Count>) - static_cast<wide>(held);
  return static_cast<Count>(static_cast<wide>(held) + (count < room ? count : room));
}

/// Writes the result of a group, given the `sum` of its values, to element `at` of the output.
CUPOLA_CALLS_USER_CODE
template <class Column, class Index, class Sum>
CUPOLA_HOST_DEVICE void write_result(Column& column, Index at, Sum&& sum) {
  const auto out = detail::advanced(column.out, at);
  if constexpr (Column::saturates) {
    value_t<typename Column::out_type> held{};
    if constexpr (Column::reads_output) held = *out;
    detail::write(out, detail::add_saturating(held, sum));
  } else if constexpr (Column::reads_output) {
    const value_t<typename Column::out_type> held = *out;
    detail::write(out, detail::join_output(column.op, held, sum));
  } else if constexpr (Column::has_init) {
    using sum_type = typename Column::sum_type;
    detail::write(out, detail::convert<sum_type>(column.op(
                           static_cast<const sum_type&>(column.init), static_cast<Sum&&>(sum))));
  } else {
    detail::write(out, static_cast<Sum&&>(sum));
  }
}

/// The same for a group without values.
CUPOLA_CALLS_USER_CODE
template <class Column, class Index>
CUPOLA_HOST_DEVICE void write_empty([[maybe_unused]] const Column& column,
                                    [[maybe_unused]] Index at) {
  if constexpr (Column::has_init) detail::write(detail::advanced(column.out, at), column.init);
}

// The rest turns a call's arguments into columns. A `Backend`, the host or the device, says how to
// `unwrap` an iterator and how to `adapt` a function.

template <class T>
inline constexpr bool is_rows = false;
template <class Elements>
inline constexpr bool is_rows<row_iterator<Elements>> = true;

/// The number of columns in an argument, or 0 if it is not a `columns(...)`, and so applies to
/// every column.
template <class T>
inline constexpr std::size_t columns_in = 0;
template <class... T>
inline constexpr std::size_t columns_in<column_set<T...>> = sizeof...(T);

template <std::size_t Index, class T>
auto pick(const T& argument) {
  if constexpr (columns_in<T> == 0) {
    return argument;
  } else {
    return argument.template get<(Index < columns_in<T> ? Index : 0)>();
  }
}

template <class Named, class Backend, class Values, class Out, class Op, class Init, class Shape>
auto column_of_elements(const char* algorithm, Values values, Out out, Op op,
                        [[maybe_unused]] const Init& init, Shape shape) {
  constexpr bool reads_output = std::is_same_v<Init, from_output_t>;
  using sum = sum_t<Named, Op, Values, Out, reads_output>;
  Backend::template check_accumulator<Named, Op, sum>();
  using adapted = decltype(Backend::adapt(op));
  if constexpr (reads_output || std::is_same_v<Init, no_init>) {
    return column<sum, Values, Out, adapted, Init, Shape>{values, out, Backend::adapt(op), init,
                                                          shape};
  } else {
    using nominal = nominal_sum_t<Named, Op, Values, Out>;
    if (!detail::fits<nominal>(init))
      detail::refuse(algorithm, "init does not fit the accumulator");
    return column<sum, Values, Out, adapted, sum, Shape>{
        values, out, Backend::adapt(op), detail::convert<sum>(detail::convert<nominal>(init)),
        shape};
  }
}

template <class Named, class Backend, class Values, class Out, class Op, class Init>
auto make_column(const char* algorithm, Values values, Out out, Op op, const Init& init) {
  static_assert(is_rows<Values> == is_rows<Out>,
                "cupola: rows of values need rows(...) as their output, and the reverse");
  const auto elements = [](auto iterator) {
    if constexpr (is_rows<decltype(iterator)>) {
      return Backend::unwrap(*iterator);
    } else {
      return Backend::unwrap(iterator);
    }
  };
  const auto shape = [&] {
    if constexpr (is_rows<Values> && is_rows<Out>) {
      if (values.width() != out.width()) {
        detail::refuse(algorithm, "the rows of the values and of the output differ in width");
      }
      if (out.stride() < out.width() && -out.stride() < out.width()) {
        detail::refuse(algorithm,
                       "the rows of the output overlap: their stride is under their width");
      }
      return row_shape{values.width(), values.stride(), out.stride()};
    } else {
      return scalars{};
    }
  };
  return detail::column_of_elements<Named, Backend>(
      algorithm, elements(values), elements(out),
      detail::plain_op<value_t<decltype(elements(values))>>(op), init, shape());
}

template <class Named, class Backend, std::size_t... Index, class Values, class Out, class Op,
          class Init>
auto make_each_column(std::index_sequence<Index...> /*indices*/, const char* algorithm,
                      const Values& values, const Out& out, const Op& op, const Init& init) {
  return detail::make_tuple(detail::make_column<Named, Backend>(
      algorithm, detail::pick<Index>(values), detail::pick<Index>(out), detail::pick<Index>(op),
      detail::pick<Index>(init))...);
}

/// A tuple of columns, with one for a plain call.
template <class Named, class Backend, class Values, class Out, class Op, class Init>
auto make_columns(const char* algorithm, const Values& values, const Out& out, const Op& op,
                  const Init& init) {
  constexpr std::size_t count = columns_in<Out>;
  static_assert((columns_in<Values> == 0 || columns_in<Values> == count) &&
                    (columns_in<Op> == 0 || columns_in<Op> == count) &&
                    (columns_in<Init> == 0 || columns_in<Init> == count),
                "cupola: each columns(...) of a call needs as many entries as that of the outputs");
  return detail::make_each_column<Named, Backend>(
      std::make_index_sequence<count == 0 ? 1 : count>{}, algorithm, values, out, op, init);
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
