#pragma once

#include <cupola/detail/warp.cuh>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

template <class T>
struct block_prefix {
  T before;  ///< the sum over the threads before this one
  T total;
};

/// The whole block calls this, with a barrier between two calls.
template <class T>
CUPOLA_DEVICE block_prefix<T> scan_block(T value) {
  __shared__ T of_warps[warp_size];
  const auto warp = static_cast<int>(threadIdx.x) / warp_size;
  const T up_to_lane = detail::inclusive_sum(value);
  if (lane_id() == warp_size - 1) of_warps[warp] = up_to_lane;
  __syncthreads();
  const T of_warp = lane_id() < static_cast<int>(blockDim.x) / warp_size ? of_warps[lane_id()] : 0;
  return {detail::sum_warp(lane_id() < warp ? of_warp : 0) + up_to_lane - value,
          detail::sum_warp(of_warp)};
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
