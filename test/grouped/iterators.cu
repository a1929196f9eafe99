// The GPU back end on Thrust's containers and iterators, and on unusual types.

#include "grouped/reference.hpp"
#include "support/gpu.hpp"

#include <cupola/reduce_by_key.cuh>
#include <cupola/scan_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <thrust/device_vector.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/universal_vector.h>
#if __has_include(<cuda/buffer>)
#include <cuda/buffer>
#endif

#include <cuda_fp16.h>

#include <algorithm>
#include <cstdint>

namespace grouped_test {

using support::buffer;
constexpr cudaStream_t default_stream = nullptr;

template <class T>
std::vector<T> read(const thrust::device_vector<T>& values) {
  std::vector<T> copy(values.size());
  thrust::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

struct equal {
  template <class T>
  __device__ bool operator()(const T& a, const T& b) const {
    return a == b;
  }
};

struct sum_and_max {
  using pair = thrust::tuple<int, int>;
  __host__ __device__ pair operator()(const pair& a, const pair& b) const {
    return {thrust::get<0>(a) + thrust::get<0>(b),
            thrust::get<1>(a) < thrust::get<1>(b) ? thrust::get<1>(b) : thrust::get<1>(a)};
  }
};

TEST_CASE("Thrust's vectors work, also zipped and reversed") {
  support::require_gpu();
  const auto upload = [](const std::vector<int>& values) {
    return thrust::device_vector<int>(values.begin(), values.end());
  };
  thrust::device_vector<int> keys = upload({1, 1, 1, 2, 2});
  const thrust::device_vector<int> more = upload({5, 5, 6, 6, 6});
  thrust::device_vector<int> a(3);
  thrust::device_vector<int> b(3);
  thrust::device_vector<int> c(3);

  const auto ends = cupola::reduce_by_key(default_stream, keys.begin(), keys.end(), more.rbegin(),
                                          a.data(), b.begin());
  CHECK((ends.first == a.data() + 2 && ends.second == b.begin() + 2));
  CHECK(read(b) == std::vector<int>{18, 10, 0});

  const auto both = thrust::make_zip_iterator(thrust::make_tuple(keys.begin(), more.begin()));
  const auto outputs = thrust::make_zip_iterator(thrust::make_tuple(b.begin(), c.begin()));
  cupola::reduce_by_key(default_stream, both, both + 5, both, thrust::make_discard_iterator(),
                        outputs, equal{}, sum_and_max{});
  CHECK(read(b) == std::vector<int>{2, 1, 4});
  CHECK(read(c) == std::vector<int>{5, 6, 6});

  cupola::reduce_by_key(default_stream, both, both + 5, more.begin(), outputs,
                        thrust::make_discard_iterator());
  CHECK(read(b) == std::vector<int>{1, 1, 2});

  CHECK_THROWS_AS(cupola::reduce_by_key(default_stream, keys.begin(), keys.end(), more.begin(),
                                        keys.begin() + 1, b.begin()),
                  std::invalid_argument);
}

template <class Iterator>
using unwrapped = decltype(cupola::detail::on_device::unwrap(std::declval<Iterator>()));

static_assert(std::is_same_v<unwrapped<thrust::device_vector<int>::const_iterator>, const int*>);
static_assert(std::is_same_v<unwrapped<thrust::universal_vector<int>::iterator>, int*>);
#if __has_include(<cuda/buffer>)
static_assert(std::is_same_v<unwrapped<cuda::device_buffer<int>::iterator>, int*>);
#endif

static_assert(!cupola::detail::gpu::may_gather<thrust::constant_iterator<long>>());
static_assert(cupola::detail::gpu::may_gather<thrust::permutation_iterator<int*, int*>>());

struct saturate {
  __host__ __device__ std::uint8_t operator()(int sum) const {
    return static_cast<std::uint8_t>(sum < 255 ? sum : 255);
  }
};

TEST_CASE("a transforming output gets the whole sum on the host") {
  const std::uint8_t hundreds[] = {100, 100, 100};
  std::uint8_t sum = 0;
  cupola::reduce_by_key(cupola::seq, hundreds, hundreds + 3, hundreds,
                        thrust::make_discard_iterator(),
                        thrust::make_transform_output_iterator(&sum, saturate{}));
  CHECK(sum == 255);
}

TEST_CASE("a transforming output gets the whole sum on the GPU") {
  support::require_gpu();
  const buffer<std::uint8_t> hundreds({100, 100, 100});
  const buffer<std::uint8_t> sum(1);
  cupola::reduce_by_key(default_stream, hundreds.data(), hundreds.end(), hundreds.data(),
                        thrust::make_discard_iterator(),
                        thrust::make_transform_output_iterator(sum.data(), saturate{}));
  CHECK(sum.read()[0] == 255);
}

struct divide_by {
  std::int64_t divisor;
  __host__ __device__ std::int64_t operator()(std::int64_t item) const { return item / divisor; }
};

TEST_CASE("more than 2^32 computed items go through several launches") {
  support::require_gpu();
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 12'345;
  for (const std::int64_t length : {std::int64_t{1'000'003}, size}) {
    const auto count = static_cast<std::size_t>((size - 1) / length + 1);
    const auto keys = thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0),
                                                      divide_by{length});
    const buffer<std::int64_t> unique(count);
    const buffer<std::int64_t> lengths(count);
    CHECK(cupola::reduce_by_key(default_stream, keys, keys + size,
                                thrust::make_constant_iterator(1), unique.data(), lengths.data())
              .first == unique.end());
    std::vector<std::int64_t> expected(count, length);
    expected.back() = (size - 1) % length + 1;
    CHECK((lengths.read() == expected));
    CHECK(unique.read().back() == (size - 1) / length);
  }

