#pragma once

// The runs of equal keys in a chunk, in the form that the inner loops take.

#include <cupola/detail/cpu/batches.hpp>
#include <cupola/detail/cpu/chunks.hpp>
#include <cupola/detail/cpu/fold.hpp>
#include <cupola/detail/cpu/heads.hpp>
#include <cupola/detail/cpu/lanes.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// For each pattern of heads among eight items, their positions and their number.
struct head_lists {
  alignas(16) std::uint16_t positions[256][8] = {};
  std::uint8_t counts[256] = {};

  constexpr head_lists() {
    for (unsigned pattern = 0; pattern < 256; ++pattern) {
      for (std::uint16_t item = 0; item < 8; ++item) {
        if ((pattern >> item & 1) != 0) positions[pattern][counts[pattern]++] = item;
      }
    }
  }
};

/// The heads of up to 64 blocks. A window of this size makes the loops long, while its keys and
/// values still fit in L1.
struct window {
  static constexpr std::size_t capacity = 64 * block_size;

  block_heads blocks[64];
  std::uint64_t occupied;  ///< bit `i` says that block `i` has heads

  // These functions need the window to have a head.

  std::size_t first_head() const {
    const std::size_t block = CUPOLA_LOWEST_BIT(occupied);
    return block * block_size + CUPOLA_LOWEST_BIT(blocks[block]);
  }

  std::size_t last_head() const {
    const std::size_t block = CUPOLA_HIGHEST_BIT(occupied);
    return block * block_size + CUPOLA_HIGHEST_BIT(blocks[block]);
  }

  /// The length of the runs, if the heads are evenly spaced, or else 0. It recognizes only spacings
  /// that put two heads in the first occupied block.
  std::size_t common_length() const {
    const std::size_t first = CUPOLA_LOWEST_BIT(occupied);
    const block_heads later = blocks[first] & (blocks[first] - 1);
    if (later == 0) return 0;
    const unsigned length = CUPOLA_LOWEST_BIT(later) - CUPOLA_LOWEST_BIT(blocks[first]);
    // Every head but the first must have another exactly `length` items before it.
    if ((later & ~(blocks[first] << length)) != 0) return 0;
    for (std::size_t i = first + 1; i <= CUPOLA_HIGHEST_BIT(occupied); ++i) {
      if ((blocks[i] & ~(blocks[i] << length | blocks[i - 1] >> (64 - length))) != 0) return 0;
    }
    return length;
  }

  /// Lists the heads, and returns how many there are. It may write up to eight entries beyond them.
  std::size_t list_heads(std::uint16_t* heads) const {
    static constexpr head_lists lists;
    using vector = vector_t<std::uint16_t>;
    std::size_t count = 0;
    for (std::uint64_t left = occupied; left != 0; left &= left - 1) {
      const std::size_t block = CUPOLA_LOWEST_BIT(left);
      block_heads bits = blocks[block];
      vector first = vector{} + static_cast<std::uint16_t>(block * block_size);
      CUPOLA_UNROLL(8)
      for (std::size_t i = 0; i < block_size; i += 8, bits >>= 8, first += 8) {
        const vector found = first + cpu::load_bits<vector>(lists.positions[bits & 0xff]);
        std::memcpy(heads + count, &found, sizeof found);
        count += lists.counts[bits & 0xff];
      }
    }
    return count;
  }
};

/// Finds the heads of a chunk of a job, and keeps them.
template <class Job>
class chunk_runs {
 public:
  chunk_runs(Job& job, range items) : job_(job), items_(items) {}

  /// The number of runs that begin in the chunk.
  std::size_t count() {
    std::size_t heads = items_.first == 0 ? 1 : 0;
    for (std::size_t at = items_.first; at < items_.last; at += window::capacity) {
      const window& part = window_at(at);
      for (std::uint64_t left = part.occupied; left != 0; left &= left - 1) {
        heads += cpu::count_heads(part.blocks[CUPOLA_LOWEST_BIT(left)]);
      }
    }
    return heads;
  }

