// Just enough of the CUDA runtime and driver for the tests, with the real ones' rules about
// devices, contexts, versions, captures and errors. Host functions are the only work that a stream
// can hold.

#include "runtime/fake_cuda.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <map>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

using moment = std::chrono::steady_clock::time_point;
using progress = std::shared_future<moment>;  // invalid while nothing was ever enqueued

struct CUgreenCtx_st;

struct CUctx_st {
  int device;
  std::atomic<bool> active{false};
  CUgreenCtx_st* green = nullptr;
};

struct CUgreenCtx_st {
  CUctx_st as_context;
};

std::atomic<unsigned long long> last_stream_id{0};

struct CUstream_st {
  CUctx_st* home;
  int priority;
  progress tail;
  unsigned long long id = ++last_stream_id;
};

struct CUevent_st {
  CUctx_st* home;
  unsigned flags;
  progress marked;
};

struct CUgraph_st {
  std::vector<std::pair<cudaHostFn_t, void*>> calls;
};

struct CUgraphExec_st : CUgraph_st {};

namespace {

constexpr int device_count = 3;
CUctx_st primaries[device_count] = {{0}, {1}, {2}};
CUstream_st default_streams[device_count];
std::atomic<int> resources{0};
std::atomic<int> calls_until_failure{-1};
const char* failed = "";
int driver_version = 12090;

// A capture records only its own stream's host functions.
struct capture {
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool is_ruined = false;
  CUgraph_st nodes{};
};
std::map<const CUstream_st*, capture>
    captures;  // the tests never change it from two threads at once

thread_local CUctx_st* current = nullptr;
thread_local cudaError_t last_error = cudaSuccess;
thread_local int depth = 0;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

template <class Body>
cudaError_t driver_call(const char* name, Body body) {
  if (calls_until_failure.fetch_sub(1) == 0) {
    failed = name;
    return cudaErrorUnknown;
  }
  ++depth;
  const cudaError_t status = body();
  --depth;
  return status;
}

template <class Body>
cudaError_t runtime_call(const char* name, Body body) {
  const cudaError_t status = driver_call(name, body);
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
  return status;
}

/// A runtime call that gives a thread without a context one on device 0, as most do.
template <class Body>
cudaError_t binding_call(const char* name, Body body) {
  return runtime_call(name, [&] {
    if (current == nullptr) current = &primaries[0];
    current->active = true;
    return body();
  });
}

template <class T, class Value>
cudaError_t answer(T* out, const Value& value) {
  *out = value;
  return cudaSuccess;
}

bool exists(int device) { return device >= 0 && device < device_count; }

CUstream_st& resolve(cudaStream_t stream) {
  if (stream != nullptr && stream != cudaStreamLegacy && stream != cudaStreamPerThread) {
    return *stream;
  }
  default_streams[current->device].home = current;
  return default_streams[current->device];
}

bool is_done(const progress& work) {
  return !work.valid() || work.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

cudaError_t query(const progress& work) { return is_done(work) ? cudaSuccess : cudaErrorNotReady; }

cudaError_t finish(const progress& work) {
  if (work.valid()) work.wait();
  return cudaSuccess;
}

/// Ruins the captures that forbid this thread to wait, query or allocate, and says if there were
/// any.
bool ruins_captures() {
  if (capture_mode == cudaStreamCaptureModeRelaxed) return false;
  bool any = false;
  for (auto& [stream, each] : captures) {
    if (each.mode == cudaStreamCaptureModeGlobal || each.thread == std::this_thread::get_id()) {
      any = each.is_ruined = true;
    }
  }
  return any;
}

cudaError_t outside_captures(cudaError_t (*look)(const progress&), const progress& work) {
  return ruins_captures() ? cudaErrorStreamCaptureUnsupported : look(work);
}

/// For the calls that a captured stream refuses in any mode.
bool ruins_capture_of(cudaStream_t stream) {
  const auto found = captures.find(&resolve(stream));
  return found != captures.end() && (found->second.is_ruined = true);
}

/// Runs `step` after the stream's work: on another thread if it may block, or has to wait.
template <class Step>
progress enqueue(CUstream_st& stream, bool may_block, const Step& step) {
  std::packaged_task<moment()> task([before = stream.tail, step] {
    finish(before);
    step();
    return std::chrono::steady_clock::now();
  });
  const bool runs_now = !may_block && is_done(stream.tail);
  stream.tail = task.get_future().share();
  runs_now ? task() : std::thread(std::move(task)).detach();
  return stream.tail;
}

cudaError_t record(cudaEvent_t event, cudaStream_t stream) {
  if (event->home != resolve(stream).home) return cudaErrorInvalidResourceHandle;
  return answer(&event->marked, enqueue(resolve(stream), false, [] {}));
}

template <class Handle>
cudaError_t create(Handle** out, Handle initial) {
  ++resources;
  return answer(out, new Handle(std::move(initial)));
}

// Destruction is never made to fail: nothing could be done about it.
template <class Handle>
cudaError_t destroy(Handle* handle) {
  if (current == nullptr) (current = &primaries[0])->active = true;
  --resources;
  delete handle;
  return cudaSuccess;
}

cudaError_t cuCtxGetCurrent(CUctx_st** out) {
  return driver_call(__func__, [=] { return answer(out, current); });
}

// Switching back is never made to fail, for the same reason.
cudaError_t cuCtxSetCurrent(CUctx_st* context) {
  thread_local std::vector<CUctx_st*> left;
  if (context == current) return cudaSuccess;
  ++depth;
  const bool goes_back = !left.empty() && left.back() == context;
  const cudaError_t status =
      goes_back ? cudaSuccess : driver_call(__func__, [] { return cudaSuccess; });
  if (status == cudaSuccess) {
    goes_back ? left.pop_back() : left.push_back(current);
    current = context;
  }
  --depth;
  return status;
}

cudaError_t cuCtxGetId(CUctx_st* context, unsigned long long* out) {
  return answer(out, reinterpret_cast<unsigned long long>(context));
}

cudaError_t cuStreamGetCtx(cudaStream_t stream, CUctx_st** out) {
  return driver_call(__func__, [=] {
    const bool refuses = stream->home->green != nullptr && driver_version / 1000 == 12;
    return refuses ? cudaErrorNotSupported : answer(out, stream->home);
  });
}

cudaError_t cuStreamGetCtx_v2(cudaStream_t stream, CUctx_st** out, CUgreenCtx_st** green) {
  return driver_call("cuStreamGetCtx", [=] {
    CUctx_st* const home = resolve(stream).home;
    *green = home->green;
    return answer(out, *green != nullptr ? &primaries[home->device] : home);
  });
}

cudaError_t cuDevicePrimaryCtxRetain(CUctx_st** out, int device) {
  return driver_call(__func__, [=] { return ++resources, answer(out, &primaries[device]); });
}

cudaError_t cuDevicePrimaryCtxRelease(int /*device*/) { return --resources, cudaSuccess; }

cudaError_t cuDevicePrimaryCtxGetState(int device, unsigned* /*flags*/, int* active) {
  return answer(active, primaries[device].active ? 1 : 0);
}

cudaError_t cuCtxCreate(CUctx_st** out, void* /*affinities*/, int /*count*/, unsigned /*flags*/,
                        int device) {
  return answer(out, current = new CUctx_st{device, true});
}

cudaError_t cuCtxDestroy(CUctx_st* context) {
  if (current == context) current = nullptr;
  delete context;
  return cudaSuccess;
}

// Going back to the thread's own mode is never made to fail.
cudaError_t cuThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  const auto exchange = [=] { return answer(mode, std::exchange(capture_mode, *mode)); };
  return *mode == cudaStreamCaptureModeRelaxed ? driver_call(__func__, exchange) : exchange();
}

// The fake has no multiprocessors to share out.
cudaError_t cuDeviceGetDevResource(int /*device*/, void* /*out*/, int /*type*/) {
  return cudaSuccess;
}
cudaError_t cuDevResourceGenerateDesc(void** /*out*/, void* /*resources*/, unsigned /*count*/) {
  return cudaSuccess;
}
cudaError_t cuDevSmResourceSplitByCount(void* /*out*/, unsigned* /*groups*/, void* /*whole*/,
                                        void* /*rest*/, unsigned /*flags*/, unsigned /*least*/) {
  return cudaSuccess;
}

cudaError_t cuGreenCtxCreate(CUgreenCtx_st** out, void* /*resources*/, int device,
                             unsigned /*flags*/) {
  *out = new CUgreenCtx_st{{device, true}};
  return answer(&(*out)->as_context.green, *out);
}

cudaError_t cuGreenCtxDestroy(CUgreenCtx_st* green) {
  delete green;
  return cudaSuccess;
}

cudaError_t cuGreenCtxStreamCreate(cudaStream_t* out, CUgreenCtx_st* green, unsigned /*flags*/,
                                   int priority) {
  return create(out, {&green->as_context, priority, {}});
}

cudaError_t cuCtxFromGreenCtx(CUctx_st** out, CUgreenCtx_st* green) {
  return driver_call(__func__, [=] { return answer(out, &green->as_context); });
}

/// Finds the latest form of a function that both `version` and the driver have.
cudaError_t cuGetProcAddress(const char* name, void** out, int version,
                             unsigned long long /*flags*/, void* /*result*/) {
  struct entry {
    std::string_view name;
    int since;
    void* address;
  };
#define ENTRY(function, since) \
  entry { #function, since, reinterpret_cast<void*>(function) }
  static const entry entries[] = {
      ENTRY(cuGetProcAddress, 12000),
      ENTRY(cuCtxGetCurrent, 4000),
      ENTRY(cuCtxSetCurrent, 4000),
      ENTRY(cuCtxGetId, 12000),
      ENTRY(cuStreamGetCtx, 9020),
      entry{"cuStreamGetCtx", 12050, reinterpret_cast<void*>(cuStreamGetCtx_v2)},
      ENTRY(cuDevicePrimaryCtxRetain, 7000),
      ENTRY(cuDevicePrimaryCtxRelease, 11000),
      ENTRY(cuDevicePrimaryCtxGetState, 7000),
      ENTRY(cuCtxCreate, 11040),
      ENTRY(cuCtxDestroy, 4000),
      ENTRY(cuThreadExchangeStreamCaptureMode, 10010),
      ENTRY(cuDeviceGetDevResource, 12040),
      ENTRY(cuDevSmResourceSplitByCount, 12040),
      ENTRY(cuDevResourceGenerateDesc, 12040),
      ENTRY(cuGreenCtxCreate, 12040),
      ENTRY(cuGreenCtxDestroy, 12040),
      ENTRY(cuGreenCtxStreamCreate, 12050),
      ENTRY(cuCtxFromGreenCtx, 12040)};
  *out = nullptr;
  for (const entry& each : entries) {
    if (each.name == name && each.since <= std::min(version, driver_version)) *out = each.address;
  }
  return cudaSuccess;
}

}  // namespace

void fake::install_driver(int version) { driver_version = version; }

void fake::fail_after(int countdown) {
  failed = "";
  calls_until_failure = countdown;
}

std::string fake::failed_call() { return failed; }
int fake::live_resources() { return resources; }
bool fake::is_running() { return depth != 0; }

// The names of the parameters are not those in the toolkit's header.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** out, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* result) {
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** out, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* result) {
  const unsigned version = 12090;  // a shared runtime may be newer than the program's headers
#endif
  return runtime_call(__func__, [=] {
    return cuGetProcAddress(name, out, static_cast<int>(version), flags, result);
  });
}

