// reduce_by_index and histogram on a stream, beside CUB, atomics and the floor that memory
// bandwidth sets. Every contender clears its table inside the timing, and cupola is handed no
// memory.

#include "index/workbench.cuh"

namespace bench {

workbench::workbench(report& destination) : out(destination) {
  for (auto& each : arrays_) each = allocate<char>(array_bytes);
  const auto copy = [&] {
    cupola::check(cudaMemcpyAsync(array<char>(values), array<char>(indices), array_bytes,
                                  cudaMemcpyDefault, stream),
                  "cudaMemcpyAsync");
  };
  const contender timer{"", [&] { return gpu_microseconds(stream, copy); }};
  bytes_per_microsecond_ = 2.0 * array_bytes / race({timer}, std::chrono::milliseconds(20), 9)[0];
}

std::vector<double> workbench::row(const std::string& label, const std::vector<entrant>& field,
                                   std::size_t bytes, const std::function<void()>& compare) {
  std::vector<contender> timers;
  for (const entrant& each : field) {
    timers.push_back({each.name, [&] { return gpu_microseconds(stream, each.call); }});
    if (!each.is_checked) continue;
    each.call();
    clear(wrong_.get(), 1);
    compare();
    stream.wait();
    require(download(wrong_.get()) == 0, each.name + (" on " + label));
  }
  timers.push_back({"floor", [&] { return static_cast<double>(bytes) / bytes_per_microsecond_; }});
  return out.row(label, timers, std::chrono::milliseconds(5));
}

namespace {

void all_tables(report& out) {
  const std::string gpu = describe_gpu();
  workbench bench(out);
  out.describe(gpu + ", device copy at " +
               std::to_string(std::lround(bench.gigabytes_per_second())) + " GB/s");
  histogram_tables(bench);
  sums_tables(bench);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
