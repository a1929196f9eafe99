// par under ThreadSanitizer, which ends the program if it sees a race. It runs on plain_threads/.

#include "grouped/indices.hpp"
#include "grouped/reference.hpp"
#include "support/process.hpp"

#include <cupola/reduce_by_index_tbb.hpp>
#include <cupola/reduce_by_key_tbb.hpp>
#include <cupola/scan_by_key_tbb.hpp>
#include <cupola/segmented_reduce_tbb.hpp>

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <functional>
#include <stdexcept>
#include <thread>

namespace grouped_test {
namespace {

/// Runs of all lengths, and then one that fills many chunks.
std::vector<int> mixed_keys() {
  std::mt19937_64 random(31);
  std::vector<int> keys = random_keys<int>(300'000, 0, random);
  keys.resize(600'000, 7);
  return keys;
}

/// An addition that counts its calls, in itself or in `shared`.
struct counting_plus {
  int* shared = nullptr;
  int calls = 0;

  int operator()(int a, int b) {
    if (++(shared != nullptr ? *shared : calls) == 1)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return a + b;
  }
};

std::vector<int> lengths_by(const counting_plus& op, const std::vector<int>& keys) {
  const std::vector<int> ones(keys.size(), 1);
  std::vector<int> unique(keys.size());
  std::vector<int> sums(keys.size());
  const auto ends = cupola::reduce_by_key(cupola::par, keys.begin(), keys.end(), ones.begin(),
                                          unique.begin(), sums.begin(), {}, op);
  return {sums.begin(), ends.second};
}

const support::scenario racing("racing", [](const std::string&) {
  int calls = 0;
  lengths_by({&calls}, mixed_keys());
  return 0;
});

}  // namespace

TEST_CASE("the control: an operator's own race is seen") {
  CHECK(racing.run().output.find("ThreadSanitizer: data race") != std::string::npos);
}

TEST_CASE("threads share no operator") {
  const std::vector<int> keys = mixed_keys();
  CHECK((lengths_by({}, keys) ==
         plain_loop<int>(keys, std::vector<int>(keys.size(), 1), std::plus<>{}).values));
}

TEST_CASE("a scan in place has no race") {
  const std::vector<int> keys = mixed_keys();
  auto values = small_values<float>(keys.size(), 1);
  const auto expected = plain_scan<float>(bounds_of(keys), values, std::plus<>{});
  cupola::inclusive_scan_by_key(cupola::par, keys.begin(), keys.end(), values.begin(),
                                values.begin());
  CHECK((values == expected));
}

TEST_CASE("segments have no race in rows or in bits, whether their offsets are good or bad") {
  const std::vector<int> values = mixed_keys();
  bounds offsets = bounds_of(values);
  std::vector<int> highs(offsets.size() - 1);
  std::vector<bool> any(offsets.size() - 1);
  const auto in = cupola::columns(cupola::rows(values.begin(), 1), values.begin());
  const auto call = [&] {
    cupola::segmented_reduce(cupola::par, offsets.begin(), offsets.end(), in,
                             in + static_cast<std::ptrdiff_t>(values.size()),
                             cupola::columns(cupola::rows(highs.begin(), 1), any.begin()), 0,
                             cupola::columns(cupola::maximum{}, std::logical_or<>{}));
  };
  call();
  CHECK((highs == plain_reduce<int>(offsets, values, cupola::maximum{}, 0)));
  CHECK((any == plain_reduce<bool>(offsets, values, std::logical_or<>{}, false)));

  std::swap(offsets[offsets.size() / 4], offsets[offsets.size() / 2]);
  CHECK_THROWS_AS(call(), std::invalid_argument);
}

TEST_CASE("strips of wide rows have no race in their sums or their keys") {
  constexpr std::size_t width = 10'001;
  const std::vector<int> keys = {1, 1, 2, 3, 3, 3, 3, 3, 3, 4, 5, 5, 5, 5, 5, 6};
  const auto values = small_values<int>(keys.size() * width, 1);
  std::vector<int> unique(6);
  std::vector<int> sums(unique.size() * width);
  cupola::reduce_by_key(cupola::par, keys.begin(), keys.end(), cupola::rows(values.begin(), width),
                        unique.begin(), cupola::rows(sums.begin(), width));
  CHECK((sums == plain_reduce<int>(bounds_of(keys), values, std::plus<>{}, {}, width)));
}

TEST_CASE("tables have no race, whether each thread has its own or they share one") {
  for (const std::size_t bins : {50U, 100'000U}) {
    const auto indices = draw_indices<int>(300'000, bins, spread::zipf, 1);
    const auto values = small_values<float>(indices.size(), 1);
    std::vector<float> sums(bins);
    cupola::reduce_by_index(cupola::par, indices.begin(), indices.end(), values.begin(),
                            sums.begin(), sums.end(), 0);
    CHECK((sums == plain_scatter(indices, values, std::vector<float>(bins), std::plus<>{}).table));

    std::vector<bool> seen(bins);
    cupola::histogram(cupola::par, indices.begin(), indices.end(), seen.begin(), seen.end());
    CHECK(seen[static_cast<std::size_t>(indices[0])]);
  }
}

}  // namespace grouped_test
