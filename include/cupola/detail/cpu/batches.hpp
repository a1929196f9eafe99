#pragma once

// The inner loops work on batches of whole groups. Unless the groups have the same length, the CPU
// mispredicts the end of the loop over each one, which costs more than summing a short group. So
// batches whose groups are of one length, or mostly short, have loops of their own.

#include <cupola/detail/compiler.hpp>
#include <cupola/detail/cpu/chunks.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

// Group `i` of a batch has the items from `first + batch[i]` up to `first + batch[i + 1]`.

/// Groups that all have the same length.
template <class Length = std::size_t>
struct even_batch {
  std::size_t first;
  std::size_t count;
  Length length;

  std::size_t operator[](std::size_t i) const { return i * length; }
};

/// Groups of any lengths, given by `count + 1` bounds.
struct uneven_batch {
  static constexpr std::size_t capacity = 512;

  std::size_t first;
  std::size_t count;
  const std::uint16_t* bounds;
  bool has_empty;
  const std::uint64_t* heads;  ///< null, or a bit for each item that says whether it is in `bounds`

  std::size_t operator[](std::size_t i) const { return bounds[i]; }

  /// Whether so many groups have at most `limit` items that they decide what the batch costs.
  bool has_many_up_to(std::uint16_t limit) const {
    std::uint16_t found = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto length = static_cast<std::uint16_t>(bounds[i + 1] - bounds[i]);
      found = static_cast<std::uint16_t>(found + (length <= limit ? 1 : 0));
    }
    return found >= count * 3 / 8;
  }

  /// Whether there are `heads`, and the groups average at most four items.
  bool is_dense() const { return heads != nullptr && bounds[count] <= bounds[0] + 4 * count; }
  /// Whether `without_branches` is likely to beat a loop over each group.
  bool is_mostly_short() const { return count >= 12 && (is_dense() || has_many_up_to(24)); }
};

/// Whole runs without a list of their bounds. Bit `i` of `heads` says that item `first + i` begins
/// a run.
struct marked_batch {
  std::size_t first;
  range items;  ///< counted from `first`
  const std::uint64_t* heads;
};

template <std::size_t Value>
using constant = std::integral_constant<std::size_t, Value>;

template <std::size_t Length>
using fixed_batch = even_batch<constant<Length>>;

