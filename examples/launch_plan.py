#!/usr/bin/env python3
"""Run a compiled module on a GPU with only NumPy and NVIDIA's driver.

llscribe plan model.hlo --sm 80 -o model.json
llscribe ptx model.hlo --sm 80 -o model.ptx
launch_plan.py model.json model.ptx x.npy --out results
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


class LaunchError(Exception):
    """The files do not belong together, or the driver reported a failure."""


def dtype_of(buffer: Json) -> np.dtype:
    """NumPy has no bf16 and no narrower floats, so those are opaque bytes."""
    name = buffer["type"]
    if name[1:].isdigit():
        return np.dtype(f"<{name[0].replace('s', 'i')}{int(name[1:]) // 8}")
    return np.dtype({"pred": "?", "bf16": "V2"}.get(name, "V1"))


class Program:
    """A plan, its PTX and its memory, on the first GPU until the process ends."""

    def __init__(self, plan: Json, ptx: str) -> None:
        if plan["version"] not in (1, 2):
            raise LaunchError(f"the plan has version {plan['version']}, not 1 or 2")
        if plan["stamp"] not in ptx:
            raise LaunchError("the PTX was made from another module or for another target")
        self.plan = plan
        try:
            self.driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        except OSError as error:
            raise LaunchError(f"found no CUDA driver: {error}") from error
        device, self.context, self.module = c_int(), c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), device)
        self.call("cuCtxSetCurrent", self.context)
        self.call("cuModuleLoadDataEx", byref(self.module), ptx.encode(), 0, None, None)
        temp = self.allocate(plan["temp_bytes"])
        self.addresses: list[c_uint64] = []
        for buffer in plan["buffers"]:
            if "alias" in buffer:
                self.addresses.append(self.addresses[buffer["alias"]])
            elif buffer["kind"] == "temp":
                self.addresses.append(c_uint64(temp + buffer["offset"]))
            else:
                self.addresses.append(c_uint64(self.allocate(buffer["bytes"])))

    def run(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        """Take every step on these parameters, and return the results."""
        kinds = [buffer["kind"] for buffer in self.plan["buffers"]]
        if len(inputs) != kinds.count("parameter"):
            raise LaunchError(f"expected {kinds.count('parameter')} inputs, not {len(inputs)}")
        self.call("cuCtxSetCurrent", self.context)  # Each thread has its own.
        for index, array in enumerate(inputs):
            self.write(index, array)
        self.take(self.plan["steps"])
        return [self.read(index) for index, kind in enumerate(kinds) if kind == "result"]

    def take(self, steps: list[Json]) -> None:
        for step in steps:
            if step["kind"] == "launch":
                self.launch(step)
            elif step["kind"] == "conditional":
                self.take(step["branches"][self.read(step["selector"]).item()])
            elif step["kind"] == "while" and "trip_count" in step:
                for _ in range(step["trip_count"]):
                    self.take(step["body"])
            elif step["kind"] == "while":
                self.take(step["condition"])
                while self.read(step["predicate"]).item():
                    self.take(step["body"] + step["condition"])
            else:
                raise LaunchError(f"cannot take a step of kind {step['kind']}")

    def launch(self, step: Json) -> None:
        self.call("cuLaunchKernel", *self.prepare(step))

    def prepare(self, step: Json) -> tuple[object, ...]:
        """The arguments of `cuLaunchKernel` for a launch."""
        kernel, shared = c_void_p(), step["shared_bytes"]
        self.call("cuModuleGetFunction", byref(kernel), self.module, step["kernel"].encode())
        if shared:
            self.call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        slots = [ctypes.addressof(self.addresses[index]) for index in step["arguments"]]
        table = (c_void_p * len(slots))(*slots)
        return (kernel, *step["grid"], *step["block"], shared, None, table, None)

    def write(self, index: int, array: np.ndarray) -> None:
        buffer = self.plan["buffers"][index]
        dtype, dims = dtype_of(buffer), tuple(buffer["dims"])
        fits = array.itemsize == dtype.itemsize if dtype.kind == "V" else array.dtype == dtype
        if not fits or array.shape != dims:
            found = f"{array.dtype}{array.shape}"
            raise LaunchError(f"parameter {index} is {dtype}{dims}, not {found}")
        stored = np.ascontiguousarray(array.transpose(buffer["layout"][::-1]))
        if stored.size:
            source, size = c_void_p(stored.ctypes.data), c_size_t(stored.nbytes)
            self.call("cuMemcpyHtoD_v2", self.addresses[index], source, size)

    def read(self, index: int) -> np.ndarray:
        """The copy waits for all earlier launches."""
        buffer = self.plan["buffers"][index]
        major_first = buffer["layout"][::-1]
        stored = np.empty([buffer["dims"][dim] for dim in major_first], dtype_of(buffer))
        if stored.size:
            target, size = c_void_p(stored.ctypes.data), c_size_t(stored.nbytes)
            self.call("cuMemcpyDtoH_v2", target, self.addresses[index], size)
        return stored.transpose([major_first.index(dim) for dim in range(stored.ndim)])

    def allocate(self, size: int) -> int:
        address, padded = c_uint64(), size + -size % self.plan["alignment"]
        self.call("cuMemAlloc_v2", byref(address), c_size_t(max(padded, 1)))
        return address.value

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.driver, function)(*arguments):
            text = c_char_p()
            self.driver.cuGetErrorString(status, byref(text))
            raise LaunchError(f"{function} failed with {status}: {(text.value or b'').decode()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("plan", type=Path)
    parser.add_argument("ptx", type=Path)
    parser.add_argument("inputs", type=Path, nargs="*")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_intermixed_args()
    try:
        ptx = args.ptx.read_bytes()  # PowerShell's `>` writes UTF-16.
        program = Program(json.loads(args.plan.read_bytes()), ptx.decode(json.detect_encoding(ptx)))
        results = program.run([np.load(path) for path in args.inputs])
    except (LaunchError, OSError, ValueError, EOFError) as error:
        sys.exit(f"error: {error}")
    args.out.mkdir(parents=True, exist_ok=True)
    for number, result in enumerate(results):
        np.save(args.out / f"{number}.npy", result)


if __name__ == "__main__":
    main()
