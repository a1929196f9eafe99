// The device headers under run-time compilation, which has no standard library and needs no GPU.

#include <nvrtc.h>

#include <catch2/catch_test_macros.hpp>

#include <string>

TEST_CASE("the atomics and tally compile under NVRTC") {
  const char* const source = R"(
    #include <cupola/atomic.hpp>
    #include <cupola/tally.cuh>

    // Like CuPy's, it hides its bits and has only device members.
    class float16 {
      __half value_;
     public:
      __device__ explicit float16(float v) : value_(v) {}
    };
    template <> struct cupola::number_traits<float16> : cupola::number_traits<__half> {};

    struct add_one {
      template <class Cached>
      __device__ void operator()(Cached cached) const { cached.add(threadIdx.x, float16(1)); }
    };

    extern "C" __global__ void kernel(unsigned char* bytes, __half* halves, float* floats, int size) {
      cupola::atomic_ref<unsigned char>(bytes[0]).fetch_add(1);
      cupola::atomic_ref<unsigned char>(bytes[1]).fetch_update([](unsigned char v) { return v * 3; });
      cupola::atomic_ref<float>(floats[0]).fetch_max(1);
      cupola::atomic_ref<float2>(*reinterpret_cast<float2*>(floats)).fetch_add({1, floats[size]});
      __shared__ cupola::atomic<float, cuda::thread_scope_block> total;
      cupola::atomic_add(floats, ++total);
      cupola::tally<unsigned char>(bytes, size).add(threadIdx.x, 1);
      cupola::tally<__half>(halves, size).add(threadIdx.x, halves[size]);
      __shared__ cupola::tally_cache<1024> cache;
      const cupola::tally<float16> others(reinterpret_cast<float16*>(halves), size);
      others.with_cache(cache, add_one{});
      others.max(threadIdx.x, float16(floats[1]));
    })";
  const char* const options[] = {"-std=c++17", "-arch=sm_90", "-I" CUPOLA_DIR, "-I" CCCL_DIR,
                                 "-I" TOOLKIT_DIR};
  nvrtcProgram program = nullptr;
  REQUIRE(nvrtcCreateProgram(&program, source, "kernel.cu", 0, nullptr, nullptr) == NVRTC_SUCCESS);
  const nvrtcResult result = nvrtcCompileProgram(program, 5, options);

  const auto text = [&](auto get_size, auto get) {
    std::size_t size = 0;
    REQUIRE(get_size(program, &size) == NVRTC_SUCCESS);
    std::string buffer(size, '\0');
    REQUIRE(get(program, buffer.data()) == NVRTC_SUCCESS);
    return buffer;
  };
  INFO(text(nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  REQUIRE(result == NVRTC_SUCCESS);
  const std::string ptx = text(nvrtcGetPTXSize, nvrtcGetPTX);
  CHECK(ptx.find("cas.b32") != std::string::npos);
  CHECK(ptx.find("add.noftz.f16x2") != std::string::npos);
  CHECK(nvrtcDestroyProgram(&program) == NVRTC_SUCCESS);
}
