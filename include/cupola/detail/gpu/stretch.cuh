#pragma once

// A warp's stretch of the input in shared memory: how much of it there is, and where each part lies.

#include <cupola/detail/gpu/round.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// The type of a column's sums within a round, which has too few narrow integers to pass 32 bits.
template <class Column, class Value = typename Column::value_type,
          class Sum = typename Column::sum_type>
using round_sum_t = std::conditional_t<is_plus<typename Column::op_type> && is_integer<Value> &&
                                           wraps<Sum> && sizeof(Value) <= 2 && (sizeof(Sum) > 4),
                                       int, Sum>;

template <class T>
constexpr bool may_gather();

template <class T>
inline constexpr bool has_gathering_argument = false;
template <template <class...> class Template, class... Argument>
inline constexpr bool has_gathering_argument<Template<Argument...>> = (... || gpu::may_gather<Argument>());

/// A guess from an iterator's type: a permutation iterator gathers, and so may any class of the
/// user's in it that is large enough to hold a pointer. It changes only the size of the tiles.
template <class T>
constexpr bool may_gather() {
  if constexpr (!std::is_class_v<T>) {
    return false;
  } else if constexpr (detail::library_name<T>().empty()) {
    return sizeof(T) >= sizeof(void*);
  } else {
    return detail::library_name<T>() == "permutation_iterator" || has_gathering_argument<T>;
  }
}

/// `Result<Column>` is what a round leaves in shared memory for each of its items. `Key` is void
/// where there are no keys. A lane has up to `LoadBytes` of one column in a round, and further rounds
/// while it has under `LaneBytes` in all.
template <class Key, class Columns, template <class> class Result, int LoadBytes, int LaneBytes>
class stretch;

template <class Key, class... Column, template <class> class Result, int LoadBytes, int LaneBytes>
class stretch<Key, tuple<Column...>, Result, LoadBytes, LaneBytes> {
  using columns = tuple<Column...>;
  using stored_key = std::conditional_t<std::is_void_v<Key>, char, Key>;

  template <class C>
  static constexpr int value_size = C::counts ? 0 : sizeof(typename C::value_type);
  template <class C>
  static constexpr int room_for = C::counts ? 0 : (std::max)(value_size<C>, int{sizeof(Result<C>)});
  static constexpr int key_size = std::is_void_v<Key> ? 0 : sizeof(stored_key);

  static constexpr int key_room = (std::max)(key_size, (... || Column::counts) ? 2 : 0);

  static constexpr int alignment = (std::max)(
      {std::size_t{16}, alignof(stored_key), alignof(typename Column::value_type)..., alignof(Result<Column>)...});

  static_assert((key_size + ... + (std::max)(value_size<Column>, int{sizeof(typename Column::sum_type)})) <= 1024,
                "cupola: on the GPU, a key and its sums may take 1 KiB together; use rows, or "
                "reduce indices instead");
  static_assert((std::is_trivially_destructible_v<stored_key> && ... &&
                 (std::is_trivially_destructible_v<typename Column::value_type> &&
                  std::is_trivially_destructible_v<typename Column::sum_type>)),
                "cupola: the GPU copies keys and values as bytes; use types that own nothing");

 public:
  using key_type = stored_key;

  /// The shared memory of an item.
  static constexpr int item_bytes = (std::max)(1, (key_room + ... + room_for<Column>));

  /// A lane's items in a round. For the usual sizes they make an odd number of loads, so that
  /// neighbouring lanes read different banks.
  static constexpr int items = std::clamp((std::min)(LoadBytes / (std::max)({1, key_size, room_for<Column>...}), 288 / item_bytes), 1, LaneBytes != 0 ? 28 : 12);
  static constexpr int round_size = warp_size * items;
  static constexpr int rounds = std::clamp(LaneBytes / (items * item_bytes), 1, 4);
  static constexpr int size = rounds * round_size;

  /// Whether some column is of run lengths.
  static constexpr bool counts = (... || Column::counts);
  static constexpr bool has_no_values = (... && Column::counts);
  /// Whether some values may be looked up in a table, which wants the L1 cache.
  static constexpr bool gathers = (... || gpu::may_gather<typename Column::values_type>());

 private:
  template <class Index>
  using column_at = std::decay_t<decltype(detail::get<Index::value>(std::declval<columns&>()))>;

  // The keys come first, then each column, and then the heads or the flags.
  template <int ItemBytes>
  static constexpr int area = (size * ItemBytes + alignment - 1) / alignment * alignment;
  template <std::size_t Index>
  static constexpr int column_offset = [] {
    [[maybe_unused]] int i = 0;
    int offset = area<key_room>;
    ((offset += i++ < int{Index} ? area<room_for<Column> - value_size<Column>> + area<value_size<Column>> : 0), ...);
    return offset;
  }();
  static constexpr int marks_offset = column_offset<sizeof...(Column)>;

 public:
  /// The shared memory of a warp.
  static constexpr int bytes = (marks_offset + (key_size != 0 ? rounds * warp_size * 4 : round_size) + alignment - 1) / alignment * alignment;

