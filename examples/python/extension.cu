// cupola's reductions as PyTorch operators, on PyTorch's current stream and allocator. Its number
// types and its stream go into cupola as they are. with_pytorch.py builds and runs this.

#include <cupola/reduce_by_index.cuh>
#include <cupola/segmented_reduce.cuh>

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include <cstdint>

namespace {

using std::int64_t;

/// PyTorch's caching allocator as a stream-ordered resource.
struct torch_memory {
  void* allocate(cudaStream_t stream, std::size_t size, std::size_t /*alignment*/) {
    return c10::cuda::CUDACachingAllocator::raw_alloc_with_stream(size, stream);
  }
  void deallocate(cudaStream_t /*stream*/, void* memory, std::size_t /*size*/,
                  std::size_t /*alignment*/) {
    c10::cuda::CUDACachingAllocator::raw_delete(memory);
  }
};

/// The elements of a tensor, which has to be contiguous and on the current device.
template <class T>
const T* elements(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_contiguous() && tensor.get_device() == c10::cuda::current_device(),
              "expected contiguous tensors on one GPU");
  return tensor.const_data_ptr<T>();
}

/// Words outside the vocabulary, such as -1 for padding, are left out.
at::Tensor embedding_gradient(const at::Tensor& upstream, const at::Tensor& words,
                              int64_t vocabulary) {
  TORCH_CHECK(upstream.dim() == 2 && upstream.size(0) == words.numel(),
              "expected a row for each word");
  const c10::cuda::CUDAGuard on_its_device(upstream.device());
  const int64_t width = upstream.size(1);
  at::Tensor gradient = upstream.new_empty({vocabulary, width});
  const auto* const first = elements<int64_t>(words);
  AT_DISPATCH_REDUCED_FLOATING_TYPES(upstream.scalar_type(), "embedding_gradient", [&] {
    const auto table = cupola::rows(gradient.data_ptr<scalar_t>(), width);
    cupola::reduce_by_index_async(
        c10::cuda::getCurrentCUDAStream(), torch_memory{}, first, first + words.numel(),
        cupola::rows(elements<scalar_t>(upstream), width), table, table + vocabulary, 0);
  });
  return gradient;
}

at::Tensor bincount(const at::Tensor& samples, int64_t bins) {
  const c10::cuda::CUDAGuard on_its_device(samples.device());
  at::Tensor counts = samples.new_empty({bins});
  const auto* const first = elements<int64_t>(samples);
  auto* const out = counts.data_ptr<int64_t>();
  cupola::histogram_async(c10::cuda::getCurrentCUDAStream(), torch_memory{}, first,
                          first + samples.numel(), out, out + bins);
  return counts;
}

/// The sum of `size` terms in each segment. It blocks, so that bad offsets raise an error.
template <class Out, class Terms>
at::Tensor sum_segments(const at::Tensor& offsets, Terms terms, int64_t size,
                        const at::Tensor& like) {
  TORCH_CHECK(offsets.numel() > 0, "expected at least one offset");
  at::Tensor sums = like.new_empty({offsets.numel() - 1});
  const auto* const first = elements<int64_t>(offsets);
  cupola::segmented_reduce(c10::cuda::getCurrentCUDAStream(), torch_memory{}, first,
                           first + offsets.numel(), terms, terms + size, sums.data_ptr<Out>(), 0);
  return sums;
}

at::Tensor segment_sum(const at::Tensor& values, const at::Tensor& offsets) {
  const c10::cuda::CUDAGuard on_its_device(values.device());
  return AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, values.scalar_type(), "segment_sum", [&] {
        return sum_segments<scalar_t>(offsets, elements<scalar_t>(values), values.numel(), values);
      });
}

struct product {
  const float* entries;
  const int64_t* columns;
  const float* x;

  // The matrix is read once, so streaming loads leave the caches to x.
  __device__ float operator()(int64_t i) const {
    return __ldcs(entries + i) * x[__ldcs(columns + i)];
  }
};

/// A matrix in compressed rows times `x`. Like cuSPARSE, it trusts the columns to lie within `x`.
at::Tensor sparse_product(const at::Tensor& offsets, const at::Tensor& columns,
                          const at::Tensor& entries, const at::Tensor& x) {
  TORCH_CHECK(columns.numel() == entries.numel(), "expected a column for each entry");
  const c10::cuda::CUDAGuard on_its_device(x.device());
  const product term{elements<float>(entries), elements<int64_t>(columns), elements<float>(x)};
  return sum_segments<float>(
      offsets, thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), term),
      entries.numel(), x);
}

}  // namespace

TORCH_LIBRARY(cupola, library) {
  library.def("embedding_gradient", embedding_gradient);
  library.def("bincount", bincount);
  library.def("segment_sum", segment_sum);
  library.def("sparse_product", sparse_product);
}
