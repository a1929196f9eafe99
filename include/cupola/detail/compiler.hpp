#pragma once

// Everything that depends on which compiler is running.

#include <cupola/version.hpp>

// Whether the host compiler is Microsoft's, which has none of GCC's extensions. The tests define it
// for MinGW, whose headers have the same intrinsics.
#if !defined(CUPOLA_MSVC)
#if defined(_MSC_VER) && !defined(__CUDACC_RTC__)
#define CUPOLA_MSVC 1
#else
#define CUPOLA_MSVC 0
#endif
#endif

#if CUPOLA_MSVC
#include <intrin.h>
#endif

#if defined(__CUDACC__)
#define CUPOLA_HOST_DEVICE __host__ __device__
#define CUPOLA_DEVICE __device__ __forceinline__
#define CUPOLA_DEVICE_NOINLINE inline __device__ __noinline__
#else
#define CUPOLA_HOST_DEVICE
#endif

// Goes before a host-device template that calls code which may exist on one side only. See on_bits.
#if defined(__NVCC__) && CUPOLA_MSVC
#define CUPOLA_CALLS_USER_CODE __pragma(nv_exec_check_disable)
#elif defined(__NVCC__) && !defined(__CUDACC_RTC__)
#define CUPOLA_CALLS_USER_CODE _Pragma("nv_exec_check_disable")
#else
#define CUPOLA_CALLS_USER_CODE
#endif

// The toolkit whose assembler gets the PTX, such as 1208 for 12.8.
#if defined(__CUDACC_VER_MAJOR__)
#define CUPOLA_TOOLKIT (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__)
#elif defined(__CUDA__)
#define CUPOLA_TOOLKIT (CUDA_VERSION / 1000 * 100 + CUDA_VERSION % 1000 / 10)
#else
#define CUPOLA_TOOLKIT 0
#endif

// The GPU being compiled for, such as 90 for sm_90; 0 while compiling for the host.
#if defined(__CUDA_ARCH__)
#define CUPOLA_SM (__CUDA_ARCH__ / 10)
#else
#define CUPOLA_SM 0
#endif

// Whether device code is left unoptimized, as by nvcc's -G.
#if defined(__CUDACC_DEBUG__) || (defined(__CUDA__) && !defined(__OPTIMIZE__))
#define CUPOLA_DEVICE_DEBUG true
#else
#define CUPOLA_DEVICE_DEBUG false
#endif

// Whether a kernel may call functions in other files, as under -rdc=true. Kernels then have smaller
// blocks, so they and their plans get an inline namespace of their own, and a program can mix the
// two.
#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)
#define CUPOLA_RELOCATABLE 1
#define CUPOLA_LINKAGE relocatable
#else
#define CUPOLA_RELOCATABLE 0
#define CUPOLA_LINKAGE whole
#endif

// nvcc offers this builtin in device code too, but silently compiles a kernel that calls it to
// nothing.
#if CUPOLA_SM == 0 && defined(__has_builtin)
#if __has_builtin(__builtin_clear_padding)
#define CUPOLA_CLEAR_PADDING(object) __builtin_clear_padding(object)
#endif
#endif

// Marks a function so that generating a host call to it fails the build with `message`.
#if defined(__GNUC__)
#define CUPOLA_ERROR_IF_CALLED(message) __attribute__((error(message)))
#else
#define CUPOLA_ERROR_IF_CALLED(message)
#endif

// Keeps a function that calls the CUDA runtime inside its shared library. Each library may have a
// static runtime of its own, which knows only that library's kernels and errors. It goes on
// functions and never on a class, or users' classes that hold one would get a warning.
// CUPOLA_VISIBLE keeps an exception one type in all libraries, even under -fvisibility=hidden.
#if defined(__GNUC__) && !defined(_WIN32)
#define CUPOLA_HIDDEN __attribute__((visibility("hidden")))
#define CUPOLA_VISIBLE __attribute__((visibility("default")))
// The same for templates, where nvcc objects to the attribute if an argument has internal linkage.
#define CUPOLA_BEGIN_HIDDEN _Pragma("GCC visibility push(hidden)")
#define CUPOLA_END_HIDDEN _Pragma("GCC visibility pop")
#else
#define CUPOLA_BEGIN_HIDDEN
#define CUPOLA_END_HIDDEN
#define CUPOLA_HIDDEN
#define CUPOLA_VISIBLE
#endif

