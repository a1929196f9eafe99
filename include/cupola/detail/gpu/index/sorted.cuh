#pragma once

// The method for any operator, and for rows. A stable sort brings each bin's items together, in
// their order, and the kernels of segmented_reduce do the rest.

#include <cupola/detail/common/index_jobs.hpp>
#include <cupola/detail/gpu/launch.cuh>
#include <cupola/detail/gpu/segment_reduction.cuh>

// In C++20, GCC takes an empty member of CUB's sort for an uninitialized one.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <cub/device/device_radix_sort.cuh>
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// An array of 32-bit integers, or of 64-bit ones where a call has too many items or bins for
/// those. Deciding at run time keeps every kernel around the sort from being compiled twice.
struct integers {
  void* data;
  bool is_wide;

  CUPOLA_DEVICE std::uint64_t operator[](std::uint64_t i) const {
    return is_wide ? static_cast<const std::uint64_t*>(data)[i]
                   : static_cast<const std::uint32_t*>(data)[i];
  }

  CUPOLA_DEVICE void set(std::uint64_t i, std::uint64_t value) const {
    if (is_wide) {
      static_cast<std::uint64_t*>(data)[i] = value;
    } else {
      static_cast<std::uint32_t*>(data)[i] = static_cast<std::uint32_t>(value);
    }
  }
};

/// The sort carries each item's position as its payload. If there is a single column of values of
/// up to 8 bytes, it carries the value instead, which saves a gather.
struct by_position {};

template <class Columns>
inline constexpr bool sorts_values = false;
template <class Column>
inline constexpr bool sorts_values<tuple<Column>> =
    !Column::has_rows && sizeof(typename Column::value_type) <= 8;

/// A column's values in the sorted order.
template <class Values, bool AreSorted>
struct sorted_values {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = value_t<Values>;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = value_type;

  Values values;
  integers payloads;
  difference_type at;

  CUPOLA_DEVICE value_type operator*() const {
    const std::uint64_t payload = payloads[static_cast<std::uint64_t>(at)];
    if constexpr (AreSorted) {
      return detail::from_words<value_type>(&payload);
    } else {
      return gpu::read(values, payload);
    }
  }

  CUPOLA_HOST_DEVICE sorted_values operator+(difference_type count) const {
    return {values, payloads, at + count};
  }
};

/// Segments of the sorted items, whose rows stay in the input and are found through `positions`.
struct sorted_segments : segments<const std::uint64_t*> {
  integers positions;
};

template <>
struct row_cursor<sorted_segments> : row_cursor<segments<const std::uint64_t*>> {
  integers positions;

  CUPOLA_DEVICE row_cursor(sorted_segments& groups, const row_layout& layout, const row_chunks& all)
      : row_cursor<segments<const std::uint64_t*>>(groups, layout, all),
        positions(groups.positions) {}

  CUPOLA_DEVICE std::uint64_t source(std::uint64_t row) const { return positions[row]; }

  /// Prefetches later positions, so that loading a row does not wait for the load of its position.
  template <int Count>
  CUPOLA_DEVICE unsigned ends_among(std::uint64_t row) const {
    const std::uint64_t ahead = (::min)(row + 3 * Count, last - 1);
    asm volatile(
        "prefetch.L1 [%0];"
        :
        : "l"(static_cast<const char*>(positions.data) + (ahead << (positions.is_wide ? 3 : 2))));
    return 0;
  }
};

/// The items that are left out get the key `bins`, and so sort last.
template <class Groups, class Values>
struct make_pairs {
  static constexpr int threads = 256;
  static constexpr int resident = 1;
  static constexpr unsigned items = 4;

  Groups groups;
  Values values;
  integers keys;
  integers payloads;

  CUPOLA_DEVICE void operator()() {
    const auto item = [&](unsigned i) {
      return (std::uint64_t{blockIdx.x} * items + i) * threads + threadIdx.x;
    };
    std::uint64_t bins[items];
    std::uint64_t loads[items];
#pragma unroll
    for (unsigned i = 0; i < items; ++i) {
      const std::uint64_t at = (::min)(item(i), std::uint64_t{groups.size - 1});
      bins[i] = groups.binning(gpu::read(groups.indices, at));
      loads[i] = payload_of(at);
    }
#pragma unroll
    for (unsigned i = 0; i < items && item(i) < groups.size; ++i) {
      keys.set(item(i), (::min)(bins[i], std::uint64_t{groups.bins}));
      payloads.set(item(i), loads[i]);
    }
  }

 private:
  CUPOLA_DEVICE std::uint64_t payload_of(std::uint64_t at) const {
    if constexpr (std::is_same_v<Values, by_position>) {
      return at;
    } else {
      const auto value = gpu::read(values, at);
      std::uint64_t bits = 0;
      ::memcpy(&bits, __builtin_addressof(value), sizeof value);
      return bits;
    }
  }
};

/// Finds where each bin starts among the sorted keys. A search costs the same whatever the skew.
template <class CountOut>
struct find_offsets {
  static constexpr int threads = 256;
  static constexpr int resident = 1;

  integers keys;
  std::uint64_t size;
  std::uint64_t bins;
  std::uint64_t* offsets;
  CountOut count_out;

  CUPOLA_DEVICE void operator()() const {
    gpu::check_writes<std::uint64_t>(count_out);
    const std::uint64_t bin = std::uint64_t{blockIdx.x} * threads + threadIdx.x;
    if (bin > bins) return;
    std::uint64_t first = 0;
    for (std::uint64_t left = size; left != 0; left /= 2) {
      const std::uint64_t half = (left + 1) / 2;
      if (keys[first + half - 1] < bin) first += half;
    }
    offsets[bin] = first;
    if (bin == bins) detail::write(count_out, size - first);
  }
};