cudaError_t cudaDriverGetVersion(int* out) {
  return runtime_call(__func__, [=] { return answer(out, driver_version); });
}

cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorString(cudaError_t /*status*/) { return "as the fake has it"; }
const char* cudaGetErrorName(cudaError_t status) {
  return status == cudaErrorInvalidDevice ? "cudaErrorInvalidDevice" : "cudaErrorOfTheFake";
}

cudaError_t cudaGetDeviceCount(int* out) {
  return runtime_call(__func__, [=] { return answer(out, device_count); });
}

cudaError_t cudaGetDevice(int* out) {
  return runtime_call(__func__,
                      [=] { return answer(out, current != nullptr ? current->device : 0); });
}

cudaError_t cudaInitDevice(int device, unsigned /*device_flags*/, unsigned /*flags*/) {
  return runtime_call(__func__, [=] {
    return exists(device) ? answer(&primaries[device].active, true) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaSetDevice(int device) {
  const cudaError_t status = cudaInitDevice(device, 0, 0);
  return status == cudaSuccess ? answer(&current, &primaries[device]) : status;
}

cudaError_t cudaDeviceGetAttribute(int* out, cudaDeviceAttr which, int device) {
  const int value = which == cudaDevAttrWarpSize                 ? 32
                    : which == cudaDevAttrComputeCapabilityMajor ? 9
                    : which == cudaDevAttrComputeMode            ? 0
                    : which == cudaDevAttrMemoryPoolsSupported   ? static_cast<int>(device != 2)
                                                                 : 1;
  return runtime_call(__func__,
                      [=] { return exists(device) ? answer(out, value) : cudaErrorInvalidDevice; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* out, int device) {
  return runtime_call("cudaGetDeviceProperties", [=] {
    std::snprintf(out->name, sizeof out->name, "Fake GPU %d", device);
    out->uuid.bytes[0] = static_cast<char>(1 + device);
    return exists(device) ? answer(&out->totalGlobalMem, 2000U) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* out, int size, int device) {
  return runtime_call(__func__, [=] {
    std::snprintf(out, static_cast<std::size_t>(size), "0000:0%d:00.0", device);
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* out, int device, int peer) {
  return runtime_call(__func__, [=] {
    return exists(device) ? answer(out, device + peer == 1 ? 1 : 0) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaMemGetInfo(std::size_t* available, std::size_t* total) {
  return binding_call(__func__, [=] { return *total = 2000, answer(available, 1000U); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return binding_call(__func__, [=] { return *least = 0, answer(greatest, -5); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* out, unsigned /*flags*/, int priority) {
  return binding_call(__func__,
                      [=] { return create(out, {current, std::clamp(priority, -5, 0), {}}); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* out) {
  return binding_call(__func__, [=] { return answer(out, resolve(stream).priority); });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* out) {
  return binding_call(__func__, [=] {
    return ruins_capture_of(stream) ? cudaErrorStreamCaptureUnsupported
                                    : answer(out, resolve(stream).id);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return binding_call(__func__, [=] {
    return captures.emplace(&resolve(stream), capture{mode}).second ? cudaSuccess
                                                                    : cudaErrorIllegalState;
  });
}

// It ends the capture even when it fails.
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* out) {
  const auto ended = captures.extract(&resolve(stream));
  return binding_call(__func__, [&] {
    if (ended.empty()) return cudaErrorIllegalState;
    return ended.mapped().is_ruined ? cudaErrorStreamCaptureInvalidated
                                    : create(out, ended.mapped().nodes);
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* out, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return binding_call(__func__, [=] {
    return ruins_captures() ? cudaErrorStreamCaptureUnsupported : create(out, {*graph});
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return binding_call(__func__, [=] {
    for (const auto& call : graph->calls) {
      enqueue(resolve(stream), true, [call] { call.first(call.second); });
    }
    return cudaSuccess;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  ruins_captures();
  return destroy(graph);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* out) {
  return binding_call(__func__, [=] {
    return answer(out, captures.count(&resolve(stream)) != 0 ? cudaStreamCaptureStatusActive
                                                             : cudaStreamCaptureStatusNone);
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return binding_call(__func__, [=] {
    return ruins_capture_of(stream) ? cudaErrorStreamCaptureUnsupported
                                    : outside_captures(finish, resolve(stream).tail);
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return binding_call(__func__, [=] { return outside_captures(query, resolve(stream).tail); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return binding_call(__func__, [=] {
    enqueue(resolve(stream), !is_done(event->marked), [marked = event->marked] { finish(marked); });
    return flags == 0 ? cudaSuccess : cudaErrorIllegalState;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  return binding_call(__func__, [=] {
    if (const auto found = captures.find(&resolve(stream)); found != captures.end()) {
      found->second.nodes.calls.emplace_back(function, argument);
    } else {
      enqueue(resolve(stream), true, [=] { function(argument); });
    }
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* out, unsigned flags) {
  return binding_call(__func__, [=] { return create(out, {current, flags, {}}); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return binding_call(__func__, [=] { return record(event, stream); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return binding_call(__func__,
                      [=] { return flags == 0 ? record(event, stream) : cudaErrorIllegalState; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call(__func__, [=] { return outside_captures(finish, event->marked); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return runtime_call(__func__, [=] { return outside_captures(query, event->marked); });
}

cudaError_t cudaEventElapsedTime(float* out, cudaEvent_t start, cudaEvent_t end) {
  return binding_call("cudaEventElapsedTime", [=] {
    const bool timed = ((start->flags | end->flags) & cudaEventDisableTiming) == 0;
    if (!timed || !start->marked.valid() || !end->marked.valid() || start->home != end->home) {
      return cudaErrorInvalidResourceHandle;
    }
    if (!is_done(start->marked) || !is_done(end->marked)) return cudaErrorNotReady;
    return answer(
        out,
        std::chrono::duration<float, std::milli>(end->marked.get() - start->marked.get()).count());
  });
}

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* /*out*/, cudaEvent_t event) {
  return binding_call(__func__, [=] {
    return (event->flags & cudaEventInterprocess) != 0 ? cudaSuccess
                                                       : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* /*out*/, cudaIpcEventHandle_t /*handle*/) {
  return binding_call(__func__,
                      [] { return cudaErrorDeviceUninitialized; });  // it is this process's own
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
