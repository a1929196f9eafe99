#pragma once

#include <cupola/detail/atomic/operations.hpp>
#include <cupola/detail/atomic/order.hpp>

#if defined(__CUDACC__)
#include <cupola/detail/atomic/device.cuh>
#endif
#if !defined(__CUDACC_RTC__)
#include <cupola/detail/atomic/host.hpp>
#endif

#include <cuda/std/cassert>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Whether a `Function` takes a `T`, and returns something that converts to one.
template <class Function, class T, class = void>
inline constexpr bool updates = false;
template <class Function, class T>
inline constexpr bool updates<Function, T,
                              decltype(void(static_cast<T>(cuda::std::declval<Function&>()(
                                  cuda::std::declval<T>()))))> = true;

}  // namespace detail

/// Atomic operations on an object that is not itself atomic, on the host and the device: the
/// interface of C++26 `std::atomic_ref` with the scopes of `cuda::atomic_ref`.
///
/// Every `fetch_*` returns the value from before. The matching `store_*` returns nothing and, like
/// `store`, does not acquire, which lets the GPU send it without waiting for an answer.
template <class T, cuda::thread_scope Scope = cuda::thread_scope_system>
class atomic_ref {
 public:
  using value_type = cuda::std::remove_cv_t<T>;
  using difference_type =
      cuda::std::conditional_t<cuda::std::is_pointer<T>::value, cuda::std::ptrdiff_t, value_type>;

  static constexpr cuda::std::size_t required_alignment = sizeof(T);
  static constexpr bool is_always_lock_free = true;

 private:
  // CUDA gives its packed 16-bit floats a copy constructor, which only copies the bits.
  static constexpr bool copies_as_bits =
      cuda::std::is_trivially_copyable<value_type>::value || detail::is_packed<value_type>;
  static_assert(copies_as_bits,
                "cupola::atomic_ref: use a trivially copyable type, or guard the object by a lock");
  static_assert(!copies_as_bits || (sizeof(T) == sizeof(detail::bits_t<T>) &&
                                    (sizeof(T) < 16 || CUPOLA_TOOLKIT != 0)),
                "cupola::atomic_ref: pad the type to 1, 2, 4 or 8 bytes, or 16 in device code");

  using op = detail::op;
  using order = cuda::memory_order;
  using bits = detail::bits_t<T>;
  using number = detail::number_t<value_type>;
#if CUPOLA_SM
  using backend = detail::device_atomic<Scope, bits>;
#else
  using backend = detail::host_atomic<Scope, bits>;
#endif
  static constexpr order seq_cst = cuda::memory_order_seq_cst;

 public:
  CUPOLA_HOST_DEVICE constexpr explicit atomic_ref(T& object) noexcept
      : object_(__builtin_addressof(object)) {
    assert((__builtin_is_constant_evaluated() ||
            reinterpret_cast<detail::uintptr_t>(object_) % required_alignment == 0) &&
           "cupola::atomic_ref: the object is not aligned to its size");
  }
  explicit atomic_ref(T&&) = delete;

  /// Adds `const` or `volatile`.
  template <class U, cuda::std::enable_if_t<
                         cuda::std::is_same<cuda::std::remove_cv_t<U>, value_type>::value &&
                             cuda::std::is_convertible<U*, T*>::value,
                         int> = 0>
  CUPOLA_HOST_DEVICE atomic_ref(const atomic_ref<U, Scope>& other) noexcept
      : object_(other.address()) {}

  atomic_ref(const atomic_ref&) noexcept = default;
  atomic_ref& operator=(const atomic_ref&) = delete;

  CUPOLA_HOST_DEVICE constexpr bool is_lock_free() const noexcept { return true; }
  CUPOLA_HOST_DEVICE constexpr T* address() const noexcept { return object_; }

  // Every type.

  CUPOLA_HOST_DEVICE value_type load(order o = seq_cst) const noexcept {
    return value(load_bits(o));
  }

  CUPOLA_HOST_DEVICE void store(value_type desired, order o = seq_cst) const noexcept {
    backend::store(writable(), detail::to_bits(desired), for_store(o));
  }

  CUPOLA_HOST_DEVICE value_type exchange(value_type desired, order o = seq_cst) const noexcept {
    return value(backend::template modify<op::exchange, bits, true>(writable(),
                                                                    detail::to_bits(desired), o));
  }

  CUPOLA_HOST_DEVICE bool compare_exchange_strong(value_type& expected, value_type desired,
                                                  order o = seq_cst) const noexcept {
    for (bits guess = detail::to_bits(expected);;) {
      const bits seen = backend::compare_swap(writable(), guess, detail::to_bits(desired), o);
      if (seen == guess) return true;
      if (!detail::same_value<value_type>(seen, guess)) {
        detail::copy_bits(expected, seen);
        return false;
      }
      guess = seen;  // only the padding differed
    }
  }

  CUPOLA_HOST_DEVICE bool compare_exchange_strong(value_type& expected, value_type desired,
                                                  order success, order failure) const noexcept {
    return compare_exchange_strong(expected, desired, detail::covering(success, for_load(failure)));
  }

