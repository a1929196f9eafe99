#pragma once

#include <cupola/atomic_ref.hpp>

#define CUPOLA_MEMBERS of_owner
#define CUPOLA_CV
#include <cupola/detail/atomic/members.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {

/// An atomic object, with the members of `atomic_ref`. It is as large as `T` and aligned to that
/// size, so zeroed memory is an array of atomic zeros.
template <class T, cuda::thread_scope Scope = cuda::thread_scope_system>
class atomic : public detail::of_owner::stack<atomic<T, Scope>, T, Scope>::type {
  static_assert(cuda::std::is_same<T, cuda::std::remove_cv_t<T>>::value,
                "cupola::atomic: use a type without const or volatile");

 public:
  /// Leaves the value uninitialized if `T` would, so that an atomic can be `__shared__`.
  /// `atomic<int> a{}` is zero.
  atomic() = default;
  CUPOLA_HOST_DEVICE constexpr atomic(T v) noexcept : value_(v) {}

  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): as in the standard
  CUPOLA_HOST_DEVICE T operator=(T v) noexcept {
    this->store(v);
    return v;
  }

  [[nodiscard]] CUPOLA_HOST_DEVICE constexpr T* address() noexcept {
    return __builtin_addressof(value_);
  }
  [[nodiscard]] CUPOLA_HOST_DEVICE constexpr const T* address() const noexcept {
    return __builtin_addressof(value_);
  }

 private:
  alignas(sizeof(detail::bits_t<T>)) T value_;
};

namespace detail {

template <class T>
using device_ref = atomic_ref<T, cuda::thread_scope_device>;

template <class T>
using plain_t = typename cuda::std::remove_cv<T>::type;

}  // namespace detail

// CUDA's atomicAdd and its kin, for every type that atomic_ref takes. Like those, they are relaxed,
// have device scope and return the old value. The address alone decides the type.

template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_add(T* address, detail::addend_t<T> v) noexcept {
  return detail::device_ref<T>(*address).fetch_add(v, cuda::memory_order_relaxed);
}

template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_sub(T* address, detail::addend_t<T> v) noexcept {
  return detail::device_ref<T>(*address).fetch_sub(v, cuda::memory_order_relaxed);
}

template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_min(T* address, detail::plain_t<T> v) noexcept {
  return detail::device_ref<T>(*address).fetch_min(v, cuda::memory_order_relaxed);
}

template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_max(T* address, detail::plain_t<T> v) noexcept {
  return detail::device_ref<T>(*address).fetch_max(v, cuda::memory_order_relaxed);
}

template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_and(T* address, detail::plain_t<T> v) noexcept {
  return detail::device_ref<T>(*address).fetch_and(v, cuda::memory_order_relaxed);
}

template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_or(T* address, detail::plain_t<T> v) noexcept {
  return detail::device_ref<T>(*address).fetch_or(v, cuda::memory_order_relaxed);
}

template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_xor(T* address, detail::plain_t<T> v) noexcept {
  return detail::device_ref<T>(*address).fetch_xor(v, cuda::memory_order_relaxed);
}

template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_exchange(T* address, detail::plain_t<T> v) noexcept {
  return detail::device_ref<T>(*address).exchange(v, cuda::memory_order_relaxed);
}

/// Stores `desired` if the object has the bits of `expected`.
template <class T>
CUPOLA_HOST_DEVICE detail::plain_t<T> atomic_cas(T* address, detail::plain_t<T> expected,
                                                 detail::plain_t<T> desired) noexcept {
  detail::device_ref<T>(*address).compare_exchange_strong(expected, desired,
                                                          cuda::memory_order_relaxed);
  return expected;
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
