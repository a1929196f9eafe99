#pragma once

// A segmented scan in vector lanes, with no branch on where the runs begin. Each lane adds the
// lanes before it under a mask, which hides those of an earlier run.

#include <cupola/detail/common/column.hpp>
#include <cupola/detail/cpu/lanes.hpp>

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// Scans 16 items in each call. The first call's first item must be a head. A `Lane` is a float, or
/// an unsigned integer of 4 or 8 bytes.
template <class Lane>
class lane_scan {
  using vector = vector_t<Lane>;
  using lane_bits = lane_bits_t<Lane>;
  static constexpr std::size_t width = lanes<Lane>;

 public:
  static constexpr std::size_t size = 16;

  /// Replaces the next values by their running sums. Bit `i` of `heads` says that item `i` begins a
  /// run. The items before the first head continue the run of the previous call.
  CUPOLA_INLINE void scan(Lane (&items)[size], unsigned heads, no_init /*init*/) {
    scan_vectors(items, heads,
                 [&](std::size_t i) { return cpu::load_bits<vector>(items + i * width); });
  }

  /// The exclusive scan from `init`. It shifts the values by one item, puts `init` at each head,
  /// and scans those inclusively.
  CUPOLA_INLINE void scan(Lane (&items)[size], unsigned heads, Lane init) {
    scan_vectors(items, heads, [&](std::size_t i) {
      const auto own = cpu::load_bits<vector>(items + i * width);
      const vector before = cpu::choose(cpu::mask_of<lane_bits, width>(1),
                                        all_last(std::exchange(previous_, own)), up<1>(own));
      return cpu::choose(masks_for(heads, i).heads, cpu::broadcast(init), before);
    });
  }

 private:
  /// The masks for one pattern of heads in a vector. Each selects the lanes that:
  struct masks {
    lane_bits heads[width];         ///< begin a run
    lane_bits one_back[width];      ///< continue the run of the lane before
    lane_bits two_back[width];      ///< continue the run of the lane two before
    lane_bits before_heads[width];  ///< continue the run of the vector before
  };

  static const masks& masks_for(unsigned heads, std::size_t index) {
    alignas(64) static constexpr auto table = [] {
      const auto mask = [](bool keeps) { return keeps ? ~lane_bits{0} : 0; };
      std::array<masks, 1U << width> all{};
      for (unsigned pattern = 0; pattern < all.size(); ++pattern) {
        for (unsigned lane = 0; lane < width; ++lane) {
          const unsigned so_far = pattern & ((2U << lane) - 1);
          all[pattern].heads[lane] = mask(so_far >> lane != 0);
          all[pattern].one_back[lane] = mask(lane >= 1 && so_far >> lane == 0);
          all[pattern].two_back[lane] = mask(lane >= 2 && so_far >> (lane - 1) == 0);
          all[pattern].before_heads[lane] = mask(so_far == 0);
        }
      }
      return all;
    }();
    return table[(heads >> index * width) % table.size()];
  }

  template <class Load>
  CUPOLA_INLINE void scan_vectors(Lane* out, unsigned heads, Load load) {
    const lane_bits* const carried =
        cpu::mask_of<lane_bits, size>(CUPOLA_LOWEST_BIT(heads | 1U << size));
    vector local = {};
    vector total = {};
    CUPOLA_UNROLL(8)
    for (std::size_t i = 0; i < size / width; ++i) {
      const masks& mask = masks_for(heads, i);
      vector sum = load(i);
      sum = add_where(mask.one_back, sum, up<1>(sum));
      if constexpr (width == 4) sum = add_where(mask.two_back, sum, up<2>(sum));
      local = i == 0 ? sum : add_where(mask.before_heads, sum, all_last(local));
      // The carry is added last, so only one addition has to wait for the previous call.
      total = add_where(carried + i * width, local, carry_);
      std::memcpy(out + i * width, &total, sizeof total);
    }
    carry_ = all_last(total);
  }

  /// Shifts the lanes up by `Distance`. Callers mask off the lanes that this leaves behind.
  template <std::size_t Distance>
  CUPOLA_INLINE static vector up(vector from) {
    if constexpr (width == 4) {
      return vector{from[0], from[0], from[2 - Distance], from[3 - Distance]};
    } else {
      return vector{from[0], from[0]};
    }
  }

  CUPOLA_INLINE static vector all_last(vector from) {
    return cpu::broadcast<Lane>(from[width - 1]);
  }

  CUPOLA_INLINE static vector add_where(const lane_bits* mask, vector sum, vector more) {
    // A masked lane is +0. Adding that would turn -0 into +0, but subtracting it changes nothing.
    return std::is_floating_point_v<Lane> ? sum - cpu::choose(mask, -more, vector{})
                                          : sum + cpu::choose(mask, more, vector{});
  }

  vector carry_ = {};
  vector previous_ = {};  // the last values of an exclusive scan
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
