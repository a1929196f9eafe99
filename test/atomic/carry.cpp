// Carry repair, checked exhaustively on the host for words made of the values at which slots wrap.

#include <cupola/detail/atomic/carry.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <cstdint>
#include <vector>

namespace {

using cupola::detail::addend_for;
using cupola::detail::still_owed;
using words = std::vector<std::uint32_t>;

template <class Bits>
constexpr int slots = 4 / sizeof(Bits);

template <class Bits>
std::uint32_t plain_sum(std::uint32_t a, std::uint32_t b) {
  std::uint32_t sum = 0;
  for (std::uint32_t shift = 0; shift < 32; shift += 8 * sizeof(Bits)) {
    sum |= std::uint32_t{static_cast<Bits>((a >> shift) + (b >> shift))} << shift;
  }
  return sum;
}

/// Every word whose slots all hold one of `values`.
template <class Bits>
words words_of(const std::vector<int>& values) {
  words all = {0};
  for (int slot = 0; slot < slots<Bits>; ++slot) {
    words longer;
    for (const std::uint32_t word : all) {
      for (const int value : values) {
        longer.push_back(word << (8 * sizeof(Bits)) | static_cast<Bits>(value));
      }
    }
    all = longer;
  }
  return all;
}

struct debtor {
  std::uint32_t owed;
  int steps;
};

/// Whether every interleaving of two threads ends in time, with the word at `sum`.
template <class Bits>
bool always_ends_at(std::uint32_t sum, std::uint32_t word, debtor a, debtor b) {
  if (a.owed == 0 && b.owed == 0) return word == sum;
  const auto if_next = [&](debtor mover, debtor other) {
    return mover.owed == 0 ||
           (mover.steps < slots<Bits> &&
            always_ends_at<Bits>(sum, word + addend_for<Bits>(mover.owed),
                                 {still_owed<Bits>(word, mover.owed), mover.steps + 1}, other));
  };
  return if_next(a, b) && if_next(b, a);
}

TEMPLATE_TEST_CASE("carry repair is exact and ends, in every interleaving", "", std::uint8_t,
                   std::uint16_t) {
  using Bits = TestType;
  constexpr int half = 1 << (8 * sizeof(Bits) - 1);
  const words firsts = words_of<Bits>({0, 1, -1, half - 1, half});
  const words seconds = words_of<Bits>({0, 1, -1});
  int wrong = 0;
  for (const std::uint32_t word : words_of<Bits>({0, -1, half})) {
    for (const std::uint32_t a : firsts) {
      for (const std::uint32_t b : seconds) {
        const std::uint32_t sum = plain_sum<Bits>(plain_sum<Bits>(word, a), b);
        wrong += always_ends_at<Bits>(sum, word, {a, 0}, {b, 0}) ? 0 : 1;
      }
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("carry repair is exact for every amount and every value of two neighbouring bytes") {
  int wrong = 0;
  for (std::uint32_t low = 0; low < 0x10000; ++low) {
    for (std::uint32_t amount = 0; amount < 0x100; ++amount) {
      const std::uint32_t word = (low % 2 == 0 ? 0xffff0000 : 0) | low;
      const std::uint32_t sum = plain_sum<std::uint8_t>(word, amount);
      wrong += always_ends_at<std::uint8_t>(sum, word, {amount, 0}, {0, 0}) ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
