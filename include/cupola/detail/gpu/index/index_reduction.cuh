#pragma once

// reduce_by_index and histogram: which method each column gets. One whose order does not matter is
// added up in shared memory, by private tables or after a partition. So are narrow rows, element by
// element. The others share one sort.

#include <cupola/detail/gpu/index/partition.cuh>
#include <cupola/detail/gpu/index/private_tables.cuh>
#include <cupola/detail/gpu/index/row_elements.cuh>
#include <cupola/detail/gpu/index/sorted.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// The cell in shared memory for a column's values, or void if their order matters.
template <class Column>
constexpr auto cell_type() {
  using sum = typename Column::sum_type;
  using op = typename Column::op_type;
  constexpr bool has_numbers =
      is_number<typename Column::value_type> && is_number<sum> && sizeof(sum) <= 8;
  // An empty cell of a minimum or maximum cannot be told from one that holds the extreme value of
  // the sum's type. With `from_output` and an output of another type that matters, so such columns
  // are sorted.
  constexpr bool hides_empties = Column::reads_output && is_integer<sum> &&
                                 !std::is_same_v<sum, value_t<typename Column::out_type>>;
  if constexpr (Column::counts) {
    return type_is<count_cell>{};
  } else if constexpr (has_numbers && is_plus<op> && wraps<sum>) {
    return type_is<integer_sum_cell<sum>>{};
  } else if constexpr (has_numbers && is_plus<op> &&
                       (std::is_same_v<sum, float> || std::is_same_v<sum, double>)) {
    return type_is<float_cell<sum>>{};
  } else if constexpr (has_numbers && is_extremum<op> && !hides_empties) {
    return type_is<extremum_cell<sum, is_known_as<op, minimum>>>{};
  } else {
    return type_is<void>{};
  }
}

template <class Column>
using cell_t = typename decltype(gpu::cell_type<Column>())::type;

template <class Column>
struct may_need_sort : std::bool_constant<Column::has_rows || std::is_void_v<cell_t<Column>>> {};

/// The launches for a column that has a cell.
template <class Groups, class Column>
class table_plan {
  using input =
      items<Groups, typename Column::values_type, typename Column::sum_type, cell_t<Column>>;
  using by_private_tables = private_plan<input, Column>;
  using by_partition = partition_plan<input, Column>;

 public:
  /// For rows the items are elements, so the number that are left out is divided by `row_width`.
  table_plan(const Groups& groups, const Column& column, unsigned row_width = 1)
      : groups_(groups), column_(column), row_width_(row_width) {}

  std::size_t most_bytes() const {
    return (std::max)(by_private_tables::most_bytes(groups_.size, groups_.bins),
                      by_partition::most_bytes(groups_.size, groups_.bins));
  }

  std::size_t bytes(const card& gpu, bool reports) const {
    return is_private(gpu) ? by_private_tables(gpu, groups_.size, bins(), reports).bytes()
                           : by_partition(gpu, groups_.size, bins()).bytes();
  }

  template <class CountOut>
  void enqueue(const card& gpu, const workspace& memory, const CountOut& count_out) const {
    const input all{groups_.indices, column_.values, groups_.binning};
    const left_out<CountOut> report{count_out, groups_.size, row_width_};
    if (is_private(gpu)) {
      by_private_tables(gpu, groups_.size, bins(), is_wanted<CountOut>)
          .enqueue(memory, all, column_, 0, report);
    } else {
      by_partition(gpu, groups_.size, bins()).enqueue(memory, all, column_, report);
    }
    if (bins() != groups_.bins)
      by_private_tables(gpu, 0, groups_.bins - bins(), false)
          .enqueue(memory, all, column_, bins(), left_out<no_count>{});
  }

 private:
  /// The bins that the indices can reach. Any beyond those are written by a second job, without
  /// items.
  std::size_t bins() const {
    using bin =
        decltype(std::declval<Groups&>().binning(std::declval<typename Groups::index_type>()));
    return sizeof(bin) == 4 ? (std::min)(groups_.bins, std::size_t{1} << 32) : groups_.bins;
  }

  bool is_private(const card& gpu) const {
    return by_private_tables::suits(gpu, groups_.size, bins());
  }

  Groups groups_;
  Column column_;
  unsigned row_width_;
};

/// Whether a column has rows that are better sorted than added up element by element.
template <class Column>
bool has_wide_rows([[maybe_unused]] const Column& column, [[maybe_unused]] std::size_t bins,
                   [[maybe_unused]] const index_tuning& tuned) {
  if constexpr (Column::has_rows) {
    const auto width = static_cast<std::size_t>(column.shape.width);
    return width == 0 || width > tuned.widest_unsorted_rows ||
           bins > tuned.largest_unsorted_output / width;
  } else {
    return false;
  }
}

/// The sort and the tables take turns in the same memory. The first of them reports the count.
template <class Groups, class... Column>
struct algorithm<index_reduction<Groups, tuple<Column...>>> {
  using job_type = index_reduction<Groups, tuple<Column...>>;

  static scratch_needs most_needs(const job_type& job) {
    return needs(job, index_tuning{}, [](const auto& plan) { return plan.most_bytes(); });
  }

  template <class CountOut>
  static void enqueue(workspace& memory, const job_type& job, const CountOut& count_out) {
    const card gpu = card::current();
    memory.reserve(needs(job, gpu.by_index,
                         [&](const auto& plan) { return plan.bytes(gpu, is_wanted<CountOut>); }));
    bool has_reported = false;
    const auto by_sort = [&](const auto& plan) {
      plan.enqueue(memory, count_out);
      has_reported = true;
    };
    for_each_plan(job, gpu.by_index, by_sort, [&](const auto& plan) {
      std::exchange(has_reported, true) ? plan.enqueue(gpu, memory, no_count{})
                                        : plan.enqueue(gpu, memory, count_out);
    });
  }

 private:
  /// Calls `by_sort(plan)` if any column needs the sort, which then serves all the rows, and
  /// `by_table(plan)` for each other column.
  template <class BySort, class ByTable>
  static void for_each_plan(const job_type& job, const index_tuning& tuned,
                            [[maybe_unused]] BySort by_sort, [[maybe_unused]] ByTable by_table) {
    constexpr bool order_matters = (... || std::is_void_v<cell_t<Column>>);
    bool sorts = order_matters;
    detail::for_each(job.columns, [&](const auto& column) {
      sorts |= gpu::has_wide_rows(column, job.groups.bins, tuned);
    });
    if constexpr ((... || may_need_sort<Column>::value)) {
      const auto sorted = gpu::columns_if<may_need_sort>(job.columns);
      if (sorts) by_sort(sorted_plan(job.groups, sorted, tuned.most_narrow_sort));
    }
    detail::for_each(job.columns, [&](const auto& column) {
      if constexpr (!may_need_sort<std::decay_t<decltype(column)>>::value) {
        by_table(table_plan(job.groups, column));
      } else if constexpr (!order_matters) {
        const auto width = static_cast<unsigned>(column.shape.width);
        if (sorts) return;
        by_table(table_plan(gpu::groups_of_elements(job.groups, width),
                            gpu::elements_of_column(column, width), width));
      }
    });
  }

  template <class TableBytes>
  static scratch_needs needs(const job_type& job, const index_tuning& tuned, TableBytes bytes_for) {
    scratch_needs most;
    for_each_plan(
        job, tuned, [&](const auto& plan) { most = plan.needs(); },
        [&](const auto& plan) { most.plain = (std::max)(most.plain, bytes_for(plan)); });
    return most;
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
