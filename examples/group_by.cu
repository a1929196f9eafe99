// SELECT shop, SUM(items), MAX(items), MIN(price), MAX(price) FROM sales GROUP BY shop, in one pass
// over Thrust's vectors.

#include <cupola/reduce_by_key.cuh>

#include <thrust/device_vector.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/sort.h>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <vector>

template <class T>
thrust::device_vector<T> upload(const std::vector<T>& column) {
  return {column.begin(), column.end()};
}

int main() try {
  auto shops = upload<int>({7, 3, 7, 9, 3, 7});
  auto items = upload<std::uint8_t>({200, 10, 150, 1, 20, 250});
  auto prices = upload<float>({1.5F, 4, 0.5F, 9, 3, 2});
  thrust::sort_by_key(shops.begin(), shops.end(),
                      thrust::make_zip_iterator(items.begin(), prices.begin()));

  // Each column has an accumulator that suits its output, so shop 7's total does not wrap at 256.
  thrust::device_vector<int> groups(shops.size());
  thrust::device_vector<long> totals(shops.size());
  thrust::device_vector<std::uint8_t> most(shops.size());
  thrust::device_vector<float> lows(shops.size());
  thrust::device_vector<float> highs(shops.size());
  const auto ends = cupola::reduce_by_key(
      cudaStreamLegacy, shops.begin(), shops.end(),
      cupola::columns(items.begin(), items.begin(), prices.begin(), prices.begin()), groups.begin(),
      cupola::columns(totals.begin(), most.begin(), lows.begin(), highs.begin()), {},
      cupola::columns(std::plus<>{}, cupola::maximum{}, cupola::minimum{}, cupola::maximum{}));
  groups.erase(ends.first, groups.end());

  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::printf("shop %d: %ld items, at most %d at once, priced %g to %g\n",
                static_cast<int>(groups[i]), static_cast<long>(totals[i]),
                static_cast<std::uint8_t>(most[i]),
                static_cast<double>(static_cast<float>(lows[i])),
                static_cast<double>(static_cast<float>(highs[i])));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
