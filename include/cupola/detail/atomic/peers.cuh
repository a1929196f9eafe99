#pragma once

// Merging: lanes of a warp that want the same word let one of them act for all.

#include <cupola/detail/atomic/instructions.cuh>
#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// The active lanes of a warp, grouped by the address of their word. A group's updates take effect
/// in lane order, and its last lane is the leader. All the `active` lanes must call each member
/// that votes or shuffles together.
class peers {
 public:
  /// `word` must not be in local memory, where equal addresses are different objects. A lane that
  /// is not `wanted` still takes part in the votes, as a group of its own without a leader. With
  /// `all_shared`, every word is in shared memory, so 32 bits of an address tell them apart.
  CUPOLA_DEVICE peers(unsigned active, const void* word, bool wanted = true,
                      bool all_shared = false)
      : active_(active) {
    // A match takes time for each distinct value, and upper halves seldom differ: two 32-bit
    // matches cost half as much as one of 64 bits.
    const uintptr_t address = !wanted      ? 1
                              : all_shared ? ptx::low_half(word)
                                           : reinterpret_cast<uintptr_t>(word);
    unsigned matching = __match_any_sync(active, static_cast<uint32_t>(address));
    if (!all_shared) matching &= __match_any_sync(active, static_cast<uint32_t>(address >> 32));
    group_ = wanted ? matching : this_lane();
    last_ = highest_bit(group_);
    earlier_ = group_ & lanes_below();
    leads_ = wanted && group_ == (earlier_ | this_lane());
  }

  CUPOLA_DEVICE bool leads() const { return leads_; }

  CUPOLA_DEVICE bool is_whole_warp() const { return group_ == whole_warp; }

  /// Whether `condition` holds for the whole group.
  CUPOLA_DEVICE bool all(bool condition) const { return (vote(!condition) & group_) == 0; }

  /// The lanes of all groups for which `condition` holds.
  CUPOLA_DEVICE unsigned vote(bool condition) const { return __ballot_sync(active_, condition); }

  /// Orders the memory accesses of the lanes, which no shuffle or vote does.
  CUPOLA_DEVICE void barrier() const { __syncwarp(active_); }

  template <class T>
  CUPOLA_DEVICE T from_leader(T value) const {
    return detail::shuffle(active_, value, last_);
  }

  /// The previous peer's `value`; the first peer gets `otherwise`.
  template <class T>
  CUPOLA_DEVICE T from_previous(T value, T otherwise) const {
    const T previous =
        detail::shuffle(active_, value, earlier_ != 0 ? highest_bit(earlier_) : last_);
    return earlier_ != 0 ? previous : otherwise;
  }

  /// An inclusive scan over the group, by an associative `join`. The lanes need not be consecutive,
  /// so it works by pointer jumping: each step doubles the number of peers that a lane has covered.
  template <class T, class Join>
  CUPOLA_DEVICE T scan(T value, Join join) const {
    for (int next = highest_bit(earlier_); vote(next >= 0) != 0;) {
      const int source = next >= 0 ? next : last_;
      const T before = detail::shuffle(active_, value, source);
      const int beyond = detail::shuffle(active_, next, source);
      if (next >= 0) {
        value = join(before, value);
        next = beyond;
      }
    }
    return value;
  }

  /// What `first` becomes once each earlier peer, in turn, has applied its own `update`. This
  /// serves updates that cannot be scanned, and takes one step for each lane of the largest group.
  template <class Word, class Update>
  CUPOLA_DEVICE Word relay(Word first, Update update) const {
    Word word = first;
    for (int turns = __popc(earlier_); vote(turns > 0) != 0; --turns) {
      word = from_previous(update(word), first);
    }
    return word;
  }

 private:
  unsigned active_;
  unsigned group_;
  unsigned earlier_;
  int last_;
  bool leads_;
};

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