  /// The same as the strong form: it never fails spuriously.
  CUPOLA_HOST_DEVICE bool compare_exchange_weak(value_type& expected, value_type desired,
                                                order o = seq_cst) const noexcept {
    return compare_exchange_strong(expected, desired, o);
  }

  CUPOLA_HOST_DEVICE bool compare_exchange_weak(value_type& expected, value_type desired,
                                                order success, order failure) const noexcept {
    return compare_exchange_strong(expected, desired, success, failure);
  }

  /// Replaces the value `v` by `function(v)`. The function must depend on its argument alone. It
  /// may be called many times, also on results of other threads' functions that are then thrown
  /// away; the last call is the one that takes effect.
  template <class Function>
  CUPOLA_HOST_DEVICE value_type fetch_update(Function function, order o = seq_cst) const noexcept {
    constexpr bool fits = detail::updates<Function, value_type>;
    static_assert(fits,
                  "cupola::atomic_ref: give fetch_update a function that takes the old value and "
                  "returns the new one");
    if constexpr (fits) {
      return value(backend::template update<value_type>(writable(), function, o));
    } else {
      return value({});
    }
  }

  /// Returns once the object's bits differ from `old`. It polls, so it needs no notification.
  CUPOLA_HOST_DEVICE void wait(value_type old, order o = seq_cst) const noexcept {
    const bits unchanged = detail::to_bits(old);
    for (unsigned polls = 0; detail::same_value<value_type>(load_bits(o), unchanged); ++polls) {
      backend::pause(polls);
    }
  }

  CUPOLA_HOST_DEVICE void notify_one() const noexcept {}
  CUPOLA_HOST_DEVICE void notify_all() const noexcept {}

