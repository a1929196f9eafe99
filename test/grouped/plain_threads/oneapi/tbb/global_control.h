#pragma once

// See task_arena.h.

#include <cstddef>

namespace tbb {

struct global_control {
  enum parameter { max_allowed_parallelism };
  global_control(parameter /*which*/, std::size_t /*value*/) {}
};

}  // namespace tbb
