#pragma once

// The work of the profiler, on the GPU and on the host, through the same calls.

#include <cupola/atomic_ref.hpp>
#include <cupola/event.hpp>
#include <cupola/reduce_by_key.cuh>

#include <cuda/atomic>
#include <thrust/device_vector.h>
#include <thrust/iterator/constant_iterator.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace profile {

constexpr std::size_t sequences = std::size_t{1} << 24;

/// A count is `256 * high + low`. The low bytes take a quarter of the space of 32-bit counters, so
/// they stay in the GPU's cache, and the high parts are seldom touched.
template <template <class, cuda::thread_scope> class AtomicRef = cupola::atomic_ref>
__host__ __device__ void count_sequence(const std::uint8_t* at, std::uint8_t* low,
                                        std::uint32_t* high) {
  constexpr auto scope = cuda::thread_scope_device;
  constexpr auto relaxed = cuda::memory_order_relaxed;
  const int sequence = at[0] << 16 | at[1] << 8 | at[2];
  if (AtomicRef<std::uint8_t, scope>(low[sequence]).fetch_add(1, relaxed) == 255) {
    AtomicRef<std::uint32_t, scope>(high[sequence]).fetch_add(1, relaxed);
  }
}

template <template <class, cuda::thread_scope> class AtomicRef>
__global__ void count_sequences(const std::uint8_t* bytes, std::size_t size, std::uint8_t* low,
                                std::uint32_t* high) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i + 2 < size) count_sequence<AtomicRef>(bytes + i, low, high);
}

struct counters {
  std::vector<std::uint8_t> low;
  std::vector<std::uint32_t> high;
};

struct runs {
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint32_t> lengths;
};

// Each engine takes a piece of the file: `count` all of it, `find_runs` from `first` on. Both
// return the time that the work took.

class host_engine {
 public:
  using clock = std::chrono::steady_clock;

  void load(const std::vector<std::uint8_t>& piece) { piece_ = &piece; }

  template <template <class, cuda::thread_scope> class AtomicRef = cupola::atomic_ref>
  std::chrono::nanoseconds count() {
    const auto start = clock::now();
    for (std::size_t i = 0; i + 2 < piece_->size(); ++i) {
      count_sequence<AtomicRef>(piece_->data() + i, counters_.low.data(), counters_.high.data());
    }
    return clock::now() - start;
  }

  std::chrono::nanoseconds find_runs(std::ptrdiff_t first, runs& found) const {
    found.bytes.resize(piece_->size());
    found.lengths.resize(piece_->size());
    const auto start = clock::now();
    const auto ends = cupola::reduce_by_key(cupola::seq, piece_->begin() + first, piece_->end(),
                                            thrust::make_constant_iterator(1U), found.bytes.begin(),
                                            found.lengths.begin());
    const auto time = clock::now() - start;
    found.bytes.erase(ends.first, found.bytes.end());
    found.lengths.erase(ends.second, found.lengths.end());
    return time;
  }

  counters result() const { return counters_; }

 private:
  const std::vector<std::uint8_t>* piece_ = nullptr;
  counters counters_{std::vector<std::uint8_t>(sequences), std::vector<std::uint32_t>(sequences)};
};

class gpu_engine {
 public:
  void load(const std::vector<std::uint8_t>& piece) {
    piece_.assign(piece.begin(), piece.end());
    run_bytes_.resize(piece.size());
    run_lengths_.resize(piece.size());
  }

  template <template <class, cuda::thread_scope> class AtomicRef = cupola::atomic_ref>
  std::chrono::nanoseconds count() {
    const auto blocks = static_cast<unsigned>(piece_.size() / 256 + 1);
    const cupola::timed_event start(stream_);
    count_sequences<AtomicRef><<<blocks, 256, 0, stream_>>>(piece_.data().get(), piece_.size(),
                                                            low_.data().get(), high_.data().get());
    cupola::check(cudaGetLastError(), "count_sequences");
    const cupola::timed_event end(stream_);
    end.wait();
    return end - start;
  }

  std::chrono::nanoseconds find_runs(std::ptrdiff_t first, runs& found) {
    std::ptrdiff_t size = 0;
    const auto time = cupola::gpu_time(stream_, [&] {
      const auto ends = cupola::reduce_by_key(stream_, piece_.begin() + first, piece_.end(),
                                              thrust::make_constant_iterator(1U),
                                              run_bytes_.begin(), run_lengths_.begin());
      size = ends.first - run_bytes_.begin();
    });
    download(run_bytes_, static_cast<std::size_t>(size), found.bytes);
    download(run_lengths_, static_cast<std::size_t>(size), found.lengths);
    return time;
  }

  counters result() const {
    counters copy;
    download(low_, sequences, copy.low);
    download(high_, sequences, copy.high);
    return copy;
  }

 private:
  template <class T>
  static void download(const thrust::device_vector<T>& from, std::size_t size, std::vector<T>& to) {
    to.resize(size);
    thrust::copy_n(from.begin(), size, to.begin());
  }

  cupola::stream_ref stream_ = cudaStreamLegacy;  // the one that Thrust's vectors use
  thrust::device_vector<std::uint8_t> piece_;
  thrust::device_vector<std::uint8_t> low_ = thrust::device_vector<std::uint8_t>(sequences);
  thrust::device_vector<std::uint32_t> high_ = thrust::device_vector<std::uint32_t>(sequences);
  thrust::device_vector<std::uint8_t> run_bytes_;
  thrust::device_vector<std::uint32_t> run_lengths_;
};

}  // namespace profile
