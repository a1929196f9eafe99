#pragma once

#include <cupola/detail/common/iterators.hpp>
#include <cupola/detail/common/tuple.hpp>

#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Iterators, operators or `init`s side by side, made by `columns`. Iterators step together.
template <class... T>
struct column_set {
  static_assert(sizeof...(T) != 0, "cupola::columns: give at least one column");

  // It steps as an iterator does, but has no `*`.
  using iterator_category = std::random_access_iterator_tag;
  using value_type = void;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = void;

  detail::tuple<T...> all;

  /// One of the columns. Structured bindings work too.
  template <std::size_t Index>
  [[nodiscard]] const auto& get() const {
    return detail::get<Index>(all);
  }

  friend column_set operator+(const column_set& a, difference_type n) {
    return a.advanced(n, std::index_sequence_for<T...>{});
  }
  friend column_set operator-(const column_set& a, difference_type n) { return a + -n; }
  friend difference_type operator-(const column_set& a, const column_set& b) {
    return a.get<0>() - b.get<0>();
  }
  friend bool operator==(const column_set& a, const column_set& b) { return a - b == 0; }
  friend bool operator!=(const column_set& a, const column_set& b) { return a - b != 0; }

 private:
  template <std::size_t... Index>
  column_set advanced(difference_type n, std::index_sequence<Index...> /*indices*/) const {
    return {detail::make_tuple(detail::advanced(get<Index>(), n)...)};
  }
};

/// Several values, outputs, operators or `init`s for one reduction, which reads its keys once and
/// gives each column its own accumulator.
template <class... T>
[[nodiscard]] column_set<T...> columns(T... each) {
  return {detail::make_tuple(each...)};
}

}  // namespace CUPOLA_ABI
}  // namespace cupola

// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings need these
template <class... T>
struct std::tuple_size<cupola::column_set<T...>>
    : std::integral_constant<std::size_t, sizeof...(T)> {};

template <std::size_t Index, class... T>
struct std::tuple_element<Index, cupola::column_set<T...>> {
  using type = std::remove_reference_t<
      decltype(std::declval<cupola::column_set<T...>>().template get<Index>())>;
};
// NOLINTEND(bugprone-std-namespace-modification)
