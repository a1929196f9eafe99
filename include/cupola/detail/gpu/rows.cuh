#pragma once

// The kernels for a column of rows. In the first, each block sums a band of consecutive rows. The
// second joins the groups that cross from band to band. A job's other columns, its keys and its
// count are left to the kernels for scalars.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/gpu/launch.cuh>
#include <cupola/detail/gpu/row_groups.cuh>
#include <cupola/detail/gpu/row_sums.cuh>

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

/// Has a block for each slice of each band.
template <class Groups, class Column>
struct walk_bands {
  using sums_type = row_sums<Column>;
  using values = raw_array<typename Column::value_type, sums_type::width>;
  static constexpr int threads = sums_type::threads;
  static constexpr int resident = (std::min)(row_blocks, tuning_for(CUPOLA_SM).resident_tiles());

  Groups groups;
  Column column;
  row_layout layout;
  unsigned bands;
  row_chunks chunks;
  typename sums_type::ends* band_ends;

  CUPOLA_DEVICE void operator()() {
    row_cursor<Groups> cursor(groups, layout, chunks);
    sums_type sums(column, layout);
    if (layout.has_work()) {
      cursor.close(cursor.first, false, sums);
      std::uint64_t row = cursor.first;
      constexpr int batch = sizeof(values) <= 16 ? row_batch : 1;
#pragma unroll 1
      for (; row + batch <= cursor.last; row += batch) {
        add_rows<batch>(cursor, row, sums);
        if (row % sums_type::longest_stretch < batch) sums.settle();
      }
#pragma unroll 1
      for (; row < cursor.last; ++row) add_rows<1>(cursor, row, sums);
    }
    sums.finish(bands > 1 ? band_ends + layout.band() * layout.vectors + layout.vector() : nullptr);
  }

 private:
  template <int Count>
  static CUPOLA_DEVICE void add_rows(row_cursor<Groups>& cursor, std::uint64_t row,
                                     sums_type& sums) {
    values loaded[Count];
    sums.load(loaded, [&](int i) { return cursor.source(row + static_cast<unsigned>(i)); });
    const unsigned ends = cursor.template ends_among<Count>(row);
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      sums.add(loaded[i]);
      cursor.close(row + static_cast<unsigned>(i + 1), (ends >> i & 1) != 0, sums);
    }
  }
};

/// Sums the bands' `ends` as if they were rows, and writes the first group that each band closed.
template <class Column>
struct join_bands {
  using sums_type = row_sums<Column>;
  static constexpr int threads = sums_type::threads;
  static constexpr int resident = 1;

  Column column;
  row_layout layout;
  unsigned bands;
  const typename sums_type::ends* band_ends;

  CUPOLA_DEVICE void operator()() {
    sums_type sums(column, layout);
    gpu::await_previous_kernel();
    const unsigned share = (bands - 1) / layout.chunks + 1;
    const unsigned last = layout.has_work() ? (::min)((layout.chunk() + 1) * share, bands) : 0;
#pragma unroll 1
    for (unsigned band = layout.chunk() * share; band < last; ++band) {
      const auto ends = band_ends[band * layout.vectors + layout.vector()];
      if (ends.group != sums_type::no_group) {
        sums.add(ends.lead);
        sums.close(ends.group);
      }
      sums.add(ends.tail);
    }
    sums.finish(nullptr);
  }
};

/// The launches for one column of rows, at least one element wide.
template <class Groups, class Column>
class rows_plan {
  using sums_type = row_sums<Column>;
  using ends = typename sums_type::ends;

  static constexpr std::size_t counts_bytes = row_blocks * card::most_multiprocessors * 8;

 public:
  rows_plan(const Groups& groups, const Column& column, std::size_t multiprocessors)
      : groups_(groups),
        column_(column),
        // 16 threads read 256 bytes of a row, which coalesces well enough. Wider slices would make
        // each band's `ends` larger.
        layout_(row_layout::of(
            gpu::divide_up(static_cast<std::size_t>(column.shape.width), sums_type::width),
            (std::min)(16, sums_type::threads), sums_type::threads)),
        bands_(static_cast<unsigned>(
            (std::max)(std::size_t{1},
                       (std::min)({row_blocks * multiprocessors / layout_.slices,
                                   row_cursor<Groups>::steps(groups) / 16 / layout_.chunks,
                                   (scratch_needs::most_plain_in_block - counts_bytes) /
                                       band_bytes()})))) {}

