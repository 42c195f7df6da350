#!/usr/bin/env python3
"""Checks and times the gemm and flash_attention examples beside PyTorch's and Triton's kernels.

    tiles.py FOLDER    which holds gemm.ptx, attention.ptx and causal.ptx
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

# Keeps Triton to mma.sync, which the examples use. cuBLAS and cuDNN use wgmma from sm_90 on.
os.environ["DISABLE_MMA_V3"] = "1"

import cupy
import torch
import triton
import triton.language as tl
from clocks import elapsed_us
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

GREATEST_ERROR = 1e-2
Contender = Callable[[], torch.Tensor]


@triton.autotune(
    [
        triton.Config({"ROWS": rows, "COLUMNS": columns, "DEPTH": depth}, warps, stages)
        for rows, columns, depth, warps, stages in [
            (128, 128, 32, 4, 3),
            (128, 128, 32, 4, 4),
            (128, 128, 64, 4, 3),
            (128, 256, 64, 8, 3),
            (256, 128, 64, 8, 3),
        ]
    ],
    key=["m", "n", "k"],
)
@triton.jit
def dense_layer(
    x: tl.tensor,
    w: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    m: int,
    n: int,
    k: int,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """For sizes that are whole tiles."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    left = x + rows * k + tl.arange(0, DEPTH)[None, :]
    right = w + tl.arange(0, DEPTH)[:, None] * n + columns
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for _ in range(0, k, DEPTH):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += DEPTH
        right += DEPTH * n
    y = total + tl.load(bias + columns).to(tl.float32)
    gelu = y * tl.sigmoid(y * (1.595769122 + 0.071354816 * y * y))
    tl.store(out + rows * n + columns, gelu.to(tl.bfloat16))


def example(
    ptx: Path, name: str, grid: tuple[int, int], arrays: list[torch.Tensor], sizes: list[int]
) -> Contender:
    """The last array is the result."""
    kernel = cupy.RawModule(path=str(ptx)).get_function(name)
    arguments = (*(cupy.uint64(it.data_ptr()) for it in arrays), *map(cupy.int32, sizes))

    def launch() -> torch.Tensor:
        kernel(grid, (128,), arguments)
        return arrays[-1]

    return launch


def normal(*dims: int, scale: float = 1) -> torch.Tensor:
    return (torch.randn(dims, device="cuda") * scale).bfloat16()


def race(title: str, flops: float, wanted: torch.Tensor, contenders: dict[str, Contender]) -> bool:
    """The first contender is the example. Says whether every result is right."""

    def runs(contender: Contender, count: int) -> None:
        for _ in range(count):
            contender()
        torch.cuda.synchronize()

    errors = [float((it().float() - wanted).norm() / wanted.norm()) for it in contenders.values()]
    times = [elapsed_us(partial(runs, it)) for it in contenders.values()]
    for name, time, error in zip(contenders, times, errors):
        figures = f"{time:.1f} | {flops / time / 1e6:.0f} | {time / times[0]:.2f} | {error:.0e}"
        print(f"| {title} | {name} | {figures} |", flush=True)
    return all(error <= GREATEST_ERROR for error in errors)


def race_gemm(folder: Path, m: int, n: int, k: int) -> bool:
    x, w, bias = normal(m, k), normal(k, n, scale=k**-0.5), normal(n)
    ours, theirs = (torch.full((m, n), torch.nan, device="cuda").bfloat16() for _ in range(2))

    def with_triton() -> torch.Tensor:
        launch = dense_layer[lambda tile: (m // tile["ROWS"], n // tile["COLUMNS"])]
        launch(x, w, bias, theirs, m, n, k)
        return theirs

    grid = (m // 128, n // 128)
    contenders: dict[str, Contender] = {
        "llscribe": example(folder / "gemm.ptx", "gemm", grid, [x, w, bias, ours], [m, n, k]),
        "Triton, mma.sync": with_triton,
        "cuBLASLt": lambda: torch._addmm_activation(bias, x, w, use_gelu=True),
    }
    wanted = functional.gelu(x.float() @ w.float() + bias, approximate="tanh")
    return race(f"gemm {m} by {n} by {k}", 2 * m * n * k, wanted, contenders)


def race_attention(folder: Path, heads: int, length: int, causal: bool) -> bool:
    inputs = [normal(1, heads, length, 64) for _ in range(3)]

    def with_backend(backend: SDPBackend, q: torch.Tensor, *kv: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(q, kv[0], kv[1], is_causal=causal)

    name, out = "causal" if causal else "attention", torch.full_like(inputs[0], torch.nan)
    ptx, grid = folder / f"{name}.ptx", (length // 128, heads)
    contenders: dict[str, Contender] = {
        "llscribe": example(ptx, "attention", grid, [*inputs, out], [heads, length]),
        "FlashAttention-2": partial(with_backend, SDPBackend.FLASH_ATTENTION, *inputs),
        "cuDNN": partial(with_backend, SDPBackend.CUDNN_ATTENTION, *inputs),
    }
    wanted = with_backend(SDPBackend.MATH, *(it.float() for it in inputs))
    flops = (2 if causal else 4) * heads * length * length * 64
    return race(f"{name}, {heads} heads of {length}", flops, wanted, contenders)


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder, gpu = Path(sys.argv[1]), torch.cuda.get_device_name()
    print(f"PyTorch {torch.__version__} and Triton {triton.__version__} on {gpu}\n")
    print("| Work | Kernel | Microseconds | TFLOP/s | The example's speed over it | Error |")
    print("|---|---|--:|--:|--:|--:|")
    right = [race_gemm(folder, *sizes) for sizes in [(4096, 4096, 4096), (8192, 4096, 1024)]]
    right += [race_attention(folder, 64, 4096, causal) for causal in (False, True)]
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
