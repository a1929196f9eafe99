#pragma once

// reduce_by_index and histogram: which method each column gets. One whose order does not matter is
// added up in shared memory, by private tables or after a partition. The others share one sort.

#include <cupola/detail/gpu/index/partition.cuh>
#include <cupola/detail/gpu/index/private_tables.cuh>
#include <cupola/detail/gpu/index/sorted.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// A column's cell in shared memory, or void if it needs the sort.
template <class Column>
constexpr auto cell_type() {
  using sum = typename Column::sum_type;
  using op = typename Column::op_type;
  constexpr bool has_numbers = !Column::has_rows && is_number<typename Column::value_type> &&
                               is_number<sum> && sizeof(sum) <= 8;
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
struct needs_sort : std::is_void<cell_t<Column>> {};

/// The launches for a column that has a cell.
template <class Groups, class Column>
class table_plan {
  using input =
      items<Groups, typename Column::values_type, typename Column::sum_type, cell_t<Column>>;
  using by_private_tables = private_plan<input, Column>;
  using by_partition = partition_plan<input, Column>;

 public:
  table_plan(const card& gpu, const Groups& groups) : gpu_(gpu), groups_(groups) {}

  static std::size_t most_bytes(const Groups& groups) {
    return (std::max)(by_private_tables::most_bytes(groups.size, groups.bins),
                      by_partition::most_bytes(groups.size, groups.bins));
  }

  std::size_t bytes(bool reports) const {
    return is_private() ? by_private_tables(gpu_, groups_.size, bins(), reports).bytes()
                        : by_partition(gpu_, groups_.size, bins()).bytes();
  }

  template <class CountOut>
  void enqueue(const workspace& memory, const Column& column, const CountOut& count_out) const {
    const input all{groups_.indices, column.values, groups_.binning};
    if (is_private()) {
      by_private_tables(gpu_, groups_.size, bins(), is_wanted<CountOut>)
          .enqueue(memory, all, column, 0, count_out);
    } else {
      by_partition(gpu_, groups_.size, bins()).enqueue(memory, all, column, count_out);
    }
    if (bins() != groups_.bins)
      by_private_tables(gpu_, 0, groups_.bins - bins(), false)
          .enqueue(memory, all, column, bins(), no_count{});
  }

 private:
  /// The bins that the indices can reach. Any beyond those are written by a second job, without
  /// items.
  std::size_t bins() const {
    using bin =
        decltype(std::declval<Groups&>().binning(std::declval<typename Groups::index_type>()));
    return sizeof(bin) == 4 ? (std::min)(groups_.bins, std::size_t{1} << 32) : groups_.bins;
  }

  bool is_private() const { return by_private_tables::suits(gpu_, groups_.size, bins()); }

  card gpu_;
  Groups groups_;
};

/// The sort and the tables take turns in the same memory. The first column reports the count.
template <class Groups, class Columns>
struct algorithm<index_reduction<Groups, Columns>> {
  using job_type = index_reduction<Groups, Columns>;

  static scratch_needs most_needs(const job_type& job) {
    return needs(job, UINT32_MAX, [&](const auto& column) {
      return plan_for<decltype(column)>::most_bytes(job.groups);
    });
  }

  template <class CountOut>
  static void enqueue(workspace& memory, const job_type& job, const CountOut& count_out) {
    const card gpu = card::current();
    memory.reserve(needs(job, gpu.by_index.most_narrow_sort, [&](const auto& column) {
      return plan_for<decltype(column)>(gpu, job.groups).bytes(is_wanted<CountOut>);
    }));
    if constexpr (sorts) sort_plan(job, gpu.by_index.most_narrow_sort).enqueue(memory, count_out);
    enqueue_tables(gpu, memory, job, count_out, std::make_index_sequence<Columns::size>{});
  }

 private:
  template <class Column>
  using plan_for = table_plan<Groups, std::decay_t<Column>>;
  using sorted_columns = decltype(gpu::columns_if<needs_sort>(std::declval<Columns>()));
  static constexpr bool sorts = sorted_columns::size != 0;

  static auto sort_plan(const job_type& job, std::size_t most_narrow) {
    return sorted_plan<Groups, sorted_columns>(job.groups, gpu::columns_if<needs_sort>(job.columns),
                                               most_narrow);
  }

  template <class TableBytes>
  static scratch_needs needs(const job_type& job, [[maybe_unused]] std::size_t most_narrow,
                             TableBytes table_bytes) {
    scratch_needs most;
    if constexpr (sorts) most = sort_plan(job, most_narrow).needs();
    detail::for_each(job.columns, [&](const auto& column) {
      if constexpr (!needs_sort<std::decay_t<decltype(column)>>::value)
        most.plain = (std::max)(most.plain, table_bytes(column));
    });
    return most;
  }

  template <class CountOut, std::size_t... Index>
  static void enqueue_tables(const card& gpu, const workspace& memory, const job_type& job,
                             const CountOut& count_out, std::index_sequence<Index...> /*indices*/) {
    const auto enqueue_one = [&](const auto& column, auto reports) {
      if constexpr (!needs_sort<std::decay_t<decltype(column)>>::value) {
        const plan_for<decltype(column)> plan(gpu, job.groups);
        if constexpr (decltype(reports)::value) {
          plan.enqueue(memory, column, count_out);
        } else {
          plan.enqueue(memory, column, no_count{});
        }
      }
    };
    (enqueue_one(detail::get<Index>(job.columns), std::bool_constant < !sorts && Index == 0 > {}),
     ...);
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
