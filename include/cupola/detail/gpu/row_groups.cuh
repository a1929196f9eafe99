#pragma once

// Where groups end in a chunk of rows. The whole block constructs a cursor, and each thread then
// has
//
//     first, last                   its rows
//     source(row)                   the row of the values that goes there
//     ends_among<count>(row)        an early read of whatever the next function needs, a bit a row
//     close(row, ends, sums)        closes the groups that end before `row`

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/gpu/launch.cuh>
#include <cupola/detail/gpu/merge_path.cuh>
#include <cupola/detail/gpu/row_sums.cuh>

#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

template <class Groups>
struct row_cursor;

/// What a cursor needs to know of the launch.
struct row_chunks {
  std::uint64_t share;  ///< the rows of a chunk, where keys mark out the groups
  path_parts parts;     ///< all the chunks, where offsets do
  std::uint64_t* band_counts;
};

/// A chunk of rows in groups that keys mark out.
template <class Runs>
struct keyed_chunk {
  Runs& runs;
  std::uint64_t first;
  std::uint64_t last;

  CUPOLA_DEVICE keyed_chunk(Runs& all, std::uint64_t chunk, std::uint64_t share)
      : runs(all),
        first((::min)(chunk * share, all.size)),
        last((::min)(first + share, all.size)) {}

  template <int Count>
  CUPOLA_DEVICE unsigned ends_among(std::uint64_t row) const {
    const bool ends_input = row + Count == runs.size;
    const auto keys = detail::advanced(runs.keys, row);
    raw_array<typename Runs::key_type, Count + 1> read;
#pragma unroll
    for (int i = 0; i <= Count; ++i) read.put(i, gpu::read(keys, i == Count && ends_input ? 0 : i));
    unsigned ends = ends_input ? 1U << (Count - 1) : 0;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      using key = const typename Runs::key_type&;
      if (!runs.equal(static_cast<key>(read.at[i]), static_cast<key>(read.at[i + 1])))
        ends |= 1U << i;
    }
    return ends;
  }

  /// The runs that end in the chunk. A whole warp calls this.
  CUPOLA_DEVICE std::uint64_t count_ends() const {
    unsigned count = 0;
#pragma unroll 8
    for (std::uint64_t row = first + static_cast<unsigned>(lane_id()); row < last;
         row += warp_size) {
      count += ends_among<1>(row);
    }
    return detail::sum_warp(std::uint64_t{count});
  }
};

/// Counts the runs that end in each band.
template <class Runs>
struct count_band_runs {
  static constexpr int threads = most_threads;
  static constexpr int warps = threads / warp_size;
  static constexpr int resident = 1;

  Runs runs;
  std::uint64_t band_rows;
  std::uint64_t* counts;

  CUPOLA_DEVICE void operator()() {
    __shared__ std::uint64_t of_warps[warps];
    keyed_chunk<Runs> mine(runs, blockIdx.x, band_rows);
    const std::uint64_t share = gpu::divide_up(band_rows, warps);
    mine.first += threadIdx.x / warp_size * share;
    mine.last = (::min)(mine.first + share, mine.last);
    const std::uint64_t count = mine.count_ends();
    if (lane_id() == 0) of_warps[threadIdx.x / warp_size] = count;
    __syncthreads();
    const std::uint64_t total = detail::sum_warp(lane_id() < warps ? of_warps[lane_id()] : 0);
    if (threadIdx.x == 0) counts[blockIdx.x] = total;
  }
};

template <class Keys, class Equal>
struct row_cursor<key_runs<Keys, Equal>> : keyed_chunk<key_runs<Keys, Equal>> {
  using groups_type = key_runs<Keys, Equal>;

  static std::size_t steps(const groups_type& groups) { return groups.size; }

  static void prepare(cudaStream_t stream, const groups_type& groups, const row_layout& layout,
                      unsigned bands, const row_chunks& all) {
    if (bands == 1) return;
    gpu::launch(stream,
                count_band_runs<groups_type>{groups, all.share * layout.chunks, all.band_counts},
                bands - 1);
  }

  std::uint64_t group = 0;

  CUPOLA_DEVICE row_cursor(groups_type& groups, const row_layout& layout, const row_chunks& all)
      : keyed_chunk<groups_type>(groups, layout.chunk_in_all(), all.share) {
    // The runs that end before the band, and then those of each chunk.
    __shared__ std::uint64_t counts[1 + most_row_threads];
    const unsigned warp = threadIdx.x / warp_size;
    if (warp == 0) {
      std::uint64_t before = 0;
#pragma unroll 4
      for (unsigned band = threadIdx.x; band < layout.band(); band += warp_size)
        before += all.band_counts[band];
      before = detail::sum_warp(before);
      if (lane_id() == 0) counts[0] = before;
    }
    for (unsigned chunk = warp; chunk < layout.chunks; chunk += blockDim.x / warp_size) {
      const std::uint64_t count =
          keyed_chunk<groups_type>(groups, layout.band() * layout.chunks + chunk, all.share)
              .count_ends();
      if (lane_id() == 0) counts[1 + chunk] = count;
    }
    __syncthreads();
#pragma unroll 8
    for (unsigned i = 0; i <= layout.chunk(); ++i) group += counts[i];
  }

  static CUPOLA_DEVICE std::uint64_t source(std::uint64_t row) { return row; }

  template <class Sums>
  CUPOLA_DEVICE void close(std::uint64_t /*row*/, bool ends, Sums& sums) {
    if (ends) sums.close(group++);
  }
};

template <class Offsets>
struct row_cursor<segments<Offsets>> {
  using groups_type = segments<Offsets>;

  static std::size_t steps(const groups_type& groups) { return groups.items + groups.count; }
  template <class... Unused>
  static void prepare(const Unused&... /*arguments*/) {}

  merge_path<groups_type> path;
  std::uint64_t first;
  std::uint64_t last;
  std::uint64_t segment;
  std::uint64_t last_segment;
  std::uint64_t end;  ///< of the open segment

  CUPOLA_DEVICE row_cursor(groups_type& groups, const row_layout& layout, const row_chunks& all)
      : path(groups, all.parts, 1) {
    const path_point from = path.template start_of<1>(layout.chunk_in_all());
    const path_point to = path.template start_of<1>(layout.chunk_in_all() + 1);
    first = from.item;
    last = to.item > first ? to.item : first;
    segment = from.segment;
    last_segment = to.segment;
    peek();
  }

  static CUPOLA_DEVICE std::uint64_t source(std::uint64_t row) { return row; }

  template <int Count>
  static CUPOLA_DEVICE unsigned ends_among(std::uint64_t /*row*/) {
    return 0;
  }

  template <class Sums>
  CUPOLA_DEVICE void close(std::uint64_t row, bool /*ends*/, Sums& sums) {
#pragma unroll 1
    for (; end <= row; peek()) sums.close(segment++);
  }

 private:
  CUPOLA_DEVICE void peek() {
    end = segment != last_segment
              ? (::min)(static_cast<std::uint64_t>(path.offset(segment + 1)), last)
              : ~std::uint64_t{0};
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
