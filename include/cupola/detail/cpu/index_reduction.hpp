#pragma once

// reduce_by_index and histogram on the CPU. The items are cut into slices, which each have a table,
// and a bin's result joins its sums in the order of the slices. Large tables allow few slices. Then
// several threads go through each slice, and each adds the items of only its own share of the bins.
//
// Only the slices affect how sums are rounded, so where that matters their number never depends on
// the threads.

#include <cupola/detail/common/index_jobs.hpp>
#include <cupola/detail/cpu/output.hpp>
#include <cupola/detail/cpu/output_table.hpp>
#include <cupola/detail/cpu/private_tables.hpp>
#include <cupola/detail/cpu/seq.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

/// Whether a column's results are the same however its values are grouped.
template <class Column, class Sum = typename Column::sum_type>
inline constexpr bool is_exact =
    is_integer<Sum> || (is_number<Sum> && is_extremum<typename Column::op_type>);

/// How a job is cut up.
struct index_plan {
  std::size_t bin_bytes = 0;  ///< in a private table, over all columns
  std::size_t slices = 1;
  std::size_t shares = 1;

  template <class Groups, class... Column>
  index_plan(const Groups& groups, const tuple<Column...>& columns, std::size_t threads) {
    detail::for_each(columns, [&](const auto& column) {
      bin_bytes += sizeof(typename private_tables<std::decay_t<decltype(column)>>::cell) *
                   static_cast<std::size_t>(cpu::shape_of(column).width);
    });
    // Each table must get enough items to repay clearing and joining it. That takes more if `seq`
    // has to use the same slices.
    constexpr bool exact = (is_exact<Column> && ...);
    const std::size_t table_bytes = groups.bins * bin_bytes;
    const std::size_t work = groups.size * bin_bytes;
    const std::size_t least_work = (exact ? 4 : 64) * table_bytes + 16 * 1024;
    const std::size_t most = !exact ? 64 : threads > 1 ? 4 * threads : 1;
    const auto can_have = [&](std::size_t count) {
      return count <= most && count * least_work <= work && count * table_bytes <= table_budget;
    };
    while (can_have(2 * slices)) slices *= 2;
    // Neither a count nor the error of a sum in `double` may grow too large.
    while (groups.size / slices >= std::size_t{1} << 31) slices *= 2;
    if (work >= 1024 * 1024 && groups.bins > 1)
      shares = (std::max)(threads / slices, std::size_t{1});
  }

  /// More would not stay in the cache, and would come from the system anew on each call.
  static constexpr std::size_t table_budget = 16 * 1024 * 1024;
};

/// Part `i` of `count` nearly equal parts of `[0, size)`.
inline range part_of(std::size_t size, std::size_t i, std::size_t count) {
  const auto start = [&](std::size_t at) { return size / count * at + size % count * at / count; };
  return {start(i), start(i + 1)};
}

/// The bins of one thread. They come in blocks that fill whole cache lines, so that no other thread
/// writes to those, and a hash deals out the blocks, so that a busy region is spread over all.
class bin_share {
 public:
  /// The first two bins lie at `first` and `second`.
  template <class Cell>
  bin_share(std::size_t share, std::size_t shares, const Cell* first, const Cell* second) {
    const range hashes = cpu::part_of(std::size_t{1} << 32, share, shares);
    least_ = static_cast<std::uint32_t>(hashes.first);
    span_ = static_cast<std::uint32_t>(hashes.size() - 1);
    const std::size_t bytes = sizeof(Cell) * (second > first ? std::size_t(second - first) : 1);
    std::uint32_t block = 1;
    while (block * bytes < 256) block *= 2;
    block_mask_ = ~(block - 1);
    phase_ = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(first) / bytes);
    factor_ = 0x9e3779b9U / block | 1;
  }

  bool has(std::size_t bin) const {
    return ((static_cast<std::uint32_t>(bin) + phase_) & block_mask_) * factor_ - least_ <= span_;
  }

 private:
  std::uint32_t phase_;
  std::uint32_t block_mask_;
  std::uint32_t factor_;
  std::uint32_t least_;
  std::uint32_t span_;
};

template <template <class> class Table, class Groups, class... Column>
class index_reducer {
 public:
  template <std::size_t... Index>
  index_reducer(const Groups& groups, const tuple<Column...>& columns, const index_plan& plan,
                std::index_sequence<Index...> /*indices*/)
      : groups_(groups),
        plan_(plan),
        tables_{{{Table<Column>(detail::get<Index>(columns),
                                {groups.size, groups.bins, plan.slices})}...}} {}