  CUPOLA_DEVICE explicit stretch(int warp) {
    extern __shared__ __align__(128) char cupola_stretches[];
    memory_ = cupola_stretches + warp * bytes;
  }

  /// The items in a round of a stretch that has `total`.
  static CUPOLA_DEVICE int size_of(int round, int total) { return (::min)(round_size, total - round * round_size); }

  /// Calls `visit(round, its size)` for each of those rounds. There is at least one item.
  template <class Visit>
  static CUPOLA_DEVICE void for_each_round(int total, Visit visit) {
    int round = 0;
#pragma unroll 1
    do {
      visit(round, size_of(round, total));
    } while (++round < rounds && round * round_size < total);
  }

  /// With keys, this lane's heads in a round.
  CUPOLA_DEVICE unsigned& heads(int round) const { return at<unsigned>(marks_offset)[round * warp_size + lane_id()]; }

  /// Without keys, a byte for each place of one round.
  CUPOLA_DEVICE std::uint8_t* flags() const { return at<std::uint8_t>(marks_offset); }

  CUPOLA_DEVICE stored_key* keys(int round) const { return at<stored_key>(0) + round * round_size; }

  /// Run lengths list the places of the heads here, once the keys are done with.
  CUPOLA_DEVICE std::uint16_t* places() const { return at<std::uint16_t>(0); }

  /// Values lie at the end of their column's room, and results grow from its start. So those of a
  /// round never reach the values of a later one.
  template <class Index>
  CUPOLA_DEVICE auto* values(Index /*index*/, int round) const {
    using column = column_at<Index>;
    return at<typename column::value_type>(column_offset<Index::value> + area<room_for<column> - value_size<column>>) + round * round_size;
  }

  template <class Index>
  CUPOLA_DEVICE auto* results(Index /*index*/, int round) const {
    return at<Result<column_at<Index>>>(column_offset<Index::value>) + round * round_size;
  }

  /// This lane's values of a round, to be summed as a `Sum<Column>`.
  template <template <class> class Sum, class Index>
  CUPOLA_DEVICE auto values_of_lane(Index index, int round) const {
    using column = column_at<Index>;
    return lane_values<Sum<column>, typename column::value_type, items>(values(index, round));
  }

  /// Calls `visit(index, column)` for each column that has values to read.
  template <class Visit>
  static CUPOLA_DEVICE void for_each_input(columns& all, Visit visit) {
    gpu::visit_each<columns>([&](auto i) {
      if constexpr (!column_at<decltype(i)>::counts) visit(i, gpu::at(all, i));
    });
  }

  /// Starts to copy `total` items from `first` on, with their keys if there are any.
  template <class... Keys>
  CUPOLA_DEVICE void start_staging(columns& all, std::uint64_t first, int total, const Keys&... all_keys) const {
    if (total == 0) return;
    for_each_round(total, [&](int round, [[maybe_unused]] int count) {
      [[maybe_unused]] const std::uint64_t from = first + static_cast<unsigned>(round * round_size);
      (gpu::start_staging<items>(keys(round), all_keys, from, count), ...);
      for_each_input(all, [&](auto i, auto& column) { gpu::start_staging<items>(values(i, round), column.values, from, count); });
    });
  }

  /// The library's own functions do not mind what a number past the end of the input holds.
  template <bool KeysAreSafe = true>
  CUPOLA_DEVICE void finish_staging(columns& all, int total) const {
    gpu::finish_staging();
    const auto pad = [&](auto* first) {
      if (total % round_size != 0) gpu::pad_round<items>(first + total / round_size * round_size, total % round_size);
    };
    if constexpr (!KeysAreSafe) pad(keys(0));
    for_each_input(all, [&](auto i, auto& /*column*/) {
      using column = column_at<decltype(i)>;
      if constexpr (!is_number<typename column::value_type> || !is_number<typename column::sum_type>) pad(values(i, 0));
    });
  }

  /// Each column's result at a place, as its sum.
  CUPOLA_DEVICE sums_t<columns> sums_at([[maybe_unused]] int place) const {
    return gpu::make_each<columns>([&](auto i) {
      return gpu::as_sum<typename column_at<decltype(i)>::sum_type>(results(i, 0)[place]);
    });
  }

 private:
  template <class T>
  CUPOLA_DEVICE T* at(int offset) const {
    return reinterpret_cast<T*>(memory_ + offset);
  }

  char* memory_;
};

/// The limits of a block of such stretches, with up to `SharedBytes` of shared memory.
template <class Stretch, class Sums, int SharedBytes = 48 * 1024>
struct block_limits {
  /// With its share of the look-back.
  static constexpr int warp_bytes = Stretch::bytes + int{sizeof(Sums)} + 16;
  static constexpr int warps = std::clamp((SharedBytes - 1024 - 4 * int{sizeof(Sums)}) / warp_bytes, 1, sizeof(Sums) <= 64 ? 16 : 8);
  /// Caps the registers at about 64, unless the sums alone would take most of those.
  static constexpr int resident = std::clamp((sizeof(Sums) <= 16 ? 32 : sizeof(Sums) <= 64 ? 24 : 1) / warps, 1, 5);
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
