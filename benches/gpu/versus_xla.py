"""Runs modules with llscribe and with XLA on the same inputs, and compares results and times."""

from __future__ import annotations

import ctypes
import json
import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

# JAX would otherwise take most of the GPU's memory, and leave llscribe none.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import ml_dtypes
import numpy as np
from clocks import elapsed_us, kernel_us
from jax.extend.backend import get_backend
from jaxlib import _hlo, _jax  # type: ignore[attr-defined]
from launch_plan import Json, Program, dtype_of

jax.config.update("jax_enable_x64", True)

COPY_BYTES = 1 << 29
# Inputs repeat after so many elements. It is a prime, so that no two rows are alike.
PERIOD = 4_194_301


class Ours(Program):
    """A stored plan whose launches are prepared once, so that Python costs little."""

    def __init__(self, module: Path) -> None:
        self.allocations: list[int] = []
        self.launches: dict[int, tuple[object, ...]] = {}
        self.symbols: set[str] = set()
        plan = json.loads(module.with_suffix(".json").read_text())
        super().__init__(plan, module.with_suffix(".ptx").read_text())

    def allocate(self, size: int) -> int:
        """Memory starts as NaNs, so that an element which is never written shows."""
        self.allocations.append(address := super().allocate(size))
        self.call("cuMemsetD8_v2", ctypes.c_uint64(address), 0xFF, ctypes.c_size_t(size))
        return address

    def prepare(self, step: Json) -> tuple[object, ...]:
        if id(step) not in self.launches:
            self.launches[id(step)] = super().prepare(step)
            self.symbols.add(step["kernel"])
        return self.launches[id(step)]

    def runs(self, count: int) -> None:
        for _ in range(count):
            self.take(self.plan["steps"])
        self.call("cuCtxSynchronize")

    def buffers(self, kind: str) -> list[Json]:
        return [buffer for buffer in self.plan["buffers"] if buffer["kind"] == kind]

    def close(self) -> None:
        for address in self.allocations:
            self.call("cuMemFree_v2", ctypes.c_uint64(address))


class Xla:
    """XLA's own compilation, with its default options. This way in makes results row-major."""

    def __init__(self, module: Path, platform: str = "gpu") -> None:
        backend = get_backend(platform)
        self.device = backend.devices()[0]
        proto = _hlo.hlo_module_from_text(module.read_text()).as_serialized_hlo_module_proto()
        program = _jax.mlir.hlo_to_stablehlo(proto)
        self.executable = backend.compile_and_load(program, [self.device], _jax.CompileOptions())

    def run(self, inputs: Sequence[np.ndarray], results: Sequence[Json]) -> list[np.ndarray]:
        self.arguments = [jax.device_put(array, self.device) for array in inputs]
        self.donated = {n: buffer["alias"] for n, buffer in enumerate(results) if "alias" in buffer}
        return [np.asarray(output) for output in self.runs(1, keep=True)]

    def runs(self, count: int, keep: bool = False) -> Any:
        for _ in range(count):
            outputs = self.executable.execute(self.arguments)
            for result, parameter in self.donated.items():
                self.arguments[parameter] = outputs[result]
        # An array that the host has read can no longer be donated.
        return jax.block_until_ready([it.copy() for it in outputs] if keep else outputs)

    def close(self) -> None:
        self.arguments = []


@cache
def noise(dtype: np.dtype, scale: float | None) -> np.ndarray:
    generator = np.random.default_rng()
    if scale is None:
        return generator.uniform(0.5, 2, PERIOD).astype(dtype)
    return generator.normal(0, scale, PERIOD).astype(dtype)


def random_inputs(ours: Ours, has_products: bool) -> list[np.ndarray]:
    """Floats are from 0.5 to 2, for roots and logarithms, but normal where there are products: sums
    of positive terms all look alike. Integers are indices into the results' longest dimension."""
    parameters, generator = ours.buffers("parameter"), np.random.default_rng()
    longest = max((size for it in ours.buffers("result") for size in it["dims"]), default=1)

    def values(buffer: Json) -> np.ndarray:
        dtype, dims = typed(np.empty(0, dtype_of(buffer))).dtype, buffer["dims"]
        if dtype.kind in "iu":
            return np.asarray(generator.integers(min(longest, 1 << 16), size=dims), dtype)
        # Small weights keep the values of a deep model in range.
        scale = 0.03 if len(parameters) > 3 and len(dims) > 1 else 1.0
        period, size = noise(dtype, scale if has_products else None), math.prod(dims)
        start = int(generator.integers(PERIOD))
        parts = [period[start : start + size], *[period] * (size // PERIOD), period[: size % PERIOD]]
        return np.concatenate(parts)[:size].reshape(dims)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(values, parameters))


def typed(array: np.ndarray) -> np.ndarray:
    """NumPy alone knows bf16 only as two bytes."""
    return array.view(ml_dtypes.bfloat16) if array.dtype == "V2" else array


def relative_error(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The norm of the difference, over that of XLA's result. A NaN in either gives infinity."""
    if (typed(ours).dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return math.inf
    x, y, step = typed(ours).reshape(-1), theirs.reshape(-1), 1 << 20

    def squares(start: int) -> list[float]:
        got, wanted = (side[start : start + step].astype(float) for side in (x, y))
        return [np.square(got - wanted).sum(), np.square(wanted).sum()]

    with ThreadPoolExecutor() as pool:
        difference, norm = np.sum(list(pool.map(squares, range(0, x.size, step))), axis=0)
    error = math.sqrt(difference / norm) if difference else 0.0
    return math.inf if math.isnan(error) else error


@dataclass
class Side:
    elapsed_us: float
    kernel_us: dict[str, float]

    @property
    def busy_us(self) -> float:
        return sum(self.kernel_us.values())


@dataclass
class Comparison:
    name: str
    least_bytes: int
    has_bf16: bool
    error: float
    ours: Side
    xla: Side


def compare(module: Path, xla: Xla) -> Comparison:
    text = module.read_text()
    with closing(Ours(module)) as ours, closing(xla):
        inputs = random_inputs(ours, " dot(" in text or " convolution(" in text)
        results = ours.buffers("result")
        error = max(map(relative_error, ours.run(inputs), xla.run(inputs, results)))
        elapsed = [elapsed_us(side.runs) for side in (ours, xla)]
        # Whatever the GPU did besides our launches is XLA's.
        both, symbols = kernel_us(ours.runs, xla.runs), ours.symbols
        kernels = [{k: v for k, v in both.items() if (k in symbols) == it} for it in (True, False)]
        least_bytes = sum(it["bytes"] for it in ours.buffers("parameter") + results)
        return Comparison(
            module.stem, least_bytes, "bf16[" in text, error, *map(Side, elapsed, kernels)
        )


def compare_all(modules: Sequence[Path]) -> Iterator[Comparison]:
    """All compiling ends before any timing, since XLA tunes its kernels on the GPU."""
    print(f"JAX {jax.__version__} on {jax.devices('gpu')[0].device_kind}", flush=True)
    with ThreadPoolExecutor() as pool:
        compiled = list(pool.map(Xla, modules))
    return map(compare, modules, compiled)


def copy_bytes_per_us() -> float:
    """What a copy within the GPU reads and writes."""
    source = jax.device_put(np.resize(noise(np.dtype("f4"), None), COPY_BYTES // 4))
    copy = jax.jit(lambda x: x.copy())

    def runs(count: int) -> None:
        for _ in range(count):
            result = copy(source)
        result.block_until_ready()

    runs(2)
    return 2 * COPY_BYTES / sum(kernel_us(runs).values())
