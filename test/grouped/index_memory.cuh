#pragma once

// The memory of reduce_by_index, which unlike that of the other algorithms grows with the input.

#include "grouped/histogram.hpp"
#include "grouped/meters.hpp"
#include "grouped/reduce_by_index.hpp"
#include "runtime/helpers.hpp"
#include "support/process.hpp"

#include <cstdio>
#include <deque>
#include <future>
#include <stdexcept>
#include <string>

inline bool hides_memory_pools = false;

// The linker sends the program's calls of cudaDeviceGetAttribute here.
// NOLINTBEGIN(bugprone-reserved-identifier, misc-definitions-in-headers)
extern "C" cudaError_t __real_cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device);
extern "C" cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, which, device);
  if (hides_memory_pools && which == cudaDevAttrMemoryPoolsSupported) *value = 0;
  return status;
}
// NOLINTEND(bugprone-reserved-identifier, misc-definitions-in-headers)

namespace grouped_test {

/// An addition that cupola does not know, and so sorts for.
struct in_order {
  __host__ __device__ float operator()(float a, float b) const { return a + b; }
};

/// A histogram, float sums and sums of rows by the same indices, which is one call for each cell
/// and one for the sort.
class index_job {
 public:
  index_job(std::size_t size, std::size_t bins, spread how = spread::with_strays)
      : indices_(draw_indices<int>(size, bins, how, 1)),
        values_(small_values<float>(size, 2)),
        counts_(std::vector<unsigned>(bins, 99)),
        sums_(bins),
        row_sums_(bins) {}

  /// `lend(size)` gives the memory for a call that asks for that size.
  template <class Lend>
  void enqueue(cupola::stream_ref on, Lend lend) {
    const int* const first = indices_in_.data();
    const int* const last = indices_in_.end();
    const float* const values = values_in_.data();
    const auto rows_in = cupola::rows(values, 1);
    const auto rows_out = cupola::rows(row_sums_.data(), 1);
    const auto rows_end = rows_out + static_cast<std::ptrdiff_t>(row_sums_.size());
    std::uint64_t* const left_out = left_out_.data();
    cupola::histogram_async(
        on, lend(cupola::histogram_scratch_size(first, last, counts_.data(), counts_.end())), first,
        last, counts_.data(), counts_.end(), left_out);
    cupola::reduce_by_index_async(on,
                                  lend(cupola::reduce_by_index_scratch_size(
                                      first, last, values, sums_.data(), sums_.end(), 0)),
                                  first, last, values, sums_.data(), sums_.end(), 0, {},
                                  left_out + 1);
    cupola::reduce_by_index_async(on,
                                  lend(cupola::reduce_by_index_scratch_size(
                                      first, last, rows_in, rows_out, rows_end, 0, in_order{})),
                                  first, last, rows_in, rows_out, rows_end, 0, in_order{},
                                  left_out + 2);
  }

  void enqueue(cupola::stream_ref on) {
    enqueue(on, [](std::size_t /*size*/) { return cupola::memory_source(); });
  }

  bool is_right() const {
    const auto sums =
        plain_scatter(indices_, values_, std::vector<float>(sums_.size()), std::plus<>{});
    return counts_.read() == plain_counts(indices_, std::vector<unsigned>(counts_.size())).table &&
           sums_.read() == sums.table && row_sums_.read() == sums.table &&
           left_out_.read() == std::vector<std::uint64_t>(3, sums.left_out);
  }

  bool is_untouched() const { return counts_.read() == std::vector<unsigned>(counts_.size(), 99); }

 private:
  std::vector<int> indices_;
  std::vector<float> values_;
  support::buffer<int> indices_in_{indices_};
  support::buffer<float> values_in_{values_};
  support::buffer<unsigned> counts_;
  support::buffer<float> sums_;
  support::buffer<float> row_sums_;
  support::buffer<std::uint64_t> left_out_{std::vector<std::uint64_t>(3, 99)};
};

TEST_CASE("scratch memory of exactly the size asked for will do, at an odd address") {
  use_card(GENERATE(static_cast<void (*)(card&)>(nullptr), make_older));
  std::vector<table_case> cases = few_tables();
  cases.insert(cases.end(), {{3'000'000, 50'000}, {2'000'000, 3'000'000}, {20'000, 9'000'000}});
  for (const table_case each : cases) {
    for (const spread how : {spread::with_strays, spread::zipf}) {
      CAPTURE(each.size, each.bins, how);
      index_job job(each.size, each.bins, how);
      std::deque<guarded<on_each_card, char>> lent;
      job.enqueue(cudaStreamPerThread, [&](std::size_t size) {
        return cupola::scratch{lent.emplace_back(size, 3).begin(), size};
      });
      CHECK(job.is_right());
      for (const auto& bytes : lent) bytes.read();
    }
  }
}

/// An output iterator that adds up what is written to it.
struct adding_output {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = void;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = void;

