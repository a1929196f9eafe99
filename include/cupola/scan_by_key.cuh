#pragma once

// The scans of <cupola/scan_by_key.hpp> on a stream, in the forms that <cupola/reduce_by_key.cuh>
// describes.

#include <cupola/detail/gpu/run_scan.cuh>
#include <cupola/scan_by_key.hpp>

#include <cstddef>
#include <functional>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {

namespace detail {
template <class Where>
inline constexpr bool has_gpu_overloads<family::scan_by_key, Where, false> = true;
}  // namespace detail

/// Returns the end of the output.
template <class Accumulator = void, class Keys, class Values, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
ValuesOut inclusive_scan_by_key(stream_ref on, memory_source memory, Keys keys_first,
                                Keys keys_last, Values values_first, ValuesOut values_out,
                                Equal equal = {}, Op op = {}) {
  const char* const name = "inclusive_scan_by_key";
  const auto job = detail::make_run_scan<Accumulator, detail::on_device>(
      name, keys_first, keys_last, values_first, values_out, detail::no_init{}, equal, op);
  detail::gpu::enqueue_and_wait<false>(name, on, memory, job);
  return detail::advanced(values_out, job.groups.size);
}

template <class Accumulator = void, class Keys, class Values, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
ValuesOut inclusive_scan_by_key(stream_ref on, Keys keys_first, Keys keys_last, Values values_first,
                                ValuesOut values_out, Equal equal = {}, Op op = {}) {
  return cupola::inclusive_scan_by_key<Accumulator>(on, memory_source(), keys_first, keys_last,
                                                    values_first, values_out, equal, op);
}

template <class Accumulator = void, class Keys, class Values, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
void inclusive_scan_by_key_async(stream_ref on, memory_source memory, Keys keys_first,
                                 Keys keys_last, Values values_first, ValuesOut values_out,
                                 Equal equal = {}, Op op = {}) {
  const char* const name = "inclusive_scan_by_key_async";
  detail::gpu::enqueue(
      name, on, memory,
      detail::make_run_scan<Accumulator, detail::on_device>(
          name, keys_first, keys_last, values_first, values_out, detail::no_init{}, equal, op),
      detail::gpu::no_count{});
}

template <class Accumulator = void, class Keys, class Values, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
void inclusive_scan_by_key_async(stream_ref on, Keys keys_first, Keys keys_last,
                                 Values values_first, ValuesOut values_out, Equal equal = {},
                                 Op op = {}) {
  cupola::inclusive_scan_by_key_async<Accumulator>(on, memory_source(), keys_first, keys_last,
                                                   values_first, values_out, equal, op);
}

template <class Accumulator = void, class Keys, class Values, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
[[nodiscard]] std::size_t inclusive_scan_by_key_scratch_size(Keys keys_first, Keys keys_last,
                                                             Values values_first,
                                                             ValuesOut values_out, Equal equal = {},
                                                             Op op = {}) {
  return detail::gpu::scratch_size(detail::make_run_scan<Accumulator, detail::on_sizes>(
      "inclusive_scan_by_key", keys_first, keys_last, values_first, values_out, detail::no_init{},
      equal, op));
}

/// Returns the end of the output.
template <class Accumulator = void, class Keys, class Values, class ValuesOut, class Init,
          class Equal = std::equal_to<>, class Op = std::plus<>>
ValuesOut exclusive_scan_by_key(stream_ref on, memory_source memory, Keys keys_first,
                                Keys keys_last, Values values_first, ValuesOut values_out,
                                Init init, Equal equal = {}, Op op = {}) {
  const char* const name = "exclusive_scan_by_key";
  const auto job = detail::make_run_scan<Accumulator, detail::on_device>(
      name, keys_first, keys_last, values_first, values_out, init, equal, op);
  detail::gpu::enqueue_and_wait<false>(name, on, memory, job);
  return detail::advanced(values_out, job.groups.size);
}

template <class Accumulator = void, class Keys, class Values, class ValuesOut, class Init,
          class Equal = std::equal_to<>, class Op = std::plus<>>
ValuesOut exclusive_scan_by_key(stream_ref on, Keys keys_first, Keys keys_last, Values values_first,
                                ValuesOut values_out, Init init, Equal equal = {}, Op op = {}) {
  return cupola::exclusive_scan_by_key<Accumulator>(on, memory_source(), keys_first, keys_last,
                                                    values_first, values_out, init, equal, op);
}

template <class Accumulator = void, class Keys, class Values, class ValuesOut, class Init,
          class Equal = std::equal_to<>, class Op = std::plus<>>
void exclusive_scan_by_key_async(stream_ref on, memory_source memory, Keys keys_first,
                                 Keys keys_last, Values values_first, ValuesOut values_out,
                                 Init init, Equal equal = {}, Op op = {}) {
  const char* const name = "exclusive_scan_by_key_async";
  detail::gpu::enqueue(name, on, memory,
                       detail::make_run_scan<Accumulator, detail::on_device>(
                           name, keys_first, keys_last, values_first, values_out, init, equal, op),
                       detail::gpu::no_count{});
}

template <class Accumulator = void, class Keys, class Values, class ValuesOut, class Init,
          class Equal = std::equal_to<>, class Op = std::plus<>>
void exclusive_scan_by_key_async(stream_ref on, Keys keys_first, Keys keys_last,
                                 Values values_first, ValuesOut values_out, Init init,
                                 Equal equal = {}, Op op = {}) {
  cupola::exclusive_scan_by_key_async<Accumulator>(on, memory_source(), keys_first, keys_last,
                                                   values_first, values_out, init, equal, op);
}

template <class Accumulator = void, class Keys, class Values, class ValuesOut, class Init,
          class Equal = std::equal_to<>, class Op = std::plus<>>
[[nodiscard]] std::size_t exclusive_scan_by_key_scratch_size(Keys keys_first, Keys keys_last,
                                                             Values values_first,
                                                             ValuesOut values_out, Init init,
                                                             Equal equal = {}, Op op = {}) {
  return detail::gpu::scratch_size(detail::make_run_scan<Accumulator, detail::on_sizes>(
      "exclusive_scan_by_key", keys_first, keys_last, values_first, values_out, init, equal, op));
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
