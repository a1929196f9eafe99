#pragma once

#include "grouped/reference.hpp"
#include "support/gpu.hpp"

#include <cupola/reduce_by_key.cuh>

namespace grouped_test {

using support::buffer;

/// An input on the device, with outputs that hold exactly its runs.
class job {
 public:
  explicit job(std::size_t size, std::uint64_t seed = 1) : job(draw(size, seed)) {}

  /// `lent` is nothing, or a source of memory.
  template <class... Lent>
  void enqueue(cupola::stream_ref on, Lent&&... lent) const {
    cupola::reduce_by_key_async(on, lent..., keys_.data(), keys_.end(), keys_.data(),
                                keys_out_.data(), sums_.data(), count_.data());
  }

  template <class... Lent>
  void run(cupola::stream_ref on, Lent&&... lent) const {
    cupola::reduce_by_key(on, lent..., keys_.data(), keys_.end(), keys_.data(), keys_out_.data(),
                          sums_.data());
  }

  std::size_t scratch_size() const {
    return cupola::reduce_by_key_scratch_size(keys_.data(), keys_.end(), keys_.data(),
                                              keys_out_.data(), sums_.data());
  }

  /// Whether the outputs are right. It clears them.
  bool take_result() const {
    const bool right = runs<unsigned, unsigned>{keys_out_.read(), sums_.read()} == expected_;
    cupola::check(cudaMemset(sums_.data(), 0, sums_.size() * sizeof(unsigned)), "cudaMemset");
    support::finish_kernels();
    return right;
  }

  bool count_is_right() const {
    return static_cast<std::size_t>(count_.read()[0]) == expected_.keys.size();
  }
  bool is_untouched() const {
    return count_.read()[0] == -1 && sums_.read() == std::vector<unsigned>(sums_.size());
  }

 private:
  static std::vector<unsigned> draw(std::size_t size, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    return random_keys<unsigned>(size, 0, random);
  }

  explicit job(const std::vector<unsigned>& keys)
      : expected_(plain_loop<unsigned>(keys, keys, std::plus<>{})), keys_(keys) {}

  runs<unsigned, unsigned> expected_;
  buffer<unsigned> keys_;
  buffer<unsigned> keys_out_{expected_.keys.size()};
  buffer<unsigned> sums_{expected_.keys.size()};
  buffer<int> count_{std::vector<int>{-1}};
};

}  // namespace grouped_test
