// The members that atomic_ref and atomic share: a base class for each family of operations.
//
// A reference writes through const members and an owner through non-const ones, and a C++17
// template cannot vary that qualifier. So this file has no include guard, and each of the two
// headers includes it with its own CUPOLA_CV, the qualifier, and CUPOLA_MEMBERS, a namespace. The
// namespace also keeps the rest of `detail` out of argument-dependent lookup on either class.

#include <cupola/detail/atomic/families.hpp>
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
namespace detail::CUPOLA_MEMBERS {

using order = cuda::memory_order;
inline constexpr order seq_cst = cuda::memory_order_seq_cst;

template <class T, bool = families<cuda::std::remove_cv_t<T>>::adds>
struct difference {};
template <class T>
struct difference<T, true> {
  using difference_type = addend_t<T>;
};

/// `Self` is the derived class, whose `address()` finds the object.
template <class Self, class T, thread_scope Scope>
class reading : public difference<T> {
 public:
  using value_type = cuda::std::remove_cv_t<T>;

  static constexpr cuda::std::size_t required_alignment = sizeof(T);
  static constexpr bool is_always_lock_free = true;

  [[nodiscard]] CUPOLA_HOST_DEVICE constexpr bool is_lock_free() const noexcept { return true; }

  CUPOLA_HOST_DEVICE value_type load(order o = seq_cst) const noexcept {
    return value(load_bits(o));
  }

  CUPOLA_HOST_DEVICE operator value_type() const noexcept { return load(); }

  /// Returns once the object's bits differ from `old`. It polls, so it needs no notification.
  CUPOLA_HOST_DEVICE void wait(value_type old, order o = seq_cst) const noexcept {
    const bits unchanged = detail::to_bits(old);
    for (unsigned polls = 0; detail::same_value<value_type>(load_bits(o), unchanged); ++polls) {
      backend::pause(polls);
    }
  }

 protected:
  using bits = bits_t<T>;
#if CUPOLA_SM
  using backend = device_atomic<Scope, bits>;
#else
  using backend = host_atomic<Scope, bits>;
#endif

  static CUPOLA_HOST_DEVICE value_type value(bits b) { return detail::from_bits<value_type>(b); }

  static CUPOLA_HOST_DEVICE order for_load(order o) {
    assert(detail::suits_load(o) && "cupola::atomic_ref: a load cannot release");
    return o;
  }

  CUPOLA_HOST_DEVICE bits* raw() const {
    const auto* const object = static_cast<const Self*>(this)->address();
    return reinterpret_cast<bits*>(const_cast<value_type*>(object));
  }

 private:
  static_assert(sizeof(checked<value_type>) != 0);

  CUPOLA_HOST_DEVICE bits load_bits(order o) const { return backend::load(raw(), for_load(o)); }
};

template <class Base>
class CUPOLA_EMPTY_BASES writing : public Base, public misuse::advice {
 public:
  using typename Base::value_type;

  CUPOLA_HOST_DEVICE void store(value_type desired, order o = seq_cst) CUPOLA_CV noexcept {
    backend::store(raw(), detail::to_bits(desired), for_store(o));
  }

  CUPOLA_HOST_DEVICE value_type exchange(value_type desired, order o = seq_cst) CUPOLA_CV noexcept {
    return value(
        backend::template modify<op::exchange, bits, true>(raw(), detail::to_bits(desired), o));
  }

  CUPOLA_HOST_DEVICE bool compare_exchange_strong(value_type& expected, value_type desired,
                                                  order o = seq_cst) CUPOLA_CV noexcept {
    for (bits guess = detail::to_bits(expected);;) {
      const bits seen = backend::compare_swap(raw(), guess, detail::to_bits(desired), o);
      if (seen == guess) return true;
      if (!detail::same_value<value_type>(seen, guess)) {
        detail::copy_bits(expected, seen);
        return false;
      }
      guess = seen;  // only the padding differed
    }
  }

  CUPOLA_HOST_DEVICE bool compare_exchange_strong(value_type& expected, value_type desired,
                                                  order success, order failure) CUPOLA_CV noexcept {
    return compare_exchange_strong(expected, desired, detail::covering(success, for_load(failure)));
  }

  /// The same as the strong form: it never fails spuriously.
  CUPOLA_HOST_DEVICE bool compare_exchange_weak(value_type& expected, value_type desired,
                                                order o = seq_cst) CUPOLA_CV noexcept {
    return compare_exchange_strong(expected, desired, o);
  }

