#pragma once

// Batches of whole groups, which are what the inner loops work on. A loop over each group's values
// mispredicts its end unless the lengths repeat, and that costs more than a short group's sum. So a
// batch knows whether its groups are of one length, or mostly short.

#include <cupola/detail/compiler.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

// Group `i` of a batch has the items from `first + batch[i]` up to `first + batch[i + 1]`.

template <class Length = std::size_t>
struct even_batch {
  std::size_t first;
  std::size_t count;
  Length length;

  std::size_t operator[](std::size_t i) const { return i * length; }
};

struct uneven_batch {
  static constexpr std::size_t capacity = 512;

  std::size_t first;
  std::size_t count;
  const std::uint16_t* bounds;
  bool has_empty;

  std::size_t operator[](std::size_t i) const { return bounds[i]; }

  /// Whether so many groups have at most 4 items that `by_levels` pays.
  bool is_mostly_short() const {
    std::uint16_t short_groups = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto length = static_cast<std::uint16_t>(bounds[i + 1] - bounds[i]);
      short_groups = static_cast<std::uint16_t>(short_groups + (length <= 4 ? 1 : 0));
    }
    return short_groups >= 16 && short_groups >= count * 3 / 8;
  }
};

template <std::size_t Length>
using fixed_batch = even_batch<std::integral_constant<std::size_t, Length>>;

/// Calls `visit` with the batch. A common length from 1 to `Longest` becomes a constant, so that
/// loops can be unrolled and vectorized.
template <std::size_t Longest, class Batch, class Visit>
CUPOLA_INLINE void with_fixed_length(const Batch& batch, Visit visit) {
  if constexpr (Longest == 0 || std::is_same_v<Batch, uneven_batch>) {
    visit(batch);
  } else if (batch.length == Longest) {
    visit(fixed_batch<Longest>{batch.first, batch.count, {}});
  } else {
    cpu::with_fixed_length<Longest - 1>(batch, visit);
  }
}

template <class Batch>
inline constexpr bool has_fixed_length = false;
template <std::size_t Length>
inline constexpr bool has_fixed_length<fixed_batch<Length>> = true;

/// Whether it is cheap to keep a partial sum for each group of a batch.
template <class Sum>
inline constexpr bool is_light = std::is_trivially_default_constructible_v<Sum> &&
                                 std::is_trivially_copyable_v<Sum> && sizeof(Sum) <= 16;

/// Some of a batch's groups, picked without a branch.
class group_list {
 public:
  template <class Wanted>
  CUPOLA_INLINE group_list(std::size_t count, Wanted wanted) {
    pick(count, [](std::size_t i) { return i; }, wanted);
  }

  template <class Wanted>
  CUPOLA_INLINE void keep(Wanted wanted) {
    pick(size_, [this](std::size_t i) { return groups_[i]; }, wanted);
  }

  std::size_t size() const { return size_; }
  std::size_t operator[](std::size_t i) const { return groups_[i]; }

 private:
  template <class Candidate, class Wanted>
  CUPOLA_INLINE void pick(std::size_t count, Candidate candidate, Wanted wanted) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t group = candidate(i);
      const bool is_wanted = wanted(group);
      groups_[kept] = static_cast<std::uint16_t>(group);
      kept += is_wanted ? 1 : 0;
    }
    size_ = kept;
  }

  std::uint16_t groups_[uneven_batch::capacity];
  std::size_t size_;
};

/// Goes through a batch with no branch on a group's length: the first item of every group, then the
/// second of those that have one, and so on. It calls `start(group, item)` and `step(group, item)`,
/// and then `rest(group, first, last)` for the few groups that are long.
template <class Start, class Step, class Rest>
CUPOLA_INLINE void by_levels(const uneven_batch batch, Start start, Step step, Rest rest) {
  const auto at_level = [batch](std::size_t level, auto& visit) {
    return [batch, level, &visit](std::size_t group) {
      const std::size_t item = batch[group] + level;
      const bool has_more = item + 1 < batch[group + 1];
      visit(group, item);
      return has_more;
    };
  };
  const auto has_items = [&](std::size_t group) { return batch[group] != batch[group + 1]; };
  group_list active = batch.has_empty ? group_list(batch.count, has_items)
                                      : group_list(batch.count, at_level(0, start));
  if (batch.has_empty) active.keep(at_level(0, start));
  std::size_t level = 1;
  for (; level < 12 && active.size() > 2; ++level) active.keep(at_level(level, step));
  for (std::size_t i = 0; i < active.size(); ++i) {
    rest(active[i], batch[active[i]] + level, batch[active[i] + 1]);
  }
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
