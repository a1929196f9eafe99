#pragma once

// The sums of rows. A thread has a few neighbouring elements of a row, and walks down a chunk of
// consecutive rows on its own. A block has a slice of the width, and a band of chunks.

#include <cupola/detail/gpu/aggregate.cuh>
#include <cupola/detail/gpu/staging.cuh>
#include <cupola/detail/tuning.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// Two such blocks fit in an SM's registers, with eight loads under way in each thread.
constexpr int most_row_threads = (std::min)(384, most_threads);

/// How the width is cut into slices, and a block's threads into chunks.
struct row_layout {
  std::size_t vectors;  ///< in a row, one for each thread
  std::size_t slices;
  unsigned lanes;   ///< the threads of a chunk
  unsigned chunks;  ///< of a block

  static row_layout of(std::size_t vectors, std::size_t most_lanes, int threads) {
    const std::size_t slices = (vectors - 1) / most_lanes + 1;
    const auto lanes = static_cast<unsigned>((vectors - 1) / slices + 1);
    return {vectors, slices, lanes, static_cast<unsigned>(threads) / lanes};
  }

  CUPOLA_DEVICE unsigned lane() const { return threadIdx.x % lanes; }
  CUPOLA_DEVICE unsigned chunk() const { return threadIdx.x / lanes; }
  CUPOLA_DEVICE unsigned band() const { return blockIdx.x / static_cast<unsigned>(slices); }
  CUPOLA_DEVICE unsigned chunk_in_all() const { return band() * chunks + chunk(); }
  CUPOLA_DEVICE std::size_t vector() const {
    return std::size_t{blockIdx.x % static_cast<unsigned>(slices)} * lanes + lane();
  }
  CUPOLA_DEVICE bool has_work() const { return chunk() < chunks && vector() < vectors; }
};

/// One thread's sums. It writes each group that it closes, but for the first, which may have begun
/// in an earlier chunk.
template <class Column>
class row_sums {
  using value = typename Column::value_type;
  using sum = typename Column::sum_type;
  using out_type = typename Column::out_type;

  static constexpr bool packs = 16 % sizeof(value) == 0 && 32 % sizeof(sum) == 0;
  static constexpr bool adds_floats =
      is_plus<typename Column::op_type> && std::is_same_v<sum, float>;

 public:
  /// No term of a float sum goes through more than 128 roundings: up to this many in a chunk, and a
  /// few more than that in each of the two joins, of chunks and of bands.
  static constexpr unsigned longest_stretch = 32;

  /// A thread's elements: 16 bytes of values, unless their sums would take too many registers.
  static constexpr int width =
      packs ? static_cast<int>((std::min)(16 / sizeof(value), 32 / sizeof(sum))) : 1;

  struct vector {
    sum at[width];
  };

  /// What a chunk or a band leaves to be joined with its neighbours.
  struct ends {
    maybe<vector> lead;   ///< its share of the first group that it closes
    maybe<vector> tail;   ///< what follows the last one
    std::uint64_t group;  ///< that first group, or `no_group`
  };
  static constexpr std::uint64_t no_group = ~std::uint64_t{0};

  /// Their `ends` fit in shared memory.
  static constexpr int threads = std::clamp(int{40 * 1024 / sizeof(ends)} / warp_size * warp_size,
                                            warp_size, most_row_threads);

  CUPOLA_DEVICE row_sums(Column& column, const row_layout& layout)
      : column_(column),
        layout_(layout),
        first_(static_cast<std::ptrdiff_t>(layout.vector()) * width),
        size_(column.shape.width - first_ < width ? static_cast<int>(column.shape.width - first_)
                                                  : width) {
    static_assert(sizeof(sum) <= 512,
                  "cupola: on the GPU, the sum of a row's element may take 512 bytes");
    all_ends()[threadIdx.x].group = no_group;
  }

  /// Whether `load<true>` will do for every row.
  CUPOLA_DEVICE bool loads_whole() const {
    return is_whole(column_.values, column_.shape.values_stride);
  }

  /// At the end of a row, the last element stands in for those that are missing.
  template <bool Whole>
  CUPOLA_DEVICE void load(std::uint64_t row, raw_array<value, width>& values) const {
    const std::ptrdiff_t at =
        static_cast<std::ptrdiff_t>(row) * column_.shape.values_stride + first_;
    if constexpr (Whole && std::is_pointer_v<typename Column::values_type>) {
      gpu::load_array(values, column_.values + at);
    } else {
#pragma unroll
      for (int i = 0; i < width; ++i)
        values.put(i, gpu::read(column_.values, at + (::min)(i, size_ - 1)));
    }
  }

  CUPOLA_DEVICE void add(const raw_array<value, width>& values) {
    maybe<vector> next = open_;
#pragma unroll
    for (int i = 0; i < width; ++i) next.sum.at[i] = gpu::as_sum<sum>(values.at[i]);
    next.present = 1;
    add(next);
  }

  CUPOLA_DEVICE void add(const maybe<vector>& next) { open_ = joined(open_, next); }

  /// A float sum loses a little with each term, so call this every `longest_stretch` rows. It moves
  /// the sum so far to shared memory, and goes on from the exact error of that move.
  CUPOLA_DEVICE void settle() {
    if constexpr (adds_floats) {
      if (open_.present == 0) return;
      vector& settled = all_ends()[threadIdx.x].tail.sum;
#pragma unroll
      for (int i = 0; i < width; ++i) {
        const float before = has_settled_ ? settled.at[i] : -0.0F;
        const float after = before + open_.sum.at[i];
        const float taken = after - before;
        const float error = (before - (after - taken)) + (open_.sum.at[i] - taken);
        settled.at[i] = after;
        // An infinite sum has NaN for its error, and -0 is the one number that changes no sum.
        open_.sum.at[i] = ::fabsf(error) > 0 ? error : -0.0F;
      }
      has_settled_ = true;
    }
  }

