#pragma once

// What the headers of the conformance suite share. Each of them states a part of the contract as
// tests that every back end runs. Before including one, include the back end's algorithms, and
// define `grouped_test::back_ends`, a tuple of types that each have:
//
//   array<T>          built from a vector, with data() and read()
//   prepare()         which skips the test if the back end cannot run
//   run(f)            which returns f(where), for the first argument of an algorithm
//   borders<K, V>()   the sizes at which its work is cut
//
// Each combination of types costs a kernel, so the tests use the same few wherever they can.

#include "grouped/reference.hpp"

#include <cupola/detail/compiler.hpp>
#include <cupola/reduce_by_key.hpp>
#include <cupola/segmented_reduce.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <algorithm>
#include <cstring>
#include <functional>
#include <tuple>
#include <type_traits>
#include <vector>

namespace grouped_test {

inline constexpr unsigned char guard_byte = 0x5a;

inline void require_guards(const std::vector<unsigned char>& bytes, std::size_t margin) {
  const std::vector<unsigned char> guard(margin, guard_byte);
  const bool guards_are_intact = std::equal(guard.begin(), guard.end(), bytes.begin()) &&
                                 std::equal(guard.begin(), guard.end(), bytes.rbegin());
  REQUIRE(guards_are_intact);
}

/// An array on a back end, between guard bytes. `shift` moves it off its alignment.
template <class BackEnd, class T>
class guarded {
 public:
  explicit guarded(const std::vector<T>& values, std::uint64_t shift = 0)
      : guarded(values.data(), values.size(), shift) {}

  /// Filled with guard bytes.
  explicit guarded(std::size_t size, std::uint64_t shift = 0) : guarded(nullptr, size, shift) {}

  T* begin() { return reinterpret_cast<T*>(bytes_.data() + margin_); }
  T* end() { return begin() + size_; }
  const T* cbegin() { return begin(); }
  const T* cend() { return end(); }

  /// Checks the guards too.
  std::vector<T> read() const {
    const std::vector<unsigned char>& bytes = bytes_.read();
    require_guards(bytes, margin_);
    const auto* const first = reinterpret_cast<const T*>(bytes.data() + margin_);
    return std::vector<T>(first, first + size_);
  }

 private:
  guarded(const T* data, std::size_t size, std::uint64_t shift)
      : size_(size), margin_((16 + shift % 16) * sizeof(T)), bytes_(bytes_of(data)) {}

  std::vector<unsigned char> bytes_of(const T* data) const {
    std::vector<unsigned char> bytes(2 * margin_ + size_ * sizeof(T), guard_byte);
    const auto* const first = reinterpret_cast<const unsigned char*>(data);
    if (data != nullptr) std::copy_n(first, size_ * sizeof(T), bytes.data() + margin_);
    return bytes;
  }

