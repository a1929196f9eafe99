// What generic code can find out about the atomics. The test is that this compiles.

#include "atomic/foreign.hpp"

#include <cupola/atomic.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace interface_test {

using cupola::atomic;
using cupola::atomic_ref;

struct pair {
  char a, b;
};

enum family : unsigned {
  reads = 1,
  writes = 2,
  adds = 4,
  increments = 8,
  masks = 16,
  selects = 32,
  selects_floats = 64,
  updates = 128,
};

template <class A, class Call>
constexpr bool allows(Call /* call */) {
  return std::is_invocable_v<Call, A&, typename A::value_type&>;
}

#define ALLOWS(...) \
  allows<A>(        \
      []([[maybe_unused]] auto& a, [[maybe_unused]] auto& v) -> decltype(void(__VA_ARGS__)) {})

/// A family is there whole or not at all: a part of it gives an answer that matches nothing.
template <class... Answers>
constexpr unsigned whole(family f, Answers... answers) {
  if ((answers && ...)) return f;
  return (answers || ...) ? 1U << 31 : 0;
}

template <class A, class = void>
constexpr bool has_difference_type = false;
template <class A>
constexpr bool has_difference_type<A, std::void_t<typename A::difference_type>> = true;

template <class A, class = void>
constexpr bool names_fetch_xor = false;
template <class A>
constexpr bool names_fetch_xor<A, std::void_t<decltype(&A::fetch_xor)>> = true;

struct same {
  template <class T>
  T operator()(T v) const;
};

/// Asks only for members of C++20.
template <class A>
constexpr unsigned standard_families() {
  return whole(reads, ALLOWS(a.load()), ALLOWS(a.wait(v)), ALLOWS(a.is_lock_free())) |
         whole(writes, ALLOWS(a.store(v)), ALLOWS(a = v), ALLOWS(a.exchange(v)),
               ALLOWS(a.compare_exchange_weak(v, v)), ALLOWS(a.compare_exchange_strong(v, v)),
               ALLOWS(a.notify_one()), ALLOWS(a.notify_all())) |
         whole(adds, ALLOWS(a.fetch_add({})), ALLOWS(a.fetch_sub({})), ALLOWS(a += {}),
               ALLOWS(a -= {})) |
         whole(increments, ALLOWS(++a), ALLOWS(--a), ALLOWS(a++), ALLOWS(a--)) |
         whole(masks, ALLOWS(a.fetch_and(v)), ALLOWS(a.fetch_or(v)), ALLOWS(a.fetch_xor(v)),
               ALLOWS(a &= v), ALLOWS(a |= v), ALLOWS(a ^= v));
}

template <class A>
constexpr unsigned families() {
  return standard_families<A>() |
         whole(selects, ALLOWS(a.fetch_min(v)), ALLOWS(a.fetch_max(v)), ALLOWS(a.store_min(v)),
               ALLOWS(a.store_max(v))) |
         whole(selects_floats, ALLOWS(a.fetch_fminimum(v)), ALLOWS(a.fetch_fmaximum_num(v)),
               ALLOWS(a.store_fmaximum(v)), ALLOWS(a.store_fminimum_num(v))) |
         whole(updates, ALLOWS(a.fetch_update(same{})), ALLOWS(a.fetch_update_if(same{}, same{})));
}

template <class T, unsigned More>
constexpr bool has() {
  constexpr unsigned all = reads | writes | updates | More;
  static_assert(families<const atomic_ref<T>>() == all);
  static_assert(families<atomic_ref<volatile T>>() == all);
  static_assert(families<atomic<T>>() == all);
  static_assert(families<atomic_ref<const T>>() == reads);
  static_assert(families<const atomic<T>>() == reads);
  static_assert(has_difference_type<atomic_ref<const T>> == ((More & adds) != 0));
  static_assert(names_fetch_xor<atomic_ref<T>> == ((More & masks) != 0));
  static_assert(sizeof(atomic<T>) == sizeof(T) && std::alignment_of_v<atomic<T>> == sizeof(T));
  return true;
}

static_assert(has<signed char, adds | increments | selects | masks>());
static_assert(has<unsigned long, adds | increments | selects | masks>());
static_assert(has<bool, masks>());
static_assert(has<double, adds | increments | selects | selects_floats>());
static_assert(has<__half, adds | increments | selects | selects_floats>());
static_assert(has<foreign::declared, adds | increments | selects | selects_floats>());
static_assert(has<__half2, adds>());
static_assert(has<int*, adds | increments | selects>());
static_assert(has<void*, selects>());
static_assert(has<void (*)(), selects>());
static_assert(has<std::chrono::seconds, adds | selects>());
static_assert(has<std::byte, 0>());
static_assert(has<pair, 0>());

#if defined(__cpp_lib_atomic_ref)
template <class T, unsigned Extensions = 0>
constexpr bool matches_the_standard =
    standard_families<atomic_ref<T>>() == (standard_families<std::atomic_ref<T>>() | Extensions);

static_assert(matches_the_standard<char> && matches_the_standard<long> &&
              matches_the_standard<int*>);
// bool is left out, since libstdc++ 12 gives it an integer's members.
static_assert(matches_the_standard<std::byte> && matches_the_standard<pair>);
static_assert(matches_the_standard<float, increments>);
#endif

template <class From, class To>
constexpr bool converts = std::is_convertible_v<atomic_ref<From>, atomic_ref<To>>;

struct derived : pair {};

static_assert(converts<int, const volatile int> && converts<int*, const int* const>);
static_assert(!converts<const int, int> && !converts<int*, const int*> && !converts<int, unsigned>);
static_assert(!converts<derived, pair> && !converts<derived*, pair* const>);
static_assert(!std::is_constructible_v<atomic_ref<int>, atomic_ref<int, cuda::thread_scope_block>>);

static_assert(std::is_trivially_default_constructible_v<atomic<int>>);
static_assert(std::is_trivially_destructible_v<atomic<int>> &&
              std::is_standard_layout_v<atomic<int>>);
static_assert(!std::is_copy_constructible_v<atomic<int>> &&
              !std::is_copy_assignable_v<atomic<int>>);

constexpr atomic constant = 7;
constexpr atomic<int> zero{};
static_assert(*constant.address() == 7 && *zero.address() == 0);

int object = 0;
constexpr atomic_ref<const int> reader = atomic_ref<int>(object);
static_assert(reader.address() == &object);

}  // namespace interface_test

// Every member that is declared can be defined.
template class cupola::atomic<interface_test::pair>;
template class cupola::atomic_ref<interface_test::pair>;
