#pragma once

// reduce_by_key and run_length_encode on a stream, under the contract in
// <cupola/reduce_by_key.hpp>. The iterators and function objects must work in kernels on the
// stream's device.
//
// Every algorithm on a stream has three forms. The plain name runs after the stream's earlier work,
// and blocks until it is done. `_async` only enqueues, and can be captured. Both take an optional
// `memory_source`, and `_scratch_size` gives the bytes that one needs for these arguments, or for
// the same with fewer items.

#include <cupola/detail/gpu/run_reduction.cuh>
#include <cupola/reduce_by_key.hpp>

#include <cstddef>
#include <functional>
#include <utility>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {

namespace detail {
template <class Where>
inline constexpr bool has_gpu_overloads<family::reduce_by_key, Where, false> = true;
}  // namespace detail

/// Returns the ends of the two outputs.
template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
std::pair<KeysOut, ValuesOut> reduce_by_key(stream_ref on, memory_source memory, Keys keys_first,
                                            Keys keys_last, Values values_first, KeysOut keys_out,
                                            ValuesOut values_out, Equal equal = {}, Op op = {}) {
  const char* const name = "reduce_by_key";
  const std::size_t runs = detail::gpu::enqueue_and_wait(
      name, on, memory,
      detail::make_run_reduction<Accumulator, detail::on_device>(
          name, keys_first, keys_last, values_first, keys_out, values_out, equal, op));
  return {detail::advanced(keys_out, runs), detail::advanced(values_out, runs)};
}

template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
std::pair<KeysOut, ValuesOut> reduce_by_key(stream_ref on, Keys keys_first, Keys keys_last,
                                            Values values_first, KeysOut keys_out,
                                            ValuesOut values_out, Equal equal = {}, Op op = {}) {
  return cupola::reduce_by_key<Accumulator>(on, memory_source(), keys_first, keys_last,
                                            values_first, keys_out, values_out, equal, op);
}

/// The number of runs goes to `*count_out`, an integer that can hold the number of items.
template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class CountOut, class Equal = std::equal_to<>, class Op = std::plus<>>
void reduce_by_key_async(stream_ref on, memory_source memory, Keys keys_first, Keys keys_last,
                         Values values_first, KeysOut keys_out, ValuesOut values_out,
                         CountOut count_out, Equal equal = {}, Op op = {}) {
  const char* const name = "reduce_by_key_async";
  const auto count = detail::gpu::checked_count_out(
      name, count_out, detail::checked_size(name, "keys", keys_first, keys_last));
  detail::gpu::enqueue(name, on, memory,
                       detail::make_run_reduction<Accumulator, detail::on_device>(
                           name, keys_first, keys_last, values_first, keys_out, values_out, equal,
                           op, detail::extent::of("count_out", count, 1)),
                       count);
}

template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class CountOut, class Equal = std::equal_to<>, class Op = std::plus<>>
void reduce_by_key_async(stream_ref on, Keys keys_first, Keys keys_last, Values values_first,
                         KeysOut keys_out, ValuesOut values_out, CountOut count_out,
                         Equal equal = {}, Op op = {}) {
  cupola::reduce_by_key_async<Accumulator>(on, memory_source(), keys_first, keys_last, values_first,
                                           keys_out, values_out, count_out, equal, op);
}

template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
[[nodiscard]] std::size_t reduce_by_key_scratch_size(Keys keys_first, Keys keys_last,
                                                     Values values_first, KeysOut keys_out,
                                                     ValuesOut values_out, Equal equal = {},
                                                     Op op = {}) {
  return detail::gpu::scratch_size(detail::make_run_reduction<Accumulator, detail::on_sizes>(
      "reduce_by_key", keys_first, keys_last, values_first, keys_out, values_out, equal, op));
}

/// Returns the ends of the two outputs.
template <class Keys, class KeysOut, class CountsOut, class Equal = std::equal_to<>>
std::pair<KeysOut, CountsOut> run_length_encode(stream_ref on, memory_source memory,
                                                Keys keys_first, Keys keys_last, KeysOut keys_out,
                                                CountsOut counts_out, Equal equal = {}) {
  const char* const name = "run_length_encode";
  const std::size_t runs = detail::gpu::enqueue_and_wait(
      name, on, memory,
      detail::make_run_reduction<void, detail::on_device>(
          name, keys_first, keys_last, detail::ones{}, keys_out, counts_out, equal, std::plus<>{}));
  return {detail::advanced(keys_out, runs), detail::advanced(counts_out, runs)};
}

template <class Keys, class KeysOut, class CountsOut, class Equal = std::equal_to<>>
std::pair<KeysOut, CountsOut> run_length_encode(stream_ref on, Keys keys_first, Keys keys_last,
                                                KeysOut keys_out, CountsOut counts_out,
                                                Equal equal = {}) {
  return cupola::run_length_encode(on, memory_source(), keys_first, keys_last, keys_out, counts_out,
                                   equal);
}

/// The number of runs goes to `*count_out`, an integer that can hold the number of items.
template <class Keys, class KeysOut, class CountsOut, class CountOut, class Equal = std::equal_to<>>
void run_length_encode_async(stream_ref on, memory_source memory, Keys keys_first, Keys keys_last,
                             KeysOut keys_out, CountsOut counts_out, CountOut count_out,
                             Equal equal = {}) {
  const char* const name = "run_length_encode_async";
  const auto count = detail::gpu::checked_count_out(
      name, count_out, detail::checked_size(name, "keys", keys_first, keys_last));
  detail::gpu::enqueue(name, on, memory,
                       detail::make_run_reduction<void, detail::on_device>(
                           name, keys_first, keys_last, detail::ones{}, keys_out, counts_out, equal,
                           std::plus<>{}, detail::extent::of("count_out", count, 1)),
                       count);
}

template <class Keys, class KeysOut, class CountsOut, class CountOut, class Equal = std::equal_to<>>
void run_length_encode_async(stream_ref on, Keys keys_first, Keys keys_last, KeysOut keys_out,
                             CountsOut counts_out, CountOut count_out, Equal equal = {}) {
  cupola::run_length_encode_async(on, memory_source(), keys_first, keys_last, keys_out, counts_out,
                                  count_out, equal);
}

template <class Keys, class KeysOut, class CountsOut, class Equal = std::equal_to<>>
[[nodiscard]] std::size_t run_length_encode_scratch_size(Keys keys_first, Keys keys_last,
                                                         KeysOut keys_out, CountsOut counts_out,
                                                         Equal equal = {}) {
  return detail::gpu::scratch_size(detail::make_run_reduction<void, detail::on_sizes>(
      "run_length_encode", keys_first, keys_last, detail::ones{}, keys_out, counts_out, equal,
      std::plus<>{}));
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
