#pragma once

// The method for tables that fit in shared memory, or nearly. Each block adds a piece of the input
// into a table of its own. A larger table is cut into slices, whose blocks read the same pieces at
// the same time, so that all but one find them in L2.

#include <cupola/detail/gpu/index/merge.cuh>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// The teams of the slices, whose partials follow one another.
struct slice_teams {
  std::uint64_t first_bin;
  std::uint64_t bins;
  unsigned slice_size;
  unsigned pieces;

  CUPOLA_DEVICE team operator()(unsigned partial) const {
    const std::uint64_t first = std::uint64_t{partial / pieces} * slice_size;
    return {{first_bin + first,
             static_cast<unsigned>((::min)(bins - first, std::uint64_t{slice_size}))},
            partial / pieces * pieces,
            pieces};
  }
};

template <class Items, class Column>
struct fill_private_table {
  using cell = typename Items::cell;
  static constexpr int threads = most_threads;
  static constexpr int resident = 1;

  Items all;
  std::uint64_t size;
  std::uint64_t piece_size;
  unsigned slices;
  unsigned copies;
  slice_teams team_of;
  table_output<cell, Column> output;
  std::uint64_t* kept;  ///< the items that each block found in its bins, or null

  CUPOLA_DEVICE void operator()() {
    __shared__ unsigned missed_by_block;
    gpu::admit_next_kernel();
    const unsigned piece = blockIdx.x / slices;
    const unsigned partial = blockIdx.x % slices * team_of.pieces + piece;
    const team mine = team_of(partial);
    const std::uint64_t first = piece * piece_size;
    const auto count = static_cast<unsigned>((::min)(piece_size, size - first));

    if (threadIdx.x == 0) missed_by_block = 0;
    table_t<cell> table(gpu::dynamic_shared_memory(), mine.bins.size, copies);
    table.clear();
    Items input = all.from(first);
    unsigned missed = 0;
    bool backwards = true;
    const auto terms = [&](auto add) {
      backwards = !backwards;  // a second pass starts with what the first has left in the caches
      missed = 0;
      for_each_item(input, count, backwards, [&](const auto& index, auto term) {
        const unsigned bin = mine.bins.local_bin(input.binning(index));
        add(bin, term);
        if (!cell::counts && bin >= mine.bins.size) ++missed;
      });
    };
    table.template add_all<true>(terms, [&] { return input.sample(count, mine.bins); });
    if (missed != 0) ::atomicAdd(&missed_by_block, missed);
    __syncthreads();

    output.take(table, mine, partial);
    if (kept == nullptr || threadIdx.x != threads - 1) return;
    if constexpr (cell::counts) missed_by_block = table.read(mine.bins.size);
    kept[partial] = count - missed_by_block;
  }

 private:
  static constexpr int lane_bytes =
      table_lane_bytes(CUPOLA_SM, (Items::has_bin_numbers && Items::has_pointers));
  /// A thread's vectors in a round. It loads the next round while it adds one.
  static constexpr unsigned depth = std::clamp(lane_bytes / (Items::width * Items::bytes), 1, 8);

  struct round {
    typename Items::index_vector indices[depth];
    typename Items::value_vector values[depth];
  };

  /// Calls `visit(index, term)` for this thread's items, after a barrier.
  template <class Visit>
  static CUPOLA_DEVICE void for_each_item(const Items& input, unsigned count, bool backwards,
                                          Visit visit) {
    gpu::with_constant(input.is_aligned(), [&](auto aligned) {
      for_whole_vectors<decltype(aligned)::value>(input, count / Items::width, backwards, visit);
    });
    const unsigned at = count / Items::width * Items::width + threadIdx.x;
    if (at < count)
      visit(gpu::read(input.indices, at), Items::term_of(gpu::read(input.values, at)));
  }

  template <bool Aligned, class Visit>
  static CUPOLA_DEVICE void for_whole_vectors(const Items& input, unsigned vectors, bool backwards,
                                              Visit visit) {
    const auto vector_at = [](unsigned start, unsigned i) {
      return start + i * threads + threadIdx.x;
    };
    round next{};
    const auto load = [&](unsigned start) {
      if (!Items::has_pointers && start >= vectors) return;
#pragma unroll
      for (unsigned i = 0; i < depth; ++i) {
        // An iterator may compute with what it loads, and a branch around that would make the next
        // load wait. So it reads the last item again instead.
        if (Items::has_pointers && vector_at(start, i) >= vectors) continue;
        const unsigned item = Items::has_pointers ? vector_at(start, i) * Items::width
                                                  : (::min)(vector_at(start, i), vectors - 1);
        next.indices[i].template load<Aligned>(input.indices, item, UINT32_MAX);
        input.template load<Aligned>(next.values[i], item, UINT32_MAX);
      }
    };
    // Going backwards ends by wrapping around to a start beyond the vectors.
    constexpr unsigned size = depth * threads;
    const unsigned step = backwards ? 0 - size : size;
    unsigned start = backwards ? ((::max)(vectors, 1U) - 1) / size * size : 0;
    load(start);
    __syncthreads();  // for the clearing of the table, which the first loads overlap
#pragma unroll 1
    for (; start < vectors; start += step) {
      const round now = next;
      load(start + step);
#pragma unroll
      for (unsigned i = 0; i < depth; ++i) {
        if (vector_at(start, i) >= vectors) continue;
#pragma unroll
        for (int j = 0; j < Items::width; ++j)
          visit(now.indices[i][j], Items::term_of(now.values[i], j));
      }
    }
  }
};

