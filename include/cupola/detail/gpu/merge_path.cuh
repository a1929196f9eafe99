#pragma once

// Shares out segments evenly, however ragged they are. Reading a value is one step of a path, and
// so is closing a segment, which comes right after its last value. Equal parts of the path are
// equal amounts of work, even among empty segments.

#include <cupola/detail/gpu/user_code.cuh>
#include <cupola/detail/warp.cuh>

#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// How many segments are closed at a point of the path, and which value comes next.
struct path_point {
  std::uint64_t segment;
  std::uint64_t item;
};

/// Bad offsets make points that mean nothing, but they stay inside the ranges, and each segment
/// still falls to exactly one part.
template <class Segments>
class merge_path {
 public:
  CUPOLA_DEVICE explicit merge_path(const Segments& groups)
      : groups_(groups), first_(inside(offset(0))), last_(inside(offset(groups.count))) {
    if (last_ < first_) last_ = first_;
  }

  /// A negative offset comes out as a huge one.
  CUPOLA_DEVICE std::uint64_t offset(std::uint64_t index) const {
    return static_cast<std::uint64_t>(gpu::read(groups_.offsets, index));
  }

  /// Where `part` of `parts` begins. `Lanes` lanes search together: 1, or each half of a whole warp.
  template <int Lanes>
  CUPOLA_DEVICE path_point start_of(std::uint64_t part, std::uint64_t parts) const {
    const std::uint64_t length = last_ - first_ + groups_.count;
    const std::uint64_t share = (length / parts / 16 + 1) * 16;
    const std::uint64_t steps = part * share < length ? part * share : length;

    // Every search probes the same places, so a later point never has fewer segments closed.
    constexpr int bits = Lanes == 1 ? 1 : 4;
    const auto lane = static_cast<unsigned>(lane_id() % Lanes);
    std::uint64_t closed = 0;
    for (int shift = (63 - __clzll(static_cast<long long>(groups_.count))) / bits * bits; shift >= 0; shift -= bits) {
      const std::uint64_t probe = closed + (std::uint64_t{lane + 1} << shift);
      const bool passed = probe <= groups_.count && clamped(offset(probe)) - first_ + probe <= steps;
      if constexpr (Lanes == 1) {
        if (passed) closed = probe;
      } else {
        const unsigned votes = __ballot_sync(whole_warp, passed) >> (lane_id() & Lanes) & 0x7fff;
        closed += static_cast<std::uint64_t>(__ffs(static_cast<int>(~votes)) - 1) << shift;
      }
    }
    return {closed, clamped(first_ + steps - closed)};
  }

 private:
  CUPOLA_DEVICE std::uint64_t inside(std::uint64_t item) const {
    return item < groups_.items ? item : groups_.items;
  }

  CUPOLA_DEVICE std::uint64_t clamped(std::uint64_t item) const {
    return item < first_ ? first_ : item > last_ ? last_ : item;
  }

  const Segments& groups_;
  std::uint64_t first_;
  std::uint64_t last_;
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
