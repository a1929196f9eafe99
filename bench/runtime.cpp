// Streams, events, graphs and devices beside the raw runtime calls that they need.

#include "gpu.hpp"
#include "report.hpp"

#include <cupola/event.hpp>
#include <cupola/graph.hpp>

#include <algorithm>

namespace bench {
namespace {

using cupola::check;

/// The statuses of calls that ran in the order written.
bool all_of(std::initializer_list<cudaError_t> statuses) {
  return std::all_of(statuses.begin(), statuses.end(),
                     [](cudaError_t s) { return s == cudaSuccess; });
}

void all_tables(report& out) {
  out.describe(describe_gpu());
  if (!out.begin("streams, events and devices", "ns")) return;
  const cupola::device gpu = cupola::device::current();
  check(cudaSetDevice(gpu.get()), "cudaSetDevice");
  const cupola::stream stream(gpu);
  const cupola::stream other(gpu);
  const cupola::event marker(stream);
  const cupola::timed_event start(stream);
  const cupola::timed_event end(stream);
  cudaStream_t raw = stream;
  cudaEvent_t event = nullptr;
  int number = 0;
  float time = 0;

  std::vector<double> margins;
  const auto row = [&](const char* label, auto ours, auto theirs) {
    const auto timer = [&](auto call) {
      return [&, call] {
        constexpr int calls = 200;
        check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
        return host_microseconds([&] {
                 for (int i = 0; i < calls; ++i) static_cast<void>(call());
               }) *
               1000 / calls;
      };
    };
    const auto times = out.row(label, {{"cupola", timer(ours)}, {"raw", timer(theirs)}},
                               std::chrono::milliseconds(100), 101);
    check(cudaGetLastError(), label);
    margins.push_back(std::max(times[1] * 1.1, times[1] + 100) / times[0]);
  };

  row(
      "devices.size()", [] { return cupola::devices.size(); },
      [&] { return cudaGetDeviceCount(&number); });
  row(
      "device::current()", [] { return cupola::device::current(); },
      [&] { return cudaGetDevice(&number); });
  row(
      "attr", [&] { return gpu.attr(cupola::device::attrs::warp_size); },
      [&] { return cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0); });
  row(
      "call an attribute", [&] { return cupola::device::attrs::warp_size(gpu); },
      [&] { return cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0); });
  row(
      "peers()", [&] { return gpu.peers().size(); },
      [&] {
        int count = 0;
        bool succeeded = cudaGetDeviceCount(&count) == cudaSuccess;
        for (int peer = 0; peer < count; ++peer) {
          if (peer != gpu.get())
            succeeded &= cudaDeviceCanAccessPeer(&number, gpu.get(), peer) == cudaSuccess;
        }
        return succeeded;
      });
  row(
      "device_guard", [&] { const cupola::device_guard guard(gpu); },
      [&] { return cudaGetDevice(&number); });
  row(
      "make and destroy a stream", [&] { const cupola::stream made(gpu); },
      [&] {
        cudaStream_t made = nullptr;
        return all_of({cudaGetDevice(&number),
                       cudaStreamCreateWithPriority(&made, cudaStreamNonBlocking, 0),
                       cudaStreamDestroy(made)});
      });
  row(
      "make and destroy an event", [&] { const cupola::event made(gpu); },
      [&] {
        return all_of({cudaGetDevice(&number),
                       cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
                       cudaEventDestroy(event)});
      });
  row(
      "make, record and destroy an event", [&] { const cupola::event made(stream); },
      [&] {
        return all_of({cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
                       cudaEventRecord(event, raw), cudaEventDestroy(event)});
      });
  row(
      "record_event()", [&] { return stream.record_event(); },
      [&] {
        return all_of({cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
                       cudaEventRecord(event, raw), cudaEventDestroy(event)});
      });
  row(
      "record_timed_event()", [&] { return stream.record_timed_event(); },
      [&] {
        return all_of(
            {cudaEventCreate(&event), cudaEventRecord(event, raw), cudaEventDestroy(event)});
      });
  row("record", [&] { marker.record(stream); }, [&] { return cudaEventRecord(marker.get(), raw); });
  row(
      "record a timed_event", [&] { end.record(stream); },
      [&] { return cudaEventRecord(end.get(), raw); });
  row(
      "event ready()", [&] { return marker.ready(); },
      [&] { return cudaEventQuery(marker.get()); });
  row("event wait()", [&] { marker.wait(); }, [&] { return cudaEventSynchronize(marker.get()); });
  row(
      "end - start", [&] { return end - start; },
      [&] { return cudaEventElapsedTime(&time, start.get(), end.get()); });
  row("stream ready()", [&] { return stream.ready(); }, [&] { return cudaStreamQuery(raw); });
  row("stream wait()", [&] { stream.wait(); }, [&] { return cudaStreamSynchronize(raw); });
  row(
      "stream priority()", [&] { return stream.priority(); },
      [&] { return cudaStreamGetPriority(raw, &number); });
  row(
      "stream id()", [&] { return stream.id(); },
      [&] {
        auto capture = cudaStreamCaptureStatusNone;  // without this check, asking could ruin one
        unsigned long long id = 0;
        return all_of({cudaStreamIsCapturing(raw, &capture), cudaStreamGetId(raw, &id)});
      });
  row("stream device()", [&] { return stream.device(); }, [&] { return cudaGetDevice(&number); });
  row(
      "stream waits for an event", [&] { other.wait(marker); },
      [&] { return cudaStreamWaitEvent(other, marker.get(), 0); });
  row(
      "stream waits for a stream", [&] { other.wait(stream); },
      [&] {
        return all_of({cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
                       cudaEventRecord(event, raw), cudaStreamWaitEvent(other, event, 0),
                       cudaEventDestroy(event)});
      });

  void* memory = nullptr;
  check(cudaMalloc(&memory, 4), "cudaMalloc");
  const auto work = [&] { return cudaMemsetAsync(memory, 0, 4, raw); };
  const cupola::graph replay(stream, work);
  row(
      "capture and destroy a graph", [&] { const cupola::graph made(stream, work); },
      [&] {
        cudaGraph_t nodes = nullptr;
        cudaGraphExec_t made = nullptr;
        return all_of({cudaStreamBeginCapture(raw, cudaStreamCaptureModeThreadLocal), work(),
                       cudaStreamEndCapture(raw, &nodes), cudaGraphInstantiate(&made, nodes, 0),
                       cudaGraphDestroy(nodes), cudaGraphExecDestroy(made)});
      });
  row(
      "launch a graph", [&] { replay.launch(stream); },
      [&] { return cudaGraphLaunch(replay.get(), raw); });
  stream.wait();
  check(cudaFree(memory), "cudaFree");
  out.summary("allowance (10% or 100 ns over raw) to time, worst row", least(margins), 1);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run(argc, argv, bench::all_tables); }
