#pragma once

// The first step of a partition. The bins are cut into buckets that fit in shared memory, and each
// tile of the input is sorted by bucket on its own, so that nothing has to be counted beforehand.

#include <cupola/detail/gpu/block_scan.cuh>
#include <cupola/detail/gpu/index/items.cuh>
#include <cupola/detail/gpu/index/shared_table.cuh>
#include <cupola/detail/gpu/launch.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// The sorted tiles in scratch memory. A bucket has a segment of each, in no particular order.
template <class Cell>
struct sorted_tiles {
  static constexpr std::size_t term_bytes = Cell::counts ? 0 : sizeof(typename Cell::term);

  bin_range bins;
  unsigned bucket_log2;
  unsigned buckets;
  unsigned tile_size;
  unsigned tiles;
  std::uint16_t* starts;      ///< of the segments, with one more bucket for the ends
  std::uint16_t* local_bins;  ///< the items' bins, as counted within their buckets
  typename Cell::term* terms;

  /// A tile writes the starts of all its buckets, and a bucket reads those of all its tiles.
  /// Keeping a few buckets side by side serves both.
  static constexpr unsigned side_by_side = 4;
  static std::size_t starts_for(std::size_t buckets, std::size_t tiles) {
    return (buckets + side_by_side) * tiles;
  }

  CUPOLA_DEVICE std::uint16_t& start(unsigned bucket, unsigned tile) const {
    return starts[(std::size_t{bucket / side_by_side} * tiles + tile) * side_by_side +
                  bucket % side_by_side];
  }

  CUPOLA_DEVICE bin_range bins_of(unsigned bucket) const {
    const unsigned first = bucket << bucket_log2;
    return {bins.first + first, (::min)(bins.size - first, 1U << bucket_log2)};
  }
};

/// A counting sort in shared memory. The items outside `bins` sort last, and are not written out.
template <class Items>
struct sort_tile {
  using cell = typename Items::cell;
  using term = typename cell::term;
  static constexpr std::size_t term_bytes = sorted_tiles<cell>::term_bytes;
  static constexpr int threads = (std::min)(512, most_threads);

  // For each thread.
  static constexpr int items = term_bytes <= 4 ? 32 : 16;
  static constexpr unsigned counters = 8;

  /// The items outside may need up to 32 counters more.
  static constexpr std::size_t shared_bytes(std::size_t block) {
    return block * (items * (2 + term_bytes) + counters * 4) + warp_size * 4;
  }

  static constexpr int resident =
      2 * shared_bytes(threads) < std::size_t{tuning_for(CUPOLA_SM).shared_kibibytes} << 10 ? 2 : 1;

  Items all;
  std::uint64_t size;
  sorted_tiles<cell> out;
  unsigned copies;  ///< of each bucket's counter, for the same reason as in a shared_table

