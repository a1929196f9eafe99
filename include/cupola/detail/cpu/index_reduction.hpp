#pragma once

// reduce_by_index and histogram on the CPU: clear the tables, add the items, and write the results.
// Everything is allocated before the first of these steps.

#include <cupola/detail/common/index_jobs.hpp>
#include <cupola/detail/cpu/index_plan.hpp>
#include <cupola/detail/cpu/output.hpp>
#include <cupola/detail/cpu/private_tables.hpp>
#include <cupola/detail/cpu/seq.hpp>
#include <cupola/detail/cpu/spilling_table.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Column>
using table_in_output =
    std::conditional_t<needs_doubles<Column>, spilling_table<Column>, output_table<Column>>;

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
    const std::size_t parts = (std::min)(table_bytes / (128 * 1024) + 1, groups_.bins);

    Driver::for_each(parts, table_bytes, [&](std::size_t part) {
      const range bins = cpu::part_of(groups_.bins, part, parts);
      for (std::size_t slice = 0; slice < plan_.slices; ++slice) {
        detail::for_each(tables_, [&](const auto& table) { table.clear(slice, bins); });
      }
    });
    Driver::for_each(left_out.size(), groups_.size * plan_.bin_bytes, [&](std::size_t task) {
      left_out[task] =
          add(task / plan_.shares, task % plan_.shares, std::index_sequence_for<Column...>{});
    });
    const std::size_t writers = (writes_to_proxy<Column> || ...) ? 1 : parts;
    Driver::for_each(writers, table_bytes, [&](std::size_t part) {
      const range bins = cpu::part_of(groups_.bins, part, writers);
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
    // Work on local copies, or the compiler would have to reload them after each write to a table.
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
    const auto add_items = [&](range steps, auto item_at) {
      constexpr std::size_t ahead = 32;
      std::size_t i = steps.first;
      for (; misses_cache && i + ahead < steps.last; ++i) {
        const std::size_t later_bin = bin_of(groups, item_at(i + ahead));
        if (later_bin < groups.bins) (detail::get<Index>(tables_).prefetch(slice, later_bin), ...);
        add_item(item_at(i));
      }
      CUPOLA_UNROLL(4)
      for (; i < steps.last; ++i) add_item(item_at(i));
    };

    const range items = cpu::part_of(groups.size, slice, plan_.slices);
    if (plan_.shares == 1) {
      add_items(items, [](std::size_t i) { return i; });
      return left_out;
    }

    // A branch on whether each item belongs to this thread would be mispredicted. So a loop without
    // branches first lists the items that do.
    const auto& table = detail::get<0>(tables_);
    const bin_share mine(share, plan_.shares, table.address(slice, 0), table.address(slice, 1));
    constexpr std::size_t list_size = 4096;
    std::uint16_t listed[list_size];
    for (std::size_t first = items.first; first < items.last; first += list_size) {
      const std::size_t size = (std::min)(list_size, items.last - first);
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
