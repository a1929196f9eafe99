// The values, iterators and functions that only the CPU can take.

#include "grouped/cpu.hpp"

// The back ends come first.
#include "grouped/harness.hpp"

#include <cupola/accumulator.hpp>

#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace grouped_test {

using cupola::accumulator_t;

struct returns_reference {
  const long& operator()(long, int) const;
};

struct claims_int {
  using result_type = int;
  float operator()(float, float) const;
};

static_assert(std::is_same_v<accumulator_t<std::plus<>, std::uint8_t>, int>);
static_assert(std::is_same_v<accumulator_t<std::plus<>, const float&, double&>, double>);
static_assert(std::is_same_v<accumulator_t<std::plus<short>, long>, short>);
static_assert(std::is_same_v<accumulator_t<returns_reference, int>, long>);
static_assert(std::is_same_v<accumulator_t<claims_int, float>, float>);
static_assert(std::is_same_v<accumulator_t<char (*)(int, int), int>, char>);

struct custom_plus : std::plus<> {};

template <class Value, class Output>
using sum_for = cupola::detail::sum_t<void, custom_plus, Value*, Output*>;

static_assert(std::is_same_v<sum_for<std::uint8_t, std::uint8_t>, int>);
static_assert(std::is_same_v<sum_for<std::uint8_t, long>, std::uint64_t>);
static_assert(std::is_same_v<sum_for<int, std::size_t>, std::int64_t>);
static_assert(std::is_same_v<sum_for<int, long double>, std::int64_t>);
static_assert(std::is_same_v<sum_for<float, long>, double>);
static_assert(std::is_same_v<sum_for<double, char>, double>);
static_assert(std::is_same_v<sum_for<std::string, std::string>, std::string>);

constexpr std::size_t several_chunks = 300'000;

template <class BackEnd, class Sum = void, class... Arguments>
auto reduce_on(Arguments... arguments) {
  return BackEnd::run([&](auto where) { return cupola::reduce_by_key<Sum>(where, arguments...); });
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
  const auto ends = reduce_on<TestType>(keys_in.begin(), keys_in.end(), values_in.begin(),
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
    reduce_on<TestType>(keys.begin(), keys.end(), values.cbegin(), found.keys.begin(),
                        found.values.begin());
    CHECK((found == expected));

    const bounds groups = bounds_of(keys);
    std::vector<bool> running(keys.size());
    TestType::run([&](auto where) {
      cupola::inclusive_scan_by_key(where, keys.begin(), keys.end(), values.cbegin(),
                                    running.begin());
    });
    CHECK((running == plain_scan<int, bool>(groups, values, std::plus<>{})));

    bounds offsets = groups;
    offsets.insert(offsets.begin() + 5, 70'000, offsets[5]);
    std::vector<bool> all(offsets.size() - 1);
    TestType::run([&](auto where) {
      cupola::segmented_reduce(where, offsets.begin(), offsets.end(), values.cbegin(),
                               values.cend(), all.begin(), true, std::logical_and<>{});
    });
    CHECK((all == plain_reduce<bool>(offsets, values, std::logical_and<>{}, true)));
  }
}

TEMPLATE_LIST_TEST_CASE("rows may be of bool", "", back_ends) {
  constexpr std::ptrdiff_t width = 3;
  std::mt19937_64 random(14);
  const bounds offsets =
      segments_of(0, 100'000, [&](std::size_t) { return power_law(30'000, random); });
  std::vector<bool> values(offsets.back() * width);
  std::generate(values.begin(), values.end(), [&] { return random() % 2 == 0; });
  std::vector<bool> odd((offsets.size() - 1) * width, true);
  const auto in = cupola::rows(values.cbegin(), width);
  TestType::run([&](auto where) {
    cupola::segmented_reduce(
        where, offsets.begin(), offsets.end(), in, in + static_cast<std::ptrdiff_t>(offsets.back()),
        cupola::rows(odd.begin(), width), cupola::from_output, std::not_equal_to<>{});
  });
  CHECK((odd == plain_reduce<bool>(offsets, values, std::not_equal_to<>{}, true, width)));
}

TEMPLATE_LIST_TEST_CASE("each value is moved from once", "", back_ends) {
  const std::vector<int> keys(several_chunks);
  std::vector<std::string> values(keys.size(), "ab");
  int key = 0;
  std::string joined;
  reduce_on<TestType>(keys.begin(), keys.end(), std::make_move_iterator(values.begin()), &key,
                      &joined);
  CHECK(joined.size() == 2 * keys.size());

  // A scan may read a value twice, and so must copy it the first time.
  const auto shorter = [](std::string a, std::string b) { return b.size() < a.size() ? b : a; };
  values.assign(keys.size(), "ab");
  std::vector<std::string> running(keys.size());
  TestType::run([&](auto where) {
    cupola::inclusive_scan_by_key(where, keys.begin(), keys.end(),
                                  std::make_move_iterator(values.begin()), running.begin(), {},
                                  shorter);
  });
  CHECK((running == std::vector<std::string>(keys.size(), "ab")));
}

