#pragma once

// The contract of reduce_by_key, as tests that every back end runs. Before including this, define
// `by_key_test::back_ends`, a tuple of types that each have:
//   array<T>          built from a vector, with data() and read()
//   prepare()         which skips the test if the back end cannot run
//   call<Sum>(...)    reduce_by_key without its first argument
//   borders<K, V>()   the sizes at which its work is cut

#include "by_key/reference.hpp"

#include <cupola/detail/compiler.hpp>
#include <cupola/reduce_by_key.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <tuple>

namespace by_key_test {

struct same {
  template <class T>
  CUPOLA_HOST_DEVICE bool operator()(const T& a, const T& b) const {
    return a == b;
  }
};

/// Reduces into outputs with room for exactly `expected_runs`, and checks the bytes around them.
/// `seed` picks the alignment of each array.
template <class BackEnd, class Out, class Sum = void, class Key, class Value, class... Operators>
runs<Key, Out> reduce(const std::vector<Key>& keys, const std::vector<Value>& values,
                      std::size_t expected_runs, std::uint64_t seed, Operators... operators) {
  const auto bytes_with = [&](const auto* data, std::size_t size, std::size_t& offset) {
    offset = (16 + (seed >>= 4) % 16) * sizeof *data;
    std::vector<unsigned char> bytes(2 * offset + size * sizeof *data, 0x5a);
    if (data != nullptr) {
      std::memcpy(bytes.data() + offset, data, static_cast<unsigned>(size) * sizeof *data);
    }
    return typename BackEnd::template array<unsigned char>(bytes);
  };
  std::size_t offsets[4];
  auto key_bytes = bytes_with(keys.data(), keys.size(), offsets[0]);
  auto value_bytes = bytes_with(values.data(), values.size(), offsets[1]);
  auto key_room = bytes_with(static_cast<Key*>(nullptr), expected_runs, offsets[2]);
  auto value_room = bytes_with(static_cast<Out*>(nullptr), expected_runs, offsets[3]);
  const auto* const keys_in = reinterpret_cast<const Key*>(key_bytes.data() + offsets[0]);
  auto* const keys_out = reinterpret_cast<Key*>(key_room.data() + offsets[2]);
  auto* const values_out = reinterpret_cast<Out*>(value_room.data() + offsets[3]);

  const auto ends =
      BackEnd::template call<Sum>(keys_in, keys_in + keys.size(),
                                  reinterpret_cast<const Value*>(value_bytes.data() + offsets[1]),
                                  keys_out, values_out, operators...);
  REQUIRE(ends.first - keys_out == static_cast<std::ptrdiff_t>(expected_runs));
  REQUIRE(ends.second - values_out == static_cast<std::ptrdiff_t>(expected_runs));

  const auto inside = [&](const auto* type, const std::vector<unsigned char>& bytes,
                          std::size_t offset) {
    const std::vector<unsigned char> guard(offset, 0x5a);
    REQUIRE((std::equal(guard.begin(), guard.end(), bytes.begin()) &&
             std::equal(guard.begin(), guard.end(), bytes.rbegin())));
    const auto* const first = reinterpret_cast<decltype(type)>(bytes.data() + offset);
    return std::vector(first, first + expected_runs);
  };
  return {inside(keys_out, key_room.read(), offsets[2]),
          inside(values_out, value_room.read(), offsets[3])};
}

/// The result for values that all have one key.
template <class BackEnd, class Out, class Sum = void, class Value, class... Operators>
Out total(const std::vector<Value>& values, Operators... operators) {
  return reduce<BackEnd, Out, Sum>(std::vector<int>(values.size()), values, 1, 0, operators...)
      .values[0];
}

/// Calls `check(keys, seed)` for sizes around each border, with runs of every length.
template <class BackEnd, class Key, class Value, class Check>
void for_many_inputs(Check check) {
  std::mt19937_64 random(11);
  std::vector<std::size_t> sizes = {0, 1, 2, 3, 31, 100'003};
  for (const std::size_t border : BackEnd::template borders<Key, Value>()) {
    sizes.insert(sizes.end(), {border - 1, border, border + 1});
  }
  for (const std::size_t size : sizes) {
    for (const std::uint64_t mean : {1U, 2U, 9U, 700U, 0U, 1U << 30}) {
      const std::uint64_t seed = random() % 2 * random();  // aligned half of the time
      CAPTURE(size, mean, seed);
      check(random_keys<Key>(size, mean, random), seed);
    }
    CAPTURE(size);
    check(regular_keys<Key>(size, random), 0);
  }
}

template <class BackEnd, class Key, class Value, class Out>
void check_sums() {
  for_many_inputs<BackEnd, Key, Value>([](const std::vector<Key>& keys, std::uint64_t seed) {
    std::minstd_rand random(static_cast<unsigned>(seed));
    std::vector<Value> values(keys.size());
    for (Value& value : values) value = static_cast<Value>(static_cast<int>(random() % 255) - 127);
    const auto expected = plain_loop<std::int64_t, Out>(keys, values, std::plus<>{});
    REQUIRE((reduce<BackEnd, Out>(keys, values, expected.keys.size(), seed) == expected));
  });
}

TEMPLATE_LIST_TEST_CASE("sums match a plain loop", "", back_ends) {
  TestType::prepare();
  check_sums<TestType, std::int8_t, std::int8_t, std::int8_t>();
  check_sums<TestType, std::uint16_t, std::int16_t, std::int16_t>();
  check_sums<TestType, std::int32_t, std::int8_t, std::int64_t>();
  check_sums<TestType, std::int32_t, float, float>();
  check_sums<TestType, std::int64_t, double, double>();
}

/// The items `[first, last)` of one run. It has no default constructor.
struct stretch {
  stretch() = delete;
  CUPOLA_HOST_DEVICE stretch(int in_run, int from, int to) : run(in_run), first(from), last(to) {}
  bool operator==(const stretch& other) const {
    return run == other.run && first == other.first && last == other.last;
  }

  int run;
  int first;
  int last;
};

/// Objects to anything but neighbouring stretches of one run, in order.
struct concatenate {
  int* objections;

  CUPOLA_HOST_DEVICE stretch operator()(const stretch& a, const stretch& b) const {
    if (a.run != b.run || a.last != b.first || a.first >= a.last || b.first >= b.last) {
      *objections = 1;
    }
    return {a.run, a.first, b.last};
  }
};

TEMPLATE_LIST_TEST_CASE("the operator sees only neighbouring values of one run, in order", "",
                        back_ends) {
  TestType::prepare();
  typename TestType::template array<int> objections(std::vector<int>{0});
  for_many_inputs<TestType, int, stretch>([&](const std::vector<int>& keys, std::uint64_t seed) {
    std::vector<stretch> values;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const int run = i == 0 ? 0 : values.back().run + (keys[i] == keys[i - 1] ? 0 : 1);
      values.emplace_back(run, static_cast<int>(i), static_cast<int>(i) + 1);
    }
    int unused = 0;
    const auto expected = plain_loop<stretch>(keys, values, concatenate{&unused});
    REQUIRE((reduce<TestType, stretch>(keys, values, expected.keys.size(), seed, same{},
                                       concatenate{objections.data()}) == expected));
    REQUIRE(objections.read()[0] == 0);
  });

  // The control.
  total<TestType, stretch>(std::vector<stretch>{{0, 0, 1}, {1, 1, 2}}, same{},
                           concatenate{objections.data()});
  CHECK(objections.read()[0] == 1);
}

struct boastful_plus {
  using result_type = int;
  CUPOLA_HOST_DEVICE float operator()(float a, float b) const { return a + b; }
};

TEMPLATE_LIST_TEST_CASE("partial sums are wide enough, and converted once", "", back_ends) {
  TestType::prepare();
  CHECK(total<TestType, long>(std::vector<std::uint8_t>(300, 1)) == 300);
  CHECK(total<TestType, std::int64_t>(std::vector<int>(200'000, 2'000'000'000)) ==
        400'000'000'000'000);
  CHECK(total<TestType, double>(std::vector<int>(3, -2'000'000'000)) == -6e9);
  CHECK(total<TestType, int>(std::vector<float>{0.5F, 0.5F}) == 1);
  CHECK(total<TestType, int>(std::vector<float>(200'001, 0.5F), same{}, boastful_plus{}) ==
        100'000);
  CHECK(std::signbit(total<TestType, float>(std::vector<float>(100, -0.0F))));

  std::vector<float> lopsided(200'001, 1);
  lopsided[0] = 1e15F;
  lopsided[100'000] = -1e15F;
  CHECK(total<TestType, float, double>(lopsided) == 199'999);
}

struct keep_left {
  template <class T>
  CUPOLA_HOST_DEVICE T operator()(T a, T /*b*/) const {
    return a;
  }
};

struct only_eights {
  CUPOLA_HOST_DEVICE int operator()(int a, int b) const { return a == 8 && b == 8 ? 8 : -1; }
};

TEMPLATE_LIST_TEST_CASE("operands keep their order, and none is made up", "", back_ends) {
  TestType::prepare();
  for (const std::size_t size : {25'000U, 250'000U}) {
    std::vector<int> counting(size);
    std::iota(counting.begin(), counting.end(), 0);
    CHECK(total<TestType, int>(counting, same{}, keep_left{}) == 0);
    CHECK(total<TestType, float>(std::vector<float>(counting.begin(), counting.end()), same{},
                                 keep_left{}) == 0);
  }
  CHECK(total<TestType, int>(std::vector<int>(2305, 8), same{}, only_eights{}) == 8);
}

struct same_tens {
  CUPOLA_HOST_DEVICE bool operator()(int a, int b) const { return a / 10 == b / 10; }
};

struct one_more {
  CUPOLA_HOST_DEVICE bool operator()(int a, int b) const { return a + 1 == b; }
};

TEMPLATE_LIST_TEST_CASE("neighbouring keys are compared, and a run's first key is written", "",
                        back_ends) {
  TestType::prepare();
  for (const std::size_t repeats : {1U, 1000U, 70'000U}) {
    std::vector<int> keys;
    for (const int key : {10, 11, 12, 20}) keys.insert(keys.end(), repeats, key);
    CHECK(reduce<TestType, int>(keys, keys, 2, 0, same_tens{}).keys == std::vector<int>{10, 20});
  }
  const std::vector<int> stairs = {1, 2, 3, 2, 3, 3};
  CHECK(reduce<TestType, int>(stairs, stairs, 3, 0, one_more{}).values ==
        std::vector<int>{6, 5, 3});

  const std::vector<float> with_nan = {NAN, 1, 2};
  CHECK(reduce<TestType, int>(with_nan, std::vector<int>{4, 5, 6}, 3, 0).values ==
        std::vector<int>{4, 5, 6});
  CHECK(reduce<TestType, int>(std::vector<float>(200, NAN), std::vector<int>(200, 1), 200, 0)
            .values == std::vector<int>(200, 1));
}

TEMPLATE_LIST_TEST_CASE("float sums repeat bit for bit", "", back_ends) {
  TestType::prepare();
  std::mt19937 random(3);
  std::vector<float> values(1'000'000);
  for (float& value : values) value = std::normal_distribution<float>(0, 1000)(random);
  const float first = total<TestType, float>(values);
  CHECK(std::abs(first - std::accumulate(values.begin(), values.end(), 0.0)) < 100);
  for (int call = 1; call < 20; ++call) CHECK(total<TestType, float>(values) == first);
  // The control: another order of these values does give other bits.
  CHECK(std::accumulate(values.begin(), values.end(), 0.0F) !=
        std::accumulate(values.rbegin(), values.rend(), 0.0F));
}

TEMPLATE_LIST_TEST_CASE("bad ranges throw before anything is written", "", back_ends) {
  TestType::prepare();
  const std::vector<int> before(40, 1);
  typename TestType::template array<int> memory(before);
  int* const keys = memory.data();
  int* const values = keys + 10;
  int* const spare = keys + 20;
  CHECK_THROWS_AS(TestType::template call<void>(keys + 10, keys, values, spare, spare + 10),
                  std::invalid_argument);
  for (int* const inside : {keys, keys + 9, values, values + 9}) {
    CHECK_THROWS_AS(TestType::template call<void>(keys, keys + 10, values, inside, spare),
                    std::invalid_argument);
    CHECK_THROWS_AS(TestType::template call<void>(keys, keys + 10, values, spare, inside),
                    std::invalid_argument);
  }
  CHECK(memory.read() == before);

  // Outputs that lie just before an input are fine, however long they could have been.
  TestType::template call<void>(keys + 2, keys + 12, spare, keys, keys + 1);
  CHECK(memory.read()[1] == 10);
}

}  // namespace by_key_test
