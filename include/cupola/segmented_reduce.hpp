#pragma once

// Reductions of segments that offsets mark out, on the CPU, under the contract in
// <cupola/reduce_by_key.hpp>.

#include <cupola/columns.hpp>
#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/common/where.hpp>
#include <cupola/detail/cpu/segment_reduction.hpp>
#include <cupola/operators.hpp>
#include <cupola/rows.hpp>

#include <functional>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Writes, for each segment `[offsets[i], offsets[i + 1])` of the values, `init` joined with its
/// values. Returns the end of the output, which has one item fewer than the offsets.
///
/// Throws `std::invalid_argument` if the offsets go down or leave the values.
template <class Accumulator = void, class Where, class Offsets, class Values, class ValuesOut,
          class Init, class Op = std::plus<>,
          detail::unless_for_gpu<detail::family::segmented_reduce, Where> = 0>
ValuesOut segmented_reduce(const Where& where, Offsets offsets_first, Offsets offsets_last,
                           Values values_first, Values values_last, ValuesOut values_out, Init init,
                           Op op = {}) {
  const auto job = detail::make_segment_reduction<Accumulator, detail::on_host>(
      "segmented_reduce", offsets_first, offsets_last, values_first, values_last, values_out, init,
      op);
  if (!detail::cpu::run(detail::cpu_of(where), job)) detail::refuse_offsets();
  return detail::advanced(values_out, job.groups.count);
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
