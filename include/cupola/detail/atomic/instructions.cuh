#pragma once

// The first layer: one function for each PTX instruction. None of them may touch local memory.

#include <cupola/detail/atomic/operations.hpp>
#include <cupola/detail/atomic/order.hpp>
#include <cupola/detail/warp.cuh>

// PTX wants its qualifiers as literal text, so these macros branch over every spelling, and
// inlining leaves one. An instruction's text is `head`, scope, space and `tail`.
// clang-format off

// Naming the space where the compiler knows it gives the same code as atomicAdd.
#define CUPOLA_PTX_SPACE(head, tail, operands, name_shared)                                       \
  if (Named && is_global(address)) {                                                              \
    asm volatile(head ".global" tail : operands(to_global(address)) : "memory");                  \
  } else if (Named && (name_shared) && is_shared(address)) {                                      \
    asm volatile(head ".shared" tail : operands(__cvta_generic_to_shared(address)) : "memory");   \
  } else {                                                                                        \
    asm volatile(head tail : operands(address) : "memory");                                       \
  }

// MSVC's default preprocessor passes __VA_ARGS__ on as one argument, unless the call is read again.
#define CUPOLA_PTX_RESCAN(call) call

#define CUPOLA_PTX_SCOPE(emit, head, ...)                                                         \
  if constexpr (Scope == cuda::thread_scope_system) {                                             \
    CUPOLA_PTX_RESCAN(emit(head ".sys", __VA_ARGS__))                                             \
  } else if constexpr (Scope == cuda::thread_scope_block || Scope == cuda::thread_scope_thread) { \
    CUPOLA_PTX_RESCAN(emit(head ".cta", __VA_ARGS__))                                             \
  } else {                                                                                        \
    CUPOLA_PTX_RESCAN(emit(head ".gpu", __VA_ARGS__))                                             \
  }

// Every instruction has the same operands: %0 is the result, %1 the address, %2 and %3 the inputs.
#define CUPOLA_PTX_16(address) "=h"(result) : "l"(address), "h"(uint16_t{a})
#define CUPOLA_PTX_32(address) "=r"(result) : "l"(address), "r"(a), "r"(b)
#define CUPOLA_PTX_64(address) "=l"(result) : "l"(address), "l"(a), "l"(b)
#define CUPOLA_PTX_128(address) "=l"(result.low), "=l"(result.high) : "l"(address),               \
                                "l"(a.low), "l"(a.high), "l"(b.low), "l"(b.high)

#define CUPOLA_PTX(size, head, tail, operands)                                                    \
  if constexpr (sizeof(Bits) == (size)) {                                                         \
    CUPOLA_PTX_SCOPE(CUPOLA_PTX_SPACE, head, tail, operands, true)                                \
  }

#define CUPOLA_PTX_NARROW(head, arguments)                                                        \
  CUPOLA_PTX(1, head, ".u8 " arguments ";", CUPOLA_PTX_16)                                        \
  CUPOLA_PTX(2, head, ".u16 " arguments ";", CUPOLA_PTX_16)

#define CUPOLA_PTX_WORD(head, type, arguments)                                                    \
  CUPOLA_PTX(4, head, type "32 " arguments ";", CUPOLA_PTX_32)                                    \
  CUPOLA_PTX(8, head, type "64 " arguments ";", CUPOLA_PTX_64)

// 128-bit operands are put together in registers named result, a and b, and the address is %2.
#define CUPOLA_PTX_WIDE(head, tail)                                                               \
  CUPOLA_PTX(16, "{ .reg .b128 result, a, b; mov.b128 a, {%3, %4}; mov.b128 b, {%5, %6}; " head,  \
             tail "; mov.b128 {%0, %1}, result; }", CUPOLA_PTX_128)

#define CUPOLA_PTX_HALF(head, type, arguments)                                                    \
  CUPOLA_PTX(2, head, type " " arguments ";", CUPOLA_PTX_16)                                      \
  CUPOLA_PTX(4, head, type "x2 " arguments ";", CUPOLA_PTX_32)

#define CUPOLA_PTX_UNNAMED(head, type, arguments)                                                 \
  CUPOLA_PTX_SCOPE(CUPOLA_PTX_SPACE, head, type " " arguments ";", CUPOLA_PTX_64, false)

// The addition of a pair of floats, which exists for global memory alone.
#define CUPOLA_PTX_GLOBAL(head, tail)                                                             \
  asm volatile(head ".global" tail : "=l"(result) : "l"(to_global(address)), "l"(a) : "memory");

#define CUPOLA_PTX_PAIR(head, arguments)                                                          \
  CUPOLA_PTX_SCOPE(CUPOLA_PTX_GLOBAL, "{ .reg .f32 x, y; mov.b64 {x, y}, %2; " head,              \
                   ".add.v2.f32 " arguments "; mov.b64 %0, {x, y}; }")

