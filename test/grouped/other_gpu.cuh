#pragma once

// With CUPOLA_TEST_SM=75, for one, the algorithms plan as they would on a small GPU of that
// architecture. Build for its virtual architecture too, to run its instructions.

#include <cupola/detail/gpu/launch.cuh>

#include <cstdlib>
#include <string>

namespace grouped_test {

using cupola::detail::gpu::card;

inline void as_requested(card& gpu) {
  static const char* const requested = std::getenv("CUPOLA_TEST_SM");
  if (requested == nullptr) return;
  gpu.tuned = cupola::detail::tuning_for(std::stoi(requested));
  gpu.shared_bytes =
      std::min(gpu.shared_bytes, static_cast<std::size_t>(gpu.tuned.shared_kibibytes - 1) << 10);
  gpu.multiprocessors = 3;  // so few that the tests' inputs get the large tiles
}

}  // namespace grouped_test
