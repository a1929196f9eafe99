#pragma once

// A call's arguments, checked and in the form that the back ends take. A job has three parts: where
// its groups begin, its columns, and what else it writes.

#include <cupola/detail/common/checks.hpp>
#include <cupola/detail/common/column.hpp>

#include <cstddef>
#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

/// Groups that are runs of equal neighbouring keys.
template <class Keys, class Equal>
struct key_runs {
  using key_type = value_t<Keys>;
  using keys_type = Keys;
  using equal_type = Equal;

  std::size_t size;
  Keys keys;
  Equal equal;
};

/// Groups that lie between `count + 1` offsets, which should rise from 0 or more to `items` or
/// less.
template <class Offsets>
struct segments {
  std::size_t count;
  std::size_t items;
  Offsets offsets;
};

/// Writes each run's first key, and its result in each column.
template <class Runs, class Columns, class KeysOut>
struct run_reduction {
  Runs groups;
  Columns columns;
  KeysOut keys_out;
};

/// Writes each item's running sum in its run: before the item if the one column has an `init`, or
/// else after it.
template <class Runs, class Columns>
struct run_scan {
  Runs groups;
  Columns columns;
};

/// Writes each segment's result in each column.
template <class Segments, class Columns>
struct segment_reduction {
  Segments groups;
  Columns columns;
};

template <class Backend, class Keys, class Equal>
auto make_runs(const char* algorithm, const Keys& first, const Keys& last, Equal equal) {
  const auto keys = Backend::unwrap(first);
  using key = value_t<std::remove_const_t<decltype(keys)>>;
  const auto plain = detail::plain_equal<key>(equal);
  // A function for the device alone is checked in the kernel.
  using function = decltype(detail::plain_equal<key>(equal));
  if constexpr (!CUPOLA_IS_DEVICE_LAMBDA(Equal) && !is_equal_to<function>) {
    if constexpr (std::is_invocable_v<function&, const key&, const key&>) {
      detail::check_answer_of_equal<std::invoke_result_t<function&, const key&, const key&>>();
    }
  }
  return key_runs<decltype(Backend::unwrap(first)), decltype(Backend::adapt(plain))>{
      detail::checked_size(algorithm, "keys", first, last), keys, Backend::adapt(plain)};
}

template <class Named, class Backend, class Keys, class Values, class KeysOut, class ValuesOut,
          class Equal, class Op>
auto make_run_reduction(const char* algorithm, const Keys& keys_first, const Keys& keys_last,
                        const Values& values, const KeysOut& keys_out, const ValuesOut& values_out,
                        const Equal& equal, const Op& op, const extent& count_out = {}) {
  auto groups = detail::make_runs<Backend>(algorithm, keys_first, keys_last, equal);
  auto columns = detail::make_columns<Named, Backend>(algorithm, values, values_out, op, no_init{});
  auto first_keys = Backend::unwrap(keys_out);
  constexpr bool counts = std::is_same_v<Values, ones>;
  const char* const name = counts ? "counts_out" : "values_out";
  if constexpr (counts) detail::check_count_fits<ValuesOut>(algorithm, name, groups.size);
  const std::size_t results = groups.size != 0 ? 1 : 0;
  if (Backend::has_memory)
    detail::check_outputs(algorithm, extent::of("an input", groups.keys, groups.size), columns,
                          groups.size, name, results, extent::of("keys_out", first_keys, results),
                          count_out);
  return run_reduction<decltype(groups), decltype(columns), decltype(first_keys)>{groups, columns,
                                                                                  first_keys};
}

template <class Named, class Backend, class Keys, class Values, class ValuesOut, class Init,
          class Equal, class Op>
auto make_run_scan(const char* algorithm, const Keys& keys_first, const Keys& keys_last,
                   const Values& values, const ValuesOut& values_out, const Init& init,
                   const Equal& equal, const Op& op) {
  static_assert(columns_in<ValuesOut> == 0 && !is_rows<ValuesOut>,
                "cupola: a scan takes one plain column; call it once for each");
  static_assert(!std::is_same_v<Init, from_output_t>,
                "cupola: from_output is for the reductions; give a scan a value to start from");
  auto groups = detail::make_runs<Backend>(algorithm, keys_first, keys_last, equal);
  auto columns = detail::make_columns<Named, Backend>(algorithm, values, values_out, op, init);
  const extent in = extent::of_values(detail::get<0>(columns), groups.size);
  const extent out = extent::of_output("values_out", detail::get<0>(columns), groups.size);
  if (Backend::has_memory)
    detail::check_apart(algorithm, out, extent::of("the keys", groups.keys, groups.size));
  const bool in_place = out.first == in.first && out.size == in.size;
  if (Backend::has_memory && !in_place) detail::check_apart(algorithm, out, in);
  return run_scan<decltype(groups), decltype(columns)>{groups, columns};
}

template <class Named, class Backend, class Offsets, class Values, class ValuesOut, class Init,
          class Op>
auto make_segment_reduction(const char* algorithm, const Offsets& offsets_first,
                            const Offsets& offsets_last, const Values& values_first,
                            const Values& values_last, const ValuesOut& values_out,
                            const Init& init, const Op& op, const extent& count_out = {}) {
  static_assert(wraps<value_t<Offsets>> && sizeof(value_t<Offsets>) <= 8,
                "cupola::segmented_reduce: offsets must be integers of up to 64 bits");
  const std::size_t offsets =
      detail::checked_size(algorithm, "offsets", offsets_first, offsets_last);
  const segments<decltype(Backend::unwrap(offsets_first))> groups{
      offsets != 0 ? offsets - 1 : 0,
      detail::checked_size(algorithm, "values", values_first, values_last),
      Backend::unwrap(offsets_first)};
  auto columns =
      detail::make_columns<Named, Backend>(algorithm, values_first, values_out, op, init);
  if (Backend::has_memory)
    detail::check_outputs(algorithm, extent::of("an input", groups.offsets, offsets), columns,
                          groups.items, "values_out", groups.count, count_out);
  return segment_reduction<std::remove_const_t<decltype(groups)>, decltype(columns)>{groups,
                                                                                     columns};
}

[[noreturn]] inline void refuse_offsets() {
  detail::refuse("segmented_reduce", "the offsets go down, or leave the values");
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
