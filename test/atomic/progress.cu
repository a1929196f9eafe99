// Operations that loop must let their lanes out together, and must get through beside a busy
// neighbour.

#include "support/gpu.hpp"
#include "support/process.hpp"

#include <cupola/atomic_ref.hpp>
#include <cupola/tally.cuh>

#include <cooperative_groups.h>

#include <catch2/generators/catch_generators.hpp>

#include <chrono>
#include <cstdint>
#include <cstdlib>

namespace progress_test {

using support::buffer;
template <class T>
using device_ref = cupola::atomic_ref<T, cuda::thread_scope_device>;
constexpr auto relaxed = cuda::memory_order_relaxed;

/// Calls `work` on a crowded word, from a loop in which the lanes of a warp keep parting ways. The
/// lanes choose among the first `spaces` of global, shared and local memory.
template <class Work>
__global__ void wander(Work work, unsigned* global, unsigned spaces) {
  __shared__ unsigned shared[4];
  unsigned local = 0;
  if (threadIdx.x < 4) shared[threadIdx.x] = 0;
  __syncthreads();
  unsigned random = (blockIdx.x * blockDim.x + threadIdx.x) * 0x9e3779b1U;
  for (unsigned turns = (random >> 20) % 40; turns != 0; --turns) {
    random = (random ^ random >> 15) * 0x2c1b3c6dU + 1;
    const unsigned space = (random >> 24) % spaces;
    const unsigned index = (random >> 20) % 4;
    unsigned* const word = space == 0 ? global + index : space == 1 ? shared + index : &local;
    if ((random >> 12) % 4 == 0) work(word, (random >> 8) % 4);
    atomicAdd(global + 32 + index, 1);
  }
  __syncthreads();  // a lane that exits would release those that wait for it
}

template <class Work>
void wander_everywhere(Work work, unsigned* global) {
  for (unsigned spaces = 1; spaces <= 3; ++spaces) wander<<<128, 117>>>(work, global, spaces);
}

struct add_to_byte {
  __device__ void operator()(unsigned* word, unsigned byte) const {
    device_ref<std::uint8_t>(reinterpret_cast<std::uint8_t*>(word)[byte]).fetch_add(1, relaxed);
  }
};

struct update_word {
  __device__ void operator()(unsigned* word, unsigned amount) const {
    device_ref<unsigned>(*word).fetch_update([=](unsigned v) { return 3 * v + amount; }, relaxed);
  }
};

/// The first lane's view ends inside the word, so it goes through the swap loop. The other lanes
/// add to the word natively.
struct add_to_tally {
  __device__ void operator()(unsigned* word, unsigned byte) const {
    const bool is_first = cooperative_groups::coalesced_threads().thread_rank() == 0;
    cupola::tally<std::uint8_t>(reinterpret_cast<std::uint8_t*>(word), is_first ? 3 : 4)
        .add(byte % 3, 1);
  }
};

/// The control: a loop that sleeps, and that each lane leaves when it is done.
struct plain_loop {
  __device__ void operator()(unsigned* word, unsigned /* amount */) const {
    if (!__isGlobal(word)) return;
    for (int tries = 0; tries < 8 && atomicAdd(word, 1) % 4 != 0; ++tries) __nanosleep(100);
  }
};

template <class Work>
struct counting_splits {
  int* splits;

  __device__ void operator()(unsigned* word, unsigned choice) const {
    const unsigned before = __activemask();
    Work{}(word, choice);
    if ((before & ~__activemask()) != 0) atomicAdd(splits, 1);
  }
};

template <class Work>
int splits_of() {
  const buffer<unsigned> global(36);
  const buffer<int> splits(1);
  wander_everywhere(counting_splits<Work>{splits.data()}, global.data());
  return splits.read()[0];
}

struct raise_in_tally {
  __device__ void operator()(unsigned* word, unsigned byte) const {
    *static_cast<volatile unsigned*>(word) = 0x40404040;  // or soon all would be idle
    cupola::tally<std::uint8_t>(reinterpret_cast<std::uint8_t*>(word), 4)
        .max(byte, static_cast<std::uint8_t>(threadIdx.x));
  }
};

TEST_CASE("lanes leave an operation as converged as they came") {
  support::require_gpu();
  CHECK(splits_of<add_to_byte>() == 0);
  CHECK(splits_of<update_word>() == 0);
  CHECK(splits_of<add_to_tally>() == 0);
  CHECK(splits_of<raise_in_tally>() == 0);
  CHECK(splits_of<plain_loop>() > 0);
}

template <class Work>
struct in_a_group {
  __device__ void operator()(unsigned* word, unsigned choice) const {
    const auto group = cooperative_groups::coalesced_threads();
    Work{}(word, choice);
    group.sync();
  }
};

// In a process of its own, since only the end of the process ends a kernel that hangs.
const support::scenario group_sync("group sync", [](const std::string&) {
  const buffer<unsigned> global(36);
  wander_everywhere(in_a_group<add_to_byte>{}, global.data());
  wander_everywhere(in_a_group<update_word>{}, global.data());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) {
    if (std::chrono::steady_clock::now() > deadline) std::_Exit(1);
  }
  support::finish_kernels();
  return 0;
});

TEST_CASE("a coalesced group can sync after an operation") {
  support::require_gpu();
  CHECK(group_sync.run().status == 0);
}

struct contest {
  alignas(4) std::uint16_t halves[2];
  unsigned arrived;
  unsigned exchanged;
  unsigned gave_up;
};

/// Block 0 exchanges the low half of a word a few times, while the other blocks add to the top
/// half. The control adds by the native instruction, which never leaves a gap, unless
/// another process shares the GPU.
__global__ void compete(contest* state, bool control) {
  constexpr long long patience = 400'000'000;  // cycles, or about a quarter of a second
  const device_ref<unsigned> arrived(state->arrived);
  const device_ref<unsigned> exchanged(state->exchanged);
  if (blockIdx.x == 0) {
    if (threadIdx.x != 0) return;
    while (arrived.load(relaxed) < 4096) {
    }
    for (std::uint16_t turn = 1; turn <= 8; ++turn) {
      __nanosleep(300'000);
      device_ref<std::uint16_t>(state->halves[0]).exchange(turn, relaxed);
    }
    return exchanged.store(1, relaxed);
  }
  arrived.store_add(1, relaxed);
  for (const long long start = clock64(); exchanged.load(relaxed) == 0;) {
    if (clock64() - start > patience) return device_ref<unsigned>(state->gave_up).store(1, relaxed);
    if (control) {
      atomicAdd(reinterpret_cast<unsigned*>(state->halves), 0x10000);
    } else {
      device_ref<std::uint16_t>(state->halves[1]).fetch_add(1, relaxed);
    }
  }
}

TEST_CASE("an exchange gets through while a crowd adds to its neighbour") {
  support::require_gpu();
  const bool control = GENERATE(false, true);
  const buffer<contest> state(1);
  compete<<<1 + 64, 128>>>(state.data(), control);
  CHECK((state.read()[0].gave_up != 0) == control);
}

}  // namespace progress_test
