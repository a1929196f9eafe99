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

/// `Result<Column>` is what a round leaves in shared memory for each of its items. `Key` is void
/// where there are no keys.
template <class Key, class Columns, template <class> class Result>
class stretch;

template <class Key, class... Column, template <class> class Result>
class stretch<Key, tuple<Column...>, Result> {
  using columns = tuple<Column...>;
  using stored_key = std::conditional_t<std::is_void_v<Key>, char, Key>;

  template <class C>
  static constexpr int value_size = C::counts ? 0 : sizeof(typename C::value_type);
  template <class C>
  static constexpr int result_size = C::counts ? 0 : sizeof(Result<C>);
  static constexpr int key_size = std::is_void_v<Key> ? 0 : sizeof(stored_key);

  static constexpr int widest_input = (std::max)({1, key_size, value_size<Column>...});
  static constexpr int widest_result = (std::max)({1, result_size<Column>...});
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

  /// The bytes of an item's key and values.
  static constexpr int item_bytes = (key_size + ... + value_size<Column>);

  /// A lane's items in a round. For the usual sizes they make an odd number of loads, so that
  /// neighbouring lanes read different banks.
  static constexpr int items =
      std::clamp((std::min)({widest_input <= 2 ? 28 : (std::is_void_v<Key> ? 80 : CUPOLA_LANE) / widest_input, 112 / widest_result,
                             288 / (std::max)(item_bytes, 1)}), 1, 28);
  static constexpr int round_size = warp_size * items;

  /// Whether some input is computed or gathered, which may want the L1 cache.
  static constexpr bool gathers = (... || (!Column::counts && !std::is_pointer_v<typename Column::values_type>));

  /// The shared memory of a warp that holds `rounds` rounds.
  static CUPOLA_HOST_DEVICE constexpr int bytes(int rounds) {
    return column_offset(sizeof...(Column), rounds);
  }

  CUPOLA_DEVICE stretch(int warp, int rounds) : rounds_(rounds) {
    extern __shared__ __align__(128) char cupola_stretches[];
    memory_ = cupola_stretches + warp * bytes(rounds);
  }

  /// Room for a 16-bit number for each place of a round.
  CUPOLA_DEVICE std::uint16_t* places() const { return reinterpret_cast<std::uint16_t*>(memory_); }

  /// This lane's heads in a round.
  CUPOLA_DEVICE unsigned& heads(int round) const {
    return reinterpret_cast<unsigned*>(memory_ + places_bytes)[round * warp_size + lane_id()];
  }

  CUPOLA_DEVICE stored_key* keys(int round) const {
    return reinterpret_cast<stored_key*>(memory_ + keys_offset(rounds_)) + round * round_size;
  }

  /// A round's results take the place of the first round's values, and any room before them.
  template <class Index>
  CUPOLA_DEVICE auto* results(Index /*index*/) const {
    return reinterpret_cast<Result<column_at<Index>>*>(memory_ + column_offset(Index::value, rounds_));
  }

  template <class Index>
  CUPOLA_DEVICE auto* values(Index /*index*/, int round) const {
    using column = column_at<Index>;
    return reinterpret_cast<typename column::value_type*>(
               memory_ + column_offset(Index::value, rounds_) + room_before<column>) + round * round_size;
  }

  /// Calls `visit(index, column)` for each column that has values to read.
  template <class Visit>
  static CUPOLA_DEVICE void for_each_input(columns& all, Visit visit) {
    gpu::visit_each<columns>([&](auto i) {
      if constexpr (!column_at<decltype(i)>::counts) visit(i, gpu::at(all, i));
    });
  }

  CUPOLA_DEVICE void start_staging(columns& all, std::uint64_t first, int size) const {
    for_each_input(all, [&](auto i, auto& column) {
      gpu::start_staging<items>(values(i, 0), column.values, first, size);
    });
  }

  CUPOLA_DEVICE void finish_staging(columns& all, int size) const {
    gpu::finish_staging();
    for_each_input(all, [&](auto i, auto& /*column*/) { gpu::pad_round<items>(values(i, 0), size); });
  }