TEMPLATE_LIST_TEST_CASE("a reduction's values may be impossible to copy", "", back_ends) {
  using box = std::unique_ptr<int>;
  const std::vector<int> keys(several_chunks);
  std::vector<box> values(keys.size());
  for (box& value : values) value = std::make_unique<int>(1);
  int key = 0;
  box sum;
  reduce_on<TestType>(keys.begin(), keys.end(), std::make_move_iterator(values.begin()), &key, &sum,
                      std::equal_to<>{}, [](box a, box b) { return *a += *b, std::move(a); });
  CHECK(*sum == int{several_chunks});
}

template <class Float>
void check_odd_extremes() {
  std::mt19937_64 random(16);
  const auto nan = std::numeric_limits<Float>::quiet_NaN();
  const Float odd_ones[] = {nan, -nan, -Float{0}, std::numeric_limits<Float>::infinity()};
  for (const std::uint64_t mean : {2U, 20U, 0U}) {
    const bounds offsets = bounds_of(random_keys<int>(100'000, mean, random));
    for (const Float sign : {Float{1}, Float{-1}}) {
      // Most batches have none of the odd ones, and most results are a zero.
      std::vector<Float> values(offsets.back());
      for (Float& value : values)
        value = random() % 3000 == 0 ? odd_ones[random() % 4] : random() % 2 == 0 ? sign : 0;
      std::vector<Float> lows(offsets.size() - 1);
      std::vector<Float> highs(lows.size());
      cupola::segmented_reduce(cupola::seq, offsets.begin(), offsets.end(), values.begin(),
                               values.end(), cupola::columns(lows.begin(), highs.begin()),
                               cupola::columns(9, -9),
                               cupola::columns(cupola::minimum{}, cupola::maximum{}));
      const auto is_below = [](Float a, Float b) {
        return a < b || (a == b && std::signbit(a) && !std::signbit(b));
      };
      const auto lesser = [=](Float a, Float b) { return is_below(b, a) ? b : a; };
      const auto greater = [=](Float a, Float b) { return is_below(a, b) ? b : a; };
      CHECK(same_bits(lows, plain_reduce<Float>(offsets, values, lesser, Float{9})));
      CHECK(same_bits(highs, plain_reduce<Float>(offsets, values, greater, Float{-9})));
    }
  }
}

TEST_CASE("a rare NaN or -0 does not mislead the quick minimum and maximum") {
  check_odd_extremes<float>();
  check_odd_extremes<double>();
}

TEST_CASE("floats give the same bits in a deque as in a vector") {
  std::mt19937_64 random(8);
  std::vector<int> keys = random_keys<int>(several_chunks, 0, random);
  for (const int key : regular_keys<int>(50'000, random)) keys.push_back(key);
  for (int i = 0; i < 50'000; ++i) keys.push_back(i / 11);
  const bounds offsets = bounds_of(keys);
  const std::vector<float> values = noise(keys.size());
  const auto results = [&](const auto& in) {
    std::vector<int> unique(keys.size());
    std::vector<float> out(3 * keys.size());
    float* const first = out.data();
    cupola::reduce_by_key(cupola::seq, keys.begin(), keys.end(), in.begin(), unique.begin(), first);
    cupola::inclusive_scan_by_key(cupola::seq, keys.begin(), keys.end(), in.begin(),
                                  first + keys.size());
    cupola::segmented_reduce(cupola::seq, offsets.begin(), offsets.end(), in.begin(), in.end(),
                             first + 2 * keys.size(), 0);
    return out;
  };
  CHECK(same_bits(results(values), results(std::deque<float>(values.begin(), values.end()))));
}

TEST_CASE("each key is compared once, however many columns there are") {
  const std::vector<int> keys(several_chunks);
  std::size_t comparisons = 0;
  const auto equal = [&](int a, int b) { return ++comparisons, a == b; };
  int out[4] = {};
  cupola::reduce_by_key(cupola::seq, keys.begin(), keys.end(), keys.begin(), &out[0],
                        cupola::columns(&out[1], &out[2], &out[3]), equal);
  CHECK(comparisons < keys.size() + 128);  // but for a few at the two ends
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
    reduce_on<TestType, tracked>(keys.begin(), keys.end(), keys.begin(), keys_out.begin(),
                                 sums.begin(), equal, add);
  };
  CHECK_THROWS_WITH(call(70'000, -1), "key");
  CHECK_THROWS_WITH(call(-1, 70'000), "value");
  call(-1, -1);
  CHECK(sums[70'000].value == 210'000);
  CHECK(tracked::alive == before);
  CHECK(tracked::peak - before < 200);
}

/// A large value, of which copies are counted.
struct kibibyte : tracked {
  using tracked::tracked;
  char padding[1024 - sizeof(tracked)] = {};
};

/// An output whose elements are proxies, which add up what they are given.
struct totalling {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = void;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = totalling;

  long* total;

  totalling operator*() const { return *this; }
  totalling operator+(difference_type /*count*/) const { return *this; }
  totalling& operator=(const kibibyte& result) {
    *total += result.value;
    return *this;
  }
};

TEST_CASE("par holds back few results for an output of proxies, which one thread writes") {
  std::vector<int> keys(100'000);
  std::iota(keys.begin(), keys.end(), 0);
  const std::vector<kibibyte> values(keys.size(), kibibyte(1));
  std::vector<int> unique(keys.size());
  long total = 0;
  const int before = tracked::peak = tracked::alive.load();
  on_threads(4, [&] {
    cupola::reduce_by_key(cupola::par, keys.begin(), keys.end(), values.begin(), unique.begin(),
                          totalling{&total}, {},
                          [](const kibibyte& a, const kibibyte&) { return a; });
  });
  CHECK(total == 100'000);
  CHECK(tracked::peak - before < 8 * 1024);
}

TEST_CASE("columns that share a pass get the bits that each gets alone") {
  for_many_segments(30'000, [](const bounds& groups, std::uint64_t seed) {
    std::vector<float> values = noise(groups.back());
    for (std::size_t i = seed % 5000; i < values.size(); i += 5000) values[i] = NAN;
    const std::vector<float> terms = noise(groups.back());
    const auto reduce = [&](auto in, auto out, auto init, auto op) {
      cupola::segmented_reduce(cupola::seq, groups.begin(), groups.end(), in,
                               in + static_cast<std::ptrdiff_t>(groups.back()), out, init, op);
    };
    const std::size_t count = groups.size() - 1;
    std::vector<float> alone(3 * count);
    reduce(terms.data(), alone.data(), 0.1F, std::plus<>{});
    reduce(values.data(), alone.data() + count, INFINITY, cupola::minimum{});
    reduce(values.data(), alone.data() + 2 * count, -INFINITY, cupola::maximum{});
    std::vector<float> shared(3 * count);
    reduce(cupola::columns(terms.data(), values.data(), values.data()),
           cupola::columns(shared.data(), shared.data() + count, shared.data() + 2 * count),
           cupola::columns(0.1F, INFINITY, -INFINITY),
           cupola::columns(std::plus<>{}, cupola::minimum{}, cupola::maximum{}));
    REQUIRE(same_bits(shared, alone));
  });
}

TEST_CASE("rows keep few partial sums, however many rows there are") {
  constexpr std::size_t width = 500;
  const std::vector<int> keys(20'000);
  const std::vector<int> row(width, 1);
  std::vector<tracked> sums(width, tracked(0));
  int key = 0;
  const int before = tracked::peak = tracked::alive.load();
  cupola::reduce_by_key<tracked>(
      cupola::seq, keys.begin(), keys.end(), cupola::rows(row.begin(), width, 0), &key,
      cupola::rows(sums.begin(), width), {},
      [](const tracked& a, const tracked& b) { return tracked(a.value + b.value); });
  CHECK(sums.back().value == 20'000);
  CHECK(tracked::peak - before < 4 * int{width});
}

TEST_CASE("an output inside an input is caught through the iterators of vectors too") {
  std::vector<int> keys(5);
  std::vector<int> out(5);
  CHECK_THROWS_WITH(cupola::reduce_by_key(cupola::seq, keys.cbegin(), keys.cend(), keys.cbegin(),
                                          out.begin(), keys.begin() + 2),
                    Catch::Matchers::ContainsSubstring("values_out starts inside an input"));
}

}  // namespace grouped_test

struct versioned {
  int id;
  int version;

  bool operator==(const versioned& other) const {
    return id == other.id && version == other.version;
  }
};

template <>
struct std::equal_to<versioned> {
  bool operator()(const versioned& a, const versioned& b) const { return a.id == b.id; }
};

TEST_CASE("a user's own specialization of std::equal_to is the one that is called") {
  const versioned keys[] = {{1, 0}, {1, 1}, {2, 0}};
  versioned firsts[3] = {};
  int lengths[3] = {};
  cupola::run_length_encode(cupola::seq, keys, keys + 3, firsts, lengths,
                            std::equal_to<versioned>{});
  CHECK(lengths[0] == 2);
  cupola::run_length_encode(cupola::seq, keys, keys + 3, firsts, lengths);
  CHECK(lengths[0] == 1);
}
