"""The solvers for shift, ridge and shared representations, against a generic search.

Both sides run on one CPU thread, and are timed by the process's CPU time.
"""

import statistics
import time
from typing import Any

from threadpoolctl import threadpool_limits

import feature_transfer as ft
from benchmarks.timing import Rows, paper_problem, ratio, seconds
from tests import generic

COLUMNS = ["Work", "Generic search", "Its risk", "Ours", "Our risk", "Ratio", "Target"]
P, Q = 100, 75
#: The generic search is stopped as soon as it is this close to our risk, or after STEPS steps.
CLOSE, STEPS = 1e-5, 3000
#: A name, whether there is a shift, the sample sizes, `optimize`'s options, and the target.
CASES: list[tuple[str, bool, list[int], dict[str, Any], str]] = [
    ("Shift", True, [50], {}, "50×"),
    ("Ridge", False, [50], {"ridge": "best"}, "50×"),
    ("Ridge, worst case", False, [50], {"ridge": "best", "objective": "worst"}, "50×"),
    ("Shift, worst case", True, [50], {"objective": "worst"}, ""),
    ("Shift, k = 20", True, [50], {"width": 20}, ""),
    ("Ridge, k = 20", False, [50], {"ridge": "best", "width": 20}, ""),
    ("n = 20, 50 and 80", False, [20, 50, 80], {}, ""),
]


def rows(seed: int, device: str) -> Rows:
    """Our time is the median of five whole calls, from the raw matrices."""
    matrices = paper_problem(P, Q, seed)
    for name, shifted, sizes, options, target in CASES:
        arguments = (*matrices, 1.0, ft.ar_covariance(P, -0.5) if shifted else None)
        with threadpool_limits(1):
            times = []
            for _ in range(5):
                start = time.process_time()
                ours = ft.optimize(ft.Problem(*arguments), sizes, **options).value
                times.append(time.process_time() - start)
            start = time.process_time()
            theirs = _search(ft.Problem(*arguments), sizes, options, ours)
            slow, fast = time.process_time() - start, statistics.median(times)
        outcome = [seconds(fast), f"{ours:.6g}", ratio(slow, fast), target]
        yield [name, seconds(slow), f"{theirs:.6g}", *outcome]


def _search(problem: ft.Problem, sizes: list[int], options: dict[str, Any], ours: float) -> float:
    def stop_when_close(intermediate_result: Any) -> None:
        if intermediate_result.fun <= ours * (1 + CLOSE):
            raise StopIteration

    options = options | {"ridge": "ridge" in options}
    return generic.search([problem], sizes, steps=STEPS, callback=stop_when_close, **options)
