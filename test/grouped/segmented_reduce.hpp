#pragma once

// Conformance: segmented_reduce, its `init`, and `from_output`. See harness.hpp.

#include "grouped/harness.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

namespace grouped_test {

/// Calls `check` with segments of every shape, at sizes around the back end's borders.
template <class BackEnd, class Value>
void for_many_offsets(const segment_check& check) {
  for (const std::size_t size : {0U, 1U, 31U, 200'003U}) for_many_segments(size, check);
  for (const std::size_t border : BackEnd::template borders<int, Value>()) {
    for (const std::size_t size : {border - 1, border, border + 1}) {
      CAPTURE(size);
      check({0, size}, 0);
      check({0, size - 1, size - 1, size, 2 * size}, 0);
      check(bounds(size, 5), 0);
    }
    for_many_segments(border, check);
  }
}

template <class BackEnd, class Offset, class Value, class Out>
void check_segments(const bounds& groups, std::uint64_t seed) {
  const auto values = small_values<Value>(groups.back() + seed % 5, seed);
  const std::vector<Out> held(groups.size() - 1, 99);
  REQUIRE((reduce_segments<BackEnd>(as_offsets<Offset>(groups), values, held, seed, 7) ==
           plain_reduce<std::int64_t, Out>(groups, values, std::plus<>{}, 7)));
}

TEMPLATE_LIST_TEST_CASE("sums of segments match a plain loop", "", back_ends) {
  TestType::prepare();
  for_many_offsets<TestType, float>(check_segments<TestType, int, float, float>);
  for_many_offsets<TestType, std::int8_t>(
      check_segments<TestType, std::uint64_t, std::int8_t, int>);
  for_many_segments(15'000, check_segments<TestType, std::uint16_t, double, double>);
  check_segments<TestType, std::uint16_t, double, double>({40'000, 40'001, 65'535, 65'535}, 0);

  const std::vector<float> none;
  CHECK(reduce_segments<TestType>(std::vector<int>(), none, none, 0, 7).empty());
}

TEMPLATE_LIST_TEST_CASE("segmented_reduce joins init and one segment's values, in order", "",
                        back_ends) {
  TestType::prepare();
  witness<TestType> order;
  const auto check = [&](const bounds& groups, std::uint64_t seed) {
    auto values = stretches(groups);
    values.resize(values.size() + seed % 5, stretch(-2, 0, 0));
    const std::vector<stretch> held(groups.size() - 1, stretch(-3, 0, 0));
    REQUIRE((reduce_segments<TestType>(as_offsets<std::int64_t>(groups), values, held, seed,
                                       stretch::init(), order.op()) ==
             plain_reduce<stretch>(groups, values, concatenate{}, stretch::init())));
    REQUIRE_FALSE(order.objects());
  };
  for_many_offsets<TestType, stretch>(check);

  // The control.
  reduce_segments<TestType>(std::vector<std::int64_t>{0, 2}, stretches({0, 1, 2}),
                            stretches({0, 1}), 0, stretch::init(), order.op());
  CHECK(order.objects());
}

TEMPLATE_LIST_TEST_CASE("float sums of segments repeat bit for bit", "", back_ends) {
  TestType::prepare();
  std::mt19937_64 random(21);
  const auto offsets = as_offsets<int>(segments_of(
      0, 20'000, [&](std::size_t i) { return i == 77 ? 500'000 : power_law(50'000, random); }));
  const std::vector<float> values = noise(static_cast<std::size_t>(offsets.back()));
  const std::vector<float> held(offsets.size() - 1);
  const auto first = reduce_segments<TestType>(offsets, values, held, 0, 0);
  for (int call = 1; call < 10; ++call) {
    CHECK(same_bits(reduce_segments<TestType>(offsets, values, held, 0, 0), first));
  }
}

template <class BackEnd, class Offset, class Value, class Out>
void check_bad_offsets(std::size_t count) {
  using limits = std::numeric_limits<Offset>;
  const auto good =
      as_offsets<Offset>(segments_of(2, count, [](std::size_t i) { return 1 + i % 3; }));
  guarded<BackEnd, Value> values(std::vector<Value>(static_cast<std::size_t>(good.back()), 1));
  const auto refuses = [&](const std::vector<Offset>& bad) {
    guarded<BackEnd, Offset> offsets(bad);
    guarded<BackEnd, Out> out(count);
    bool threw = false;
    try {
      BackEnd::run([&](auto where) {
        cupola::segmented_reduce(where, offsets.cbegin(), offsets.cend(), values.cbegin(),
                                 values.cend(), out.begin(), 7);
      });
    } catch (const std::invalid_argument&) {
      threw = true;
    }
    out.read();
    return threw;
  };

  for (const std::size_t at :
       {std::size_t{0}, std::size_t{1}, count / 3, count / 2, count - 1, count}) {
    // The last two look right to code that keeps only an offset's low bits.
    const auto with_bit = [&](int bit) {
      return static_cast<Offset>(good[at] | Offset{1} << std::min(bit, limits::digits - 1));
    };
    const Offset falling = at == 0 ? good[1] + 1 : good[at - 1] - 1;
    for (const Offset offset :
         {falling, static_cast<Offset>(good.back() + 1), static_cast<Offset>(-1), limits::max(),
          with_bit(20), with_bit(32)}) {
      CAPTURE(count, at, offset);
      auto bad = good;
      bad[at] = offset;
      REQUIRE(refuses(bad));
    }
  }
  REQUIRE(refuses({good.rbegin(), good.rend()}));
  if (count > 10) {
    auto shuffled = good;
    std::shuffle(shuffled.begin() + 1, shuffled.end() - 1, std::mt19937(23));
    REQUIRE(refuses(shuffled));
  }
  REQUIRE_FALSE(refuses(good));
}

TEMPLATE_LIST_TEST_CASE("bad offsets throw, and nothing outside the output is written", "",
                        back_ends) {
  TestType::prepare();
  for (const std::size_t count : {1U, 5U, 700U, 100'000U}) {
    check_bad_offsets<TestType, int, float, float>(count);
    check_bad_offsets<TestType, std::uint64_t, std::int8_t, int>(count);
  }
}

TEMPLATE_LIST_TEST_CASE("segmented_reduce refuses bad ranges before it writes", "", back_ends) {
  TestType::prepare();
  guarded<TestType, int> offsets(std::vector<int>{0, 2, 4});
  const std::vector<float> before(8, 1);
  guarded<TestType, float> memory(before);
  const auto call = [&](const int* first, const int* last, int values_first, int values_last,
                        int out) {
    TestType::run([&](auto where) {
      cupola::segmented_reduce(where, first, last, memory.cbegin() + values_first,
                               memory.cbegin() + values_last, memory.begin() + out, 0);
    });
  };
  CHECK_THROWS_AS(call(offsets.cend(), offsets.cbegin(), 2, 6, 0), std::invalid_argument);
  CHECK_THROWS_AS(call(offsets.cbegin(), offsets.cend(), 6, 2, 0), std::invalid_argument);
  for (const int out : {1, 2, 5}) {
    CHECK_THROWS_AS(call(offsets.cbegin(), offsets.cend(), 2, 6, out), std::invalid_argument);
  }
  CHECK(memory.read() == before);
}

/// The result for one segment.
template <class BackEnd, class Offset = int, class Value, class Out, class... Rest>
Out segment_total(const std::vector<Value>& values, Out held, Rest... rest) {
  return reduce_segments<BackEnd>(as_offsets<Offset>({0, values.size()}), values,
                                  std::vector<Out>{held}, 0, rest...)[0];
}

TEMPLATE_LIST_TEST_CASE("an init takes the accumulator's type, and must fit it", "", back_ends) {
  TestType::prepare();
  CHECK(segment_total<TestType>(std::vector<float>(3, 0.25F), 9.0F, 0) == 0.75F);
  CHECK_THROWS_AS(segment_total<TestType>(std::vector<float>(3), 9.0F, 1e300),
                  std::invalid_argument);

  const auto signed_from = [](auto init) {
    return segment_total<TestType, std::uint64_t>(std::vector<std::int8_t>(3, 1), 9, init);
  };
  CHECK(signed_from(-5.0) == -2);
  CHECK_THROWS_AS(signed_from(0.5), std::invalid_argument);
  CHECK_THROWS_AS(signed_from(NAN), std::invalid_argument);
  CHECK_THROWS_AS(signed_from(std::int64_t{1} << 31), std::invalid_argument);

  const auto unsigned_from = [](int init) {
    return segment_total<TestType>(std::vector<unsigned>(3, 1), 9U, init);
  };
  CHECK(unsigned_from(1) == 4);
  CHECK_THROWS_AS(unsigned_from(-1), std::invalid_argument);
}

TEMPLATE_LIST_TEST_CASE("from_output starts each segment from what the output holds", "",
                        back_ends) {
  TestType::prepare();
  witness<TestType> order;
  for_many_segments(100'000, [&](const bounds& groups, std::uint64_t seed) {
    const auto values = stretches(groups);
    const std::vector<stretch> held(groups.size() - 1, stretch::init());
    REQUIRE((reduce_segments<TestType>(as_offsets<int>(groups), values, held, seed,
                                       cupola::from_output, order.op()) ==
             plain_reduce<stretch>(groups, values, concatenate{}, stretch::init())));
    REQUIRE_FALSE(order.objects());
  });
}

TEMPLATE_LIST_TEST_CASE("from_output loses nothing that the output holds", "", back_ends) {
  TestType::prepare();
  using cupola::from_output;
  CHECK(segment_total<TestType>(std::vector<int>{1, 2}, 0.25, from_output) == 3.25);
  CHECK(std::signbit(segment_total<TestType>(std::vector<int>{}, -0.0, from_output)));

  constexpr std::int64_t beyond_doubles = (std::int64_t{1} << 60) + 1;
  CHECK(segment_total<TestType>(std::vector<float>{0.5F, 1.5F}, beyond_doubles, from_output) ==
        beyond_doubles + 2);
  CHECK(segment_total<TestType>(std::vector<float>{-0.5F}, std::int64_t{3}, from_output) == 2);

  const std::vector<std::uint8_t> bytes = {200, 3};
  CHECK(segment_total<TestType>(bytes, -70'000, from_output, cupola::minimum{}) == -70'000);
  CHECK(segment_total<TestType>(bytes, 70'000, from_output, cupola::minimum{}) == 3);
}

}  // namespace grouped_test
