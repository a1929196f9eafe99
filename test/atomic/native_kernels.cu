// Built twice: with atomic_ref, and WITH_BUILTINS. code.cpp expects the same instructions of both.

#include <cupola/atomic_ref.hpp>

using u32 = unsigned;
using u64 = unsigned long long;

#if defined(WITH_BUILTINS)
#define CALL(T, member, builtin, object) builtin(&(object), operand)
#else
#define CALL(T, member, builtin, object)                                   \
  cupola::atomic_ref<T, cuda::thread_scope_device>(object).member(operand, \
                                                                  cuda::memory_order_relaxed)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define IN_GLOBAL(T, member, builtin)                                     \
  extern "C" __global__ void T##_##member(T* all, T* result, T operand) { \
    *result = CALL(T, member, builtin, all[threadIdx.x]);                 \
  }                                                                       \
  extern "C" __global__ void T##_##member##_unused(T* all, T operand) {   \
    CALL(T, member, builtin, all[threadIdx.x]);                           \
  }

#define IN_SHARED(T, member, builtin)                                      \
  extern "C" __global__ void T##_##member##_shared(T* result, T operand) { \
    __shared__ T all[256];                                                 \
    *result = CALL(T, member, builtin, all[threadIdx.x]);                  \
  }

// NOLINTEND(bugprone-macro-parentheses)

#define IN_BOTH(member, builtin)  \
  IN_GLOBAL(u32, member, builtin) \
  IN_GLOBAL(u64, member, builtin) \
  IN_SHARED(u32, member, builtin) \
  IN_SHARED(u64, member, builtin)

IN_BOTH(exchange, atomicExch)
IN_BOTH(fetch_and, atomicAnd)
IN_BOTH(fetch_or, atomicOr)
IN_BOTH(fetch_xor, atomicXor)
IN_BOTH(fetch_min, atomicMin)
IN_BOTH(fetch_max, atomicMax)

// Not the 64-bit add in shared memory, where atomicAdd loops and atomic_ref need not.
IN_GLOBAL(u32, fetch_add, atomicAdd)
IN_GLOBAL(u64, fetch_add, atomicAdd)
IN_SHARED(u32, fetch_add, atomicAdd)
