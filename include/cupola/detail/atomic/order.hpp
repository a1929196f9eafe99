#pragma once

#include <cupola/detail/compiler.hpp>

#include <cuda/atomic>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

using cuda::memory_order;
using cuda::thread_scope;

CUPOLA_HOST_DEVICE constexpr bool acquires(memory_order order) {
  return order != cuda::memory_order_relaxed && order != cuda::memory_order_release;
}

CUPOLA_HOST_DEVICE constexpr bool releases(memory_order order) {
  return order == cuda::memory_order_release || order == cuda::memory_order_acq_rel ||
         order == cuda::memory_order_seq_cst;
}

CUPOLA_HOST_DEVICE constexpr bool suits_load(memory_order order) {
  return order == cuda::memory_order_seq_cst || !detail::releases(order);
}

CUPOLA_HOST_DEVICE constexpr bool suits_store(memory_order order) {
  return order == cuda::memory_order_seq_cst || !detail::acquires(order);
}

/// The weakest order that keeps both promises of a compare-exchange.
CUPOLA_HOST_DEVICE constexpr memory_order covering(memory_order success, memory_order failure) {
  if (failure == cuda::memory_order_seq_cst) return failure;
  if (detail::acquires(success) || !detail::acquires(failure)) return success;
  return detail::releases(success) ? cuda::memory_order_acq_rel : cuda::memory_order_acquire;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
