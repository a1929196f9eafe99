#pragma once

// Seeded indices for reduce_by_index and histogram, and the plain loop that they are compared with.

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <random>
#include <vector>

namespace grouped_test {

enum class spread { even, zipf, sorted, local, hot_bin, with_strays };

/// Indices into a table, as far as their type reaches. Only `with_strays` has some outside it.
template <class Index>
std::vector<Index> draw_indices(std::size_t size, std::size_t bins, spread how,
                                std::uint64_t seed) {
  using limits = std::numeric_limits<Index>;
  const std::uint64_t reach = std::min<std::uint64_t>(bins - (bins != 0), limits::max()) + 1;
  const double doublings = std::log2(static_cast<double>(reach + 1));
  std::mt19937_64 random(seed);
  const auto draw = [&](std::size_t i) -> std::uint64_t {
    const std::uint64_t bits = random();
    if (how == spread::sorted) return i * reach / size;
    if (how == spread::local) return (i / 3000 * 977 + bits % 40) % reach;
    if (how == spread::hot_bin) return reach - 1;
    if (how == spread::zipf) {
      const double rank = std::exp2(doublings * static_cast<double>(bits >> 11) * 0x1p-53) - 1;
      return static_cast<std::uint64_t>(rank) * (seed % 2 == 0 ? 1 : 7919) % reach;
    }
    if (how == spread::even || random() % 4 != 0) return bits % reach;
    // The last of these looks right to code that keeps only an index's low bits.
    const std::uint64_t strays[] = {bins, UINT64_MAX, static_cast<std::uint64_t>(limits::min()),
                                    limits::max(), bits % reach + (1ULL << 8 * (1 + i % 4))};
    return strays[random() % 5];
  };
  std::vector<Index> indices(size);
  for (std::size_t i = 0; i < size; ++i) indices[i] = static_cast<Index>(draw(i));
  return indices;
}

template <class Index>
using index_check =
    std::function<void(const std::vector<Index>& indices, std::size_t bins, std::uint64_t seed)>;

struct table_case {
  std::size_t size;
  std::size_t bins;
};

/// Calls `check` with indices of every spread. `seed` is for the alignment of the arrays.
template <class Index>
void for_each_spread(const std::vector<table_case>& cases, const index_check<Index>& check) {
  std::mt19937_64 random(41);
  for (const table_case each : cases) {
    for (const spread how : {spread::even, spread::zipf, spread::sorted, spread::local,
                             spread::hot_bin, spread::with_strays}) {
      const std::uint64_t seed = random() % 2 == 0 ? 0 : random();
      CAPTURE(each.size, each.bins, how, seed);
      check(draw_indices<Index>(each.size, each.bins, how, random()), each.bins, seed);
    }
  }
}

inline std::vector<table_case> few_tables() {
  return {{0, 3}, {5, 0}, {33, 1}, {1000, 5000}, {70'001, 7}, {150'003, 3001}, {90'000, 70'000}};
}

inline std::vector<table_case> many_tables() {
  std::vector<table_case> cases = few_tables();
  cases.insert(cases.end(), {{0, 0}, {1, 1}, {2, 2}, {4097, 255}, {8191, 256}, {65'536, 257}});
  cases.insert(cases.end(), {{300'007, 20'000}, {600'001, 250'000}, {400'000, 2'000'003}});
  return cases;
}

/// A table of results, and how many items were left out of it.
template <class Out>
struct tabled {
  std::vector<Out> table;
  std::size_t left_out = 0;

  bool operator==(const tabled& other) const {
    return table == other.table && left_out == other.left_out;
  }
};

template <class Index>
bool is_in_table(Index index, std::size_t bins) {
  return static_cast<std::uint64_t>(index) < bins;
}

/// Joins each value to what the table holds. An item is a row of `width` values.
template <class Index, class Value, class Out, class Op>
tabled<Out> plain_scatter(const std::vector<Index>& indices, const std::vector<Value>& values,
                          const std::vector<Out>& held, Op op, std::size_t width = 1) {
  tabled<Out> result{held};
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (!is_in_table(indices[i], held.size() / width)) {
      ++result.left_out;
      continue;
    }
    for (std::size_t element = 0; element < width; ++element) {
      Out& sum = result.table[static_cast<std::size_t>(indices[i]) * width + element];
      sum = static_cast<Out>(op(sum, static_cast<Out>(values[i * width + element])));
    }
  }
  return result;
}

}  // namespace grouped_test
