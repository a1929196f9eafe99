#pragma once

// The part of oneTBB that cupola and its conformance suite use, on plain threads. ThreadSanitizer
// cannot see how a prebuilt libtbb orders its threads, and so reports races in any program that
// uses it. Nor is there a libtbb at hand when cross-compiling.

#include <utility>

namespace tbb {

/// There is one for the whole process, so two threads must not each enter their own.
class task_arena {
 public:
  explicit task_arena(int threads) : outer_(std::exchange(concurrency, threads)) {}
  task_arena(const task_arena&) = delete;
  task_arena& operator=(const task_arena&) = delete;
  ~task_arena() { concurrency = outer_; }

  template <class Work>
  auto execute(Work work) {
    return work();
  }

  static inline int concurrency = 4;

 private:
  int outer_;
};

namespace this_task_arena {

inline int max_concurrency() { return task_arena::concurrency; }

template <class Work>
void isolate(Work work) {
  work();
}

}  // namespace this_task_arena
}  // namespace tbb
