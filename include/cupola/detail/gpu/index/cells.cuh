#pragma once

// The cells of a table in shared memory, for operators whose order does not matter. A cell has
//
//     word, words           what it takes in shared memory, where zero bits mean that it is empty
//     term, term_of(value)  a value in the form that it takes in
//     add(word*, term)      an atomic update, of which it can take `most_terms`
//     part, read(word*)     its content, as one table passes it on
//     total, join(a, b)     the content of several tables, starting from `none()`
//     counts                whether every term is 1, so that none has to be read or stored
//     result(total)         that content as the accumulator

#include <cupola/detail/gpu/user_code.cuh>
#include <cupola/detail/warp.cuh>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// The distance from one word of a cell to the next. The first words of 32 consecutive cells then
/// cover all the banks, and so do their second words.
inline constexpr unsigned next_word = warp_size;

/// Adds to a number of two or three words, and returns what the first held. A 64-bit add in shared
/// memory is a slow swap loop, so this takes a native add for each word and passes the carries on.
/// The cell may therefore be read only after a barrier.
template <unsigned Words>
CUPOLA_DEVICE unsigned add_in_words(unsigned* cell, std::uint64_t low, unsigned high = 0) {
  const unsigned first = ::atomicAdd(cell, static_cast<unsigned>(low));
  const std::uint64_t carried = (low >> 32) + ((low % (std::uint64_t{1} << 32) + first) >> 32);
  const unsigned second = ::atomicAdd(cell + next_word, static_cast<unsigned>(carried));
  high += static_cast<unsigned>((carried + second) >> 32);
  if constexpr (Words == 3) ::atomicAdd(cell + 2 * next_word, high);
  return first;
}

/// What the cells that hold one unsigned integer have in common.
template <class Word, class Total = Word>
struct integer_cell {
  using word = Word;
  using term = Word;
  using part = Word;
  using total = Total;

  static constexpr unsigned words = 1;
  static constexpr std::size_t most_terms = std::size_t{1} << 31;
  static constexpr bool counts = false;

  static CUPOLA_DEVICE part read(const word* cell) { return *cell; }
  static CUPOLA_DEVICE total none() { return 0; }
};

struct count_cell : integer_cell<unsigned, std::uint64_t> {
  static constexpr bool counts = true;

  static CUPOLA_DEVICE term term_of(std::uint64_t /*one*/) { return 1; }

  // The hardware merges the lanes of a warp that add the constant 1 at one address.
  static CUPOLA_DEVICE void add(word* cell, term /*one*/) { ::atomicAdd(cell, 1U); }
  static CUPOLA_DEVICE total join(total a, total b) { return a + b; }
  static CUPOLA_DEVICE total result(total count) { return count; }
};

template <class Sum>
using word_for_t = std::conditional_t<(sizeof(Sum) <= 4), unsigned, std::uint64_t>;

template <class Sum, class Bits = word_for_t<Sum>>
struct integer_sum_cell : integer_cell<Bits> {
  using word = unsigned;
  static constexpr unsigned words = sizeof(Bits) / 4;

  static CUPOLA_DEVICE Bits term_of(Sum value) { return static_cast<Bits>(value); }

  static CUPOLA_DEVICE void add(word* cell, Bits term) {
    if constexpr (words == 1) {
      ::atomicAdd(cell, term);
    } else {
      gpu::add_in_words<2>(cell, term);
    }
  }

  static CUPOLA_DEVICE Bits read(const word* cell) {
    return static_cast<Bits>(words == 1 ? *cell : std::uint64_t{cell[next_word]} << 32 | *cell);
  }

  static CUPOLA_DEVICE Bits join(Bits a, Bits b) { return a + b; }
  static CUPOLA_DEVICE Sum result(Bits sum) { return static_cast<Sum>(sum); }
};

/// A minimum or a maximum. Each value maps to an unsigned rank, and the greatest rank wins. NaN has
/// rank 0, so any number beats it.
template <class Sum, bool Lower, class Word = word_for_t<Sum>>
struct extremum_cell : integer_cell<Word> {
  static CUPOLA_DEVICE Word term_of(Sum value) {
    if constexpr (is_floating<Sum>) {
      const auto number = detail::convert<real>(value);
      const auto bits = detail::bit_cast<Word>(number);
      return ::isnan(number) ? 0 : bits ^ (bits >= sign ? ~Word{0} : sign) ^ reversal;
    } else {
      return (static_cast<Word>(value) ^ reversal ^ (has_sign<Sum> ? sign : 0)) & (2 * sign - 1);
    }
  }

  /// Most terms do not change the cell, and a read is cheaper than an atomic.
  static CUPOLA_DEVICE void add(Word* cell, Word rank) {
    using atomic = std::conditional_t<sizeof(Word) == 4, unsigned, unsigned long long>;
    if (rank > *static_cast<volatile Word*>(cell))
      ::atomicMax(reinterpret_cast<atomic*>(cell), atomic{rank});
  }

  static CUPOLA_DEVICE Word join(Word a, Word b) { return a < b ? b : a; }

  static CUPOLA_DEVICE Sum result(Word rank) {
    const Word rising = rank ^ reversal;
    if constexpr (is_floating<Sum>) {
      return detail::convert<Sum>(
          detail::bit_cast<real>(rising ^ (rising >= sign ? sign : ~Word{0})));
    } else {
      return static_cast<Sum>((rising ^ (has_sign<Sum> ? sign : 0)) & (2 * sign - 1));
    }
  }

 private:
  using real = std::conditional_t<sizeof(Word) == 4, float, double>;
  static constexpr Word sign = Word{1} << (8 * (is_floating<Sum> ? sizeof(real) : sizeof(Sum)) - 1);
  static constexpr Word reversal = Lower ? ~Word{0} : 0;
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
