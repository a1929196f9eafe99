#pragma once

// The memory that an algorithm on a stream works in. Each takes a `memory_source` as an optional
// second argument. Without one, cupola uses memory that it keeps between calls.

#include <cupola/detail/gpu/memory_cache.hpp>
#include <cupola/device.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Device memory that a call may use until its work is done. It needs no alignment and no
/// initialization.
struct scratch {
  void* data;
  std::size_t size;
};

namespace detail {

namespace gpu {
class CUPOLA_HIDDEN workspace;
}

/// The alignment that cupola asks of a memory resource. Every resource supports it.
inline constexpr std::size_t resource_alignment = 256;

// Memory resources have two interfaces: `allocate(stream, ...)` and the older `allocate_async`.
// Each overload allocates if `memory` is null, or else frees it.
template <class Resource>
auto use_resource(Resource& resource, cudaStream_t stream, void* memory, std::size_t size,
                  int /* preferred */)
    -> decltype(static_cast<void*>(resource.allocate(stream, size, size))) {
  if (memory == nullptr) return resource.allocate(stream, size, resource_alignment);
  resource.deallocate(stream, memory, size, resource_alignment);
  return nullptr;
}

template <class Resource>
auto use_resource(Resource& resource, cudaStream_t stream, void* memory, std::size_t size, long)
    -> decltype(static_cast<void*>(resource.allocate_async(size, size, stream))) {
  if (memory == nullptr) return resource.allocate_async(size, resource_alignment, stream);
  resource.deallocate_async(memory, size, resource_alignment, stream);
  return nullptr;
}

}  // namespace detail

/// Where a call gets its scratch memory.
class memory_source {
 public:
  /// From cupola itself.
  memory_source() = default;

  /// From the caller's bytes, which must be at least as many as the algorithm's `_scratch_size`
  /// asks for.
  memory_source(scratch bytes) : memory_source(bytes.data, bytes.size) {}
  memory_source(void* data, std::size_t size)
      : is_bytes_(true), object_(data), size_(data != nullptr ? size : 0) {}

  /// From a stream-ordered resource, such as RMM's or CCCL's, which this only refers to. It has
  /// `allocate(stream, size, alignment)` and `deallocate(stream, memory, size, alignment)`, or
  /// `allocate_async` and `deallocate_async` with the stream last.
  template <class Resource, class Object = std::remove_reference_t<Resource>,
            class = decltype(detail::use_resource(std::declval<Object&>(), nullptr, nullptr, 0, 0))>
  memory_source(Resource&& resource)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : object_(const_cast<std::remove_const_t<Object>*>(std::addressof(resource))),
        use_([](void* object, cudaStream_t stream, void* memory, std::size_t size) {
          return detail::use_resource(*static_cast<Object*>(object), stream, memory, size, 0);
        }) {}

 private:
  friend class detail::gpu::workspace;

  bool is_bytes_ = false;
  void* object_ = nullptr;
  std::size_t size_ = 0;
  void* (*use_)(void*, cudaStream_t, void*, std::size_t) = nullptr;
};

/// Frees the memory that cupola keeps on a device, and waits for the work that still uses it.
/// Graphs keep theirs until they are destroyed.
CUPOLA_HIDDEN inline void release_memory(device on = device::current()) {
  const device_guard there(on);
  detail::gpu::memory_cache::of(cudaStreamLegacy).release();
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
