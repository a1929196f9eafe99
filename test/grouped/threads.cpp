// How par uses its threads.

#include "grouped/cpu.hpp"

// The back ends come first.
#include "grouped/harness.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

namespace grouped_test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t several_chunks = 300'000;

/// Waits up to ten seconds for a condition, and returns whether it came true.
bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  while (!holds() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(100us);
  return holds();
}

/// The tests' functions have one type, so that each algorithm is compiled once.
using operation = std::function<int(int, int)>;
using predicate = std::function<bool(int, int)>;

/// The sums of the runs, by par.
std::vector<int> sums_of(const std::vector<int>& keys, const std::vector<int>& values,
                         const operation& op, const predicate& equal = std::equal_to<>{}) {
  std::vector<int> unique(keys.size());
  std::vector<int> sums(keys.size());
  const auto ends = cupola::reduce_by_key(cupola::par, keys.begin(), keys.end(), values.begin(),
                                          unique.begin(), sums.begin(), equal, op);
  return {sums.begin(), ends.second};
}

/// Runs each algorithm on `size` ones in one group, and checks its result.
void for_each_algorithm(
    std::size_t size,
    const std::function<void(const std::function<void(const operation&)>&)>& check) {
  const std::vector<int> ones(size, 1);
  const auto total = static_cast<int>(size);
  check([&](const operation& op) { CHECK(sums_of(ones, ones, op) == std::vector<int>{total}); });
  check([&](const operation& op) {
    std::vector<int> running(size);
    cupola::inclusive_scan_by_key(cupola::par, ones.begin(), ones.end(), ones.begin(),
                                  running.begin(), {}, op);
    CHECK((running == plain_scan<int>({0, size}, ones, std::plus<>{})));
  });
  check([&](const operation& op) {
    const int offsets[] = {0, total};
    int sum = 0;
    cupola::segmented_reduce(cupola::par, offsets, offsets + 2, ones.begin(), ones.end(), &sum, 0,
                             op);
    CHECK(sum == total);
  });
  check([&](const operation& op) {
    std::vector<int> sums(2);
    cupola::reduce_by_index(cupola::par, ones.begin(), ones.end(), ones.begin(), sums.begin(),
                            sums.end(), 0, op);
    CHECK(sums == std::vector<int>{0, total});
  });
}

}  // namespace

TEST_CASE("par gives the bits of seq on any number of threads") {
  std::mt19937_64 random(5);
  std::vector<int> keys = random_keys<int>(several_chunks, 0, random);
  keys.resize(2 * several_chunks, 7);
  const bounds offsets = bounds_of(keys);
  constexpr std::size_t width = 3;
  const std::vector<float> values = noise(keys.size() * width);
  const auto results = [&](auto where) {
    std::vector<int> unique(keys.size());
    std::vector<float> out((3 + width) * keys.size());
    const float* const in = values.data();
    const auto part = [&](std::size_t i) { return out.data() + i * keys.size(); };
    cupola::reduce_by_key(where, keys.begin(), keys.end(), in, unique.begin(), part(0));
    cupola::exclusive_scan_by_key(where, keys.begin(), keys.end(), in, part(1), 0.1F);
    cupola::segmented_reduce(where, offsets.begin(), offsets.end(), in, in + keys.size(), part(2),
                             0.1F);
    cupola::reduce_by_key(where, keys.begin(), keys.end(), cupola::rows(in, width), unique.begin(),
                          cupola::rows(part(3), width));
    return out;
  };
  const std::vector<float> expected = results(cupola::seq);
  for (const int threads : {1, 2, 3, 16}) {
    CHECK(same_bits(on_threads(threads, [&] { return results(cupola::par); }), expected));
  }
}

TEST_CASE("a few wide rows are shared among threads, and keep the bits of seq") {
  constexpr std::size_t width = 3001;
  std::vector<int> keys(150, 7);
  std::iota(keys.begin(), keys.begin() + 20, 0);
  bounds offsets = bounds_of(keys);
  const std::vector<float> values = noise(keys.size() * width);
  const auto in = cupola::rows(values.data(), width);
  const auto results = [&](auto where) {
    std::vector<int> unique(keys.size());
    std::vector<float> out(width * (offsets.size() - 1));
    const auto rows_out = cupola::rows(out.data(), width);
    const auto ends =
        cupola::reduce_by_key(where, keys.begin(), keys.end(), in, unique.begin(), rows_out);
    CHECK(std::vector<int>(unique.begin(), ends.first) == first_keys(keys));
    cupola::segmented_reduce(where, offsets.begin(), offsets.end(), in, in + 150, rows_out,
                             cupola::from_output);
    return out;
  };
  const std::vector<float> expected = results(cupola::seq);
  for (const int threads : {2, 5, 16}) {
    CHECK(same_bits(on_threads(threads, [&] { return results(cupola::par); }), expected));
  }
  std::swap(offsets[3], offsets[9]);
  CHECK_THROWS_AS(on_threads(16, [&] { return results(cupola::par); }), std::invalid_argument);
}