  /// `tail_of_round` for each column.
  CUPOLA_DEVICE sums_t<columns> tails(columns& all, int round, unsigned heads) const {
    return gpu::make_each<columns>([&](auto i) {
      using column = column_at<decltype(i)>;
      using sum = typename column::sum_type;
      if constexpr (column::counts) {
        const unsigned lanes = __ballot_sync(whole_warp, heads != 0);
        const int last = lane_id() * items + detail::highest_bit(heads);
        const int from = detail::shuffle(whole_warp, last, detail::highest_bit(lanes | 1));
        return gpu::as_sum<sum>(lanes != 0 ? round_size - from : round_size);
      } else {
        return gpu::as_sum<sum>(gpu::tail_of_round<round_sum_t<column>, items>(
            values(i, round), heads, gpu::at(all, i).op));
      }
    });
  }

  /// `sum_between_heads` for each column. Rounds must come in order.
  CUPOLA_DEVICE void sum_between_heads(columns& all, int round, unsigned heads) const {
    for_each_input(all, [&](auto i, auto& column) {
      gpu::sum_between_heads<items>(values(i, round), heads, column.op, results(i));
    });
  }

  /// Afterwards, the sums of the places `[first, last)` between two heads.
  CUPOLA_DEVICE sums_t<columns> sums_between(int first, int last) const {
    return gpu::make_each<columns>([&](auto i) {
      using column = column_at<decltype(i)>;
      if constexpr (column::counts) {
        return gpu::as_sum<typename column::sum_type>(last - first);
      } else {
        return gpu::as_sum<typename column::sum_type>(results(i)[last - 1]);
      }
    });
  }

 private:
  template <class Index>
  using column_at = std::decay_t<decltype(detail::get<Index::value>(std::declval<columns&>()))>;

  static CUPOLA_HOST_DEVICE constexpr int aligned(int size) {
    return (size + alignment - 1) & -alignment;
  }

  static constexpr int places_bytes = 2 * round_size;

  template <class C>
  static constexpr int room_before = aligned(round_size * (std::max)(result_size<C> - value_size<C>, 0));

  static CUPOLA_HOST_DEVICE constexpr int keys_offset(int rounds) {
    return aligned(places_bytes + (key_size != 0 ? rounds * warp_size * 4 : 0));
  }

  static CUPOLA_HOST_DEVICE constexpr int column_offset([[maybe_unused]] std::size_t index, int rounds) {
    int offset = keys_offset(rounds) + aligned(rounds * round_size * key_size);
    [[maybe_unused]] std::size_t i = 0;
    ((offset += i++ < index ? room_before<Column> + aligned(rounds * round_size * value_size<Column>) : 0), ...);
    return offset;
  }

  char* memory_;
  int rounds_;
};

/// The limits of a block of such stretches.
template <class Stretch, class Sums>
struct block_limits {
  /// What a block may have without asking for more, less some for the look-back.
  static constexpr int shared_bytes = 47 * 1024 - 3 * int{sizeof(Sums)};
  static constexpr int fitting = shared_bytes / (Stretch::bytes(1) + int{sizeof(Sums)} + 16);
  static constexpr int warps = fitting >= 16 && sizeof(Sums) <= 16 ? 16 : fitting >= 8 ? 8 : fitting >= 4 ? 4 : fitting >= 2 ? 2 : 1;
  /// Caps the registers at 64, unless the sums alone would take most of those.
  static constexpr int resident = (std::min)(sizeof(Sums) <= 16 ? 32 / warps : sizeof(Sums) <= 64 ? 16 / warps : 1, 4);

  /// The most rounds for each of `count` warps within `budget` bytes, but at least one.
  static constexpr int rounds_within(int budget, int count) {
    const int each = (std::min)(budget, shared_bytes) / count - int{sizeof(Sums)};
    const int per_round = (std::max)(Stretch::bytes(2) - Stretch::bytes(1), 1);
    return std::clamp(1 + (each - Stretch::bytes(1)) / per_round, 1, 32);
  }
};

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
