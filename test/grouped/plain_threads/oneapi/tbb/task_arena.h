#pragma once

// The part of oneTBB that cupola uses, on plain threads. ThreadSanitizer cannot see how a prebuilt
// libtbb orders its threads, and so reports races in any program that uses it.

namespace tbb::this_task_arena {

inline int max_concurrency() { return 4; }

template <class Work>
void isolate(Work work) {
  work();
}

}  // namespace tbb::this_task_arena
