#pragma once

// A warp's stretch of one input, in shared memory. It arrives in the order that suits global
// memory, and each lane takes out `Items` consecutive items.

#include <cupola/detail/by_key/arguments.hpp>
#include <cupola/detail/warp.cuh>

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// `advanced` for the device alone, so that an iterator which works only on the host is refused.
template <class Iterator, class Count>
CUPOLA_DEVICE Iterator offset(Iterator iterator, Count count) {
  return iterator + static_cast<difference_t<Iterator>>(count);
}

/// The largest power of two that divides `Bytes`, up to the 16 of a piece.
template <int Bytes>
inline constexpr int widest_access = (Bytes | 16) & -(Bytes | 16);

/// The fewest items of `Bytes` each that fill whole pieces.
template <int Bytes>
inline constexpr int items_in_whole_pieces = 16 / widest_access<Bytes>;

/// Starts to copy 16 bytes from global memory, past the registers where the GPU can.
CUPOLA_DEVICE void start_copy(uint4* shared, const uint4* global) {
#if CUPOLA_SM >= 80
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "l"(__cvta_generic_to_shared(shared)), "l"(__cvta_generic_to_global(global))
               : "memory");
#else
  *shared = *global;
#endif
}

/// Waits until everything that the warp has staged is there.
CUPOLA_DEVICE void finish_staging() {
#if CUPOLA_SM >= 80
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

/// `Spare` is a type that takes over the space afterwards, one for each item.
template <class T, int Items, class Spare = T>
class staging {
 public:
  static constexpr int size = warp_size * Items;

  /// Takes the first `valid` items of `input`, at least one, and fills up with repeats of them.
  template <class Input>
  CUPOLA_DEVICE void load(Input input, int valid) {
    if constexpr (std::is_pointer_v<Input>) {
      if (reinterpret_cast<std::uintptr_t>(input) % 16 == 0) {
        if (valid == size) return copy_pieces(input);
        if (valid >= items_in_whole_pieces<sizeof(T)>) return copy_some_pieces(input, valid);
      }
    }
    if (valid == size) return gather(input, [](int item) { return item; });
    gather(input, [=](int item) { return item < valid ? item : 0; });
  }

  /// This lane's items, in the widest loads that their size allows.
  CUPOLA_DEVICE void read(raw_array<T, Items>& items) const {
    constexpr int share = Items * int{sizeof(T)};
    constexpr int width = widest_access<share>;
    struct alignas(width) piece {
      std::conditional_t<(width < 4), char, unsigned> parts[width < 4 ? width : width / 4];
    };
    const auto* const mine = reinterpret_cast<const piece*>(bytes_ + lane_id() * share);
    piece copies[share / width];
#pragma unroll
    for (int i = 0; i < share / width; ++i) copies[i] = mine[i];
    memcpy(static_cast<void*>(items.at), copies, share);
  }

  /// The same space, for use once every lane has read its items.
  CUPOLA_DEVICE Spare* spare() { return reinterpret_cast<Spare*>(bytes_); }

 private:
  static constexpr int pieces = size * int{sizeof(T)} / 16;

  CUPOLA_DEVICE uint4* piece_at(int index) { return reinterpret_cast<uint4*>(bytes_) + index; }
  CUPOLA_DEVICE void put(int index, const T& item) {
    new (reinterpret_cast<T*>(bytes_) + index) T(item);
  }

  /// Calls `visit(lane, row)` for each piece `lane + row` that is this lane's to copy.
  template <class Visit>
  static CUPOLA_DEVICE void for_each_piece(Visit visit) {
    const int lane = lane_id();
#pragma unroll
    for (int row = 0; row < pieces; row += warp_size) {
      if (row + warp_size <= pieces || row + lane < pieces) visit(lane, row);
    }
  }

  CUPOLA_DEVICE void copy_pieces(const T* input) {
    for_each_piece([&](int lane, int row) {
      start_copy(piece_at(lane) + row, reinterpret_cast<const uint4*>(input) + lane + row);
    });
  }

  // A small input waits for its last warp, so that too should need few trips to memory.
  CUPOLA_DEVICE void copy_some_pieces(const T* input, int valid) {
    constexpr int unit = items_in_whole_pieces<sizeof(T)>;
    constexpr int pieces_of_unit = unit * int{sizeof(T)} / 16;
    const int whole = valid / unit;
    const bool is_ragged = valid % unit != 0;  // then the last few items go through registers
    for_each_piece([&](int lane, int row) {
      const int i = lane + row;
      if (is_ragged && i / pieces_of_unit == whole) return;
      const int source = i / pieces_of_unit < whole ? i : i % pieces_of_unit;
      start_copy(piece_at(lane) + row, reinterpret_cast<const uint4*>(input) + source);
    });
    const int item = whole * unit + lane_id();
    if (is_ragged && lane_id() < unit) put(item, input[item < valid ? item : 0]);
  }

  /// `source_of` gives the item of the input for each place.
  template <class Input, class Source>
  CUPOLA_DEVICE void gather(Input input, Source source_of) {
    // The loads that are under way together.
    constexpr int batch = Items > 20 ? (Items + 1) / 2 : Items;
#pragma unroll 1
    for (int first = lane_id(); first < size; first += batch * warp_size) {
      raw_array<T, batch> items;
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        const int item = first + i * warp_size;
        items.put(i, *offset(input, Items % batch == 0 || item < size ? source_of(item) : 0));
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        const int item = first + i * warp_size;
        if (Items % batch == 0 || item < size) put(item, items.at[i]);
      }
    }
  }

  alignas(16) alignas(T) alignas(
      Spare) char bytes_[size * (sizeof(T) > sizeof(Spare) ? sizeof(T) : sizeof(Spare))];
};

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