  const thrust::counting_iterator<std::int64_t> distinct(0);
  const auto nowhere = thrust::make_discard_iterator();
  CHECK(cupola::reduce_by_key(default_stream, distinct, distinct + size,
                              thrust::make_constant_iterator(1), nowhere, nowhere)
                .first -
            nowhere ==
        size);
}

struct times {
  std::int64_t factor;
  __host__ __device__ std::int64_t operator()(std::int64_t item) const { return item * factor; }
};

/// Stores only the items from `first` on.
struct last_items {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::int64_t;
  using difference_type = std::int64_t;
  using pointer = void;
  using reference = const last_items&;

  std::int64_t* data;
  std::int64_t at;  ///< negative before `data`

  __host__ __device__ last_items operator+(std::int64_t n) const { return {data, at + n}; }
  __host__ __device__ reference operator*() const { return *this; }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it is its own proxy
  __host__ __device__ void operator=(std::int64_t value) const {
    if (at >= 0) data[at] = value;
  }
};

TEST_CASE("run lengths, scans, segments and rows take more than 2^32 items") {
  support::require_gpu();
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 12'346;
  const thrust::counting_iterator<std::int64_t> counting(0);
  const auto ones = thrust::make_constant_iterator(1);
  const auto keys = thrust::make_transform_iterator(counting, divide_by{size - 1});
  const buffer<std::int64_t> unique(2);
  const buffer<std::int64_t> out(2);
  const std::vector<std::int64_t> lengths = {size - 1, 1};

  cupola::run_length_encode(default_stream, keys, keys + size, unique.data(), out.data());
  CHECK(out.read() == lengths);
  cupola::exclusive_scan_by_key(default_stream, keys, keys + size, ones,
                                last_items{out.data(), 2 - size}, 5);
  CHECK(out.read() == std::vector<std::int64_t>{size + 3, 5});

  const auto segments = [&](std::int64_t length) {
    const auto offsets = thrust::make_transform_iterator(counting, times{length});
    cupola::segmented_reduce(default_stream, offsets, offsets + size / length + 1, ones,
                             ones + size, last_items{out.data(), 2 - size / length}, 0);
    return out.read() == std::vector<std::int64_t>(2, length);
  };
  CHECK(segments(size / 2));
  CHECK(segments(1));

  cupola::reduce_by_key(default_stream, keys, keys + size, cupola::rows(ones, 1), unique.data(),
                        cupola::rows(out.data(), 1));
  CHECK(out.read() == lengths);
}

