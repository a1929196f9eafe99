#pragma once

// How a chunk learns where its outputs go while its predecessors are still at work.

#include <cupola/detail/cpu/chunks.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// One thread's view of the counts that a round's chunks publish. The thread must take its chunks
/// in rising order.
class look_back {
 public:
  /// A chunk's count plus one, or 0 until that is known.
  using published = std::atomic<std::uint32_t>;

  look_back(published* counts, std::size_t first_chunk)
      : counts_(counts), first_chunk_(first_chunk), next_(first_chunk) {}

  /// Publishes the `count` of a chunk, and returns the total of its predecessors in the round.
  ///
  /// If a predecessor has published nothing after `most_polls` polls, its thread may have been
  /// preempted. Instead of waiting, this thread computes the same count by `count_of(predecessor)`.
  template <class CountOf>
  std::size_t prefix(std::size_t chunk, std::size_t count, std::size_t most_polls,
                     CountOf count_of) {
    publish(chunk, count);
    for (; next_ < chunk; ++next_) {
      for (std::size_t polls = 0; polls < most_polls && read(next_) == 0;) ++polls;
      if (read(next_) == 0) publish(next_, count_of(next_));
      total_ += read(next_) - 1;
    }
    return total_;
  }

 private:
  // No other data is published with a count, so relaxed order is enough.
  void publish(std::size_t chunk, std::size_t count) {
    counts_[chunk - first_chunk_].store(static_cast<std::uint32_t>(count + 1),
                                        std::memory_order_relaxed);
  }

  std::uint32_t read(std::size_t chunk) const {
    return counts_[chunk - first_chunk_].load(std::memory_order_relaxed);
  }

  published* counts_;
  std::size_t first_chunk_;
  std::size_t next_;  // the first chunk that is not in the total
  std::size_t total_ = 0;
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