  CUPOLA_DEVICE void operator()() {
    gpu::admit_next_kernel();
    auto* const counts = reinterpret_cast<unsigned*>(gpu::dynamic_shared_memory());
    unsigned* const last_counters = counts + counters * blockDim.x;
    auto* const local_bins = reinterpret_cast<std::uint16_t*>(last_counters + warp_size);
    auto* const terms = reinterpret_cast<term*>(local_bins + out.tile_size);
    const std::uint64_t first = std::uint64_t{blockIdx.x} * out.tile_size;
    const auto last =
        static_cast<unsigned>((::min)(size - first, std::uint64_t{out.tile_size})) - 1;
    Items input = all.from(first);
    const bool is_whole = last + 1 == out.tile_size && input.is_aligned();

    // Read the bins, and count the items of each bucket. After that, `held` has the low 16 bits of
    // an item's bin in its lower half, and the byte offset of its counter in its upper half.
    unsigned held[items];
    gpu::with_constant(is_whole, [&](auto whole) { read_bins<whole>(input, last, held); });
    raw_array<unsigned, counters> mine;
    unsigned* const my_counters = counts + counters * threadIdx.x;
    pieces<sizeof mine>{}.store(my_counters);
    if (threadIdx.x < warp_size) last_counters[threadIdx.x] = 0;
    __syncthreads();
    const auto counter_at = [&](unsigned offset) {
      return reinterpret_cast<unsigned*>(gpu::dynamic_shared_memory() + offset);
    };
    const unsigned my_copy = detail::opaque((threadIdx.x & (copies - 1)) * 4);
    const unsigned stride = detail::opaque(copies * 4);
#pragma unroll
    for (unsigned& item : held) {
      const unsigned offset = (item >> out.bucket_log2) * stride + my_copy;
      ::atomicAdd(counter_at(offset), 1U);
      item = with_upper_half(item, offset);
    }
    __syncthreads();

    // Turn the counts into starts.
    gpu::load_elements<counters>(mine.at, my_counters);
    unsigned sum = 0;
#pragma unroll
    for (const unsigned count : mine.at) sum += count;
    auto [start, total] = gpu::scan_block(sum);
    if (threadIdx.x < warp_size) {
      unsigned& count = last_counters[threadIdx.x];
      count = total + detail::inclusive_sum(count) - count;
    }
#pragma unroll
    for (unsigned& count : mine.at) {
      start += count;
      count = start - count;
    }
    gpu::store_array(my_counters, mine);
    __syncthreads();
    for (unsigned bucket = threadIdx.x; bucket <= out.buckets; bucket += blockDim.x) {
      out.start(bucket, blockIdx.x) = static_cast<std::uint16_t>(counts[bucket * copies]);
    }
    const unsigned kept = counts[out.buckets * copies];
    __syncthreads();

    // An atomic increment of its counter gives each item its sorted position, which replaces the
    // offset. Move it there.
#pragma unroll
    for (unsigned& item : held)
      item = with_upper_half(item, swizzled(::atomicAdd(counter_at(item >> 16), 1U)));
#pragma unroll
    for (const unsigned item : held) local_bins[item >> 16] = static_cast<std::uint16_t>(item);
    if constexpr (term_bytes != 0) {
      gpu::with_constant(is_whole,
                         [&](auto whole) { move_terms<whole>(input, last, held, terms); });
    }
    __syncthreads();
    copy_out(out.local_bins + first, local_bins, kept);
    if constexpr (term_bytes != 0) copy_out(out.terms + first, terms, kept);
  }

 private:
  static constexpr int width = Items::width;

  /// Swizzles an item's position in shared memory, keeping groups of eight together. If a tile has
  /// only one bucket, the lanes' positions are 512 apart, and would otherwise all be in one bank.
  static CUPOLA_DEVICE unsigned swizzled(unsigned position) {
    return position ^ (position >> 6 & 0x38);
  }

  static CUPOLA_DEVICE unsigned with_upper_half(unsigned word, unsigned half) {
    return __byte_perm(word, half, 0x5410);
  }

  static CUPOLA_DEVICE unsigned position_of(int item) {
    return (static_cast<unsigned>(item / width) * blockDim.x + threadIdx.x) * width +
           static_cast<unsigned>(item % width);
  }

  template <bool Whole>
  CUPOLA_DEVICE void read_bins(Items& input, unsigned last, unsigned (&bins)[items]) const {
    const unsigned outside = out.buckets << out.bucket_log2;
#pragma unroll
    for (int i = 0; i < items; i += width) {
      typename Items::index_vector indices;
      indices.template load<Whole>(input.indices, position_of(i), last);
      const auto left = static_cast<int>(last - position_of(i));
#pragma unroll
      for (int j = 0; j < width; ++j) {
        const unsigned bin = out.bins.local_bin(input.binning(indices[j]));
        bins[i + j] = bin < out.bins.size && (Whole || j <= left) ? bin : outside;
      }
    }
  }

  template <bool Whole>
  static CUPOLA_DEVICE void move_terms(const Items& input, unsigned last,
                                       const unsigned (&held)[items], term* terms) {
#pragma unroll
    for (int i = 0; i < items; i += width) {
      typename Items::value_vector values;
      input.template load<Whole>(values, position_of(i), last);
#pragma unroll
      for (int j = 0; j < width; ++j) terms[held[i + j] >> 16] = Items::term_of(values, j);
    }
  }

  /// Copies whole groups of eight items, as the buckets read them.
  template <class T>
  static CUPOLA_DEVICE void copy_out(T* to, const T* from, unsigned count) {
    constexpr unsigned step = 16 / sizeof(T);
#pragma unroll 4
    for (unsigned i = threadIdx.x * step; i < (count + 7) / 8 * 8; i += blockDim.x * step) {
      *reinterpret_cast<uint4*>(to + i) = *reinterpret_cast<const uint4*>(from + swizzled(i));
    }
  }
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
