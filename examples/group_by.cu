// SELECT shop, SUM(items), MAX(items) FROM sales GROUP BY shop, on Thrust's vectors.

#include <cupola/reduce_by_key.cuh>

#include <thrust/device_vector.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/sort.h>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <vector>

struct greater_of {
  __host__ __device__ int operator()(int a, int b) const { return a < b ? b : a; }
};

int main() try {
  const std::vector<int> shop_column = {7, 3, 7, 9, 3, 7};
  const std::vector<std::uint8_t> item_column = {200, 10, 150, 1, 20, 250};
  thrust::device_vector<int> shops(shop_column.begin(), shop_column.end());
  thrust::device_vector<std::uint8_t> items(item_column.begin(), item_column.end());
  thrust::sort_by_key(shops.begin(), shops.end(), items.begin());

  // The bytes widen to suit their output, so shop 7's total does not wrap at 256.
  thrust::device_vector<int> groups(shops.size());
  thrust::device_vector<long> totals(shops.size());
  const auto ends = cupola::reduce_by_key(cudaStreamLegacy, shops.begin(), shops.end(),
                                          items.begin(), groups.begin(), totals.begin());
  groups.erase(ends.first, groups.end());

  thrust::device_vector<int> largest(groups.size());
  cupola::reduce_by_key(cudaStreamLegacy, shops.begin(), shops.end(), items.begin(),
                        thrust::make_discard_iterator(), largest.begin(), std::equal_to<>{},
                        greater_of{});

  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::printf("shop %d: %ld items, at most %d at once\n", static_cast<int>(groups[i]),
                static_cast<long>(totals[i]), static_cast<int>(largest[i]));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
