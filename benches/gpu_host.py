#!/usr/bin/env python3
"""Checks and times llscribe on a GPU host that has JAX, but neither Rust nor LLVM.

    gpu_host.py prepare target/release/llscribe PACK --cases DIR    where llc is
    python3 PACK/gpu_host.py run                                    where the GPU is

A case is NAME.hlo beside NAME.npz, which holds in0, in1, ..., out0, out1, ... and `tolerance`, a
relative and an absolute one for each result. `prepare` needs only the standard library.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
LEAST_MEAN_SPEEDUP, LEAST_SPEEDUP, LEAST_SHARE_OF_COPY = 1.15, 0.9, 0.85
NOT_SINGLE_PASS = {"batch_norm", "segment_sum"}
# Of the difference from XLA's result, over that result's norm.
GREATEST_ERROR = {"bfloat16": 1e-2}
GREATEST_OTHER_ERROR = 1e-3
BATCHES, RUNS_IN_BATCH = 5, 20
COPY = """HloModule copy, entry_computation_layout={(f32[134217728]{0})->f32[134217728]{0}}
ENTRY main { x = f32[134217728]{0} parameter(0)  ROOT y = f32[134217728]{0} copy(x) }"""
DTYPES = {"bf16": "bfloat16", "f32": "float32", "f64": "float64", "s32": "int32"}

Array = Any


class Failure(Exception):
    """A module did not compile or run, or gave a wrong result."""


def llscribe(binary: Path, *arguments: object) -> str:
    command = [str(word) for word in (binary, *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        message = done.stderr.strip().removeprefix("error: ")
        raise Failure(message or f"exit status {done.returncode}")
    return done.stdout


def prepare(binary: Path, pack: Path, cases: Path | None, sm: int) -> None:
    """Fills a new folder with this script, the binary, and each module beside its PTX."""
    # JAX's way into XLA makes results row-major, so only such variants give both the same work.
    kernels = [*HERE.glob("kernels/*.hlo"), *HERE.glob("kernels/row_major/*.hlo")]
    sources = {Path("kernels", path.name): path for path in kernels}
    if cases is not None:
        found = {"cases" / path.relative_to(cases): path for path in cases.rglob("*.hlo")}
        if not found:
            raise Failure(f"{cases} holds no .hlo file")
        sources |= found
    pack.mkdir(parents=True)
    shutil.copy(__file__, pack)
    shutil.copy(binary, pack / "llscribe")
    for name, source in sorted(sources.items()):
        module = pack / name
        module.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, module)
        if name.parts[0] == "cases":
            shutil.copyfile(source.with_suffix(".npz"), module.with_suffix(".npz"))
        llscribe(binary.resolve(), "ptx", module, "--sm", sm, "-o", module.with_suffix(".ptx"))
    print(f"{pack} holds {len(sources)} modules for sm_{sm}")


def saved(inputs: Sequence[Array], folder: Path) -> list[Path]:
    import numpy as np

    paths = [folder / f"in{number}.npy" for number in range(len(inputs))]
    for path, array in zip(paths, inputs):
        np.save(path, array)
    return paths


def results(module: Path, inputs: Sequence[Path], folder: Path, device: str) -> list[Array]:
    import numpy as np

    ptx, out = module.with_suffix(".ptx"), folder / "out"
    # The simulator takes no PTX, but can run what it was made from.
    sm = re.findall(r"^\.target sm_(\d+)", ptx.read_text(), re.MULTILINE)
    code = ["--ptx", ptx] if device == "cuda" else ["--sm", *sm]
    llscribe(HERE / "llscribe", "run", module, *inputs, "--out", out, "--device", device, *code)
    return [np.load(path) for path in sorted(out.glob("*.npy"), key=lambda path: int(path.stem))]


def typed(array: Array) -> Array:
    """An .npy file knows bf16 only as two bytes."""
    import ml_dtypes

    return array.view(ml_dtypes.bfloat16) if array.dtype == "V2" else array


def pairs(got: Sequence[Array], wanted: Sequence[Array]) -> list[tuple[Array, Array]]:
    got, wanted = [typed(array) for array in got], [typed(array) for array in wanted]
    ours, theirs = ([f"{x.dtype}{list(x.shape)}" for x in side] for side in (got, wanted))
    if ours != theirs:
        raise Failure(f"the results are {ours}, not {theirs}")
    return list(zip(got, wanted))


def check_case(module: Path, folder: Path, device: str) -> None:
    import numpy as np

    with np.load(module.with_suffix(".npz")) as archive:
        case = dict(archive)
    inputs, wanted = (
        [case[key] for n in range(len(case)) if (key := f"{prefix}{n}") in case]
        for prefix in ("in", "out")
    )
    got = results(module, saved(inputs, folder), folder, device)
    for number, (ours, theirs) in enumerate(pairs(got, wanted)):
        right = ours == theirs
        if theirs.dtype.kind not in "biu":
            wide = complex if theirs.dtype.kind == "c" else float
            relative, absolute = case["tolerance"][number]
            with np.errstate(all="ignore"):
                right = np.isclose(ours.astype(wide), theirs.astype(wide), relative, absolute, True)
        if not np.all(right):
            raise Failure(f"result {number}: {np.sum(~right)} of {ours.size} elements are wrong")


def random_inputs(text: str) -> list[Array]:
    """Floats from 0.5 to 2. Integers are indices, spread over the results' longest dimension."""
    import ml_dtypes  # noqa: F401 (teaches NumPy the name bfloat16)
    import numpy as np

    def shapes(side: str) -> list[tuple[str, list[int]]]:
        found = re.findall(r"(\w+)\[([\d,]*)\]", side)
        return [(ty, [int(size) for size in dims.split(",") if size]) for ty, dims in found]

    parameters, outputs = (shapes(side) for side in text.splitlines()[0].split("->"))
    longest = max((size for _, dims in outputs for size in dims), default=1)
    generator = np.random.default_rng()

    def values(ty: str, dims: list[int]) -> Array:
        if ty.startswith("s"):
            return generator.integers(longest, size=dims)
        return 0.5 + 1.5 * generator.random(dims, np.float32)

    return [np.asarray(values(ty, dims), DTYPES[ty]) for ty, dims in parameters]


