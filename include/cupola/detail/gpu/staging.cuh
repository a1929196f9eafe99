#pragma once

// Moves a warp's stretch of items between global and shared memory. The accesses to global memory
// are coalesced. In shared memory each lane has `Items` consecutive items.

#include <cupola/detail/gpu/user_code.cuh>
#include <cupola/detail/warp.cuh>

#include <cstdint>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// Starts to copy a `Piece` of 4 or 16 bytes from global memory, by `cp.async` where the GPU has
/// it.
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

/// Calls `visit(row)` for each 16-byte piece `lane + row` of a stretch that is this lane's to copy.
template <int LaneBytes, class Visit>
CUPOLA_DEVICE void for_each_piece(Visit visit) {
  constexpr int count = warp_size * LaneBytes / 16;
#pragma unroll
  for (int row = 0; row < count; row += warp_size) {
    if (row + warp_size <= count || row + lane_id() < count) visit(row);
  }
}

/// Starts to copy a stretch of `size` items of `input`, from `first` on.
template <int Items, class T, class Input>
CUPOLA_DEVICE void start_staging(T* staged, const Input& input, std::uint64_t first, int size) {
  const Input from = input + static_cast<difference_t<Input>>(first);
  const int lane = lane_id();
  if constexpr (std::is_pointer_v<Input>) {
    const int bytes = size * int{sizeof(T)};
    const auto address = reinterpret_cast<std::uintptr_t>(from);
    const auto copy_from = [&](int byte) {
      if (byte + lane >= bytes) return;
      reinterpret_cast<char*>(staged)[byte + lane] =
          reinterpret_cast<const char*>(from)[byte + lane];
    };
    if (address % 16 == 0) {
      const auto copy_piece = [&](int row) {
        gpu::start_copy(reinterpret_cast<uint4*>(staged) + lane + row,
                        reinterpret_cast<const uint4*>(from) + lane + row);
      };
      if (size == warp_size * Items) return gpu::for_each_piece<Items * sizeof(T)>(copy_piece);
#pragma unroll 1
      for (int row = 0; row + lane < bytes >> 4; row += warp_size) copy_piece(row);
      return copy_from(bytes & ~15);
    }
    if (alignof(T) >= 4 || address % 4 == 0) {
#pragma unroll 1
      for (int i = lane; i < bytes >> 2; i += warp_size) {
        gpu::start_copy(reinterpret_cast<unsigned*>(staged) + i,
                        reinterpret_cast<const unsigned*>(from) + i);
      }
      return copy_from(bytes & ~3);
    }
  }
  // The loads of a batch are under way together.
  constexpr int batch = Items > 16 && Items % 2 == 0 ? Items / 2 : Items;
#pragma unroll 1
  for (int start = lane; start < warp_size * Items; start += warp_size * batch) {
    raw_array<T, batch> items;
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      items.put(i,
                gpu::read(from, static_cast<unsigned>((::min)(start + i * warp_size, size - 1))));
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) detail::construct(staged + start + i * warp_size, items.at[i]);
  }
}

/// Waits until everything that the warp has staged is there.
CUPOLA_DEVICE void finish_staging() {
#if CUPOLA_SM >= 80
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

/// Pads a stretch of `size` items with copies of the last, so that the user's code never sees
/// uninitialized ones.
template <int Items, class T>
CUPOLA_DEVICE void pad(T* staged, int size) {
  if (size == warp_size * Items || size == 0) return;
  const T last = staged[size - 1];
#pragma unroll 4
  for (int i = size + lane_id(); i < warp_size * Items; i += warp_size)
    detail::construct(staged + i, last);
  __syncwarp();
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

/// Copies `Count` elements from an address that is aligned to their `pieces`.
template <int Count, class T>
CUPOLA_DEVICE void load_elements(T* to, const T* from) {
  pieces<Count * sizeof(T)> copy;
  copy.load(from);
  ::memcpy(static_cast<void*>(to), copy.at, sizeof copy);
}

template <class T, int Items>
CUPOLA_DEVICE void store_array(T* to, const raw_array<T, Items>& items) {
  pieces<Items * sizeof(T)> copy;
  ::memcpy(copy.at, items.at, sizeof copy);
  copy.store(to);
}

/// A lane's items of a stretch, in registers.
template <class T, int Items>
class lane_items {
 public:
  /// Narrow integers stay packed in 32-bit words. Otherwise nvcc would unpack and repack them.
  static constexpr bool is_packed =
      std::is_integral_v<T> && sizeof(T) < 4 && Items * sizeof(T) % 4 == 0;

 private:
  static constexpr int per_word = is_packed ? 4 / sizeof(T) : 1;
  using stored = std::conditional_t<is_packed, unsigned, T>;

 public:
  CUPOLA_DEVICE explicit lane_items(const T* staged) {
    gpu::load_elements<Items / per_word>(
        stored_.at, reinterpret_cast<const stored*>(staged + lane_id() * Items));
  }

  CUPOLA_DEVICE T operator[](int i) const {
    if constexpr (is_packed) {
      return static_cast<T>(
          static_cast<std::make_unsigned_t<std::conditional_t<sizeof(T) == 1, char, short>>>(
              stored_.at[i / per_word] >> (i % per_word * 32 / per_word)));
    } else {
      return stored_.at[i];
    }
  }

  CUPOLA_DEVICE const stored& word(int i) const { return stored_.at[i]; }

 private:
  raw_array<stored, Items / per_word> stored_;
};

/// Writes the first `size` items of a stretch to `out`.
template <int Items, class T, class Output>
CUPOLA_DEVICE void unstage(const T* staged, const Output& out, int size) {
  if constexpr (std::is_same_v<Output, T*> && is_number<T>) {
    if (size == warp_size * Items && reinterpret_cast<std::uintptr_t>(out) % 16 == 0) {
      return gpu::for_each_piece<Items * sizeof(T)>([&](int row) {
        (reinterpret_cast<uint4*>(out) + lane_id())[row] =
            (reinterpret_cast<const uint4*>(staged) + lane_id())[row];
      });
    }
  }
#pragma unroll 4
  for (int i = lane_id(); i < size; i += warp_size) {
    detail::write(detail::advanced(out, i), T(staged[i]));
  }
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
