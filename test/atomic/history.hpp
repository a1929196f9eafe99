#pragma once

// Random operations for many threads to perform, and a check that what they returned fits some
// serial order. The model here shares no code with the library.

#include <cupola/atomic_ref.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <type_traits>
#include <vector>

namespace history {

enum class action {
  add,
  sub,
  exchange,
  swap,
  min,
  max,
  update,
  update_if,
  bit_and,
  bit_or,
  bit_xor,
  fmaximum
};

template <class T>
inline constexpr bool is_float = !std::is_integral_v<T>;

template <class T>
std::vector<action> actions_of() {
  std::vector<action> all = {action::add, action::sub, action::exchange, action::swap,
                             action::min, action::max, action::update,   action::update_if};
  if (is_float<T>) {
    all.push_back(action::fmaximum);
  } else {
    all.insert(all.end(), {action::bit_and, action::bit_or, action::bit_xor});
  }
  return all;
}

template <class T>
struct step {
  int element;  ///< negative for a thread that sits this one out
  action what;
  cuda::memory_order order;
  T operand;
  T returned;
};

/// Does not commute, so that a wrong order within a warp shows.
template <class T>
CUPOLA_HOST_DEVICE T scramble(T old, T operand) {
  if constexpr (is_float<T>) {
    return static_cast<T>(static_cast<float>(operand) - static_cast<float>(old));
  } else {
    return static_cast<T>(3 * static_cast<std::uint64_t>(old) +
                          static_cast<std::uint64_t>(operand));
  }
}

template <class T>
CUPOLA_HOST_DEVICE bool is_below(T old, T operand) {
  return static_cast<float>(old) < static_cast<float>(operand);
}

template <cuda::thread_scope Scope, class T>
CUPOLA_HOST_DEVICE T perform(T& object, const step<T>& s) {
  const cupola::atomic_ref<T, Scope> ref(object);
  const T operand = s.operand;
  if (s.what == action::add) return ref.fetch_add(operand, s.order);
  if (s.what == action::sub) return ref.fetch_sub(operand, s.order);
  if (s.what == action::exchange) return ref.exchange(operand, s.order);
  if (s.what == action::min) return ref.fetch_min(operand, s.order);
  if (s.what == action::max) return ref.fetch_max(operand, s.order);
  if (s.what == action::update) {
    return ref.fetch_update([=](T old) { return scramble(old, operand); }, s.order);
  }
  if (s.what == action::update_if) {
    return ref.fetch_update_if([=](T old) { return is_below(old, operand); },
                               [=](T old) { return scramble(old, operand); }, s.order);
  }
  if (s.what == action::swap) {
    T expected = ref.load(cuda::memory_order_relaxed);
    while (!ref.compare_exchange_weak(expected, operand, s.order)) {
    }
    return expected;
  }
  if constexpr (is_float<T>) {
    return ref.fetch_fmaximum(operand, s.order);
  } else {
    if (s.what == action::bit_and) return ref.fetch_and(operand, s.order);
    if (s.what == action::bit_or) return ref.fetch_or(operand, s.order);
    return ref.fetch_xor(operand, s.order);
  }
}

template <class T>
T model(T old, action what, T operand) {
  if (what == action::exchange || what == action::swap) return operand;
  if (what == action::update) return scramble(old, operand);
  if (what == action::update_if) return is_below(old, operand) ? scramble(old, operand) : old;
  if constexpr (is_float<T>) {
    using wide = std::conditional_t<sizeof(T) == 8, double, float>;
    const auto a = static_cast<wide>(old);
    const auto b = static_cast<wide>(operand);
    if (what == action::add) return static_cast<T>(a + b);
    if (what == action::sub) return static_cast<T>(a - b);
    if (std::isnan(a) || std::isnan(b)) {
      return std::isnan(a) == (what == action::fmaximum) ? old : operand;
    }
    const bool a_is_lower = a == b ? std::signbit(a) : a < b;
    return a_is_lower == (what == action::min) ? old : operand;
  } else {
    const auto a = static_cast<std::uint64_t>(old);
    const auto b = static_cast<std::uint64_t>(operand);
    if (what == action::min) return std::min(old, operand);
    if (what == action::max) return std::max(old, operand);
    return static_cast<T>(what == action::add       ? a + b
                          : what == action::sub     ? a - b
                          : what == action::bit_and ? a & b
                          : what == action::bit_or  ? a | b
                                                    : a ^ b);
  }
}

template <class T>
T random_value(std::mt19937_64& random) {
  if constexpr (is_float<T>) {
    const float rare[] = {0.0F, -0.0F, NAN, -NAN, INFINITY, -INFINITY, 1e-40F, -3e-7F};
    if (random() % 16 == 0) return static_cast<T>(rare[random() % 8]);
    return static_cast<T>(static_cast<float>(static_cast<int>(random() % 129) - 64) / 8);
  } else {
    return static_cast<T>(random());
  }
}

inline cuda::memory_order random_order(std::mt19937_64& random) {
  constexpr cuda::memory_order orders[] = {cuda::memory_order_relaxed, cuda::memory_order_acquire,
                                           cuda::memory_order_release, cuda::memory_order_acq_rel,
                                           cuda::memory_order_seq_cst};
  return orders[random() % 5];
}

template <class T>
std::uint64_t bits_of(T value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

/// A value's bits, with all NaNs alike.
template <class T>
std::uint64_t key_of(T value) {
  if constexpr (is_float<T>) {
    if (std::isnan(static_cast<float>(value))) return ~std::uint64_t{0};
  }
  return bits_of(value);
}

/// Each step is an edge from the value that it returned to the value that it left. A serial order
/// is a walk from `first` to `last` along every edge once, and by Euler there is one just if the
/// graph is connected and each value is left as often as it is reached.
template <class T>
bool has_serial_order(T first, T last, const std::vector<step<T>>& steps) {
  std::map<std::uint64_t, long> surplus;
  std::map<std::uint64_t, std::uint64_t> parent;
  const auto root = [&](std::uint64_t key) {
    for (parent.emplace(key, key); parent[key] != key;) key = parent[key] = parent[parent[key]];
    return key;
  };
  const auto add_edge = [&](T from, T to) {
    --surplus[key_of(from)];
    ++surplus[key_of(to)];
    const std::uint64_t joined = root(key_of(to));
    parent[root(key_of(from))] = joined;
  };
  add_edge(last, first);  // closes the walk
  for (const step<T>& s : steps) add_edge(s.returned, model(s.returned, s.what, s.operand));
  return std::all_of(surplus.begin(), surplus.end(), [&](const auto& value) {
    return value.second == 0 && root(value.first) == root(key_of(first));
  });
}

/// The number of elements whose steps fit no serial order.
template <class T>
int unexplained(const std::vector<T>& before, const std::vector<T>& after,
                const std::vector<step<T>>& steps) {
  std::vector<std::vector<step<T>>> by_element(before.size());
  for (const step<T>& s : steps) {
    if (s.element >= 0) by_element[static_cast<std::size_t>(s.element)].push_back(s);
  }
  int count = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const bool explained = by_element[i].empty()
                               ? bits_of(before[i]) == bits_of(after[i])
                               : has_serial_order(before[i], after[i], by_element[i]);
    count += explained ? 0 : 1;
  }
  return count;
}

}  // namespace history
