#pragma once

// Launching a kernel whose tiles look back.

#include <cupola/detail/gpu/launch.cuh>
#include <cupola/detail/gpu/look_back.cuh>

#include <algorithm>
#include <cstddef>
#include <cstdint>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// The launches of a kernel whose member `states` is a `tile_states`.
///
/// Scratch memory holds a ticket counter on a cache line of its own, then the two rings. One launch
/// has at most as many tiles as their ring holds. The next launch reads this one's last batch, so
/// the ring of batches holds two launches' worth.
template <class Kernel>
class tiled_launch {
  using states = decltype(Kernel::states);

 public:
  explicit tiled_launch(std::uint64_t tiles) : tiles_(tiles) {}

  /// A lone tile needs nothing.
  scratch_needs needs() const { return {tiles_ > 1 ? size_for(tiles_, capacity) : 0, 0}; }

  void enqueue(workspace& memory, Kernel kernel, int warps, int shared_bytes) const {
    if (tiles_ > 1) {
      const std::uint16_t tag = memory.take_tags(gpu::divide_up(tiles_, capacity));
      char* const tiles = memory.tagged() + line;
      char* const batches = tiles + ring_bytes<typename states::tile_ring>(tiles_, capacity);
      kernel.states.tickets = reinterpret_cast<unsigned*>(memory.tagged());
      kernel.states.tiles = {reinterpret_cast<std::uint64_t*>(tiles), capacity_log2, tag};
      kernel.states.batches = {reinterpret_cast<std::uint64_t*>(batches), capacity_log2 - 4, tag};
    }
    for (std::uint64_t first = 0; first < tiles_; first += capacity) {
      kernel.states.first_tile = static_cast<unsigned>(first);
      gpu::launch(memory, role::leader, kernel, (std::min)(capacity, tiles_ - first),
                  static_cast<std::size_t>(shared_bytes),
                  static_cast<std::size_t>(warps) * warp_size);
    }
  }

 private:
  static constexpr std::size_t line = 128;

  template <class Ring>
  static constexpr std::size_t ring_bytes(std::uint64_t records, std::uint64_t most) {
    return (std::min)(records << Ring::spread_log2, most) * Ring::words * 8;
  }

  static constexpr std::size_t size_for(std::uint64_t tiles, std::uint64_t most) {
    return line + ring_bytes<typename states::tile_ring>(tiles, most) +
           ring_bytes<typename states::batch_ring>(tiles / states::batch_tiles,
                                                   2 * most / states::batch_tiles);
  }

  /// The tiles of one launch.
  static constexpr unsigned capacity_log2 = [] {
    constexpr std::uint64_t countless = std::uint64_t{1} << 32;
    unsigned log = 0;
    while (size_for(countless, std::uint64_t{2} << log) <= scratch_needs::most_tagged) ++log;
    return log;
  }();
  static constexpr std::uint64_t capacity = std::uint64_t{1} << capacity_log2;

  std::uint64_t tiles_;
};

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
