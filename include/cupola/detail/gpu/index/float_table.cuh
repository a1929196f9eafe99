#pragma once

// A table in shared memory for sums of floats.
//
// A sample picks a window of 20 exponents, or 23 for `double`, which in most inputs holds nearly
// all the terms. One pass adds those exactly, with one unit for the whole table. The few outliers
// go on a list. If there are too many, each bin gets a unit of its own instead, which takes two
// passes. The choice depends on the input alone, so the sums repeat.

#include <cupola/detail/gpu/index/float_cell.cuh>
#include <cupola/detail/gpu/index/shared_table.cuh>
#include <cupola/detail/tuning.hpp>

#include <cstddef>
#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// Terms that are set aside with their bins, in shared memory.
template <class Float>
struct alignas(16) outlier_list {
  static constexpr unsigned capacity = most_threads / 2;

  Float terms[capacity];
  std::uint16_t bins[capacity];
  unsigned size;  ///< counts those that found no room, too

  CUPOLA_DEVICE void push(unsigned bin, Float term) { put(::atomicAdd(&size, 1U), bin, term); }

  /// Sorts by bin and then by bits, so that the order of arrival leaves no trace. The whole block
  /// calls this, between two barriers.
  CUPOLA_DEVICE void sort() {
    const unsigned mine = (::min)(threadIdx.x, size - 1);
    const unsigned bin = bins[mine];
    const float_fields<Float> term(terms[mine]);
    unsigned rank = 0;
    for (unsigned i = 0; i < size && threadIdx.x < size; ++i) {
      const auto other = float_fields<Float>(terms[i]).all;
      if (bins[i] != bin ? bins[i] < bin : other != term.all ? other < term.all : i < mine) ++rank;
    }
    __syncthreads();
    if (threadIdx.x < size) put(rank, bin, detail::bit_cast<Float>(term.all));
  }

  /// Adds a bin's terms to `sum`, once the list is sorted.
  CUPOLA_DEVICE double add_to(double sum, unsigned bin) const {
    unsigned i = 0;
#pragma unroll 1
    for (unsigned left = size; left != 0; left /= 2) {
      if (bins[i + (left - 1) / 2] < bin) i += (left + 1) / 2;
    }
#pragma unroll 1
    for (; i < size && bins[i] == bin; ++i) sum += float_fields<Float>(terms[i]).to_double();
    return sum;
  }

 private:
  CUPOLA_DEVICE void put(unsigned i, unsigned bin, Float term) {
    if (i >= capacity) return;
    bins[i] = static_cast<std::uint16_t>(bin);
    terms[i] = term;
  }
};

/// It has the interface of a `shared_table`, and at most 2^16 bins.
template <class Float>
class float_table {
  using fields = float_fields<Float>;
  using exact_table = shared_table<exact_cell<Float>>;
  using scaled_table = shared_table<float_cell<Float>>;
  using list = outlier_list<Float>;

 public:
  static constexpr std::size_t bytes_for(std::size_t bins, std::size_t copies) {
    return sizeof(list) + exact_table::bytes_for(bins, copies);
  }

  static constexpr std::size_t bins_in(std::size_t bytes) {
    return exact_table::bins_in(bytes - sizeof(list));
  }

  CUPOLA_DEVICE float_table(void* memory, unsigned bins, unsigned copies)
      : outliers_(*static_cast<list*>(memory)), bins_(bins), copies_(copies) {}

  CUPOLA_DEVICE void clear() const {
    if (threadIdx.x == 0) outliers_.size = 0;
    exact().clear();
  }

  /// `sample()` returns this thread's sample. With two passes each copy of a bin has its own unit,
  /// so rounding depends on which copy gets a term. Copies are then used only if `SameLanes` says
  /// that each term reaches the same lane in every run.
  template <bool SameLanes, class Terms, class Sample>
  CUPOLA_DEVICE void add_all(Terms terms, Sample sample) {
    if (find_window(sample())) {
      add_exactly(terms);
      __syncthreads();
      is_exact_ = outliers_.size <= list::capacity;
      if (is_exact_ && outliers_.size > 1) outliers_.sort();
      if (is_exact_) return;
      exact().clear();
    }
    if (!SameLanes) copies_ = 1;
    const scaled_table table = scaled();
    terms([&](unsigned bin, Float term) {
      if (bin < bins_) float_cell<Float>::raise_scale(table.my_cell(bin), term);
    });
    __syncthreads();
    terms([&](unsigned bin, Float term) { table.add(bin, term); });
  }

