#pragma once

#include <cupola/detail/atomic/instructions.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Keeps failing swaps from flooding L2.
///
/// A swap succeeds only if nobody else's lands between its read and its write, so a word takes at
/// most one for each round trip. Retries lengthen the queues, and with them the round trip: left
/// alone, they slow everybody down a hundredfold. But the queues also tell how large the crowd
/// is. So a warp times its swaps, and stays away for a multiple of the time that they queued.
/// Where nothing queues it never waits, however often it fails.
///
/// The constants come from a search over contention levels on Hopper, and the optimum is broad.
template <bool Settles>
class pacer {
 public:
  CUPOLA_DEVICE void start_round() { started_ = ptx::cycles(); }

  /// Returns whether it waited, which makes what the round saw stale.
  CUPOLA_DEVICE bool end_round(int tried, int failed) {
    const uint32_t now = ptx::cycles();
    if (2 * failed <= tried) {
      window_ /= 16;  // getting through: the crowd has thinned
    } else {
      const uint32_t queued = clamp(now - started_, idle_trip, longest) - idle_trip;
      window_ = clamp(window_ - window_ / 4 + gain * queued, 0, longest);
    }
    if (window_ < idle_trip) return false;

    // A random time in the upper half of the window, so that warps do not come back together.
    // One long sleep would make them, and is many times slower.
    const uint32_t delay = window_ - __umulhi(now * 0x9e3779b1U, window_ / 2);
    while (ptx::cycles() - now < delay) __nanosleep(20);
    return true;
  }

 private:
  static constexpr uint32_t idle_trip = 600;    // cycles for an atomic to an idle L2 and back
  static constexpr uint32_t longest = 600'000;  // any more, and the last warps idle at the end
  // Cycles away for each cycle in a queue. A crowd of updates that settle thins out by itself.
  static constexpr uint32_t gain = Settles ? 1 : 10;

  static CUPOLA_DEVICE uint32_t clamp(uint32_t x, uint32_t low, uint32_t high) {
    return x < low ? low : x > high ? high : x;
  }

  uint32_t started_ = 0;
  uint32_t window_ = 0;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