  std::size_t size_;
  std::size_t margin_;
  typename BackEnd::template array<unsigned char> bytes_;
};

template <class A, class B>
bool same_bits(const std::vector<A>& a, const std::vector<B>& b) {
  if (!std::is_same_v<A, B> || a.size() != b.size()) return false;
  return a.empty() ||
         std::memcmp(static_cast<const void*>(a.data()), b.data(), a.size() * sizeof(A)) == 0;
}

// In the functions below, `seed` picks the alignment of each array.

/// reduce_by_key, into outputs with room for exactly `expected_runs`.
template <class BackEnd, class Out, class Sum = void, class Key, class Value, class... Operators>
runs<Key, Out> reduce(const std::vector<Key>& keys, const std::vector<Value>& values,
                      std::size_t expected_runs, std::uint64_t seed, Operators... operators) {
  guarded<BackEnd, Key> keys_in(keys, seed);
  guarded<BackEnd, Value> values_in(values, seed >> 4);
  guarded<BackEnd, Key> keys_out(expected_runs, seed >> 8);
  guarded<BackEnd, Out> values_out(expected_runs, seed >> 12);
  const auto ends = BackEnd::run([&](auto where) {
    return cupola::reduce_by_key<Sum>(where, keys_in.cbegin(), keys_in.cend(), values_in.cbegin(),
                                      keys_out.begin(), values_out.begin(), operators...);
  });
  REQUIRE((ends.first == keys_out.end() && ends.second == values_out.end()));
  return {keys_out.read(), values_out.read()};
}

/// The result of reduce_by_key for values that all have one key.
template <class BackEnd, class Out, class Sum = void, class Value, class... Operators>
Out total(const std::vector<Value>& values, Operators... operators) {
  return reduce<BackEnd, Out, Sum>(std::vector<int>(values.size()), values, 1, 0, operators...)
      .values[0];
}

template <class Offset>
std::vector<Offset> as_offsets(const bounds& groups) {
  std::vector<Offset> offsets(groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) offsets[i] = static_cast<Offset>(groups[i]);
  return offsets;
}

/// segmented_reduce, into an output that `held` these values.
template <class BackEnd, class Offset, class Value, class Out, class... Rest>
std::vector<Out> reduce_segments(const std::vector<Offset>& offsets,
                                 const std::vector<Value>& values, const std::vector<Out>& held,
                                 std::uint64_t seed, Rest... rest) {
  guarded<BackEnd, Offset> offsets_in(offsets, seed);
  guarded<BackEnd, Value> values_in(values, seed >> 4);
  guarded<BackEnd, Out> out(held, seed >> 8);
  const Out* const end = BackEnd::run([&](auto where) {
    return cupola::segmented_reduce(where, offsets_in.cbegin(), offsets_in.cend(),
                                    values_in.cbegin(), values_in.cend(), out.begin(), rest...);
  });
  REQUIRE((end == out.end()));
  return out.read();
}

template <class Key>
using key_check = std::function<void(const std::vector<Key>& keys, std::uint64_t seed)>;

/// Calls `check` with keys of each size, in runs of every length.
template <class Key>
void for_many_keys(const std::vector<std::size_t>& sizes, const key_check<Key>& check) {
  std::mt19937_64 random(11);
  for (const std::size_t size : sizes) {
    for (const std::uint64_t mean : {1U, 2U, 9U, 700U, 0U, 1U << 30}) {
      const std::uint64_t seed = random() % 2 == 0 ? 0 : random();  // aligned half of the time
      CAPTURE(size, mean, seed);
      check(random_keys<Key>(size, mean, random), seed);
    }
    CAPTURE(size);
    check(regular_keys<Key>(size, random), 0);
  }
  for (const std::size_t length : {2U, 3U, 4U, 5U, 31U, 64U}) {
    CAPTURE(length);
    std::vector<Key> keys(9001);
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<Key>((i + 1) / length);
    keys.resize(std::min(keys.size(), *std::max_element(sizes.begin(), sizes.end())));
    check(keys, length);
  }
}

/// The same, for sizes around each of the back end's borders.
template <class BackEnd, class Key, class Value>
void for_many_inputs(const key_check<Key>& check) {
  std::vector<std::size_t> sizes = {0, 1, 2, 3, 31, 100'003};
  for (const std::size_t border : BackEnd::template borders<Key, Value>()) {
    sizes.insert(sizes.end(), {border - 1, border, border + 1});
  }
  for_many_keys<Key>(sizes, check);
}

using segment_check = std::function<void(const bounds& groups, std::uint64_t seed)>;

/// Calls `check` with segments of every shape, and about `size` segments or items.
inline void for_many_segments(std::size_t size, const segment_check& check) {
  std::mt19937_64 random(17);
  const auto with = [&](const char* shape, std::size_t count,
                        const std::function<std::size_t(std::size_t)>& length) {
    const std::uint64_t seed = random() % 2 == 0 ? 0 : random();
    CAPTURE(shape, size, count, seed);
    check(segments_of(seed % 37, count, length), seed);
  };
  for (const std::size_t length : {0U, 1U, 2U, 3U, 4U, 7U, 32U, 1000U}) {
    with("one length", size / (length + 1), [=](std::size_t) { return length; });
  }
  for (const std::size_t mean : {1U, 3U, 20U, 700U}) {
    with("random", size / (mean + 1), [&](std::size_t) { return random() % (2 * mean + 1); });
  }
  with("short, and none empty", size / 3, [&](std::size_t) { return 1 + random() % 3; });
  with("a power law", size / 8, [&](std::size_t) { return power_law(size / 4, random); });
  with("one segment", 1, [&](std::size_t) { return size; });
  with("a giant among tiny ones", size / 4 + 1,
       [&](std::size_t i) { return i == size / 8 ? size : random() % 3; });
  with("long stretches of empty ones", size,
       [&](std::size_t i) { return i % (size / 3 + 2) == size / 4 ? size / 5 : 0; });
}

/// The items `[first, last)` of one group. It has no default constructor.
struct stretch {
  stretch() = delete;
  CUPOLA_HOST_DEVICE stretch(int in_group, int from, int to)
      : group(in_group), first(from), last(to) {}
  bool operator==(const stretch& other) const {
    return group == other.group && first == other.first && last == other.last;
  }

  /// An `init`. A stretch that has been joined to it has `first` complemented.
  static stretch init() { return {-1, 0, 0}; }

  int group;
  int first;
  int last;
};

/// A stretch for each item, or for each element of its row. Those in no group are in group -2.
inline std::vector<stretch> stretches(const bounds& groups, std::size_t width = 1) {
  std::vector<stretch> values(groups.front() * width, stretch(-2, 0, 0));
  for (std::size_t group = 0; group + 1 < groups.size(); ++group) {
    for (auto i = static_cast<int>(groups[group]); i < static_cast<int>(groups[group + 1]); ++i) {
      for (std::size_t element = 0; element < width; ++element) {
        values.emplace_back(static_cast<int>(group * width + element), i, i + 1);
      }
    }
  }
  return values;
}

/// Objects to anything but neighbouring stretches of one group, in order, or `init` before one.
struct concatenate {
  int* objections = nullptr;

  CUPOLA_HOST_DEVICE stretch operator()(const stretch& a, const stretch& b) const {
    const bool is_init = a.group == -1;
    const bool are_neighbours = a.group == b.group && a.last == b.first && a.first < a.last;
    const bool is_real = b.group >= 0 && b.first >= 0 && b.first < b.last;
    if (objections != nullptr && !(is_real && (is_init || are_neighbours))) *objections = 1;
    return {b.group, is_init ? ~b.first : a.first, b.last};
  }
};

/// Gives out a `concatenate`, and hears its objections.
template <class BackEnd>
class witness {
 public:
  concatenate op() { return {objections_.data()}; }
  bool objects() const { return objections_.read()[0] != 0; }

 private:
  typename BackEnd::template array<int> objections_{std::vector<int>{0}};
};

/// Ways to compare keys, in one type.
struct comparison {
  enum { same, same_tens, one_more } kind = same;

  CUPOLA_HOST_DEVICE bool operator()(int a, int b) const {
    return kind == same ? a == b : kind == same_tens ? a / 10 == b / 10 : a + 1 == b;
  }
};

}  // namespace grouped_test
