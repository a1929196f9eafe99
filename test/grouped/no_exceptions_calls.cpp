// This file is compiled with -fno-exceptions. See no_exceptions.cpp.

#include <cupola/reduce_by_index.hpp>
#include <cupola/reduce_by_key.hpp>
#include <cupola/scan_by_key.hpp>
#include <cupola/segmented_reduce.hpp>

#include <cstdio>
#include <string>

/// Runs each algorithm and prints a result of each, but for the `mistake` that is named.
int call_without_exceptions(const std::string& mistake) {
  const int keys[] = {7, 7, 8};
  const float values[] = {1, 2, 4};
  const int offsets[] = {0, mistake == "offsets" ? 4 : 3};
  int unique[2] = {};
  int lengths[2] = {};
  float sums[2] = {};
  float running[3] = {};
  float total = 0;
  cupola::reduce_by_key(cupola::seq, keys + (mistake == "range" ? 3 : 0), keys + 2, values, unique,
                        sums);
  cupola::run_length_encode(cupola::seq, keys, keys + 3, unique,
                            mistake == "overlap" ? unique : lengths);
  cupola::exclusive_scan_by_key(cupola::seq, keys, keys + 3, values, running,
                                mistake == "init" ? 1e300 : 5);
  const auto rows = cupola::rows(values, 1);
  cupola::segmented_reduce(cupola::seq, offsets, offsets + 2, rows, rows + 3,
                           cupola::rows(&total, 1), 0);
  int counts[2] = {};
  cupola::histogram(cupola::seq, values, values + 3, counts, counts + 2,
                    cupola::even_bins(0, mistake == "bins" ? 0 : 5));
  std::printf("%g %d %g %g %d\n", sums[0], lengths[0], running[1], total, counts[0]);
  return 0;
}
