// One kernel for each type, operation, order and scope, named after them, for code.cpp to read.

#include <cupola/atomic_ref.hpp>

#include <cstdint>

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using f16 = __half;
using f32 = float;

#define KERNEL(T, name, order, scope, ...)                                     \
  extern "C" __global__ void T##X##name##X##order##X##scope(T* object, T* v) { \
    const cupola::atomic_ref<T, cuda::thread_scope_##scope> ref(*object);      \
    constexpr auto o = cuda::memory_order_##order;                             \
    __VA_ARGS__;                                                               \
  }

#define IN_ANY_ORDER(T, name, ...)              \
  KERNEL(T, name, relaxed, block, __VA_ARGS__)  \
  KERNEL(T, name, relaxed, device, __VA_ARGS__) \
  KERNEL(T, name, seq_cst, system, __VA_ARGS__)

#define READ(T, name, ...)           \
  IN_ANY_ORDER(T, name, __VA_ARGS__) \
  KERNEL(T, name, acquire, device, __VA_ARGS__)

#define WRITE(T, name, ...)          \
  IN_ANY_ORDER(T, name, __VA_ARGS__) \
  KERNEL(T, name, release, device, __VA_ARGS__)

#define UPDATE(T, name, ...)                    \
  READ(T, name, __VA_ARGS__)                    \
  KERNEL(T, name, release, system, __VA_ARGS__) \
  KERNEL(T, name, acq_rel, block, __VA_ARGS__)

#define NUMBER(T)                           \
  UPDATE(T, add, *v = ref.fetch_add(*v, o)) \
  UPDATE(T, max, *v = ref.fetch_max(*v, o))

#define INTEGER(T)                                           \
  NUMBER(T)                                                  \
  READ(T, load, *v = ref.load(o))                            \
  WRITE(T, store, ref.store(*v, o))                          \
  WRITE(T, store_or, ref.store_or(*v, o))                    \
  UPDATE(T, exch, *v = ref.exchange(*v, o))                  \
  UPDATE(T, cas, ref.compare_exchange_strong(v[0], v[1], o)) \
  UPDATE(T, sub, *v = ref.fetch_sub(*v, o))                  \
  UPDATE(T, bit_and, *v = ref.fetch_and(*v, o))              \
  UPDATE(T, bit_or, *v = ref.fetch_or(*v, o))                \
  UPDATE(T, bit_xor, *v = ref.fetch_xor(*v, o))              \
  KERNEL(T, cas_failure, acquire, device,                    \
         ref.compare_exchange_weak(v[0], v[1], cuda::memory_order_relaxed, o))

INTEGER(u8)
INTEGER(u16)
INTEGER(u32)
INTEGER(u64)
NUMBER(f16)
NUMBER(f32)
