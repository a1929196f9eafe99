// tally::with_cache against a plain loop.

#include "atomic/history.hpp"
#include "support/gpu.hpp"

#include <cupola/tally.cuh>

#include <catch2/catch_template_test_macros.hpp>

namespace tally_cache_test {

using support::buffer;

template <class T>
struct addition {
  int index;  ///< -1 ends a thread's round
  T amount;
};

constexpr unsigned rounds = 3;
constexpr unsigned in_round = 4;

/// The cache is `bytes` bytes of dynamic shared memory, with a watched byte on either side.
template <class T>
__global__ void add_in_rounds(cupola::tally<T> sums, const addition<T>* additions, unsigned offset,
                              unsigned bytes, int* glitches) {
  extern __shared__ char memory[];
  const unsigned thread = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (threadIdx.x + threadIdx.y == 0) memory[offset - 1] = memory[offset + bytes] = 'w';
  for (unsigned round = 0; round < rounds; ++round) {
    sums.with_cache({memory + offset, bytes}, [&](auto cached) {
      for (unsigned i = 0; i < in_round; ++i) {
        const auto [index, amount] = additions[(thread * rounds + round) * in_round + i];
        if (index < 0) return;
        cached.add(static_cast<unsigned>(index), amount);
      }
    });
  }
  if (memory[offset - 1] != 'w' || memory[offset + bytes] != 'w') atomicAdd(glitches, 1);
}

TEMPLATE_TEST_CASE("with_cache loses nothing, for any size of table and cache", "", std::int8_t,
                   std::uint16_t, unsigned, long, __half, __nv_bfloat16, float, double) {
  using T = TestType;
  support::require_gpu();
  std::mt19937_64 random(3);
  for (const unsigned size : {1U, 7U, 64U, 65U, 1000U, 100'000U}) {
    for (const unsigned bytes : {0U, 7U, 30U, 263U, 4007U, 40'000U}) {
      CAPTURE(size, bytes);
      const dim3 shapes[] = {{1}, {7, 3}, {33, 3}, {128}};
      const dim3 shape = shapes[random() % 4];
      const unsigned blocks = history::is_float<T> ? 2 : 9;  // few enough that floats stay exact
      std::vector<T> expected(size + 2, static_cast<T>(5.0F));
      const buffer<T> array(expected);
      std::vector<addition<T>> additions(std::size_t{blocks} * shape.x * shape.y * rounds *
                                         in_round);
      bool has_ended = false;
      for (std::size_t i = 0; i < additions.size(); ++i) {
        has_ended = (has_ended && i % in_round != 0) || random() % 6 == 0;
        const auto index = static_cast<int>(random() % (1 + random() % (1 + random() % size)));
        const T amount = history::is_float<T> ? static_cast<T>(random() % 2 == 0 ? 1.0F : -1.0F)
                                              : history::random_value<T>(random);
        additions[i] = {has_ended ? -1 : index, amount};
        T& element = expected[static_cast<unsigned>(index) + 1];
        if (!has_ended) element = history::model(element, history::action::add, amount);
      }
      const buffer<addition<T>> list(additions);
      const buffer<int> glitches(1);
      const auto offset = static_cast<unsigned>(1 + random() % 8);
      add_in_rounds<T><<<blocks, shape, offset + bytes + 1>>>({array.data() + 1, size}, list.data(),
                                                              offset, bytes, glitches.data());
      const std::vector<T> found = array.read();
      REQUIRE(std::equal(found.begin(), found.end(), expected.begin(),
                         [](T a, T b) { return history::bits_of(a) == history::bits_of(b); }));
      REQUIRE(glitches.read()[0] == 0);
    }
  }
}

/// Every thread adds the two amounts to the two elements from `index` on. Unless it `is_cached`,
/// this is the control.
template <class T>
__global__ void add_pair(cupola::tally<T> sums, std::size_t index, T first, T second,
                         bool is_cached) {
  __shared__ cupola::tally_cache<1024> cache;
  const T amounts[] = {first, second};
  for (int i = 0; i < 8 && !is_cached; ++i) {
    if (threadIdx.x % 32 == 0) {
      for (int lane = 0; lane < 32; ++lane) sums.add(index, amounts);
    }
  }
  if (!is_cached) return;
  sums.with_cache(cache, [&](auto cached) {
    for (int i = 0; i < 8; ++i) cached.add(index, amounts);
  });
}

TEST_CASE("with_cache adds halves as floats") {
  support::require_gpu();
  const auto sums_of = [](bool is_cached) {
    const buffer<__half> sums({__float2half(0), __float2half(-49152)});
    add_pair<__half>
        <<<1, 1024>>>({sums.data(), 2}, 0, __float2half(1), __float2half(10), is_cached);
    return std::vector<float>{__half2float(sums.read()[0]), __half2float(sums.read()[1])};
  };
  CHECK(sums_of(true) == std::vector<float>{8192, 32768});
  CHECK(sums_of(false)[0] == 2048);
}

TEST_CASE("with_cache tells indices apart that differ by 2^32") {
  support::require_gpu();
  constexpr std::size_t border = std::size_t{1} << 32;
  std::uint8_t* bytes = nullptr;
  cupola::check(cudaMalloc(&bytes, border + 4), "cudaMalloc");
  cupola::check(cudaMemset(bytes, 0, border + 4), "cudaMemset");
  add_pair<std::uint8_t><<<1, 3>>>({bytes, border + 4}, border - 1, 1, 2, true);
  std::vector<std::uint8_t> found(3);
  cupola::check(cudaMemcpy(found.data(), bytes + border - 1, 2, cudaMemcpyDefault), "cudaMemcpy");
  cupola::check(cudaMemcpy(&found[2], bytes, 1, cudaMemcpyDefault), "cudaMemcpy");
  cupola::check(cudaFree(bytes), "cudaFree");
  CHECK(found == std::vector<std::uint8_t>{24, 48, 0});
}

}  // namespace tally_cache_test
