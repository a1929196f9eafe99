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
  out.describe(gpu_ + ", device copy at " +
               std::to_string(std::lround(bytes_per_microsecond_ / 1000)) + " GB/s");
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

}  // namespace bench
