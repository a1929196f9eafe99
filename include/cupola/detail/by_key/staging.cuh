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

/// An array whose elements need no default constructor.
template <class T, int Size>
union raw_array {
  T at[Size];
  CUPOLA_DEVICE raw_array() {}  // NOLINT(modernize-use-equals-default): that would be deleted

  CUPOLA_DEVICE void put(int i, const T& value) { new (at + i) T(value); }
};

/// Starts to copy 16 bytes from global memory, past the registers where the GPU can.
CUPOLA_DEVICE void start_copy(void* shared, const void* global) {
#if CUPOLA_SM >= 80
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "l"(__cvta_generic_to_shared(shared)), "l"(__cvta_generic_to_global(global))
               : "memory");
#else
  *static_cast<uint4*>(shared) = *static_cast<const uint4*>(global);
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

  /// Takes the first `valid` items of `input`, at least one, and repeats the last to fill up.
  template <class Input>
  CUPOLA_DEVICE void load(Input input, int valid) {
    const int lane = lane_id();
    if constexpr (std::is_pointer_v<Input> && packs) {
      if (valid == size && reinterpret_cast<std::uintptr_t>(input) % 16 == 0) {
        constexpr int total = size * int{sizeof(T)};
#pragma unroll
        for (int row = 0; row < total; row += 16 * warp_size) {
          const int offset = row + 16 * lane;
          if (offset < total) start_copy(bytes_ + swizzled(offset), reinterpret_cast<const char*>(input) + offset);
        }
        return;
      }
    }
    constexpr int batch = Items < 8 ? Items : 8;  // loads that are under way together
#pragma unroll 1
    for (int first = lane; first < size; first += batch * warp_size) {
      raw_array<T, batch> items;
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        const int item = first + i * warp_size;
        items.put(i, *(input + static_cast<difference_t<Input>>(item < valid ? item : valid - 1)));
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) new (bytes_ + swizzled((first + i * warp_size) * int{sizeof(T)})) T(items.at[i]);
    }
  }

  /// This lane's items.
  CUPOLA_DEVICE void read(raw_array<T, Items>& items) const {
    constexpr int share = Items * int{sizeof(T)};
    const int first = lane_id() * share;
    if constexpr (packs) {
      constexpr int width = share < 16 ? share : 16;
      struct alignas(width) piece {
        std::conditional_t<(width < 4), char, unsigned> parts[width < 4 ? width : width / 4];
      };
#pragma unroll
      for (int offset = 0; offset < share; offset += width) {
        const piece next = *reinterpret_cast<const piece*>(bytes_ + swizzled(first + offset));
        memcpy(static_cast<void*>(items.at + offset / int{sizeof(T)}), &next, width);
      }
    } else {
#pragma unroll
      for (int i = 0; i < Items; ++i) items.put(i, reinterpret_cast<const T*>(bytes_ + first)[i]);
    }
  }

  /// The same space, for use once every lane has read its items.
  CUPOLA_DEVICE Spare* spare() { return reinterpret_cast<Spare*>(bytes_); }

 private:
  static constexpr bool packs = 16 % sizeof(T) == 0;

  /// Each row of 128 bytes has its 16-byte pieces in another order, so that lanes whose shares lie
  /// a power of two apart read from different banks.
  static CUPOLA_DEVICE int swizzled(int offset) { return packs ? offset ^ (offset >> 3 & 0x70) : offset; }

  alignas(16) alignas(T) alignas(Spare) char bytes_[size * (sizeof(T) > sizeof(Spare) ? sizeof(T) : sizeof(Spare))];
};

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
