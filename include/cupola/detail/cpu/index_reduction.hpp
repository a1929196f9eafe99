#pragma once

// reduce_by_index and histogram on the CPU.

#include <cupola/detail/common/index_jobs.hpp>
#include <cupola/detail/cpu/reduction.hpp>

#include <cstddef>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Where, class Groups, class Columns>
std::size_t run(Where /*where*/, index_reduction<Groups, Columns> job) {
  std::vector<carry<Columns>> table(job.groups.bins);
  std::size_t left_out = 0;
  for (std::size_t i = 0; i < job.groups.size; ++i) {
    const std::size_t bin = job.groups.binning(
        static_cast<typename Groups::index_type>(*detail::advanced(job.groups.indices, i)));
    if (bin >= table.size()) {
      ++left_out;
      continue;
    }
    detail::for_each_of([&](auto& column, auto& sum) { sum.add(column, range{i, i + 1}); },
                        job.columns, table[bin].sums);
  }
  for (std::size_t bin = 0; bin < table.size(); ++bin) table[bin].write(job.columns, bin);
  return left_out;
}

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
