#pragma once

// The method for tables that are too large for shared memory. It needs no atomics on global memory,
// and writes each bin once; see tiles.cuh and buckets.cuh for its two steps.

#include <cupola/detail/gpu/index/buckets.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// A table with more buckets than a tile can sort into is done in windows, each with a pass over
/// the input.
template <class Items, class Column>
class partition_plan {
  using cell = typename Items::cell;
  using sort = sort_tile<Items>;
  using add_up = add_up_bucket<Items, Column>;
  using table = table_t<cell>;

 public:
  partition_plan(const card& gpu, std::size_t size, std::size_t bins) : size_(size), bins_(bins) {
    while (sort::shared_bytes(threads_) + static_shared_bytes > gpu.shared_bytes) threads_ /= 2;
    tile_size_ = threads_ * sort::items;
    tiles_ = gpu::divide_up(size, tile_size_);

    // A bucket for each SM, or more where those would not fit.
    const std::size_t room = gpu.shared_bytes - add_up::list_bytes - static_shared_bytes;
    const std::size_t largest_bucket = (std::min)(table::bins_in(room), std::size_t{1} << 16);
    while (bucket_size() * gpu.multiprocessors < bins && 2 * bucket_size() <= largest_bucket)
      ++bucket_log2_;
    buckets_ = (std::min)({gpu::divide_up(bins, bucket_size()), gpu.by_index.most_buckets,
                           threads_ * sort::counters / 2});
    windows_ = gpu::divide_up(bins, buckets_ * bucket_size());

    // A block gets fewer than twice `partial_items_`, plus one tile, which must not overflow a
    // cell. It is nearly an SM's share, so that the teams fit in one wave, unless that is too few
    // items to make up for clearing and merging a table.
    const std::size_t least_items = (std::max)(bucket_size(), tile_size_ / 2);
    partial_items_ = std::clamp(size * 9 / (10 * gpu.multiprocessors), least_items,
                                (cell::most_terms - tile_size_) / 2);
    partials_ = size / partial_items_ + 1;
    copies_ = gpu::copies_for<cell>(gpu.by_index, bucket_size(), size / buckets_, room);

    starts_ = layout_.take<std::uint16_t>(sorted_tiles<cell>::starts_for(buckets_, tiles_));
    local_bins_ = layout_.take<std::uint16_t>(size + 8);
    terms_ = layout_.take<typename cell::term>(cell::counts ? 0 : size + 8);
    parts_ = layout_.take<typename cell::part>((partials_ - 1) * bucket_size());
    tasks_ = layout_.take<bucket_task>(buckets_ + partials_);
    kept_ = layout_.take<std::uint64_t>(windows_);
  }

  /// An upper bound on `bytes()` for any GPU. The starts take up to half a byte for each item, and
  /// the tasks far less.
  static std::size_t most_bytes(std::size_t size, std::size_t bins) {
    if (bins <= table::bins_in(48 << 10)) return 0;
    return size * (3 + sort::term_bytes) +
           table_output<cell, Column>::most_parts(size, bins) * sizeof(typename cell::part) +
           bins / 1000 + (128 << 10);
  }

  std::size_t bytes() const { return layout_.size(); }

  template <class CountOut>
  void enqueue(const workspace& memory, const Items& input, const Column& column,
               const left_out<CountOut>& report) const {
    char* const scratch = memory.plain();
    const table_output<cell, Column> output{column, parts_.in(scratch), bucket_size()};
    bucket_task* const tasks = tasks_.in(scratch);
    std::uint64_t* const kept = kept_.in(scratch);
    for (std::size_t window = 0; window < windows_; ++window) {
      const sorted_tiles<cell> tiles = tiles_of(window, scratch);
      unsigned copies = warp_size;
      while (tiles.buckets * copies > threads_ * sort::counters) copies /= 2;
      gpu::launch(memory, role::leader, sort{input, size_, tiles, copies}, tiles_,
                  sort::shared_bytes(threads_), threads_);
      gpu::launch(memory, role::follower,
                  share_out_buckets<cell>{tiles, partial_items_, static_cast<unsigned>(partials_),
                                          tasks, kept + window},
                  tiles.buckets);
      gpu::launch(memory, role::follower, add_up{input, size_, tiles, tasks, copies_, output},
                  tiles.buckets + partials_, table::bytes_for(bucket_size(), copies_));
      gpu::launch(memory, role::follower,
                  merge_tables<cell, Column, partial_teams, CountOut>{
                      output, {tasks}, kept, window + 1 == windows_ ? windows_ : 0, report},
                  partials_);
    }
  }

 private:
  std::size_t bucket_size() const { return std::size_t{1} << bucket_log2_; }

  sorted_tiles<cell> tiles_of(std::size_t window, char* scratch) const {
    const std::size_t first = window * buckets_ * bucket_size();
    const std::size_t bins = (std::min)(bins_ - first, buckets_ * bucket_size());
    return {{first, static_cast<unsigned>(bins)},
            bucket_log2_,
            static_cast<unsigned>(gpu::divide_up(bins, bucket_size())),
            static_cast<unsigned>(tile_size_),
            static_cast<unsigned>(tiles_),
            starts_.in(scratch),
            local_bins_.in(scratch),
            terms_.in(scratch)};
  }

  std::size_t size_;
  std::size_t bins_;
  std::size_t threads_ = sort::threads;
  std::size_t tile_size_;
  std::size_t tiles_;
  unsigned bucket_log2_ = 2;  // a vector of a partial at least
  std::size_t buckets_;
  std::size_t windows_;
  std::size_t partial_items_;
  std::size_t partials_;
  unsigned copies_;
  scratch_layout layout_;
  scratch_layout::array<std::uint16_t> starts_{};
  scratch_layout::array<std::uint16_t> local_bins_{};
  scratch_layout::array<typename cell::term> terms_{};
  scratch_layout::array<typename cell::part> parts_{};
  scratch_layout::array<bucket_task> tasks_{};
  scratch_layout::array<std::uint64_t> kept_{};
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
