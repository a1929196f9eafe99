#pragma once

#include <cupola/detail/by_key/tbb.hpp>
#include <cupola/reduce_by_key.hpp>

#include <cstddef>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Runs on oneTBB, in the caller's arena. It groups the values as `seq` does, and gives the same
/// bits on any number of threads.
struct par_t {
  template <class Sum, class Arguments>
  static std::size_t reduce(const Arguments& all) {
    return detail::by_key::reduce_in_parallel<Sum>(all);
  }
};
inline constexpr par_t par{};

}  // namespace CUPOLA_ABI
}  // namespace cupola
