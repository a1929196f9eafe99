// Grouped work on a stream, beside CUB, Thrust and the floor that memory bandwidth sets.

#include "grouped/workbench.cuh"

#include <cub/device/device_scan.cuh>

namespace bench {
namespace {

struct head_flags {
  std::uint32_t mean;
  __device__ int operator()(std::size_t item) const {
    return item != 0 && is_head(item, mean) ? 1 : 0;
  }
};

struct lengths_by_power_law {
  __device__ std::uint32_t operator()(std::size_t group) const { return power_law_length(group); }
};

__global__ void flag_ends(const int* ends, int* flags) {
  const int end = ends[blockIdx.x * blockDim.x + threadIdx.x];
  if (end < int{largest}) flags[end] = 1;
}

__global__ void find_offsets(const int* run_of, int size, int* offsets) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i == size) offsets[run_of[i - 1] + 1] = i;
  if (i < size && (i == 0 || run_of[i - 1] != run_of[i])) offsets[run_of[i]] = i;
}

void all_tables(report& out) {
  const std::string gpu = describe_gpu();
  workbench bench(out);
  out.describe(gpu + ", device copy at " +
               std::to_string(std::lround(bench.gigabytes_per_second())) + " GB/s");
  reduce_by_key_tables(bench);
  lengths_and_scans_tables(bench);
  segments_tables(bench);
  shapes_tables(bench);
}

}  // namespace

workbench::workbench(report& destination) : out(destination) {
  for (auto& each : arrays_) each = allocate<std::uint64_t>(largest + 16);
  const auto copy = [&] {
    cupola::check(
        cudaMemcpyAsync(array<char>(1), array<char>(0), largest * 8, cudaMemcpyDefault, stream),
        "cudaMemcpyAsync");
  };
  const contender timer{"", [&] { return gpu_microseconds(stream, copy); }};
  bytes_per_microsecond_ = 2.0 * largest * 8 / race({timer}, std::chrono::milliseconds(20), 9)[0];
}

void workbench::draw(const run_lengths& lengths) {
  const auto scan = [&](const int* in, std::size_t size) {
    with_cub([&](void* scratch, std::size_t& bytes) {
      return cub::DeviceScan::InclusiveSum(scratch, bytes, in, run_of_.get(),
                                           static_cast<int>(size), stream);
    });
  };
  const bool by_lengths = lengths.mean == power_law.mean;
  int* const flags = fill<int>(2, largest, head_flags{by_lengths ? 0 : lengths.mean});
  if (by_lengths) {
    constexpr unsigned groups = largest / 8;  // more than cover the items
    scan(fill<int>(3, groups, lengths_by_power_law{}), groups);
    flag_ends<<<groups / 256, 256, 0, stream>>>(run_of_.get(), flags);
  }
  scan(flags, largest);
  stream.wait();
}

const int* workbench::offsets(std::size_t size) {
  find_offsets<<<static_cast<unsigned>(size / 256 + 1), 256, 0, stream>>>(
      run_of_.get(), static_cast<int>(size), array<int>(0));
  return array<int>(0);
}

std::vector<double> workbench::row(const std::string& label, const std::vector<entrant>& field,
                                   const std::function<void()>& digest_all, std::size_t bytes) {
  std::vector<contender> timers;
  std::vector<unsigned long long> digests;
  for (const entrant& each : field) {
    each.call();
    cupola::check(cudaMemsetAsync(digest_.get(), 0, 8, stream), "cudaMemsetAsync");
    digest_all();
    stream.wait();
    digests.push_back(download(digest_.get()));
    require(digests.back() == digests[0], each.name + (" on " + label));
    timers.push_back({each.name, [&] { return gpu_microseconds(stream, each.call); }});
  }
  timers.push_back({"floor", [&] { return static_cast<double>(bytes) / bytes_per_microsecond_; }});
  return out.row(label, timers, std::chrono::milliseconds(5));
}

}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
