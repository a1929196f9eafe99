// Random operations by many GPU threads must fit a serial order, and leave their neighbours alone.

#include "atomic/cluster.cuh"
#include "atomic/history.hpp"
#include "support/gpu.hpp"

#include <catch2/catch_template_test_macros.hpp>

#include <tuple>

namespace serial_test {

using history::action;
using history::step;
using support::buffer;

enum class space { global, shared, mixed };
enum class method { cupola, racy, carrying };  // the last two are controls

constexpr int table = 64;
constexpr int rounds = 4;

/// Elements are numbered through the global table, each block's shared table, and each thread's
/// one local element. Every fifth element of a table is only watched.
struct layout {
  int blocks;
  int threads;  // in a block
  int cluster_size;

  __host__ __device__ int shared_first(int block) const { return table * (1 + block); }
  __host__ __device__ int local(int thread) const { return shared_first(blocks) + thread; }
  static __host__ __device__ bool is_watched(int index) { return index % 5 == 1; }
};

template <class T, method Method>
__device__ T apply(T* object, const step<T>& s) {
  if constexpr (Method == method::cupola) {
    return history::perform<cuda::thread_scope_device>(*object, s);
  } else if constexpr (Method == method::racy) {
    const T old = *static_cast<volatile T*>(object);
    *static_cast<volatile T*>(object) = static_cast<T>(old + s.operand);
    return old;
  } else {  // adds natively, and takes the carry back too late
    const auto shift = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(object) % 4 * 8);
    auto* const word = reinterpret_cast<unsigned*>(object - shift / 8);
    const auto old = static_cast<T>(atomicAdd(word, unsigned{s.operand} << shift) >> shift);
    if (old + s.operand > 255) atomicSub(word, 256U << shift);
    return old;
  }
}

template <class T, space Space, method Method>
__global__ void __launch_bounds__(1024)
    play(layout at, T* elements, const T* initial, step<T>* steps, int* glitches) {
  const auto lane =
      static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
  const int thread = static_cast<int>(blockIdx.x) * at.threads + lane;
  const int shared_first = at.shared_first(static_cast<int>(blockIdx.x));
  __shared__ uint4 storage[table * sizeof(T) / 16];
  T* const shared = reinterpret_cast<T*>(storage);
  for (int i = lane; i < table; i += at.threads) shared[i] = elements[shared_first + i];
  T local = elements[at.local(thread)];
  cluster::sync();

  const auto address_of = [&](int element) {
    if (Space == space::global || (Space == space::mixed && element < table)) {
      return elements + element;
    }
    if (Space == space::shared) return shared + element % table;
    if (element == at.local(thread)) return &local;
    const auto rank = static_cast<unsigned>((element / table - 1) % at.cluster_size);
    return cluster::in_block(shared + element % table, rank);
  };
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    step<T>& s = steps[thread * rounds + round];
    if (s.element >= 0) {
      s.returned = apply<T, Method>(address_of(s.element), s);
    } else {  // watch a neighbour instead
      const int watched =
          (Space == space::shared || at.cluster_size > 1 ? shared_first : 0) + 1 + lane % 2 * 5;
      const auto* const now = reinterpret_cast<const volatile char*>(address_of(watched));
      for (std::size_t i = 0; i < 16 * sizeof(T); ++i) {
        if (now[i % sizeof(T)] != reinterpret_cast<const char*>(initial + watched)[i % sizeof(T)]) {
          atomicAdd(glitches, 1);
        }
      }
    }
  }

  cluster::sync();
  for (int i = lane; i < table; i += at.threads) elements[shared_first + i] = shared[i];
  elements[at.local(thread)] = local;
}

struct verdict {
  int unexplained;
  int glitches;
};