  template <class Visit>
  CUPOLA_DEVICE void for_each_bin(unsigned end, Visit visit) const {
    if (!is_exact_) return scaled().for_each_bin(end, visit);
    const bool has_outliers = outliers_.size != 0;
    exact().for_each_bin(end, [&](unsigned bin, fixed_point<Float> units) {
      const bool is_empty = units.low % 2 == 0;
      units.low &= ~std::uint64_t{1};
      const double sum = is_empty ? float_cell<Float>::none() : units.to_double(lowest_, 1);
      visit(bin, has_outliers ? outliers_.add_to(sum, bin) : sum);
    });
  }

 private:
  /// How many exponents the window spans. The rest of a cell's bits hold the sign, the flag for not
  /// being empty, a significand, and the growth of the sum.
  static constexpr unsigned window =
      32 * fixed_point<Float>::words - 2 - fields::digits - float_cell<Float>::most_terms_log2 + 1;

  CUPOLA_DEVICE exact_table exact() const { return {&outliers_ + 1, bins_, copies_}; }
  CUPOLA_DEVICE scaled_table scaled() const { return {&outliers_ + 1, bins_, copies_}; }

  /// Whether a term is +0, or in the window and not among its first `margin` exponents.
  CUPOLA_DEVICE bool fits(Float term, unsigned margin = 0) const {
    // The top word without the sign starts with the exponent field.
    constexpr unsigned step = 1U << (32 - fields::exponent_width);
    const auto bits = fields(term).all;
    const unsigned top = static_cast<unsigned>(bits >> (8 * sizeof bits - 32)) * 2;
    return top - (lowest_ + margin) * step < (window - margin) * step || bits == 0;
  }

  /// Ends the window two exponents above the largest finite sample, and returns whether at most
  /// three samples miss it. Its lowest three exponents count as misses, since samples there suggest
  /// unsampled terms below.
  CUPOLA_DEVICE bool find_window(Float sample) {
    __shared__ int of_warps[warp_size];
    const unsigned if_finite = fields(sample).exponent() % fields::not_finite;
    const int of_warp = detail::max_warp(static_cast<int>(if_finite));
    if (lane_id() == 0) of_warps[threadIdx.x / warp_size] = of_warp;
    __syncthreads();
    const auto highest =
        static_cast<unsigned>(detail::max_warp(of_warps[lane_id() % (most_threads / warp_size)]));
    // It must start high enough that 1 / unit does not overflow.
    lowest_ = (::max)((::min)(highest + 3, fields::not_finite), window + fields::digits) - window;
    return __syncthreads_count(!fits(sample, 3) && fields(sample).all != fields::sign) <= 3;
  }

  /// Converts a term that fits to fixed point. The unit is half an ulp of the window's lowest
  /// exponent, so the result is even.
  CUPOLA_DEVICE fixed_point<Float> in_units(Float term) const {
    if constexpr (sizeof(Float) == 4) {
      const float per_unit = __uint_as_float((2 * 127 + 24 - lowest_) << 23);
      return {static_cast<std::uint64_t>(__float2ll_rz(term * per_unit)), 0};
    } else {
      const fields of(term);
      const std::int64_t significand = of.with_sign(of.significand());
      const unsigned shift = (of.exponent() - lowest_ + 1) % 32;
      return {static_cast<std::uint64_t>(significand) << shift,
              static_cast<unsigned>(significand >> 32 >> (32 - shift))};
    }
  }

  template <class Terms>
  CUPOLA_DEVICE void add_exactly(Terms& terms) const {
    const exact_table table = exact();
    terms([&](unsigned bin, Float term) {
      if (bin >= bins_) return;
      if (fits(term)) {
        table.add(bin, in_units(term));
      } else if (fields(term).all != fields::sign) {  // adding -0 changes nothing
        outliers_.push(bin, term);
      }
    });
  }

  list& outliers_;
  unsigned bins_;
  unsigned copies_;
  unsigned lowest_ = 0;  // the window's first exponent field
  bool is_exact_ = false;
};

template <class Cell>
struct table_of : type_is<shared_table<Cell>> {};
template <class Float>
struct table_of<float_cell<Float>> : type_is<float_table<Float>> {};

template <class Cell>
using table_t = typename table_of<Cell>::type;

/// How many copies of its bins a table should have, in `room` bytes, for this many `items`.
///
/// Copies must be cleared and joined too, so few items get few. A table of under 128 bins takes as
/// long to join as one of 128, since fewer threads share the work.
template <class Cell>
unsigned copies_for(const index_tuning& tuned, std::size_t bins, std::size_t items,
                    std::size_t room) {
  const std::size_t paying = items / (tuned.items_for_copy * (bins < 128 ? 128 : bins));
  unsigned copies = warp_size;
  while (copies > 1 && (copies > paying || table_t<Cell>::bytes_for(bins, copies) > room))
    copies /= 2;
  return copies;
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
