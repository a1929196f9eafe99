#pragma once

// A tuple that kernels can use, which std::tuple is not.

#include <cupola/detail/compiler.hpp>

#include <cstddef>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <std::size_t Index, class T>
struct element {
  T value;
};

template <class Indices, class... T>
struct elements;
template <std::size_t... Index, class... T>
// NOLINTNEXTLINE(misc-multiple-inheritance)
struct elements<std::index_sequence<Index...>, T...> : element<Index, T>... {};

/// An aggregate: build it as `tuple<A, B>{{{a}, {b}}}`.
template <class... T>
struct tuple : elements<std::index_sequence_for<T...>, T...> {
  static constexpr std::size_t size = sizeof...(T);
};

template <std::size_t Index, class T>
CUPOLA_HOST_DEVICE constexpr T& get(element<Index, T>& from) {
  return from.value;
}

template <std::size_t Index, class T>
CUPOLA_HOST_DEVICE constexpr const T& get(const element<Index, T>& from) {
  return from.value;
}

CUPOLA_CALLS_USER_CODE
template <class... T>
CUPOLA_HOST_DEVICE tuple<T...> make_tuple(T... values) {
  return {{{static_cast<T&&>(values)}...}};
}

/// Calls `visit` on each element in turn.
template <std::size_t... Index, class... T, class Visit>
void for_each(const elements<std::index_sequence<Index...>, T...>& all, Visit visit) {
  (static_cast<void>(visit(detail::get<Index>(all))), ...);
}

/// Calls `visit` on the first elements of the tuples, then on their second, and so on.
template <std::size_t Index = 0, class Visit, class First, class... Others>
void for_each_of(Visit visit, First& first, Others&... others) {
  visit(detail::get<Index>(first), detail::get<Index>(others)...);
  if constexpr (Index + 1 < First::size) detail::for_each_of<Index + 1>(visit, first, others...);
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