  CUPOLA_HOST_DEVICE bool compare_exchange_weak(value_type& expected, value_type desired,
                                                order success, order failure) CUPOLA_CV noexcept {
    return compare_exchange_strong(expected, desired, success, failure);
  }

  /// Replaces the value `v` by `function(v)`. The function must depend on its argument alone. It
  /// may be called many times, also on results of other threads' functions that are then thrown
  /// away; the last call is the one that takes effect.
  template <class Function>
  CUPOLA_HOST_DEVICE value_type fetch_update(Function function,
                                             order o = seq_cst) CUPOLA_CV noexcept {
    constexpr bool fits = maps<Function, value_type, value_type>;
    static_assert(fits,
                  "cupola::atomic_ref: give fetch_update a function that takes the old value and "
                  "returns the new one");
    if constexpr (fits) {
      return value(backend::template update<value_type>(raw(), function, o));
    } else {
      return value({});
    }
  }

  /// `fetch_update` if `wanted(v)` holds for the value found, and otherwise only a load, which
  /// keeps the acquiring half of the order. Both functions are under the rules of `fetch_update`.
  template <class Wanted, class Function>
  CUPOLA_HOST_DEVICE value_type fetch_update_if(Wanted wanted, Function function,
                                                order o = seq_cst) CUPOLA_CV noexcept {
    constexpr bool fits = maps<Wanted, value_type, bool> && maps<Function, value_type, value_type>;
    static_assert(fits,
                  "cupola::atomic_ref: give fetch_update_if two functions of the old value: one "
                  "that returns a bool, then one that returns the new value");
    if constexpr (fits) {
      return value(backend::template update_if<value_type>(raw(), wanted, function, o));
    } else {
      return value({});
    }
  }

  CUPOLA_HOST_DEVICE void notify_one() CUPOLA_CV noexcept {}
  CUPOLA_HOST_DEVICE void notify_all() CUPOLA_CV noexcept {}

 protected:
  using typename Base::backend;
  using typename Base::bits;
  using number = number_t<value_type>;

  /// Every `fetch_*` returns the value from before.
  template <op Op>
  CUPOLA_HOST_DEVICE value_type fetch(bits operand, order o) const {
    return value(backend::template modify<Op, number, true>(raw(), operand, o));
  }

  /// Every `store_*` returns nothing and, like `store`, does not acquire, which lets the GPU use
  /// `red` instead of `atom`.
  template <op Op>
  CUPOLA_HOST_DEVICE void send(bits operand, order o) const {
    backend::template modify<Op, number, false>(raw(), operand, for_store(o));
  }

  /// Every compound assignment returns the new value.
  template <op Op>
  CUPOLA_HOST_DEVICE value_type assign(bits operand) const {
    const bits old = backend::template modify<Op, number, true>(raw(), operand, seq_cst);
    return value(detail::apply<Op, number>(old, operand));
  }

 private:
  using Base::for_load;
  using Base::raw;
  using Base::value;

  static CUPOLA_HOST_DEVICE order for_store(order o) {
    assert(detail::suits_store(o) && "cupola::atomic_ref: a store cannot acquire");
    return o;
  }
};

template <class Base>
class adding : public Base {
 public:
  using typename Base::difference_type;
  using typename Base::value_type;

