// A query with five aggregates, a sparse product, and run lengths.

#include "jobs/jobs.cuh"
#include "runs.hpp"

#include <cupola/reduce_by_key.cuh>
#include <cupola/segmented_reduce.cuh>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>

#include <cusparse.h>

namespace bench {
namespace {

/// Groups whose lengths follow a power law, as offsets that end at `job_size`.
std::vector<int> ragged_offsets() {
  std::vector<int> offsets = {0};
  while (offsets.back() < int{job_size})
    offsets.push_back(std::min(offsets.back() + static_cast<int>(power_law_length(offsets.size())),
                               int{job_size}));
  return offsets;
}

template <class T>
T* upload(T* to, const std::vector<T>& from) {
  cupola::check(cudaMemcpy(to, from.data(), from.size() * sizeof(T), cudaMemcpyDefault),
                "cudaMemcpy");
  cupola::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  return to;
}

/// For each item, the number of its group.
template <class Key>
const Key* keys_of(workbench& bench, const std::vector<int>& offsets) {
  std::vector<Key> keys(job_size);
  for (std::size_t group = 0; group + 1 < offsets.size(); ++group)
    std::fill(keys.begin() + offsets[group], keys.begin() + offsets[group + 1],
              static_cast<Key>(group));
  return upload(bench.array<Key>(workbench::indices), keys);
}

struct totals {
  float revenue, lowest, highest, amount, most;
};

struct totals_of_item {
  const float* prices;
  const float* amounts;
  __host__ __device__ totals operator()(int i) const {
    return {prices[i], prices[i], prices[i], amounts[i], amounts[i]};
  }
};

struct join_totals {
  __host__ __device__ totals operator()(const totals& a, const totals& b) const {
    return {a.revenue + b.revenue, fminf(a.lowest, b.lowest), fmaxf(a.highest, b.highest),
            a.amount + b.amount, fmaxf(a.most, b.most)};
  }
};

struct as_tuple {
  __host__ __device__ auto operator()(const totals& t) const {
    return thrust::make_tuple(t.revenue, t.lowest, t.highest, t.amount, t.most);
  }
};

void five_aggregates(workbench& bench, const std::vector<int>& offsets) {
  if (!bench.out.begin("five aggregates")) return;
  const std::size_t groups = offsets.size() - 1;
  const int* const keys = keys_of<int>(bench, offsets);
  const float* const prices = bench.fill<float>(workbench::values, 2 * job_size, small_values{});
  const float* const amounts = prices + job_size;
  int* const keys_out = bench.array<int>(workbench::indices) + job_size;
  int* const count = keys_out + job_size;
  const auto at = [&](std::size_t column) {
    return bench.array<float>(workbench::output) + column * groups;
  };
  const entrant ours{
      "cupola", [&] {
        const std::plus<> sum;
        cupola::reduce_by_key_async(
            bench.stream, keys, keys + job_size,
            cupola::columns(prices, prices, prices, amounts, amounts), keys_out,
            cupola::columns(at(0), at(1), at(2), at(3), at(4)), count, {},
            cupola::columns(sum, cupola::minimum{}, cupola::maximum{}, sum, cupola::maximum{}));
      }};
  const entrant cub{"CUB", [&] {
                      const auto items = thrust::make_transform_iterator(
                          thrust::counting_iterator<int>(0), totals_of_item{prices, amounts});
                      const auto out = thrust::make_transform_output_iterator(
                          thrust::make_zip_iterator(at(0), at(1), at(2), at(3), at(4)), as_tuple{});
                      with_cub(bench, [&](void* scratch, std::size_t& bytes) {
                        return cub::DeviceReduce::ReduceByKey(scratch, bytes, keys, keys_out, items,
                                                              out, count, join_totals{},
                                                              int{job_size}, bench.stream);
                      });
                    }};
  job<float>(bench, "2^26 sorted rows of two columns", {ours, cub}, cub, job_size * 12 + groups * 4,
             5 * groups);
}

struct product {
  const float* entries;
  const int* columns;
  const float* x;
  __device__ float operator()(int i) const { return __ldcs(entries + i) * x[__ldcs(columns + i)]; }
};

void check(cusparseStatus_t status) {
  require(status == CUSPARSE_STATUS_SUCCESS, cusparseGetErrorString(status));
}

void sparse_product(workbench& bench, const std::vector<int>& starts) {
  if (!bench.out.begin("sparse product")) return;
  const auto rows = static_cast<unsigned>(starts.size() - 1);
  int* const columns =
      bench.fill<int>(workbench::indices, job_size, workload{job_size, rows, skew::scattered});
  int* const offsets = upload(columns + job_size, starts);
  float* const entries = bench.fill<float>(workbench::values, job_size + rows, small_values{});
  float* const x = entries + job_size;
  auto* const y = bench.array<float>(workbench::output);
  const entrant ours{"cupola", [&] {
                       const auto terms = thrust::make_transform_iterator(
                           thrust::counting_iterator<int>(0), product{entries, columns, x});
                       cupola::segmented_reduce_async(bench.stream, offsets, offsets + rows + 1,
                                                      terms, terms + job_size, y, 0);
                     }};

  cusparseHandle_t handle = nullptr;
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t in = nullptr;
  cusparseDnVecDescr_t out = nullptr;
  check(cusparseCreate(&handle));
  check(cusparseSetStream(handle, bench.stream));
  check(cusparseCreateCsr(&matrix, rows, rows, job_size, offsets, columns, entries,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                          CUDA_R_32F));
  check(cusparseCreateDnVec(&in, rows, x, CUDA_R_32F));
  check(cusparseCreateDnVec(&out, rows, y, CUDA_R_32F));
  const float one = 1;
  const float zero = 0;
  const auto call = [&](auto function, auto last) {
    check(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out,
                   CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, last));
  };
  std::size_t bytes = 0;
  call(cusparseSpMV_bufferSize, &bytes);
  require(bytes <= workbench::array_bytes, "cuSPARSE's scratch memory fits");
  void* const scratch = bench.array<char>(workbench::spare);
  call(cusparseSpMV_preprocess, scratch);  // once for a matrix, and so not timed
  const entrant peer{"cuSPARSE", [&] { call(cusparseSpMV, scratch); }};
  job<float>(bench, "2^26 entries in ragged rows", {ours, peer}, peer,
             job_size * 8 + rows * std::size_t{8}, rows);
  check(cusparseDestroyDnVec(out));
  check(cusparseDestroyDnVec(in));
  check(cusparseDestroySpMat(matrix));
  check(cusparseDestroy(handle));
}

void run_lengths_of_bytes(workbench& bench, const std::vector<int>& offsets) {
  if (!bench.out.begin("run lengths")) return;
  const auto* const bytes = keys_of<std::uint8_t>(bench, offsets);
  auto* const symbols = bench.array<std::uint8_t>(workbench::values);
  int* const lengths = bench.array<int>(workbench::output);
  int* const count = lengths + job_size;
  const entrant ours{"cupola", [&] {
                       cupola::run_length_encode_async(bench.stream, bytes, bytes + job_size,
                                                       symbols, lengths, count);
                     }};
  const entrant cub{"CUB", [&] {
                      with_cub(bench, [&](void* scratch, std::size_t& size) {
                        return cub::DeviceRunLengthEncode::Encode(scratch, size, bytes, symbols,
                                                                  lengths, count, int{job_size},
                                                                  bench.stream);
                      });
                    }};
  job<int>(bench, "2^26 bytes", {ours, cub}, cub, job_size + offsets.size(), offsets.size() - 1);
}

}  // namespace

void sorted_jobs(workbench& bench) {
  const std::vector<int> offsets = ragged_offsets();
  five_aggregates(bench, offsets);
  sparse_product(bench, offsets);
  run_lengths_of_bytes(bench, offsets);
}

}  // namespace bench
