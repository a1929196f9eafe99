#pragma once

// The driver of `seq`. A driver decides when, and on which thread, each chunk of an algorithm runs.
// An algorithm is a class with these members:
//
//   chunks()               how its input is cut
//   run_next(chunk)        does a chunk whose predecessors are all done, and updates the carry: the
//                          sum so far of the group that goes on into the next chunk
//   finish()               returns its result
//
// It has a few more for `par`, whose chunks overlap in time; see par.hpp.

#include <cupola/detail/common/where.hpp>

#include <cstddef>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::cpu {

template <class Where>
struct driver;

template <>
struct driver<seq_t> {
  template <class Algorithm>
  static auto run(Algorithm algorithm) {
    for (std::size_t i = 0; i < algorithm.chunks().count(); ++i) algorithm.run_next(i);
    return algorithm.finish();
  }

  static std::size_t threads() { return 1; }

  /// Calls `task` on each number below `count`. The tasks are independent, and touch about `bytes`.
  template <class Task>
  static void for_each(std::size_t count, std::size_t /*bytes*/, Task task) {
    for (std::size_t i = 0; i < count; ++i) task(i);
  }
};

}  // namespace detail::cpu
}  // namespace CUPOLA_ABI
}  // namespace cupola
