#pragma once

// Reads a column's items as bins and terms, in vectors of up to 16 bytes.

#include <cupola/detail/common/index_jobs.hpp>
#include <cupola/detail/gpu/index/cells.cuh>
#include <cupola/detail/gpu/staging.cuh>
#include <cupola/detail/tuning.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// Consecutive bins of the output.
struct bin_range {
  std::uint64_t first;
  unsigned size;

  /// A bin as counted from `first`, or a number from `size` up.
  template <class Bin>
  CUPOLA_DEVICE unsigned local_bin(Bin bin) const {
    const Bin local = bin - static_cast<Bin>(first);
    return sizeof(Bin) == 4 || local < size ? static_cast<unsigned>(local) : size;
  }
};

/// `Count` numbers, which stay packed in registers until they are used.
template <class T, int Count>
class packed {
  static constexpr int size = sizeof(T);
  using narrow = integer_t<sizeof(T), false>;

 public:
  template <class Input>
  static CUPOLA_DEVICE bool is_aligned([[maybe_unused]] const Input& input) {
    if constexpr (std::is_pointer_v<Input>) {
      return reinterpret_cast<std::uintptr_t>(input) % (Count * size) == 0;
    } else {
      return true;
    }
  }

  /// Reads from item `first` on. With `Whole`, all the items must exist and a pointer must be
  /// aligned. Otherwise item `last` stands in for those beyond it.
  template <bool Whole, class Input>
  CUPOLA_DEVICE void load(const Input& input, unsigned first, [[maybe_unused]] unsigned last) {
    if constexpr (Whole && std::is_pointer_v<Input> && Count * size >= 4) {
      pieces<Count * size> copy;
      copy.load(input + first);
      ::memcpy(words_, copy.at, sizeof copy);
    } else {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const unsigned at = first + static_cast<unsigned>(i);
        const T value = gpu::read(input, Whole ? at : (::min)(at, last));
        if constexpr (size >= 4) {
          ::memcpy(words_ + i * size / 4, &value, size);
        } else {
          const unsigned bits = detail::bit_cast<narrow>(value);
          words_[i * size / 4] =
              i * size % 4 == 0 ? bits : words_[i * size / 4] | bits << i * size % 4 * 8;
        }
      }
    }
  }

  CUPOLA_DEVICE T operator[](int i) const {
    if constexpr (size >= 4) {
      return detail::from_words<T>(words_ + i * size / 4);
    } else {
      // One instruction, where a shift and a mask would be two.
      const auto byte = static_cast<unsigned>(i * size % 4);
      const unsigned bits =
          __byte_perm(words_[i * size / 4], 0, size == 1 ? 0x4440 + byte : 0x4410 + byte * 0x11);
      __builtin_assume(bits >> 8 * size == 0);
      return detail::bit_cast<T>(static_cast<narrow>(bits));
    }
  }

 private:
  unsigned words_[(Count * size + 3) / 4];
};

/// The indices and values of one column. A histogram has no values to read.
template <class Groups, class Values, class Sum, class Cell>
struct items {
  using cell = Cell;
  using index_type = typename Groups::index_type;
  using value_type = value_t<Values>;

  static constexpr int value_bytes = Cell::counts ? 0 : sizeof(value_type);
  static constexpr int bytes = int{sizeof(index_type)} + value_bytes;
  static constexpr bool has_pointers = std::is_pointer_v<typename Groups::indices_type> &&
                                       (Cell::counts || std::is_pointer_v<Values>);
  /// The items of a vector. Iterators that are not pointers are read one item for each lane, which
  /// is likeliest to coalesce.
  static constexpr int width =
      has_pointers ? 16 / (std::max)(int{sizeof(index_type)}, value_bytes) : 1;

  static constexpr bool has_bin_numbers = std::is_empty_v<typename Groups::binning_type>;

  using index_vector = packed<index_type, width>;
  using value_vector = packed<value_type, width>;

  typename Groups::indices_type indices;
  Values values;
  typename Groups::binning_type binning;

  /// The items from `first` on, so that later positions take 32 bits.
  CUPOLA_DEVICE items from(std::uint64_t first) const {
    return {detail::advanced(indices, first), detail::advanced(values, first), binning};
  }

  CUPOLA_DEVICE bool is_aligned() const {
    return index_vector::is_aligned(indices) && value_vector::is_aligned(values);
  }

  template <bool Whole>
  CUPOLA_DEVICE void load([[maybe_unused]] value_vector& to, [[maybe_unused]] unsigned first,
                          [[maybe_unused]] unsigned last) const {
    if constexpr (!Cell::counts) to.template load<Whole>(values, first, last);
  }

  /// A term for each thread of the block, from all over the first `size` items, or zero for an item
  /// outside `bins`. The small offset keeps the samples of rows from all being one element.
  CUPOLA_DEVICE typename Cell::term sample(std::uint64_t size, const bin_range& bins) {
    const std::uint64_t at = threadIdx.x * size / most_threads + threadIdx.x % 13;
    if (at >= size) return {};
    const auto term = term_of(gpu::read(values, at));
    return bins.local_bin(binning(gpu::read(indices, at))) < bins.size ? term : 0;
  }

  static CUPOLA_DEVICE typename Cell::term term_of(const value_type& value) {
    return Cell::term_of(gpu::as_sum<Sum>(value));
  }

  static CUPOLA_DEVICE typename Cell::term term_of([[maybe_unused]] const value_vector& vector,
                                                   [[maybe_unused]] int i) {
    if constexpr (Cell::counts) {
      return 1;
    } else {
      return term_of(vector[i]);
    }
  }
};

/// Calls `work` with a condition as a constant, so that its loops need not test it.
template <class Work>
CUPOLA_DEVICE void with_constant(bool condition, Work work) {
  condition ? work(std::true_type{}) : work(std::false_type{});
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