/// One random configuration. Every action in turn is the only one, so that whole warps merge; then
/// they mix, so that warps diverge. In a cluster, shared memory is that of any of its blocks.
template <class T, space Space, method Method = method::cupola>
verdict trial(std::uint64_t seed, int cluster_size = 1) {
  std::mt19937_64 random(seed);
  const dim3 shapes[] = {{32}, {256}, {1}, {7, 3, 2}, {33, 3}, {1024}, {16, 4, 3}};
  const dim3 shape = shapes[Method == method::cupola ? random() % 7 : 1];
  const auto threads = static_cast<int>(shape.x * shape.y * shape.z);
  const layout at{std::clamp(4096 / threads, 4, 200) / 2 * 2, threads, cluster_size};
  const std::uint64_t spans[] = {1, 2, 4, 9, table};
  const std::uint64_t span = spans[Method == method::cupola ? random() % 5 : 3];
  const std::uint64_t first = span < 9 ? random() % 8 : 0;
  const std::uint64_t idle = Method == method::cupola ? random() % 3 * 30 : 30;  // percent
  const bool in_a_row = Method == method::cupola && random() % 3 == 0;  // lanes take neighbours
  const bool mixes_orders = random() % 2 == 0;

  std::vector<action> actions = history::actions_of<T>();
  if (const std::size_t turn = seed % (actions.size() + 2); turn < actions.size()) {
    actions = {actions[turn]};
  }

  std::vector<T> before(static_cast<std::size_t>(at.local(at.blocks * threads)));
  for (T& value : before) value = history::random_value<T>(random);
  std::vector<step<T>> steps;
  for (int thread = 0; thread < at.blocks * threads; ++thread) {
    for (int round = 0; round < rounds; ++round) {
      auto element = static_cast<int>(first + random() % span);
      if (in_a_row) element = (static_cast<int>(first) + thread + round) % table;
      if (layout::is_watched(element)) ++element;
      std::uint64_t where = Space == space::mixed ? random() % 3 : static_cast<int>(Space);
      if (in_a_row && Space == space::mixed) where = static_cast<unsigned>(thread) / 8 % 3;
      if (cluster_size > 1 && random() % 4 != 0) where = 1;
      const int owner = thread / threads ^ static_cast<int>(random() % 2) % cluster_size;
      if (where == 1) element += at.shared_first(owner);
      if (where == 2) element = at.local(thread);
      steps.push_back({random() % 100 < idle ? -1 : element, actions[random() % actions.size()],
                       mixes_orders ? history::random_order(random) : cuda::memory_order_relaxed,
                       history::random_value<T>(random), T{}});
    }
  }

  const buffer<T> initial(before);
  const buffer<T> elements(before);
  const buffer<step<T>> played(steps);
  const buffer<int> glitches(1);
  cluster::launch(play<T, Space, Method>, static_cast<unsigned>(cluster_size),
                  static_cast<unsigned>(at.blocks), shape, at, elements.data(), initial.data(),
                  played.data(), glitches.data());
  return {history::unexplained(before, elements.read(), played.read()), glitches.read()[0]};
}

template <class T, space Space>
void check_trials(int cluster_size = 1) {
  support::require_gpu();
  for (std::uint64_t seed = 0; seed < 91; ++seed) {
    CAPTURE(seed);
    const verdict result = trial<T, Space>(seed, cluster_size);
    REQUIRE(result.unexplained == 0);
    REQUIRE(result.glitches == 0);
  }
}

using numbers = std::tuple<std::uint8_t, std::int8_t, std::int16_t, int, std::uint64_t,
                           std::int64_t, __half, __nv_bfloat16, float, double>;

TEMPLATE_LIST_TEST_CASE("local and remote threads see a serial order in a cluster", "", numbers) {
  check_trials<TestType, space::mixed>(2);
}

TEMPLATE_LIST_TEST_CASE("lanes that mix memory spaces see a serial order", "", numbers) {
  check_trials<TestType, space::mixed>();
}

TEMPLATE_TEST_CASE("threads see a serial order in global memory", "", std::uint8_t, std::uint16_t,
                   __half) {
  check_trials<TestType, space::global>();
}

TEMPLATE_TEST_CASE("threads see a serial order in shared memory", "", std::uint8_t, std::uint16_t,
                   __half) {
  check_trials<TestType, space::shared>();
}

TEST_CASE("the controls lose updates and disturb their neighbours") {
  support::require_gpu();
  CHECK(trial<std::uint8_t, space::global, method::racy>(0).unexplained > 0);
  CHECK(trial<std::uint8_t, space::global, method::carrying>(0).glitches > 0);
}

TEST_CASE("the control loses updates in a cluster") {
  support::require_gpu();
  const verdict result = trial<std::uint8_t, space::mixed, method::racy>(0, 2);  // may skip
  CHECK(result.unexplained > 0);
}

}  // namespace serial_test
