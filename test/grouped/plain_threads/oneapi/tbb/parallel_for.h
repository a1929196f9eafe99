#pragma once

// See task_arena.h.

#include <cstddef>
#include <future>
#include <vector>

namespace tbb {

struct static_partitioner {};

struct task_group_context {
  enum option { isolated, fp_settings };
  task_group_context(option /*relation*/, option /*traits*/) {}
};

template <class Work>
void parallel_for(std::size_t first, std::size_t last, Work work, static_partitioner /*how*/,
                  task_group_context& /*context*/) {
  std::vector<std::future<void>> threads;
  for (; first < last; ++first) threads.push_back(std::async(std::launch::async, work, first));
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace tbb