  CUPOLA_HOST_DEVICE value_type fetch_add(difference_type d, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::add>(plus(d), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_sub(difference_type d, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::add>(minus(d), o);
  }

  CUPOLA_HOST_DEVICE void store_add(difference_type d, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::add>(plus(d), o);
  }
  CUPOLA_HOST_DEVICE void store_sub(difference_type d, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::add>(minus(d), o);
  }

  CUPOLA_HOST_DEVICE value_type operator+=(difference_type d) CUPOLA_CV noexcept {
    return this->template assign<op::add>(plus(d));
  }
  CUPOLA_HOST_DEVICE value_type operator-=(difference_type d) CUPOLA_CV noexcept {
    return this->template assign<op::add>(minus(d));
  }

 private:
  static CUPOLA_HOST_DEVICE bits_t<value_type> plus(difference_type d) {
    if constexpr (cuda::std::is_pointer<value_type>::value) {
      return detail::to_bits(d) * sizeof(cuda::std::remove_pointer_t<value_type>);
    } else {
      return detail::to_bits(d);
    }
  }

  static CUPOLA_HOST_DEVICE bits_t<value_type> minus(difference_type d) {
    return detail::negated<number_t<value_type>>(plus(d));
  }
};

template <class Base>
class incrementing : public Base {
 public:
  using typename Base::value_type;

  CUPOLA_HOST_DEVICE value_type operator++() CUPOLA_CV noexcept { return *this += one(); }
  CUPOLA_HOST_DEVICE value_type operator--() CUPOLA_CV noexcept { return *this -= one(); }
  CUPOLA_HOST_DEVICE value_type operator++(int) CUPOLA_CV noexcept {
    return this->fetch_add(one());
  }
  CUPOLA_HOST_DEVICE value_type operator--(int) CUPOLA_CV noexcept {
    return this->fetch_sub(one());
  }

 private:
  // Made from bits, since another library's number may have no constructor from an integer.
  static CUPOLA_HOST_DEVICE addend_t<value_type> one() {
    if constexpr (is_floating<value_type>) {
      // The exponent of 1.0 is that of infinity without its top bit.
      constexpr auto infinity = float_format<number_t<value_type>>::infinity;
      return detail::from_bits<value_type>(infinity & (infinity >> 1));
    } else {
      return detail::from_bits<addend_t<value_type>>({1});
    }
  }
};

template <class Base>
class selecting : public Base {
 public:
  using typename Base::value_type;

  CUPOLA_HOST_DEVICE value_type fetch_min(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::min>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_max(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::max>(detail::to_bits(v), o);
  }

  CUPOLA_HOST_DEVICE void store_min(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::min>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_max(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::max>(detail::to_bits(v), o);
  }
};

/// The `_num` forms, like min and max, prefer a number to NaN; the others prefer the NaN.
template <class Base>
class selecting_floats : public Base {
 public:
  using typename Base::value_type;

  CUPOLA_HOST_DEVICE value_type fetch_fminimum(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::minimum>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_fmaximum(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::maximum>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_fminimum_num(value_type v,
                                                   order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::min>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_fmaximum_num(value_type v,
                                                   order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::max>(detail::to_bits(v), o);
  }

  CUPOLA_HOST_DEVICE void store_fminimum(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::minimum>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_fmaximum(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::maximum>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_fminimum_num(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::min>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_fmaximum_num(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::max>(detail::to_bits(v), o);
  }
};

template <class Base>
class masking : public Base {
 public:
  using typename Base::value_type;

  CUPOLA_HOST_DEVICE value_type fetch_and(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::bit_and>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_or(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::bit_or>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE value_type fetch_xor(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    return this->template fetch<op::bit_xor>(detail::to_bits(v), o);
  }

  CUPOLA_HOST_DEVICE void store_and(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::bit_and>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_or(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::bit_or>(detail::to_bits(v), o);
  }
  CUPOLA_HOST_DEVICE void store_xor(value_type v, order o = seq_cst) CUPOLA_CV noexcept {
    this->template send<op::bit_xor>(detail::to_bits(v), o);
  }

  CUPOLA_HOST_DEVICE value_type operator&=(value_type v) CUPOLA_CV noexcept {
    return this->template assign<op::bit_and>(detail::to_bits(v));
  }
  CUPOLA_HOST_DEVICE value_type operator|=(value_type v) CUPOLA_CV noexcept {
    return this->template assign<op::bit_or>(detail::to_bits(v));
  }
  CUPOLA_HOST_DEVICE value_type operator^=(value_type v) CUPOLA_CV noexcept {
    return this->template assign<op::bit_xor>(detail::to_bits(v));
  }
};

template <bool Has, template <class> class Family, class Base>
using with = cuda::std::conditional_t<Has, Family<Base>, Base>;

/// Stacks the families that `T` has.
template <class Self, class T, thread_scope Scope>
struct stack {
  using has = families<cuda::std::remove_cv_t<T>>;
  using reads = reading<Self, T, Scope>;
  using adds = with<has::increments, incrementing, with<has::adds, adding, writing<reads>>>;
  using selects = with<has::selects_floats, selecting_floats, with<has::selects, selecting, adds>>;
  using type = cuda::std::conditional_t<cuda::std::is_const<T>::value, reads,
                                        with<has::masks, masking, selects>>;
};

}  // namespace detail::CUPOLA_MEMBERS
}  // namespace CUPOLA_ABI
}  // namespace cupola

#undef CUPOLA_CV
#undef CUPOLA_MEMBERS
