#pragma once

// Makes the arguments of a call fit for a kernel.

#include <cupola/detail/by_key/arguments.hpp>
#include <cupola/detail/by_key/lane.cuh>

#include <thrust/type_traits/is_contiguous_iterator.h>

#include <cstddef>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

template <class Pointer>
auto raw(Pointer pointer) {
  if constexpr (std::is_pointer_v<Pointer>) {
    return pointer;
  } else {
    return pointer.get();
  }
}

/// `unwrap`, for Thrust's vectors and pointers too.
template <class Iterator>
auto unwrap_for_gpu(Iterator iterator) {
  if constexpr (thrust::is_contiguous_iterator<Iterator>::value) {
    return by_key::raw(&*iterator);
  } else {
    return by_key::unwrap(iterator);
  }
}

template <class Function>
auto for_gpu(Function function) {
  if constexpr (is_plus<Function>) {
    return plus_on_device{};
  } else if constexpr (is_equal_to<Function>) {
    return equal_on_device{};
  } else {
    return function;
  }
}

template <class Named, class Op, class Values, class ValuesOut>
using gpu_sum_t =
    sum_t<Named, Op, Values, decltype(by_key::unwrap_for_gpu(std::declval<ValuesOut>()))>;

/// The host cannot learn what a `__device__` lambda returns, so it has guessed. A kernel can check.
template <class Op, class Guess>
__global__ void check_guess() {
  static_assert(std::is_same_v<accumulator_t<Op, Guess>, Guess>,
                "cupola::reduce_by_key: this __device__ lambda returns another type than it is "
                "given; name the accumulator, as in reduce_by_key<double>(...)");
}

template <class Named, class Keys, class Values, class KeysOut, class ValuesOut, class Equal,
          class Op>
auto checked_for_gpu(std::size_t size, Keys keys, Values values, KeysOut keys_out,
                     ValuesOut values_out, Equal equal, Op op) {
  if constexpr (std::is_void_v<Named> && CUPOLA_IS_DEVICE_LAMBDA(Op)) {
    static_cast<void>(check_guess<Op, gpu_sum_t<Named, Op, Values, ValuesOut>>);
  }
  return checked(size, unwrap_for_gpu(keys), unwrap_for_gpu(values), unwrap_for_gpu(keys_out),
                 unwrap_for_gpu(values_out), by_key::for_gpu(equal), by_key::for_gpu(op));
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
