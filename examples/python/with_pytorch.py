"""Builds extension.cu, checks its operators, and times them beside PyTorch's own calls."""

import statistics
from collections.abc import Callable
from pathlib import Path

import torch
from torch.utils import cpp_extension

HERE = Path(__file__).resolve().parent
Call = Callable[[], torch.Tensor]


def microseconds(call: Call) -> float:
    times = []
    for _ in range(11):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(1000 * float(start.elapsed_time(end)))
    return statistics.median(times)


def compare(job: str, ours: Call, theirs: Call, exact: torch.Tensor) -> None:
    result = ours()
    torch.testing.assert_close(result, exact.to(result.dtype))
    mine, peer = microseconds(ours), microseconds(theirs)
    print(f"{job:44}{mine:10.0f}{peer:10.0f}{peer / mine:8.2f}")


def zipf(count: int, bins: int) -> torch.Tensor:
    """Draws bin r about in proportion to 1/r."""
    return (bins ** torch.rand(count, dtype=torch.float64)).long() - 1


def small_integers(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Their sums are exact, so a wrong result cannot hide in rounding."""
    return torch.randint(-2, 3, shape).to(dtype)


def embedding_gradient(dtype: torch.dtype, words: torch.Tensor, label: str) -> None:
    vocabulary, width = 50_000, 128
    upstream = small_integers(len(words), width, dtype=dtype)
    compare(
        f"embedding gradient, {dtype}, {label}",
        lambda: torch.ops.cupola.embedding_gradient(upstream, words, vocabulary),
        lambda: torch.ops.aten.embedding_dense_backward(upstream, words, vocabulary, -1, False),
        torch.zeros(vocabulary, width).index_add_(0, words, upstream.float()),
    )


def bincount(bins: int) -> None:
    samples = zipf(1 << 26, bins)
    compare(
        f"bincount, Zipf into {bins}",
        lambda: torch.ops.cupola.bincount(samples, bins),
        lambda: torch.bincount(samples, minlength=bins),
        torch.bincount(samples, minlength=bins),
    )


def segments(rows: int) -> None:
    """The rows have the lengths of a power law."""
    row_of = torch.randperm(rows)[zipf(1 << 26, rows)].sort().values
    offsets = torch.searchsorted(row_of, torch.arange(rows + 1))
    entries, x = small_integers(len(row_of)), small_integers(rows)
    compare(
        f"segment sum, {rows} segments",
        lambda: torch.ops.cupola.segment_sum(entries, offsets),
        lambda: torch.segment_reduce(entries, "sum", offsets=offsets),
        torch.zeros(rows).index_add_(0, row_of, entries),
    )
    columns = torch.randint(rows, row_of.shape)
    matrix = torch.sparse_csr_tensor(
        offsets, columns, entries, (rows, rows), check_invariants=False
    )
    compare(
        f"sparse product (cuSPARSE), {rows} rows",
        lambda: torch.ops.cupola.sparse_product(offsets, columns, entries, x),
        lambda: torch.mv(matrix, x),
        torch.zeros(rows).index_add_(0, row_of, entries * x[columns]),
    )


def main() -> None:
    cpp_extension.load(
        "cupola_example",
        [str(HERE / "extension.cu")],
        extra_include_paths=[str(HERE.parents[1] / "include")],
        extra_cuda_cflags=["-O3"],
        is_python_module=False,
    )
    torch.set_default_device("cuda")
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name() + ', in us':44}{'cupola':>10}{'PyTorch':>10}{'gain':>8}")
    with torch.cuda.stream(torch.cuda.Stream()):
        for dtype in (torch.float16, torch.bfloat16):
            embedding_gradient(dtype, torch.randint(50_000, (1 << 20,)), "even")
            embedding_gradient(dtype, zipf(1 << 20, 50_000), "Zipf")
        for bins in (1000, 1_000_000):
            bincount(bins)
        for rows in (1 << 16, 1 << 22):
            segments(rows)


if __name__ == "__main__":
    main()
