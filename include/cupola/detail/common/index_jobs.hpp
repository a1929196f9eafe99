#pragma once

// The jobs of reduce_by_index and histogram; see jobs.hpp.

#include <cupola/detail/common/checks.hpp>
#include <cupola/detail/common/column.hpp>
#include <cupola/detail/common/float_bins.hpp>
#include <cupola/detail/common/integer_bins.hpp>
#include <cupola/even_bins.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Groups that are the bins of a table. `binning(indices[i])` is an unsigned integer: the bin of
/// item `i`, or a number from `bins` up if the item is left out.
template <class Indices, class Binning>
struct indexed {
  using index_type = value_t<Indices>;
  using indices_type = Indices;
  using binning_type = Binning;

  std::size_t size;
  std::size_t bins;
  Indices indices;
  Binning binning;
};

/// Writes each bin's result in each column.
template <class Groups, class Columns>
struct index_reduction {
  Groups groups;
  Columns columns;
};

/// The binning of samples that are bin numbers of type `Integer`. Negative ones become large.
template <class Integer>
struct bin_numbers {
  using bin_type = std::conditional_t<(sizeof(Integer) <= 4), std::uint32_t, std::uint64_t>;

  template <class Sample>
  CUPOLA_HOST_DEVICE bin_type operator()(const Sample& sample) const {
    const auto number = static_cast<Integer>(sample);
    if constexpr (is_integer<Integer> && sizeof(Integer) > 8) {
      if (number >> 64 != 0) return UINT64_MAX;
    }
    return static_cast<bin_type>(number);
  }
};

/// Stands for the `even_bins` of a call that has none.
struct no_bins {};

/// The largest table for binnings that mark an item as left out by the top bit of 32.
inline constexpr std::size_t most_narrow_bins = std::size_t{1} << 31;

template <class Range>
inline constexpr bool is_even_bins = false;
template <class Low, class High>
inline constexpr bool is_even_bins<even_bins<Low, High>> = true;

template <class Sample, class Range = no_bins>
auto make_binning([[maybe_unused]] const char* algorithm, const Range& /*none*/,
                  [[maybe_unused]] std::size_t bins) {
  if constexpr (has_sign<Sample> && sizeof(Sample) <= 4) {
    if (bins > most_narrow_bins) {
      detail::refuse(algorithm, "a table of more than 2^31 bins needs unsigned or 64-bit indices");
    }
  }
  return bin_numbers<Sample>{};
}

template <class Sample, class Low, class High>
auto make_binning(const char* algorithm, const even_bins<Low, High>& range, std::size_t bins) {
  static_assert(is_number<Sample> && sizeof(Sample) <= 8 && is_number<Low> && is_number<High>,
                "cupola::histogram: even_bins is for numbers of up to 64 bits");
  if (bins > most_narrow_bins) detail::refuse(algorithm, "even_bins makes at most 2^31 bins");
  using real = std::conditional_t<(sizeof(Sample) <= 4), float, double>;
  using binning = std::conditional_t<is_floating<Sample>, float_bins<real>, integer_bins<Sample>>;
  return binning(algorithm, range.low, range.high, static_cast<std::uint32_t>(bins));
}

template <class Backend, class Indices, class Binning, class Columns>
auto checked_index_job(const char* algorithm, const indexed<Indices, Binning>& groups,
                       const Columns& columns, const char* name, const extent& count_out = {}) {
  if (Backend::has_memory) {
    detail::check_outputs(algorithm, extent::of("an input", groups.indices, groups.size), columns,
                          groups.size, name, groups.bins, count_out);
  }
  return index_reduction<indexed<Indices, Binning>, Columns>{groups, columns};
}

template <class Named, class Backend, class Indices, class Values, class Out, class Init, class Op>
auto make_index_reduction(const char* algorithm, const Indices& indices_first,
                          const Indices& indices_last, const Values& values, const Out& out_first,
                          const Out& out_last, const Init& init, const Op& op,
                          const extent& count_out = {}) {
  static_assert(is_integer<value_t<Indices>>, "cupola::reduce_by_index: indices must be integers");
  const std::size_t size = detail::checked_size(algorithm, "indices", indices_first, indices_last);
  const std::size_t bins = detail::checked_size(algorithm, "out", out_first, out_last);
  const indexed<decltype(Backend::unwrap(indices_first)), bin_numbers<value_t<Indices>>> groups{
      size, bins, Backend::unwrap(indices_first),
      detail::make_binning<value_t<Indices>>(algorithm, no_bins{}, bins)};
  return detail::checked_index_job<Backend>(
      algorithm, groups,
      detail::make_columns<Named, Backend>(algorithm, values, out_first, op, init), "out",
      count_out);
}

/// `range` is `even_bins` or `no_bins`, and `init` is `from_output` or `no_init`. A `from_output`
/// may also come in the place of `range`, as it does in a call without `even_bins`.
template <class Backend, class Samples, class Counts, class Range, class Init>
auto make_histogram(const char* algorithm, const Samples& samples_first,
                    const Samples& samples_last, const Counts& counts_first,
                    const Counts& counts_last, [[maybe_unused]] const Range& range,
                    const Init& /*init*/, const extent& count_out = {}) {
  if constexpr (std::is_same_v<Range, from_output_t> && std::is_same_v<Init, no_init>) {
    return detail::make_histogram<Backend>(algorithm, samples_first, samples_last, counts_first,
                                           counts_last, no_bins{}, range, count_out);
  } else {
    using given = value_t<Samples>;
    constexpr bool is_byte = std::is_same_v<given, char> || std::is_same_v<given, std::byte>;
    using sample = std::conditional_t<is_byte, unsigned char, given>;
    constexpr bool adds_to_output = std::is_same_v<Init, from_output_t>;
    static_assert(is_integer<sample> || !std::is_same_v<Range, no_bins>,
                  "cupola::histogram: samples that are not integers need even_bins(low, high) "
                  "after the counts");
    static_assert((is_even_bins<Range> || std::is_same_v<Range, no_bins>) &&
                      (adds_to_output || std::is_same_v<Init, no_init>),
                  "cupola::histogram: only even_bins and then from_output may follow the counts");

    const std::size_t size =
        detail::checked_size(algorithm, "samples", samples_first, samples_last);
    const std::size_t bins = detail::checked_size(algorithm, "counts", counts_first, counts_last);
    auto binning = detail::make_binning<sample>(algorithm, range, bins);
    const indexed<decltype(Backend::unwrap(samples_first)), decltype(binning)> groups{
        size, bins, Backend::unwrap(samples_first), binning};
    const auto columns = detail::make_tuple(detail::make_column<std::uint64_t, Backend>(
        algorithm, ones{}, counts_first, std::plus<>{},
        std::conditional_t<adds_to_output, from_output_t, std::uint64_t>()));
    return detail::checked_index_job<Backend>(algorithm, groups, columns, "counts", count_out);
  }
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
