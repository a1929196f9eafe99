#pragma once

#include <cupola/detail/compiler.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffffU;

CUPOLA_DEVICE int lane_id() {
  int lane = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

CUPOLA_DEVICE unsigned lanes_below() {
  unsigned lanes = 0;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lanes));
  return lanes;
}

CUPOLA_DEVICE unsigned this_lane() {
  unsigned lanes = 0;
  asm("mov.u32 %0, %%lanemask_eq;" : "=r"(lanes));
  return lanes;
}

/// The index of the highest bit that is set, or -1.
CUPOLA_DEVICE int highest_bit(unsigned bits) { return 31 - __clz(static_cast<int>(bits)); }

/// The `value` of lane `source`, for any type that can be copied as bytes.
template <class T>
CUPOLA_DEVICE T shuffle(unsigned lanes, T value, int source) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned& word : words) word = __shfl_sync(lanes, word, source);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