/// Calls `visit` with the batch. If its groups all have one length of at most `Longest`, that
/// length is passed as a constant, so that loops can be unrolled and vectorized.
template <std::size_t Longest, class Batch, class Visit>
CUPOLA_INLINE void with_fixed_length(const Batch& batch, Visit visit) {
  if constexpr (Longest == 0 || !std::is_same_v<Batch, even_batch<>>) {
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

/// Asks the first-level cache for values that will soon be read, if their addresses are known.
template <class Values>
CUPOLA_INLINE void prefetch([[maybe_unused]] const Values& values, [[maybe_unused]] range items) {
  if constexpr (std::is_pointer_v<Values>) {
    constexpr std::size_t line = (63 + sizeof *values) / sizeof *values;
    CUPOLA_UNROLL(4)
    for (std::size_t i = items.first; i < items.last; i += line)
      CUPOLA_PREFETCH_TO_READ(values + i);
  }
}

/// Whether it is cheap to keep a partial sum for each group of a batch.
template <class Sum>
inline constexpr bool is_light = std::is_trivially_default_constructible_v<Sum> &&
                                 std::is_trivially_copyable_v<Sum> && sizeof(Sum) <= 16;

/// The storage of a `group_list`.
using group_numbers = std::uint16_t[uneven_batch::capacity];

/// A list of some of a batch's groups. `add_if` always writes, and only moves the end
/// conditionally, so it needs no branch.
class group_list {
 public:
  explicit group_list(group_numbers& storage) : numbers_(storage) {}

  void add_if(bool is_wanted, std::size_t group) {
    numbers_[size_] = static_cast<std::uint16_t>(group);
    size_ += is_wanted ? 1 : 0;
  }

  /// Empties the list, and returns a view of its old content. A loop over that view may refill the
  /// list, since it never writes ahead of what it has read.
  group_list restart() {
    const group_list before = *this;
    size_ = 0;
    return before;
  }

  std::size_t size() const { return size_; }
  const std::uint16_t* begin() const { return numbers_; }
  const std::uint16_t* end() const { return numbers_ + size_; }

 private:
  std::uint16_t* numbers_;
  std::size_t size_ = 0;
};

/// Goes through a batch with no branch on a group's length. A group is cut into its first item and
/// then pieces that follow the binary digits of the remaining length: at most one each of 1, 2 and
/// 4 items, and any number of 8. One loop does the pieces of 1 of all the groups, the next those of
/// 2, and so on.
///
/// It calls `start(group, item)`, then `step(group, first, constant<size>)` for each piece, and
/// `rest(group, first, last)` for what is left of the few groups that are long.
template <class Start, class Step, class Rest>
CUPOLA_INLINE void by_pieces(const uneven_batch batch, Start start, Step step, Rest rest) {
  const auto after_first = [batch](std::size_t group) {
    return batch[group + 1] - batch[group] - 1;
  };
  const auto next_item = [&](std::size_t group, std::size_t size) {
    return batch[group] + 1 + after_first(group) % size;
  };
  group_numbers storage[2];
  group_list due(storage[0]);     // the groups that have the next kind of piece
  group_list longer(storage[1]);  // and those that have larger pieces
  const auto classify = [&](std::size_t group, std::size_t size) {
    const std::size_t length = after_first(group);
    due.add_if((length & size) != 0, group);
    longer.add_if(length >= 2 * size, group);
  };
  const auto start_group = [&](std::size_t group) {
    const std::size_t item = batch[group];
    classify(group, 1);
    start(group, item);
  };
  if (batch.has_empty) {
    for (std::size_t i = 0; i < batch.count; ++i) longer.add_if(batch[i] != batch[i + 1], i);
    for (const std::size_t group : longer.restart()) start_group(group);
  } else {
    for (std::size_t group = 0; group < batch.count; ++group) start_group(group);
  }

  const auto step_all_due = [&](auto size) {
    for (const std::size_t group : due.restart()) step(group, next_item(group, size), size);
  };
  step_all_due(constant<1>{});
  for (const std::size_t group : longer.restart()) classify(group, 2);
  step_all_due(constant<2>{});
  for (const std::size_t group : longer.restart()) classify(group, 4);
  step_all_due(constant<4>{});

  std::size_t done = 0;
  for (; done < 64 && longer.size() > 2; done += 8) {
    for (const std::size_t group : longer.restart()) {
      const std::size_t first = next_item(group, 8) + done;
      longer.add_if(after_first(group) >= done + 16, group);
      step(group, first, constant<8>{});
    }
  }
  for (const std::size_t group : longer) rest(group, next_item(group, 8) + done, batch[group + 1]);
}

/// An alternative for a batch that has `heads`. One loop starts every group, and a second calls
/// `step` for each remaining item, as a piece of 1.
template <class Start, class Step>
CUPOLA_INLINE void by_items(const uneven_batch batch, Start start, Step step) {
  CUPOLA_UNROLL(4)
  for (std::size_t group = 0; group < batch.count; ++group) start(group, batch[group]);
  const std::size_t last = batch[batch.count];
  // An item's group is its position, less the number of items up to it that begin no group.
  std::size_t skipped = batch[0];
  std::uint64_t inside = ~std::uint64_t{0} << batch[0] % 64;
  for (std::size_t at = batch[0] / 64 * 64; at < last; at += 64, inside = ~std::uint64_t{0}) {
    if (last - at < 64) inside &= (std::uint64_t{1} << (last - at)) - 1;
    for (std::uint64_t left = inside & ~batch.heads[at / 64]; left != 0; left &= left - 1) {
      const std::size_t item = at + CUPOLA_LOWEST_BIT(left);
      step(item - ++skipped, item, constant<1>{});
    }
  }
}

/// Goes through a batch that `is_mostly_short`, in the cheaper of those two ways.
template <class Start, class Step, class Rest>
CUPOLA_INLINE void without_branches(const uneven_batch& batch, Start start, Step step, Rest rest) {
  if (batch.is_dense()) {
    cpu::by_items(batch, start, step);
  } else {
    cpu::by_pieces(batch, start, step, rest);
  }
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
