// The gradient of an embedding table: each token adds its row of the upstream gradient to the row
// of its word, and common words collide. The sums are made in floats, whatever the output's type: a
// __half that has taken 2,048 equal terms stops growing. Usage: embedding [TOKENS]

#include <cupola/reduce_by_index.cuh>

#include <thrust/device_vector.h>

#include <cuda_fp16.h>

#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  constexpr std::size_t width = 128;
  constexpr int vocabulary = 50'000;
  const auto tokens = static_cast<std::size_t>(argc > 1 ? std::stoi(argv[1]) : 4096);
  std::vector<int> text(tokens);
  for (std::size_t i = 0; i < tokens; ++i) {
    text[i] = i % 4 == 0 ? 0 : static_cast<int>(i % vocabulary);  // every fourth word is word 0
  }

  const thrust::device_vector<int> words(text.begin(), text.end());
  const thrust::device_vector<__half> upstream(tokens * width, __float2half(0.25F));
  thrust::device_vector<__half> gradient(vocabulary * width);
  const auto table = cupola::rows(gradient.begin(), width);
  cupola::reduce_by_index(cudaStreamLegacy, words.begin(), words.end(),
                          cupola::rows(upstream.begin(), width), table, table + vocabulary, 0);

  for (const std::size_t word : {0U, 1U, 4U}) {
    std::printf("word %zu: %g\n", word, static_cast<double>(__half2float(gradient[word * width])));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
