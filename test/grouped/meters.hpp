#pragma once

// What the tests of scratch memory share.

#include "support/gpu.hpp"

#include <cupola/stream.hpp>

namespace grouped_test {

/// The MiB that the device has lost since it was made. Other processes must leave the card alone.
class memory_meter {
 public:
  double lost() const {
    support::finish_kernels();
    return (static_cast<double>(before_) -
            static_cast<double>(cupola::device::current().free_memory())) /
           (1 << 20);
  }

 private:
  std::size_t before_ = cupola::device::current().free_memory();
};

template <class Work>
cudaGraph_t capture(cupola::stream_ref stream, Work work) {
  cudaGraph_t graph = nullptr;
  cupola::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin capture");
  work();
  cupola::check(cudaStreamEndCapture(stream, &graph), "end capture");
  return graph;
}

/// Destroys the graph first, since what runs must not need it.
inline void replay(cudaGraph_t graph, cupola::stream_ref stream) {
  cudaGraphExec_t ready = nullptr;
  cupola::check(cudaGraphInstantiate(&ready, graph, 0), "cudaGraphInstantiate");
  cupola::check(cudaGraphDestroy(graph), "cudaGraphDestroy");
  for (int i = 0; i < 2; ++i) cupola::check(cudaGraphLaunch(ready, stream), "cudaGraphLaunch");
  stream.wait();
  cupola::check(cudaGraphExecDestroy(ready), "cudaGraphExecDestroy");
}

}  // namespace grouped_test
