#pragma once

// How the GPU takes a call's iterators and functions.

#include <cupola/accumulator.hpp>
#include <cupola/detail/common/functions.hpp>
#include <cupola/detail/common/iterators.hpp>

#include <functional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

// Kernels cannot call the standard library's function objects, so these stand in for them. They are
// device-only, so that an operator which exists only on the host is a compile error.

template <>
struct device_only<std::equal_to<>> {
  template <class Key>
  CUPOLA_DEVICE bool operator()(const Key& a, const Key& b) const {
    return a == b;
  }
};

template <>
struct device_only<std::plus<>> {
  template <class Sum>
  CUPOLA_DEVICE Sum operator()(const Sum& a, const Sum& b) const {
    if constexpr (is_narrow_float<Sum>) {
      return detail::convert<Sum>(detail::convert<float>(a) + detail::convert<float>(b));
    } else {
      return static_cast<Sum>(a + b);
    }
  }
};

template <class Extremum>
struct device_only {
  template <class Sum>
  CUPOLA_DEVICE Sum operator()(const Sum& a, const Sum& b) const {
    if constexpr (!is_number<Sum>) static_cast<void>(a < b);
    return Extremum{}(a, b);
  }
};

/// The host cannot learn what a `__device__` lambda returns, so it has guessed. A kernel can check.
template <class Op, class Guess>
__global__ void check_guess() {
  static_assert(std::is_same_v<accumulator_t<Op, Guess>, Guess>,
                "cupola: this __device__ lambda returns another type than it is given; name the "
                "accumulator, as in reduce_by_key<double>(...)");
}

template <class Iterator>
inline constexpr bool is_of_host_vector = false;
template <template <class, class> class Iterator, class Pointer, class T>
inline constexpr bool is_of_host_vector<Iterator<Pointer, std::vector<T>>> = true;

template <class Iterator, class = void>
inline constexpr bool unwraps_itself = false;
template <class Iterator>
inline constexpr bool
    unwraps_itself<Iterator, std::void_t<decltype(std::declval<Iterator>().__unwrap())>> = true;

struct on_device {
  static constexpr bool has_memory = true;

  /// Like `detail::unwrap`, but also for the iterators and pointers of Thrust and libcu++.
  /// Recognizing them by name avoids their headers, which take longer to compile than a kernel
  /// does.
  template <class Iterator>
  static auto unwrap(const Iterator& iterator) {
    static_assert(!is_of_host_vector<Iterator>,
                  "cupola: a std::vector is in host memory; copy it to the device, or pass seq or "
                  "par. If your GPU can read any host memory, pass data()");
    constexpr std::string_view name = detail::library_name<Iterator>();
    if constexpr (name == "normal_iterator") {
      return unwrap(iterator.base());
    } else if constexpr (name == "device_ptr" || name == "pointer") {
      return iterator.get();
    } else if constexpr (name == "heterogeneous_iterator" && unwraps_itself<Iterator>) {
      return iterator.__unwrap();
    } else {
      return detail::unwrap(iterator);
    }
  }

  template <class Function>
  static auto adapt(const Function& function) {
    static_assert(!std::is_pointer_v<Function>,
                  "cupola: a kernel cannot call a function by the address that the host has; pass "
                  "a function object or a __device__ lambda");
    if constexpr (is_plus<Function> || is_extremum<Function> || is_equal_to<Function>) {
      return device_only<Function>{};
    } else {
      return function;
    }
  }

  template <class Named, class Op, class Sum>
  static void check_accumulator() {
    if constexpr (std::is_void_v<Named> && CUPOLA_IS_DEVICE_LAMBDA(Op)) {
      static_cast<void>(detail::check_guess<Op, Sum>);
    }
  }
};

/// The same, for a call that only asks about sizes. Its pointers may be null, or all the same.
struct on_sizes : on_device {
  static constexpr bool has_memory = false;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