def run_xla(text: str, inputs: Sequence[Array], platform: str) -> tuple[float, list[Array]]:
    """Microseconds for a run, and the results. Runs are queued, which hides their dispatch."""
    import jax
    import numpy as np
    from jax.extend.backend import get_backend
    from jaxlib import _hlo, _jax  # type: ignore[attr-defined]

    jax.config.update("jax_enable_x64", True)
    backend = get_backend(platform)
    device = backend.devices()[0]
    proto = _hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
    program = _jax.mlir.hlo_to_stablehlo(proto)
    executable = backend.compile_and_load(program, [device], _jax.CompileOptions())
    arguments = [jax.device_put(array, device) for array in inputs]
    outputs, times = jax.block_until_ready(executable.execute(arguments)), []
    for _ in range(BATCHES):
        start = time.perf_counter()
        for _ in range(RUNS_IN_BATCH):
            outputs = executable.execute(arguments)
        jax.block_until_ready(outputs)
        times.append((time.perf_counter() - start) / RUNS_IN_BATCH * 1e6)
    return statistics.median(times), [np.asarray(output) for output in outputs]


@dataclass
class Timing:
    name: str
    least_bytes: int
    ours_us: float
    xla_us: float


def time_kernel(module: Path, folder: Path, platform: str) -> Timing:
    """Times both on the same inputs, once their results agree."""
    import numpy as np

    text = module.read_text()
    inputs = random_inputs(text)
    paths = saved(inputs, folder)
    xla_us, wanted = run_xla(text, inputs, platform)
    for number, (ours, theirs) in enumerate(pairs(results(module, paths, folder, "cuda"), wanted)):
        error = np.linalg.norm(ours.astype(float) - theirs.astype(float))
        allowed = GREATEST_ERROR.get(theirs.dtype.name, GREATEST_OTHER_ERROR)
        if not error <= allowed * np.linalg.norm(theirs.astype(float)):
            raise Failure(f"result {number} is {error:.3g} away from XLA's")
    options = ["--ptx", module.with_suffix(".ptx"), "--runs", BATCHES * RUNS_IN_BATCH]
    report = json.loads(llscribe(HERE / "llscribe", "bench", module, *paths, *options))
    return Timing(module.stem, report["bytes"], report["median_us"], xla_us)


