#pragma once

// The second step of a partition: a block adds up the segments of one bucket in a table. Skew can
// put most items in one bucket, so a heavy bucket is shared among a team of blocks first.

#include <cupola/detail/gpu/index/merge.cuh>
#include <cupola/detail/gpu/index/tiles.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// A block's work. With a team of size 0, it has none.
struct bucket_task {
  team crew;
  unsigned bucket;
  unsigned first_tile;
  unsigned end_tile;
};

struct partial_teams {
  const bucket_task* tasks;
  CUPOLA_DEVICE team operator()(unsigned partial) const { return tasks[partial].crew; }
};

/// Plans the tasks, with a block for each bucket. Imagine the items sorted by bucket: every
/// `partial_items` of them own one partial table. A bucket with at least twice that many items is
/// shared by a team, which has a block for each of its partials.
template <class Cell>
struct share_out_buckets {
  static constexpr int threads = (std::min)(512, most_threads);
  static constexpr int resident = 1;

  sorted_tiles<Cell> in;
  std::uint64_t partial_items;
  unsigned partials;
  bucket_task* tasks;  ///< one for each partial, which take longest, then for each bucket
  std::uint64_t* kept;

  CUPOLA_DEVICE void operator()() const {
    gpu::await_previous_kernel();
    const unsigned bucket = blockIdx.x;
    std::uint64_t earlier = 0;
    std::uint64_t own = 0;
#pragma unroll 8
    for (unsigned tile = threadIdx.x; tile < in.tiles; tile += threads) {
      earlier += in.start(bucket, tile);
      own += length(tile);
    }
    const std::uint64_t begin = gpu::scan_block(earlier).total;
    __syncthreads();
    const std::uint64_t size = gpu::scan_block(own).total;

    const bool is_last = bucket + 1 == in.buckets;
    const auto first_partial = static_cast<unsigned>(begin / partial_items);
    const auto end_partial = static_cast<unsigned>((begin + size) / partial_items);
    const unsigned members = size >= 2 * partial_items ? end_partial - first_partial : 0;
    const bin_range bins = in.bins_of(bucket);
    if (threadIdx.x == 0) {
      tasks[partials + bucket] = {{bins, 0, members == 0 ? 1U : 0U}, bucket, 0, in.tiles};
      if (is_last) *kept = begin + size;
    }
    for (unsigned partial = first_partial + threadIdx.x;
         partial < (is_last ? partials : end_partial); partial += threads) {
      tasks[partial] = {{bins, first_partial, partial < end_partial ? members : 0}, bucket, 0, 0};
    }
    __syncthreads();
    if (members != 0) cut(size, tasks + first_partial, members);
  }

 private:
  /// Divides the bucket's tiles among a team. Each member starts at the segment that holds the
  /// first item of its equal share.
  CUPOLA_DEVICE void cut(std::uint64_t size, bucket_task* members, unsigned count) const {
    const unsigned share = (in.tiles + threads - 1) / threads;
    const unsigned first_tile = (::min)(threadIdx.x * share, in.tiles);
    const unsigned end_tile = (::min)(first_tile + share, in.tiles);
    std::uint64_t own = 0;
#pragma unroll 8
    for (unsigned tile = first_tile; tile < end_tile; ++tile) own += length(tile);
    std::uint64_t passed = gpu::scan_block(own).before;

    const std::uint64_t each = size / count;
    std::uint64_t member = gpu::divide_up(passed, each);
    for (unsigned tile = first_tile; tile < end_tile; ++tile) {
      passed += length(tile);
      for (; member < count && member * each < passed; ++member) {
        members[member].first_tile = tile;
        if (member != 0) members[member - 1].end_tile = tile;
      }
      if (passed == size && length(tile) != 0) members[count - 1].end_tile = tile + 1;
    }
  }

  CUPOLA_DEVICE unsigned length(unsigned tile) const {
    return in.start(blockIdx.x + 1, tile) - in.start(blockIdx.x, tile);
  }
};

/// Adds up a task in each block. It lists as many segments at a time as it has threads, and deals
/// out their items in aligned octets, so that uneven segments still keep all threads busy.
template <class Items, class Column, class Cell = typename Items::cell>
struct add_up_bucket {
  static constexpr int threads = most_threads;
  static constexpr int resident = 1;
  static constexpr std::size_t list_bytes = 8 * threads;