template <class Items, class Column>
class private_plan {
  using cell = typename Items::cell;
  using kernel = fill_private_table<Items, Column>;
  using table = table_t<cell>;
  using output_type = table_output<cell, Column>;

 public:
  /// Whether reading the input once for each slice is quicker than a partition.
  static bool suits(const card& gpu, std::size_t size, std::size_t bins) {
    return least_slices(gpu, bins) <= most_slices(gpu, size);
  }

  private_plan(const card& gpu, std::size_t size, std::size_t bins, bool reports)
      : size_(size), bins_(bins) {
    // More slices mean more reading, but smaller tables to clear and merge. This balances the two.
    const std::size_t table_work =
        gpu.by_index.table_cost * gpu.multiprocessors * bins * sizeof(typename cell::part);
    const double balance =
        std::sqrt(static_cast<double>(table_work) / static_cast<double>((size + 1) * Items::bytes));
    const std::size_t wanted =
        (std::min)({static_cast<std::size_t>(balance), most_slices(gpu, size), gpu.multiprocessors,
                    bins / most_threads});
    slice_size_ = (std::max)(gpu::divide_up(bins, (std::max)(wanted, least_slices(gpu, bins))),
                             std::size_t{1});
    slices_ = (std::max)(gpu::divide_up(bins, slice_size_), std::size_t{1});

    // One wave of blocks, or as many whole waves as keep the cells from overflowing.
    const std::size_t wave =
        (std::max)((std::min)({gpu.multiprocessors / slices_, size / gpu.by_index.least_piece,
                               2 * size / (bins + 1)}),
                   std::size_t{1});
    const std::size_t waves = gpu::divide_up(size + 1, wave * cell::most_terms);
    piece_size_ = gpu::divide_up(size + 1, wave * waves * line) * line;
    pieces_ = (std::max)(gpu::divide_up(size, piece_size_), std::size_t{1});

    copies_ = gpu::copies_for<cell>(gpu.by_index, slice_size_, piece_size_, room(gpu));

    partials_ = layout_.take<typename cell::part>(
        pieces_ > 1 ? slices_ * pieces_ * output_type::padded(slice_size_) : 0);
    kept_ = layout_.take<std::uint64_t>(reports ? slices_ * pieces_ : 0);
  }

  /// An upper bound on `bytes()` for any GPU. If there are more slices than SMs, each has over 1000
  /// bins, which bounds the number of blocks.
  static std::size_t most_bytes(std::size_t size, std::size_t bins) {
    const std::size_t blocks =
        2 * card::most_multiprocessors + 4 * size / cell::most_terms + bins / 1000;
    return output_type::most_parts(size, bins) * sizeof(typename cell::part) + 8 * blocks +
           2 * scratch_needs::alignment;
  }

  std::size_t bytes() const { return layout_.size(); }

  template <class CountOut>
  void enqueue(const workspace& memory, const Items& input, const Column& column,
               std::uint64_t first_bin, const left_out<CountOut>& report) const {
    const slice_teams teams{first_bin, bins_, static_cast<unsigned>(slice_size_),
                            static_cast<unsigned>(pieces_)};
    const output_type output{column, partials_.in(memory.plain()),
                             output_type::padded(slice_size_)};
    std::uint64_t* const kept = is_wanted<CountOut> ? kept_.in(memory.plain()) : nullptr;
    const std::size_t blocks = slices_ * pieces_;
    gpu::launch(memory, role::leader,
                kernel{input, size_, piece_size_, static_cast<unsigned>(slices_), copies_, teams,
                       output, kept},
                blocks, table::bytes_for(slice_size_, copies_));
    if (pieces_ == 1 && !is_wanted<CountOut>) return;
    gpu::launch(
        memory, role::follower,
        merge_tables<cell, Column, slice_teams, CountOut>{output, teams, kept, blocks, report},
        pieces_ > 1 ? blocks : 1);
  }

 private:
  static constexpr std::size_t line = 128;  // items, so that every piece is aligned as the first is

  static std::size_t room(const card& gpu) { return gpu.shared_bytes - static_shared_bytes; }
  static std::size_t least_slices(const card& gpu, std::size_t bins) {
    return (std::max)(gpu::divide_up(bins, table::bins_in(room(gpu))), std::size_t{1});
  }
  static std::size_t most_slices(const card& gpu, std::size_t size) {
    return size == 0 ? SIZE_MAX : gpu.by_index.most_reads + gpu.by_index.spare_reads / size;
  }

  std::size_t size_;
  std::size_t bins_;
  std::size_t slice_size_;
  std::size_t slices_;
  std::size_t piece_size_;
  std::size_t pieces_;
  unsigned copies_;
  scratch_layout layout_;
  scratch_layout::array<typename cell::part> partials_{};
  scratch_layout::array<std::uint64_t> kept_{};
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