template <int Size>
struct vector_of {
  unsigned short at[Size];

  bool operator==(const vector_of& other) const { return std::equal(at, at + Size, other.at); }
  __host__ __device__ vector_of operator+(vector_of other) const {
    for (int i = 0; i < Size; ++i) other.at[i] = static_cast<unsigned short>(other.at[i] + at[i]);
    return other;
  }
};

template <int Size>
void check_vectors(std::size_t size) {
  std::mt19937_64 random(17);
  const std::vector<short> keys = random_keys<short>(size, 0, random);
  std::vector<vector_of<Size>> values(size);
  for (auto& value : values) {
    std::generate_n(value.at, Size, [&] { return static_cast<unsigned short>(random()); });
  }
  const auto expected = plain_loop<vector_of<Size>>(keys, values, std::plus<>{});
  const buffer<short> keys_in(keys);
  const buffer<vector_of<Size>> values_in(values);
  const buffer<short> keys_out(expected.keys.size());
  const buffer<vector_of<Size>> values_out(expected.keys.size());
  cupola::reduce_by_key(default_stream, keys_in.data(), keys_in.end(), values_in.data(),
                        keys_out.data(), values_out.data());
  CHECK((runs<short, vector_of<Size>>{keys_out.read(), values_out.read()} == expected));
}

TEST_CASE("values of odd sizes and of hundreds of bytes work") {
  support::require_gpu();
  for (const std::size_t size : {1U, 7U, 8U, 9U, 500U, 8'003U, 100'000U}) {
    CAPTURE(size);
    check_vectors<3>(size);
    check_vectors<151>(3 * size);
  }
  check_vectors<240>(400'000);  // large tiles, just under 48 KiB without the look-back's memory
}

/// Objects to any operand but 7, which is what every value is.
struct only_sevens {
  int* objections;

  __host__ __device__ std::size_t operator()(std::size_t a, std::size_t b) const {
    if (a != 7 || b != 7) *objections = 1;
    return 7;
  }
};

TEST_CASE("bad offsets show the operator nothing but real values") {
  support::require_gpu();
  std::mt19937_64 random(23);
  const buffer<int> objections(1);
  const buffer<unsigned> sevens(std::vector<unsigned>(50'000, 7));
  for (const std::size_t count : {5U, 300U, 20'000U}) {
    std::vector<std::int64_t> offsets(count);
    for (std::size_t i = 0; i < count; ++i) {
      offsets[i] =
          static_cast<std::int64_t>(i % 3 == 1 ? random() % 100'000 + (random() % 2 << 32) : i * 2);
    }
    const buffer<std::int64_t> in(offsets);
    const buffer<std::size_t> out(count);
    CHECK_THROWS_AS(
        cupola::segmented_reduce(default_stream, in.data(), in.end(), sevens.data(), sevens.end(),
                                 out.data(), 7, only_sevens{objections.data()}),
        std::invalid_argument);
  }
  CHECK(objections.read()[0] == 0);
}

TEST_CASE("halves add up as floats") {
  support::require_gpu();
  const buffer<int> keys(10'000);
  const buffer<__half> ones(std::vector<__half>(keys.size(), __float2half(1)));
  const buffer<int> key(1);
  const buffer<__half> sum(1);
  cupola::reduce_by_key(default_stream, keys.data(), keys.end(), ones.data(), key.data(),
                        sum.data());
  CHECK(__half2float(sum.read()[0]) == 10'000);
}

TEST_CASE("a __device__ lambda adds doubles as doubles") {
  support::require_gpu();
  const buffer<int> keys(2);
  const buffer<double> values({0.5, 0.25});
  const buffer<int> key(1);
  const buffer<double> sum(1);
  cupola::reduce_by_key(
      default_stream, keys.data(), keys.end(), values.data(), key.data(), sum.data(),
      [] __device__(int a, int b) { return a == b; },
      [] __device__(double a, double b) { return a + b; });
  CHECK(sum.read()[0] == 0.75);
}

}  // namespace grouped_test
