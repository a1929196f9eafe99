#pragma once

// Conformance: no function in the user's namespace is called in place of cupola's. The test is that
// this compiles; see twins.hpp and harness.hpp.

#include "grouped/harness.hpp"
#include "grouped/twins.hpp"

#include <cupola/atomic.hpp>
#include <cupola/scan_by_key.hpp>

namespace grouped_test {

// The user's types stay out of the harness, whose own calls would find the twins.

template <class T, class Array>
user::cursor<T> cursor_on(Array& integers, std::ptrdiff_t at = 0) {
  return {reinterpret_cast<T*>(integers.begin() + at)};
}

TEMPLATE_LIST_TEST_CASE("the algorithms call no function of the user's namespace", "", back_ends) {
  TestType::prepare();
  using ints = std::vector<int>;
  guarded<TestType, int> key_array(ints{7, 7, 8, 8});
  guarded<TestType, int> value_array(ints{1, 2, 3, 4});
  guarded<TestType, int> offset_array(ints{0, 1, 4});
  guarded<TestType, int> unique_array(2);
  guarded<TestType, int> out_array(ints(4));
  const auto keys = grouped_test::cursor_on<const user::key>(key_array);
  const auto values = grouped_test::cursor_on<const user::value>(value_array);
  const auto offsets = grouped_test::cursor_on<const int>(offset_array);
  const auto unique = grouped_test::cursor_on<user::key>(unique_array);
  const auto out = grouped_test::cursor_on<user::value>(out_array);
  const auto numbers = grouped_test::cursor_on<const int>(value_array);
  const auto numbers_out = grouped_test::cursor_on<int>(out_array, 2);
  const user::same_key equal;
  const user::join_values op;
  const auto after = [&](auto call) {
    TestType::run(call);
    return out_array.read();
  };

  CHECK(after([&](auto where) {
          cupola::inclusive_scan_by_key(where, keys, keys + 4, values, out, equal, op);
        }) == ints{1, 3, 3, 7});
  CHECK(after([&](auto where) {
          cupola::exclusive_scan_by_key(where, keys.at, keys.at + 4, values.at, out.at,
                                        user::value{5}, equal, op);
        }) == ints{5, 6, 5, 8});
  CHECK(after([&](auto where) {
          cupola::run_length_encode(where, keys, keys + 4, unique, numbers_out, equal);
        }) == ints{5, 6, 2, 2});
  CHECK(after([&](auto where) {
          cupola::reduce_by_key(where, keys, keys + 4, cupola::columns(values, numbers), unique,
                                cupola::columns(out, numbers_out), equal,
                                cupola::columns(op, cupola::maximum{}));
        }) == ints{3, 7, 2, 4});
  CHECK(after([&](auto where) {
          cupola::reduce_by_key(where, keys.at, keys.at + 2, cupola::rows(values, 2), unique.at,
                                cupola::rows(out, 2), equal, op);
        }) == ints{4, 6, 2, 4});
  CHECK(after([&](auto where) {
          cupola::segmented_reduce(where, offsets, offsets + 3, values, values + 4, out,
                                   cupola::from_output, op);
        }) == ints{5, 15, 2, 4});
  CHECK(after([&](auto where) {
          const auto in = cupola::rows(values, 1);
          cupola::segmented_reduce(where, offsets, offsets + 3, in, in + 4, cupola::rows(out, 1),
                                   user::value{10}, op);
        }) == ints{11, 19, 2, 4});

  // Floats have inner loops of their own.
  guarded<TestType, float> floats(std::vector<float>{1, 2, 3, 4, 0, 0});
  const auto floats_in = grouped_test::cursor_on<const float>(floats);
  const auto floats_out = grouped_test::cursor_on<float>(floats, 4);
  TestType::run([&](auto where) {
    cupola::reduce_by_key(where, keys, keys + 4, floats_in, unique, floats_out, equal);
  });
  CHECK(floats.read() == std::vector<float>{1, 2, 3, 4, 3, 7});
}

}  // namespace grouped_test

namespace user {

struct small_value {
  unsigned char amount;
};

struct is_odd {
  template <class T>
  CUPOLA_HOST_DEVICE bool operator()(T held) const {
    return held.amount % 2 != 0;
  }
};

struct doubling {
  template <class T>
  CUPOLA_HOST_DEVICE T operator()(T held) const {
    held.amount = static_cast<decltype(held.amount)>(2 * held.amount);
    return held;
  }
};

}  // namespace user

namespace grouped_test {

/// Uses each operation that a struct has, on the host or in a kernel. It leaves an amount of 10.
template <class T>
CUPOLA_HOST_DEVICE void use_atomics(T& object) {
  const cupola::atomic_ref<T> atomic(object);
  atomic.store(T{1});
  T expected = atomic.exchange(T{2});
  while (!atomic.compare_exchange_weak(expected, T{3})) continue;
  expected = atomic.load();
  atomic.compare_exchange_strong(expected, T{5});
  atomic.fetch_update(user::doubling{});
  atomic.fetch_update_if(user::is_odd{}, user::doubling{});
  const cupola::atomic<T> owner(cupola::atomic_exchange(&object, T{7}));
  cupola::atomic_cas(&object, T{7}, owner.load());
}

TEST_CASE("the host's atomics call no function of the user's namespace") {
  user::value word{};
  user::small_value byte{};
  grouped_test::use_atomics(word);
  grouped_test::use_atomics(byte);
  CHECK(word.amount == 10);
  CHECK(byte.amount == 10);
}

}  // namespace grouped_test
