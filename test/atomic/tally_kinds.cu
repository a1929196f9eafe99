// Every kind of operation of a tally, on one element and on several, against a plain loop. Threads
// take part at random, in blocks of odd shapes, while the bytes around the view are watched.

#include "atomic/cluster.cuh"
#include "atomic/history.hpp"
#include "support/gpu.hpp"

#include <cupola/tally.cuh>

#include <catch2/catch_template_test_macros.hpp>

#include <tuple>

namespace tally_kinds_test {

using history::action;
using support::buffer;

enum class kind { add, min, max, bit_or, add_saturating, racy_max };  // the last is the control
enum class space { global, shared, remote, local };

constexpr unsigned array_size = 96;
constexpr unsigned longest = 8;

template <class T>
struct step {
  unsigned index;
  unsigned count;  ///< 0 for a thread that sits this one out, 1, 3 or `longest`
  T operands[longest];
};

template <class T, class Operand>
__device__ void combine(const cupola::tally<T>& view, kind what, unsigned index,
                        const Operand& operand) {
  if (what == kind::add) view.add(index, operand);
  if (what == kind::min) view.min(index, operand);
  if (what == kind::max) view.max(index, operand);
}

/// The view is `[first, last)` of the array, or of its copy in another space.
template <class T>
__global__ void play(T* array, unsigned first, unsigned last, space where, kind what,
                     const step<T>* steps, unsigned count, const T* initial, int* glitches) {
  __shared__ uint4 shared[array_size * sizeof(T) / 16];
  alignas(16) T local[array_size];
  T* const data = where == space::global  ? array
                  : where == space::local ? local
                                          : cluster::in_block(reinterpret_cast<T*>(shared), 0);
  const unsigned threads = blockDim.x * blockDim.y * gridDim.x;
  const unsigned thread = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  for (unsigned i = thread; i < array_size; i += threads) {
    if (data != array) data[i] = array[i];
  }
  cluster::sync();

  const cupola::tally<T> view(data + first, last - first);
  for (unsigned i = thread; i < count; i += threads) {
    const step<T> s = steps[i];
    const T three[] = {s.operands[0], s.operands[1], s.operands[2]};
    if (s.count == longest) combine(view, what, s.index, s.operands);
    if (s.count == 3) combine(view, what, s.index, three);
    if (s.count == 1) combine(view, what, s.index, three[0]);
    if constexpr (std::is_integral_v<T>) {
      if (s.count == 1 && what == kind::bit_or) view.bit_or(s.index, three[0]);
      if (s.count == 1 && what == kind::add_saturating) view.add_saturating(s.index, three[0]);
      volatile T& element = data[first + s.index];
      if (s.count == 1 && what == kind::racy_max && element < three[0]) element = three[0];
    }
    const std::size_t byte = i % 2 == 0 ? first * sizeof(T) - 1 : last * sizeof(T);
    if (reinterpret_cast<volatile char*>(data)[byte] !=
        reinterpret_cast<const char*>(initial)[byte])
      atomicAdd(glitches, 1);
  }

  cluster::sync();
  for (unsigned i = thread; i < array_size; i += threads) {
    if (data != array) array[i] = data[i];
  }
  cluster::sync();  // a block's shared memory ends with it
}

template <class T>
T model(T old, kind what, T operand) {
  if constexpr (std::is_integral_v<T>) {
    T sum{};
    if (what == kind::add_saturating) {
      if (!__builtin_add_overflow(old, operand, &sum)) return sum;
      return operand > 0 ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
    }
  }
  return history::model(old,
                        what == kind::add      ? action::add
                        : what == kind::min    ? action::min
                        : what == kind::bit_or ? action::bit_or
                                               : action::max,
                        operand);
}

/// An operand for which the order of the operations does not matter.
template <class T>
T draw(std::mt19937_64& random, kind what, bool is_negative) {
  if constexpr (history::is_float<T>) {
    const float small[] = {1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 0.0F, -0.0F};
    if (what == kind::add) return static_cast<T>(small[random() % 12]);
    const T value = history::random_value<T>(random);
    const float zeros[] = {0.0F, -0.0F, NAN};
    return is_negative ? static_cast<T>(zeros[random() % 3]) : value;
  } else {
    if (what == kind::bit_or)
      return static_cast<T>(random() % 8 == 0 ? std::uint64_t{1} << random() % 64 : 0);
    if (what != kind::add_saturating) return static_cast<T>(random());
    const auto amount = static_cast<T>(random() % 3 << (8 * sizeof(T) - 8));
    return std::is_signed_v<T> && is_negative ? static_cast<T>(0 - amount) : amount;
  }
}

/// Whether one random configuration leaves what the plain loop does.
template <class T>
bool trial(std::uint64_t seed, kind what, space where) {
  std::mt19937_64 random(seed);
  const bool is_negative = random() % 3 == 0;
  const unsigned first = 1 + static_cast<unsigned>(random() % 2 == 0 ? 15 : random() % 8);
  const unsigned size = longest + static_cast<unsigned>(random() % 64);
  std::vector<T> before(array_size);
  for (T& value : before) value = draw<T>(random, what, is_negative);

  std::vector<T> expected = before;
  std::vector<step<T>> steps(history::is_float<T> && what == kind::add ? 200 : 4000);
  const bool in_a_row = random() % 3 == 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    step<T>& s = steps[i];
    const unsigned counts[] = {0, 1, 1, 3, longest, longest};
    s.count = in_a_row ? 1 : counts[random() % (what <= kind::max ? 6 : 3)];
    s.index = static_cast<unsigned>((in_a_row ? i : random()) % (size - std::max(s.count, 1U) + 1));
    if (s.count == longest && random() % 2 == 0) s.index -= s.index % longest;
    for (unsigned j = 0; j < s.count; ++j) {
      s.operands[j] = draw<T>(random, what, is_negative);
      T& element = expected[first + s.index + j];
      element = model(element, what, s.operands[j]);
    }
  }

