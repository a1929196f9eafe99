#pragma once

// Merge-path partitioning, which shares out segments evenly however ragged they are. Reading a
// value is one step of the path, and closing a segment, which comes right after its last value, is
// a few steps. Equal parts of the path are equal amounts of work, even among empty segments.

#include <cupola/detail/gpu/user_code.cuh>
#include <cupola/detail/warp.cuh>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// How many segments are closed at a point of the path, and which value comes next.
struct path_point {
  std::uint64_t segment;
  std::uint64_t item;
};

/// The number of parts, kept as a reciprocal so that kernels need no 64-bit division.
class path_parts {
 public:
  explicit path_parts(std::uint64_t count) : reciprocal_(~std::uint64_t{0} / count) {}

  /// The steps of each part: a multiple of 16 that is enough for the parts to cover `length`. Of
  /// the 17 that are added, 2 make up for the reciprocal's error and the truncation, and 15 round
  /// up.
  CUPOLA_DEVICE std::uint64_t share_of(std::uint64_t length) const {
    return (__umul64hi(length, reciprocal_) + 17) / 16 * 16;
  }

 private:
  std::uint64_t reciprocal_;
};

/// Bad offsets make points that mean nothing, but they stay inside the ranges, and each segment
/// still falls to exactly one part.
template <class Segments>
class merge_path {
 public:
  using offset_type = decltype(+std::declval<value_t<decltype(Segments::offsets)>>());

  CUPOLA_DEVICE merge_path(const Segments& groups, const path_parts& parts, unsigned closing_cost)
      : groups_(groups),
        parts_(parts),
        cost_(closing_cost),
        first_(inside(offset(0))),
        last_(inside(offset(groups.count))) {
    if (last_ < first_) last_ = first_;
  }

  CUPOLA_DEVICE offset_type offset(std::uint64_t index) const {
    return gpu::read(groups_.offsets, index);
  }

  CUPOLA_DEVICE auto offsets_from(std::uint64_t index) const {
    return detail::advanced(groups_.offsets, index);
  }

  CUPOLA_DEVICE bool is_bad(offset_type before, offset_type offset) const {
    using bits = std::make_unsigned_t<offset_type>;  // in which a negative offset is a huge one
    const auto most = static_cast<bits>(inside(largest<offset_type>));
    return offset < before || static_cast<bits>(offset) > most;
  }

  /// Where a part begins. `Lanes` lanes search together: 1, or each half of a whole warp.
  template <int Lanes>
  CUPOLA_DEVICE path_point start_of(std::uint64_t part) const {
    const std::uint64_t length = last_ - first_ + cost_ * groups_.count;
    const std::uint64_t share = parts_.share_of(length);
    const std::uint64_t steps = part * share < length ? part * share : length;

    // Every search probes the same positions, so a later point never has fewer segments closed.
    constexpr int bits = Lanes == 1 ? 1 : 4;
    const auto lane = static_cast<unsigned>(lane_id() % Lanes);
    std::uint64_t closed = 0;
#pragma unroll 1
    for (int shift = (63 - __clzll(static_cast<long long>(groups_.count))) / bits * bits;
         shift >= 0; shift -= bits) {
      const std::uint64_t probe = closed + (std::uint64_t{lane + 1} << shift);
      const bool passed =
          probe <= groups_.count &&
          clamped(static_cast<std::uint64_t>(offset(probe))) - first_ + cost_ * probe <= steps;
      if constexpr (Lanes == 1) {
        if (passed) closed = probe;
      } else {
        const unsigned votes = __ballot_sync(whole_warp, passed) >> (lane_id() & Lanes) & 0x7fff;
        closed += static_cast<std::uint64_t>(__ffs(static_cast<int>(~votes)) - 1) << shift;
      }
    }
    // The point may lie among the steps of closing the next segment.
    const std::uint64_t item = first_ + steps - cost_ * closed;
    const auto next_end =
        static_cast<std::uint64_t>(offset(closed != groups_.count ? closed + 1 : closed));
    return {closed, clamped((::min)(item, next_end))};
  }

 private:
  CUPOLA_DEVICE std::uint64_t inside(offset_type offset) const {
    const auto item = static_cast<std::uint64_t>(offset);
    return item < groups_.items ? item : groups_.items;
  }

  CUPOLA_DEVICE std::uint64_t clamped(std::uint64_t item) const {
    return item < first_ ? first_ : item > last_ ? last_ : item;
  }

  const Segments& groups_;
  const path_parts& parts_;
  unsigned cost_;
  std::uint64_t first_;
  std::uint64_t last_;
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