  /// Goes through the chunk in order, and calls:
  ///
  ///   add(items)      with items that belong to the open run, perhaps none;
  ///   end_run()       when that run is over;
  ///   whole(batch)    with runs that lie wholly in a window;
  ///   begin_run(at)   at the head of a run that becomes the open one.
  ///
  /// If `Marked`, a `marked_batch` replaces uneven ones, which saves listing the heads.
  template <bool Marked = false, class Add, class EndRun, class Whole, class BeginRun>
  void visit(Add add, EndRun end_run, Whole whole, BeginRun begin_run) {
    std::size_t open = items_.first;  // the first item that is not visited yet
    if (open == 0) begin_run(0);
    for (std::size_t at = items_.first; at < items_.last; at += window::capacity) {
      const window& part = window_at(at);
      const std::size_t end = (std::min)(at + window::capacity, items_.last);
      if (part.occupied == 0) {
        add(range{std::exchange(open, end), end});
        continue;
      }
      const range heads{at + part.first_head(), at + part.last_head()};
      add(range{open, heads.first});
      end_run();
      if (const std::size_t length = part.common_length()) {
        whole(even_batch<>{heads.first, heads.size() / length, length});
      } else if constexpr (Marked) {
        whole(marked_batch{at, {heads.first - at, heads.last - at}, part.blocks});
      } else {
        std::uint16_t bounds[window::capacity + 8];
        const std::size_t runs = part.list_heads(bounds) - 1;
        for (std::size_t i = 0; i < runs; i += uneven_batch::capacity) {
          whole(uneven_batch{at, (std::min)(runs - i, uneven_batch::capacity), bounds + i, false,
                             part.blocks});
        }
      }
      begin_run(open = heads.last);
    }
    if (open != items_.last) add(range{open, items_.last});
  }

 private:
  using keys_type = typename decltype(Job::groups)::keys_type;
  using equal_type = typename decltype(Job::groups)::equal_type;

  /// A window's heads are found on first use, so that its keys are still in the cache when they are
  /// copied to the output.
  const window& window_at(std::size_t first) {
    const std::size_t index = (first - items_.first) / window::capacity;
    if (index == found_) {
      find(windows_[found_++], {first, (std::min)(first + window::capacity, items_.last)});
    }
    return windows_[index];
  }

  CUPOLA_NOINLINE void find(window& part, const range items) {
    const keys_type keys = job_.groups.keys;
    std::uint64_t occupied = 0;
    block_heads heads = 1;
    for (std::size_t block = 0, at = items.first; at < items.last; ++block, at += block_size) {
      const std::size_t size = (std::min)(items.last - at, block_size);
      if (at == 0 || size < block_size) {
        heads = cpu::find_heads_at_edge(keys, {at, at + size}, items_.last, job_.groups.equal);
      } else {
        const keys_type first = detail::advanced(keys, at);
        if ((heads & (heads - 1)) != 0) prefetch_values({at, at + block_size});
        const bool skips = heads == 0 && surely_continues(first);
        heads = skips ? 0 : cpu::find_heads(first, job_.groups.equal);
      }
      part.blocks[block] = heads;
      occupied |= std::uint64_t{heads != 0} << block;
    }
    part.occupied = occupied;
  }

  /// Columns that do not add in lanes visit short runs out of order, which the hardware prefetcher
  /// cannot follow. Prefetching their values here overlaps the wait with the comparisons of keys.
  CUPOLA_INLINE void prefetch_values(range items) const {
    detail::for_each(job_.columns, [items](const auto& column) {
      using type = std::decay_t<decltype(column)>;
      if (!type::has_rows && !column_adds_in_lanes<type>) cpu::prefetch(column.values, items);
    });
  }

  /// Tests quickly that a block has no heads, or returns false if the keys have no quick test.
  /// `memcmp` uses the widest vectors that the CPU has. Other comparisons of wide keys are seldom
  /// vectorized, so for them a well-predicted branch is cheaper than collecting flags.
  bool surely_continues([[maybe_unused]] const keys_type& first) {
    if constexpr (compares_bytes<equal_type, keys_type>) {
      return std::memcmp(first - 1, first, block_size * sizeof *first) == 0;
    } else if constexpr (std::is_arithmetic_v<value_t<keys_type>> &&
                         sizeof(value_t<keys_type>) >= 8) {
      CUPOLA_UNROLL(8)
      for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{block_size}; ++i) {
        if (cpu::begins_run(first, i, job_.groups.equal)) return false;
      }
      return true;
    } else {
      return false;
    }
  }

  Job& job_;
  range items_;
  std::size_t found_ = 0;
  window windows_[largest_chunk / window::capacity];
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
