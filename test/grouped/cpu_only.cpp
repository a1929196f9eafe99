// seq and par: the conformance suite, and what only the CPU can do.

#include <cupola/accumulator.hpp>
#include <cupola/reduce_by_key_tbb.hpp>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <deque>
#include <functional>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

namespace grouped_test {

template <class Work>
auto on_threads(int threads, Work work) {
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism,
                                  static_cast<std::size_t>(threads));
  return tbb::task_arena(threads).execute(work);
}

template <class Where>
struct on_the_cpu {
  template <class T>
  struct array : std::vector<T> {
    explicit array(const std::vector<T>& values) : std::vector<T>(values) {}
    const std::vector<T>& read() const { return *this; }
  };

  static void prepare() {}

  template <class Sum, class... Arguments>
  static auto call(Arguments... arguments) {
    return on_threads(3, [&] { return cupola::reduce_by_key<Sum>(Where{}, arguments...); });
  }

  template <class Key, class Value>
  static std::vector<std::size_t> borders() {
    using cupola::detail::by_key::chunk_size;
    return {64, 128, chunk_size, 2 * chunk_size, 27 * chunk_size};  // 3 slices of 8-byte items
  }
};

using back_ends = std::tuple<on_the_cpu<cupola::seq_t>, on_the_cpu<cupola::par_t>>;

}  // namespace grouped_test

#include "grouped/conformance.hpp"