  Items all;  ///< only to take a sample
  std::uint64_t size;
  sorted_tiles<Cell> in;
  const bucket_task* tasks;
  unsigned copies;
  table_output<Cell, Column> output;

  CUPOLA_DEVICE void operator()() {
    table_t<Cell> table(gpu::dynamic_shared_memory(), 1U << in.bucket_log2, copies);
    table.clear();
    gpu::await_previous_kernel();
    const bucket_task task = tasks[blockIdx.x];
    if (task.crew.size == 0) return;
    table.template add_all<false>([&](auto add) { for_each_item(task, add); },
                                  [&] { return all.sample(size, in.bins); });
    __syncthreads();
    output.take(table, task.crew, blockIdx.x);
  }

 private:
  struct alignas(4) segment {
    std::uint16_t begin;
    std::uint16_t end;
  };

  struct list {
    segment segments[threads];
    unsigned first_octets[threads];
  };

  static CUPOLA_DEVICE list& listed() {
    __shared__ list memory;
    return memory;
  }

  struct octet {
    packed<std::uint16_t, 8> local_bins;
    packed<typename Cell::term, 8> terms;
    unsigned members;  ///< a bit for each item that is in the segment
  };

  CUPOLA_DEVICE octet load(unsigned first_tile, unsigned number) const {
    unsigned found = 0;
#pragma unroll
    for (unsigned step = threads / 2; step != 0; step /= 2) {
      if (listed().first_octets[found + step] <= number) found += step;
    }
    const segment span = listed().segments[found];
    const unsigned first = (span.begin / 8U + number - listed().first_octets[found]) * 8;
    const std::size_t tile = std::size_t{first_tile + found} * in.tile_size;
    octet loaded;
    loaded.local_bins.template load<true>(in.local_bins + tile, first, 0);
    if constexpr (!Cell::counts) loaded.terms.template load<true>(in.terms + tile, first, 0);
    loaded.members = ((1U << (::min)(span.end - first, 8U)) - 1) &
                     ~0U << ((::max)(unsigned{span.begin}, first) - first);
    return loaded;
  }

  /// Calls `visit(bin, term)` for this thread's items, after a barrier. The whole block calls this.
  template <class Visit>
  CUPOLA_DEVICE void for_each_item(const bucket_task& task, Visit visit) const {
    const auto segment_in = [&](unsigned tile) {
      return tile < task.end_tile
                 ? segment{in.start(task.bucket, tile), in.start(task.bucket + 1, tile)}
                 : segment{0, 0};
    };
    segment next = segment_in(task.first_tile + threadIdx.x);
#pragma unroll 1
    for (unsigned tile = task.first_tile; tile < task.end_tile; tile += threads) {
      const segment mine = next;
      next = segment_in(tile + threads + threadIdx.x);
      const auto octets =
          gpu::scan_block(mine.begin != mine.end ? (mine.end + 7U) / 8 - mine.begin / 8U : 0);
      listed().segments[threadIdx.x] = mine;
      listed().first_octets[threadIdx.x] = octets.before;
      __syncthreads();
      for_listed_items(tile, octets.total, visit);
    }
  }

  template <class Visit>
  CUPOLA_DEVICE void for_listed_items(unsigned first_tile, unsigned octets, Visit visit) const {
    constexpr unsigned depth = Cell::counts ? 4 : sizeof(typename Cell::term) == 4 ? 2 : 1;
    const unsigned mask = (1U << in.bucket_log2) - 1;
#pragma unroll 1
    for (unsigned start = threadIdx.x; start < octets; start += depth * threads) {
      octet loaded[depth];
#pragma unroll
      for (unsigned i = 0; i < depth; ++i) {
        if (start + i * threads < octets) loaded[i] = load(first_tile, start + i * threads);
      }
#pragma unroll
      for (unsigned i = 0; i < depth; ++i) {
        if (start + i * threads >= octets) break;
#pragma unroll
        for (int j = 0; j < 8; ++j) {
          const unsigned bin =
              (loaded[i].members >> j & 1) != 0 ? loaded[i].local_bins[j] & mask : mask + 1;
          visit(bin, Cell::counts ? 1 : loaded[i].terms[j]);
        }
      }
    }
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
