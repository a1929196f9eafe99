// Where the algorithms on a stream get their memory, and how much they keep.

#include "grouped/job.cuh"
#include "grouped/meters.hpp"
#include "runtime/green.hpp"

#include <cupola/scan_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <deque>

#if __has_include(<cuda/stream_ref>)
#include <cuda/stream_ref>
using resource_stream = cuda::stream_ref;
#else
using resource_stream = cupola::stream_ref;  // CUDA 12.0 has none
#endif

namespace grouped_test {

static __global__ void wait_for(const volatile int* flag) {
  while (*flag == 0) {
  }
}

TEST_CASE("calls that are queued on 2,000 streams share a bounded memory, which can be released",
          "[alone]") {
  support::require_gpu();
  std::deque<job> jobs;
  for (std::uint64_t i = 0; i < 20; ++i) jobs.emplace_back(200'000, i);
  std::deque<cupola::stream> streams;
  for (int i = 0; i < 2000; ++i) streams.emplace_back(cupola::device::current());
  int* flag = nullptr;
  cupola::check(cudaMallocHost(&flag, sizeof *flag), "cudaMallocHost");
  *flag = 1;
  wait_for<<<1, 1>>>(flag);
  for (const cupola::stream& each : streams) jobs[0].enqueue(each);  // CUDA's own memory for each
  cupola::release_memory();

  const memory_meter meter{};
  *flag = 0;
  wait_for<<<1, 1, 0, streams[0]>>>(flag);
  const cupola::event opened(streams[0]);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (i == 100) *flag = 1;  // before CUDA's queues fill up
    streams[i].wait(opened);
    jobs[i % jobs.size()].enqueue(streams[i]);
  }
  for (const job& each : jobs) CHECK(each.take_result());
  CHECK(meter.lost() >= 32);
  CHECK(meter.lost() <= 64);
  cupola::release_memory();
  CHECK(meter.lost() <= 2);
  cupola::check(cudaFreeHost(flag), "cudaFreeHost");
}

TEST_CASE("green contexts that end leave no memory behind", "[alone]") {
  runtime_test::green_stream::require();
  const job work(200'000);
  const buffer<char> bytes(work.scratch_size());
  // The driver keeps some memory for each, so compare with calls in which cupola allocates nothing.
  const auto lost_with = [&](cupola::memory_source memory) {
    const memory_meter meter{};
    for (int i = 0; i < 12; ++i) {
      const runtime_test::green_stream green(0);
      work.enqueue(green, memory);
      work.run(green, memory);
      REQUIRE(work.take_result());
    }
    return meter.lost();
  };
  lost_with({});
  const double by_the_driver = lost_with({bytes.data(), bytes.size()});
  CHECK(lost_with({}) <= by_the_driver + 4);
}

TEST_CASE("a green context's asynchronous call returns at once") {
  runtime_test::green_stream::require();
  const job work(200'000);
  const runtime_test::green_stream green(0);
  work.run(green);
  runtime_test::gate held(green);
  work.enqueue(green);
  held.open();
  CHECK(work.take_result());
}

/// Hands out memory that is full of rubbish, and notes what is outstanding.
struct counting_resource {
  int allocations = 0;
  std::size_t outstanding = 0;

  void* take(cudaStream_t stream, std::size_t size) {
    void* memory = nullptr;
    cupola::check(cudaMallocAsync(&memory, size, stream), "cudaMallocAsync");
    cupola::check(cudaMemsetAsync(memory, 1, size, stream), "cudaMemsetAsync");
    ++allocations;
    outstanding += size;
    return memory;
  }

  void give_back(cudaStream_t stream, void* memory, std::size_t size) {
    outstanding -= size;
    cupola::check(cudaFreeAsync(memory, stream), "cudaFreeAsync");
  }
};

struct newer_resource : counting_resource {
  void* allocate(resource_stream stream, std::size_t size, std::size_t /*alignment*/) {
    return take(stream.get(), size);
  }
  void deallocate(resource_stream stream, void* memory, std::size_t size,
                  std::size_t /*alignment*/) {
    give_back(stream.get(), memory, size);
  }
};

struct older_resource : counting_resource {
  void* allocate(std::size_t size, std::size_t alignment);
  void* allocate_async(std::size_t size, std::size_t /*alignment*/, resource_stream stream) {
    return take(stream.get(), size);
  }
  void deallocate_async(void* memory, std::size_t size, std::size_t /*alignment*/,
                        resource_stream stream) {
    give_back(stream.get(), memory, size);
  }
};

TEST_CASE("blocking and asynchronous calls take a resource of either spelling, or bytes") {
  support::require_gpu();
  const job work(300'000);
  const cupola::stream stream(cupola::device::current());
  newer_resource newer;
  older_resource older;
  work.enqueue(stream, newer);
  CHECK(work.take_result());
  work.run(stream, older);
  CHECK(work.take_result());
  CHECK((newer.allocations == 1 && older.allocations == 1 &&
         newer.outstanding + older.outstanding == 0));

  const buffer<char> bytes(work.scratch_size());
  work.run(stream, cupola::scratch{bytes.data(), bytes.size()});
  CHECK(work.take_result());
  CHECK(bytes.read() != std::vector<char>(bytes.size()));
}

TEST_CASE(
    "the scratch size is never 0, takes null pointers, and never shrinks as the input grows") {
  const int* const in = nullptr;
  int* const out = nullptr;
  const std::vector<int> memory(1 << 22);
  std::size_t before[3] = {1, 1, 1};
  for (std::size_t size = 0; size < memory.size(); size += size / 7 + 1) {
    const int* const first = memory.data();
    const std::size_t now[] = {
        cupola::reduce_by_key_scratch_size(first, first + size, in, out, out),
        cupola::inclusive_scan_by_key_scratch_size(first, first + size, in, out),
        cupola::segmented_reduce_scratch_size(first, first + size, first, first + size, out, 0)};
    for (int i = 0; i < 3; ++i)
      REQUIRE((now[i] >= std::exchange(before[i], now[i]) && now[i] <= 1 << 20));
  }
}

TEST_CASE("a captured call can be cloned and nested, and dead graphs' memory is used again",
          "[alone]") {
  support::require_gpu();
  const job work(3'000'000);
  const cupola::stream stream(cupola::device::current());
  const auto nested_clone = [&] {
    const cudaGraph_t graph = capture(stream, [&] { work.enqueue(stream); });
    cudaGraph_t clone = nullptr;
    cudaGraph_t parent = nullptr;
    cudaGraphNode_t node = nullptr;
    cupola::check(cudaGraphClone(&clone, graph), "cudaGraphClone");
    cupola::check(cudaGraphCreate(&parent, 0), "cudaGraphCreate");
    cupola::check(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, clone), "add child");
    for (const cudaGraph_t each : {graph, clone}) cupola::check(cudaGraphDestroy(each), "destroy");
    replay(parent, stream);
    return work.take_result();
  };
  CHECK(nested_clone());
  const memory_meter meter{};
  for (int i = 0; i < 60; ++i) REQUIRE(nested_clone());
  CHECK(meter.lost() <= 6);
}

#if CUDART_VERSION >= 13000
TEST_CASE("a call can be captured into the body of a conditional node") {
  support::require_gpu();
  const job work(1'000'000);
  const cupola::stream stream(cupola::device::current());
  cudaGraph_t graph = nullptr;
  cupola::check(cudaGraphCreate(&graph, 0), "cudaGraphCreate");
  cudaGraphNodeParams node{};
  node.type = cudaGraphNodeTypeConditional;
  node.conditional.type = cudaGraphCondTypeIf;
  node.conditional.size = 1;
  cupola::check(cudaGraphConditionalHandleCreate(&node.conditional.handle, graph, 1,
                                                 cudaGraphCondAssignDefault),
                "handle");
  cudaGraphNode_t added = nullptr;
  cupola::check(cudaGraphAddNode(&added, graph, nullptr, nullptr, 0, &node), "cudaGraphAddNode");
  cudaGraph_t body = node.conditional.phGraph_out[0];
  cupola::check(
      cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal),
      "begin");
  work.enqueue(stream);
  cupola::check(cudaStreamEndCapture(stream, &body), "end");
  replay(graph, stream);
  CHECK(work.take_result());
}
#endif

TEST_CASE("every algorithm can be captured, in its own memory or the caller's") {
  support::require_gpu();
  constexpr int size = 200'000;
  const cupola::stream stream(cupola::device::current());
  const buffer<int> ones(std::vector<int>(2 * size, 1));
  const buffer<int> offsets({0, size - 1, size});
  const int* const in = ones.data();
  const auto table = cupola::rows(in, 2);
  int* const nowhere = nullptr;
  const buffer<char> bytes(
      std::max({cupola::run_length_encode_scratch_size(in, in + size, nowhere, nowhere),
                cupola::inclusive_scan_by_key_scratch_size(in, in + size, in, nowhere),
                cupola::segmented_reduce_scratch_size(offsets.data(), offsets.end(), table,
                                                      table + size, cupola::rows(nowhere, 2), 0)}));
  for (const cupola::memory_source memory :
       std::vector<cupola::memory_source>{cupola::memory_source(), {bytes.data(), bytes.size()}}) {
    const buffer<int> scanned(size);
    const buffer<int> out(7);
    replay(capture(stream,
                   [&] {
                     cupola::run_length_encode_async(stream, memory, in, in + size, out.data(),
                                                     out.data() + 1, out.data() + 2);
                     cupola::inclusive_scan_by_key_async(stream, memory, in, in + size, in,
                                                         scanned.data());
                     cupola::segmented_reduce_async(stream, memory, offsets.data(), offsets.end(),
                                                    table, table + size,
                                                    cupola::rows(out.data() + 3, 2), 0);
                   }),
           stream);
    CHECK(out.read() == std::vector<int>{1, size, 1, size - 1, size - 1, 1, 1});
    CHECK(scanned.read().back() == size);
  }
}

}  // namespace grouped_test
