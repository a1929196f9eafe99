// The gradient of an embedding table: each token adds its row of the upstream gradient to the row
// of its word, and common words collide. The sums are floats, because a __half that has taken 2,048
// equal terms stops growing. Usage: embedding [TOKENS]

#include <cupola/error.hpp>
#include <cupola/tally.cuh>

#include <thrust/device_vector.h>

#include <cuda_fp16.h>

#include <cstdio>
#include <string>
#include <vector>

constexpr unsigned width = 128;

// A block for each token, and a thread for each column.
__global__ void embedding_backward(const unsigned* words, const __half* upstream,
                                   cupola::tally<float> gradient) {
  const std::size_t row = words[blockIdx.x];
  const __half term = upstream[std::size_t{blockIdx.x} * width + threadIdx.x];
  gradient.add(row * width + threadIdx.x, __half2float(term));
}

int main(int argc, char** argv) try {
  constexpr unsigned vocabulary = 50'000;
  const auto tokens = static_cast<unsigned>(argc > 1 ? std::stoi(argv[1]) : 4096);
  std::vector<unsigned> text(tokens);
  for (unsigned i = 0; i < tokens; ++i) {
    text[i] = i % 4 == 0 ? 0 : i % vocabulary;  // every fourth word is word 0
  }

  const thrust::device_vector<unsigned> words(text.begin(), text.end());
  const thrust::device_vector<__half> upstream(std::size_t{tokens} * width, __float2half(0.25F));
  thrust::device_vector<float> gradient(std::size_t{vocabulary} * width);
  embedding_backward<<<tokens, width>>>(words.data().get(), upstream.data().get(),
                                        {gradient.data().get(), gradient.size()});
  cupola::check(cudaGetLastError(), "embedding_backward");

  for (const std::size_t word : {0U, 1U, 4U}) {
    std::printf("word %zu: %g\n", word, static_cast<double>(gradient[word * width]));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