#define CUPOLA_PTX_VECTOR(head, tail)                                                             \
  asm volatile(head ".global" tail " [%0], {%1, %2, %3, %4};" :                                   \
               : "l"(to_global(address)), "r"(words[0]), "r"(words[1]), "r"(words[2]),            \
                 "r"(words[3]) : "memory");

#define CUPOLA_PTX_HALVES(name)                                                                   \
  if constexpr (is_one_of<Float, __half>) {                                                       \
    CUPOLA_PTX_SCOPE(CUPOLA_PTX_VECTOR, "red.relaxed", name ".noftz.v4.f16x2")                    \
  } else {                                                                                        \
    CUPOLA_PTX_SCOPE(CUPOLA_PTX_VECTOR, "red.relaxed", name ".noftz.v4.bf16x2")                   \
  }

#define CUPOLA_PTX_LOAD(head)                                                                     \
  CUPOLA_PTX_NARROW(head, "%0, [%1]")                                                             \
  CUPOLA_PTX_WORD(head, ".b", "%0, [%1]")                                                         \
  CUPOLA_PTX_WIDE(head, ".b128 result, [%2]")

#define CUPOLA_PTX_CAS(head)                                                                      \
  CUPOLA_PTX_WORD(head, ".cas.b", "%0, [%1], %2, %3")                                             \
  CUPOLA_PTX_WIDE(head, ".cas.b128 result, [%2], a, b")

#define CUPOLA_PTX_EXCHANGE(head)                                                                 \
  CUPOLA_PTX_WORD(head, ".exch.b", "%0, [%1], %2")                                                \
  CUPOLA_PTX_WIDE(head, ".exch.b128 result, [%2], a")

#define CUPOLA_PTX_READ(emit, name)                                                               \
  if (acquire) { emit(name ".acquire") } else { emit(name ".relaxed") }

