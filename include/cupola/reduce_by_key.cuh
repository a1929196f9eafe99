#pragma once

// reduce_by_key on a stream, under the contract in <cupola/reduce_by_key.hpp>. The iterators and
// function objects must work in kernels on the stream's device.

#include <cupola/detail/by_key/gpu.cuh>
#include <cupola/detail/by_key/gpu_arguments.cuh>
#include <cupola/reduce_by_key.hpp>
#include <cupola/stream.hpp>

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Device memory that a call may use until its work is done. Its address and content may be any.
struct scratch {
  void* data;
  std::size_t size;
};

namespace detail::by_key {

/// What the two asynchronous forms share. `lent` may be null.
template <class Named, class Sum, class Keys, class CountOut, class... Rest>
void reduce_async(stream_ref on, const scratch* lent, CountOut count_out, Keys keys_first,
                  Keys keys_last, Rest... rest) {
  auto* const count = unwrap_for_gpu(count_out);
  static_assert(std::is_integral_v<std::remove_pointer_t<decltype(count)>>,
                "cupola::reduce_by_key_async: count_out must point to an integer");
  const std::size_t size = checked_size(keys_first, keys_last);
  if (count == nullptr) {
    throw std::invalid_argument("cupola::reduce_by_key_async: count_out is null");
  }
  const context_guard there(context_of(on));
  if (size == 0) return launch(no_runs<std::remove_pointer_t<decltype(count)>>, 1, 1, on, count);

  auto all = checked_for_gpu<Named>(size, keys_first, rest...);
  all.check_output("count_out", count);
  if (lent == nullptr) return enqueue<Sum>(on, all, count);
  const std::size_t needed = plan<Sum, decltype(all)>(size).scratch_size();
  if (const std::size_t given = lent->data != nullptr ? lent->size : 0; given < needed) {
    throw std::invalid_argument("cupola::reduce_by_key_async: " + std::to_string(given) +
                                " bytes of scratch, where " + std::to_string(needed) +
                                " are needed");
  }
  enqueue_with<Sum>(lent->data, on, all, count);
}

}  // namespace detail::by_key

/// Runs after the stream's earlier work, and blocks until it is done. Returns the ends of the two
/// outputs. It cannot be captured.
template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
std::pair<KeysOut, ValuesOut> reduce_by_key(stream_ref on, Keys keys_first, Keys keys_last,
                                            Values values_first, KeysOut keys_out,
                                            ValuesOut values_out, Equal equal = {}, Op op = {}) {
  namespace by_key = detail::by_key;
  const std::size_t size = by_key::checked_size(keys_first, keys_last);
  const detail::context_guard there(detail::context_of(on));
  if (detail::is_capturing(on)) {
    throw cuda_error(cudaErrorStreamCaptureUnsupported, "cupola::reduce_by_key",
                     "it blocks; capture reduce_by_key_async instead");
  }
  if (size == 0) {
    on.wait();
    return {keys_out, values_out};
  }
  const std::size_t runs =
      by_key::reduce_and_wait<by_key::gpu_sum_t<Accumulator, Op, Values, ValuesOut>>(
          on, by_key::checked_for_gpu<Accumulator>(size, keys_first, values_first, keys_out,
                                                   values_out, equal, op));
  return by_key::ends(keys_out, values_out, runs);
}

/// Only enqueues, and can be captured. The number of runs goes to `*count_out`, an integer that the
/// device can write. A capture may add memory nodes, which keep a graph from being cloned, nested
/// or instantiated twice at once; the next form adds none.
template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class CountOut, class Equal = std::equal_to<>, class Op = std::plus<>,
          std::enable_if_t<!std::is_same_v<Keys, scratch>, int> = 0>
void reduce_by_key_async(stream_ref on, Keys keys_first, Keys keys_last, Values values_first,
                         KeysOut keys_out, ValuesOut values_out, CountOut count_out,
                         Equal equal = {}, Op op = {}) {
  detail::by_key::reduce_async<Accumulator,
                               detail::by_key::gpu_sum_t<Accumulator, Op, Values, ValuesOut>>(
      on, nullptr, count_out, keys_first, keys_last, values_first, keys_out, values_out, equal, op);
}

/// The same in the caller's scratch memory, so that it allocates nothing. Throws
/// `std::invalid_argument` if that is less than `reduce_by_key_scratch_size` asks for.
template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class CountOut, class Equal = std::equal_to<>, class Op = std::plus<>>
void reduce_by_key_async(stream_ref on, scratch memory, Keys keys_first, Keys keys_last,
                         Values values_first, KeysOut keys_out, ValuesOut values_out,
                         CountOut count_out, Equal equal = {}, Op op = {}) {
  detail::by_key::reduce_async<Accumulator,
                               detail::by_key::gpu_sum_t<Accumulator, Op, Values, ValuesOut>>(
      on, &memory, count_out, keys_first, keys_last, values_first, keys_out, values_out, equal, op);
}

/// The bytes of scratch for a call with these arguments, and for any with the same types and fewer
/// items. It is 1 MiB at most, and makes no CUDA call.
template <class Accumulator = void, class Keys, class Values, class KeysOut, class ValuesOut,
          class Equal = std::equal_to<>, class Op = std::plus<>>
std::size_t reduce_by_key_scratch_size(Keys keys_first, Keys keys_last, Values /*values_first*/,
                                       KeysOut /*keys_out*/, ValuesOut /*values_out*/,
                                       Equal /*equal*/ = {}, Op /*op*/ = {}) {
  namespace by_key = detail::by_key;
  using arguments = by_key::arguments<Keys, Values, KeysOut, ValuesOut, Equal, Op>;
  using sum = by_key::gpu_sum_t<Accumulator, Op, Values, ValuesOut>;
  const std::size_t size = by_key::checked_size(keys_first, keys_last);
  return size == 0 ? 0 : by_key::plan<sum, arguments>(size).scratch_size();
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
