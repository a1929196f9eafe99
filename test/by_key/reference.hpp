#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace by_key_test {

template <class Key, class Value>
struct runs {
  std::vector<Key> keys;
  std::vector<Value> values;

  bool operator==(const runs& other) const { return keys == other.keys && values == other.values; }
};

/// The plain loop, with partial sums of type `Sum`.
template <class Sum, class Out = Sum, class Key, class Value, class Op>
runs<Key, Out> plain_loop(const std::vector<Key>& keys, const std::vector<Value>& values, Op op) {
  runs<Key, Out> result;
  for (std::size_t i = 0; i < keys.size();) {
    result.keys.push_back(keys[i]);
    auto sum = static_cast<Sum>(values[i]);
    for (++i; i < keys.size() && keys[i - 1] == keys[i]; ++i) {
      sum = static_cast<Sum>(op(sum, static_cast<Sum>(values[i])));
    }
    result.values.push_back(static_cast<Out>(sum));
  }
  return result;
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

}  // namespace by_key_test