TEST_CASE("a costly operator on few items gets a second thread") {
  for_each_algorithm(30'000, [](const auto& call) {
    const auto caller = std::this_thread::get_id();
    std::atomic<bool> helped{false};
    on_threads(4, [&] {
      call([&](int a, int b) {
        if (std::this_thread::get_id() != caller) helped = true;
        if (!helped && a % 64 == 0) std::this_thread::sleep_for(1ms);
        return a + b;
      });
    });
    CHECK(helped);
  });
}

TEST_CASE("a thread that stalls in the first chunk holds up none of the others") {
  std::vector<int> keys(several_chunks);
  std::iota(keys.begin(), keys.end(), 0);
  const std::vector<int> ones(keys.size(), 1);
  std::vector<int> marked = ones;
  marked[keys.size() - 5] = 2;

  // The stall ends only once the last run is being summed, which needs its place in the output.
  std::atomic<bool> has_stalled{false};
  std::atomic<bool> reached_the_end{false};
  bool went_on = false;
  const auto equal = [&](int a, int b) {
    if (b == 100 && !has_stalled.exchange(true))
      went_on = eventually([&] { return reached_the_end.load(); });
    return a / 3 == b / 3;
  };
  const auto add = [&](int a, int b) {
    if (b == 2) reached_the_end = true;
    return a + b;
  };
  std::vector<int> expected(keys.size() / 3, 3);
  expected[expected.size() - 2] = 4;
  CHECK((on_threads(2, [&] { return sums_of(keys, marked, add, equal); }) == expected));
  CHECK(went_on);
}

TEST_CASE("par finishes even if the operator cancels TBB's current group") {
  for_each_algorithm(several_chunks, [](const auto& call) {
    std::atomic<bool> cancelled{false};
    on_threads(3, [&] {
      call([&](int a, int b) {
        tbb::task_group_context* const group = tbb::task::current_context();
        if (!cancelled && group != nullptr && group->cancel_group_execution()) cancelled = true;
        return a + b;
      });
    });
    CHECK(cancelled);
  });
}

TEST_CASE("an operator may nest parallel loops two deep") {
  for_each_algorithm(several_chunks, [](const auto& call) {
    static thread_local bool is_inside = false;
    std::atomic<bool> reentered{false};
    const auto nap = [](int) { std::this_thread::sleep_for(50us); };
    on_threads(8, [&] {
      call([&](int a, int b) {
        if (std::exchange(is_inside, true)) reentered = true;
        if (a % 4096 == 100) tbb::parallel_for(0, 4, [&](int) { tbb::parallel_for(0, 4, nap); });
        is_inside = false;
        return a + b;
      });
    });
    CHECK_FALSE(reentered);
  });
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
  const std::vector<int> ones(several_chunks, 1);
  std::vector<int> values(ones.size());
  for (std::size_t i = 1; i < values.size(); i += 50'000) values[i] = -1;
  // -1 stands for the sum of the ones.
  const auto expand = [&](int x) { return x < 0 ? sums_of(ones, ones, std::plus<>{})[0] : x; };
  const auto add = [&](int a, int b) { return expand(a) + expand(b); };
  for (const int threads : {1, 3}) {
    CHECK(on_threads(threads, [&] { return sums_of(ones, values, add)[0]; }) ==
          6 * int{several_chunks});
  }
}

TEST_CASE("par works inside the caller's arena") {
  for_each_algorithm(several_chunks, [](const auto& call) {
    std::atomic<bool> elsewhere{false};
    on_threads(5, [&] {
      call([&](int a, int b) {
        if (tbb::this_task_arena::max_concurrency() != 5) elsewhere = true;
        return a + b;
      });
    });
    CHECK_FALSE(elsewhere);
  });
}

TEST_CASE("par works inside other parallel work, and with parallel work inside it") {
  std::vector<int> keys(3 * several_chunks);
  std::iota(keys.begin(), keys.end(), 0);
  const auto equal = [](int a, int b) {
    const auto nap = [](int) { std::this_thread::sleep_for(100us); };
    if (b % 50'000 == 0) {
      tbb::task_arena(tbb::task_arena::attach{}).execute([&] { tbb::parallel_for(0, 8, nap); });
    }
    return a / 1000 == b / 1000;
  };
  const std::vector<int> ones(keys.size(), 1);
  std::vector<std::vector<int>> sums(24);
  on_threads(6, [&] {
    tbb::parallel_for(std::size_t{0}, sums.size(), [&](std::size_t call) {
      sums[call] = sums_of(keys, ones, std::plus<>{}, equal);
    });
  });
  for (const std::vector<int>& each : sums)
    CHECK((each == std::vector<int>(keys.size() / 1000, 1000)));
}

}  // namespace grouped_test