  template <class Driver>
  std::size_t run() const {
    std::vector<std::size_t> left_out(plan_.slices * plan_.shares);
    const std::size_t table_bytes = plan_.slices * groups_.bins * plan_.bin_bytes;
    const std::size_t pieces = (std::min)(table_bytes / (128 * 1024) + 1, groups_.bins);

    Driver::for_each(pieces, table_bytes, [&](std::size_t piece) {
      const range bins = cpu::part_of(groups_.bins, piece, pieces);
      for (std::size_t slice = 0; slice < plan_.slices; ++slice) {
        detail::for_each(tables_, [&](const auto& table) { table.clear(slice, bins); });
      }
    });
    Driver::for_each(left_out.size(), groups_.size * plan_.bin_bytes, [&](std::size_t task) {
      left_out[task] =
          add(task / plan_.shares, task % plan_.shares, std::index_sequence_for<Column...>{});
    });
    const std::size_t writers = (writes_to_proxy<Column> || ...) ? 1 : pieces;
    Driver::for_each(writers, table_bytes, [&](std::size_t piece) {
      const range bins = cpu::part_of(groups_.bins, piece, writers);
      detail::for_each(tables_, [&](const auto& table) { table.write(bins); });
    });

    std::size_t total = 0;
    for (const std::size_t count : left_out) total += count;
    return total;
  }

 private:
  static std::size_t bin_of(const Groups& groups, std::size_t item) {
    using index = typename Groups::index_type;
    return groups.binning(static_cast<index>(*detail::advanced(groups.indices, item)));
  }

  /// Adds a share of a slice, and returns how many of its items are left out.
  template <std::size_t... Index>
  CUPOLA_NOINLINE std::size_t add(std::size_t slice, std::size_t share,
                                  std::index_sequence<Index...> /*indices*/) const {
    // These are copies, or the compiler would have to assume that each write might change them.
    const Groups groups = groups_;
    auto adders = detail::make_tuple(detail::get<Index>(tables_).adder(slice)...);
    std::size_t left_out = 0;
    const auto add_item = [&](std::size_t item) {
      if (const std::size_t bin = bin_of(groups, item); bin < groups.bins) {
        (detail::get<Index>(adders)(bin, item), ...);
      } else {
        ++left_out;
      }
    };

    const bool misses_cache = groups.bins * plan_.bin_bytes > index_plan::table_budget;
    const auto add_items = [&](range places, auto item_at) {
      constexpr std::size_t ahead = 32;
      std::size_t i = places.first;
      for (; misses_cache && i + ahead < places.last; ++i) {
        const std::size_t soon = bin_of(groups, item_at(i + ahead));
        if (soon < groups.bins) (detail::get<Index>(tables_).prefetch(slice, soon), ...);
        add_item(item_at(i));
      }
      CUPOLA_UNROLL(4)
      for (; i < places.last; ++i) add_item(item_at(i));
    };

    const range items = cpu::part_of(groups.size, slice, plan_.slices);
    if (plan_.shares == 1) {
      add_items(items, [](std::size_t i) { return i; });
      return left_out;
    }

    // A branch on whether an item is this thread's would be mispredicted, so they are listed first.
    const auto& table = detail::get<0>(tables_);
    const bin_share mine(share, plan_.shares, table.address(slice, 0), table.address(slice, 1));
    constexpr std::size_t batch = 4096;
    std::uint16_t listed[batch];
    for (std::size_t first = items.first; first < items.last; first += batch) {
      const std::size_t size = (std::min)(batch, items.last - first);
      std::size_t count = 0;
      CUPOLA_UNROLL(4)
      for (std::size_t i = 0; i < size; ++i) {
        listed[count] = static_cast<std::uint16_t>(i);
        count += mine.has(bin_of(groups, first + i)) ? 1U : 0U;
      }
      add_items({0, count}, [&](std::size_t i) { return first + listed[i]; });
    }
    return left_out;
  }

  Groups groups_;
  index_plan plan_;
  tuple<Table<Column>...> tables_;
};

/// Returns how many items were left out.
template <class Where, class Groups, class... Column>
std::size_t run(Where /*where*/, const index_reduction<Groups, tuple<Column...>>& job) {
  const index_plan plan(job.groups, job.columns, driver<Where>::threads());
  const std::index_sequence_for<Column...> each;
  if constexpr ((output_table<Column>::is_possible && ...)) {
    if (plan.slices == 1) {
      return index_reducer<table_in_output, Groups, Column...>(job.groups, job.columns, plan, each)
          .template run<driver<Where>>();
    }
  }
  return index_reducer<private_tables, Groups, Column...>(job.groups, job.columns, plan, each)
      .template run<driver<Where>>();
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
