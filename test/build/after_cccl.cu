// cupola comes last here, after CCCL and under the `min` and `max` macros of <windows.h>. The other
// headers that it needs come before them, or libstdc++ would take the macros away again.

#include <cub/device/device_reduce.cuh>
#include <cuda/atomic>
#include <thrust/device_vector.h>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#define min(a, b) do_not_expand_min
#define max(a, b) do_not_expand_max

#include "build/user/features.cuh"
#include "support/gpu.hpp"

#if !defined(min) || !defined(max)
#error "a header has removed the macros, so they test nothing"
#endif

bool works_before_cccl();

TEST_CASE("two files use every feature, before and after CCCL") {
  support::require_gpu();
  CHECK(use_the_gpu());
  CHECK(works_before_cccl());
}