template <class Groups, class Columns>
class sorted_plan {
  using first_column = std::decay_t<decltype(detail::get<0>(std::declval<Columns&>()))>;
  using narrow_payload =
      std::conditional_t<sorts_values<Columns> && (sizeof(typename first_column::value_type) > 4),
                         std::uint64_t, std::uint32_t>;

 public:
  sorted_plan(const Groups& groups, const Columns& columns, std::size_t most_narrow)
      : groups_(groups),
        columns_(columns),
        is_wide_((std::max)(groups.size, groups.bins) > most_narrow) {
    for (auto& each : keys_) each = layout_.take<char>(groups.size * (is_wide_ ? 8 : 4));
    for (auto& each : payloads_)
      each = layout_.take<char>(groups.size * (has_wide_payloads() ? 8 : 4));
    offsets_ = layout_.take<std::uint64_t>(groups.bins + 1);
    // The sort and then the kernels for rows take turns here.
    rest_ = layout_.take<char>(
        (std::max)(sort_bytes(), gpu::needs_of_rows(segments_in(nullptr, {}), columns).plain));
  }

  scratch_needs needs() const {
    return scratch_needs{0, layout_.size()} + scalar_plan::most_needs(segments_in(nullptr, {}));
  }

  template <class CountOut>
  void enqueue(workspace& memory, const CountOut& count_out) const {
    char* const scratch = memory.plain();
    integers keys{keys_[0].in(scratch), is_wide_};
    integers payloads{payloads_[0].in(scratch), has_wide_payloads()};
    if (groups_.size != 0) {
      using pairs = make_pairs<Groups, decltype(values_to_sort())>;
      gpu::launch(memory, role::leader, pairs{groups_, values_to_sort(), keys, payloads},
                  gpu::divide_up(groups_.size, pairs::threads * pairs::items));
      is_wide_ ? sort<std::uint64_t, std::uint64_t>(memory, keys, payloads)
               : sort<std::uint32_t, narrow_payload>(memory, keys, payloads);
    }
    using search = find_offsets<CountOut>;
    gpu::launch(memory, role::leader,
                search{keys, groups_.size, groups_.bins, offsets_.in(scratch), count_out},
                groups_.bins / search::threads + 1);
    if (groups_.bins == 0) return;

    const sorted_segments groups = segments_in(offsets_.in(scratch), payloads);
    if constexpr (scalar_columns_t<Columns>::size != 0) {
      scalar_plan(groups).enqueue(
          memory, {groups, in_sorted_order(gpu::scalar_columns(columns_), payloads)}, {});
    }
    gpu::enqueue_rows(memory, rest_.in(scratch), groups, columns_);
  }

 private:
  template <class Sum, class Values, class Out, class Op, class Init>
  static auto in_sorted_order(const column<Sum, Values, Out, Op, Init>& given,
                              const integers& payloads) {
    return column<Sum, sorted_values<Values, sorts_values<Columns>>, Out, Op, Init>{
        {given.values, payloads, 0}, given.out, given.op, given.init, {}};
  }

  template <std::size_t... Index, class... Column>
  static auto in_sorted_order(const elements<std::index_sequence<Index...>, Column...>& all,
                              [[maybe_unused]] const integers& payloads) {
    return detail::make_tuple(sorted_plan::in_sorted_order(detail::get<Index>(all), payloads)...);
  }

  using sorted_columns =
      decltype(sorted_plan::in_sorted_order(std::declval<scalar_columns_t<Columns>>(), integers{}));
  using scalar_plan =
      segments_plan<segment_reduction<segments<const std::uint64_t*>, sorted_columns>, no_count>;

  bool has_wide_payloads() const { return is_wide_ || sizeof(narrow_payload) == 8; }

  /// The sort's temporary storage. CUB can tell its need only where there is a GPU, so this is an
  /// estimate, of four times what it asks for.
  std::size_t sort_bytes() const { return groups_.size + (64 << 10); }

  sorted_segments segments_in(const std::uint64_t* offsets, const integers& positions) const {
    return {{groups_.bins, groups_.size, offsets}, positions};
  }

  auto values_to_sort() const {
    if constexpr (sorts_values<Columns>) {
      return detail::get<0>(columns_).values;
    } else {
      return by_position{};
    }
  }

  /// Leaves `keys` and `payloads` pointing to whichever buffers end up with the sorted pairs.
  template <class Key, class Payload>
  void sort(const workspace& memory, integers& keys, integers& payloads) const {
    cub::DoubleBuffer<Key> both_keys(static_cast<Key*>(keys.data),
                                     reinterpret_cast<Key*>(keys_[1].in(memory.plain())));
    cub::DoubleBuffer<Payload> both_payloads(
        static_cast<Payload*>(payloads.data),
        reinterpret_cast<Payload*>(payloads_[1].in(memory.plain())));
    std::size_t bytes = sort_bytes();
    const auto bits = static_cast<int>(CUPOLA_HIGHEST_BIT(groups_.bins | 1)) + 1;
    cupola::check(
        cub::DeviceRadixSort::SortPairs(rest_.in(memory.plain()), bytes, both_keys, both_payloads,
                                        static_cast<Key>(groups_.size), 0, bits, memory.stream()),
        "cub::DeviceRadixSort::SortPairs");
    keys.data = both_keys.Current();
    payloads.data = both_payloads.Current();
  }

  Groups groups_;
  Columns columns_;
  bool is_wide_;
  scratch_layout layout_;
  scratch_layout::array<char> keys_[2]{};
  scratch_layout::array<char> payloads_[2]{};
  scratch_layout::array<std::uint64_t> offsets_{};
  scratch_layout::array<char> rest_{};
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
