#include "runtime/helpers.hpp"

#include <cupola/device.hpp>

#include <algorithm>
#include <iterator>
#include <type_traits>
#include <vector>
#if __cplusplus >= 202002L
#include <ranges>
#endif

namespace runtime_test {

using cupola::devices;

static_assert(devices[0] == device(0) && devices[2].get() == 2 && device(1) < device(2));
static_assert(std::is_empty_v<cupola::device_range> && !std::is_convertible_v<int, device>);
static_assert((devices.begin() + 3)->get() == 3 && (4 + devices.begin())[-1] == device(3));
static_assert(cupola::compute_capability{8, 9} < cupola::compute_capability{9, 0});
static_assert(std::is_same_v<decltype(device(0).attr(device::attrs::multiprocessor_count)), int>);
static_assert(std::is_same_v<decltype(device(0).attr(device::attrs::integrated)), bool>);
static_assert(std::is_same_v<decltype(device(0).attr<cudaDevAttrManagedMemory>()), bool>);
static_assert(std::is_same_v<decltype(device(0).attr<cudaDevAttrComputeMode>()), cudaComputeMode>);
static_assert(device::attrs::max_pitch == cudaDevAttrMaxPitch);
static_assert(std::is_same_v<device::attr_result_t<device::attrs::warp_size>, int>);
static_assert(std::is_same_v<device::attr_result_t<cudaDevAttrComputeMode>, cudaComputeMode>);
static_assert(std::is_same_v<device::attr_result_t<cudaDevAttrReserved92>, int>);  // has no row
static_assert(std::is_same_v<decltype(device::attrs::integrated)::type, bool>);
static_assert(std::is_same_v<decltype(device::attrs::integrated(device(0))), bool>);
static_assert(device::attrs::compute_mode.prohibited_mode == cudaComputeModeProhibited);
static_assert(device::attrs::gpu_direct_rdma_flush_writes_options.mem_ops == 2U);
static_assert(device::attrs::gpu_direct_rdma_writes_ordering.owner == 100);
static_assert(device::attrs::memory_pool_supported_handle_types.posix_file_descriptor == 1U);

constexpr cupola::peer_range::iterator sparse(0, 0b101101);
static_assert(*sparse == device(1) && sparse[1] == device(4) && (sparse + 3)[-1] == device(6));
static_assert(*cupola::peer_range::iterator(0, ~0ULL >> 1) == device(63));

#if __cplusplus >= 202002L
static_assert(std::ranges::random_access_range<cupola::device_range>);
static_assert(std::ranges::sized_range<cupola::device_range>);
static_assert(std::ranges::random_access_range<cupola::peer_range>);
static_assert(std::ranges::sized_range<cupola::peer_range>);

TEST_CASE("devices works with views") {
  support::require_gpu();
  auto ordinals = devices | std::views::reverse | std::views::transform(&device::get);
  CHECK(ordinals.front() == std::ranges::ssize(devices) - 1);
}
#endif

TEST_CASE("devices is a random-access range") {
  support::require_gpu();
  int count = 0;
  cupola::check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  CHECK(devices.status() == cudaSuccess);
  CHECK(std::distance(devices.begin(), devices.end()) == count);
  CHECK(std::is_sorted(devices.begin(), devices.end()));
  CHECK(*std::lower_bound(devices.begin(), devices.end(), device(count - 1)) ==
        devices.at(devices.size() - 1));
  CHECK(std::make_reverse_iterator(devices.end())->get() == count - 1);
  CHECK_THROWS_AS(devices.at(devices.size()), std::out_of_range);
}

TEST_CASE("a device tells its facts") {
  support::require_gpu();
  const device first = devices[0];
  CHECK(first.attr(device::attrs::warp_size) == 32);
  CHECK(first.attr<cudaDevAttrUnifiedAddressing>());
  CHECK(first.compute_capability() >= cupola::compute_capability{7, 0});
  CHECK_FALSE(first.name().empty());
  CHECK_THAT(first.pci_bus_id(), Catch::Matchers::Matches("[0-9A-Fa-f]{4,8}:..:..\\.."));
  const cudaUUID_t uuid = first.uuid();
  CHECK(std::count(uuid.bytes, uuid.bytes + 16, 0) < 16);
  CHECK((first.free_memory() > 0 && first.free_memory() < first.total_memory()));
  CHECK(first.can_access(first));
}

TEST_CASE("an attribute can be called, and compared with its named values") {
  support::require_gpu();
  std::vector<int> sizes(devices.size());
  std::transform(devices.begin(), devices.end(), sizes.begin(), device::attrs::warp_size);
  CHECK(sizes == std::vector<int>(devices.size(), 32));
  CHECK(device::attrs::compute_mode(device(0)) != device::attrs::compute_mode.prohibited_mode);
}

TEST_CASE("a device's peers are the others that it can access") {
  support::require_gpu();
  for (const device each : devices) {
    std::vector<device> expected;
    std::copy_if(devices.begin(), devices.end(), std::back_inserter(expected),
                 [&](device other) { return other != each && each.can_access(other); });
    const auto peers = each.peers();
    CHECK(peers.size() == expected.size());
    CHECK(std::equal(peers.begin(), peers.end(), expected.begin(), expected.end()));
  }
  CHECK_THROWS_AS(device(100).peers(), cupola::cuda_error);
}

TEST_CASE("a failed query names the call and the error, and does not linger") {
  support::require_gpu();
  try {
    static_cast<void>(device(100).attr(device::attrs::warp_size));
    FAIL("no exception");
  } catch (const cupola::cuda_error& error) {
    CHECK(error.status() == cudaErrorInvalidDevice);
    CHECK_THAT(error.what(), ContainsSubstring("cudaDeviceGetAttribute: cudaErrorInvalidDevice"));
  }
  CHECK_THROWS_AS(cupola::device_guard(device(100)), cupola::cuda_error);
  CHECK(cudaPeekAtLastError() == cudaSuccess);
  CHECK(device(0).attr(device::attrs::warp_size) == 32);
}

const support::scenario listing("listing", [](const std::string&) {
  for (const device each : devices) {
    static_cast<void>(each.name() + each.pci_bus_id());
    static_cast<void>(each.total_memory() + each.uuid().bytes[0] * 0U);
    static_cast<void>(each.compute_capability());
    static_cast<void>(each.can_access(device::current()));
    static_cast<void>(each.peers());
  }
  if (has_context(0)) return 1;
  static_cast<void>(devices[0].free_memory());  // the control
  return has_context(0) && current_context() == nullptr ? 0 : 2;
});

TEST_CASE("listing devices and reading their facts creates no context") {
  support::require_gpu();
  check_quiet_success(listing.run());
}

TEST_CASE("a caller's own context is current after every call") {
  support::require_gpu();
  const stream elsewhere(device(0));  // in the primary context
  const own_context mine(0);
  {
    const cupola::device_guard guard(device(0));
    CHECK(mine.is_current());
    cupola::check(cudaSetDevice(0), "cudaSetDevice");
    CHECK_FALSE(mine.is_current());
  }
  CHECK(mine.is_current());

  const stream here(device(0));
  here.wait(event(elsewhere));
  elsewhere.wait(here);
  elsewhere.wait();
  CHECK(mine.is_current());
}

}  // namespace runtime_test
