#pragma once

// The work of the profiler, on the GPU and on the host, through the same calls.

#include <cupola/event.hpp>
#include <cupola/reduce_by_index.cuh>
#include <cupola/reduce_by_key.cuh>

#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace profile {

constexpr std::size_t sequences = std::size_t{1} << 24;

struct sequence_at {
  const std::uint8_t* bytes;

  __host__ __device__ int operator()(int first) const {
    return bytes[first] << 16 | bytes[first + 1] << 8 | bytes[first + 2];
  }
};

/// Adds the sequences that lie within `size` bytes to their counts.
template <class Where>
void count_sequences(Where where, const std::uint8_t* bytes, std::size_t size,
                     std::uint64_t* counts) {
  if (size < 3) return;
  const auto first =
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0), sequence_at{bytes});
  cupola::histogram(where, first, first + static_cast<std::ptrdiff_t>(size - 2), counts,
                    counts + sequences, cupola::from_output);
}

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

  std::chrono::nanoseconds count() {
    const auto start = clock::now();
    count_sequences(cupola::seq, piece_->data(), piece_->size(), counts_.data());
    return clock::now() - start;
  }

  std::chrono::nanoseconds find_runs(std::ptrdiff_t first, runs& found) {
    const auto start = clock::now();
    const auto ends = cupola::run_length_encode(cupola::seq, piece_->begin() + first, piece_->end(),
                                                room_.bytes.begin(), room_.lengths.begin());
    const auto time = clock::now() - start;
    found.bytes.assign(room_.bytes.begin(), ends.first);
    found.lengths.assign(room_.lengths.begin(), ends.second);
    return time;
  }

  const std::vector<std::uint64_t>& result() const { return counts_; }

 private:
  const std::vector<std::uint8_t>* piece_ = nullptr;
  std::vector<std::uint64_t> counts_ = std::vector<std::uint64_t>(sequences);
  runs room_;
};

class gpu_engine {
 public:
  void load(const std::vector<std::uint8_t>& piece) {
    piece_.assign(piece.begin(), piece.end());
    run_bytes_.resize(piece.size());
    run_lengths_.resize(piece.size());
  }

  std::chrono::nanoseconds count() {
    return cupola::gpu_time(stream_, [&] {
      count_sequences(stream_, piece_.data().get(), piece_.size(), counts_.data().get());
    });
  }

  std::chrono::nanoseconds find_runs(std::ptrdiff_t first, runs& found) {
    std::ptrdiff_t size = 0;
    const auto time = cupola::gpu_time(stream_, [&] {
      const auto ends = cupola::run_length_encode(stream_, piece_.begin() + first, piece_.end(),
                                                  run_bytes_.begin(), run_lengths_.begin());
      size = ends.first - run_bytes_.begin();
    });
    download(run_bytes_, static_cast<std::size_t>(size), found.bytes);
    download(run_lengths_, static_cast<std::size_t>(size), found.lengths);
    return time;
  }

  std::vector<std::uint64_t> result() const {
    std::vector<std::uint64_t> copy;
    download(counts_, sequences, copy);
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
  thrust::device_vector<std::uint64_t> counts_ = thrust::device_vector<std::uint64_t>(sequences);
  thrust::device_vector<std::uint8_t> run_bytes_;
  thrust::device_vector<std::uint32_t> run_lengths_;
};

}  // namespace profile
