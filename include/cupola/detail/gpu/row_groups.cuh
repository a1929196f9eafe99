#pragma once

// Where groups end in a chunk of rows. The whole block constructs a cursor, and each thread then has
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

/// Equal shares of the rows, for groups that keys mark out.
template <class Runs>
struct keyed_chunk {
  Runs& runs;
  std::uint64_t first;
  std::uint64_t last;

  /// The chunks `[from, to)` of `chunks`.
  CUPOLA_DEVICE keyed_chunk(Runs& all, std::uint64_t from, std::uint64_t to, std::uint64_t chunks) : runs(all) {
    const std::uint64_t share = gpu::divide_up(all.size, chunks);
    first = from * share < all.size ? from * share : all.size;
    last = to * share < all.size ? to * share : all.size;
  }

  CUPOLA_DEVICE bool ends_run(std::uint64_t row) const {
    const bool is_last = row + 1 == runs.size;
    const typename Runs::key_type key = gpu::read(runs.keys, row);
    const typename Runs::key_type next = gpu::read(runs.keys, is_last ? row : row + 1);
    return !runs.equal(key, next) || is_last;
  }

  /// Adds the runs that end in every `step`th row, from `start` on, to a count in shared memory.
  CUPOLA_DEVICE void count_ends(unsigned start, unsigned step, unsigned long long& total) const {
    unsigned long long count = 0;
#pragma unroll 8
    for (std::uint64_t row = first + start; row < last; row += step) count += ends_run(row) ? 1U : 0U;
    if (count != 0) ::atomicAdd(&total, count);
  }

  template <int Count>
  CUPOLA_DEVICE unsigned ends_among(std::uint64_t row) const {
    unsigned ends = 0;
#pragma unroll
    for (int i = 0; i < Count; ++i) ends |= (ends_run(row + static_cast<unsigned>(i)) ? 1U : 0U) << i;
    return ends;
  }
};

/// Counts the runs that end in each band.
template <class Runs>
struct count_band_runs {
  static constexpr int threads = 1024;
  static constexpr int resident = 1;

  Runs runs;
  unsigned chunks;  ///< of a band
  std::uint64_t* counts;

  CUPOLA_DEVICE void operator()() {
    __shared__ unsigned long long total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    keyed_chunk<Runs>(runs, blockIdx.x * chunks, (blockIdx.x + 1) * chunks, gridDim.x * chunks)
        .count_ends(threadIdx.x, threads, total);
    __syncthreads();
    if (threadIdx.x == 0) counts[blockIdx.x] = total;
  }
};

template <class Keys, class Equal>
struct row_cursor<key_runs<Keys, Equal>> : keyed_chunk<key_runs<Keys, Equal>> {
  using groups_type = key_runs<Keys, Equal>;

  static std::size_t steps(const groups_type& groups) { return groups.size; }

  static void prepare(cudaStream_t stream, const groups_type& groups, const row_layout& layout,
                                    unsigned bands, std::uint64_t* counts) {
    if (bands > 1) gpu::launch(stream, count_band_runs<groups_type>{groups, layout.chunks, counts}, bands);
  }

  std::uint64_t group = 0;

  CUPOLA_DEVICE row_cursor(groups_type& groups, const row_layout& layout, std::uint64_t chunk,
                           std::uint64_t chunks, const std::uint64_t* band_counts)
      : keyed_chunk<groups_type>(groups, chunk, chunk + 1, chunks) {
    // The runs that end before the band, and then those of each chunk.
    __shared__ unsigned long long counts[1 + 384];
    counts[1 + threadIdx.x] = 0;
    if (threadIdx.x == 0) counts[0] = 0;
    __syncthreads();
    for (unsigned band = threadIdx.x; band < layout.band(); band += blockDim.x) {
      ::atomicAdd(counts, static_cast<unsigned long long>(band_counts[band]));
    }
    if (layout.chunk() < layout.chunks) this->count_ends(layout.lane(), layout.lanes, counts[1 + layout.chunk()]);
    __syncthreads();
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

  CUPOLA_DEVICE row_cursor(groups_type& groups, const row_layout& /*layout*/, std::uint64_t chunk,
                           std::uint64_t chunks, const std::uint64_t* /*band_counts*/)
      : path(groups) {
    const path_point from = path.template start_of<1>(chunk, chunks);
    const path_point to = path.template start_of<1>(chunk + 1, chunks);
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
    end = segment != last_segment ? (::min)(path.offset(segment + 1), last) : ~std::uint64_t{0};
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
