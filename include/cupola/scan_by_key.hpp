#pragma once

// Running sums within runs of equal neighbouring keys, on the CPU, under the contract in
// <cupola/reduce_by_key.hpp>. The output may be the values themselves.

#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/common/where.hpp>
#include <cupola/detail/cpu/run_scan.hpp>
#include <cupola/operators.hpp>

#include <functional>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Writes, for each item, the values of its run up to and including its own, joined by `op`.
/// Returns the end of the output.
template <class Accumulator = void, class Where, class Keys, class Values, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>,
          detail::unless_for_gpu<detail::family::scan_by_key, Where> = 0>
ValuesOut inclusive_scan_by_key(const Where& where, Keys keys_first, Keys keys_last,
                                Values values_first, ValuesOut values_out, Equal equal = {},
                                Op op = {}) {
  const auto job = detail::make_run_scan<Accumulator, detail::on_host>(
      "inclusive_scan_by_key", keys_first, keys_last, values_first, values_out, detail::no_init{},
      equal, op);
  detail::cpu::run(detail::cpu_of(where), job);
  return detail::advanced(values_out, job.groups.size);
}

/// Writes, for each item, `init` joined with the values of its run before its own.
template <class Accumulator = void, class Where, class Keys, class Values, class ValuesOut,
          class Init, class Equal = std::equal_to<>, class Op = std::plus<>,
          detail::unless_for_gpu<detail::family::scan_by_key, Where> = 0>
ValuesOut exclusive_scan_by_key(const Where& where, Keys keys_first, Keys keys_last,
                                Values values_first, ValuesOut values_out, Init init,
                                Equal equal = {}, Op op = {}) {
  const auto job = detail::make_run_scan<Accumulator, detail::on_host>(
      "exclusive_scan_by_key", keys_first, keys_last, values_first, values_out, init, equal, op);
  detail::cpu::run(detail::cpu_of(where), job);
  return detail::advanced(values_out, job.groups.size);
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
