// The asynchronous forms: blocking, capture, scratch memory, and calls side by side.

#include "grouped/job.cuh"
#include "support/process.hpp"

#include <cupola/event.hpp>
#include <cupola/reduce_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/discard_iterator.h>

#include <catch2/matchers/catch_matchers_string.hpp>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

namespace grouped_test {

using Catch::Matchers::ContainsSubstring;

__global__ void busy_for(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

TEST_CASE("the asynchronous form writes the count, at every size") {
  support::require_gpu();
  const cupola::stream stream(cupola::device::current());
  for (const std::size_t size : {0U, 1U, 4000U, 50'000U, 12'000'000U}) {
    const job work(size);
    work.enqueue(stream);
    CHECK((work.take_result() && work.count_is_right()));
  }

  const buffer<int> keys({1, 1, 2});
  const buffer<int> out(4);
  const buffer<std::uint8_t> counts({9, 9, 9});
  cupola::reduce_by_key_async(stream, keys.data(), keys.end(), keys.data(), out.data(),
                              out.data() + 2, counts.data() + 1);
  CHECK(counts.read() == std::vector<std::uint8_t>{9, 2, 9});
  CHECK_THROWS_WITH(cupola::reduce_by_key_async(stream, keys.data(), keys.end(), keys.data(),
                                                out.data(), out.data() + 2, keys.data()),
                    ContainsSubstring("count_out"));
}

TEST_CASE("queued behind a long kernel, the asynchronous form returns at once") {
  support::require_gpu();
  const job work(1'000'000);
  const cupola::stream first(cupola::device::current());
  const cupola::stream second(cupola::device::current());
  work.enqueue(first);  // has CUDA load the kernel, which may wait for the device
  for (const cupola::stream_ref stream : {cupola::stream_ref(first), cupola::stream_ref(second)}) {
    busy_for<<<1, 1, 0, stream>>>(200'000'000);
    const cupola::event long_kernel(stream);
    work.enqueue(stream);  // on the second stream, this has to allocate a workspace
    CHECK_FALSE(long_kernel.ready());
  }
  CHECK(work.take_result());
}

TEST_CASE("scratch of exactly the size asked for, full of rubbish at an odd address, is enough") {
  support::require_gpu();
  for (const std::size_t size : {6000U, 200'000U, 6'000'000U}) {
    const job work(size);
    const std::size_t needed = work.scratch_size();
    CHECK((needed > 0 && needed < std::max<std::size_t>(4096, size * 8 / 20)));
    // Would pass for records with the first tag.
    std::vector<std::uint8_t> rubbish(needed + 64);
    for (std::size_t i = 0; i < rubbish.size(); ++i) rubbish[i] = i % 8 == 7 ? 0 : 1;
    const buffer<std::uint8_t> memory(rubbish);

    CHECK_THROWS_WITH(
        work.enqueue(cudaStreamLegacy, cupola::scratch{memory.data() + 1, needed - 1}),
        ContainsSubstring("bytes of scratch"));
    CHECK(work.is_untouched());
    work.enqueue(cudaStreamLegacy, cupola::scratch{memory.data() + 1, needed});
    CHECK(work.take_result());
    const std::vector<std::uint8_t> after = memory.read();
    CHECK((after[0] == 1 && std::equal(after.rbegin(), after.rbegin() + 63, rubbish.rbegin())));
  }
}

const support::scenario captured_first("captured first", [](const std::string&) {
  const job work(1'000'000);
  const cupola::stream stream(cupola::device::current());
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  cupola::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin");
  work.enqueue(stream);
  try {
    work.run(stream);
  } catch (const cupola::cuda_error& error) {
    std::puts(error.what());
  }
  cupola::check(cudaStreamEndCapture(stream, &graph), "end");
  cupola::check(cudaGraphInstantiate(&replay, graph, 0), "instantiate");
  bool right = work.is_untouched();
  for (int i = 0; i < 3; ++i) {
    cupola::check(cudaGraphLaunch(replay, stream), "launch");
    right = right && work.take_result() && work.count_is_right();
  }
  return right ? 0 : 1;
});

TEST_CASE("a first call can be captured and replayed, and the blocking form declines to be") {
  support::require_gpu();
  const support::outcome result = captured_first.run();
  CHECK(result.status == 0);
  CHECK_THAT(result.output, ContainsSubstring("capture reduce_by_key_async instead"));
}

TEST_CASE("a call does not disturb the capture of another stream") {
  support::require_gpu();
  const job work(100'000);
  const cupola::stream captured(cupola::device::current());
  const cupola::stream other(cupola::device::current());
  cudaGraph_t graph = nullptr;
  cupola::check(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal), "begin");
  work.enqueue(other);
  CHECK(cudaStreamEndCapture(captured, &graph) == cudaSuccess);
  cupola::check(cudaGraphDestroy(graph), "cudaGraphDestroy");
  CHECK(work.take_result());
}

TEST_CASE("a blocking call and another thread's capture both work") {
  support::require_gpu();
  const job work(100'000);
  const cupola::stream captured(cupola::device::current());
  const cupola::stream other(cupola::device::current());
  const auto capture_survives = [&](auto meanwhile) {
    cudaGraph_t graph = nullptr;
    cupola::check(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal), "begin");
    std::thread(meanwhile).join();
    const cudaError_t status = cudaStreamEndCapture(captured, &graph);
    if (graph != nullptr) cupola::check(cudaGraphDestroy(graph), "cudaGraphDestroy");
    static_cast<void>(cudaGetLastError());
    return status == cudaSuccess;
  };
  CHECK(capture_survives([&] { work.run(other); }));
  CHECK(work.take_result());
  CHECK_FALSE(capture_survives([&] { static_cast<void>(cudaStreamSynchronize(other)); }));
}

TEST_CASE("a count that could not hold the items is refused, and one may be discarded") {
  support::require_gpu();
  const buffer<unsigned> keys(300);
  const buffer<unsigned> out(2);
  const buffer<std::uint8_t> count(1);
  const auto reduce = [&](auto count_out) {
    cupola::reduce_by_key_async(cudaStreamLegacy, keys.data(), keys.end(),
                                thrust::make_constant_iterator(1U), out.data(), out.data() + 1,
                                count_out);
  };
  CHECK_THROWS_WITH(reduce(count.data()), ContainsSubstring("count_out cannot hold 300"));
  CHECK_THROWS_WITH(reduce(out.data()), ContainsSubstring("count_out starts inside keys_out"));
  reduce(thrust::make_discard_iterator());
  CHECK(out.read()[1] == 300);
}

TEST_CASE("the asynchronous segmented_reduce counts bad offsets") {
  support::require_gpu();
  const buffer<int> values(1'000'000);
  std::vector<int> offsets(values.size() / 2);
  for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] = static_cast<int>(2 * i);
  const buffer<int> out(offsets.size());
  const buffer<int> count(std::vector<int>{-1});
  const auto bad_offsets = [&] {
    const buffer<int> in(offsets);
    cupola::segmented_reduce_async(cudaStreamLegacy, in.data(), in.end(), values.data(),
                                   values.end(), out.data(), 0, {}, count.data());
    return count.read()[0];
  };
  CHECK(bad_offsets() == 0);
  offsets[0] = -1;
  offsets[1000] = 3;
  offsets[300'000] = -7;
  offsets.back() = 1'000'001;
  CHECK(bad_offsets() == 4);
}

TEST_CASE("threads and streams reduce side by side") {
  support::require_gpu();
  std::vector<job> jobs;
  jobs.reserve(6);
  for (std::uint64_t i = 0; i < 6; ++i) jobs.emplace_back(300'000 + 100'000 * i, i);
  const cupola::stream common(cupola::device::current());
  std::atomic<int> wrong{0};
  std::vector<std::thread> threads;
  threads.reserve(jobs.size());
  for (const job& work : jobs) {
    threads.emplace_back([&] {
      for (int round = 0; round < 20; ++round) {
        const cupola::stream fresh(cupola::device(0));
        const cupola::stream_ref streams[] = {fresh, common, cudaStreamPerThread};
        for (int i = 0; i < 10; ++i) work.enqueue(streams[round % 3]);
        if (round % 2 == 0) work.run(streams[round % 3]);
        if (!work.take_result()) ++wrong;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
}

TEST_CASE("a workspace outlasts its 16-bit tags") {
  support::require_gpu();
  const job large(400'000, 1);
  const job other(400'000, 2);
  const job small(6000);
  const cupola::stream stream(cupola::device::current());
  // The records of `large` would have the right tag again just when `other` runs.
  large.enqueue(stream);
  for (int call = 0; call < 65'534; ++call) small.enqueue(stream);
  other.enqueue(stream);
  CHECK((large.take_result() && small.take_result() && other.take_result()));
}

TEST_CASE("sums keep their bits while other kernels hold most of the GPU") {
  support::require_gpu();
  std::mt19937_64 random(21);
  std::vector<float> values(12'000'000);
  for (float& value : values) value = static_cast<float>(random() % 100'000) / 7;
  const buffer<int> keys(random_keys<int>(values.size(), 2'000'000, random));
  const buffer<float> values_in(values);
  const buffer<int> keys_out(100);
  const buffer<float> sums(100);
  const cupola::device gpu = cupola::device::current();
  const cupola::stream stream(gpu);
  const cupola::stream rival(gpu, -1);
  const int multiprocessors = gpu.attr(cupola::device::attrs::multiprocessor_count);

  std::vector<float> alone;
  for (int eighths = 0; eighths < 16; ++eighths) {
    if (eighths != 0) {
      busy_for<<<static_cast<unsigned>(multiprocessors * eighths / 8), 1024, 0, rival>>>(3'000'000);
    }
    cupola::reduce_by_key(stream, keys.data(), keys.end(), values_in.data(), keys_out.data(),
                          sums.data());
    if (eighths == 0) alone = sums.read();
    CHECK((sums.read() == alone));
  }
}

TEST_CASE("an error that the user has pending survives a call") {
  support::require_gpu();
  const job work(100'000);
  CHECK(cudaSetDevice(1000) == cudaErrorInvalidDevice);
  work.run(cudaStreamLegacy);
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
}

const support::scenario after_reset("after reset", [](const std::string&) {
  for (int life = 0; life < 3; ++life) {
    {
      const job work(100'000);
      work.enqueue(cudaStreamLegacy);
      work.run(cupola::stream(cupola::device(0)));
      if (!work.take_result()) return 1;
    }
    cupola::check(cudaDeviceReset(), "cudaDeviceReset");
  }
  return 0;
});

TEST_CASE("calls go on working after cudaDeviceReset") {
  support::require_gpu();
  const support::outcome result = after_reset.run();
  CHECK(result.output.empty());
  CHECK(result.status == 0);
}

const support::scenario out_of_memory("out of memory", [](const std::string&) {
  const job work(100'000);
  std::vector<void*> hoard;
  for (std::size_t size = std::size_t{1} << 36; size >= 1 << 16; size /= 4) {
    for (void* block = nullptr; cudaMalloc(&block, size) == cudaSuccess;) hoard.push_back(block);
  }
  static_cast<void>(cudaGetLastError());
  try {
    work.enqueue(cudaStreamLegacy);
  } catch (const cupola::cuda_error& error) {
    std::puts(error.what());
  }
  const bool untouched = work.is_untouched();
  for (void* block : hoard) cupola::check(cudaFree(block), "cudaFree");
  work.enqueue(cudaStreamLegacy);
  return untouched && work.take_result() ? 0 : 1;
});

TEST_CASE("with no memory left a call throws before it writes, and a later one works", "[alone]") {
  support::require_gpu();
  const support::outcome result = out_of_memory.run();
  CHECK(result.status == 0);
  CHECK_THAT(result.output, ContainsSubstring("cudaErrorMemoryAllocation"));
}

}  // namespace grouped_test
