// Puts the runtime headers' functions into a shared library, in the company of a user's own code.

#include <cuda_runtime_api.h>

// CUDA's types are in the global namespace, so an unqualified call on one would find these.
struct CUctx_st;
void check(cudaError_t, const char*) = delete;
void forget(cudaError_t) = delete;
void fail(cudaError_t, const char*) = delete;
void is_done(cudaError_t, const char*) = delete;
void destroy(cudaStream_t) = delete;
void destroy(cudaEvent_t) = delete;
void destroy(cudaGraph_t) = delete;
void destroy(cudaGraphExec_t) = delete;
void is_default(cudaStream_t) = delete;
void is_capturing(cudaStream_t) = delete;
void context_of(cudaStream_t) = delete;
void mark(cudaStream_t, unsigned) = delete;
void present(cudaEvent_t) = delete;
void present(cudaStream_t) = delete;
void present(cudaGraphExec_t) = delete;
void make_event(unsigned, CUctx_st*) = delete;

#include "runtime/everything.hpp"

// This would get a warning if cupola hid its classes.
struct holder : cupola::device_guard {
  cupola::stream stream;
  cupola::stream_ref view;
  cupola::event event;
  cupola::timed_event timed;
  cupola::graph graph;
  cupola::peer_range peers;
};

void call_everything(holder& to, holder& from) {
  runtime_test::use_everything();
  to.stream = std::move(from.stream);
  to.timed = std::move(from.timed);
  to.graph = std::move(from.graph);
}
