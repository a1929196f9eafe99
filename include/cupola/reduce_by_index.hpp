#pragma once

// Reductions and counts of unsorted items that each name their bin, on the CPU, under the contract
// in <cupola/reduce_by_key.hpp>.

#include <cupola/columns.hpp>
#include <cupola/detail/common/index_jobs.hpp>
#include <cupola/detail/common/where.hpp>
#include <cupola/detail/cpu/index_reduction.hpp>
#include <cupola/even_bins.hpp>
#include <cupola/operators.hpp>
#include <cupola/rows.hpp>

#include <cstddef>
#include <functional>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Writes to each `out[i]` the result of joining `init` with the values whose index is `i`, in the
/// order of the input. Returns how many items were left out, for an index outside the output.
///
/// A sum of `float` or narrower is off by at most 1e-5 times the sum of its terms' absolute values,
/// however many they are.
template <class Accumulator = void, class Where, class Indices, class Values, class Out, class Init,
          class Op = std::plus<>,
          detail::unless_for_gpu<detail::family::reduce_by_index, Where> = 0>
std::size_t reduce_by_index(const Where& where, Indices indices_first, Indices indices_last,
                            Values values_first, Out out_first, Out out_last, Init init,
                            Op op = {}) {
  return detail::cpu::run(detail::cpu_of(where),
                          detail::make_index_reduction<Accumulator, detail::on_host>(
                              "reduce_by_index", indices_first, indices_last, values_first,
                              out_first, out_last, init, op));
}

/// Counts the samples of each bin, up to the largest value of the counts' type. Returns how many
/// samples were in no bin.
///
/// The samples are bin numbers, with `char` and `std::byte` as unsigned, unless `even_bins(low,
/// high)` follows the counts. With `from_output` as the last argument, it adds to the counts.
template <class Where, class Samples, class Counts, class Bins = detail::no_bins,
          class Init = detail::no_init,
          detail::unless_for_gpu<detail::family::reduce_by_index, Where> = 0>
std::size_t histogram(const Where& where, Samples samples_first, Samples samples_last,
                      Counts counts_first, Counts counts_last, Bins bins = {}, Init init = {}) {
  return detail::cpu::run(detail::cpu_of(where), detail::make_histogram<detail::on_host>(
                                                     "histogram", samples_first, samples_last,
                                                     counts_first, counts_last, bins, init));
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
