#pragma once

// What every call on a stream does around its kernels.

#include <cupola/detail/common/checks.hpp>
#include <cupola/detail/gpu/on_device.cuh>
#include <cupola/detail/gpu/tiled_launch.cuh>
#include <cupola/memory.hpp>
#include <cupola/stream.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <type_traits>

CUPOLA_BEGIN_HIDDEN
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::gpu {
inline namespace CUPOLA_LINKAGE {

/// Each kind of job specializes this, with two functions:
///
///     static scratch_needs most_needs(job);              // for any input up to its size
///     static void enqueue(workspace&, job, count_out);   // of runs, or of bad offsets or indices
template <class Job>
struct algorithm;

/// An output iterator that discards the count, for calls that do not ask for it.
struct no_count {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = void;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = discard;

  CUPOLA_HOST_DEVICE discard operator*() const { return {}; }
  CUPOLA_HOST_DEVICE no_count operator+(difference_type /*count*/) const { return {}; }
};

template <class CountOut>
inline constexpr bool is_wanted = !std::is_same_v<CountOut, no_count>;

/// The place for an asynchronous call's count, which may be up to `most`.
template <class CountOut>
auto checked_count_out(const char* name, const CountOut& count_out, std::size_t most) {
  const auto out = on_device::unwrap(count_out);
  static_assert(!is_floating<value_t<CountOut>>, "cupola: count_out must point to an integer");
  if constexpr (std::is_pointer_v<decltype(on_device::unwrap(count_out))>) {
    if (out == nullptr) detail::refuse(name, "count_out is null");
  }
  detail::check_count_fits<CountOut>(name, "count_out", most);
  return out;
}

template <class CountOut>
struct write_zero {
  static constexpr int threads = 1;
  static constexpr int resident = 1;

  CountOut count_out;

  CUPOLA_DEVICE void operator()() const { detail::write(count_out, std::uint64_t{0}); }
};

/// Writes a count of zero, which is all that an empty job has to do.
template <class CountOut>
void enqueue_zero([[maybe_unused]] const workspace& memory,
                  [[maybe_unused]] const CountOut& count_out) {
  if constexpr (is_wanted<CountOut>)
    gpu::launch(memory, role::leader, write_zero<CountOut>{count_out}, 1);
}

template <class Job>
std::size_t scratch_size(const Job& job) {
  return algorithm<Job>::most_needs(job).size();
}

template <class Job, class CountOut>
void enqueue(const char* name, stream_ref on, const memory_source& source, const Job& job,
             const CountOut& count_out) {
  const context_guard there(detail::context_of(on));
  workspace memory(on, source);
  memory.check_bytes(name, [&] { return gpu::scratch_size(job); });
  algorithm<Job>::enqueue(memory, job, count_out);
}

/// Returns the job's count, if it has one.
template <bool Counts = true, class Job>
std::size_t enqueue_and_wait(const char* name, stream_ref on, const memory_source& source,
                             const Job& job) {
  const context_guard there(detail::context_of(on));
  if (detail::is_capturing(on)) {
    throw cuda_error(cudaErrorStreamCaptureUnsupported, std::string("cupola::") + name,
                     std::string("it blocks; capture ") + name + "_async instead");
  }
  workspace memory(on, source);
  memory.check_bytes(name, [&] { return gpu::scratch_size(job); });
  if constexpr (Counts) {
    algorithm<Job>::enqueue(memory, job, memory.word());
  } else {
    algorithm<Job>::enqueue(memory, job, no_count{});
  }
  memory.wait();
  return Counts ? *memory.word() : 0;
}

}  // namespace CUPOLA_LINKAGE
}  // namespace detail::gpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
CUPOLA_END_HIDDEN