def attempt_each(modules: Sequence[Path], action: Callable[[Path, Path], object]) -> bool:
    """Gives each module a scratch folder, and says whether none failed."""
    failures = 0
    for module in modules:
        with tempfile.TemporaryDirectory() as folder:
            try:
                action(module, Path(folder))
            except Failure as failure:
                if "found no CUDA driver" in str(failure):
                    raise
                failures += 1
                print(f"FAILED {module.relative_to(HERE)}: {failure}", flush=True)
    print(f"{len(modules) - failures} of {len(modules)} gave the right results", flush=True)
    return failures == 0


def print_bars(timings: Sequence[Timing], copy_bytes_per_us: float) -> bool:
    speedups = {t.name: t.xla_us / t.ours_us for t in timings}
    shares = {t.name: t.least_bytes / t.ours_us / copy_bytes_per_us for t in timings}
    print(
        "\n| Module | llscribe, us | XLA, us | Speed over XLA's | Share of the copy's bandwidth |"
    )
    print("|---|--:|--:|--:|--:|")
    for t in timings:
        times = f"{t.ours_us:.1f} | {t.xla_us:.1f}"
        print(f"| {t.name} | {times} | {speedups[t.name]:.2f} | {shares[t.name]:.0%} |")
    print(f"\nThe copy reads and writes {copy_bytes_per_us / 1e3:.0f} GB/s.")
    mean = statistics.geometric_mean(speedups.values())
    single = {name: share for name, share in shares.items() if name not in NOT_SINGLE_PASS}
    bars = [
        ("mean speed over XLA's", LEAST_MEAN_SPEEDUP, {"the geometric mean": mean}),
        ("each speed over XLA's", LEAST_SPEEDUP, speedups),
        ("each single pass's share of the copy's bandwidth", LEAST_SHARE_OF_COPY, single),
    ]
    print(f"The geometric mean of {len(speedups)} speeds over XLA's is {mean:.2f}.")
    all_met = True
    for label, least, figures in bars:
        missed = [f"{name} ({value:.2f})" for name, value in figures.items() if value < least]
        print(f"{label}, at least {least}:", f"MISSED by {', '.join(missed)}" if missed else "met")
        all_met &= not missed
    return all_met


def time_kernels(modules: Sequence[Path], platform: str) -> bool:
    # JAX would otherwise take most of the GPU's memory, and leave llscribe none.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    try:
        print(f"JAX {jax.__version__} on {jax.devices(platform)[0].device_kind}", flush=True)
    except RuntimeError as error:
        raise Failure(f"nothing was timed, since JAX has no GPU: {error}") from error
    source = random_inputs(COPY)
    copy_bytes_per_us = 2 * source[0].nbytes / run_xla(COPY, source, platform)[0]
    timings: list[Timing] = []
    right = attempt_each(
        modules, lambda m, folder: timings.append(time_kernel(m, folder, platform))
    )
    return bool(timings) and print_bars(timings, copy_bytes_per_us) and right


def run(names: Sequence[str], device: str) -> bool:
    def chosen(folder: str) -> list[Path]:
        packed = sorted(ptx.with_suffix(".hlo") for ptx in (HERE / folder).rglob("*.ptx"))
        return [m for m in packed if any(n in str(m.relative_to(HERE)) for n in names or [""])]

    cases, kernels = chosen("cases"), chosen("kernels") if device == "cuda" else []
    if not cases and not kernels:
        raise Failure(f"no module to run in {HERE}: see `prepare`, and check the names")
    right = not cases or attempt_each(cases, lambda m, folder: check_case(m, folder, device))
    return (not kernels or time_kernels(kernels, "gpu")) and right


def main() -> int:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    verbs = parser.add_subparsers(dest="verb", required=True)
    packing = verbs.add_parser("prepare", help="pack the binary, the modules and their PTX")
    packing.add_argument("binary", type=Path, help="llscribe, built for the GPU host")
    packing.add_argument("pack", type=Path, help="the folder to make")
    packing.add_argument("--cases", type=Path, help="a folder of cases, at any depth")
    packing.add_argument("--sm", type=int, default=90)
    running = verbs.add_parser("run", help="check the cases, then time the kernels")
    running.add_argument("names", nargs="*", help="only paths that contain one, such as kernels/")
    running.add_argument(
        "--device", choices=["cuda", "sim"], default="cuda", help="sim times nothing"
    )
    args = parser.parse_args()
    try:
        if args.verb == "run":
            return 0 if run(args.names, args.device) else 1
        prepare(args.binary, args.pack, args.cases, args.sm)
    except (Failure, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
