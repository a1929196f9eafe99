#include <cupola/reduce_by_key_tbb.hpp>

#include <catch2/catch_test_macros.hpp>
#include <sys/mman.h>

#include <cstdint>
#include <vector>

TEST_CASE("par takes more than 2^32 items") {
  // Untouched pages read as zeros, and take no memory.
  constexpr std::size_t size = (std::size_t{1} << 32) + 100'000;
  void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  auto* const bytes = static_cast<std::uint8_t*>(pages);
  bytes[size - 5] = bytes[size - 4] = 200;

  std::vector<std::uint8_t> keys(3);
  std::vector<int> sums(3);
  const auto ends =
      cupola::reduce_by_key(cupola::par, bytes, bytes + size, bytes, keys.begin(), sums.begin());
  CHECK(ends.first == keys.end());
  CHECK(keys == std::vector<std::uint8_t>{0, 200, 0});
  CHECK(sums == std::vector<int>{0, 400, 0});
  munmap(pages, size);
}
