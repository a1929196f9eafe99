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

/// A count is `narrow + wide`. The narrow bytes take an eighth of the space, so they stay in the
/// GPU's cache. Only common sequences reach the wide counters, whose native adds never retry.
template <template <class, cuda::thread_scope> class AtomicRef>
__host__ __device__ void add(std::uint8_t& narrow, std::uint64_t& wide, std::uint64_t amount) {
  constexpr auto scope = cuda::thread_scope_device;
  constexpr auto relaxed = cuda::memory_order_relaxed;
  const AtomicRef<std::uint8_t, scope> byte(narrow);
  if (byte.load(relaxed) + amount < 128) {
    // Other threads may have added since the load, so the byte can still wrap.
    if (byte.fetch_add(static_cast<std::uint8_t>(amount), relaxed) + amount < 256) return;
    amount = 256;
  }
  AtomicRef<std::uint64_t, scope>(wide).fetch_add(amount, relaxed);
}

/// Counts the sequences that lie within `size` bytes. Equal neighbours share one add.
template <template <class, cuda::thread_scope> class AtomicRef>
__host__ __device__ void count_stretch(const std::uint8_t* bytes, std::size_t size,
                                       std::uint8_t* narrow, std::uint64_t* wide) {
  for (std::size_t i = 0; i + 2 < size;) {
    const std::size_t first = i++;
    const int sequence = bytes[first] << 16 | bytes[first + 1] << 8 | bytes[first + 2];
    if (sequence == bytes[first] * 0x010101) {
      while (i + 2 < size && bytes[i + 2] == bytes[first]) ++i;
    }
    profile::add<AtomicRef>(narrow[sequence], wide[sequence], i - first);
  }
}

constexpr std::size_t sequences_per_thread = 16;

template <template <class, cuda::thread_scope> class AtomicRef>
__global__ void count_sequences(const std::uint8_t* bytes, std::size_t size, std::uint8_t* narrow,
                                std::uint64_t* wide) {
  const std::size_t first =
      (std::size_t{blockIdx.x} * blockDim.x + threadIdx.x) * sequences_per_thread;
  if (first >= size) return;
  const std::size_t stretch = sequences_per_thread + 2;
  count_stretch<AtomicRef>(bytes + first, size - first < stretch ? size - first : stretch, narrow,
                           wide);
}

struct counters {
  std::vector<std::uint8_t> narrow;
  std::vector<std::uint64_t> wide;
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

  void load(const std::vector<std::uint8_t>& piece) {
    piece_ = &piece;
    room_.bytes.resize(piece.size());
    room_.lengths.resize(piece.size());
  }

  template <template <class, cuda::thread_scope> class AtomicRef = cupola::atomic_ref>
  std::chrono::nanoseconds count() {
    const auto start = clock::now();
    count_stretch<AtomicRef>(piece_->data(), piece_->size(), counters_.narrow.data(),
                             counters_.wide.data());
    return clock::now() - start;
  }

  std::chrono::nanoseconds find_runs(std::ptrdiff_t first, runs& found) {
    const auto start = clock::now();
    const auto ends = cupola::reduce_by_key(cupola::seq, piece_->begin() + first, piece_->end(),
                                            thrust::make_constant_iterator(1U), room_.bytes.begin(),
                                            room_.lengths.begin());
    const auto time = clock::now() - start;
    found.bytes.assign(room_.bytes.begin(), ends.first);
    found.lengths.assign(room_.lengths.begin(), ends.second);
    return time;
  }

  const counters& result() const { return counters_; }

 private:
  const std::vector<std::uint8_t>* piece_ = nullptr;
  counters counters_{std::vector<std::uint8_t>(sequences), std::vector<std::uint64_t>(sequences)};
  runs room_;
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
    const auto blocks = static_cast<unsigned>(piece_.size() / (256 * sequences_per_thread) + 1);
    const cupola::timed_event start(stream_);
    count_sequences<AtomicRef><<<blocks, 256, 0, stream_>>>(
        piece_.data().get(), piece_.size(), narrow_.data().get(), wide_.data().get());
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
    download(narrow_, sequences, copy.narrow);
    download(wide_, sequences, copy.wide);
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
  thrust::device_vector<std::uint8_t> narrow_ = thrust::device_vector<std::uint8_t>(sequences);
  thrust::device_vector<std::uint64_t> wide_ = thrust::device_vector<std::uint64_t>(sequences);
  thrust::device_vector<std::uint8_t> run_bytes_;
  thrust::device_vector<std::uint32_t> run_lengths_;
};

}  // namespace profile