  unsigned* total;

  __host__ __device__ adding_output operator*() const { return *this; }
  __host__ __device__ adding_output operator+(difference_type /*count*/) const { return *this; }
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  __device__ void operator=(std::uint64_t count) const { *total += static_cast<unsigned>(count); }
};

TEST_CASE("the number of items left out is written once, however many passes a table takes") {
  use_card(make_tiny);
  const auto indices = draw_indices<int>(100'000, 3'000'000, spread::with_strays, 1);
  const support::buffer<int> indices_in(indices);
  const support::buffer<unsigned> counts(3'000'000);
  const support::buffer<unsigned> total(1);
  cupola::histogram_async(cudaStreamPerThread, indices_in.data(), indices_in.end(), counts.data(),
                          counts.end(), adding_output{total.data()});
  CHECK(total.read()[0] == plain_counts(indices, std::vector<unsigned>(counts.size())).left_out);
}

TEST_CASE("a call by index may be a thread's first use of CUDA") {
  use_card(nullptr);
  index_job job(3'000'000, 1000);
  const support::buffer<char> bytes(100 << 20);
  std::async(std::launch::async, [&] {
    job.enqueue(cudaStreamLegacy,
                [&](std::size_t size) { return cupola::scratch{bytes.data(), size}; });
  }).get();
  CHECK(job.is_right());
}

TEST_CASE("the scratch size by index covers every plan, never shrinks, and is linear") {
  namespace gpu = cupola::detail::gpu;
  const std::vector<int> memory(1);
  const auto check = [&](std::size_t bins, auto make_job) {
    std::size_t before = 1;
    for (std::size_t size = 0; size < std::size_t{1} << 34; size += size / 3 + 1) {
      auto job = make_job(memory.data());
      job.groups.size = size;
      job.groups.bins = bins;
      const std::size_t asked = gpu::scratch_size(job);
      CAPTURE(size, bins, asked);
      REQUIRE((asked >= std::exchange(before, asked) && asked <= 44 * size + bins + (1 << 20)));
      for (const std::size_t multiprocessors : {1U, 20U, 132U, 256U}) {
        for (const std::size_t shared : {64U << 10, 99U << 10, 227U << 10}) {
          const std::size_t bytes = gpu::table_plan(job.groups, cupola::detail::get<0>(job.columns))
                                        .bytes({multiprocessors, shared, {}}, true);
          if (gpu::scratch_needs{0, bytes}.size() > asked)
            FAIL(multiprocessors << " SMs with " << shared << " bytes need " << bytes);
        }
      }
    }
  };
  using cupola::detail::on_sizes;
  for (std::size_t bins = 0; bins < std::size_t{1} << 31; bins += bins / 2 + 1) {
    check(bins, [](const int* in) {
      unsigned* const out = nullptr;
      return cupola::detail::make_histogram<on_sizes>(
          "", in, in, out, out, cupola::detail::no_bins{}, cupola::detail::no_init{});
    });
    const auto check_sums = [&](auto* out) {
      check(bins, [=](const int* in) {
        return cupola::detail::make_index_reduction<void, on_sizes>("", in, in, out, out, out, 0,
                                                                    std::plus<>{});
      });
    };
    check_sums(static_cast<float*>(nullptr));
    check_sums(static_cast<double*>(nullptr));
  }
}

TEST_CASE("small jobs by index reach every kernel", "[sanitizer]") {
  on_each_card::prepare();
  for (const table_case each :
       std::vector<table_case>{{17'001, 101}, {40'003, 5003}, {20'001, 70'001}}) {
    index_job job(each.size, each.bins, each.bins == 101 ? spread::with_strays : spread::zipf);
    job.enqueue(cudaStreamPerThread);
    CHECK(job.is_right());
  }
}

TEST_CASE("every method by index can be captured, with or without memory pools") {
  use_card(nullptr);
  const bool has_pools = GENERATE(false, true);
  hides_memory_pools = !has_pools;
  const cupola::stream stream(cupola::device::current());
  for (const table_case each : std::vector<table_case>{
           {1000, 10}, {500'000, 100}, {2'000'000, 30'000}, {2'000'000, 3'000'000}}) {
    index_job captured(each.size, each.bins);
    const cudaGraph_t graph = capture(stream, [&] { captured.enqueue(stream); });
    CHECK(captured.is_untouched());
    replay(graph, stream);
    CHECK(captured.is_right());
    index_job direct(each.size, each.bins);
    direct.enqueue(stream);
    CHECK(direct.is_right());
  }
}

TEST_CASE("a call by index waits neither for its own stream nor for another that has the memory") {
  use_card(nullptr);
  index_job first(1'000'000, 1'000'000);
  index_job second(3'000'000, 1'000'000, spread::zipf);
  const cupola::stream held(cupola::device::current());
  const cupola::stream free(cupola::device::current());
  for (index_job* const job : {&first, &second}) job->enqueue(free);  // loads the kernels
  cupola::release_memory();

  runtime_test::gate gate(held);
  first.enqueue(held);
  second.enqueue(free);
  free.wait();
  second.enqueue(held);  // which outgrows the memory that the first call has yet to use
  gate.open();
  CHECK((first.is_right() && second.is_right()));
}

TEST_CASE("cupola keeps what the largest call by index needed, until it is released", "[alone]") {
  use_card(nullptr);
  index_job large(8'000'000, 1'000'000);
  index_job small(1'000'000, 1'000'000);
  const std::deque<cupola::stream> streams = [] {
    std::deque<cupola::stream> made;
    for (int i = 0; i < 6; ++i) made.emplace_back(cupola::device::current());
    return made;
  }();
  for (const cupola::stream& each : streams) small.enqueue(each);  // loads the kernels
  large.enqueue(streams[0]);
  cupola::release_memory();

  const memory_meter meter{};
  for (const cupola::stream& each : streams) large.enqueue(each);
  support::finish_kernels();
  small.enqueue(streams[0]);
  CHECK(large.is_right());
  CHECK(meter.lost() >= 128);  // the sort's 17 bytes an item and 8 a bin make 138 MiB
  // A pool grows in steps of 32 MiB, and the kept memory may start and end inside one.
  CHECK(meter.lost() <= 138 + 2 * 32);
  cupola::release_memory();
  CHECK(meter.lost() <= 2);
}

const support::scenario resets_by_index("resets by index", [](const std::string&) {
  const auto sum_and_reset = [] {
    {
      index_job job(8'000'000, 1'000'000);
      job.enqueue(cudaStreamLegacy);
      if (!job.is_right()) throw std::runtime_error("wrong sums");
    }
    cupola::check(cudaDeviceReset(), "cudaDeviceReset");
  };
  sum_and_reset();
  const memory_meter meter{};
  for (int i = 0; i < 3; ++i) sum_and_reset();
  std::printf("%.0f MiB lost", meter.lost());
  return meter.lost() <= 40 ? 0 : 1;
});

TEST_CASE("memory by index does not pile up over cudaDeviceReset", "[alone]") {
  use_card(nullptr);
  const support::outcome result = resets_by_index.run();
  INFO(result.output);
  CHECK(result.status == 0);
}

TEST_CASE("without memory a call by index throws before it writes, and a later one works",
          "[alone]") {
  use_card(nullptr);
  index_job job(20'000'000, 1'000'000);
  const cupola::stream stream(cupola::device::current());
  cupola::release_memory();
  std::vector<void*> hoard;
  for (std::size_t size = cupola::device::current().total_memory(); size >= 8 << 20; size /= 2) {
    for (void* memory = nullptr; cudaMalloc(&memory, size) == cudaSuccess;) hoard.push_back(memory);
  }
  static_cast<void>(cudaGetLastError());
  cudaError_t thrown = cudaSuccess;
  try {
    job.enqueue(stream);
  } catch (const cupola::cuda_error& error) {
    thrown = error.status();
  }
  for (void* const memory : hoard) cupola::check(cudaFree(memory), "cudaFree");
  CHECK(thrown == cudaErrorMemoryAllocation);
  CHECK(job.is_untouched());
  job.enqueue(stream);
  CHECK(job.is_right());
}

}  // namespace grouped_test