  const dim3 shapes[] = {{256}, {7, 3}, {33, 3}};
  const unsigned blocks = where == space::global ? 6 : where == space::remote ? 2 : 1;
  const buffer<T> initial(before);
  const buffer<T> array(before);
  const buffer<step<T>> list(steps);
  const buffer<int> glitches(1);
  cluster::launch(play<T>, where == space::remote ? 2 : 1, blocks,
                  where == space::local ? dim3{1} : shapes[random() % 3], array.data(), first,
                  first + size, where, what, list.data(), static_cast<unsigned>(steps.size()),
                  initial.data(), glitches.data());
  const std::vector<T> found = array.read();
  return glitches.read()[0] == 0 &&
         std::equal(found.begin(), found.end(), expected.begin(),
                    [](T a, T b) { return history::key_of(a) == history::key_of(b); });
}

using numbers = std::tuple<std::uint8_t, std::int8_t, std::uint16_t, int, std::uint64_t, __half,
                           __nv_bfloat16, float, double>;

TEMPLATE_LIST_TEST_CASE("each kind of operation of a tally leaves what a plain loop does", "",
                        numbers) {
  support::require_gpu();
  // The last is skipped where there are no clusters.
  for (const space where : {space::global, space::shared, space::local, space::remote}) {
    for (const kind what : {kind::add, kind::min, kind::max, kind::bit_or, kind::add_saturating}) {
      if (history::is_float<TestType> && what > kind::max) continue;
      for (std::uint64_t seed = 0; seed < (where == space::local ? 2U : 16U); ++seed) {
        CAPTURE(what, where, seed);
        const bool matches = trial<TestType>(seed, what, where);  // may skip
        REQUIRE(matches);
      }
    }
  }
}

TEST_CASE("the control: a maximum that reads and then writes loses values") {
  support::require_gpu();
  int failures = 0;
  for (std::uint64_t seed = 0; seed < 16; ++seed)
    failures += trial<int>(seed, kind::racy_max, space::global) ? 0 : 1;
  CHECK(failures > 0);
}

/// Each round's value is below the last one's, so a stale read would skip it.
__global__ void clear_and_raise(std::uint8_t* element, int* stale) {
  for (std::uint8_t value = 200; value != 0; --value) {
    if (threadIdx.x == 0) *element = 0;
    __syncthreads();
    if (threadIdx.x >= 32) cupola::tally<std::uint8_t>(element, 4).max(0, value);
    __syncthreads();
    if (threadIdx.x == 0 && *element != value) ++*stale;
  }
}

TEST_CASE("a tally's cached reads see what was written before a barrier") {
  support::require_gpu();
  const buffer<std::uint8_t> word(4);
  const buffer<int> stale(1);
  clear_and_raise<<<1, 128>>>(word.data(), stale.data());
  CHECK(stale.read()[0] == 0);
}

__global__ void add_four(cupola::tally<float> sums, float amount) {
  const float amounts[] = {amount, 1, 1, 1};
  sums.add(0, amounts);
}

TEST_CASE("adding several floats at once keeps subnormals") {
  support::require_gpu();
  const buffer<float> sums(4);
  add_four<<<1, 64>>>({sums.data(), 4}, 0x1p-149F);
  add_four<<<1, 64>>>({sums.data(), 4}, 0.0F);
  CHECK(sums.read() == std::vector<float>{0x1p-143F, 128, 128, 128});
}

}  // namespace tally_kinds_test
