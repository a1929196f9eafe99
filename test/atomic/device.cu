// The device side of atomic_ref: every memory space, and the cases that need a crowd of threads.

#include "atomic/cases.hpp"
#include "atomic/cluster.cuh"
#include "support/gpu.hpp"
#include "support/process.hpp"

#include <cupola/atomic_ref.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <thread>

namespace device_test {

using cupola::atomic_ref;
using support::buffer;
constexpr auto relaxed = cuda::memory_order_relaxed;

// Threads 0, 1 and 2 of the last block use global, shared and local memory, through a pointer of
// unknown space. The shared memory is that of the cluster's first block.
template <class Case>
__global__ void in_every_space(void* global, int* failed_lines) {
  __shared__ uint4 shared;
  uint4 local{};
  void* const spaces[] = {global, cluster::in_block(&shared, 0), &local};
  cluster::sync();
  if (blockIdx.x + 1 == gridDim.x) failed_lines[threadIdx.x] = Case{}(spaces[threadIdx.x]);
  cluster::sync();
}

template <class Case>
void check_in_every_space(unsigned blocks) {
  support::require_gpu();
  const buffer<uint4> global(1);
  const buffer<int> failed_lines(std::vector<int>(3, -1));
  cluster::launch(in_every_space<Case>, blocks, blocks, 3, global.data(), failed_lines.data());
  CHECK(failed_lines.read() == std::vector<int>(3, 0));
}

TEMPLATE_LIST_TEST_CASE("each case holds in global, shared and local memory", "", cases::all) {
  check_in_every_space<TestType>(1);
}

TEMPLATE_LIST_TEST_CASE("each case holds in another block's shared memory", "", cases::all) {
  check_in_every_space<TestType>(2);
}

template <class Work>
__global__ void each_thread(Work work) {
  work(blockIdx.x * blockDim.x + threadIdx.x);
}

TEST_CASE("lanes with equal stack addresses each have their own object") {
  support::require_gpu();
  const buffer<int> sums(64);
  each_thread<<<1, 64>>>([out = sums.data()] __device__(unsigned thread) {
    std::uint8_t narrow = 0;
    int wide = 0;
    atomic_ref<std::uint8_t>(narrow).fetch_add(static_cast<std::uint8_t>(thread));
    atomic_ref<int>(wide).fetch_sub(static_cast<int>(thread) - 1);
    out[thread] = narrow + wide;
  });
  CHECK(sums.read() == std::vector<int>(64, 1));
}

TEST_CASE("a strong compare-exchange does not fail because a neighbour moved") {
  support::require_gpu();
  const buffer<std::uint8_t> bytes(4);
  const buffer<int> failures(1);
  each_thread<<<4, 1>>>([word = bytes.data(), count = failures.data()] __device__(unsigned mine) {
    for (int turn = 0; turn < 1000; ++turn) {
      auto expected = static_cast<std::uint8_t>(turn);
      const auto next = static_cast<std::uint8_t>(turn + 1);
      if (!atomic_ref<std::uint8_t>(word[mine]).compare_exchange_strong(expected, next, relaxed)) {
        atomicAdd(count, 1);
      }
    }
  });
  CHECK(failures.read()[0] == 0);
  CHECK(bytes.read() == std::vector<std::uint8_t>(4, 1000 % 256));
}

// The assumption that is outside PTX's memory model. The control widens its write without a swap.
TEST_CASE("plain stores to a neighbouring byte survive") {
  support::require_gpu();
  const bool control = GENERATE(false, true);
  const buffer<std::uint8_t> bytes(4);
  const buffer<int> lost(1);
  each_thread<<<16, 32>>>(
      [=, word = bytes.data(), count = lost.data()] __device__(unsigned thread) {
        volatile std::uint8_t& neighbour = word[1];
        auto& whole = *reinterpret_cast<volatile unsigned*>(word);
        for (int turn = 0; turn < 500; ++turn) {
          if (thread == 0) {
            neighbour = static_cast<std::uint8_t>(turn);
            __nanosleep(500);
            if (neighbour != static_cast<std::uint8_t>(turn)) atomicAdd(count, 1);
          } else if (thread >= 32 && control) {
            whole = whole ^ 1;
          } else if (thread >= 32) {
            atomic_ref<std::uint8_t>(word[thread % 2 * 2]).fetch_add(201, relaxed);
          }
        }
      });
  CHECK((lost.read()[0] != 0) == control);
}

TEST_CASE("2,048 ones add up in a half, and its neighbour keeps its NaN") {
  support::require_gpu();
  const buffer<std::uint16_t> halves({0, 0x7e55, 0x7e55, 0});
  each_thread<<<8, 256>>>([bits = halves.data()] __device__(unsigned) {
    atomic_ref<__half>(*reinterpret_cast<__half*>(bits)).fetch_add(__float2half(1));
    atomic_ref<__half>(*reinterpret_cast<__half*>(bits + 3)).store_sub(__float2half(1));
  });
  CHECK(halves.read() == std::vector<std::uint16_t>{0x6800, 0x7e55, 0x7e55, 0xe800});
}

TEST_CASE("a crowd finds a float maximum, adds subnormals and adds up a second") {
  support::require_gpu();
  const buffer<float> floats({-1.0F, NAN, 0.0F});
  const buffer<std::chrono::milliseconds> time(1);
  each_thread<<<4, 250>>>([out = floats.data(), total = time.data(),
                           tick = std::chrono::milliseconds(1)] __device__(unsigned thread) {
    atomic_ref<float>(out[0]).fetch_max(static_cast<float>(thread % 512));
    atomic_ref<float>(out[1]).fetch_max(-1.0F - static_cast<float>(thread));
    atomic_ref<float>(out[2]).fetch_add(0x1p-149F);
    atomic_ref<std::chrono::milliseconds>(*total) += tick;
  });
  CHECK(floats.read() == std::vector<float>{511, -1, 1000 * 0x1p-149F});
  CHECK(time.read()[0] == std::chrono::seconds(1));
}

struct alignas(16) wide {
  std::uint64_t count;
  std::uint64_t twice;
};

/// Works on two objects: the `global` ones, or else those in the shared memory of the cluster's
/// first block, which it then copies to `global`.
__global__ void count_in_16_bytes([[maybe_unused]] wide* global, [[maybe_unused]] bool in_shared,
                                  int* torn) {
#if CUPOLA_SM >= 90 && CUPOLA_TOOLKIT >= 1203
  __shared__ wide shared[2];
  if (threadIdx.x < 2) shared[threadIdx.x] = {};
  cluster::sync();
  wide* const object = in_shared ? cluster::in_block(shared, 0) : global;
  const atomic_ref<wide, cuda::thread_scope_device> ref(object[0]);
  ref.fetch_update([](wide v) { return wide{v.count + 1, v.twice + 2}; }, relaxed);
  wide seen = ref.load(cuda::memory_order_acquire);
  while (threadIdx.x == 0 && !ref.compare_exchange_weak(seen, {seen.count + 1, seen.twice + 2})) {
  }
  const atomic_ref<wide, cuda::thread_scope_device> other(object[1]);
  other.store(seen, relaxed);
  const wide swapped = other.exchange({threadIdx.x, 2UL * threadIdx.x}, relaxed);
  atomicAdd(torn, seen.twice != 2 * seen.count || swapped.twice != 2 * swapped.count ? 1 : 0);
  cluster::sync();
  if (in_shared && blockIdx.x == 0 && threadIdx.x < 2) global[threadIdx.x] = shared[threadIdx.x];
#else
  *torn = -1;
#endif
}

TEST_CASE("16-byte objects never tear, in builds that have them") {
  support::require_gpu();
  const bool in_cluster = GENERATE(false, true);
  const buffer<wide> objects(2);
  const buffer<int> torn(1);
  cluster::launch(count_in_16_bytes, in_cluster ? 8 : 1, 8, 250, objects.data(), in_cluster,
                  torn.data());
  cudaFuncAttributes built{};
  cupola::check(cudaFuncGetAttributes(&built, count_in_16_bytes), "cudaFuncGetAttributes");
  const bool has_them = built.ptxVersion >= 90 && CUDART_VERSION >= 12030;
  CHECK(torn.read()[0] == (has_them ? 0 : -1));
  CHECK(objects.read()[0].twice == (has_them ? 2 * 8 * 251 : 0));
}

TEST_CASE("the host and a kernel take turns on managed memory") {
  support::require_gpu();
  std::uint8_t* turn = nullptr;
  cupola::check(cudaMallocManaged(&turn, 4), "cudaMallocManaged");
  *turn = 0;
  each_thread<<<1, 1>>>([=] __device__(unsigned) {
    for (std::uint8_t mine = 0; mine < 20; mine += 2) {
      atomic_ref<std::uint8_t>(*turn).wait(mine);
      atomic_ref<std::uint8_t>(*turn).fetch_add(1);
    }
  });
  for (int round = 0; round < 10; ++round) {
    const atomic_ref<std::uint8_t> ref(*turn);
    ref.wait(++ref);
  }
  support::finish_kernels();
  CHECK(*turn == 20);
  cupola::check(cudaFree(turn), "cudaFree");
}

TEST_CASE("fetch_update takes a host lambda in a CUDA file") {
  int value = 4;
  const std::vector<int> factors = {3};
  CHECK(atomic_ref<int>(value).fetch_update([&](int v) { return v * factors.at(0); }) == 4);
  CHECK(value == 12);
}

// Not a `short`: clang takes a reference to one to be aligned, and drops the check.
struct two_chars {
  char data[2];
};

__global__ void load_misaligned(char* memory) {
  atomic_ref<two_chars>(*reinterpret_cast<two_chars*>(memory + 1)).load();
}

const support::scenario misaligned("misaligned", [](const std::string&) {
  load_misaligned<<<1, 1>>>(buffer<char>(4).data());
  return cudaDeviceSynchronize() == cudaErrorAssert ? 0 : 1;
});

TEST_CASE("a misaligned object asserts in a kernel") {
  support::require_gpu();
  const support::outcome result = misaligned.run();
  CHECK(result.status == 0);
  CHECK_THAT(result.output, Catch::Matchers::ContainsSubstring("not aligned"));
}

}  // namespace device_test