  std::size_t plain_bytes() const { return bands_ > 1 ? counts_bytes + bands_ * band_bytes() : 0; }

  void enqueue(const workspace& memory, char* scratch) const {
    const std::size_t count = std::size_t{bands_} * layout_.chunks;
    const row_chunks chunks{
        gpu::divide_up(row_cursor<Groups>::steps(groups_), count * row_batch) * row_batch,
        path_parts(count), reinterpret_cast<std::uint64_t*>(scratch)};
    auto* const band_ends = bands_ > 1 ? reinterpret_cast<ends*>(scratch + counts_bytes) : nullptr;
    const role walker = row_cursor<Groups>::prepare(memory, groups_, layout_, bands_, chunks);
    gpu::launch(memory, walker,
                walk_bands<Groups, Column>{groups_, column_, layout_, bands_, chunks, band_ends},
                layout_.slices * bands_);
    if (bands_ == 1) return;
    // Cut the slices narrow enough that each band has a thread of its own, if the block allows.
    const auto joining = row_layout::of(
        layout_.vectors, (std::max)(sums_type::threads / bands_, 1U), sums_type::threads);
    gpu::launch(memory, role::follower, join_bands<Column>{column_, joining, bands_, band_ends},
                joining.slices);
  }

 private:
  std::size_t band_bytes() const { return layout_.vectors * sizeof(ends); }

  Groups groups_;
  Column column_;
  row_layout layout_;
  unsigned bands_;
};

template <class Groups, class Columns, class Visit>
void for_each_rows_plan(const Groups& groups, const Columns& columns, std::size_t multiprocessors,
                        Visit visit) {
  detail::for_each(columns, [&](const auto& column) {
    using column_type = std::decay_t<decltype(column)>;
    if constexpr (column_type::has_rows) {
      if (column.shape.width != 0)
        visit(rows_plan<Groups, column_type>(groups, column, multiprocessors));
    }
  });
}

/// The scratch memory for the columns of rows, on any GPU. They take turns in the same memory.
template <class Groups, class Columns>
scratch_needs needs_of_rows(const Groups& groups, const Columns& columns) {
  scratch_needs needs;
  gpu::for_each_rows_plan(groups, columns, card::most_multiprocessors, [&](const auto& plan) {
    needs.plain = (std::max)(needs.plain, plan.plain_bytes());
  });
  return needs;
}

/// The columns from `Index` on that pass `Test<Column>::value`, after those `kept` so far.
template <template <class> class Test, std::size_t Index = 0, class Columns, class... Kept>
auto columns_if([[maybe_unused]] const Columns& columns, const Kept&... kept) {
  if constexpr (Index == Columns::size) {
    return detail::make_tuple(kept...);
  } else if constexpr (Test<std::decay_t<decltype(detail::get<Index>(columns))>>::value) {
    return gpu::columns_if<Test, Index + 1>(columns, kept..., detail::get<Index>(columns));
  } else {
    return gpu::columns_if<Test, Index + 1>(columns, kept...);
  }
}

template <class Column>
struct has_scalars : std::bool_constant<!Column::has_rows> {};

template <class Columns>
auto scalar_columns(const Columns& columns) {
  return gpu::columns_if<has_scalars>(columns);
}

template <class Columns>
using scalar_columns_t = decltype(gpu::scalar_columns(std::declval<Columns>()));

template <class Groups, class Columns>
void enqueue_rows(const workspace& memory, char* scratch, const Groups& groups,
                  const Columns& columns) {
  if (scalar_columns_t<Columns>::size == Columns::size) return;
  gpu::for_each_rows_plan(groups, columns, card::current().multiprocessors,
                          [&](const auto& plan) { plan.enqueue(memory, scratch); });
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
