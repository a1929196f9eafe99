#pragma once

// segmented_reduce of <cupola/segmented_reduce.hpp> on a stream, in the forms that
// <cupola/reduce_by_key.cuh> describes.

#include <cupola/detail/gpu/segment_reduction.cuh>
#include <cupola/segmented_reduce.hpp>

#include <cstddef>
#include <functional>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {

namespace detail {
template <class Where>
inline constexpr bool has_gpu_overloads<family::segmented_reduce, Where, false> = true;
}  // namespace detail

/// Returns the end of the output. Throws `std::invalid_argument` if the offsets go down or leave
/// the values.
template <class Accumulator = void, class Offsets, class Values, class ValuesOut, class Init,
          class Op = std::plus<>>
ValuesOut segmented_reduce(stream_ref on, memory_source memory, Offsets offsets_first,
                           Offsets offsets_last, Values values_first, Values values_last,
                           ValuesOut values_out, Init init, Op op = {}) {
  const char* const name = "segmented_reduce";
  const auto job = detail::make_segment_reduction<Accumulator, detail::on_device>(
      name, offsets_first, offsets_last, values_first, values_last, values_out, init, op);
  if (detail::gpu::enqueue_and_wait(name, on, memory, job) != 0) detail::refuse_offsets();
  return detail::advanced(values_out, job.groups.count);
}

template <class Accumulator = void, class Offsets, class Values, class ValuesOut, class Init,
          class Op = std::plus<>>
ValuesOut segmented_reduce(stream_ref on, Offsets offsets_first, Offsets offsets_last,
                           Values values_first, Values values_last, ValuesOut values_out, Init init,
                           Op op = {}) {
  return cupola::segmented_reduce<Accumulator>(on, memory_source(), offsets_first, offsets_last,
                                               values_first, values_last, values_out, init, op);
}

/// If there is a `count_out`, it gets the number of offsets that go down or leave the values.
/// Unless that is 0, the results mean nothing.
template <class Accumulator = void, class Offsets, class Values, class ValuesOut, class Init,
          class Op = std::plus<>, class CountOut = detail::gpu::no_count>
void segmented_reduce_async(stream_ref on, memory_source memory, Offsets offsets_first,
                            Offsets offsets_last, Values values_first, Values values_last,
                            ValuesOut values_out, Init init, Op op = {}, CountOut count_out = {}) {
  const char* const name = "segmented_reduce_async";
  const auto count = detail::gpu::checked_count_out(
      name, count_out, detail::checked_size(name, "offsets", offsets_first, offsets_last));
  detail::gpu::enqueue(name, on, memory,
                       detail::make_segment_reduction<Accumulator, detail::on_device>(
                           name, offsets_first, offsets_last, values_first, values_last, values_out,
                           init, op, detail::extent::of("count_out", count, 1)),
                       count);
}

template <class Accumulator = void, class Offsets, class Values, class ValuesOut, class Init,
          class Op = std::plus<>, class CountOut = detail::gpu::no_count>
void segmented_reduce_async(stream_ref on, Offsets offsets_first, Offsets offsets_last,
                            Values values_first, Values values_last, ValuesOut values_out,
                            Init init, Op op = {}, CountOut count_out = {}) {
  cupola::segmented_reduce_async<Accumulator>(on, memory_source(), offsets_first, offsets_last,
                                              values_first, values_last, values_out, init, op,
                                              count_out);
}

template <class Accumulator = void, class Offsets, class Values, class ValuesOut, class Init,
          class Op = std::plus<>>
[[nodiscard]] std::size_t segmented_reduce_scratch_size(Offsets offsets_first, Offsets offsets_last,
                                                        Values values_first, Values values_last,
                                                        ValuesOut values_out, Init init,
                                                        Op op = {}) {
  return detail::gpu::scratch_size(detail::make_segment_reduction<Accumulator, detail::on_sizes>(
      "segmented_reduce", offsets_first, offsets_last, values_first, values_last, values_out, init,
      op));
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
