#pragma once

// From the blocks' tables to the output. A block that has seen all the items of its bins writes
// their results. Blocks that share bins each leave a partial table, or partial, in scratch memory,
// and a last kernel joins those in a fixed order.

#include <cupola/detail/gpu/call.cuh>
#include <cupola/detail/gpu/index/float_table.cuh>
#include <cupola/detail/gpu/index/items.cuh>
#include <cupola/detail/gpu/launch.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// The blocks that share a range of bins. They have consecutive partials.
struct team {
  bin_range bins;
  unsigned first_partial;
  unsigned size;
};

template <class Cell, class Column>
struct table_output {
  using part = typename Cell::part;

  Column column;
  part* partials;
  std::size_t partial_size;

  /// Partials are read 16 bytes at a time.
  static constexpr unsigned width = 16 / sizeof(part);
  static CUPOLA_HOST_DEVICE constexpr std::size_t padded(std::size_t bins) {
    return gpu::round_up(bins, width);
  }

  /// An upper bound on the parts in all the partials, for any plan on any GPU.
  static std::size_t most_parts(std::size_t items, std::size_t bins) {
    const std::size_t tables = 3 * card::most_multiprocessors / 2 + 4 * items / Cell::most_terms;
    return (std::min)(4 * items, tables * (std::min)(padded(2 * bins + 1),
                                                     card::most_shared_bytes /
                                                         shared_table<Cell>::cell_bytes));
  }

  /// `bin` counts from the first of `bins`.
  CUPOLA_DEVICE void write(const bin_range& bins, unsigned bin, typename Cell::total sum) {
    gpu::check_writes<typename Column::sum_type>(column.out);
    // An empty bin holds its operator's identity, which changes no `init`. But with `from_output`
    // it is skipped, since an output of another type might not survive the conversions.
    using bits = integer_t<sizeof sum, false>;
    if (Column::reads_output && detail::bit_cast<bits>(sum) == detail::bit_cast<bits>(Cell::none()))
      return;
    Column moved = gpu::with_output_at(column, bins.first);
    detail::write_result(moved, bin, Cell::result(sum));
  }

  /// The whole block calls this, after a barrier.
  CUPOLA_DEVICE void take(const table_t<Cell>& table, const team& mine, unsigned partial) {
    const unsigned size = mine.bins.size;
    if (mine.size == 1)
      return table.for_each_bin(size, [&](unsigned bin, part sum) { write(mine.bins, bin, sum); });
    part* const parts = partials + partial * partial_size;
    table.for_each_bin(size, [&](unsigned bin, part sum) { parts[bin] = sum; });
    if (size + threadIdx.x < padded(size)) parts[size + threadIdx.x] = 0;
  }
};

/// Writes the number of items, or of rows, that were left out.
template <class CountOut>
struct left_out {
  CountOut out;
  std::uint64_t items;
  unsigned row_width;

  /// `kept` holds `size` counts of the others. The whole warp calls this.
  CUPOLA_DEVICE void write(const std::uint64_t* kept, std::size_t size) const {
    gpu::check_writes<std::uint64_t>(out);
    std::uint64_t sum = 0;
    for (std::size_t i = threadIdx.x % warp_size; i < size; i += warp_size) sum += kept[i];
    sum = detail::sum_warp(sum);
    if (lane_id() == 0) detail::write(out, (items - sum) / row_width);
  }
};

/// Has a block for each partial, which joins its share of its team's bins. It also reports the
/// items that were left out.
template <class Cell, class Column, class Teams, class CountOut>
struct merge_tables {
  static constexpr int threads =
      (std::min)(640, most_threads);  // with more, its batch of loads spills
  static constexpr int resident = 1;

  table_output<Cell, Column> output;
  Teams team_of;
  const std::uint64_t* kept;
  std::size_t counts;  ///< in `kept`, or 0 if a later launch reports
  left_out<CountOut> report;

  CUPOLA_DEVICE void operator()() {
    gpu::await_previous_kernel();
    if constexpr (is_wanted<CountOut>) {
      if (counts != 0 && blockIdx.x == 0 && threadIdx.x >= threads - warp_size)
        report.write(kept, counts);
    }
    const team mine = team_of(blockIdx.x);
    if (mine.size < 2) return;
    const unsigned vectors = (mine.bins.size + width - 1) / width;
    const unsigned share = (vectors + mine.size - 1) / mine.size;
    const unsigned first = (blockIdx.x - mine.first_partial) * share;
    const unsigned last = (::min)(first + share, vectors);

    // Where the share is small, several lanes split the partials of one vector.
    unsigned side_by_side = warp_size;
    while (side_by_side > 1 && side_by_side / 2 * (threads / warp_size) >= share) side_by_side /= 2;
    const unsigned lane = threadIdx.x % warp_size;
    const unsigned splits = warp_size / side_by_side;
    for (unsigned start = first + threadIdx.x / warp_size * side_by_side; start < last;
         start += threads / splits) {
      const unsigned vector = start + lane % side_by_side;
      totals sums = join_partials(mine, (::min)(vector, last - 1), lane / side_by_side, splits);
      for (unsigned distance = side_by_side; distance < warp_size; distance *= 2) {
        sums.join(detail::shuffle(whole_warp, sums, static_cast<int>(lane ^ distance)).at);
      }
      if (lane >= side_by_side || vector >= last) continue;
#pragma unroll
      for (unsigned i = 0; i < width; ++i) {
        if (vector * width + i < mine.bins.size)
          output.write(mine.bins, vector * width + i, sums.at[i]);
      }
    }
  }

 private:
  static constexpr unsigned width = table_output<Cell, Column>::width;

  struct totals {
    typename Cell::total at[width];

    template <class Part>
    CUPOLA_DEVICE void join(const Part (&parts)[width]) {
#pragma unroll
      for (unsigned i = 0; i < width; ++i) at[i] = Cell::join(at[i], parts[i]);
    }
  };

  /// Joins every `step`th of the team's partials, from `member` on.
  CUPOLA_DEVICE totals join_partials(const team& mine, unsigned vector, unsigned member,
                                     unsigned step) const {
    constexpr unsigned batch = 8;  // the loads that are under way together
    const auto* const parts =
        output.partials + mine.first_partial * output.partial_size + vector * width;
    totals sums;
    for (auto& sum : sums.at) sum = Cell::none();
#pragma unroll 1
    for (; member < mine.size; member += batch * step) {
      raw_array<typename Cell::part, width> loaded[batch];
#pragma unroll
      for (unsigned i = 0; i < batch; ++i) {
        if (member + i * step < mine.size)
          gpu::load_elements<width>(loaded[i].at,
                                    parts + (member + i * step) * output.partial_size);
      }
#pragma unroll
      for (unsigned i = 0; i < batch; ++i) {
        if (member + i * step < mine.size) sums.join(loaded[i].at);
      }
    }
    return sums;
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
