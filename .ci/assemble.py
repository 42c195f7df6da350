#!/usr/bin/env python3
"""Pass HLO modules through each llc and then ptxas, for the baseline GPU and for sm_80."""

from __future__ import annotations

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

TIME_LIMIT_SECONDS = 300
OUTPUT_LIMIT_BYTES = 256 << 20
ERROR_BYTES_SHOWN = 1000


class ToolError(Exception):
    """A tool failed, or ran past a limit."""


def limit_output() -> None:
    """Limit the size of each file that this process or its children write, and dump no core."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (OUTPUT_LIMIT_BYTES, OUTPUT_LIMIT_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def run(command: list[str], stdout: Path, stdin: Path = Path(os.devnull)) -> None:
    """Run a tool. Its streams are files rather than pipes, so that `limit_output` covers them."""
    stderr = stdout.with_suffix(".stderr")
    with stdin.open("rb") as source, stdout.open("wb") as out, stderr.open("w+b") as err:
        try:
            subprocess.run(
                command,
                stdin=source,
                stdout=out,
                stderr=err,
                timeout=TIME_LIMIT_SECONDS,
                check=True,
            )
            return
        except subprocess.TimeoutExpired:
            outcome = f"ran for more than {TIME_LIMIT_SECONDS} s"
        except subprocess.CalledProcessError as error:
            outcome = f"ended with status {error.returncode}"
        if any(file.stat().st_size >= OUTPUT_LIMIT_BYTES for file in stdout.parent.iterdir()):
            outcome = f"reached the output limit of {OUTPUT_LIMIT_BYTES} bytes"
        err.seek(0)
        message = err.read(ERROR_BYTES_SHOWN).decode(errors="replace")
    raise ToolError(f"{' '.join(command)} {outcome}\n{message}")


def failure(llscribe: str, module: str, sm: int | None, versions: list[int]) -> str | None:
    """Say which tool refused the module, if one did."""
    emit_flags, llc_flags = (["--sm", str(sm)], [f"-mcpu=sm_{sm}"]) if sm else ([], [])
    try:
        with tempfile.TemporaryDirectory() as folder:
            ir = Path(folder, "module.ll")
            run([llscribe, "emit", module, *emit_flags], stdout=ir)
            for version in versions:
                ptx = Path(folder, f"from-llc-{version}.ptx")
                cubin, log = ptx.with_suffix(".cubin"), ptx.with_suffix(".log")
                run([f"llc-{version}", "-march=nvptx64", *llc_flags], stdin=ir, stdout=ptx)
                run(["ptxas", "-arch=sm_90", str(ptx), "-o", str(cubin)], stdout=log)
    except ToolError as error:
        return f"FAIL {module} (sm {sm}): {error}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llscribe")
    parser.add_argument("modules", nargs="+")
    parser.add_argument("--llvm", type=int, nargs="+", required=True)
    args = parser.parse_args()
    limit_output()
    jobs = list(product(args.modules, [None, 80]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = pool.map(lambda job: failure(args.llscribe, job[0], job[1], args.llvm), jobs)
        failures = [outcome for outcome in outcomes if outcome]
    print(*failures, f"{len(jobs) - len(failures)} of {len(jobs)} pass llc {args.llvm}", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
