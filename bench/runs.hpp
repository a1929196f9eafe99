#pragma once

// The inputs of the reduce_by_key benchmarks.

#include <cupola/detail/compiler.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench {

struct run_lengths {
  const char* name;
  std::uint32_t mean;  ///< of a geometric distribution; 0 for one single run, 1 for a mix
  bool exact = false;  ///< every run has just that length instead
};

inline std::vector<run_lengths> all_run_lengths() {
  return {
      {"runs of 2", 2}, {"runs of 16", 16}, {"runs of 1,024", 1024}, {"one run", 0}, {"mix", 1}};
}

inline std::vector<run_lengths> exact_run_lengths() {
  return {{"all of 1", 1, true},
          {"all of 3", 3, true},
          {"all of 10", 10, true},
          {"all of 100", 100, true}};
}

/// Whether an item begins a run. A mix draws a new mean, from 1 to 32,768, for every 5,000 items.
CUPOLA_HOST_DEVICE inline bool is_head(std::size_t item, std::uint32_t mean) {
  const auto hash = [](std::uint64_t x) {
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9U;
    return static_cast<std::uint32_t>(x >> 32);
  };
  if (mean == 1) mean = 1U << hash(~(item / 5000)) % 16;
  return mean != 0 && hash(item) % mean == 0;
}

/// -1, 0 or 1, cancelling as they go, so that float sums are exact in any order.
CUPOLA_HOST_DEVICE inline int value_of(std::size_t item) { return static_cast<int>(item % 3) - 1; }

/// Calls `visit(Key{}, Value{}, name)` for each pair of types.
template <class Visit>
void for_each_type_pair(Visit visit) {
  visit(std::int8_t{}, std::int8_t{}, "int8 / int8");
  visit(std::int16_t{}, std::int16_t{}, "int16 / int16");
  visit(std::int32_t{}, std::int8_t{}, "int32 / int8");
  visit(std::int32_t{}, float{}, "int32 / float");
  visit(std::int64_t{}, double{}, "int64 / double");
}

/// The length of a group under a power law: half are 1, and each doubling is half as likely as the
/// one before, up to 2^20. The mean is about 14.
CUPOLA_HOST_DEVICE inline std::uint32_t power_law_length(std::uint64_t group) {
  group = (group + 1) * 0x9e3779b97f4a7c15U;
  group = (group ^ group >> 29) * 0xbf58476d1ce4e5b9U;
  return (1U << 20) / (1 + static_cast<std::uint32_t>(group >> 44));
}

}  // namespace bench