  CUPOLA_HOST_DEVICE operator value_type() const noexcept { return load(); }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): as in the standard
  CUPOLA_HOST_DEVICE value_type operator=(value_type v) const noexcept {
    store(v);
    return v;
  }

  // Integers, floats, pointers and durations. Packed floats have add and sub.

  CUPOLA_HOST_DEVICE value_type fetch_add(difference_type d, order o = seq_cst) const noexcept {
    return fetch<op::add>(plus(d), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_sub(difference_type d, order o = seq_cst) const noexcept {
    return fetch<op::add>(minus(d), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_min(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::min>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_max(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::max>(detail::to_bits(v), o);
  }

  CUPOLA_HOST_DEVICE void store_add(difference_type d, order o = seq_cst) const noexcept {
    send<op::add>(plus(d), o);
  }
  CUPOLA_HOST_DEVICE void store_sub(difference_type d, order o = seq_cst) const noexcept {
    send<op::add>(minus(d), o);
  }
  CUPOLA_HOST_DEVICE void store_min(value_type v, order o = seq_cst) const noexcept {
    send<op::min>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_max(value_type v, order o = seq_cst) const noexcept {
    send<op::max>(detail::to_bits(v), o);
  }

  CUPOLA_HOST_DEVICE value_type operator+=(difference_type d) const noexcept {
    return assign<op::add>(plus(d));
  }
  CUPOLA_HOST_DEVICE value_type operator-=(difference_type d) const noexcept {
    return assign<op::add>(minus(d));
  }
  CUPOLA_HOST_DEVICE value_type operator++() const noexcept { return *this += one(); }
  CUPOLA_HOST_DEVICE value_type operator--() const noexcept { return *this -= one(); }
  CUPOLA_HOST_DEVICE value_type operator++(int) const noexcept { return fetch_add(one()); }
  CUPOLA_HOST_DEVICE value_type operator--(int) const noexcept { return fetch_sub(one()); }

  // Integers and bool.

  CUPOLA_HOST_DEVICE value_type fetch_and(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::bit_and>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_or(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::bit_or>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_xor(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::bit_xor>(detail::to_bits(v), o);
  }

  CUPOLA_HOST_DEVICE void store_and(value_type v, order o = seq_cst) const noexcept {
    send<op::bit_and>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_or(value_type v, order o = seq_cst) const noexcept {
    send<op::bit_or>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_xor(value_type v, order o = seq_cst) const noexcept {
    send<op::bit_xor>(detail::to_bits(v), o);
  }

  CUPOLA_HOST_DEVICE value_type operator&=(value_type v) const noexcept {
    return assign<op::bit_and>(detail::to_bits(v));
  }
  CUPOLA_HOST_DEVICE value_type operator|=(value_type v) const noexcept {
    return assign<op::bit_or>(detail::to_bits(v));
  }
  CUPOLA_HOST_DEVICE value_type operator^=(value_type v) const noexcept {
    return assign<op::bit_xor>(detail::to_bits(v));
  }

  // Floats. The `_num` forms, like min and max, prefer a number to NaN; the others prefer the NaN.

  CUPOLA_HOST_DEVICE value_type fetch_fminimum(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::minimum>(float_operand(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_fmaximum(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::maximum>(float_operand(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_fminimum_num(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::min>(float_operand(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_fmaximum_num(value_type v, order o = seq_cst) const noexcept {
    return fetch<op::max>(float_operand(v), o);
  }

  CUPOLA_HOST_DEVICE void store_fminimum(value_type v, order o = seq_cst) const noexcept {
    send<op::minimum>(float_operand(v), o);
  }
  CUPOLA_HOST_DEVICE void store_fmaximum(value_type v, order o = seq_cst) const noexcept {
    send<op::maximum>(float_operand(v), o);
  }
  CUPOLA_HOST_DEVICE void store_fminimum_num(value_type v, order o = seq_cst) const noexcept {
    send<op::min>(float_operand(v), o);
  }
  CUPOLA_HOST_DEVICE void store_fmaximum_num(value_type v, order o = seq_cst) const noexcept {
    send<op::max>(float_operand(v), o);
  }

 private:
  static CUPOLA_HOST_DEVICE value_type value(bits b) { return detail::from_bits<value_type>(b); }

  static CUPOLA_HOST_DEVICE order for_load(order o) {
    assert(detail::suits_load(o) && "cupola::atomic_ref: a load cannot release");
    return o;
  }

  static CUPOLA_HOST_DEVICE order for_store(order o) {
    assert(detail::suits_store(o) && "cupola::atomic_ref: a store cannot acquire");
    return o;
  }

  static CUPOLA_HOST_DEVICE bits plus(difference_type d) {
    if constexpr (cuda::std::is_pointer<T>::value && has<op::add>()) {
      return detail::to_bits(d) * sizeof(cuda::std::remove_pointer_t<T>);
    } else {
      return detail::to_bits(d);
    }
  }

  static CUPOLA_HOST_DEVICE bits minus(difference_type d) {
    if constexpr (has<op::add>()) {
      return detail::negated<number>(plus(d));
    } else {
      return {};
    }
  }

  // A misuse gets one error. So these two keep quiet where `modify` will speak, and no code that
  // needs a number is instantiated for a type that is none.

  static CUPOLA_HOST_DEVICE difference_type one() {
    static_assert(
        detail::is_integer<value_type> || cuda::std::is_pointer<T>::value || !has<op::add>(),
        "cupola::atomic_ref: ++ and -- need an integer or a pointer; use += and -=");
    return detail::from_bits<difference_type>({1});
  }

  static CUPOLA_HOST_DEVICE bits float_operand(value_type v) {
    static_assert(detail::is_float<value_type> || !has<op::min>(),
                  "cupola::atomic_ref: fminimum and fmaximum need a float; use min and max");
    return detail::to_bits(v);
  }

  template <op Op>
  static CUPOLA_HOST_DEVICE constexpr bool has() {
    if (cuda::std::is_void<number>::value) return false;
    if (detail::is_bitwise<Op>) return detail::is_integer<value_type>;
    if (detail::is_packed<value_type>) return Op == op::add;
    if (cuda::std::is_pointer<T>::value && Op == op::add) {
      return cuda::std::is_object<cuda::std::remove_pointer_t<T>>::value;
    }
    return !detail::is_one_of<value_type, bool>;
  }

  CUPOLA_HOST_DEVICE bits* raw() const {
    return reinterpret_cast<bits*>(const_cast<value_type*>(object_));
  }

  CUPOLA_HOST_DEVICE bits* writable() const {
    static_assert(!cuda::std::is_const<T>::value,
                  "cupola::atomic_ref: a const object can only be loaded and waited on");
    return raw();
  }

  CUPOLA_HOST_DEVICE bits load_bits(order o) const { return backend::load(raw(), for_load(o)); }

  template <op Op, bool Fetches = true>
  CUPOLA_HOST_DEVICE bits modify(bits operand, order o) const {
    if constexpr (has<Op>()) {
      return backend::template modify<Op, number, Fetches>(writable(), operand, o);
    } else {
      static_assert(!detail::is_bitwise<Op>,
                    "cupola::atomic_ref: bit operations need an integer or bool; use fetch_update");
      static_assert(detail::is_bitwise<Op>,
                    "cupola::atomic_ref: arithmetic needs an integer, a float of 2 to 8 bytes, a "
                    "pointer to an object or a "
                    "duration, and packed floats have only add and sub; use fetch_update");
      return {};
    }
  }

  template <op Op>
  CUPOLA_HOST_DEVICE value_type fetch(bits operand, order o) const {
    return value(modify<Op>(operand, o));
  }

  template <op Op>
  CUPOLA_HOST_DEVICE void send(bits operand, order o) const {
    modify<Op, false>(operand, for_store(o));
  }

  template <op Op>
  CUPOLA_HOST_DEVICE value_type assign(bits operand) const {
    bits result = modify<Op>(operand, seq_cst);
    if constexpr (has<Op>()) result = detail::apply<Op, number>(result, operand);
    return value(result);
  }

  T* object_;
};

}  // namespace CUPOLA_ABI
}  // namespace cupola
