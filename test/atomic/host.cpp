// The host side of atomic_ref, built by a plain C++ compiler and run under ThreadSanitizer.

#include "atomic/cases.hpp"
#include "atomic/history.hpp"

#include <cupola/atomic.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <thread>

namespace {

using cupola::atomic_ref;

static_assert(atomic_ref<cases::other_types::no_default>::required_alignment == 2);
static_assert(atomic_ref<double>::is_always_lock_free);
static_assert(std::is_same_v<atomic_ref<const int>::value_type, int>);
static_assert(std::is_same_v<atomic_ref<int*>::difference_type, std::ptrdiff_t>);
static_assert(std::is_trivially_copyable_v<atomic_ref<int>> && sizeof(atomic_ref<char>) == 8);
static_assert(!std::is_constructible_v<atomic_ref<const int>, int>);
static_assert(!std::is_constructible_v<atomic_ref<int>, atomic_ref<const int>>);
static_assert(noexcept(std::declval<atomic_ref<char>>().fetch_add(1)));

template <class Work>
void on_threads(std::size_t count, Work work) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

TEMPLATE_LIST_TEST_CASE("each case holds", "", cases::all) {
  alignas(16) unsigned char memory[16] = {};
  const int failed_line = TestType{}(memory);
  CHECK(failed_line == 0);
}

#if defined(__GNUC__) && !defined(__clang__)
TEST_CASE("g++ leaves padding out of comparisons") {
  alignas(4) unsigned char memory[4];
  CHECK(cases::tries_with_other_padding(memory) == 1);
}
#endif

TEMPLATE_TEST_CASE("threads see a serial order", "", std::uint8_t, std::int16_t, int, std::uint64_t,
                   __half, float, double) {
  using T = TestType;
  constexpr std::size_t threads = 4;
  std::mt19937_64 random(1);
  std::vector<T> before(5);
  for (T& value : before) value = history::random_value<T>(random);
  const std::vector<history::action> actions = history::actions_of<T>();
  std::vector<history::step<T>> steps(20'000);
  for (history::step<T>& s : steps) {
    s = {static_cast<int>(random() % 4), actions[random() % actions.size()],
         history::random_order(random), history::random_value<T>(random), T{}};
  }

  std::vector<T> after = before;
  on_threads(threads, [&](std::size_t first) {
    for (std::size_t i = first; i < steps.size(); i += threads) {
      T& object = after[static_cast<std::size_t>(steps[i].element)];
      steps[i].returned = history::perform<cuda::thread_scope_system>(object, steps[i]);
    }
  });
  CHECK(history::unexplained(before, after, steps) == 0);
}

TEST_CASE("the check for a serial order catches a lost update and a detached cycle") {
  const auto add = [](int amount, int returned) {
    return history::step<int>{0, history::action::add, cuda::memory_order_relaxed, amount,
                              returned};
  };
  CHECK(history::has_serial_order<int>(0, 2, {add(1, 1), add(1, 0)}));
  CHECK_FALSE(history::has_serial_order<int>(0, 1, {add(1, 0), add(1, 0)}));
  CHECK_FALSE(history::has_serial_order<int>(0, 1, {add(1, 0), add(1, 7), add(-1, 8)}));
}

TEST_CASE("a thousand milliseconds make a second") {
  std::chrono::milliseconds total{0};
  on_threads(4, [&](std::size_t) {
    for (int i = 0; i < 250; ++i) atomic_ref(total) += std::chrono::milliseconds(1);
  });
  CHECK(total == std::chrono::seconds(1));
}

TEMPLATE_TEST_CASE("++ and -- change a float by one", "", __half, __nv_bfloat16, float, double) {
  const auto number = [](TestType v) { return static_cast<float>(v); };
  auto object = static_cast<TestType>(0.5F);
  const atomic_ref ref(object);
  CHECK(number(++ref) == 1.5F);
  CHECK(number(ref++) == 1.5F);
  CHECK(number(--ref) == 1.5F);
  CHECK(number(ref--) == 1.5F);
  CHECK(number(--ref) == -0.5F);
}

TEST_CASE("++ needs no constructor of another library's float") {
  cupola::atomic<foreign::declared> half(foreign::declared{0});
  cupola::atomic<foreign::limited<8>> bfloat(foreign::limited<8>{0});
  CHECK((++half).bits == 0x3c00);
  CHECK((--bfloat).bits == 0xbf80);
}

TEST_CASE("a reference converts to one of a similar type") {
  int target = 0;
  int* pointer = nullptr;
  const atomic_ref<int*> writer(pointer);
  const atomic_ref<const int* const> reader = writer;
  writer = &target;
  CHECK(reader.load() == &target);
}

TEST_CASE("fetch_update_if hands out each ticket once, and stops at the limit") {
  constexpr int limit = 30'000;
  cupola::atomic<std::int16_t> next{0};
  std::vector<cupola::atomic<int>> taken(limit + 1);
  on_threads(4, [&](std::size_t) {
    for (int i = 0; i < 10'000; ++i) {
      const auto ticket =
          next.fetch_update_if([](int n) { return n < limit; }, [](int n) { return n + 1; });
      ++taken.at(static_cast<std::size_t>(ticket));
    }
  });
  CHECK(next == limit);
  CHECK(std::count(taken.begin(), taken.end(), 1) == limit);
  CHECK(taken.back() == 10'000);
}

TEMPLATE_TEST_CASE("atomic and the free functions follow plain arithmetic", "", std::int8_t,
                   std::uint16_t, int, std::uint64_t) {
  using T = TestType;
  std::mt19937_64 random(2);
  T plain = 0;
  T objects[3] = {1, 0, 2};
  cupola::atomic<T> owners[3] = {1, {}, 2};
  T* const object = &objects[1];
  cupola::atomic<T>& owner = owners[1];
  const auto next = [&] { return static_cast<T>(random()); };
  const auto wide = [](T v) { return static_cast<std::uint64_t>(v); };
  const auto step = [&](T from_function, T from_owner, auto result) {
    REQUIRE(from_function == plain);
    REQUIRE(from_owner == plain);
    plain = static_cast<T>(result);
  };
  for (int turn = 0; turn < 100; ++turn) {
    T v = next();
    step(cupola::atomic_exchange(object, v), owner.exchange(v), v);
    v = next();
    step(cupola::atomic_add(object, v), owner.fetch_add(v), wide(plain) + wide(v));
    v = next();
    step(cupola::atomic_min(object, v), owner.fetch_min(v), std::min(plain, v));
    step(cupola::atomic_sub(object, v), owner.fetch_sub(v), wide(plain) - wide(v));
    step(cupola::atomic_max(object, v), owner.fetch_max(v), std::max(plain, v));
    v = next();
    step(cupola::atomic_or(object, v), owner.fetch_or(v), plain | v);
    step(cupola::atomic_xor(object, v), owner.fetch_xor(v), plain ^ v);
    v = next();
    step(cupola::atomic_and(object, v), owner.fetch_and(v), plain & v);
    const T guess = turn % 2 == 0 ? plain : next();
    T seen = guess;
    REQUIRE(owner.compare_exchange_strong(seen, v) == (guess == plain));
    step(cupola::atomic_cas(object, guess, v), seen, guess == plain ? v : plain);
  }
  CHECK((objects[0] == 1 && objects[1] == plain && objects[2] == 2));
  CHECK((owners[0] == 1 && owners[1] == plain && owners[2] == 2));
}

TEST_CASE("the address alone decides the type of a free function") {
  volatile float sum = 1;
  CHECK(cupola::atomic_add(&sum, 2) == 1.0F);
  CHECK(cupola::atomic_cas(&sum, 3, 4) == 3.0F);
  double row[4] = {};
  double* cursor = row;
  CHECK(cupola::atomic_add(&cursor, 3) == row);
  CHECK(cupola::atomic_exchange(&cursor, nullptr) == row + 3);
}

struct colour {
  std::uint8_t parts[4];
  [[maybe_unused]] friend unsigned to_bits(const colour&) { return 0; }
};

TEST_CASE("a user's own to_bits is not mistaken for the library's") {
  alignas(4) colour shade{{1, 2, 3, 4}};
  atomic_ref(shade).fetch_update([](colour same) { return same; });
  CHECK(shade.parts[3] == 4);
}

int global_counter = 0;
[[maybe_unused]] constexpr atomic_ref<int> constant_ref(global_counter);

TEST_CASE("wait blocks until the value changes") {
  std::uint8_t flag = 0;
  int message = 0;
  std::thread writer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    message = 42;
    atomic_ref(flag).store(1);
    atomic_ref(flag).notify_all();
  });
  atomic_ref(flag).wait(0);
  CHECK(message == 42);
  writer.join();
}

}  // namespace
