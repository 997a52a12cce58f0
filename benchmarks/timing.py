"""What the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import feature_transfer as ft

Rows = Iterator[list[str]]


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median time, and the last result. A result on the host means that a GPU has finished."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def measured_process(command: list[str], folder: str | None = None) -> tuple[float, int]:
    """A command's time in seconds and its peak memory in MB."""
    # A direct child would report this process's peak memory as its own, so a small one starts it.
    starter = (
        "import resource, subprocess, sys, time\n"
        "start = time.perf_counter()\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output([sys.executable, "-c", starter, *command], cwd=folder)
    elapsed, kibibytes = output.split()
    return float(elapsed), int(kibibytes) * 1024 // 10**6


def seconds(value: float, estimated: bool = False) -> str:
    text = f"{value * 1e3:.3g} ms" if value < 0.999 else f"{value:,.{1 if value < 100 else 0}f} s"
    return text + "\\*" * estimated


def ratio(slow: float, fast: float) -> str:
    if slow < 0.05 * fast:
        return f"{slow / fast:.2f}×"
    return f"{slow / fast:,.{1 if slow < 10 * fast else 0}f}×"


def paper_problem(p: int, q: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arguments of `Problem`."""
    features = ft.ar_features(p, q, seed=seed)
    return ft.wishart_covariance(p, seed=seed), features, ft.task_covariance_for_snr(features, 10)
