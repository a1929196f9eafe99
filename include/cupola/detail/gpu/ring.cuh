#pragma once

#include <cupola/detail/gpu/aggregate.cuh>

#include <algorithm>
#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// Aggregates in a ring in scratch memory.
///
/// Each 64-bit word of a record holds a 16-bit tag, 16 bits of the count and 32 of the sum. A
/// record is ready once all its words have the expected tag, so neither side needs a fence. Each
/// lap of the ring takes the next tag, and so does each call that reuses the memory, which
/// therefore seldom has to be cleared.
template <class Count, class Sum>
struct ring {
  using record = aggregate<Count, Sum>;

  /// The words of a record. Their number is even, since they are loaded and stored in pairs.
  static constexpr unsigned words = ((std::max)(sizeof(Count) * 2, sizeof(Sum)) + 7) / 8 * 2;

  /// Neighbouring records are written and polled at the same time, which is slow on a shared line.
  /// So they lie 2^spread_log2 entries apart. On reaching the end of the ring, they wrap around
  /// into the gaps.
  static constexpr unsigned spread_log2 = words <= 2 ? 3 : words <= 4 ? 2 : words <= 8 ? 1 : 0;

  std::uint64_t* memory;
  unsigned capacity_log2;
  std::uint16_t first_tag;

  CUPOLA_DEVICE void publish(unsigned index, const record& value) const {
    unsigned low[words] = {};
    ::memcpy(low, &value.tail, sizeof(Sum));
    const auto high = [&](unsigned i) {
      return tag(index) |
             (i < sizeof(Count) / 2 ? static_cast<std::uint16_t>(value.heads >> 16 * i) : 0U);
    };
#pragma unroll
    for (unsigned i = 0; i < words; i += 2) {
      asm volatile(
          "{ .reg .b64 a, b; mov.b64 a, {%1, %2}; mov.b64 b, {%3, %4}; "
          "st.relaxed.gpu.global.v2.b64 [%0], {a, b}; }"
          :
          : "l"(address_of(index) + i), "r"(low[i]), "r"(high(i)), "r"(low[i + 1]),
            "r"(high(i + 1)));
    }
  }

  /// Waits for the `size` records before `end`, 1 to 32 of them, and gives the whole warp their
  /// aggregate. `filler` is any value.
  template <class Op>
  CUPOLA_DEVICE record join_window(unsigned end, int size, const Sum& filler, Op& op) const {
    record mine{1, filler};  // the head keeps `op` from being called beyond the window
    const unsigned index = end - static_cast<unsigned>(size - lane_id());
    // Leaving by vote keeps the warp converged; shuffles in a diverged warp are many times slower.
    for (bool missing = lane_id() < size; __any_sync(whole_warp, missing) != 0;) {
      if (missing) missing = !try_read(index, mine);
    }
    mine = gpu::scan_aggregates(mine, op);
    return {detail::shuffle(whole_warp, mine.heads, size - 1),
            detail::shuffle(whole_warp, mine.tail, size - 1)};
  }

 private:
  CUPOLA_DEVICE bool try_read(unsigned index, record& value) const {
    unsigned low[words];
    unsigned high[words];
#pragma unroll
    for (unsigned i = 0; i < words; i += 2) {
      asm volatile(
          "{ .reg .b64 a, b; ld.relaxed.gpu.global.v2.b64 {a, b}, [%4]; mov.b64 {%0, %1}, a; "
          "mov.b64 {%2, %3}, b; }"
          : "=r"(low[i]), "=r"(high[i]), "=r"(low[i + 1]), "=r"(high[i + 1])
          : "l"(address_of(index) + i));
    }
    unsigned mismatch = 0;
    value.heads = 0;
#pragma unroll
    for (unsigned i = 0; i < words; ++i) {
      mismatch |= high[i] ^ tag(index);
      if (i < sizeof(Count) / 2) value.heads |= Count{high[i] & 0xffff} << 16 * i;
    }
    detail::construct(&value.tail, detail::from_words<Sum>(low));
    return mismatch >> 16 == 0;
  }

  CUPOLA_DEVICE unsigned tag(unsigned index) const {
    return (first_tag + (index >> capacity_log2)) << 16;
  }

  CUPOLA_DEVICE std::uint64_t* address_of(unsigned index) const {
    const unsigned mask = (1U << capacity_log2) - 1;
    const unsigned spread = (index & mask) << spread_log2;
    return memory + ((spread & mask) | spread >> capacity_log2) * words;
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
