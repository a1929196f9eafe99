#pragma once

#include <cupola/detail/atomic/bits.hpp>

// Never defined: a kernel that refers to it fails to build, with this name in the message.
extern "C" __device__ void cupola_fetch_update_needs_a_device_function();

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Calls a user's function of values on bits.
///
/// nvcc instantiates this for the host's calls too, so its check that `function` exists on the
/// device has to be off. It would then silently drop a kernel's call to a host function. But in
/// device code such a function's address is null, and `is_missing` turns that into a build error.
template <class T, class Function, class Result = T>
struct on_bits {
  Function& function;

  CUPOLA_CALLS_USER_CODE
  CUPOLA_HOST_DEVICE bits_t<Result> operator()(bits_t<T> old) const {
#if CUPOLA_SM && defined(__NVCC__) && !defined(__CUDACC_DEBUG__)
    if (is_missing<Function>(0)) cupola_fetch_update_needs_a_device_function();
#endif
    return detail::to_bits(static_cast<Result>(function(detail::from_bits<T>(old))));
  }

 private:
  // This tests the bits, since the compiler assumes that no function's address is null.
  template <class Address>
  static CUPOLA_HOST_DEVICE bool is_null(const Address& address) {
    uintptr_t bits = 0;
    memcpy(&bits, &address, sizeof bits);
    return bits == 0;
  }

  CUPOLA_CALLS_USER_CODE
  template <class F>
  static CUPOLA_HOST_DEVICE auto is_missing(int) -> decltype(void(&F::operator()), bool()) {
    const auto address = &F::operator();
    return is_null(address);
  }

  CUPOLA_CALLS_USER_CODE
  template <class F>
  static CUPOLA_HOST_DEVICE auto is_missing(long)
      -> decltype(void(&F::template operator()<T>), bool()) {
    const auto address = &F::template operator()<T>;
    return is_null(address);
  }

  template <class F>
  static CUPOLA_HOST_DEVICE bool is_missing(...) {
    return false;
  }
};

/// The same, where `wanted` holds.
template <class T, class Wanted, class Function>
struct on_bits_if {
  on_bits<T, Wanted, bool> wanted;
  on_bits<T, Function> function;

  CUPOLA_HOST_DEVICE bool wants(bits_t<T> old) const { return wanted(old) != 0; }
  CUPOLA_HOST_DEVICE bits_t<T> operator()(bits_t<T> old) const {
    return wants(old) ? function(old) : old;
  }
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
