#pragma once

// reduce_by_index and histogram of <cupola/reduce_by_index.hpp> on a stream, in the forms that
// <cupola/reduce_by_key.cuh> describes.

#include <cupola/detail/gpu/index/index_reduction.cuh>
#include <cupola/reduce_by_index.hpp>

#include <cstddef>
#include <functional>
#include <type_traits>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {

namespace detail {

template <class Where>
inline constexpr bool has_gpu_overloads<family::reduce_by_index, Where, false> = true;

/// Each of the three options may be left out. This fills in the defaults, and calls `use(bins,
/// init, count_out)`.
template <class Use, class Bins = no_bins, class Init = no_init, class CountOut = gpu::no_count>
void with_histogram_options(Use use, Bins bins = {}, Init init = {}, CountOut count_out = {}) {
  if constexpr (!is_even_bins<Bins> && !std::is_same_v<Bins, no_bins>) {
    static_assert(!gpu::is_wanted<CountOut>,
                  "cupola::histogram: even_bins goes first, then from_output");
    if constexpr (std::is_same_v<Init, no_init>) {
      detail::with_histogram_options(use, no_bins{}, bins);
    } else {
      detail::with_histogram_options(use, no_bins{}, bins, init);
    }
  } else if constexpr (!std::is_same_v<Init, from_output_t> && !std::is_same_v<Init, no_init>) {
    static_assert(!gpu::is_wanted<CountOut>, "cupola::histogram_async: count_out goes last");
    use(bins, no_init{}, init);
  } else {
    use(bins, init, count_out);
  }
}

}  // namespace detail

/// Returns how many items were left out.
template <class Accumulator = void, class Indices, class Values, class Out, class Init,
          class Op = std::plus<>>
std::size_t reduce_by_index(stream_ref on, memory_source memory, Indices indices_first,
                            Indices indices_last, Values values_first, Out out_first, Out out_last,
                            Init init, Op op = {}) {
  const char* const name = "reduce_by_index";
  return detail::gpu::enqueue_and_wait(
      name, on, memory,
      detail::make_index_reduction<Accumulator, detail::on_device>(
          name, indices_first, indices_last, values_first, out_first, out_last, init, op));
}

template <class Accumulator = void, class Indices, class Values, class Out, class Init,
          class Op = std::plus<>>
std::size_t reduce_by_index(stream_ref on, Indices indices_first, Indices indices_last,
                            Values values_first, Out out_first, Out out_last, Init init,
                            Op op = {}) {
  return cupola::reduce_by_index<Accumulator>(on, memory_source(), indices_first, indices_last,
                                              values_first, out_first, out_last, init, op);
}

/// If there is a `count_out`, it gets the number of items that were left out.
template <class Accumulator = void, class Indices, class Values, class Out, class Init,
          class Op = std::plus<>, class CountOut = detail::gpu::no_count>
void reduce_by_index_async(stream_ref on, memory_source memory, Indices indices_first,
                           Indices indices_last, Values values_first, Out out_first, Out out_last,
                           Init init, Op op = {}, CountOut count_out = {}) {
  const char* const name = "reduce_by_index_async";
  const auto count = detail::gpu::checked_count_out(
      name, count_out, detail::checked_size(name, "indices", indices_first, indices_last));
  detail::gpu::enqueue(name, on, memory,
                       detail::make_index_reduction<Accumulator, detail::on_device>(
                           name, indices_first, indices_last, values_first, out_first, out_last,
                           init, op, detail::extent::of("count_out", count, 1)),
                       count);
}

template <class Accumulator = void, class Indices, class Values, class Out, class Init,
          class Op = std::plus<>, class CountOut = detail::gpu::no_count>
void reduce_by_index_async(stream_ref on, Indices indices_first, Indices indices_last,
                           Values values_first, Out out_first, Out out_last, Init init, Op op = {},
                           CountOut count_out = {}) {
  cupola::reduce_by_index_async<Accumulator>(on, memory_source(), indices_first, indices_last,
                                             values_first, out_first, out_last, init, op,
                                             count_out);
}

template <class Accumulator = void, class Indices, class Values, class Out, class Init,
          class Op = std::plus<>>
[[nodiscard]] std::size_t reduce_by_index_scratch_size(Indices indices_first, Indices indices_last,
                                                       Values values_first, Out out_first,
                                                       Out out_last, Init init, Op op = {}) {
  return detail::gpu::scratch_size(detail::make_index_reduction<Accumulator, detail::on_sizes>(
      "reduce_by_index", indices_first, indices_last, values_first, out_first, out_last, init, op));
}

/// Returns how many samples were in no bin.
template <class Samples, class Counts, class Bins = detail::no_bins, class Init = detail::no_init>
std::size_t histogram(stream_ref on, memory_source memory, Samples samples_first,
                      Samples samples_last, Counts counts_first, Counts counts_last, Bins bins = {},
                      Init init = {}) {
  const char* const name = "histogram";
  return detail::gpu::enqueue_and_wait(
      name, on, memory,
      detail::make_histogram<detail::on_device>(name, samples_first, samples_last, counts_first,
                                                counts_last, bins, init));
}

template <class Samples, class Counts, class Bins = detail::no_bins, class Init = detail::no_init>
std::size_t histogram(stream_ref on, Samples samples_first, Samples samples_last,
                      Counts counts_first, Counts counts_last, Bins bins = {}, Init init = {}) {
  return cupola::histogram(on, memory_source(), samples_first, samples_last, counts_first,
                           counts_last, bins, init);
}

/// The `options` are any of `even_bins(low, high)`, `from_output` and a `count_out` for the number
/// of samples that were in no bin, in that order.
template <class Samples, class Counts, class... Options>
void histogram_async(stream_ref on, memory_source memory, Samples samples_first,
                     Samples samples_last, Counts counts_first, Counts counts_last,
                     Options... options) {
  const char* const name = "histogram_async";
  const auto enqueue = [&](auto bins, auto init, auto count_out) {
    const auto count = detail::gpu::checked_count_out(
        name, count_out, detail::checked_size(name, "samples", samples_first, samples_last));
    detail::gpu::enqueue(name, on, memory,
                         detail::make_histogram<detail::on_device>(
                             name, samples_first, samples_last, counts_first, counts_last, bins,
                             init, detail::extent::of("count_out", count, 1)),
                         count);
  };
  detail::with_histogram_options(enqueue, options...);
}

template <class Samples, class Counts, class... Options>
void histogram_async(stream_ref on, Samples samples_first, Samples samples_last,
                     Counts counts_first, Counts counts_last, Options... options) {
  cupola::histogram_async(on, memory_source(), samples_first, samples_last, counts_first,
                          counts_last, options...);
}

template <class Samples, class Counts, class Bins = detail::no_bins, class Init = detail::no_init>
[[nodiscard]] std::size_t histogram_scratch_size(Samples samples_first, Samples samples_last,
                                                 Counts counts_first, Counts counts_last,
                                                 Bins bins = {}, Init init = {}) {
  return detail::gpu::scratch_size(detail::make_histogram<detail::on_sizes>(
      "histogram", samples_first, samples_last, counts_first, counts_last, bins, init));
}

}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