  CUPOLA_DEVICE void close(std::uint64_t group) {
    take_back_settled();
    if (has_closed_) {
      write(group, open_);
    } else {
      detail::construct(&all_ends()[threadIdx.x].lead, open_);
      all_ends()[threadIdx.x].group = group;
    }
    has_closed_ = true;
    open_.present = 0;
  }

  /// Joins the block's chunks. What reaches beyond them goes to `band_ends`, which is null if the
  /// band has all the rows. The whole block calls this.
  CUPOLA_DEVICE void finish(ends* band_ends) {
    take_back_settled();
    ends& mine = all_ends()[threadIdx.x];
    detail::construct(&mine.tail, open_);
    __syncthreads();
    if (!layout_.has_work()) return;
    if (has_closed_) {
      maybe<vector> lead = mine.lead;
      if (prepend_chunks(layout_.chunk(), lead) || band_ends == nullptr) {
        write(mine.group, lead);
      } else {
        detail::construct(&band_ends->lead, lead);
        band_ends->group = mine.group;
      }
    }
    if (layout_.chunk() + 1 == layout_.chunks && band_ends != nullptr) {
      maybe<vector> tail = maybe<vector>::none();
      if (!prepend_chunks(layout_.chunks, tail)) *band_ends = {tail, tail, no_group};
      detail::construct(&band_ends->tail, tail);
    }
  }

 private:
  static CUPOLA_DEVICE ends* all_ends() {
    __shared__ raw_bytes<ends[threads]> memory;
    return memory.get();
  }

  /// Whether this thread's elements of each row are there, and aligned for one access.
  template <class Iterator>
  CUPOLA_DEVICE bool is_whole([[maybe_unused]] const Iterator& data,
                              [[maybe_unused]] std::ptrdiff_t stride) const {
    if constexpr (std::is_pointer_v<Iterator>) {
      constexpr std::size_t alignment = pieces<width * sizeof(*data)>::width;
      const auto step = static_cast<std::uintptr_t>(stride) * sizeof(*data);
      return size_ == width && (reinterpret_cast<std::uintptr_t>(data) | step) % alignment == 0;
    } else {
      return false;
    }
  }

  CUPOLA_DEVICE maybe<vector> joined(const maybe<vector>& left, const maybe<vector>& right) {
    const auto each = [&](vector a, const vector& b) {
#pragma unroll
      for (int i = 0; i < width; ++i) a.at[i] = gpu::join(column_.op, a.at[i], b.at[i]);
      return a;
    };
    return join_present<decltype(each)>{each}(left, right);
  }

  /// Puts the tails of the chunks before `chunk` in front of `sums`, back to one that closes a
  /// group. Returns whether one does.
  CUPOLA_DEVICE bool prepend_chunks(unsigned chunk, maybe<vector>& sums) {
    bool closes = false;
#pragma unroll 1
    while (chunk != 0 && !closes) {
      maybe<vector> stretch = maybe<vector>::none();
#pragma unroll 1
      do {
        const ends& earlier = all_ends()[--chunk * layout_.lanes + layout_.lane()];
        stretch = joined(earlier.tail, stretch);
        closes = earlier.group != no_group;
      } while (chunk % longest_stretch != 0 && !closes);
      sums = joined(stretch, sums);
    }
    return closes;
  }

  CUPOLA_DEVICE void take_back_settled() {
    if constexpr (adds_floats) {
      if (has_settled_) add(maybe<vector>{all_ends()[threadIdx.x].tail.sum, 1});
      has_settled_ = false;
    }
  }

  /// Where one path stores a vector and another its elements, nvcc takes the vector apart too.
  template <class T>
  static CUPOLA_DEVICE void store(T* to, const raw_array<T, width>& results) {
    if constexpr (sizeof results % 16 == 0) {
#pragma unroll
      for (int i = 0; i < width; i += 16 / int{sizeof(T)}) {
        const auto words = detail::from_words<uint4>(results.at + i);
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(__cvta_generic_to_global(to + i)), "r"(words.x), "r"(words.y),
                       "r"(words.z), "r"(words.w));
      }
    } else {
      gpu::store_array(to, results);
    }
  }

  CUPOLA_DEVICE void write(std::uint64_t group, const maybe<vector>& sums) {
    gpu::check_writes<sum>(column_.out);
    if (Column::reads_output && sums.present == 0) return;
    const auto write_to = [&](Column& target, std::ptrdiff_t at, int size) {
      const auto for_each_element = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < width; ++i) {
          if (i < size) visit(i);
        }
      };
      if (sums.present == 0)
        return for_each_element([&](int i) { detail::write_empty(target, at + i); });
      for_each_element([&](int i) { detail::write_result(target, at + i, sum(sums.sum.at[i])); });
    };
    const std::ptrdiff_t at =
        static_cast<std::ptrdiff_t>(group) * column_.shape.out_stride + first_;
    if constexpr (std::is_pointer_v<out_type> && stores_numbers<out_type> && width > 1) {
      if (is_whole(column_.out, column_.shape.out_stride)) {
        raw_array<value_t<out_type>, width> results;
        if constexpr (Column::reads_output) gpu::load_array(results, column_.out + at);
        Column in_registers = column_;
        in_registers.out = results.at;
        write_to(in_registers, 0, width);
        return store(column_.out + at, results);
      }
    }
    write_to(column_, at, size_);
  }

  Column& column_;
  const row_layout& layout_;
  std::ptrdiff_t first_;  // element
  int size_;
  bool has_closed_ = false;
  bool has_settled_ = false;
  maybe<vector> open_ = maybe<vector>::none();
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
