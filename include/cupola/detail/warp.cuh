#pragma once

#include <cupola/detail/compiler.hpp>

#include <cuda/std/type_traits>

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

/// The mask of the active lanes, in a form that is safe to keep across branches. The `|` changes no
/// bit, but keeps ptxas from assuming that converged lanes all hold the same mask. Where two groups
/// with different masks meet, that assumption lets one skip a vote that the other then waits on for
/// ever.
CUPOLA_DEVICE unsigned active_lanes() { return __activemask() | this_lane(); }

/// The index of the highest bit that is set, or -1.
CUPOLA_DEVICE int highest_bit(unsigned bits) { return 31 - __clz(static_cast<int>(bits)); }

/// Copies `value` into memory that may hold no object yet.
template <class T>
CUPOLA_DEVICE void construct(T* place, const T& value) {
  ::new (static_cast<void*>(place)) T(value);
}

/// Room for a `T` in shared memory, where constructors cannot run.
template <class T>
struct raw_bytes {
  alignas(T) char bytes[sizeof(T)];

  CUPOLA_DEVICE T& get() { return *reinterpret_cast<T*>(bytes); }
};

/// An array whose elements need no default constructor.
template <class T, int Size>
union raw_array {
  T at[Size];
  CUPOLA_DEVICE raw_array() {}  // NOLINT(modernize-use-equals-default): that would be deleted

  CUPOLA_DEVICE void put(int i, const T& value) { detail::construct(at + i, value); }
};

/// The `T` whose bytes are at the start of `words`.
template <class T, class Word>
CUPOLA_DEVICE T from_words(const Word* words) {
  raw_array<T, 1> result;
  memcpy(static_cast<void*>(result.at), words, sizeof(T));
  return result.at[0];
}

template <class To, class From>
CUPOLA_DEVICE To bit_cast(const From& from) {
  return detail::from_words<To>(&from);
}

/// Returns `number`, but hides where it came from, so that nvcc can neither fold nor recompute it.
CUPOLA_DEVICE unsigned opaque(unsigned number) {
  asm("" : "+r"(number));
  return number;
}

/// Moves any value that can be copied as bytes between lanes, a word at a time.
template <class T, class Move>
CUPOLA_DEVICE T move_words(const T& value, Move move) {
  if constexpr (cuda::std::is_integral<T>::value && sizeof(T) <= 4) {
    // Not by memcpy, which nvcc may take apart into single bytes.
    return static_cast<T>(move(static_cast<unsigned>(value)));
  } else {
    constexpr int size = (sizeof(T) + 3) / 4;
    unsigned sent[size] = {};
    unsigned received[size];  // with one array for both, nvcc goes through local memory
    memcpy(sent, __builtin_addressof(value), sizeof(T));
#pragma unroll
    for (int i = 0; i < size; ++i) received[i] = move(sent[i]);
    return detail::from_words<T>(received);
  }
}

/// The `value` of lane `source`.
template <class T>
CUPOLA_DEVICE T shuffle(unsigned lanes, const T& value, int source) {
  return detail::move_words(value, [=](unsigned word) { return __shfl_sync(lanes, word, source); });
}

/// The `value` of the lane `distance` below in a whole warp, or this lane's own if there is none.
template <class T>
CUPOLA_DEVICE T shuffle_up(const T& value, unsigned distance) {
  return detail::move_words(
      value, [=](unsigned word) { return __shfl_up_sync(whole_warp, word, distance); });
}

/// An inclusive scan over the first `Lanes` lanes, by an associative `join`. The whole warp calls
/// it.
template <int Lanes = warp_size, class T, class Join>
CUPOLA_DEVICE T scan_warp(T value, Join join) {
#pragma unroll
  for (int distance = 1; distance < Lanes; distance *= 2) {
    const T before = detail::shuffle_up(value, static_cast<unsigned>(distance));
    if (lane_id() >= distance) value = join(before, value);
  }
  return value;
}

/// The same scan with `+`.
template <int Lanes = warp_size, class T>
CUPOLA_DEVICE T inclusive_sum(T value) {
  return detail::scan_warp<Lanes>(value, [](T a, T b) { return a + b; });
}

/// The sum of an integer over a whole warp, in every lane.
template <class T>
CUPOLA_DEVICE T sum_warp(T value) {
#if CUPOLA_SM >= 80
  if constexpr (sizeof(T) == 4) return __reduce_add_sync(whole_warp, value);
#endif
  return detail::shuffle(whole_warp, detail::inclusive_sum(value), warp_size - 1);
}

/// The maximum over a whole warp, in every lane.
CUPOLA_DEVICE int max_warp(int value) {
#if CUPOLA_SM >= 80
  return __reduce_max_sync(whole_warp, value);
#else
  const int up_to_lane = detail::scan_warp(value, [](int a, int b) { return a < b ? b : a; });
  return detail::shuffle(whole_warp, up_to_lane, warp_size - 1);
#endif
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
