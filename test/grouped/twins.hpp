#pragma once

// A user's types, in a namespace that has a deleted twin of each of cupola's functions. A call on
// these types that is not qualified finds the twin by argument-dependent lookup, and fails to
// compile.

#include <cupola/detail/compiler.hpp>

#include <cstddef>
#include <iterator>
#include <type_traits>

namespace user {

/// As a twin's return type, this makes it an error even to be a candidate that would lose.
template <class... Arguments>
struct trap {
  static_assert(sizeof...(Arguments) > 100,
                "an unqualified call has found a function of the user's");
  using type = void;
};

// There is a twin for each way in which a call may start its template arguments.
#define TWIN_WITH(name, ...)  \
  template <__VA_ARGS__... A> \
  CUPOLA_HOST_DEVICE typename trap<A...>::type name(A&&...) = delete;
#define TWIN(name)                          \
  TWIN_WITH(name, class)                    \
  TWIN_WITH(name, class, class)             \
  TWIN_WITH(name, class, class, class)      \
  TWIN_WITH(name, class, auto, class)       \
  TWIN_WITH(name, class, auto, auto, class) \
  TWIN_WITH(name, auto, class)              \
  TWIN_WITH(name, auto, auto, class)

// The build makes this file from the headers, so the linter goes without it.
#if __has_include("function_names.inc")
#include "function_names.inc"
#endif

struct key {
  int id;
};

struct value {
  int amount;
};

struct same_key {
  CUPOLA_HOST_DEVICE bool operator()(key a, key b) const { return a.id == b.id; }
};

struct join_values {
  CUPOLA_HOST_DEVICE value operator()(value a, value b) const { return {a.amount + b.amount}; }
};

template <class T>
struct cursor {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  T* at;

  CUPOLA_HOST_DEVICE T& operator*() const { return *at; }
  CUPOLA_HOST_DEVICE T& operator[](difference_type i) const { return at[i]; }
  CUPOLA_HOST_DEVICE cursor& operator++() { return ++at, *this; }
  CUPOLA_HOST_DEVICE cursor operator+(difference_type count) const { return {at + count}; }
  CUPOLA_HOST_DEVICE difference_type operator-(cursor other) const { return at - other.at; }
};

}  // namespace user
