// More than 2^32 items, on par.

#include <cupola/reduce_by_index_tbb.hpp>
#include <cupola/reduce_by_key_tbb.hpp>
#include <cupola/scan_by_key_tbb.hpp>
#include <cupola/segmented_reduce_tbb.hpp>

#include <catch2/catch_test_macros.hpp>
#include <sys/mman.h>

#include <cstdint>
#include <iterator>
#include <vector>

namespace {

constexpr std::size_t size = (std::size_t{1} << 32) + 100'000;

/// `size + 1` zeros. Pages that are never written take no memory.
class zeros {
 public:
  zeros()
      : pages_(mmap(nullptr, size + 1, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    REQUIRE(pages_ != MAP_FAILED);
    madvise(pages_, size + 1, MADV_HUGEPAGE);  // for fewer page faults, if the kernel agrees
  }
  zeros(const zeros&) = delete;
  zeros& operator=(const zeros&) = delete;
  ~zeros() { munmap(pages_, size + 1); }

  std::uint8_t* data() const { return static_cast<std::uint8_t*>(pages_); }

 private:
  void* pages_;
};

/// Zeros, but for two items near the end.
struct input : zeros {
  input() { data()[size - 5] = data()[size - 4] = 100; }
};

/// An output that keeps its last eight elements, and gives each thread a dummy for the others.
struct last_eight {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::uint8_t;
  using difference_type = std::ptrdiff_t;
  using pointer = std::uint8_t*;
  using reference = std::uint8_t&;

  std::uint8_t* kept;
  std::size_t at = 0;

  reference operator*() const {
    static thread_local std::uint8_t dummy;
    return at < size - 8 ? dummy : kept[at - (size - 8)];
  }
  last_eight operator+(difference_type count) const {
    return {kept, at + static_cast<std::size_t>(count)};
  }
};

using bytes = std::vector<std::uint8_t>;

}  // namespace

TEST_CASE("reduce_by_key and run_length_encode take more than 2^32 items") {
  const input in;
  bytes keys(3);
  std::vector<int> sums(3);
  const auto ends = cupola::reduce_by_key(cupola::par, in.data(), in.data() + size, in.data(),
                                          keys.begin(), sums.begin());
  CHECK(ends.first == keys.end());
  CHECK(keys == bytes{0, 100, 0});
  CHECK(sums == std::vector<int>{0, 200, 0});

  std::vector<std::size_t> lengths(3);
  cupola::run_length_encode(cupola::par, in.data(), in.data() + size, keys.begin(),
                            lengths.begin());
  CHECK(lengths == std::vector<std::size_t>{size - 5, 2, 3});
}

TEST_CASE("a scan takes more than 2^32 items") {
  const input keys;
  const input values;
  values.data()[3] = 7;
  bytes tail(8);
  cupola::inclusive_scan_by_key(cupola::par, keys.data(), keys.data() + size, values.data(),
                                last_eight{tail.data()});
  CHECK(tail == bytes{7, 7, 7, 100, 200, 0, 0, 0});
}

TEST_CASE("histogram and reduce_by_index take more than 2^32 items in one bin") {
  const input in;
  std::uint64_t count = 0;
  CHECK(cupola::histogram(cupola::par, in.data(), in.data() + size, &count, &count + 1) == 2);
  CHECK(count == size - 2);

  std::vector<float> sums(101);
  cupola::reduce_by_index(cupola::par, in.data(), in.data() + size, in.data(), sums.begin(),
                          sums.end(), 1);
  CHECK((sums[0] == 1 && sums[100] == 201));
}

TEST_CASE("segmented_reduce takes more than 2^32 items") {
  const input values;
  values.data()[3] = 7;
  const std::size_t offsets[] = {0, size - 4, size - 4, size};
  std::vector<int> sums(3);
  cupola::segmented_reduce(cupola::par, offsets, offsets + 4, values.data(), values.data() + size,
                           sums.begin(), 1);
  CHECK(sums == std::vector<int>{108, 1, 101});
}

TEST_CASE("segmented_reduce takes more than 2^32 segments") {
  const zeros offsets;
  offsets.data()[size - 1] = offsets.data()[size] = 2;
  const std::uint8_t values[] = {20, 30};
  bytes tail(8);
  cupola::segmented_reduce(cupola::par, offsets.data(), offsets.data() + size + 1, values,
                           values + 2, last_eight{tail.data()}, 1);
  CHECK(tail == bytes{1, 1, 1, 1, 1, 1, 51, 1});
}
