#include "atomic/cluster.cuh"
#include "atomic/foreign.hpp"
#include "support/gpu.hpp"
#include "support/process.hpp"

#include <cupola/tally.cuh>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdint>
#include <cstring>
#include <random>
#include <tuple>

namespace tally_test {

using support::buffer;

constexpr unsigned array_size = 48;

template <class T>
struct addition {
  unsigned index;
  T amount;
};

/// Two views, `[first, border)` and `[border, last)`, which may share a word.
struct views {
  unsigned first;
  unsigned border;
  unsigned last;
};

template <class T>
__device__ void add_and_watch(T* array, const T* initial, views at, const addition<T>* additions,
                              unsigned count, unsigned thread, unsigned threads, int* glitches) {
  const cupola::tally<T> left(array + at.first, at.border - at.first);
  const cupola::tally<T> right(array + at.border, at.last - at.border);
  for (unsigned i = thread; i < count; i += threads) {
    const auto [index, amount] = additions[i];
    const bool is_left = index < at.border;
    (is_left ? left : right).add(index - (is_left ? at.first : at.border), amount);
    const std::size_t byte = i % 2 == 0 ? at.first * sizeof(T) - 1 : at.last * sizeof(T);
    if (reinterpret_cast<volatile char*>(array)[byte] !=
        reinterpret_cast<const char*>(initial)[byte]) {
      atomicAdd(glitches, 1);
    }
  }
}

template <class T>
__global__ void in_global(T* array, const T* initial, views at, const addition<T>* additions,
                          unsigned count, int* glitches) {
  add_and_watch(array, initial, at, additions, count, blockIdx.x * blockDim.x + threadIdx.x,
                gridDim.x * blockDim.x, glitches);
}

template <class T>
__global__ void in_shared(T* array, const T* initial, views at, const addition<T>* additions,
                          unsigned count, int* glitches) {
  __shared__ uint4 storage[array_size * sizeof(T) / 16];
  T* const shared = reinterpret_cast<T*>(storage);
  if (threadIdx.x < array_size) shared[threadIdx.x] = array[threadIdx.x];
  __syncthreads();
  add_and_watch(shared, initial, at, additions, count, threadIdx.x, blockDim.x, glitches);
  __syncthreads();
  if (threadIdx.x < array_size) array[threadIdx.x] = shared[threadIdx.x];
}

/// All the blocks of one cluster add into the shared memory of the first.
template <class T>
__global__ void in_cluster(T* array, const T* initial, views at, const addition<T>* additions,
                           unsigned count, int* glitches) {
  __shared__ uint4 storage[array_size * sizeof(T) / 16];
  T* const shared = cluster::in_block(reinterpret_cast<T*>(storage), 0);
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread < array_size) shared[thread] = array[thread];
  cluster::sync();
  add_and_watch(shared, initial, at, additions, count, threadIdx.x * gridDim.x + blockIdx.x,
                gridDim.x * blockDim.x, glitches);
  cluster::sync();
  if (thread < array_size) array[thread] = shared[thread];
}

