"""A power-law Σ given as a vector, at p = 10,000 and 100,000, against one dense `eigh` at 3000.

Each row is a process of its own on one CPU thread, so that its peak memory is its own too.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch

import feature_transfer as ft
from benchmarks.timing import Rows, seconds

COLUMNS = ["Work", "p = 10,000", "p = 100,000", "Over one `eigh`", "Memory", "Risk"]
SIZES, Q, N = (10_000, 100_000), 50, 200
#: A name, whether test rows have a covariance of their own, and `optimize`'s options.
CASES: list[tuple[str, bool, dict[str, Any]]] = [
    ("RP", False, {"predictor": "rp"}),
    ("EEP", False, {}),
    ("Minimax EEP", False, {"objective": "worst"}),
    ("EEP, shift and the best ridge", True, {"ridge": "best"}),
    ("EEP, and 4 simulated designs", False, {"designs": 4}),
    ("OFP", False, {"predictor": "ofp"}),
    ("EEP, k = 10", False, {"width": 10}),
]


def rows(seed: int, device: str) -> Rows:
    """Times are the process's CPU time, from the raw arrays. This always runs on the CPU."""
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        reference = pool.submit(_one_eigh, seed).result()
        yield ["One dense `eigh`, p = 3000", "", seconds(reference), "1.00", "", ""]
        for name, shifted, options in CASES:
            small, large = (pool.submit(_solve, p, seed, shifted, options).result() for p in SIZES)
            elapsed, megabytes, risk = large
            times = seconds(small[0]), seconds(elapsed), f"{elapsed / reference:.2f}"
            yield [name, *times, f"{megabytes} MB", f"{risk:.4g}"]


def _one_eigh(seed: int) -> float:
    torch.set_num_threads(1)
    matrix = torch.from_numpy(ft.wishart_covariance(3000, seed=seed))
    start = time.process_time()
    torch.linalg.eigh(matrix)
    return time.process_time() - start


def _solve(p: int, seed: int, shifted: bool, options: dict[str, Any]) -> tuple[float, int, float]:
    """The time, the process's peak memory in MB, and the risk."""
    torch.set_num_threads(1)
    variances = 1 / np.arange(1.0, p + 1)
    variances /= variances.mean()
    features, designs = ft.ar_features(p, Q, seed=seed), options.pop("designs", None)
    tasks, optimize = ft.task_covariance_for_snr(features, 10), ft.optimize
    start = time.process_time()
    problem = ft.Problem(variances, features, tasks, 1.0, variances**0.9 if shifted else None)
    solution = optimize(problem, N, **options)
    risk = solution.risk.total
    if designs:
        risk = ft.simulate(problem, solution.representation, N, designs, seed=seed).total
    kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start, kibibytes * 1024 // 10**6, risk
