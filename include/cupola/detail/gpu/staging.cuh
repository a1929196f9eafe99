#pragma once

// Moves a warp's stretch of items between global and shared memory. It travels in the order that
// suits global memory. In shared memory it is worked on in rounds, in each of which a lane has
// `Items` consecutive items.

#include <cupola/detail/gpu/user_code.cuh>
#include <cupola/detail/warp.cuh>

#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {

/// Starts to copy a `Piece` of 4 or 16 bytes from global memory, past the registers where the GPU can.
template <class Piece>
CUPOLA_DEVICE void start_copy(Piece* shared, const Piece* global) {
#if CUPOLA_SM >= 80
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  const auto from = __cvta_generic_to_global(global);
  if constexpr (sizeof(Piece) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(to), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" : : "r"(to), "l"(from) : "memory");
  }
#else
  *shared = *global;
#endif
}

/// Starts to copy `size` bytes, if their address suits a `Piece`.
template <class Piece>
CUPOLA_DEVICE bool start_copies(void* shared, const void* global, int size) {
  constexpr int piece = sizeof(Piece);
  if (reinterpret_cast<std::uintptr_t>(global) % piece != 0) return false;
#pragma unroll 4
  for (int i = lane_id(); i < size / piece; i += warp_size) {
    gpu::start_copy(static_cast<Piece*>(shared) + i, static_cast<const Piece*>(global) + i);
  }
  if (const int byte = size / piece * piece + lane_id(); byte < size) {
    static_cast<char*>(shared)[byte] = static_cast<const char*>(global)[byte];
  }
  return true;
}

/// Starts to copy `size` items of `input`, from `first` on.
template <int Items, class T, class Input>
CUPOLA_DEVICE void start_staging(T* staged, const Input& input, std::uint64_t first, int size) {
  if constexpr (std::is_pointer_v<Input>) {
    const int bytes = size * int{sizeof(T)};
    if (gpu::start_copies<uint4>(staged, input + first, bytes)) return;
    if (gpu::start_copies<unsigned>(staged, input + first, bytes) || alignof(T) >= 4) return;
  }
  const Input stretch = input + static_cast<difference_t<Input>>(first);
#pragma unroll 1
  for (int round = 0; round < size; round += warp_size * Items) {
    raw_array<T, Items> items;  // these loads are under way together
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      items.put(i, gpu::read(stretch, (::min)(round + i * warp_size + lane_id(), size - 1)));
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      detail::construct(staged + round + i * warp_size + lane_id(), items.at[i]);
    }
  }
}

/// Waits until everything that the warp has staged is there.
CUPOLA_DEVICE void finish_staging() {
#if CUPOLA_SM >= 80
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

/// Fills up the last round with repeats of a real item, so that user's code meets no other.
template <int Items, class T>
CUPOLA_DEVICE void pad_round(T* staged, int size) {
  constexpr int round_size = warp_size * Items;
  const int end = (size + round_size - 1) / round_size * round_size;
  if (end == size) return;
  const T last = staged[size - 1];
#pragma unroll 1
  for (int i = size + lane_id(); i < end; i += warp_size) detail::construct(staged + i, last);
  __syncwarp();
}

/// Asks L2 for `size` items of `input`, from `first` on. It is only a hint.
template <class Input>
CUPOLA_DEVICE void prefetch([[maybe_unused]] const Input& input,
                            [[maybe_unused]] std::uint64_t first, [[maybe_unused]] int size) {
#if CUPOLA_SM >= 90
  if constexpr (std::is_pointer_v<Input>) {
    const auto begin = (__cvta_generic_to_global(input + first) + 15) / 16 * 16;
    const int bytes = size * int{sizeof(*input)} / 16 * 16 - 16;
    if (lane_id() == 0 && bytes > 0) {
      asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(begin), "r"(bytes));
    }
  }
#endif
}

/// `Bytes` bytes, in the widest pieces that divide them.
template <int Bytes>
struct pieces {
  static constexpr int width = (Bytes | 16) & -(Bytes | 16);
  struct alignas(width) piece {
    std::conditional_t<(width < 4), char, unsigned> parts[width < 4 ? width : width / 4];
  };

  piece at[Bytes / width];

  CUPOLA_DEVICE void load(const void* from) {
#pragma unroll
    for (int i = 0; i < Bytes / width; ++i) at[i] = static_cast<const piece*>(from)[i];
  }

  CUPOLA_DEVICE void store(void* to) const {
#pragma unroll
    for (int i = 0; i < Bytes / width; ++i) static_cast<piece*>(to)[i] = at[i];
  }
};

/// Copies an array from an address that is aligned to its `pieces`.
template <class T, int Items>
CUPOLA_DEVICE void load_array(raw_array<T, Items>& items, const T* from) {
  pieces<Items * sizeof(T)> copy;
  copy.load(from);
  ::memcpy(static_cast<void*>(items.at), copy.at, sizeof copy);
}

template <class T, int Items>
CUPOLA_DEVICE void store_array(T* to, const raw_array<T, Items>& items) {
  pieces<Items * sizeof(T)> copy;
  ::memcpy(copy.at, items.at, sizeof copy);
  copy.store(to);
}

/// Writes the first `size` items of a round to `out`.
template <int Items, class T, class Output>
CUPOLA_DEVICE void unstage(const T* staged, const Output& out, int size) {
  if constexpr (std::is_same_v<Output, T*> && is_number<T>) {
    if (size == warp_size * Items && reinterpret_cast<std::uintptr_t>(out) % 16 == 0) {
      constexpr int count = warp_size * Items * int{sizeof(T)} / 16;
#pragma unroll
      for (int row = 0; row < count; row += warp_size) {
        const int i = row + lane_id();
        if (i < count) reinterpret_cast<uint4*>(out)[i] = reinterpret_cast<const uint4*>(staged)[i];
      }
      return;
    }
  }
#pragma unroll 4
  for (int i = lane_id(); i < size; i += warp_size) {
    detail::write(detail::advanced(out, i), T(staged[i]));
  }
}

}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
