#pragma once

#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/tuning.hpp>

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
class pacer {
 public:
  CUPOLA_DEVICE explicit pacer(uint32_t gain) : gain_(gain) {}

  CUPOLA_DEVICE void start_round() { started_ = ptx::cycles(); }

  /// Returns whether it waited, which makes what the round saw stale.
  CUPOLA_DEVICE bool end_round(int tried, int failed) {
    const uint32_t now = ptx::cycles();
    const uint32_t trip = (::min)(now - started_, swap_tuning::longest_wait);
    shortest_ = (::min)(shortest_, trip);
    if (2 * failed <= tried) {
      window_ /= 2;  // getting through: the crowd has thinned
    } else {
      // Slower memory shows in the shortest trip so far, though that may have queued too.
      const uint32_t idle = (::max)(swap_tuning::idle_trip, shortest_ / 2);
      const uint32_t queued = (::max)(trip, idle) - idle;
      window_ = (::min)(window_ - window_ / 4 + gain_ * queued, swap_tuning::longest_wait);
    }
    if (window_ < swap_tuning::idle_trip) return false;

    // A random time in the upper half of the window, so that warps do not come back together.
    // One long sleep would make them, and is many times slower.
    const uint32_t delay = window_ - __umulhi(now * 0x9e3779b1U, window_ / 2);
    while (ptx::cycles() - now < delay) __nanosleep(20);
    return true;
  }

 private:
  uint32_t gain_;
  uint32_t started_ = 0;
  uint32_t shortest_ = ~0U;
  uint32_t window_ = 0;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
