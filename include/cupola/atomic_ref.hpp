#pragma once

#define CUPOLA_MEMBERS of_reference
#define CUPOLA_CV const
#include <cupola/detail/atomic/members.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Atomic operations on an object that is not itself atomic, on the host and the device: the
/// interface of C++26 `std::atomic_ref` with the scopes of `cuda::atomic_ref`. The operations are
/// in detail/atomic/members.hpp.
template <class T, cuda::thread_scope Scope = cuda::thread_scope_system>
class atomic_ref : public detail::of_reference::stack<atomic_ref<T, Scope>, T, Scope>::type {
  using assigned =
      cuda::std::conditional_t<cuda::std::is_const<T>::value,
                               misuse::a_const_object_can_only_be_read&, cuda::std::remove_cv_t<T>>;

 public:
  using value_type = cuda::std::remove_cv_t<T>;

  CUPOLA_HOST_DEVICE constexpr explicit atomic_ref(T& object) noexcept
      : object_(__builtin_addressof(object)) {
    assert((__builtin_is_constant_evaluated() ||
            atomic_ref::backend::may_be_aligned(static_cast<const volatile void*>(object_))) &&
           "cupola::atomic_ref: the object is not aligned to its size");
  }
  explicit atomic_ref(T&&) = delete;

  /// Adds `const` or `volatile` at any level, as from `int*` to `const int* const`. The test is on
  /// `U* const*`, which converts only by adding qualifiers, and never from derived to base.
  template <class U,
            cuda::std::enable_if_t<cuda::std::is_convertible<U* const*, T* const*>::value, int> = 0>
  CUPOLA_HOST_DEVICE constexpr atomic_ref(const atomic_ref<U, Scope>& other) noexcept
      : object_(other.address()) {}

  atomic_ref(const atomic_ref&) noexcept = default;
  atomic_ref& operator=(const atomic_ref&) = delete;

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): as in the standard
  CUPOLA_HOST_DEVICE value_type operator=(assigned v) const noexcept {
    this->store(v);
    return v;
  }

  [[nodiscard]] CUPOLA_HOST_DEVICE constexpr T* address() const noexcept { return object_; }

 private:
  T* object_;
};

}  // namespace CUPOLA_ABI
}  // namespace cupola
