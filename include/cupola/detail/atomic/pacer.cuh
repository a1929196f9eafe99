#pragma once

#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/tuning.hpp>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Keeps failing swaps from flooding L2.
///
/// A swap succeeds only if no other lands between its read and its write, so a word takes at most
/// one success for each round trip. Retries lengthen the queues, and with them the round trip: left
/// alone, they slow every warp down a hundredfold. But the time in the queues also tells how many
/// warps contend. So a warp times its swaps, and backs off for a multiple of that time. Where
/// nothing queues it never waits, however often it fails.
class pacer {
 public:
  CUPOLA_DEVICE explicit pacer(uint32_t gain) : gain_(gain) {}

  CUPOLA_DEVICE void start_round() { started_ = ptx::cycles(); }

  /// Backs off if need be. Returns whether it did, in which case the caller should reload the word.
  CUPOLA_DEVICE bool end_round(int tried, int failed) {
    const uint32_t now = ptx::cycles();
    const uint32_t trip = (::min)(now - started_, swap_tuning::longest_wait);
    shortest_ = (::min)(shortest_, trip);
    if (2 * failed <= tried) {
      window_ /= 2;  // at least half succeeded, so the contention has eased
    } else {
      // Memory that is slower than L2 must not look like a queue, so the idle round trip is
      // estimated from the shortest so far. It is halved, since that trip may have queued too.
      const uint32_t idle = (::max)(swap_tuning::idle_trip, shortest_ / 2);
      const uint32_t queued = (::max)(trip, idle) - idle;
      window_ = (::min)(window_ - window_ / 4 + gain_ * queued, swap_tuning::longest_wait);
    }
    if (window_ < swap_tuning::idle_trip) return false;

    // Wait for a random time in the upper half of the window, so that warps do not retry together.
    // One long `__nanosleep` would wake them together, and is many times slower.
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
