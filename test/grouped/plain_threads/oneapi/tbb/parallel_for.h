#pragma once

// See task_arena.h.

#include <cstddef>
#include <future>
#include <new>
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
  try {
    for (; first < last; ++first)
      threads.emplace_back() = std::async(std::launch::async, work, first);
  } catch (const std::bad_alloc&) {
    // oneTBB's tasks do not come from `operator new`, which some tests make fail.
    for (; first < last; ++first) work(first);
  }
  for (std::future<void>& thread : threads) {
    if (thread.valid()) thread.get();
  }
}

}  // namespace tbb
