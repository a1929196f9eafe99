#pragma once

// Calls of the user's code from kernels. The helpers that are shared with the CPU turn off nvcc's
// execution-space check, so a call to a host function in them would be dropped silently. These keep
// the check on, and make that a compile error.

#include <cupola/detail/common/column.hpp>
#include <cupola/detail/common/tuple.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

template <class Input, class Index>
CUPOLA_DEVICE value_t<Input> read(const Input& input, Index at) {
  return *(input + static_cast<difference_t<Input>>(at));
}

/// `convert`, with the check on.
template <class Sum, class Value>
CUPOLA_DEVICE Sum as_sum(const Value& value) {
  if constexpr (is_number<Sum> && is_number<Value>) {
    return detail::convert<Sum>(value);
  } else {
    return static_cast<Sum>(value);
  }
}

template <class Op, class Sum>
CUPOLA_DEVICE Sum join(Op& op, const Sum& left, const Sum& right) {
  return gpu::as_sum<Sum>(op(left, right));
}

/// Does nothing, but compiles only if a kernel can write a `T` to `out`.
template <class T, class Output>
CUPOLA_DEVICE void check_writes(const Output& out, T* never = nullptr) {
  if (never == nullptr) return;
  if constexpr (stores_numbers<Output>) {
    *(out + 1) = gpu::as_sum<value_t<Output>>(*never);
  } else {
    *(out + 1) = static_cast<T&&>(*never);
  }
}

template <std::size_t... Index, class Make>
CUPOLA_DEVICE auto make_each(std::index_sequence<Index...> /*indices*/,
                             [[maybe_unused]] Make make) {
  return tuple<decltype(make(std::integral_constant<std::size_t, Index>{}))...>{
      {{make(std::integral_constant<std::size_t, Index>{})}...}};
}

/// The tuple of `make(i)` for each index of `Tuple`, in order. `i` is a constant of its own type.
template <class Tuple, class Make>
CUPOLA_DEVICE auto make_each(Make make) {
  return gpu::make_each(std::make_index_sequence<Tuple::size>{}, make);
}

/// The same for a `visit` that returns nothing.
template <class Tuple, class Visit>
CUPOLA_DEVICE void visit_each(Visit visit) {
  gpu::make_each<Tuple>([&](auto index) { return visit(index), 0; });
}

/// The element of a tuple for such an index.
template <class Tuple, std::size_t Index>
CUPOLA_DEVICE auto& at(Tuple& all, std::integral_constant<std::size_t, Index> /*index*/) {
  return detail::get<Index>(all);
}

template <class Columns>
struct sums_of;
template <class... Column>
struct sums_of<tuple<Column...>> {
  using type = tuple<typename Column::sum_type...>;
};

/// A sum for each column.
template <class Columns>
using sums_t = typename sums_of<Columns>::type;

/// The column with its output moved on to `group`, so that later indices are small.
template <class Column>
CUPOLA_DEVICE Column with_output_at(const Column& from, std::uint64_t group) {
  return {from.values, detail::advanced(from.out, group), from.op, from.init, from.shape};
}

template <class Columns>
CUPOLA_DEVICE Columns with_outputs_at(const Columns& columns,
                                      [[maybe_unused]] std::uint64_t group) {
  return gpu::make_each<Columns>(
      [&](auto i) { return gpu::with_output_at(gpu::at(columns, i), group); });
}

/// Writes a group's result in each column.
template <class Columns, class Index>
CUPOLA_DEVICE void write_results(Columns& columns, [[maybe_unused]] Index group,
                                 sums_t<Columns> sums) {
  gpu::visit_each<Columns>([&](auto i) {
    using sum = std::decay_t<decltype(gpu::at(sums, i))>;
    gpu::check_writes<sum>(gpu::at(columns, i).out);
    detail::write_result(gpu::at(columns, i), group, static_cast<sum&&>(gpu::at(sums, i)));
  });
}

/// The operator of all the columns.
template <class Columns>
struct join_columns {
  Columns& columns;

  CUPOLA_DEVICE sums_t<Columns> operator()(const sums_t<Columns>& left,
                                           const sums_t<Columns>& right) const {
    return gpu::make_each<Columns>([&](auto i) {
      return gpu::join(gpu::at(columns, i).op, gpu::at(left, i), gpu::at(right, i));
    });
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