template <class T>
std::vector<unsigned char> bytes_of(const std::vector<T>& values) {
  const auto* const first = reinterpret_cast<const unsigned char*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

/// Adds in global and in shared memory, or else across a cluster, and compares each with a serial
/// sum, bit for bit.
template <class T>
void check_sums(const std::vector<T>& before, views at, const std::vector<addition<T>>& additions,
                bool across_cluster = false) {
  std::vector<T> expected = before;
  for (const auto& [index, amount] : additions) {
    if constexpr (std::is_integral_v<T>) {
      expected[index] = static_cast<T>(static_cast<std::uint64_t>(expected[index]) +
                                       static_cast<std::uint64_t>(amount));
    } else {
      expected[index] =
          static_cast<T>(static_cast<float>(expected[index]) + static_cast<float>(amount));
    }
  }
  const buffer<T> initial(before);
  const buffer<addition<T>> list(additions);
  for (const bool shared : {false, true}) {
    if (across_cluster && !shared) continue;
    CAPTURE(shared, at.first, at.border, at.last);
    const buffer<T> array(before);
    const buffer<int> glitches(1);
    const auto kernel = across_cluster ? in_cluster<T> : shared ? in_shared<T> : in_global<T>;
    const unsigned cluster_size = across_cluster ? 4 : 1;
    cluster::launch(kernel, cluster_size, shared ? cluster_size : 9, 200, array.data(),
                    initial.data(), at, list.data(), static_cast<unsigned>(list.size()),
                    glitches.data());
    REQUIRE(bytes_of(array.read()) == bytes_of(expected));
    REQUIRE(glitches.read()[0] == 0);
  }
}

template <class T>
void check_every_view(bool across_cluster) {
  support::require_gpu();
  std::mt19937_64 random(7);
  for (unsigned first = 4; first < 8; ++first) {
    for (const unsigned length : {0U, 1U, 2U, 3U, 4U, 5U, 6U, 7U, 8U, 9U, 33U}) {
      const auto border = first + static_cast<unsigned>(random() % 2 * (random() % (length + 1)));
      std::vector<T> before(array_size);
      std::vector<addition<T>> additions(length == 0 ? 0 : std::is_integral_v<T> ? 5000 : 120);
      // Integers start where a carry or a borrow ripples through the word. Floats stay exact.
      const auto edge = static_cast<int>(random() % 2) - 1;
      const bool by_ones = random() % 2 == 0;
      const auto draw = [&](int small) {
        if constexpr (std::is_integral_v<T>) {
          return by_ones ? static_cast<T>(small) : static_cast<T>(random());
        } else {
          return static_cast<T>(static_cast<float>(small));
        }
      };
      for (T& value : before) value = draw(edge);
      for (auto& [index, amount] : additions) {
        index = first + static_cast<unsigned>(std::min(random() % length, random() % length));
        amount = draw(random() % 2 == 0 ? 1 : -1);
      }
      check_sums(before, {first, border, first + length}, additions, across_cluster);
    }
  }
}

using numbers = std::tuple<std::uint8_t, std::int8_t, std::int16_t, unsigned, long, __half,
                           __nv_bfloat16, float, double>;

TEMPLATE_LIST_TEST_CASE("a tally holds the serial sums, at every start and length", "", numbers) {
  check_every_view<TestType>(false);
}

TEMPLATE_LIST_TEST_CASE("a tally holds the serial sums of local and remote threads", "", numbers) {
  check_every_view<TestType>(true);
}

TEMPLATE_TEST_CASE("a tally of 16-bit floats keeps -0, infinities and the NaNs beside it", "",
                   __half, __nv_bfloat16) {
  using T = TestType;
  support::require_gpu();
  const std::uint16_t nan_with_payload = 0x7fd5;
  T nan;
  std::memcpy(static_cast<void*>(&nan), &nan_with_payload, sizeof nan);
  std::vector<T> before(array_size, nan);
  const float inside[] = {0, -0.0F, 0, INFINITY, -INFINITY, -0.0F, -0.0F, 0};
  for (unsigned i = 0; i < 8; ++i) before[3 + i] = static_cast<T>(inside[i]);
  std::vector<addition<T>> additions;
  for (int round = 0; round < 64; ++round) {
    for (const unsigned index : {3U, 5U, 6U, 10U}) {
      additions.push_back({index, static_cast<T>(1.0F)});
    }
    additions.push_back({8, static_cast<T>(-0.0F)});
  }
  check_sums(before, {3, 3, 11}, additions);
}

TEST_CASE("a tally of floats keeps subnormals") {
  support::require_gpu();
  check_sums(std::vector<float>(array_size), {1, 1, 3},
             std::vector<addition<float>>(3000, {2, 0x1p-149F}));
}

template <class T>
__global__ void count_to_three(cupola::tally<T> counts, T one) {
  counts.add(threadIdx.x / 3, one);
}

TEST_CASE("a tally takes other libraries' 16-bit floats") {
  support::require_gpu();
  const buffer<foreign::declared> halves(3);
  const buffer<foreign::limited<8>> bfloats(3);
  count_to_three<foreign::declared><<<1, 9>>>({halves.data(), 3}, {0x3c00});
  count_to_three<foreign::limited<8>><<<1, 9>>>({bfloats.data(), 3}, {0x3f80});
  for (const auto half : halves.read()) CHECK(half.bits == 0x4200);
  for (const auto bfloat : bfloats.read()) CHECK(bfloat.bits == 0x4040);
}

__global__ void count_thirds(cupola::tally<std::uint8_t> counts) { counts.add(threadIdx.x % 3, 1); }

__global__ void on_the_stack(int* sums) {
  alignas(4) std::uint8_t counts[4] = {};
  cupola::tally<std::uint8_t>(counts, 4).add(threadIdx.x % 4, 1);
  sums[threadIdx.x] = counts[0] + counts[1] + counts[2] + counts[3];
}

TEST_CASE("a tally may be built on the host, or view a thread's own array") {
  support::require_gpu();
  const buffer<std::uint8_t> counts(4);
  count_thirds<<<1, 900>>>({counts.data(), counts.size()});
  CHECK(counts.read() == std::vector<std::uint8_t>{44, 44, 44, 0});
  const buffer<int> sums(32);
  on_the_stack<<<1, 32>>>(sums.data());
  CHECK(sums.read() == std::vector<int>(32, 1));
}

// A view that claims the watched byte shows what the watcher would see of a carry that escaped.
__global__ void watch_inside(std::uint8_t* word, int* glitches) {
  for (int turn = 0; turn < 100; ++turn) {
    cupola::tally<std::uint8_t>(word, 4).add(0, 101);
    if (static_cast<volatile std::uint8_t*>(word)[1] != 0) atomicAdd(glitches, 1);
  }
}

TEST_CASE("the control: a watcher inside a tally does see carries") {
  support::require_gpu();
  const buffer<std::uint8_t> word(4);
  const buffer<int> glitches(1);
  watch_inside<<<9, 200>>>(word.data(), glitches.data());
  CHECK(glitches.read()[0] > 0);
  CHECK(word.read()[1] == 0);
}

const support::scenario out_of_range("out of range", [](const std::string&) {
  const buffer<std::uint8_t> counts(4);
  count_thirds<<<1, 3>>>({counts.data(), 2});
  return cudaDeviceSynchronize() == cudaErrorAssert ? 0 : 1;
});

TEST_CASE("an index out of a tally's range asserts") {
  support::require_gpu();
  const support::outcome result = out_of_range.run();
  CHECK(result.status == 0);
  CHECK_THAT(result.output, Catch::Matchers::ContainsSubstring("index out of range"));
}

}  // namespace tally_test
