#pragma once

// Conformance: reduce_by_key and run_length_encode. See harness.hpp.

#include "grouped/harness.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

namespace grouped_test {

template <class BackEnd, class Key, class Value, class Out>
void check_sums() {
  for_many_inputs<BackEnd, Key, Value>([](const std::vector<Key>& keys, std::uint64_t seed) {
    const auto values = small_values<Value>(keys.size(), seed);
    const auto expected = plain_loop<std::int64_t, Out>(keys, values, std::plus<>{});
    REQUIRE((reduce<BackEnd, Out>(keys, values, expected.keys.size(), seed) == expected));
  });
}

TEMPLATE_LIST_TEST_CASE("sums of runs match a plain loop", "", back_ends) {
  TestType::prepare();
  check_sums<TestType, std::int8_t, std::int8_t, std::int8_t>();
  check_sums<TestType, std::uint16_t, std::int16_t, std::int16_t>();
  check_sums<TestType, std::int32_t, std::int8_t, std::int64_t>();
  check_sums<TestType, std::int32_t, float, float>();
  check_sums<TestType, std::int64_t, double, double>();
}

TEMPLATE_LIST_TEST_CASE("reduce_by_key joins only neighbouring values of one run, in order", "",
                        back_ends) {
  TestType::prepare();
  witness<TestType> order;
  for_many_inputs<TestType, int, stretch>([&](const std::vector<int>& keys, std::uint64_t seed) {
    const auto values = stretches(bounds_of(keys));
    const auto expected = plain_loop<stretch>(keys, values, concatenate{});
    REQUIRE((reduce<TestType, stretch>(keys, values, expected.keys.size(), seed, comparison{},
                                       order.op()) == expected));
    REQUIRE_FALSE(order.objects());
  });

  // The control.
  total<TestType, stretch>(std::vector<stretch>{{0, 0, 1}, {1, 1, 2}}, comparison{}, order.op());
  CHECK(order.objects());
}

/// Associative, but not commutative: the first value that is not 0. It claims to return `int`.
struct first_nonzero {
  using result_type = int;
  CUPOLA_HOST_DEVICE float operator()(float a, float b) const { return a != 0 ? a : b; }
};

TEMPLATE_LIST_TEST_CASE("floats keep their order under an operator of the user's", "", back_ends) {
  TestType::prepare();
  for_many_inputs<TestType, int, float>([](const std::vector<int>& keys, std::uint64_t seed) {
    auto values = small_values<float>(keys.size(), seed);
    for (float& value : values) value = value > 0 ? value + 0.5F : 0;
    const auto expected = plain_loop<float>(keys, values, first_nonzero{});
    REQUIRE((reduce<TestType, float>(keys, values, expected.keys.size(), seed, comparison{},
                                     first_nonzero{}) == expected));
  });
}

TEMPLATE_LIST_TEST_CASE("neighbouring keys are compared, and a run's first key is written", "",
                        back_ends) {
  TestType::prepare();
  const auto first_values = [](const std::vector<int>& keys, std::size_t count, comparison equal) {
    return reduce<TestType, float>(keys, std::vector<float>(keys.begin(), keys.end()), count, 0,
                                   equal, first_nonzero{});
  };
  for (const std::size_t repeats : {1U, 1000U, 70'000U}) {
    std::vector<int> keys;
    for (const int key : {10, 11, 12, 20}) keys.insert(keys.end(), repeats, key);
    CHECK(first_values(keys, 2, {comparison::same_tens}).keys == std::vector<int>{10, 20});
  }
  CHECK(first_values({1, 2, 3, 2, 3, 3}, 3, {comparison::one_more}).values ==
        std::vector<float>{1, 2, 3});
}

TEMPLATE_LIST_TEST_CASE("float keys are compared as numbers", "", back_ends) {
  TestType::prepare();
  CHECK(reduce<TestType, int>(std::vector<float>{NAN, 0.0F, -0.0F, 2}, std::vector<int>{4, 5, 6, 7},
                              3, 0)
            .values == std::vector<int>{4, 11, 7});
  CHECK(reduce<TestType, int>(std::vector<float>(200, NAN), std::vector<int>(200, 1), 200, 0)
            .values == std::vector<int>(200, 1));
}

TEMPLATE_LIST_TEST_CASE("float sums of runs repeat bit for bit", "", back_ends) {
  TestType::prepare();
  const std::vector<float> values = noise(1'000'000);
  const float first = total<TestType, float>(values);
  CHECK(std::abs(first - std::accumulate(values.begin(), values.end(), 0.0)) < 100);
  for (int call = 1; call < 20; ++call) CHECK(total<TestType, float>(values) == first);
  // The control: another order of these values does give other bits.
  CHECK(std::accumulate(values.begin(), values.end(), 0.0F) !=
        std::accumulate(values.rbegin(), values.rend(), 0.0F));

  for (const std::size_t size : {1U, 100U, 100'000U}) {
    CHECK(std::signbit(total<TestType, float>(std::vector<float>(size, -0.0F))));
  }
}

TEMPLATE_LIST_TEST_CASE("reduce_by_key refuses bad ranges before it writes", "", back_ends) {
  TestType::prepare();
  const std::vector<std::int8_t> before(40, 1);
  guarded<TestType, std::int8_t> memory(before);
  const auto call = [](const std::int8_t* first, const std::int8_t* last, const std::int8_t* in,
                       std::int8_t* keys_out, std::int8_t* values_out) {
    TestType::run(
        [&](auto where) { cupola::reduce_by_key(where, first, last, in, keys_out, values_out); });
  };
  std::int8_t* const keys = memory.begin();
  std::int8_t* const values = keys + 10;
  std::int8_t* const spare = keys + 20;
  CHECK_THROWS_AS(call(keys + 10, keys, values, spare, spare + 10), std::invalid_argument);
  for (std::int8_t* const inside : {keys, keys + 9, values, values + 9, spare}) {
    CHECK_THROWS_AS(call(keys, keys + 10, values, inside, spare), std::invalid_argument);
    CHECK_THROWS_AS(call(keys, keys + 10, values, spare, inside), std::invalid_argument);
  }
  call(keys, keys, values, spare, spare);  // without items, nothing overlaps
  CHECK(memory.read() == before);

  // Outputs that lie just before an input are fine, however long they could have been.
  call(keys + 2, keys + 12, spare, keys, keys + 1);
  CHECK(memory.read()[1] == 10);
}

template <class BackEnd, class Count, class Key, class... Equal>
runs<Key, Count> encode(const std::vector<Key>& keys, std::size_t expected_runs, std::uint64_t seed,
                        Equal... equal) {
  guarded<BackEnd, Key> keys_in(keys, seed);
  guarded<BackEnd, Key> keys_out(expected_runs, seed >> 4);
  guarded<BackEnd, Count> counts(expected_runs, seed >> 8);
  const auto ends = BackEnd::run([&](auto where) {
    return cupola::run_length_encode(where, keys_in.cbegin(), keys_in.cend(), keys_out.begin(),
                                     counts.begin(), equal...);
  });
  REQUIRE((ends.first == keys_out.end() && ends.second == counts.end()));
  return {keys_out.read(), counts.read()};
}

template <class BackEnd, class Key, class Count>
void check_lengths() {
  for_many_inputs<BackEnd, Key, Count>([](const std::vector<Key>& keys, std::uint64_t seed) {
    const auto expected =
        plain_loop<Count>(keys, std::vector<Count>(keys.size(), 1), std::plus<>{});
    REQUIRE((encode<BackEnd, Count>(keys, expected.keys.size(), seed) == expected));
  });
}

TEMPLATE_LIST_TEST_CASE("run lengths match a plain loop", "", back_ends) {
  TestType::prepare();
  check_lengths<TestType, std::uint8_t, std::uint64_t>();
  check_lengths<TestType, std::int64_t, int>();
}

TEMPLATE_LIST_TEST_CASE("run lengths need an integer that holds the number of items", "",
                        back_ends) {
  TestType::prepare();
  std::vector<int> keys(255, 17);
  keys[0] = 12;
  const comparison tens{comparison::same_tens};
  CHECK((encode<TestType, std::uint8_t>(keys, 1, 0, tens) == runs<int, std::uint8_t>{{12}, {255}}));
  keys.push_back(20);
  CHECK_THROWS_AS((encode<TestType, std::uint8_t>(keys, 2, 0, tens)), std::invalid_argument);
}

}  // namespace grouped_test