namespace grouped_test {

using cupola::accumulator_t;

struct returns_reference {
  const long& operator()(long, int) const;
};

static_assert(std::is_same_v<accumulator_t<std::plus<>, std::uint8_t>, int>);
static_assert(std::is_same_v<accumulator_t<std::plus<>, const float&, double&>, double>);
static_assert(std::is_same_v<accumulator_t<std::plus<short>, long>, short>);
static_assert(std::is_same_v<accumulator_t<returns_reference, int>, long>);
static_assert(std::is_same_v<accumulator_t<boastful_plus, float>, float>);
static_assert(std::is_same_v<accumulator_t<char (*)(int, int), int>, char>);

struct custom_plus : std::plus<> {};

template <class Value, class Output>
using sum_for = cupola::detail::by_key::sum_t<void, custom_plus, Value*, Output*>;

static_assert(std::is_same_v<sum_for<std::uint8_t, std::uint8_t>, int>);
static_assert(std::is_same_v<sum_for<std::uint8_t, long>, std::uint64_t>);
static_assert(std::is_same_v<sum_for<int, std::size_t>, std::int64_t>);
static_assert(std::is_same_v<sum_for<int, long double>, std::int64_t>);
static_assert(std::is_same_v<sum_for<float, long>, double>);
static_assert(std::is_same_v<sum_for<double, char>, double>);
static_assert(std::is_same_v<sum_for<std::string, std::string>, std::string>);

constexpr std::size_t several_chunks = 300'000;

TEST_CASE("par gives the bits of seq on any number of threads") {
  std::mt19937_64 random(5);
  std::vector<int> keys = random_keys<int>(several_chunks, 0, random);
  keys.resize(2 * several_chunks, 7);
  std::vector<float> values(keys.size());
  for (float& value : values) value = std::normal_distribution<float>()(random);
  const auto sums_with = [&](auto where) {
    std::vector<int> unique(keys.size());
    std::vector<float> sums(keys.size());
    cupola::reduce_by_key(where, keys.begin(), keys.end(), values.cbegin(), unique.begin(),
                          sums.begin());
    return sums;
  };
  const std::vector<float> expected = sums_with(cupola::seq);
  for (const int threads : {1, 2, 3, 16}) {
    CHECK((on_threads(threads, [&] { return sums_with(cupola::par); }) == expected));
  }
}

TEST_CASE("par rounds as its caller does") {
  const std::vector<int> keys(several_chunks);
  const std::vector<float> values(keys.size(), 0.1F);
  const auto sum_with = [&](auto where, int rounding) {
    int key = 0;
    float sum = 0;
    std::fesetround(rounding);
    cupola::reduce_by_key(where, keys.begin(), keys.end(), values.begin(), &key, &sum);
    std::fesetround(FE_TONEAREST);
    return sum;
  };
  const float nearest = sum_with(cupola::par, FE_TONEAREST);
  const float upward = sum_with(cupola::seq, FE_UPWARD);
  CHECK(upward > nearest);
  CHECK(sum_with(cupola::par, FE_UPWARD) == upward);
}

TEST_CASE("an operator may call par itself") {
  const std::vector<int> keys(several_chunks);
  std::vector<int> values(keys.size());
  for (std::size_t i = 1; i < values.size(); i += 50'000) values[i] = -1;
  const std::vector<int> ones(keys.size(), 1);
  const auto total = [&](const std::vector<int>& of, auto op) {
    int key = 0;
    int sum = 0;
    cupola::reduce_by_key(cupola::par, keys.begin(), keys.end(), of.begin(), &key, &sum, same{},
                          op);
    return sum;
  };
  // -1 stands for the sum of the ones.
  const auto add = [&](int a, int b) { return a + (b < 0 ? total(ones, std::plus<>{}) : b); };
  for (const int threads : {1, 3}) {
    CHECK(on_threads(threads, [&] { return total(values, add); }) == 6 * int{several_chunks});
  }
}

TEST_CASE("par works inside the caller's arena") {
  const std::vector<int> keys(several_chunks);
  std::atomic<bool> elsewhere{false};
  const auto add = [&](int a, int b) {
    if (tbb::this_task_arena::max_concurrency() != 5) elsewhere = true;
    return a + b;
  };
  int key = 0;
  int sum = 0;
  on_threads(5, [&] {
    cupola::reduce_by_key(cupola::par, keys.begin(), keys.end(), keys.begin(), &key, &sum, same{},
                          add);
  });
  CHECK_FALSE(elsewhere);
}

TEST_CASE("par works inside other parallel work, and with parallel work inside it") {
  std::vector<int> keys(10 * several_chunks);
  std::iota(keys.begin(), keys.end(), 0);
  const auto equal = [](int a, int b) {
    const auto nap = [](int) { std::this_thread::sleep_for(std::chrono::microseconds(100)); };
    if (b % 50'000 == 0) {
      tbb::task_arena(tbb::task_arena::attach{}).execute([&] { tbb::parallel_for(0, 8, nap); });
    }
    return a / 1000 == b / 1000;
  };
  const std::vector<int> ones(keys.size(), 1);
  std::vector<std::vector<int>> sums(24, std::vector<int>(keys.size() / 1000));
  on_threads(6, [&] {
    tbb::parallel_for(std::size_t{0}, sums.size(), [&](std::size_t call) {
      std::vector<int> unique(sums[call].size());
      cupola::reduce_by_key(cupola::par, keys.begin(), keys.end(), ones.begin(), unique.begin(),
                            sums[call].begin(), equal);
    });
  });
  for (const std::vector<int>& each : sums) CHECK((each == std::vector<int>(each.size(), 1000)));
}

TEMPLATE_LIST_TEST_CASE("deques of strings work as keys and as values", "", back_ends) {
  std::mt19937_64 random(9);
  std::vector<std::string> keys;
  std::vector<std::string> values;
  for (const int key : random_keys<int>(150'000, 0, random)) {
    keys.push_back("long enough to need the heap " + std::to_string(key));
    values.emplace_back(1, static_cast<char>('a' + random() % 26));
  }
  std::deque<std::string> keys_in(keys.begin(), keys.end());
  std::deque<std::string> values_in(values.begin(), values.end());
  const auto expected = plain_loop<std::string>(keys, values, std::plus<>{});
  std::deque<std::string> keys_out(expected.keys.size());
  std::deque<std::string> values_out(expected.keys.size());
  const auto ends = TestType::template call<void>(keys_in.begin(), keys_in.end(), values_in.begin(),
                                                  keys_out.begin(), values_out.begin());
  REQUIRE((ends == std::pair(keys_out.end(), values_out.end())));
  CHECK(std::equal(keys_out.begin(), keys_out.end(), expected.keys.begin()));
  CHECK(std::equal(values_out.begin(), values_out.end(), expected.values.begin()));
  CHECK(std::equal(keys_in.begin(), keys_in.end(), keys.begin()));  // nothing was moved from
  CHECK(std::equal(values_in.begin(), values_in.end(), values.begin()));
}

TEMPLATE_LIST_TEST_CASE("vectors of bool work as inputs and outputs", "", back_ends) {
  std::mt19937_64 random(13);
  // With a run or two in each chunk, all threads write to the same few words.
  for (const std::uint64_t mean : {2U, 20'000U}) {
    std::vector<bool> keys;
    std::vector<bool> values;
    for (const std::uint8_t key : random_keys<std::uint8_t>(4 * several_chunks, mean, random)) {
      keys.push_back(__builtin_parity(key) != 0);
      values.push_back(random() % (2 * mean) == 0);
    }
    const auto expected = plain_loop<int, bool>(keys, values, std::plus<>{});
    runs<bool, bool> found{std::vector<bool>(expected.keys.size()),
                           std::vector<bool>(expected.keys.size())};
    TestType::template call<void>(keys.begin(), keys.end(), values.cbegin(), found.keys.begin(),
                                  found.values.begin());
    CHECK((found == expected));
  }
}

TEMPLATE_LIST_TEST_CASE("each value is moved from once", "", back_ends) {
  const std::vector<int> keys(several_chunks);
  std::vector<std::string> values(keys.size(), "ab");
  int key = 0;
  std::string joined;
  TestType::template call<void>(keys.begin(), keys.end(), std::make_move_iterator(values.begin()),
                                &key, &joined);
  CHECK(joined.size() == 2 * keys.size());
}

/// Its references point into itself, as those of some counting and constant iterators do.
struct counting {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = double;
  using difference_type = std::ptrdiff_t;
  using pointer = const double*;
  using reference = const double&;

  double value;

  reference operator*() const { return value; }
  counting& operator++() { return ++value, *this; }
  counting operator+(difference_type n) const { return {value + static_cast<double>(n)}; }
};

TEST_CASE("an iterator may hold the value that it refers to") {
  std::mt19937_64 random(15);
  const std::vector<int> keys = random_keys<int>(100'000, 0, random);
  std::vector<double> values(keys.size());
  std::iota(values.begin(), values.end(), 0);
  const auto expected = plain_loop<double>(keys, values, std::plus<>{});
  auto found = expected;
  std::fill(found.values.begin(), found.values.end(), -1);
  cupola::reduce_by_key(cupola::seq, keys.begin(), keys.end(), counting{0}, found.keys.begin(),
                        found.values.begin());
  CHECK((found == expected));
}

/// Counts the objects that are alive.
struct tracked {
  explicit tracked(int initial) : value(initial) { enter(); }
  tracked(const tracked& other) : value(other.value) { enter(); }
  tracked& operator=(const tracked& other) = default;
  ~tracked() { --alive; }

  static void enter() {
    const int now = ++alive;
    if (now > peak) peak = now;
  }

  static inline std::atomic<int> alive{0};
  static inline std::atomic<int> peak{0};
  int value;
};

TEMPLATE_LIST_TEST_CASE("an exception reaches the caller, and few partial sums are ever alive", "",
                        back_ends) {
  std::vector<int> keys(several_chunks);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<int>(i / 3);
  std::vector<int> keys_out(keys.size());
  std::vector<tracked> sums(keys.size(), tracked(0));
  const int before = tracked::peak = tracked::alive.load();
  const auto call = [&](int bad_key, int bad_value) {
    const auto equal = [=](int a, int b) {
      return b == bad_key ? throw std::runtime_error("key") : a == b;
    };
    const auto add = [=](const tracked& a, const tracked& b) {
      return b.value == bad_value ? throw std::runtime_error("value") : tracked(a.value + b.value);
    };
    TestType::template call<tracked>(keys.begin(), keys.end(), keys.begin(), keys_out.begin(),
                                     sums.begin(), equal, add);
  };
  CHECK_THROWS_WITH(call(70'000, -1), "key");
  CHECK_THROWS_WITH(call(-1, 70'000), "value");
  call(-1, -1);
  CHECK(sums[70'000].value == 210'000);
  CHECK(tracked::alive == before);
  CHECK(tracked::peak - before < 100);
}

TEST_CASE("an output inside an input is caught through the iterators of vectors too") {
  std::vector<int> keys(5);
  std::vector<int> out(5);
  CHECK_THROWS_WITH(cupola::reduce_by_key(cupola::seq, keys.cbegin(), keys.cend(), keys.cbegin(),
                                          out.begin(), keys.begin() + 2),
                    Catch::Matchers::ContainsSubstring("values_out starts inside an input"));
}

}  // namespace grouped_test
