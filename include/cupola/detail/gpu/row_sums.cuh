#pragma once

// The sums of rows. A thread has a vector, which is a few neighbouring elements of a row, and walks
// down a chunk of consecutive rows on its own. A block has a slice of the width, and a band, which
// is several consecutive chunks.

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
inline namespace CUPOLA_LINKAGE {

/// The blocks for each SM, and their largest size. This leaves each thread the registers for eight
/// loads in flight.
inline constexpr int row_blocks = 2;
constexpr int most_row_threads = (std::min)(384, most_threads);

/// How the width is cut into slices, and a block's threads into chunks.
struct row_layout {
  std::size_t vectors;  ///< in a row, one for each thread
  std::size_t slices;
  unsigned across;  ///< the threads of a chunk
  unsigned chunks;  ///< of a block

  static row_layout of(std::size_t vectors, std::size_t most_across, int threads) {
    const std::size_t slices = (vectors - 1) / most_across + 1;
    const auto across = static_cast<unsigned>((vectors - 1) / slices + 1);
    return {vectors, slices, across, static_cast<unsigned>(threads) / across};
  }

  CUPOLA_DEVICE unsigned chunk() const { return threadIdx.x / across; }
  CUPOLA_DEVICE unsigned band() const { return blockIdx.x / static_cast<unsigned>(slices); }
  CUPOLA_DEVICE unsigned chunk_in_all() const { return band() * chunks + chunk(); }
  CUPOLA_DEVICE std::size_t vector() const {
    return std::size_t{blockIdx.x % static_cast<unsigned>(slices)} * across + threadIdx.x % across;
  }
  CUPOLA_DEVICE bool has_work() const { return chunk() < chunks && vector() < vectors; }
};

/// One thread's sums. It writes each group that it closes except the first, which may have begun in
/// an earlier chunk.
template <class Column>
class row_sums {
  using value = typename Column::value_type;
  using sum = typename Column::sum_type;
  using out_type = typename Column::out_type;

  static constexpr bool packs = 16 % sizeof(value) == 0 && 32 % sizeof(sum) == 0;
  static constexpr bool adds_floats =
      is_plus<typename Column::op_type> && std::is_same_v<sum, float>;

 public:
  /// The most rows that are added between two calls of `settle`. The joins of chunks and of bands
  /// round fewer times each, so no term of a float sum goes through more than 128 roundings.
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

  /// The threads of a block: few enough that their `ends` fit in shared memory, and that wide sums
  /// fit in registers.
  static constexpr int threads =
      std::clamp(int{40 * 1024 / sizeof(ends)} / warp_size * warp_size, warp_size,
                 sizeof(vector) > 16 ? 256 : most_row_threads);

  CUPOLA_DEVICE row_sums(Column& column, const row_layout& layout)
      : column_(column),
        layout_(layout),
        first_(static_cast<std::ptrdiff_t>(layout.vector()) * width),
        size_(column.shape.width - first_ < width ? static_cast<int>(column.shape.width - first_)
                                                  : width) {
    static_assert(sizeof(sum) <= 512,
                  "cupola: on the GPU, the sum of a row's element may take 512 bytes");
    all_ends()[threadIdx.x].group = no_group;
    if constexpr (stores_pieces) out_piece_ = widest_piece(column.out, column.shape.out_stride);
  }

  /// Loads this thread's elements of the rows `row_of(0)`, `row_of(1)` and so on, in the widest
  /// pieces that their alignment allows. Where the vector reaches past the end of a row, the last
  /// piece is loaded again instead.
  template <int Count, class RowOf>
  CUPOLA_DEVICE void load(raw_array<value, width> (&rows)[Count], RowOf row_of) const {
    const auto in_pieces = [&](auto count) {
      constexpr int piece = decltype(count)::value;
#pragma unroll
      for (int row = 0; row < Count; ++row) {
        const std::ptrdiff_t start =
            static_cast<std::ptrdiff_t>(row_of(row)) * column_.shape.values_stride + first_;
#pragma unroll
        for (int i = 0; i < width; i += piece) {
          const std::ptrdiff_t at = start + (i == 0 ? 0 : (::min)(i, size_ - piece));
          if constexpr (piece == 1) {
            rows[row].put(i, gpu::read(column_.values, at));
          } else {
            gpu::load_elements<piece>(rows[row].at + i, column_.values + at);
          }
        }
      }
    };
    if constexpr (std::is_pointer_v<typename Column::values_type> && width > 1) {
      if (fits<width>(column_.values, column_.shape.values_stride))
        return in_pieces(elements<width>{});
      if (fits<half>(column_.values, column_.shape.values_stride))
        return in_pieces(elements<half>{});
    }
    in_pieces(elements<1>{});
  }

  CUPOLA_DEVICE void add(const raw_array<value, width>& values) {
    maybe<vector> next = open_;
#pragma unroll
    for (int i = 0; i < width; ++i) next.sum.at[i] = gpu::as_sum<sum>(values.at[i]);
    next.present = 1;
    add(next);
  }

  CUPOLA_DEVICE void add(const maybe<vector>& next) { open_ = joined(open_, next); }

  /// Bounds the rounding error of a float sum; call it every `longest_stretch` rows. It adds the
  /// sum so far to a total in shared memory by TwoSum, and keeps that addition's rounding error as
  /// the new running sum.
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

  /// Joins the block's chunks. The sums of groups that may reach into other bands go to
  /// `band_ends`, which is null if there is only one band. The whole block calls this.
  CUPOLA_DEVICE void finish(ends* band_ends) {
    take_back_settled();
    // A segmented scan of the chunks' tails. A tail is complete once it reaches back to a chunk
    // that closed a group.
    __shared__ bool is_complete[threads];
    ends& mine = all_ends()[threadIdx.x];
    bool complete = has_closed_;
    for (unsigned distance = layout_.across;; distance *= 2) {
      detail::construct(&mine.tail, open_);
      is_complete[threadIdx.x] = complete;
      const bool grows = !complete && threadIdx.x >= distance;
      if (__syncthreads_or(grows ? 1 : 0) == 0) break;
      if (grows) {
        open_ = joined(all_ends()[threadIdx.x - distance].tail, open_);
        complete = is_complete[threadIdx.x - distance];
      }
      __syncthreads();
    }
    if (!layout_.has_work()) return;
    if (has_closed_) {
      const bool is_first = layout_.chunk() == 0;
      const unsigned before = threadIdx.x - layout_.across;
      const maybe<vector> lead = is_first ? mine.lead : joined(all_ends()[before].tail, mine.lead);
      if (band_ends == nullptr || (!is_first && is_complete[before])) {
        write(mine.group, lead);
      } else {
        detail::construct(&band_ends->lead, lead);
        band_ends->group = mine.group;
      }
    }
    if (layout_.chunk() + 1 == layout_.chunks && band_ends != nullptr) {
      if (!complete) *band_ends = {open_, open_, no_group};
      detail::construct(&band_ends->tail, open_);
    }
  }

 private:
  template <int Count>
  using elements = std::integral_constant<int, Count>;
  static constexpr int half = (width + 1) / 2;
  static constexpr bool stores_pieces =
      std::is_pointer_v<out_type> && stores_numbers<out_type> && width > 1;

  static CUPOLA_DEVICE ends* all_ends() {
    __shared__ raw_bytes<ends[threads]> memory;
    return memory.get();
  }

  /// Whether this thread's elements of each row come in whole, aligned pieces of `Piece` elements.
  template <int Piece, class T>
  CUPOLA_DEVICE bool fits(const T* data, std::ptrdiff_t stride) const {
    const auto step = static_cast<std::uintptr_t>(stride) * sizeof(T);
    return size_ % Piece == 0 &&
           (reinterpret_cast<std::uintptr_t>(data) | step) % pieces<Piece * sizeof(T)>::width == 0;
  }

  template <class T>
  CUPOLA_DEVICE int widest_piece(const T* data, std::ptrdiff_t stride) const {
    return fits<width>(data, stride) ? width : fits<half>(data, stride) ? half : 0;
  }

  CUPOLA_DEVICE maybe<vector> joined(const maybe<vector>& left, const maybe<vector>& right) {
    const auto each = [&](vector a, const vector& b) {
#pragma unroll
      for (int i = 0; i < width; ++i) a.at[i] = gpu::join(column_.op, a.at[i], b.at[i]);
      return a;
    };
    return join_present<decltype(each)>{each}(left, right);
  }

  CUPOLA_DEVICE void take_back_settled() {
    if constexpr (adds_floats) {
      if (has_settled_) add(maybe<vector>{all_ends()[threadIdx.x].tail.sum, 1});
      has_settled_ = false;
    }
  }

  /// Stores `Count` elements at once. This is PTX because nvcc splits a vector store into its
  /// elements if another branch stores those one by one.
  template <int Count, class T>
  static CUPOLA_DEVICE void store(T* to, const T* results) {
    if constexpr (Count * sizeof(T) % 16 == 0) {
#pragma unroll
      for (int i = 0; i < Count; i += 16 / int{sizeof(T)}) {
        const auto words = detail::from_words<uint4>(results + i);
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(__cvta_generic_to_global(to + i)), "r"(words.x), "r"(words.y),
                       "r"(words.z), "r"(words.w));
      }
    } else if constexpr (Count * sizeof(T) == 8) {
      asm volatile("st.global.b64 [%0], %1;"
                   :
                   : "l"(__cvta_generic_to_global(to)),
                     "l"(detail::from_words<std::uint64_t>(results)));
    } else {
      detail::from_words<pieces<Count * sizeof(T)>>(results).store(to);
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
    if constexpr (stores_pieces) {
      if (out_piece_ >= half) {
        auto* const to = column_.out + at;
        raw_array<value_t<out_type>, width> results;
        if constexpr (Column::reads_output) {
#pragma unroll
          for (int i = 0; i < width; i += half)
            gpu::load_elements<half>(results.at + i, to + (::min)(i, size_ - half));
        }
        Column in_registers = column_;
        in_registers.out = results.at;
        write_to(in_registers, 0, width);
        if (out_piece_ == width) return store<width>(to, results.at);
        store<half>(to, results.at);
        if (size_ == width) store<half>(to + half, results.at + half);
        return;
      }
    }
    write_to(column_, at, size_);
  }

  Column& column_;
  const row_layout& layout_;
  std::ptrdiff_t first_;  // element
  int size_;
  int out_piece_ = 0;
  bool has_closed_ = false;
  bool has_settled_ = false;
  maybe<vector> open_ = maybe<vector>::none();
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
