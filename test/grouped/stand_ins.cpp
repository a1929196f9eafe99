// What takes the place of GCC's extensions under MSVC, checked against those extensions.

#include <cupola/detail/common/functions.hpp>
#include <cupola/detail/common/int128.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <cstdint>
#include <random>
#include <type_traits>
#include <vector>

namespace {

using cupola::detail::library_name_in;

static_assert(library_name_in("auto library_name() [with T = std::plus<int>]") == "plus");
static_assert(library_name_in("auto __cdecl library_name<struct std::plus<int>>(void)") == "plus");
static_assert(library_name_in("auto __cdecl library_name<cuda::std::plus<void>>(void)") == "plus");
static_assert(library_name_in("auto __cdecl library_name<class std::byte>(void)") == "byte");
static_assert(
    library_name_in("auto __cdecl library_name<struct my::plus<std::byte>>(void)").empty());

#if CUPOLA_INT128
TEMPLATE_TEST_CASE("two words compute as a built-in integer does", "", __int128_t, __uint128_t) {
  constexpr bool is_signed = std::is_same_v<TestType, __int128_t>;
  using pair = cupola::detail::two_words<is_signed>;
  const auto split = [](__uint128_t x) {
    return pair{static_cast<std::uint64_t>(x >> 64)} << 64 | static_cast<std::uint64_t>(x);
  };
  const auto holds = [](pair x, auto expected) {
    return static_cast<std::uint64_t>(x) == static_cast<std::uint64_t>(expected) &&
           static_cast<std::uint64_t>(x >> 64) == static_cast<std::uint64_t>(expected >> 64);
  };

  std::mt19937_64 random(3);
  std::vector<__uint128_t> numbers;
  for (const int place : {0, 1, 31, 32, 33, 63, 64, 65, 96, 127}) {
    const __uint128_t power = __uint128_t{1} << place;
    const __uint128_t high = random();
    const __uint128_t any = (high << 64 | random()) >> place;
    numbers.insert(numbers.end(), {power, power - 1, -power, any, -any});
  }

  for (const __uint128_t a : numbers) {
    const auto value = static_cast<TestType>(a);
    for (int count = 0; count < 128; ++count) {
      REQUIRE(holds(split(a) << count, a << count));
      REQUIRE(holds(split(a) >> count, value >> count));
    }
    const auto whole = static_cast<double>(value >> 1);
    REQUIRE(holds(pair(whole), static_cast<TestType>(whole)));
    REQUIRE(holds(static_cast<int>(a), __int128_t{static_cast<int>(a)}));

    for (const __uint128_t b : numbers) {
      REQUIRE(holds(split(a) + split(b), a + b));
      REQUIRE(holds(split(a) - split(b), a - b));
      REQUIRE(holds(split(a) * split(b), a * b));
      REQUIRE((split(a) < split(b)) == (value < static_cast<TestType>(b)));
      REQUIRE((split(a) != split(b)) == (a != b));
      if constexpr (!is_signed) {
        if (b == 0) continue;
        REQUIRE(holds(split(a) / split(b), a / b));
        REQUIRE(holds(split(a) % split(b), a % b));
      }
    }
  }
}
#endif

}  // namespace
