#pragma once

// The first argument of an algorithm, which says where it runs.

#include <cupola/detail/common/iterators.hpp>

#include <type_traits>

namespace cupola {
inline namespace CUPOLA_ABI {

/// Runs on the calling thread.
struct seq_t {};
inline constexpr seq_t seq{};

struct par_t;  // in the headers that end in _tbb.hpp

namespace detail {

template <class Where>
inline constexpr bool is_cpu = std::is_same_v<Where, seq_t> || std::is_same_v<Where, par_t>;

/// How the CPU takes iterators and functions.
struct on_host {
  static constexpr bool has_memory = true;

  template <class Iterator>
  static auto unwrap(const Iterator& iterator) {
    return detail::unwrap(iterator);
  }

  template <class Function>
  static Function adapt(const Function& function) {
    return function;
  }

  template <class Named, class Op, class Sum>
  static void check_accumulator() {}
};

enum class family { reduce_by_key, scan_by_key, segmented_reduce, reduce_by_index };

/// Each `.cuh` sets this for its family. Without it the CPU's overloads accept any first argument,
/// so that passing a stream gives an error that names the missing header.
template <family Family, class Where, bool = is_cpu<Where>>
inline constexpr bool has_gpu_overloads = false;

template <family Family, class Where>
using unless_for_gpu = std::enable_if_t<!has_gpu_overloads<Family, Where>, int>;

template <class Where>
auto cpu_of([[maybe_unused]] const Where& where) {
  static_assert(is_cpu<Where>,
                "cupola: pass seq or par first; to pass a stream, include this algorithm's .cuh "
                "header, and compile with a CUDA compiler");
  if constexpr (is_cpu<Where>) {
    return where;
  } else {
    return seq;
  }
}

}  // namespace detail

}  // namespace CUPOLA_ABI
}  // namespace cupola
