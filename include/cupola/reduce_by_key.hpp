#pragma once

#include <cupola/accumulator.hpp>
#include <cupola/detail/by_key/arguments.hpp>
#include <cupola/detail/by_key/cpu.hpp>

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Runs on the calling thread.
struct seq_t {
  template <class Sum, class Arguments>
  static std::size_t reduce(const Arguments& all) {
    return detail::by_key::reduce_in_sequence<Sum>(all);
  }
};
inline constexpr seq_t seq{};

struct par_t;  // in <cupola/reduce_by_key_tbb.hpp>

/// For each run of neighbouring keys for which `equal` holds, writes its first key and its values
/// joined by `op`. `where` is `seq` or `par`. Returns the ends of the two outputs.
///
/// `op` need only be associative: operands keep their order, and it sees only real values of one
/// run. Partial sums have type `Accumulator`, or by default `accumulator_t` of the values' type,
/// widened to that of a larger numeric output. The same input always gives the same bits. Outputs
/// need room for the runs only, and are never read.
///
/// Throws `std::invalid_argument` if the range is reversed or an output starts inside an input.
template <class Accumulator = void, class Where, class Keys, class Values, class KeysOut,
          class ValuesOut, class Equal = std::equal_to<>, class Op = std::plus<>,
          std::enable_if_t<std::is_same_v<Where, seq_t> || std::is_same_v<Where, par_t>, int> = 0>
std::pair<KeysOut, ValuesOut> reduce_by_key(Where /*where*/, Keys keys_first, Keys keys_last,
                                            Values values_first, KeysOut keys_out,
                                            ValuesOut values_out, Equal equal = {}, Op op = {}) {
  namespace by_key = detail::by_key;
  const std::size_t size = by_key::checked_size(keys_first, keys_last);
  if (size == 0) return {keys_out, values_out};
  const auto all = by_key::checked(size, by_key::unwrap(keys_first), by_key::unwrap(values_first),
                                   by_key::unwrap(keys_out), by_key::unwrap(values_out), equal, op);
  const std::size_t runs =
      Where::template reduce<by_key::sum_t<Accumulator, Op, Values, ValuesOut>>(all);
  return by_key::ends(keys_out, values_out, runs);
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
