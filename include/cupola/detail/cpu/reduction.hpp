#pragma once

// What reduce_by_key and segmented_reduce share: summing every column over the groups of a chunk,
// and joining the chunks.

#include <cupola/detail/common/tuple.hpp>
#include <cupola/detail/cpu/output.hpp>
#include <cupola/detail/cpu/row_sum.hpp>
#include <cupola/detail/cpu/scalar_sum.hpp>
#include <cupola/detail/cpu/seq.hpp>

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Column>
using partial_sum = std::conditional_t<Column::has_rows, row_sum<Column>, scalar_sum<Column>>;

/// For each column, the sum of the group that goes on into the next chunk.
template <class Columns>
struct carry;
template <class... Column>
struct carry<tuple<Column...>> {
  tuple<partial_sum<Column>...> sums{};

  void write(tuple<Column...>& columns, std::size_t group) {
    detail::for_each_of(
        [&](auto& column, auto& sum) {
          output<std::decay_t<decltype(column)>, false> out;
          sum.write(column, out, group);
        },
        columns, sums);
  }
};

template <class Columns>
inline constexpr bool any_proxy = false;
template <class... Column>
inline constexpr bool any_proxy<tuple<Column...>> = (writes_to_proxy<Column> || ...);

/// A chunk's part in a reduction. It writes the groups that lie wholly in the chunk, and keeps the
/// sums of those that may reach beyond it.
template <class Columns, bool Shared>
class chunk_sums;
template <class... Column, bool Shared>
class chunk_sums<tuple<Column...>, Shared> {
  using columns_type = tuple<Column...>;

 public:
  /// Adds items to the open group, the one that has not ended yet. Items up to `limit` may be read.
  void add(columns_type& columns, range items, std::size_t limit) {
    if (items.size() == 0) return;
    for_each_part(columns, [&](auto& column, auto& part) { part.tail.add(column, items, limit); });
  }

  /// Ends the open group, whose index is `group`. The first group to end may have begun in an
  /// earlier chunk, so its sums are kept for `join`.
  void end_group(columns_type& columns, std::size_t group) {
    const bool is_first = !std::exchange(ends_a_group_, true);
    if (is_first) first_group_ = group;
    for_each_part(columns, [&](auto& column, auto& part) {
      if (is_first) {
        part.lead = std::exchange(part.tail, {});
      } else {
        part.tail.write(column, part.out, group);
      }
    });
  }

  /// Writes whole groups, from number `group` on. Items up to `limit` may be read.
  template <class Batch>
  void reduce(columns_type& columns, std::size_t group, const Batch& batch, std::size_t limit) {
    const void* ordinary = nullptr;
    if constexpr (can_fuse && std::is_same_v<Batch, uneven_batch>) {
      if (fuse(std::index_sequence_for<Column...>{}, columns, group, batch, limit, ordinary))
        return;
    }
    for_each_part(columns, [&](auto& column, auto& part) {
      part.tail.reduce(column, part.out, group, batch, limit, ordinary);
    });
  }

  /// Joins the chunk to its predecessors.
  void join(columns_type& columns, carry<columns_type>& open) {
    detail::for_each_of(
        [](auto& column, auto& part, auto& sum) {
          part.out.flush(column);
          sum.add(column, std::move(part.lead));
        },
        columns, parts_, open.sums);
    if (ends_a_group_) open.write(columns, first_group_);
    detail::for_each_of(
        [](auto& column, auto& part, auto& sum) { sum.add(column, std::move(part.tail)); }, columns,
        parts_, open.sums);
  }

  std::size_t heap_bytes() const {
    std::size_t bytes = 0;
    detail::for_each(parts_, [&](const auto& part) {
      bytes += part.lead.heap_bytes() + part.tail.heap_bytes() + part.out.heap_bytes();
    });
    return bytes;
  }

 private:
  template <class Of>
  struct column_part {
    partial_sum<Of> lead;  ///< the chunk's share of the first group that ends in it
    partial_sum<Of> tail;  ///< its share of the open group
    output<Of, Shared> out;
  };

  /// Whether the columns can share one pass. Their sums for a whole batch are on the stack, hence
  /// the limit on their size.
  static constexpr bool can_fuse =
      sizeof...(Column) > 1 &&
      ((!Column::has_rows && is_light<typename Column::sum_type>) && ...) &&
      (sizeof(typename Column::sum_type) + ...) <= 32;

  /// If the batch suits pieces in every column, does all the columns in one pass and returns true.
  template <std::size_t... Index>
  CUPOLA_NOINLINE bool fuse(std::index_sequence<Index...> /*indices*/, columns_type& columns,
                            std::size_t group, const uneven_batch& batch, std::size_t limit,
                            const void*& ordinary) {
    const auto reduce_all = [&](auto&&... plain) {
      cpu::reduce_by_pieces(
          batch,
          batch_reducer(plain, detail::get<Index>(parts_).out, group, limit).sums_for(batch)...);
    };
    const bool fuses =
        cpu::suits_pieces(batch, true) &&
        (cpu::allows_plain_form(detail::get<Index>(columns), batch, ordinary) && ...);
    if (fuses) reduce_all(cpu::in_plain_form(detail::get<Index>(columns))...);
    return fuses;
  }

  template <class Visit>
  void for_each_part(columns_type& columns, Visit visit) {
    detail::for_each_of(visit, columns, parts_);
  }

  tuple<column_part<Column>...> parts_{};
  std::size_t first_group_ = 0;
  bool ends_a_group_ = false;
};

/// Narrows a column of rows to a strip: the same `elements` of each row.
template <class Column>
void narrow_to_strip(Column& column, range elements) {
  column.values = detail::advanced(column.values, elements.first);
  column.out = detail::advanced(column.out, elements.first);
  column.shape.width = static_cast<std::ptrdiff_t>(elements.size());
}

/// Runs a reduction of `columns`. A few wide rows make too few chunks for all the threads, so each
/// thread then takes a strip of the width instead. A strip is cut into the same chunks as the
/// whole, so the results have the same bits.
template <class Where, class Reducer, class Column, class... Others>
auto run_by_chunks_or_strips(Reducer whole, const tuple<Column, Others...>& columns) {
  if constexpr (Column::has_rows && sizeof...(Others) == 0 && !writes_to_proxy<Column>) {
    const std::size_t width = cpu::width_of(detail::get<0>(columns));
    const std::size_t bytes = whole.chunks().input_bytes();
    // A strip should have at least 1 KiB of each row, and 64 KiB in all. Even so it is slower than
    // a chunk of its size, so strips are used only if they keep twice as many threads busy.
    const std::size_t most = (std::min)({width, width * sizeof(typename Column::value_type) / 1024,
                                         bytes / (64 * 1024)});
    const std::size_t strips = most < 2 ? 0 : (std::min)(most, driver<Where>::threads());
    if (strips != 0 && strips >= 2 * whole.chunks().count()) {
      decltype(whole.finish()) result{};
      driver<Where>::for_each(strips, bytes, [&](std::size_t i) {
        const auto same = driver<seq_t>::run(whole.strip(cpu::part_of(width, i, strips)));
        if (i == 0) result = same;
      });
      return result;
    }
  }
  return driver<Where>::run(std::move(whole));
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
