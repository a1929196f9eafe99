#pragma once

// The host's part of the GPU back end: laying out scratch memory, and launching.

#include <cupola/detail/by_key/kernel.cuh>
#include <cupola/detail/by_key/workspace.hpp>
#include <cupola/stream.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

template <class Count>
__global__ void no_runs(Count* count_out) {
  *count_out = 0;
}

/// Unlike `<<<...>>>`, this reports a failure without touching an error that the user has pending.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), std::uint64_t blocks, int threads, cudaStream_t stream,
            Parameters... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)...};
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(static_cast<unsigned>(blocks)),
                         dim3(static_cast<unsigned>(threads)), addresses, 0, stream),
        "cudaLaunchKernel");
}

inline constexpr std::size_t line = 128;

template <class Ring>
constexpr std::size_t ring_bytes(std::uint64_t records, std::uint64_t capacity) {
  return (std::min)(records << Ring::spread_log2, capacity) * Ring::words * 8;
}

/// Scratch memory holds a ticket counter on a line of its own, then the two rings. One launch fills
/// the ring of tiles. The next reads its last group, so the ring of groups holds two launches'
/// worth.
template <class Board>
constexpr std::size_t size_for(std::uint64_t tiles, std::uint64_t capacity) {
  return 2 * line + ring_bytes<typename Board::tile_ring>(tiles, capacity) +
         ring_bytes<typename Board::group_ring>(tiles / Board::group_tiles,
                                                2 * capacity / Board::group_tiles);
}

/// The launches for an input that is not empty.
template <class Sum, class Arguments>
class plan {
 public:
  explicit plan(std::size_t size) : tiles_((size - 1) / shape::tile_items + 1) {}

  /// Enough at any address. A lone tile needs none.
  std::size_t scratch_size() const {
    return tiles_ == 1 ? 0 : size_for<noticeboard<Sum>>(tiles_, capacity);
  }

  std::uint64_t launches() const { return (tiles_ - 1) / capacity + 1; }

  /// In `scratch` the counter must be 0, and no word may have one of the `launches()` tags.
  template <class Count>
  void enqueue(cudaStream_t stream, const Arguments& all, Count* count_out, void* scratch,
               std::uint16_t first_tag) const {
    noticeboard<Sum> board{};
    if (tiles_ != 1) {
      const std::uintptr_t misalignment = (0 - reinterpret_cast<std::uintptr_t>(scratch)) % line;
      auto* const counter =
          reinterpret_cast<std::uint64_t*>(static_cast<char*>(scratch) + misalignment);
      std::uint64_t* const tiles = counter + line / 8;
      std::uint64_t* const groups = tiles + ring_bytes<decltype(board.tiles)>(tiles_, capacity) / 8;
      board = {reinterpret_cast<unsigned*>(counter),
               {tiles, capacity_log2, first_tag},
               {groups, capacity_log2 - 4, first_tag}};
    }
    for (std::uint64_t first = 0; first < tiles_; first += capacity) {
      launch(reduce_tiles<Sum, Arguments, Count>, (std::min)(capacity, tiles_ - first),
             shape::threads, stream, all, count_out, board, first);
    }
  }

 private:
  using shape = tile_shape<Sum, Arguments>;

  /// The tiles of one launch.
  static constexpr unsigned capacity_log2 = [] {
    constexpr std::uint64_t countless = std::uint64_t{1} << 32;
    unsigned log = 0;
    while (size_for<noticeboard<Sum>>(countless, std::uint64_t{2} << log) <= most_scratch) ++log;
    return log;
  }();
  static constexpr std::uint64_t capacity = std::uint64_t{1} << capacity_log2;
  static_assert(capacity >= noticeboard<Sum>::group_tiles * noticeboard<Sum>::stage_groups);

  std::uint64_t tiles_;
};

/// With scratch memory of unknown content.
template <class Sum, class Arguments, class Count>
void enqueue_with(void* scratch, cudaStream_t stream, const Arguments& all, Count* count_out) {
  const plan<Sum, Arguments> work(all.size);
  if (work.scratch_size() != 0) {
    check(cudaMemsetAsync(scratch, 0, work.scratch_size(), stream), "cudaMemsetAsync");
  }
  work.enqueue(stream, all, count_out, scratch, 1);
}

template <class Sum, class Arguments, class Count>
void enqueue_with(workspace_lease& lease, cudaStream_t stream, const Arguments& all,
                  Count* count_out) {
  const plan<Sum, Arguments> work(all.size);
  if (work.scratch_size() == 0) return work.enqueue(stream, all, count_out, nullptr, 0);
  void* const memory = lease.memory();
  work.enqueue(stream, all, count_out, memory, lease.take_tags(work.launches()));
}

/// Finds scratch memory wherever suits the call.
template <class Sum, class Arguments, class Count>
void enqueue(cudaStream_t stream, const Arguments& all, Count* count_out) {
  const std::size_t size = plan<Sum, Arguments>(all.size).scratch_size();
  if (size == 0) return enqueue_with<Sum>(nullptr, stream, all, count_out);
  if (!is_capturing(stream)) {
    workspace_lease lease(stream);
    return enqueue_with<Sum>(lease, stream, all, count_out);
  }
  // A graph may run at any time, so it gets memory of its own.
  void* scratch = nullptr;
  check(cudaMallocAsync(&scratch, size, stream), "cudaMallocAsync");
  enqueue_with<Sum>(scratch, stream, all, count_out);
  check(cudaFreeAsync(scratch, stream), "cudaFreeAsync");
}

/// Returns the number of runs.
template <class Sum, class Arguments>
std::size_t reduce_and_wait(cudaStream_t stream, const Arguments& all) {
  workspace_lease lease(stream);
  std::uint64_t* const count = lease.count();
  enqueue_with<Sum>(lease, stream, all, count);
  check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  lease.finished();
  return *count;
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
