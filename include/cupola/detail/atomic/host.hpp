#pragma once

// The host side of atomic_ref. CPUs have atomics of every width, and no scopes.

#include <cupola/detail/atomic/operations.hpp>
#include <cupola/detail/atomic/order.hpp>

#include <atomic>
#include <chrono>
#include <thread>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <class Bits>
struct any_host_atomic {
  static bool may_be_aligned(const volatile void* address) {
    return reinterpret_cast<uintptr_t>(address) % sizeof(Bits) == 0;
  }
};

template <thread_scope, class Bits>
struct host_atomic : any_host_atomic<Bits> {
  static Bits load(const Bits* address, memory_order order) {
    return reinterpret_cast<const object*>(address)->load(in_std(order));
  }

  static void store(Bits* address, Bits desired, memory_order order) {
    at(address).store(desired, in_std(order));
  }

  static Bits compare_swap(Bits* address, Bits expected, Bits desired, memory_order order) {
    at(address).compare_exchange_strong(expected, desired, in_std(order),
                                        in_std(without_release(order)));
    return expected;
  }

  /// `function` takes and returns a `T`.
  template <class T, class Function>
  static Bits update(Bits* address, Function& function, memory_order order) {
    const auto always = [](const T& /*old*/) { return true; };
    return update_from<T>(load(address, cuda::memory_order_relaxed), address, always, function,
                          order);
  }

  /// `update`, but only a load once `wanted` rejects the value found.
  template <class T, class Wanted, class Function>
  static Bits update_if(Bits* address, Wanted& wanted, Function& function, memory_order order) {
    return update_from<T>(load(address, without_release(order)), address, wanted, function, order);
  }

  template <op Op, class Number, bool /* Fetches */>
  static Bits modify(Bits* address, Bits operand, memory_order order) {
    if constexpr (Op == op::exchange) {
      return at(address).exchange(operand, in_std(order));
    } else if constexpr (Op == op::add && is_integer<Number>) {
      return at(address).fetch_add(operand, in_std(order));
    } else if constexpr (Op == op::bit_and) {
      return at(address).fetch_and(operand, in_std(order));
    } else if constexpr (Op == op::bit_or) {
      return at(address).fetch_or(operand, in_std(order));
    } else if constexpr (Op == op::bit_xor) {
      return at(address).fetch_xor(operand, in_std(order));
    } else {
      const applying<Op, Number> next{operand};
      return update<Bits>(address, next, order);
    }
  }

  /// Passes the time between two polls. A GPU cannot wake a sleeping thread, so nobody is woken:
  /// spin for a quick hand-over, then yield, then nap briefly enough to stay responsive.
  static void pause(unsigned polls) {
    if (polls < 256) return;
    if (polls < 512) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }

 private:
  // C++17 has no std::atomic_ref, and libcu++'s takes no bytes in CUDA 12.0. But in every standard
  // library a lock-free std::atomic is nothing more than its value.
  using object = std::atomic<Bits>;
  static_assert(object::is_always_lock_free && sizeof(object) == sizeof(Bits));

  static object& at(Bits* address) { return *reinterpret_cast<object*>(address); }

  template <class T, class Wanted, class Function>
  static Bits update_from(Bits old, Bits* address, Wanted& wanted, Function& function,
                          memory_order order) {
    while (static_cast<bool>(wanted(detail::from_bits<T>(old)))) {
      const Bits desired = detail::to_bits(static_cast<T>(function(detail::from_bits<T>(old))));
      const Bits seen = compare_swap(address, old, desired, order);
      if (seen == old) break;
      old = seen;
    }
    return old;
  }

  /// Both libraries number the orders alike.
  static std::memory_order in_std(memory_order order) {
    return static_cast<std::memory_order>(order);
  }

  /// What is left of an order when the operation turns out to write nothing.
  static memory_order without_release(memory_order order) {
    if (order == cuda::memory_order_seq_cst) return order;
    return detail::acquires(order) ? cuda::memory_order_acquire : cuda::memory_order_relaxed;
  }
};

// A static_assert would also fire for kernels, which the host pass of a CUDA compiler instantiates.
CUPOLA_ERROR_IF_CALLED("cupola::atomic_ref: use a 16-byte type in device code only")
bits128 no_host_atomics_of_16_bytes();

template <thread_scope Scope>
struct host_atomic<Scope, bits128> : any_host_atomic<bits128> {
  static bits128 load(...) { return no_host_atomics_of_16_bytes(); }
  static void store(...) { load(); }
  static bits128 compare_swap(...) { return load(); }
  template <class>
  static bits128 update(...) {
    return load();
  }
  template <class>
  static bits128 update_if(...) {
    return load();
  }
  template <op, class, bool>
  static bits128 modify(...) {
    return load();
  }
  static void pause(unsigned /* polls */) {}
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
