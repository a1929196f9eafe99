#pragma once

#include <cupola/detail/common/numbers.hpp>

#include <cstddef>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <class Iterator>
using value_t = std::remove_cv_t<typename std::iterator_traits<Iterator>::value_type>;

template <class Iterator>
using difference_t = typename std::iterator_traits<Iterator>::difference_type;

template <class Iterator, class = void>
inline constexpr bool is_random_access = false;
template <class Iterator>
inline constexpr bool
    is_random_access<Iterator, std::void_t<decltype(std::declval<Iterator>() + 1)>> = true;

CUPOLA_CALLS_USER_CODE
template <class Iterator, class Count>
CUPOLA_HOST_DEVICE Iterator advanced(const Iterator& iterator, [[maybe_unused]] Count count) {
  if constexpr (is_random_access<Iterator>) {
    return iterator + static_cast<difference_t<Iterator>>(count);
  } else {
    return iterator;  // `unwrap` has reported it
  }
}

/// Whether an iterator has the form `Iterator<T*, Container>` for a contiguous container, as those
/// of libstdc++'s vectors and strings do.
template <class Iterator, class = void>
inline constexpr bool wraps_pointer = false;
template <template <class, class> class Iterator, class T, class Container>
inline constexpr bool wraps_pointer<
    Iterator<T*, Container>,
    std::void_t<decltype(std::declval<Container&>().data()), typename Container::const_iterator>> =
    std::is_same_v<Iterator<T*, Container>, typename Container::iterator> ||
    std::is_same_v<Iterator<T*, Container>, typename Container::const_iterator>;

/// Accepts and discards any value. A rejected iterator is replaced by a pointer to this, so that
/// its static_assert is the only error.
struct discard {
  template <class T>
  CUPOLA_HOST_DEVICE discard& operator=(const T& /*value*/) {
    return *this;
  }
};

/// The pointer behind a contiguous iterator, even one that is past the end. Any other iterator is
/// returned as it is.
template <class Iterator>
auto unwrap(Iterator iterator) {
  static_assert(is_random_access<Iterator>,
                "cupola: pass random-access iterators; size an output first, instead of inserting "
                "into it");
  if constexpr (!is_random_access<Iterator>) {
    using value = value_t<Iterator>;
    return static_cast<std::conditional_t<std::is_void_v<value>, discard, value>*>(nullptr);
  } else if constexpr (wraps_pointer<Iterator>) {
    return iterator.operator->();
#if defined(__cpp_lib_concepts)
  } else if constexpr (std::contiguous_iterator<Iterator>) {
    return std::to_address(iterator);
#endif
  } else {
    return iterator;
  }
}

/// Whether writing to an output just stores a number. A proxy may do anything with what it is
/// given.
template <class Output>
inline constexpr bool stores_numbers =
    is_number<value_t<Output>> && std::is_same_v<decltype(*std::declval<Output&>()),
                                                 std::add_lvalue_reference_t<value_t<Output>>>;

/// Writes a result. A number is converted here; any other output does its own converting.
CUPOLA_CALLS_USER_CODE
template <class Output, class T>
CUPOLA_HOST_DEVICE void write(Output out, T&& value) {
  if constexpr (stores_numbers<Output>) {
    *out = detail::convert<value_t<Output>>(value);
  } else {
    *out = static_cast<T&&>(value);
  }
}

/// The values whose sums are run lengths. The back ends subtract positions instead of reading them.
struct ones {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = std::size_t;

  CUPOLA_HOST_DEVICE std::size_t operator*() const { return 1; }
  CUPOLA_HOST_DEVICE ones& operator++() { return *this; }
  CUPOLA_HOST_DEVICE ones operator+(difference_type /*count*/) const { return {}; }
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
