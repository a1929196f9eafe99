#pragma once

#include "index/workbench.cuh"

namespace bench {

inline constexpr std::size_t job_size = std::size_t{1} << 26;

/// Times a job. cupola comes first in the `field`, and the `reference` fills `expected`.
template <class T>
void job(workbench& bench, const std::string& name, const std::vector<entrant>& field,
         const entrant& reference, std::size_t bytes, std::size_t results) {
  reference.call();
  cupola::check(
      cudaMemcpyAsync(bench.array<T>(workbench::expected), bench.array<T>(workbench::output),
                      results * sizeof(T), cudaMemcpyDefault, bench.stream),
      "cudaMemcpyAsync");
  const std::vector<double> times = bench.row<T>(name, field, bytes, results);
  bench.out.summary("against the best peer",
                    *std::min_element(times.begin() + 1, times.end() - 1) / times[0], 1);
}

/// Small integers, so that every order of summing them gives the same float.
struct small_values {
  __device__ int operator()(std::size_t i) const {
    return static_cast<int>(hash(static_cast<std::uint32_t>(i) + 7) % 5) - 2;
  }
};

/// CUB's scratch memory is ready, in the spare array.
template <class Call>
void with_cub(workbench& bench, Call call) {
  std::size_t bytes = workbench::array_bytes;
  cupola::check(call(bench.array<char>(workbench::spare), bytes), "CUB");
}

void counting_jobs(workbench& bench);
void summing_jobs(workbench& bench);
void sorted_jobs(workbench& bench);

}  // namespace bench