#define CUPOLA_PTX_MODIFY(form, type)                                                             \
  if constexpr (!Fetches) { CUPOLA_PTX_##form("red.relaxed", type, "[%1], %2") }                  \
  else if (acquire) { CUPOLA_PTX_##form("atom.acquire", type, "%0, [%1], %2") }                   \
  else { CUPOLA_PTX_##form("atom.relaxed", type, "%0, [%1], %2") }

#define CUPOLA_PTX_FENCE(text, end) asm volatile(text end ::: "memory");

// One-sided fences assemble for older GPUs too, but into illegal instructions.
#if CUPOLA_SM >= 90 && CUPOLA_TOOLKIT >= 1208
#define CUPOLA_PTX_ONE_SIDED(side) "fence." side
#else
#define CUPOLA_PTX_ONE_SIDED(side) "fence.acq_rel"
#endif
// clang-format on

namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail::ptx {

/// PTX has no 8-bit registers.
template <class Bits>
using register_for = cuda::std::conditional_t<sizeof(Bits) == 1, uint16_t, Bits>;

/// After a branch on a pointer's space, nvcc 12.0 and 12.1 may assume the answer on both paths, and
/// miscompile the caller's plain accesses. So the test is hidden from them. ptxas still removes it
/// where it knows the space.
CUPOLA_DEVICE bool space_test(uint32_t answer) {
  return (CUPOLA_TOOLKIT < 1204 ? detail::opaque(answer) : answer) != 0;
}

/// nvcc crashes on a test of the space of a byte inside a struct that a function got by reference.
/// Adding zero to the address as a `uint32_t*` avoids that. The zero is `warpSize - 32`, which nvcc
/// cannot fold but ptxas can.
CUPOLA_DEVICE const void* testable(const void* address) {
  return static_cast<const uint32_t*>(address) + (warpSize - 32);
}

CUPOLA_DEVICE bool is_global(const void* address) {
  return space_test(__isGlobal(testable(address)));
}

/// Whether `address` is in this block's own shared memory.
CUPOLA_DEVICE bool is_shared(const void* address) {
  return space_test(__isShared(testable(address)));
}

/// Whether an `address` that is not on the stack is in the shared memory of another block of the
/// cluster.
CUPOLA_DEVICE bool is_remote(const void* address) {
  return CUPOLA_SM >= 90 && !is_global(address) && !is_shared(address);
}

/// Whether `address` is on this thread's stack. `__isLocal` is unreliable before CUDA 13.1; the
/// other two tests are here because they fold where the compiler knows the space.
CUPOLA_DEVICE bool is_local(const void* address) {
  if (is_global(address) || is_shared(address)) return false;
  uint32_t local = 0;
  asm("{ .reg .pred p; isspacep.local p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(local) : "l"(address));
  return local != 0;
}

/// The low 32 bits of an address, which are enough to test its alignment or guess at collisions. In
/// shared memory this is the offset in the shared window, since the generic address takes more
/// instructions.
CUPOLA_DEVICE uint32_t low_half(const void* address) {
  return static_cast<uint32_t>(is_shared(address) ? __cvta_generic_to_shared(address)
                                                  : reinterpret_cast<uintptr_t>(address));
}

/// An address within global memory. Where `space_test` hides its answer, the optimizer sees this
/// applied to `__shared__` variables too, and crashes on the intrinsic. So it gets PTX instead.
CUPOLA_DEVICE uint64_t to_global(const void* address) {
  uint64_t global = 0;
  if constexpr (CUPOLA_TOOLKIT >= 1204) {
    global = __cvta_generic_to_global(address);
  } else {
    asm("cvta.to.global.u64 %0, %1;" : "=l"(global) : "l"(address));
  }
  return global;
}

/// A pointer to an address within shared memory. nvcc 12.0 can crash on the intrinsic, so it gets
/// PTX instead. 12.9 is the oldest toolkit that is known to be free of this.
CUPOLA_DEVICE void* from_shared(uint64_t address) {
  void* generic = nullptr;
  if constexpr (CUPOLA_TOOLKIT >= 1209) {
    generic = __cvta_shared_to_generic(address);
  } else {
    asm("cvta.shared.u64 %0, %1;" : "=l"(generic) : "l"(address));
  }
  return generic;
}

/// The address rounded down to a multiple of 4. Doing that within its space lets the compiler keep
/// track of the space.
CUPOLA_DEVICE void* word_around(void* address) {
  constexpr uintptr_t mask = ~uintptr_t{3};
  if (is_global(address)) return __cvta_global_to_generic(to_global(address) & mask);
  if (is_shared(address)) return from_shared(__cvta_generic_to_shared(address) & mask);
  return static_cast<char*>(address) - reinterpret_cast<uintptr_t>(address) % 4;
}

/// The half of `order` that goes before a relaxed access.
template <thread_scope Scope>
CUPOLA_DEVICE void fence_before(memory_order order) {
  if (order == cuda::memory_order_seq_cst) {
    CUPOLA_PTX_SCOPE(CUPOLA_PTX_FENCE, "fence.sc", ";")
  } else if (detail::releases(order)) {
    CUPOLA_PTX_SCOPE(CUPOLA_PTX_FENCE, CUPOLA_PTX_ONE_SIDED("release"), ";")
  }
}

/// The half of `order` that goes after one.
template <thread_scope Scope>
CUPOLA_DEVICE void fence_after(memory_order order) {
  if (detail::acquires(order)) {
    CUPOLA_PTX_SCOPE(CUPOLA_PTX_FENCE, CUPOLA_PTX_ONE_SIDED("acquire"), ";")
  }
}

/// Uses the result of an acquiring instruction, by a harmless profiler event that depends on it.
/// Older PTX may be assembled for Hopper, and where the result is unused, ptxas then drops the
/// acquire of an `atom` (12.0 to 12.4), or guards that of an `ld` by the wrong predicate (13.0).
template <class Bits>
CUPOLA_DEVICE void use(const Bits& result) {
  uint32_t low = 0;
  memcpy(&low, &result, sizeof(Bits) < 4 ? sizeof(Bits) : 4);
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 167; @p pmevent 0; }" : : "r"(low));
}

/// With `Named`, an access tests the address's space, and names that in the instruction. Turn it
/// off where the compiler cannot know the space, since the tests would then run.
template <thread_scope Scope, bool Named = true, class Bits>
CUPOLA_DEVICE Bits load(const Bits* address, bool acquire = false) {
  register_for<Bits> result;
  [[maybe_unused]] const Bits a{};
  [[maybe_unused]] const Bits b{};
  CUPOLA_PTX_READ(CUPOLA_PTX_LOAD, "ld")
  return static_cast<Bits>(result);
}

template <thread_scope Scope, bool Named = true, class Bits>
CUPOLA_DEVICE void store(Bits* address, Bits a) {
  [[maybe_unused]] register_for<Bits> result;
  [[maybe_unused]] const Bits b{};
  CUPOLA_PTX_NARROW("st.relaxed", "[%1], %2")
  CUPOLA_PTX_WORD("st.relaxed", ".b", "[%1], %2")
  CUPOLA_PTX_WIDE("st.relaxed", ".b128 [%2], a")
}

/// Replaces `a` by `b`, and returns what it found.
template <thread_scope Scope, bool Named = true, class Bits>
CUPOLA_DEVICE Bits compare_swap(Bits* address, Bits a, Bits b, bool acquire = false) {
  Bits result;
  CUPOLA_PTX_READ(CUPOLA_PTX_CAS, "atom")
  return result;
}

/// Whether this GPU has additions for a 16-bit float type, alone and in pairs.
template <class Float>
inline constexpr bool adds_natively = is_one_of<Float, __half> || CUPOLA_SM >= 90;

/// `atom`, or `red` unless it `Fetches`. A `red` never acquires, and its result means nothing.
/// Given a 32-bit word of 16-bit floats, it adds to both.
template <op Op, class Number, thread_scope Scope, bool Fetches = true, bool Named = true,
          class Bits>
CUPOLA_DEVICE Bits modify(Bits* address, Bits a, [[maybe_unused]] bool acquire = false) {
  // Hopper adds 64-bit integers in shared memory natively, but only if the space goes unnamed.
  [[maybe_unused]] constexpr bool generic = CUPOLA_SM >= 90 && sizeof(Bits) == 8;
  [[maybe_unused]] constexpr bool is_signed = has_sign<Number>;
  Bits result;
  [[maybe_unused]] const Bits b{};
  // clang-format off
  if constexpr (Op == op::exchange) { CUPOLA_PTX_READ(CUPOLA_PTX_EXCHANGE, "atom") }
  else if constexpr (is_one_of<Number, __half>) { CUPOLA_PTX_MODIFY(HALF, ".add.noftz.f16") }
  else if constexpr (sizeof(Number) == 2)       { CUPOLA_PTX_MODIFY(HALF, ".add.noftz.bf16") }
  else if constexpr (is_floating<Number>)       { CUPOLA_PTX_MODIFY(WORD, ".add.f") }
  else if constexpr (Op == op::add && generic)  { CUPOLA_PTX_MODIFY(UNNAMED, ".add.u64") }
  else if constexpr (Op == op::add)             { CUPOLA_PTX_MODIFY(WORD, ".add.u") }
  else if constexpr (Op == op::bit_and)         { CUPOLA_PTX_MODIFY(WORD, ".and.b") }
  else if constexpr (Op == op::bit_or)          { CUPOLA_PTX_MODIFY(WORD, ".or.b") }
  else if constexpr (Op == op::bit_xor)         { CUPOLA_PTX_MODIFY(WORD, ".xor.b") }
  else if constexpr (Op == op::min && is_signed){ CUPOLA_PTX_MODIFY(WORD, ".min.s") }
  else if constexpr (Op == op::min)             { CUPOLA_PTX_MODIFY(WORD, ".min.u") }
  else if constexpr (is_signed)                 { CUPOLA_PTX_MODIFY(WORD, ".max.s") }
  else                                          { CUPOLA_PTX_MODIFY(WORD, ".max.u") }
  // clang-format on
  return result;
}

/// Whether this GPU and assembler have instructions for vectors of floats in global memory.
inline constexpr bool has_vectors = CUPOLA_SM >= 90 && CUPOLA_TOOLKIT >= 1201;

/// Adds a pair of `float` to one in global memory, flushing subnormals. Otherwise like `modify`.
template <thread_scope Scope, bool Fetches>
CUPOLA_DEVICE uint64_t add_float_pair(uint64_t* address, uint64_t a) {
  uint64_t result;
  if constexpr (Fetches) {
    CUPOLA_PTX_PAIR("atom.relaxed", "{x, y}, [%1], {x, y}")
  } else {
    CUPOLA_PTX_PAIR("red.relaxed", "[%1], {x, y}")
  }
  return result;
}

/// A `red` on 16 aligned bytes of global memory, element by element: add for `float`, which flushes
/// subnormals, and add, min and max for 16-bit floats.
template <op Op, class Float, thread_scope Scope>
CUPOLA_DEVICE void modify_vector(void* address, const uint32_t* words) {
  if constexpr (sizeof(Float) == 4) {
    CUPOLA_PTX_SCOPE(CUPOLA_PTX_VECTOR, "red.relaxed", ".add.v4.f32")
  } else if constexpr (Op == op::add) {
    CUPOLA_PTX_HALVES(".add")
  } else if constexpr (Op == op::min) {
    CUPOLA_PTX_HALVES(".min")
  } else {
    CUPOLA_PTX_HALVES(".max")
  }
}

/// Adds two words that each hold two 16-bit floats.
template <class Float>
CUPOLA_DEVICE uint32_t add_pairs(uint32_t a, uint32_t b) {
  if constexpr (is_one_of<Float, __half>) {
    asm("add.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  } else {
    asm("add.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  }
  return a;
}

/// The time, on a clock that the whole GPU shares.
CUPOLA_DEVICE uint32_t nanoseconds() {
  uint32_t now = 0;
  asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(now));
  return now;
}

CUPOLA_DEVICE uint32_t cycles() {
  uint32_t now = 0;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now) : : "memory");
  return now;
}

}  // namespace detail::ptx
}  // namespace CUPOLA_ABI
}  // namespace cupola
