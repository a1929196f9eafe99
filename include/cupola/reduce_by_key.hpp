#pragma once

// Reductions of runs of equal neighbouring keys, on the CPU. `where` is `seq` or `par`.
//
// In all of cupola's algorithms `op` need only be associative: operands keep their order, and it
// sees only real values of one group. Partial sums have type `Accumulator`, or by default one that
// suits the values and the output. The same input always gives the same bits.

#include <cupola/accumulator.hpp>
#include <cupola/columns.hpp>
#include <cupola/detail/common/jobs.hpp>
#include <cupola/detail/common/where.hpp>
#include <cupola/detail/cpu/run_reduction.hpp>
#include <cupola/operators.hpp>
#include <cupola/rows.hpp>

#include <cstddef>
#include <functional>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {

/// For each run of neighbouring keys for which `equal` holds, writes its first key and its values
/// joined by `op`. Returns the ends of the two outputs, which need room for the runs only.
template <class Accumulator = void, class Where, class Keys, class Values, class KeysOut,
          class ValuesOut, class Equal = std::equal_to<>, class Op = std::plus<>,
          detail::unless_for_gpu<detail::family::reduce_by_key, Where> = 0>
std::pair<KeysOut, ValuesOut> reduce_by_key(const Where& where, Keys keys_first, Keys keys_last,
                                            Values values_first, KeysOut keys_out,
                                            ValuesOut values_out, Equal equal = {}, Op op = {}) {
  const std::size_t runs = detail::cpu::run(
      detail::cpu_of(where),
      detail::make_run_reduction<Accumulator, detail::on_host>(
          "reduce_by_key", keys_first, keys_last, values_first, keys_out, values_out, equal, op));
  return {detail::advanced(keys_out, runs), detail::advanced(values_out, runs)};
}

/// Writes each run's first key and its length. Returns the ends of the two outputs.
template <class Where, class Keys, class KeysOut, class CountsOut, class Equal = std::equal_to<>,
          detail::unless_for_gpu<detail::family::reduce_by_key, Where> = 0>
std::pair<KeysOut, CountsOut> run_length_encode(const Where& where, Keys keys_first, Keys keys_last,
                                                KeysOut keys_out, CountsOut counts_out,
                                                Equal equal = {}) {
  const std::size_t runs = detail::cpu::run(
      detail::cpu_of(where), detail::make_run_reduction<void, detail::on_host>(
                                 "run_length_encode", keys_first, keys_last, detail::ones{},
                                 keys_out, counts_out, equal, std::plus<>{}));
  return {detail::advanced(keys_out, runs), detail::advanced(counts_out, runs)};
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
