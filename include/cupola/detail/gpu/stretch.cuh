#pragma once

// A warp's stretch of the input in shared memory: how long it is, and where each part lies.

#include <cupola/detail/gpu/lane.cuh>
#include <cupola/detail/gpu/launch.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// The type of a column's sums within a stretch, where a sum of narrow integers fits an `int`.
template <class Column, class Value = typename Column::value_type,
          class Sum = typename Column::sum_type>
using local_sum_t = std::conditional_t<is_plus<typename Column::op_type> && is_integer<Value> &&
                                           wraps<Sum> && sizeof(Value) <= 2 && (sizeof(Sum) > 4),
                                       int, Sum>;

template <class T>
constexpr bool may_gather();

template <class T>
inline constexpr bool has_gathering_argument = false;
template <template <class...> class Template, class... Argument>
inline constexpr bool has_gathering_argument<Template<Argument...>> =
    (... || gpu::may_gather<Argument>());

/// Guesses from its type whether an iterator reads scattered addresses. A permutation iterator
/// does, and so may one that contains a class of the user's which is large enough to hold a
/// pointer.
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

/// `Result<Column>` is the type of the results, which overwrite the values. `Key` is void where
/// there are no keys. A lane takes up to `LaneBytes` of shared memory.
template <class Key, class Columns, template <class> class Result, int LaneBytes>
class stretch;

template <class Key, class... Column, template <class> class Result, int LaneBytes>
class stretch<Key, tuple<Column...>, Result, LaneBytes> {
 public:
  using columns = tuple<Column...>;
  /// Without keys, the keys' area holds a head flag for each item.
  using key_type = std::conditional_t<std::is_void_v<Key>, std::uint8_t, Key>;

  template <class Index>
  using column_at = std::decay_t<decltype(detail::get<Index::value>(std::declval<columns&>()))>;

  /// Whether the only column is of run lengths. It stages no values, and lists the heads' 16-bit
  /// positions in the keys' area.
  static constexpr bool counts = (... || Column::counts);
  static constexpr bool gathers = (... || gpu::may_gather<typename Column::values_type>());

 private:
  static constexpr int key_room = (std::max)(int{sizeof(key_type)}, counts ? 2 : 1);
  template <class C>
  static constexpr int room_for =
      C::counts ? 0 : (std::max)(int{sizeof(typename C::value_type)}, int{sizeof(Result<C>)});

  static_assert((sizeof(key_type) + ... +
                 (std::max)(sizeof(typename Column::value_type),
                            sizeof(typename Column::sum_type))) <= 1024,
                "cupola: on the GPU, a key and its sums may take 1 KiB together; use rows, or "
                "reduce indices instead");
  static_assert((std::is_trivially_destructible_v<key_type> && ... &&
                 (std::is_trivially_destructible_v<typename Column::value_type> &&
                  std::is_trivially_destructible_v<typename Column::sum_type>)),
                "cupola: the GPU copies keys and values as bytes; use types that own nothing");

  static constexpr int lane_bytes =
      gathers ? (std::min)(LaneBytes, gathering_lane_bytes) : LaneBytes;
  static constexpr int widest = (std::max)({int{sizeof(key_type)}, room_for<Column>...});
  // One column at a time passes through the registers.
  static constexpr int most_items = std::clamp(
      (std::min)(lane_bytes / (key_room + ... + room_for<Column>), lane_register_bytes / widest), 1,
      63);
  static constexpr int piece_items = 16 / pieces<widest>::width;

 public:
  /// A lane takes an odd number of 16-byte pieces, so that its neighbours read other banks.
  static constexpr int items = most_items < 3 * piece_items
                                   ? most_items
                                   : ((most_items / piece_items - 1) | 1) * piece_items;
  static constexpr int size = warp_size * items;

 private:
  static constexpr int alignment =
      (std::max)({std::size_t{16}, alignof(key_type), alignof(typename Column::value_type)...,
                  alignof(Result<Column>)...});

  template <std::size_t Index>
  static constexpr int column_offset = [] {
    const auto area = [](int room) {
      return static_cast<int>(
          gpu::round_up(std::size_t{size} * static_cast<unsigned>(room), alignment));
    };
    [[maybe_unused]] int i = 0;
    int offset = area(key_room);
    ((offset += i++ < int{Index} ? area(room_for<Column>) : 0), ...);
    return offset;
  }();

 public:
  static constexpr int bytes = column_offset<sizeof...(Column)>;

  CUPOLA_DEVICE explicit stretch(int warp) : memory_(gpu::dynamic_shared_memory() + warp * bytes) {}

  CUPOLA_DEVICE key_type* keys() const { return reinterpret_cast<key_type*>(memory_); }

  template <class Index>
  CUPOLA_DEVICE auto* values(Index /*index*/) const {
    return reinterpret_cast<typename column_at<Index>::value_type*>(memory_ +
                                                                    column_offset<Index::value>);
  }

  template <class Index>
  CUPOLA_DEVICE auto* results(Index index) const {
    return reinterpret_cast<Result<column_at<Index>>*>(values(index));
  }

  /// This lane's values of a column, to be summed as a `Sum`.
  template <class Sum, class Index>
  CUPOLA_DEVICE auto values_of_lane(Index index) const {
    return lane_values<Sum, typename column_at<Index>::value_type, items>(values(index));
  }

  /// Each column's result at a position, as its sum.
  CUPOLA_DEVICE sums_t<columns> sums_at([[maybe_unused]] int position) const {
    return gpu::make_each<columns>([&](auto i) {
      return gpu::as_sum<typename column_at<decltype(i)>::sum_type>(results(i)[position]);
    });
  }

  /// Starts to copy `count` values of each column, from `first` on.
  CUPOLA_DEVICE void start_staging(columns& all, [[maybe_unused]] std::uint64_t first,
                                   [[maybe_unused]] int count) const {
    gpu::visit_each<columns>([&]([[maybe_unused]] auto i) {
      if constexpr (!counts)
        gpu::start_staging<items>(values(i), gpu::at(all, i).values, first, count);
    });
  }

  /// Waits for those copies, and pads the columns whose values go through a conversion of the
  /// user's.
  CUPOLA_DEVICE void finish_staging([[maybe_unused]] int count) const {
    gpu::finish_staging();
    gpu::visit_each<columns>([&](auto i) {
      using column = column_at<decltype(i)>;
      if constexpr (!is_number<typename column::value_type> ||
                    !is_number<typename column::sum_type>) {
        gpu::pad<items>(values(i), count);
      }
    });
  }

 private:
  char* memory_;
};

/// The blocks of a kernel whose warps each have such a stretch.
template <class Stretch, class Sums>
struct tile_shape {
  /// The shared memory of a warp, including its share of the look-back's.
  static constexpr int warp_bytes = Stretch::bytes + int{sizeof(Sums)} + 16;

  /// The warps of the usual tile, and of a large one. Three large tiles hold as much as five usual.
  static constexpr int warps = std::clamp((tile_bytes - 4 * int{sizeof(Sums)}) / warp_bytes, 1, 8);
  static constexpr int most_warps = (std::min)(warps * 5 / 3, most_threads / warp_size);
  static constexpr int threads = most_warps * warp_size;

  /// The blocks for each SM in the launch bounds: as many large tiles as fit, or one if the sums
  /// are so wide that they need most of the registers.
  static constexpr int resident = sizeof(Sums) > 32
                                      ? 1
                                      : (std::min)(tuning_for(CUPOLA_SM).large_tiles(),
                                                   tuning_for(CUPOLA_SM).resident_threads /
                                                       threads);
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
