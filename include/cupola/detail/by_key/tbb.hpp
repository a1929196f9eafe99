#pragma once

// The chunks of cpu.hpp go down a pipeline. Only placing and joining them is serial, so the inputs
// are read once, and memory is bounded by the chunks under way.

#include <cupola/detail/by_key/cpu.hpp>

#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <type_traits>
#include <vector>

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::by_key {

/// A chunk's share of an output. Elements behind a proxy may share a word, as those of a
/// `std::vector<bool>` do, so they are held back until the serial step.
template <class T, class Output>
class output_share {
 public:
  auto begin([[maybe_unused]] Output place) {
    if constexpr (std::is_lvalue_reference_v<decltype(*place)>) {
      return place;
    } else {
      return std::back_inserter(held_);
    }
  }

  void flush(Output place) {
    for (std::size_t i = 0; i < held_.size(); ++i) {
      by_key::write(advanced(place, i), T(std::move(held_[i])));
    }
    held_.clear();
  }

 private:
  std::vector<T> held_;
};

template <class Sum, class Arguments>
std::size_t reduce_in_parallel(const Arguments& all) {
  const auto threads = static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
  // Waking other threads takes about as long as a few chunks do.
  if (threads == 1 || all.size <= 4 * chunk_size) return reduce_in_sequence<Sum>(all);

  using key = value_t<typename Arguments::keys_type>;
  struct job {
    std::size_t first;
    std::size_t runs_before;
    std::optional<chunk<Sum, Arguments>> work;
    output_share<key, typename Arguments::keys_out_type> keys;
    output_share<Sum, typename Arguments::values_out_type> sums;
  };
  // Jobs leave the pipeline in order, so they can take turns at these. Four for each thread keep it
  // busy while an earlier chunk holds up a serial step.
  std::vector<job> jobs((std::min)(4 * threads, all.size / chunk_size + 1));
  std::size_t started = 0;
  std::size_t runs = 0;
  std::optional<Sum> open;

  const auto start = [&](tbb::flow_control& flow) {
    job* const next = &jobs[started % jobs.size()];
    next->first = started++ * chunk_size;
    if (next->first >= all.size) flow.stop();
    return next;
  };
  const auto find = [&](job* j) {
    j->work.emplace(all, j->first);
    return j;
  };
  const auto place = [&](job* j) {
    j->runs_before = std::exchange(runs, runs + j->work->heads());
    return j;
  };
  const auto reduce = [&](job* j) {
    j->work->reduce(j->keys.begin(advanced(all.keys_out, j->runs_before)),
                    j->sums.begin(advanced(all.values_out, j->runs_before)));
    return j;
  };
  const auto join = [&](job* j) {
    const auto values_out = advanced(all.values_out, j->runs_before);
    j->keys.flush(advanced(all.keys_out, j->runs_before));
    j->sums.flush(values_out);
    if (open) {
      j->work->join(*open, values_out);
    } else {
      open = j->work->take_tail();
    }
  };

  constexpr auto serial = tbb::filter_mode::serial_in_order;
  constexpr auto parallel = tbb::filter_mode::parallel;
  // Isolated, so that cancelling the caller's other work cannot leave this half done.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::parallel_pipeline(jobs.size(),
                         tbb::make_filter<void, job*>(serial, start) &
                             tbb::make_filter<job*, job*>(parallel, find) &
                             tbb::make_filter<job*, job*>(serial, place) &
                             tbb::make_filter<job*, job*>(parallel, reduce) &
                             tbb::make_filter<job*, void>(serial, join),
                         context);
  by_key::write(advanced(all.values_out, runs - 1), std::move(open).value());
  return runs;
}

}  // namespace detail::by_key
}  // namespace CUPOLA_ABI
}  // namespace cupola
