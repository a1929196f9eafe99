// Under -rdc=true, the kernels must leave registers for a function in another file.

#include "grouped/gpu.cuh"

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

__device__ int heavy(const volatile float* numbers);

namespace grouped_test {

struct heavy_one {
  const float* numbers;

  __host__ __device__ int operator()(int /*item*/) const {
#if CUPOLA_SM
    return heavy(numbers);
#else
    return 1;
#endif
  }
};

TEST_CASE("an iterator may call a heavy function in another file") {
  support::require_gpu();
  constexpr int size = 100'000;
  const support::buffer<float> numbers(std::vector<float>(160, 1));
  const auto ones =
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0), heavy_one{numbers.data()});
  const support::buffer<int> offsets({0, size});
  const support::buffer<int> out(4);
  cupola::reduce_by_key(nullptr, ones, ones + size, cupola::columns(ones, cupola::rows(ones, 1)),
                        out.data(),
                        cupola::columns(out.data() + 1, cupola::rows(out.data() + 2, 1)));
  cupola::segmented_reduce(nullptr, offsets.data(), offsets.end(), ones, ones + size,
                           out.data() + 3, 0);
  CHECK(out.read() == std::vector<int>{1, size, size, size});
}

}  // namespace grouped_test
