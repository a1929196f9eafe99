// Lists the GPUs. It needs no CUDA compiler, and creates no context.

#include <cupola/device.hpp>

#include <cstdio>

int main() try {
  if (cupola::devices.empty()) {
    std::printf("No GPU: %s\n", cudaGetErrorString(cupola::devices.status()));
  }
  for (const cupola::device gpu : cupola::devices) {
    using attrs = cupola::device::attrs;
    const auto [major, minor] = gpu.compute_capability();
    std::printf("GPU %d: %s at %s\n", gpu.get(), gpu.name().c_str(), gpu.pci_bus_id().c_str());
    std::printf("  sm_%d%d, %d multiprocessors, %zu MiB, ECC %s\n", major, minor,
                gpu.attr(attrs::multiprocessor_count), gpu.total_memory() >> 20,
                gpu.attr(attrs::ecc_enabled) ? "on" : "off");
    for (const cupola::device peer : cupola::devices) {
      if (peer != gpu && gpu.can_access(peer)) std::printf("  can access GPU %d\n", peer.get());
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
