#pragma once

#include <cupola/detail/compiler.hpp>
#include <cupola/version.hpp>

#include <cuda_runtime_api.h>

namespace cupola {
inline namespace CUPOLA_ABI {

class device;

namespace detail {

/// Stands for an attribute in overloads. The tag of an enum or a bit mask also names its values.
template <cudaDeviceAttr Attribute>
struct attribute_tag {};

template <>
struct attribute_tag<cudaDevAttrComputeMode> {
  static constexpr auto default_mode = cudaComputeModeDefault;
  static constexpr auto prohibited_mode = cudaComputeModeProhibited;
  static constexpr auto exclusive_process_mode = cudaComputeModeExclusiveProcess;
};

template <>
struct attribute_tag<cudaDevAttrGPUDirectRDMAFlushWritesOptions> {
  static constexpr unsigned host = cudaFlushGPUDirectRDMAWritesOptionHost;
  static constexpr unsigned mem_ops = cudaFlushGPUDirectRDMAWritesOptionMemOps;
};

template <>
struct attribute_tag<cudaDevAttrGPUDirectRDMAWritesOrdering> {
  static constexpr auto none = cudaGPUDirectRDMAWritesOrderingNone;
  static constexpr auto owner = cudaGPUDirectRDMAWritesOrderingOwner;
  static constexpr auto all_devices = cudaGPUDirectRDMAWritesOrderingAllDevices;
};

template <>
struct attribute_tag<cudaDevAttrMemoryPoolSupportedHandleTypes> {
  static constexpr unsigned none = cudaMemHandleTypeNone;
  static constexpr unsigned posix_file_descriptor = cudaMemHandleTypePosixFileDescriptor;
  static constexpr unsigned win32 = cudaMemHandleTypeWin32;
  static constexpr unsigned win32_kmt = cudaMemHandleTypeWin32Kmt;
#if CUDART_VERSION >= 12040
  static constexpr unsigned fabric = cudaMemHandleTypeFabric;
#endif
};

#if CUDART_VERSION >= 12020
template <>
struct attribute_tag<cudaDevAttrNumaConfig> {
  static constexpr auto none = cudaDeviceNumaConfigNone;
  static constexpr auto numa_node = cudaDeviceNumaConfigNumaNode;
};
#endif

template <cudaDeviceAttr Attribute, class T>
struct attribute : attribute_tag<Attribute> {
  using type = T;

  constexpr operator cudaDeviceAttr() const noexcept { return Attribute; }
  [[nodiscard]] CUPOLA_HIDDEN T operator()(device of) const;
};

// A row declares an attribute's name and its type together, so that the two cannot drift apart.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CUPOLA_ROW(type, name, enumerator)        \
  static type type_of(attribute_tag<enumerator>); \
  static constexpr attribute<enumerator, type> name {}
// NOLINTEND(bugprone-macro-parentheses)

/// Every device attribute of the toolkit in use. Bit masks are `unsigned`.
struct attribute_table {
  static int type_of(...);  // for those of a toolkit newer than this table

  CUPOLA_ROW(int, max_threads_per_block, cudaDevAttrMaxThreadsPerBlock);
  CUPOLA_ROW(int, max_block_dim_x, cudaDevAttrMaxBlockDimX);
  CUPOLA_ROW(int, max_block_dim_y, cudaDevAttrMaxBlockDimY);
  CUPOLA_ROW(int, max_block_dim_z, cudaDevAttrMaxBlockDimZ);
  CUPOLA_ROW(int, max_grid_dim_x, cudaDevAttrMaxGridDimX);
  CUPOLA_ROW(int, max_grid_dim_y, cudaDevAttrMaxGridDimY);
  CUPOLA_ROW(int, max_grid_dim_z, cudaDevAttrMaxGridDimZ);
  CUPOLA_ROW(int, max_shared_memory_per_block, cudaDevAttrMaxSharedMemoryPerBlock);
  CUPOLA_ROW(int, total_constant_memory, cudaDevAttrTotalConstantMemory);
  CUPOLA_ROW(int, warp_size, cudaDevAttrWarpSize);
  CUPOLA_ROW(int, max_pitch, cudaDevAttrMaxPitch);
  CUPOLA_ROW(int, max_registers_per_block, cudaDevAttrMaxRegistersPerBlock);
  CUPOLA_ROW(int, clock_rate, cudaDevAttrClockRate);
  CUPOLA_ROW(int, texture_alignment, cudaDevAttrTextureAlignment);
  CUPOLA_ROW(bool, gpu_overlap, cudaDevAttrGpuOverlap);
  CUPOLA_ROW(int, multiprocessor_count, cudaDevAttrMultiProcessorCount);
  CUPOLA_ROW(bool, kernel_exec_timeout, cudaDevAttrKernelExecTimeout);
  CUPOLA_ROW(bool, integrated, cudaDevAttrIntegrated);
  CUPOLA_ROW(bool, can_map_host_memory, cudaDevAttrCanMapHostMemory);
  CUPOLA_ROW(cudaComputeMode, compute_mode, cudaDevAttrComputeMode);
  CUPOLA_ROW(int, max_texture_1d_width, cudaDevAttrMaxTexture1DWidth);
  CUPOLA_ROW(int, max_texture_2d_width, cudaDevAttrMaxTexture2DWidth);
  CUPOLA_ROW(int, max_texture_2d_height, cudaDevAttrMaxTexture2DHeight);
  CUPOLA_ROW(int, max_texture_3d_width, cudaDevAttrMaxTexture3DWidth);
  CUPOLA_ROW(int, max_texture_3d_height, cudaDevAttrMaxTexture3DHeight);
  CUPOLA_ROW(int, max_texture_3d_depth, cudaDevAttrMaxTexture3DDepth);
  CUPOLA_ROW(int, max_texture_2d_layered_width, cudaDevAttrMaxTexture2DLayeredWidth);
  CUPOLA_ROW(int, max_texture_2d_layered_height, cudaDevAttrMaxTexture2DLayeredHeight);
  CUPOLA_ROW(int, max_texture_2d_layered_layers, cudaDevAttrMaxTexture2DLayeredLayers);
  CUPOLA_ROW(int, surface_alignment, cudaDevAttrSurfaceAlignment);
  CUPOLA_ROW(bool, concurrent_kernels, cudaDevAttrConcurrentKernels);
  CUPOLA_ROW(bool, ecc_enabled, cudaDevAttrEccEnabled);
  CUPOLA_ROW(int, pci_bus_id, cudaDevAttrPciBusId);
  CUPOLA_ROW(int, pci_device_id, cudaDevAttrPciDeviceId);
  CUPOLA_ROW(bool, tcc_driver, cudaDevAttrTccDriver);
  CUPOLA_ROW(int, memory_clock_rate, cudaDevAttrMemoryClockRate);
  CUPOLA_ROW(int, global_memory_bus_width, cudaDevAttrGlobalMemoryBusWidth);
  CUPOLA_ROW(int, l2_cache_size, cudaDevAttrL2CacheSize);
  CUPOLA_ROW(int, max_threads_per_multiprocessor, cudaDevAttrMaxThreadsPerMultiProcessor);
  CUPOLA_ROW(int, async_engine_count, cudaDevAttrAsyncEngineCount);
  CUPOLA_ROW(bool, unified_addressing, cudaDevAttrUnifiedAddressing);
  CUPOLA_ROW(int, max_texture_1d_layered_width, cudaDevAttrMaxTexture1DLayeredWidth);
  CUPOLA_ROW(int, max_texture_1d_layered_layers, cudaDevAttrMaxTexture1DLayeredLayers);
  CUPOLA_ROW(int, max_texture_2d_gather_width, cudaDevAttrMaxTexture2DGatherWidth);
  CUPOLA_ROW(int, max_texture_2d_gather_height, cudaDevAttrMaxTexture2DGatherHeight);
  CUPOLA_ROW(int, max_texture_3d_width_alt, cudaDevAttrMaxTexture3DWidthAlt);
  CUPOLA_ROW(int, max_texture_3d_height_alt, cudaDevAttrMaxTexture3DHeightAlt);
  CUPOLA_ROW(int, max_texture_3d_depth_alt, cudaDevAttrMaxTexture3DDepthAlt);
  CUPOLA_ROW(int, pci_domain_id, cudaDevAttrPciDomainId);
  CUPOLA_ROW(int, texture_pitch_alignment, cudaDevAttrTexturePitchAlignment);
  CUPOLA_ROW(int, max_texture_cubemap_width, cudaDevAttrMaxTextureCubemapWidth);
  CUPOLA_ROW(int, max_texture_cubemap_layered_width, cudaDevAttrMaxTextureCubemapLayeredWidth);
  CUPOLA_ROW(int, max_texture_cubemap_layered_layers, cudaDevAttrMaxTextureCubemapLayeredLayers);
  CUPOLA_ROW(int, max_surface_1d_width, cudaDevAttrMaxSurface1DWidth);
  CUPOLA_ROW(int, max_surface_2d_width, cudaDevAttrMaxSurface2DWidth);
  CUPOLA_ROW(int, max_surface_2d_height, cudaDevAttrMaxSurface2DHeight);
  CUPOLA_ROW(int, max_surface_3d_width, cudaDevAttrMaxSurface3DWidth);
  CUPOLA_ROW(int, max_surface_3d_height, cudaDevAttrMaxSurface3DHeight);
  CUPOLA_ROW(int, max_surface_3d_depth, cudaDevAttrMaxSurface3DDepth);
  CUPOLA_ROW(int, max_surface_1d_layered_width, cudaDevAttrMaxSurface1DLayeredWidth);
  CUPOLA_ROW(int, max_surface_1d_layered_layers, cudaDevAttrMaxSurface1DLayeredLayers);
  CUPOLA_ROW(int, max_surface_2d_layered_width, cudaDevAttrMaxSurface2DLayeredWidth);
  CUPOLA_ROW(int, max_surface_2d_layered_height, cudaDevAttrMaxSurface2DLayeredHeight);
  CUPOLA_ROW(int, max_surface_2d_layered_layers, cudaDevAttrMaxSurface2DLayeredLayers);
  CUPOLA_ROW(int, max_surface_cubemap_width, cudaDevAttrMaxSurfaceCubemapWidth);
  CUPOLA_ROW(int, max_surface_cubemap_layered_width, cudaDevAttrMaxSurfaceCubemapLayeredWidth);
  CUPOLA_ROW(int, max_surface_cubemap_layered_layers, cudaDevAttrMaxSurfaceCubemapLayeredLayers);
  CUPOLA_ROW(int, max_texture_1d_linear_width, cudaDevAttrMaxTexture1DLinearWidth);
  CUPOLA_ROW(int, max_texture_2d_linear_width, cudaDevAttrMaxTexture2DLinearWidth);
  CUPOLA_ROW(int, max_texture_2d_linear_height, cudaDevAttrMaxTexture2DLinearHeight);
  CUPOLA_ROW(int, max_texture_2d_linear_pitch, cudaDevAttrMaxTexture2DLinearPitch);
  CUPOLA_ROW(int, max_texture_2d_mipmapped_width, cudaDevAttrMaxTexture2DMipmappedWidth);
  CUPOLA_ROW(int, max_texture_2d_mipmapped_height, cudaDevAttrMaxTexture2DMipmappedHeight);
  CUPOLA_ROW(int, compute_capability_major, cudaDevAttrComputeCapabilityMajor);
  CUPOLA_ROW(int, compute_capability_minor, cudaDevAttrComputeCapabilityMinor);
  CUPOLA_ROW(int, max_texture_1d_mipmapped_width, cudaDevAttrMaxTexture1DMipmappedWidth);
  CUPOLA_ROW(bool, stream_priorities_supported, cudaDevAttrStreamPrioritiesSupported);
  CUPOLA_ROW(bool, global_l1_cache_supported, cudaDevAttrGlobalL1CacheSupported);
  CUPOLA_ROW(bool, local_l1_cache_supported, cudaDevAttrLocalL1CacheSupported);
  CUPOLA_ROW(int, max_shared_memory_per_multiprocessor,
             cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  CUPOLA_ROW(int, max_registers_per_multiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
  CUPOLA_ROW(bool, managed_memory, cudaDevAttrManagedMemory);
  CUPOLA_ROW(bool, is_multi_gpu_board, cudaDevAttrIsMultiGpuBoard);
  CUPOLA_ROW(int, multi_gpu_board_group_id, cudaDevAttrMultiGpuBoardGroupID);
  CUPOLA_ROW(bool, host_native_atomic_supported, cudaDevAttrHostNativeAtomicSupported);
  CUPOLA_ROW(int, single_to_double_precision_perf_ratio,
             cudaDevAttrSingleToDoublePrecisionPerfRatio);
  CUPOLA_ROW(bool, pageable_memory_access, cudaDevAttrPageableMemoryAccess);
  CUPOLA_ROW(bool, concurrent_managed_access, cudaDevAttrConcurrentManagedAccess);
  CUPOLA_ROW(bool, compute_preemption_supported, cudaDevAttrComputePreemptionSupported);
  CUPOLA_ROW(bool, can_use_host_pointer_for_registered_mem,
             cudaDevAttrCanUseHostPointerForRegisteredMem);
  CUPOLA_ROW(bool, cooperative_launch, cudaDevAttrCooperativeLaunch);
  CUPOLA_ROW(int, max_shared_memory_per_block_optin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  CUPOLA_ROW(bool, can_flush_remote_writes, cudaDevAttrCanFlushRemoteWrites);
  CUPOLA_ROW(bool, host_register_supported, cudaDevAttrHostRegisterSupported);
  CUPOLA_ROW(bool, pageable_memory_access_uses_host_page_tables,
             cudaDevAttrPageableMemoryAccessUsesHostPageTables);
  CUPOLA_ROW(bool, direct_managed_mem_access_from_host, cudaDevAttrDirectManagedMemAccessFromHost);
  CUPOLA_ROW(int, max_blocks_per_multiprocessor, cudaDevAttrMaxBlocksPerMultiprocessor);
  CUPOLA_ROW(int, max_persisting_l2_cache_size, cudaDevAttrMaxPersistingL2CacheSize);
  CUPOLA_ROW(int, max_access_policy_window_size, cudaDevAttrMaxAccessPolicyWindowSize);
  CUPOLA_ROW(int, reserved_shared_memory_per_block, cudaDevAttrReservedSharedMemoryPerBlock);
  CUPOLA_ROW(bool, sparse_cuda_array_supported, cudaDevAttrSparseCudaArraySupported);
  CUPOLA_ROW(bool, host_register_read_only_supported, cudaDevAttrHostRegisterReadOnlySupported);
  CUPOLA_ROW(bool, timeline_semaphore_interop_supported,
             cudaDevAttrTimelineSemaphoreInteropSupported);
  CUPOLA_ROW(bool, memory_pools_supported, cudaDevAttrMemoryPoolsSupported);
  CUPOLA_ROW(bool, gpu_direct_rdma_supported, cudaDevAttrGPUDirectRDMASupported);
  CUPOLA_ROW(unsigned, gpu_direct_rdma_flush_writes_options,
             cudaDevAttrGPUDirectRDMAFlushWritesOptions);
  CUPOLA_ROW(cudaGPUDirectRDMAWritesOrdering, gpu_direct_rdma_writes_ordering,
             cudaDevAttrGPUDirectRDMAWritesOrdering);
  CUPOLA_ROW(unsigned, memory_pool_supported_handle_types,
             cudaDevAttrMemoryPoolSupportedHandleTypes);
  CUPOLA_ROW(bool, cluster_launch, cudaDevAttrClusterLaunch);
  CUPOLA_ROW(bool, deferred_mapping_cuda_array_supported,
             cudaDevAttrDeferredMappingCudaArraySupported);
  CUPOLA_ROW(bool, ipc_event_support, cudaDevAttrIpcEventSupport);
  CUPOLA_ROW(int, mem_sync_domain_count, cudaDevAttrMemSyncDomainCount);
#if CUDART_VERSION < 13000
  CUPOLA_ROW(bool, cooperative_multi_device_launch, cudaDevAttrCooperativeMultiDeviceLaunch);
#endif
#if CUDART_VERSION >= 12020
  CUPOLA_ROW(cudaDeviceNumaConfig, numa_config, cudaDevAttrNumaConfig);
  CUPOLA_ROW(int, numa_id, cudaDevAttrNumaId);
  CUPOLA_ROW(int, host_numa_id, cudaDevAttrHostNumaId);
#endif
#if CUDART_VERSION >= 12040
  CUPOLA_ROW(bool, mps_enabled, cudaDevAttrMpsEnabled);
#endif
#if CUDART_VERSION >= 12060
  CUPOLA_ROW(bool, d3d12_cig_supported, cudaDevAttrD3D12CigSupported);
#endif
#if CUDART_VERSION >= 12080
  CUPOLA_ROW(int, gpu_pci_device_id, cudaDevAttrGpuPciDeviceId);
  CUPOLA_ROW(int, gpu_pci_subsystem_id, cudaDevAttrGpuPciSubsystemId);
  CUPOLA_ROW(bool, host_numa_multinode_ipc_supported, cudaDevAttrHostNumaMultinodeIpcSupported);
#endif
#if CUDART_VERSION >= 12090
  CUPOLA_ROW(bool, vulkan_cig_supported, cudaDevAttrVulkanCigSupported);
  CUPOLA_ROW(bool, host_numa_memory_pools_supported, cudaDevAttrHostNumaMemoryPoolsSupported);
#endif
#if CUDART_VERSION >= 13000
  CUPOLA_ROW(bool, host_memory_pools_supported, cudaDevAttrHostMemoryPoolsSupported);
  CUPOLA_ROW(bool, only_partial_host_native_atomic_supported,
             cudaDevAttrOnlyPartialHostNativeAtomicSupported);
#endif
};

#undef CUPOLA_ROW

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
