#pragma once

// Conformance: the check of lookup.hpp, for reduce_by_index and histogram.

#include "grouped/lookup.hpp"

#include <cupola/reduce_by_index.hpp>

namespace grouped_test {

TEMPLATE_LIST_TEST_CASE("the algorithms by index call no function of the user's namespace", "",
                        back_ends) {
  TestType::prepare();
  using ints = std::vector<int>;
  guarded<TestType, int> index_array(ints{1, 0, 1, -1});
  guarded<TestType, int> value_array(ints{1, 2, 3, 4});
  guarded<TestType, int> out_array(ints(4));
  const auto indices = grouped_test::cursor_on<const int>(index_array);
  const auto values = grouped_test::cursor_on<const user::value>(value_array);
  const auto out = grouped_test::cursor_on<user::value>(out_array);
  const auto counts = grouped_test::cursor_on<int>(out_array, 2);
  const user::join_values op;
  const auto after = [&](auto call) {
    TestType::run(call);
    return out_array.read();
  };

  CHECK(after([&](auto where) {
          cupola::reduce_by_index(where, indices, indices + 4, values, out.at, out.at + 2,
                                  user::value{10}, op);
        }) == ints{12, 14, 0, 0});
  CHECK(after([&](auto where) {
          cupola::histogram(where, indices, indices + 4, counts, counts + 2,
                            cupola::even_bins(-1, 3));
        }) == ints{12, 14, 2, 2});
  CHECK(after([&](auto where) {
          const auto table = cupola::rows(out, 2);
          cupola::reduce_by_index(where, indices, indices + 2, cupola::rows(values, 2), table,
                                  table + 2, cupola::from_output, op);
        }) == ints{15, 18, 3, 4});

  // Floats have tables of their own.
  guarded<TestType, float> floats(std::vector<float>{1, 2, 3, 4, 0, 0});
  const auto floats_in = grouped_test::cursor_on<const float>(floats);
  TestType::run([&](auto where) {
    cupola::reduce_by_index(where, indices, indices + 4, floats_in, floats.begin() + 4,
                            floats.end(), 0);
  });
  CHECK(floats.read() == std::vector<float>{1, 2, 3, 4, 2, 4});
}

}  // namespace grouped_test
