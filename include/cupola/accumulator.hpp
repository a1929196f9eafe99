#pragma once

#include <cupola/version.hpp>

#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <class Op, class Init, class Input>
struct accumulator {
  static_assert(std::is_invocable_v<Op&, Init, Input>,
                "cupola::accumulator_t: the operator cannot be called on these types; make it take "
                "a partial sum and a value, by value or by const reference");
  // The fallback keeps that error from causing others.
  using result = std::conditional_t<std::is_invocable_v<Op&, Init, Input>,
                                    std::invoke_result<Op&, Init, Input>, std::decay<Init>>;
  using type = std::decay_t<typename result::type>;
};

}  // namespace detail

/// The type in which to keep the partial results of `op(init, input)`: what the call returns,
/// decayed. A `result_type` that the operator declares is ignored.
template <class Op, class Init, class Input = Init>
using accumulator_t = typename detail::accumulator<Op, Init, Input>::type;

}  // namespace CUPOLA_ABI
}  // namespace cupola
