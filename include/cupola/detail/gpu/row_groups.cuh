#pragma once

// A `row_cursor` tells a thread where groups end in its chunk of rows. The whole block constructs
// one together, and each thread then has these members:
//
//     first, last                   the range of its rows
//     source(row)                   the row of the values to read at that position
//     ends_among<count>(row)        a bit for each of the next rows: the `ends` to pass to `close`
//     close(row, ends, sums)        closes the groups that end before `row`

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/gpu/block_scan.cuh>
#include <cupola/detail/gpu/launch.cuh>
#include <cupola/detail/gpu/merge_path.cuh>
#include <cupola/detail/gpu/row_sums.cuh>

#include <cstdint>
#include <type_traits>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

template <class Groups>
struct row_cursor;

/// The number of rows that a thread loads at once, to have several loads in flight.
inline constexpr unsigned row_batch = 8;

/// What a cursor needs to know of the launch.
struct row_chunks {
  std::uint64_t share;  ///< for keys: the rows of a chunk, a multiple of `row_batch`
  path_parts parts;     ///< for offsets: the number of chunks in all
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
    using key = typename Runs::key_type;
    raw_array<key, Count + 1> read;
    int loaded = 0;
    if constexpr (std::is_pointer_v<decltype(keys)> && Count * sizeof(key) % 16 == 0) {
      if (reinterpret_cast<std::uintptr_t>(keys) % 16 == 0) {
        gpu::load_elements<Count>(read.at, keys);
        loaded = Count;
      }
    }
#pragma unroll
    for (int i = 0; i <= Count; ++i) {
      if (i >= loaded) read.put(i, gpu::read(keys, i == Count && ends_input ? 0 : i));
    }
    unsigned ends = ends_input ? 1U << (Count - 1) : 0;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (!runs.equal(static_cast<const key&>(read.at[i]), static_cast<const key&>(read.at[i + 1])))
        ends |= 1U << i;
    }
    return ends;
  }

  /// Calls `visit(batch, ends)` with the number of runs that end in each whole batch of rows. The
  /// block's threads share them out.
  template <class Visit>
  CUPOLA_DEVICE void count_ends(Visit visit) const {
#pragma unroll 2
    for (std::uint64_t batch = threadIdx.x; batch < (last - first) / row_batch; batch += blockDim.x)
      visit(batch, static_cast<unsigned>(__popc(ends_among<row_batch>(first + batch * row_batch))));
  }
};

/// Counts the runs that end in each band.
template <class Runs>
struct count_band_runs {
  static constexpr int threads = most_threads;
  static constexpr int resident = 1;

  Runs runs;
  std::uint64_t band_rows;
  std::uint64_t* counts;

  CUPOLA_DEVICE void operator()() {
    // The keys are the call's input, so only the write has to wait for the kernel before.
    gpu::admit_next_kernel();
    std::uint64_t count = 0;
    keyed_chunk<Runs>(runs, blockIdx.x, band_rows)
        .count_ends([&](std::uint64_t /*batch*/, unsigned ends) { count += ends; });
    count = gpu::scan_block(count).total;
    gpu::await_previous_kernel();
    if (threadIdx.x == 0) counts[blockIdx.x] = count;
  }
};

template <class Keys, class Equal>
struct row_cursor<key_runs<Keys, Equal>> : keyed_chunk<key_runs<Keys, Equal>> {
  using groups_type = key_runs<Keys, Equal>;

  static std::size_t steps(const groups_type& groups) { return groups.size; }

  /// Launches the count of each band's runs, which tells the walk where its results go. The kernel
  /// that writes the output keys must come just before, because these kernels are its followers.
  /// Returns the walk's role.
  static role prepare(const workspace& memory, const groups_type& groups, const row_layout& layout,
                      unsigned bands, const row_chunks& all) {
    if (bands > 1) {
      gpu::launch(memory, role::follower,
                  count_band_runs<groups_type>{groups, all.share * layout.chunks, all.band_counts},
                  bands - 1);
    }
    return role::follower;
  }

  std::uint64_t group = 0;

  CUPOLA_DEVICE row_cursor(groups_type& groups, const row_layout& layout, const row_chunks& all)
      : keyed_chunk<groups_type>(groups, layout.chunk_in_all(), all.share) {
    __shared__ unsigned in_chunk[most_row_threads];
    __shared__ std::uint64_t before_band;
    in_chunk[threadIdx.x] = 0;
    __syncthreads();
    keyed_chunk<groups_type>(groups, layout.band(), all.share * layout.chunks)
        .count_ends([&](std::uint64_t batch, unsigned ends) {
          if (ends != 0) atomicAdd(&in_chunk[batch / (all.share / row_batch)], ends);
        });
    gpu::await_previous_kernel();
    if (threadIdx.x < warp_size) {
#pragma unroll 8
      for (unsigned band = threadIdx.x; band < layout.band(); band += warp_size)
        group += all.band_counts[band];
      group = detail::sum_warp(group);
      if (threadIdx.x == 0) before_band = group;
    }
    __syncthreads();
    group = before_band;
#pragma unroll 8
    for (unsigned chunk = 0; chunk < layout.chunk(); ++chunk) group += in_chunk[chunk];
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
  static role prepare(const Unused&... /*arguments*/) {
    return role::leader;
  }

  merge_path<groups_type> path;
  std::uint64_t first;
  std::uint64_t last;
  std::uint64_t segment;
  std::uint64_t last_segment;
  std::uint64_t end;  ///< of the open segment

  CUPOLA_DEVICE row_cursor(groups_type& groups, const row_layout& layout, const row_chunks& all)
      : path(groups, all.parts, 1) {
    gpu::admit_next_kernel();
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

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
