#pragma once

// The arguments of a call, checked, and with contiguous iterators turned into pointers.

#include <cupola/detail/by_key/types.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

template <class Iterator, class = void>
inline constexpr bool is_random_access = false;
template <class Iterator>
inline constexpr bool
    is_random_access<Iterator, std::void_t<decltype(*(std::declval<Iterator>() + 1))>> = true;

template <class Iterator>
constexpr bool is_contiguous() {
#if defined(__cpp_lib_concepts)
  return std::contiguous_iterator<Iterator>;
#else
  using reference = typename std::iterator_traits<Iterator>::reference;
  using value = value_t<Iterator>;
  if constexpr (!std::is_lvalue_reference_v<reference> || !std::is_object_v<value>) {
    return false;
  } else {
    return std::is_same_v<Iterator, typename std::vector<value>::iterator> ||
           std::is_same_v<Iterator, typename std::vector<value>::const_iterator> ||
           std::is_same_v<Iterator, std::string::iterator> ||
           std::is_same_v<Iterator, std::string::const_iterator>;
  }
#endif
}

/// The pointer behind a contiguous iterator, which must not be an end. Any other stays as it is.
template <class Iterator>
auto unwrap(Iterator iterator) {
  static_assert(is_random_access<Iterator>,
                "cupola::reduce_by_key: pass random-access iterators; size an output first, "
                "instead of inserting into it");
  if constexpr (is_contiguous<Iterator>()) {
    return std::addressof(*iterator);
  } else {
    return iterator;
  }
}

template <class Keys>
std::size_t checked_size(Keys first, Keys last) {
  const auto size = last - first;
  if (size < 0) {
    throw std::invalid_argument("cupola::reduce_by_key: keys_last is before keys_first");
  }
  return static_cast<std::size_t>(size);
}

template <class Output, class Input>
bool starts_inside(Output output, Input input, std::size_t size) {
  if constexpr (std::is_pointer_v<Output> && std::is_pointer_v<Input>) {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(output) - reinterpret_cast<std::uintptr_t>(input);
    return offset < size * sizeof(*input);
  } else {
    return false;
  }
}

template <class Keys, class Values, class KeysOut, class ValuesOut, class Equal, class Op>
struct arguments {
  using keys_type = Keys;
  using values_type = Values;
  using keys_out_type = KeysOut;
  using values_out_type = ValuesOut;
  using equal_type = Equal;

  std::size_t size;
  Keys keys;
  Values values;
  KeysOut keys_out;
  ValuesOut values_out;
  Equal equal;
  Op op;

  template <class Output>
  void check_output(const char* name, Output output) const {
    if (!starts_inside(output, keys, size) && !starts_inside(output, values, size)) return;
    throw std::invalid_argument(std::string("cupola::reduce_by_key: ") + name +
                                " starts inside an input; it cannot work in place");
  }
};

template <class Keys, class Values, class KeysOut, class ValuesOut, class Equal, class Op>
auto checked(std::size_t size, Keys keys, Values values, KeysOut keys_out, ValuesOut values_out,
             Equal equal, Op op) {
  arguments<Keys, Values, KeysOut, ValuesOut, Equal, Op> all{size,       keys,  values, keys_out,
                                                             values_out, equal, op};
  all.check_output("keys_out", keys_out);
  all.check_output("values_out", values_out);
  return all;
}

template <class Iterator>
Iterator advanced(Iterator iterator, std::size_t count) {
  return iterator + static_cast<difference_t<Iterator>>(count);
}

template <class KeysOut, class ValuesOut>
std::pair<KeysOut, ValuesOut> ends(KeysOut keys_out, ValuesOut values_out, std::size_t runs) {
  return {advanced(keys_out, runs), advanced(values_out, runs)};
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
