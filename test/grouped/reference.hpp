#pragma once

// Seeded inputs, and the plain loops that the algorithms are compared with.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <utility>
#include <vector>

namespace grouped_test {

template <class Key, class Value>
struct runs {
  std::vector<Key> keys;
  std::vector<Value> values;

  bool operator==(const runs& other) const { return keys == other.keys && values == other.values; }
};

/// Group `i` has the items from `bounds[i]` up to `bounds[i + 1]`.
using bounds = std::vector<std::size_t>;

template <class Key>
bounds bounds_of(const std::vector<Key>& keys) {
  bounds result = {0};
  for (std::size_t i = 1; i <= keys.size(); ++i) {
    if (i == keys.size() || !(keys[i - 1] == keys[i])) result.push_back(i);
  }
  return result;
}

template <class Key>
std::vector<Key> first_keys(const std::vector<Key>& keys) {
  const bounds groups = bounds_of(keys);
  std::vector<Key> result;
  for (std::size_t i = 0; i + 1 < groups.size(); ++i) result.push_back(keys[groups[i]]);
  return result;
}

/// Each group's result, with partial sums of type `Sum`. An item is a row of `width` values.
template <class Sum, class Out = Sum, class Value, class Op>
std::vector<Out> plain_reduce(const bounds& groups, const std::vector<Value>& values, Op op,
                              const std::optional<Sum>& init = std::nullopt,
                              std::size_t width = 1) {
  std::vector<Out> result;
  for (std::size_t group = 0; group + 1 < groups.size(); ++group) {
    for (std::size_t element = 0; element < width; ++element) {
      std::size_t i = groups[group];
      Sum sum = init ? *init : static_cast<Sum>(values[i++ * width + element]);
      for (; i < groups[group + 1]; ++i) {
        sum = static_cast<Sum>(op(std::move(sum), static_cast<Sum>(values[i * width + element])));
      }
      result.push_back(static_cast<Out>(sum));
    }
  }
  return result;
}

template <class Sum, class Out = Sum, class Key, class Value, class Op>
runs<Key, Out> plain_loop(const std::vector<Key>& keys, const std::vector<Value>& values, Op op) {
  return {first_keys(keys), plain_reduce<Sum, Out>(bounds_of(keys), values, op)};
}

/// An exclusive scan if there is an `init`, or else an inclusive one.
template <class Sum, class Out = Sum, class Value, class Op>
std::vector<Out> plain_scan(const bounds& groups, const std::vector<Value>& values, Op op,
                            const std::optional<Sum>& init = std::nullopt) {
  std::vector<Out> result;
  for (std::size_t group = 0; group + 1 < groups.size(); ++group) {
    std::size_t i = groups[group];
    Sum sum = init ? *init : static_cast<Sum>(values[i++]);
    result.push_back(static_cast<Out>(sum));
    while (result.size() < groups[group + 1]) {
      sum = static_cast<Sum>(op(sum, static_cast<Sum>(values[i++])));
      result.push_back(static_cast<Out>(sum));
    }
  }
  return result;
}

/// Whole numbers from -127 to 127, whose sums are exact in any order even as floats.
template <class Value>
std::vector<Value> small_values(std::size_t size, std::uint64_t seed) {
  std::minstd_rand random(static_cast<unsigned>(seed));
  std::vector<Value> values(size);
  for (Value& value : values) value = static_cast<Value>(static_cast<int>(random() % 255) - 127);
  return values;
}

/// Floats whose sum depends on its order.
inline std::vector<float> noise(std::size_t size) {
  std::mt19937 random(3);
  std::vector<float> values(size);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1000, 1000)(random);
  return values;
}

/// `count` segments from `first` on, each of `length(i)` items.
template <class Length>
bounds segments_of(std::size_t first, std::size_t count, Length length) {
  bounds result = {first};
  for (std::size_t i = 0; i < count; ++i) result.push_back(result.back() + length(i));
  return result;
}

/// Half of these lengths are 0, and each doubling is half as likely as the one before.
inline std::size_t power_law(std::size_t longest, std::mt19937_64& random) {
  return (longest + 1) / (1 + random() % (longest + 1)) - 1;
}

/// Keys in runs of about `mean` items; if that is 0, the mean changes now and then. Neighbouring
/// runs differ in a single bit.
template <class Key>
std::vector<Key> random_keys(std::size_t size, std::uint64_t mean, std::mt19937_64& random) {
  std::vector<Key> keys;
  std::uint64_t key = random();
  std::uint64_t length = mean;
  while (keys.size() < size) {
    if (mean == 0 && (length == 0 || random() % 16 == 0)) {
      length = std::uint64_t{1} << random() % 15;
    }
    key ^= std::uint64_t{1} << random() % (8 * sizeof(Key));
    keys.resize(std::min<std::size_t>(size, keys.size() + 1 + random() % (2 * length - 1)),
                static_cast<Key>(key));
  }
  return keys;
}

/// Keys in runs of one length, which changes now and then.
template <class Key>
std::vector<Key> regular_keys(std::size_t size, std::mt19937_64& random) {
  std::vector<Key> keys;
  for (std::size_t run = 0, length = 1; keys.size() < size; ++run) {
    if (random() % 64 == 0) length = 1 + random() % 20;
    keys.resize(std::min(size, keys.size() + length), static_cast<Key>(run));
  }
  return keys;
}

}  // namespace grouped_test
