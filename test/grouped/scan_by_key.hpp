#pragma once

// Conformance: inclusive_scan_by_key and exclusive_scan_by_key. See harness.hpp.

#include "grouped/harness.hpp"

#include <cupola/scan_by_key.hpp>

#include <cmath>
#include <stdexcept>
#include <type_traits>

namespace grouped_test {

/// As the `init` of the functions below, asks for an inclusive scan.
struct inclusive {};

template <class BackEnd, class Key, class Value, class Out, class Init, class... Operators>
Out* call_scan(const Key* first, const Key* last, const Value* values, Out* out,
               [[maybe_unused]] Init init, Operators... operators) {
  if constexpr (std::is_same_v<Init, inclusive>) {
    return BackEnd::run([&](auto where) {
      return cupola::inclusive_scan_by_key(where, first, last, values, out, operators...);
    });
  } else {
    return BackEnd::run([&](auto where) {
      return cupola::exclusive_scan_by_key(where, first, last, values, out, init, operators...);
    });
  }
}

/// Where the types allow it, this also checks that a scan in place gives the same bits.
template <class BackEnd, class Out, class Key, class Value, class... Rest>
std::vector<Out> scan(const std::vector<Key>& keys, const std::vector<Value>& values,
                      std::uint64_t seed, Rest... rest) {
  guarded<BackEnd, Key> keys_in(keys, seed);
  guarded<BackEnd, Value> values_in(values, seed >> 4);
  guarded<BackEnd, Out> out(values.size(), seed >> 8);
  const auto into = [&](Out* first) {
    const Out* const end =
        call_scan<BackEnd>(keys_in.cbegin(), keys_in.cend(), values_in.cbegin(), first, rest...);
    REQUIRE((end == first + values.size()));
  };
  into(out.begin());
  std::vector<Out> result = out.read();
  if (std::is_same_v<Value, Out>) {
    into(reinterpret_cast<Out*>(values_in.begin()));
    REQUIRE(same_bits(values_in.read(), result));
  }
  return result;
}

template <class BackEnd, class Key, class Value, class Out, class Init>
void check_scan(Init init) {
  std::optional<std::int64_t> start;
  if constexpr (!std::is_same_v<Init, inclusive>) start = init;
  for_many_inputs<BackEnd, Key, Value>([=](const std::vector<Key>& keys, std::uint64_t seed) {
    const auto values = small_values<Value>(keys.size(), seed);
    REQUIRE((scan<BackEnd, Out>(keys, values, seed, init) ==
             plain_scan<std::int64_t, Out>(bounds_of(keys), values, std::plus<>{}, start)));
  });
}

TEMPLATE_LIST_TEST_CASE("inclusive scans match a plain loop, in place too", "", back_ends) {
  TestType::prepare();
  check_scan<TestType, std::int8_t, std::int8_t, std::int8_t>(inclusive{});
  check_scan<TestType, int, float, float>(inclusive{});
}

TEMPLATE_LIST_TEST_CASE("exclusive scans match a plain loop, in place too", "", back_ends) {
  TestType::prepare();
  check_scan<TestType, int, std::int8_t, std::int64_t>(1000);
  check_scan<TestType, std::int64_t, double, double>(-3);
}

TEMPLATE_LIST_TEST_CASE("scans join only neighbouring values of one run, in order", "", back_ends) {
  TestType::prepare();
  witness<TestType> order;
  for_many_inputs<TestType, int, stretch>([&](const std::vector<int>& keys, std::uint64_t seed) {
    const bounds groups = bounds_of(keys);
    const auto values = stretches(groups);
    REQUIRE((scan<TestType, stretch>(keys, values, seed, inclusive{}, comparison{}, order.op()) ==
             plain_scan<stretch>(groups, values, concatenate{})));
    REQUIRE(
        (scan<TestType, stretch>(keys, values, seed, stretch::init(), comparison{}, order.op()) ==
         plain_scan<stretch>(groups, values, concatenate{}, stretch::init())));
    REQUIRE_FALSE(order.objects());
  });

  // The control, which also shows that `equal` is used: to it, these keys are one run.
  scan<TestType, stretch>(std::vector<int>{1, 2}, stretches({0, 1, 2}), 0, inclusive{},
                          comparison{comparison::one_more}, order.op());
  CHECK(order.objects());
}

TEMPLATE_LIST_TEST_CASE("float scans repeat bit for bit", "", back_ends) {
  TestType::prepare();
  std::mt19937_64 random(19);
  std::vector<int> keys = random_keys<int>(300'000, 0, random);
  keys.resize(1'000'000, 7);
  const std::vector<float> values = noise(keys.size());
  const std::vector<float> first = scan<TestType, float>(keys, values, 0, inclusive{});
  for (int call = 1; call < 5; ++call) {
    CHECK(same_bits(scan<TestType, float>(keys, values, 0, inclusive{}), first));
  }
  const std::vector<float> zeros(keys.size(), -0.0F);
  CHECK(same_bits(scan<TestType, float>(keys, zeros, 0, inclusive{}), zeros));
}

TEMPLATE_LIST_TEST_CASE("a scan's init takes the accumulator's type, and must fit it", "",
                        back_ends) {
  TestType::prepare();
  CHECK(scan<TestType, double>(std::vector<std::int64_t>(3), std::vector<double>(3, 0.25), 0, 1) ==
        std::vector<double>{1, 1.25, 1.5});
  const std::vector<int> keys(2);
  const std::vector<std::int8_t> values(2, 1);
  CHECK(scan<TestType, std::int64_t>(keys, values, 0, 2.0) == std::vector<std::int64_t>{2, 3});
  CHECK_THROWS_AS((scan<TestType, std::int64_t>(keys, values, 0, 0.5)), std::invalid_argument);
}

TEMPLATE_LIST_TEST_CASE("a scan refuses bad ranges before it writes", "", back_ends) {
  TestType::prepare();
  const std::vector<std::int8_t> before(40, 1);
  guarded<TestType, std::int8_t> memory(before);
  const std::int8_t* const keys = memory.cbegin();
  const std::int8_t* const values = keys + 20;
  CHECK_THROWS_AS(call_scan<TestType>(keys + 10, keys, values, memory.begin() + 30, inclusive{}),
                  std::invalid_argument);
  for (const int overlapping : {0, 9, 11, 19, 21, 29}) {
    CHECK_THROWS_AS(
        call_scan<TestType>(keys, keys + 10, values, memory.begin() + overlapping, inclusive{}),
        std::invalid_argument);
  }
  CHECK(memory.read() == before);
}

}  // namespace grouped_test
