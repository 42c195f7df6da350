"""Times queued GPU work, in the same way whoever launches it."""

from __future__ import annotations

import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

BATCHES, BATCH_SECONDS, MOST_RUNS = 5, 0.03, 300
PROFILED_RUNS = 10

# Queues so many runs, and waits for the last.
Runs = Callable[[int], object]


def elapsed_us(runs: Runs) -> float:
    """For one run, by the host's clock. A queue hides launching, unless the GPU is the faster."""

    def seconds(count: int) -> float:
        start = time.perf_counter()
        runs(count)
        return (time.perf_counter() - start) / count

    runs(2)
    count = min(max(int(BATCH_SECONDS / seconds(3)), 3), MOST_RUNS)
    return statistics.median(seconds(count) for _ in range(BATCHES)) * 1e6


def kernel_us(*sides: Runs) -> dict[str, float]:
    """The GPU's time in each kernel and copy during one run of each side, by CUPTI."""
    from jax import profiler

    options = profiler.ProfileOptions()
    options.python_tracer_level = options.host_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        with profiler.trace(folder, profiler_options=options):
            for runs in sides:
                runs(PROFILED_RUNS)
        trace = profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    totals: Counter[str] = Counter()
    for plane in trace.planes:
        for line in plane.lines:
            if plane.name.startswith("/device:GPU") and line.name.startswith("Stream"):
                for event in line.events:
                    totals[event.name] += event.duration_ns
    return {name: total / PROFILED_RUNS / 1e3 for name, total in totals.most_common()}
