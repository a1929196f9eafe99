#pragma once

// Conformance: rows as values and outputs. See harness.hpp.

#include "grouped/harness.hpp"

#include <stdexcept>

namespace grouped_test {

struct layout {
  std::size_t width;
  std::size_t values_stride;
  std::size_t out_stride;
};

inline std::vector<layout> many_layouts() {
  return {{0, 0, 0},    {0, 3, 2},    {1, 1, 1},       {1, 3, 2},       {2, 2, 2},
          {3, 3, 3},    {4, 4, 4},    {7, 9, 8},       {16, 16, 16},    {16, 20, 17},
          {33, 33, 40}, {64, 64, 64}, {130, 131, 130}, {512, 512, 512}, {4099, 4100, 4101}};
}

/// Spreads dense rows out to a stride, with `gap` between them.
template <class T>
std::vector<T> spread(const std::vector<T>& dense, std::size_t count, std::size_t width,
                      std::size_t stride, const T& gap) {
  std::vector<T> result(count * stride, gap);
  for (std::size_t row = 0; row < count; ++row) {
    std::copy_n(dense.data() + row * width, width, result.data() + row * stride);
  }
  return result;
}

/// `values` and `expected` are dense. `gap` fills the room between rows, and must stay there.
template <class BackEnd, class Value, class... Operators>
void check_rows_by_key(const std::vector<int>& keys, const std::vector<Value>& values,
                       const std::vector<Value>& expected, const Value& gap, layout shape,
                       std::uint64_t seed, Operators... operators) {
  const std::vector<int> unique = first_keys(keys);
  guarded<BackEnd, int> keys_in(keys, seed);
  guarded<BackEnd, Value> in(spread(values, keys.size(), shape.width, shape.values_stride, gap),
                             seed >> 4);
  guarded<BackEnd, int> keys_out(unique.size(), seed >> 8);
  guarded<BackEnd, Value> out(std::vector<Value>(unique.size() * shape.out_stride, gap),
                              seed >> 12);
  const auto rows_out = cupola::rows(out.begin(), shape.width, shape.out_stride);
  const auto ends = BackEnd::run([&](auto where) {
    return cupola::reduce_by_key(where, keys_in.cbegin(), keys_in.cend(),
                                 cupola::rows(in.cbegin(), shape.width, shape.values_stride),
                                 keys_out.begin(), rows_out, operators...);
  });
  REQUIRE((ends.first == keys_out.end() &&
           ends.second - rows_out == static_cast<std::ptrdiff_t>(unique.size())));
  REQUIRE((keys_out.read() == unique));
  REQUIRE((out.read() == spread(expected, unique.size(), shape.width, shape.out_stride, gap)));
}

/// The same for segments. The output starts as `held`, in the rows and between them.
template <class BackEnd, class Value, class Out, class... Rest>
void check_rows_by_offset(const bounds& groups, const std::vector<Value>& values, const Value& gap,
                          const std::vector<Out>& expected, const Out& held, layout shape,
                          std::uint64_t seed, Rest... rest) {
  const std::size_t count = groups.size() - 1;
  guarded<BackEnd, int> offsets(as_offsets<int>(groups), seed);
  guarded<BackEnd, Value> in(spread(values, groups.back(), shape.width, shape.values_stride, gap),
                             seed >> 4);
  guarded<BackEnd, Out> out(std::vector<Out>(count * shape.out_stride, held), seed >> 8);
  const auto rows_in = cupola::rows(in.cbegin(), shape.width, shape.values_stride);
  const auto rows_out = cupola::rows(out.begin(), shape.width, shape.out_stride);
  const auto end = BackEnd::run([&](auto where) {
    return cupola::segmented_reduce(where, offsets.cbegin(), offsets.cend(), rows_in,
                                    rows_in + static_cast<std::ptrdiff_t>(groups.back()), rows_out,
                                    rest...);
  });
  REQUIRE((end - rows_out == static_cast<std::ptrdiff_t>(count)));
  REQUIRE((out.read() == spread(expected, count, shape.width, shape.out_stride, held)));
}

/// Enough rows to be shared out, and few enough to be quick.
inline std::size_t many_rows(layout shape) { return 60 + 150'000 / (shape.width + 3); }

TEMPLATE_LIST_TEST_CASE("rows are reduced by key, element by element and in order", "", back_ends) {
  TestType::prepare();
  witness<TestType> order;
  for (const layout shape : many_layouts()) {
    CAPTURE(shape.width, shape.values_stride, shape.out_stride);
    for_many_keys<int>(
        {0, 1, 5, many_rows(shape)}, [&](const std::vector<int>& keys, std::uint64_t seed) {
          const bounds groups = bounds_of(keys);
          const auto values = small_values<float>(keys.size() * shape.width, seed);
          check_rows_by_key<TestType>(
              keys, values, plain_reduce<float>(groups, values, std::plus<>{}, {}, shape.width),
              1e9F, shape, seed);
          const auto parts = stretches(groups, shape.width);
          check_rows_by_key<TestType>(
              keys, parts, plain_reduce<stretch>(groups, parts, concatenate{}, {}, shape.width),
              stretch(-2, 0, 0), shape, seed, comparison{}, order.op());
          REQUIRE_FALSE(order.objects());
        });
  }
}

TEMPLATE_LIST_TEST_CASE("rows are reduced by offset, from an init or from the output", "",
                        back_ends) {
  TestType::prepare();
  witness<TestType> order;
  for (const layout shape : many_layouts()) {
    CAPTURE(shape.width, shape.values_stride, shape.out_stride);
    for_many_segments(many_rows(shape), [&](const bounds& groups, std::uint64_t seed) {
      const auto values = small_values<std::int8_t>(groups.back() * shape.width, seed);
      check_rows_by_offset<TestType>(
          groups, values, std::int8_t{99},
          plain_reduce<int>(groups, values, std::plus<>{}, 1000, shape.width), 1000, shape, seed,
          cupola::from_output);
      const auto parts = stretches(groups, shape.width);
      check_rows_by_offset<TestType>(
          groups, parts, stretch(-2, 0, 0),
          plain_reduce<stretch>(groups, parts, concatenate{}, stretch::init(), shape.width),
          stretch(-3, 0, 0), shape, seed, stretch::init(), order.op());
      REQUIRE_FALSE(order.objects());
    });
  }
}

TEMPLATE_LIST_TEST_CASE("float sums of rows repeat bit for bit", "", back_ends) {
  TestType::prepare();
  constexpr std::size_t width = 24;
  guarded<TestType, int> keys(std::vector<int>(50'000));
  guarded<TestType, float> values(noise(50'000 * width));
  guarded<TestType, int> key(1);
  const auto sums = [&] {
    guarded<TestType, float> out(width);
    TestType::run([&](auto where) {
      cupola::reduce_by_key(where, keys.cbegin(), keys.cend(), cupola::rows(values.cbegin(), width),
                            key.begin(), cupola::rows(out.begin(), width));
    });
    return out.read();
  };
  const std::vector<float> first = sums();
  for (int call = 1; call < 10; ++call) CHECK(same_bits(sums(), first));
}

TEMPLATE_LIST_TEST_CASE("rows that do not match, or that overlap, are refused", "", back_ends) {
  TestType::prepare();
  guarded<TestType, int> keys(std::vector<int>{1, 2});
  guarded<TestType, int> keys_out(2);
  const std::vector<float> before(16, 1);
  guarded<TestType, float> memory(before);
  const auto into = [&](int first, int width, int stride) {
    TestType::run([&](auto where) {
      cupola::reduce_by_key(where, keys.cbegin(), keys.cend(), cupola::rows(memory.cbegin(), 4),
                            keys_out.begin(), cupola::rows(memory.begin() + first, width, stride));
    });
  };
  CHECK_THROWS_AS(into(8, 3, 4), std::invalid_argument);
  CHECK_THROWS_AS(into(8, 4, 3), std::invalid_argument);
  CHECK_THROWS_AS(into(8, -4, 4), std::invalid_argument);
  CHECK_THROWS_AS(into(7, 4, 4), std::invalid_argument);
  CHECK(memory.read() == before);
  CHECK_NOTHROW(into(8, 4, 4));
}

TEMPLATE_LIST_TEST_CASE("bad offsets into rows throw", "", back_ends) {
  TestType::prepare();
  guarded<TestType, std::int8_t> values(std::vector<std::int8_t>(10 * 40, 1));
  const auto in = cupola::rows(values.cbegin(), 40);
  for (const std::vector<int>& bad : std::vector<std::vector<int>>{{-1, 2, 4, 10},
                                                                   {0, 5, 4, 10},
                                                                   {0, 1 << 30, 4, 10},
                                                                   {0, 2, 4, 11},
                                                                   {0, -(1 << 30), 4, 10}}) {
    CAPTURE(bad[0], bad[1], bad[3]);
    guarded<TestType, int> offsets(bad);
    guarded<TestType, int> out(3 * 40);
    const auto call = [&](auto where) {
      cupola::segmented_reduce(where, offsets.cbegin(), offsets.cend(), in, in + 10,
                               cupola::rows(out.begin(), 40), cupola::from_output);
    };
    CHECK_THROWS_AS(TestType::run(call), std::invalid_argument);
    out.read();
  }
}

}  // namespace grouped_test
