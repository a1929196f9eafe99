"""A CuPy kernel on a tally, compiled by NVRTC. Checks it, and times it beside CuPy's own calls."""

import statistics
from collections.abc import Callable
from pathlib import Path

import cupy
import cupyx.profiler

INCLUDE = Path(__file__).resolve().parents[2] / "include"
Call = Callable[[], cupy.ndarray]

SOURCE = """
#include <cupy/carray.cuh>
#include <cupola/tally.cuh>

template <> struct cupola::number_traits<float16> : cupola::number_traits<__half> {};

template <class T>
__global__ void scatter_add(const int* indices, const T* amounts, long long size, T* sums,
                            long long bins) {
  __shared__ cupola::tally_cache<32768> cache;
  cupola::tally<T>(sums, bins).with_cache(cache, [&](auto cached) {
    const long long threads = gridDim.x * blockDim.x;
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += threads)
      cached.add(indices[i], amounts[i]);
  });
}
"""
KERNELS = {"int32": "scatter_add<int>", "float16": "scatter_add<float16>"}


def microseconds(call: Call) -> float:
    times = cupyx.profiler.benchmark(call, n_repeat=5, n_warmup=1).gpu_times[0]
    return 1e6 * float(statistics.median(times))


def compare(module: cupy.RawModule, dtype: str, bins: int, size: int) -> None:
    indices = (bins ** cupy.random.random(size)).astype(cupy.int32) - 1  # Zipf's law
    # The signs are random, so the sums stay small enough to be exact in any order.
    amounts = cupy.random.randint(-1, 2, size).astype(dtype)
    blocks = 2 * cupy.cuda.Device().attributes["MultiProcessorCount"]

    def ours() -> cupy.ndarray:
        sums = cupy.zeros(bins, dtype)
        arguments = (indices, amounts, size, sums, bins)
        module.get_function(KERNELS[dtype])((blocks,), (1024,), arguments)
        return sums

    def theirs() -> cupy.ndarray:
        sums = cupy.zeros(bins, dtype)
        cupy.add.at(sums, indices, amounts)
        return sums

    cupy.testing.assert_array_equal(ours(), cupy.bincount(indices, amounts, bins))
    mine, peer = microseconds(ours), microseconds(theirs)
    print(f"{f'{size} {dtype} into {bins}':36}{mine:10.0f}{peer:10.0f}{peer / mine:8.2f}")


def main() -> None:
    # NVRTC takes a lambda with an `auto` parameter for host code, unless it has -default-device.
    options = ("-std=c++17", "-default-device", f"-I{INCLUDE}")
    module = cupy.RawModule(code=SOURCE, options=options, name_expressions=list(KERNELS.values()))
    cupy.random.seed(1)
    print(f"{'in us':36}{'cupola':>10}{'add.at':>10}{'gain':>8}")
    for bins in (1000, 1_000_000):
        compare(module, "int32", bins, 1 << 26)
        compare(module, "float16", bins, 1 << 20)


if __name__ == "__main__":
    main()
