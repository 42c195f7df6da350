#!/usr/bin/env python3
"""Checks and times llscribe on a GPU host that has JAX, but neither Rust nor LLVM.

    gpu_host.py prepare target/release/llscribe PACK --cases DIR    where llc is
    python3 PACK/gpu_host.py run                                    where the GPU is

A case is NAME.hlo beside NAME.npz, which holds in0, in1, ..., out0, out1, ... and `tolerance`, a
relative and an absolute one for each result. `prepare` needs only the standard library.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from versus_xla import Comparison

HERE = Path(__file__).resolve().parent
LEAST_MEAN_SPEEDUP, LEAST_SPEEDUP, LEAST_SHARE_OF_COPY = 1.15, 0.9, 0.85
NOT_SINGLE_PASS = {"batch_norm", "segment_sum"}
# Of the difference from XLA's result, over that result's norm.
GREATEST_BF16_ERROR, GREATEST_OTHER_ERROR = 1e-2, 1e-3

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
    """Fills a new folder with the scripts, the binary, and each module beside its PTX."""
    # JAX's way into XLA makes results row-major, so only such variants give both the same work.
    kernels = [*HERE.glob("kernels/*.hlo"), *HERE.glob("kernels/row_major/*.hlo")]
    sources = {Path("kernels", path.name): path for path in kernels}
    sources |= {Path("models", path.name): path for path in HERE.glob("models/*.hlo")}
    if cases is not None:
        found = {"cases" / path.relative_to(cases): path for path in cases.rglob("*.hlo")}
        if not found:
            raise Failure(f"{cases} holds no .hlo file")
        sources |= found
    pack.mkdir(parents=True)
    for script in [Path(__file__), HERE.parent / "examples/launch_plan.py", *HERE.glob("gpu/*.py")]:
        shutil.copy(script, pack)
    shutil.copy(binary, pack / "llscribe")
    for name, source in sorted(sources.items()):
        module, flags = pack / name, ["--sm", str(sm)]
        module.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, module)
        if name.parts[0] == "cases":
            shutil.copyfile(source.with_suffix(".npz"), module.with_suffix(".npz"))
        else:
            # XLA does both by default.
            flags += ["--donate", "--tf32"]
            llscribe(binary.resolve(), "plan", module, *flags, "-o", module.with_suffix(".json"))
        llscribe(binary.resolve(), "ptx", module, *flags, "-o", module.with_suffix(".ptx"))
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


def check_cases(modules: Sequence[Path], device: str) -> bool:
    def failure(module: Path) -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            try:
                check_case(module, Path(folder), device)
            except Failure as failure:
                if "found no CUDA driver" in str(failure):
                    raise
                return f"FAILED {module.relative_to(HERE)}: {failure}"
        return None

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(filter(None, pool.map(failure, modules)))
    right = len(modules) - len(failures)
    print(*failures, f"{right} of {len(modules)} gave the right results", sep="\n", flush=True)
    return not failures


def is_right(it: Comparison) -> bool:
    return it.error <= (GREATEST_BF16_ERROR if it.has_bf16 else GREATEST_OTHER_ERROR)


def time_modules(modules: Sequence[Path], by_kernel: bool) -> bool:
    from versus_xla import compare_all, copy_bytes_per_us

    try:
        comparisons = compare_all(modules)
    except RuntimeError as error:
        raise Failure(f"nothing was timed, since XLA failed: {error}") from error
    copy = copy_bytes_per_us()
    print(f"The copy reads and writes {copy / 1e3:.0f} GB/s. Times are in microseconds.\n")
    print("| Module | Busy | XLA | Speed | Elapsed | XLA | Speed | Of the copy | Error |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    speeds, shares, all_right = {}, {}, True
    for module, it in zip(modules, comparisons):
        times = [(it.ours.busy_us, it.xla.busy_us), (it.ours.elapsed_us, it.xla.elapsed_us)]
        cells = " | ".join(f"{ours:.1f} | {xla:.1f} | {xla / ours:.2f}" for ours, xla in times)
        share, verdict = it.least_bytes / it.ours.busy_us / copy, "" if is_right(it) else " WRONG"
        print(f"| {it.name} | {cells} | {share:.0%} | {it.error:.0e}{verdict} |", flush=True)
        for name, time in [*it.ours.kernel_us.items(), *it.xla.kernel_us.items()] * by_kernel:
            print(f"    {time:9.1f} {name:.100}")
        all_right &= is_right(it)
        if module.parent.name == "kernels":
            speeds[it.name], shares[it.name] = it.xla.busy_us / it.ours.busy_us, share
    return (not speeds or print_bars(speeds, shares)) and all_right


def print_bars(speeds: dict[str, float], shares: dict[str, float]) -> bool:
    mean = statistics.geometric_mean(speeds.values())
    single = {name: share for name, share in shares.items() if name not in NOT_SINGLE_PASS}
    bars = [
        ("mean speed over XLA's", LEAST_MEAN_SPEEDUP, {"the geometric mean": mean}),
        ("each speed over XLA's", LEAST_SPEEDUP, speeds),
        ("each single pass's share of the copy's bandwidth", LEAST_SHARE_OF_COPY, single),
    ]
    print(f"\nThe geometric mean of {len(speeds)} kernels' speeds over XLA's is {mean:.2f}.")
    all_met = True
    for label, least, figures in bars:
        missed = [f"{name} ({value:.2f})" for name, value in figures.items() if value < least]
        print(f"{label}, at least {least}:", f"MISSED by {', '.join(missed)}" if missed else "met")
        all_met &= not missed
    return all_met


def run(names: Sequence[str], device: str, by_kernel: bool) -> bool:
    def chosen(folder: str) -> list[Path]:
        packed = sorted(ptx.with_suffix(".hlo") for ptx in (HERE / folder).rglob("*.ptx"))
        return [m for m in packed if any(n in str(m.relative_to(HERE)) for n in names or [""])]

    cases, timed = chosen("cases"), chosen("kernels") + chosen("models") if device == "cuda" else []
    if not cases and not timed:
        raise Failure(f"no module to run in {HERE}: see `prepare`, and check the names")
    right = not cases or check_cases(cases, device)
    return (not timed or time_modules(timed, by_kernel)) and right


def main() -> int:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    verbs = parser.add_subparsers(dest="verb", required=True)
    packing = verbs.add_parser("prepare", help="pack the binary, the modules and their PTX")
    packing.add_argument("binary", type=Path, help="llscribe, built for the GPU host")
    packing.add_argument("pack", type=Path, help="the folder to make")
    packing.add_argument("--cases", type=Path, help="a folder of cases, at any depth")
    packing.add_argument("--sm", type=int, default=90)
    running = verbs.add_parser("run", help="check the cases, then time kernels and models")
    running.add_argument("names", nargs="*", help="only paths that contain one, such as kernels/")
    running.add_argument(
        "--device", choices=["cuda", "sim"], default="cuda", help="sim times nothing"
    )
    running.add_argument("--by-kernel", action="store_true", help="list each kernel's time")
    args = parser.parse_args()
    try:
        if args.verb == "run":
            return 0 if run(args.names, args.device, args.by_kernel) else 1
        prepare(args.binary, args.pack, args.cases, args.sm)
    except (Failure, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