// Goes before the name of a class that has several empty bases, which MSVC would give a byte each.
#if defined(_MSC_VER)
#define CUPOLA_EMPTY_BASES __declspec(empty_bases)
#else
#define CUPOLA_EMPTY_BASES
#endif

// Whether the host sees only a placeholder for a type, as it does for nvcc's `__device__` lambdas.
#if defined(__NVCC__) && defined(__CUDACC_EXTENDED_LAMBDA__)
#define CUPOLA_IS_DEVICE_LAMBDA(type) __nv_is_extended_device_lambda_closure_type(type)
#else
#define CUPOLA_IS_DEVICE_LAMBDA(type) false
#endif

// Whether host code may use <emmintrin.h>, as it may on every x86-64 CPU.
#if (defined(__SSE2__) || defined(_M_X64)) && CUPOLA_SM == 0
#define CUPOLA_SSE2 1
#else
#define CUPOLA_SSE2 0
#endif

// Whether `__int128_t` and `__uint128_t` exist.
#if defined(__SIZEOF_INT128__) && !CUPOLA_MSVC
#define CUPOLA_INT128 1
#else
#define CUPOLA_INT128 0
#endif

// Whether `_Float16` exists. Before version 13, g++ describes it for Arm too, but has it only on
// x86.
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && \
    (defined(__clang__) || __GNUC__ >= 13 || defined(__SSE2__))
#define CUPOLA_FLOAT16 1
#else
#define CUPOLA_FLOAT16 0
#endif

// The signature of the function that it is in, with its template arguments, as a constant.
#if defined(_MSC_VER)
#define CUPOLA_THIS_FUNCTION __FUNCSIG__
#else
#define CUPOLA_THIS_FUNCTION __PRETTY_FUNCTION__
#endif

// The index of the lowest and of the highest set bit of a 64-bit integer that is not zero.
#if CUPOLA_MSVC
namespace cupola {
inline namespace CUPOLA_ABI {
namespace detail {

template <bool Lowest>
unsigned scan_for_bit(unsigned long long bits) {
  unsigned long index = 0;
  if constexpr (Lowest) {
    _BitScanForward64(&index, bits);
  } else {
    _BitScanReverse64(&index, bits);
  }
  return index;
}

}  // namespace detail
}  // namespace CUPOLA_ABI
}  // namespace cupola
#define CUPOLA_LOWEST_BIT(bits) ::cupola::detail::scan_for_bit<true>(bits)
#define CUPOLA_HIGHEST_BIT(bits) ::cupola::detail::scan_for_bit<false>(bits)
#else
#define CUPOLA_LOWEST_BIT(bits) static_cast<unsigned>(__builtin_ctzll(bits))
#define CUPOLA_HIGHEST_BIT(bits) (63 - static_cast<unsigned>(__builtin_clzll(bits)))
#endif

// Asks the host's cache for memory that will soon be written, or only read.
#if !CUPOLA_MSVC
#define CUPOLA_PREFETCH(address) __builtin_prefetch(address, 1)
#define CUPOLA_PREFETCH_TO_READ(address) __builtin_prefetch(address)
#elif CUPOLA_SSE2
#define CUPOLA_PREFETCH(address) _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0)
#define CUPOLA_PREFETCH_TO_READ(address) CUPOLA_PREFETCH(address)
#else
#define CUPOLA_PREFETCH(address) static_cast<void>(address)
#define CUPOLA_PREFETCH_TO_READ(address) static_cast<void>(address)
#endif

// Overrule the host compiler's choice of what to inline.
#if CUPOLA_MSVC
#define CUPOLA_INLINE __forceinline
#define CUPOLA_NOINLINE __declspec(noinline)
#elif defined(__GNUC__)
#define CUPOLA_INLINE inline __attribute__((always_inline))
#define CUPOLA_NOINLINE __attribute__((noinline))
#else
#define CUPOLA_INLINE inline
#define CUPOLA_NOINLINE
#endif

// Goes before a short loop on the host, which GCC would otherwise unroll only from -O3 up.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define CUPOLA_PRAGMA(text) _Pragma(#text)
#define CUPOLA_UNROLL(times) CUPOLA_PRAGMA(GCC unroll times)
#else
#define CUPOLA_UNROLL(times)
#endif

// Goes after the name of a type alias, and makes it a 16-byte vector of that type on the host.
#if !CUPOLA_MSVC
#define CUPOLA_VECTOR __attribute__((vector_size(16)))
#endif
