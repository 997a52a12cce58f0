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

COLUMNS = [
    "Work",
    "Generic search",
    "Its risk",
    "Ours",
    "Our risk",
    "Ratio",
    "Until close",
    "Target",
]
P, Q = 200, 150
#: The generic search ends by SciPy's default rule, or after this many steps.
TOLERANCE, STEPS = 2.2e-9, 1000
#: "Until close" counts its time only until it first comes this close to our risk.
CLOSE = 1e-5
#: A name, whether there is a shift, the sample sizes, `optimize`'s options, and the target.
CASES: list[tuple[str, bool, list[int], dict[str, Any], str]] = [
    ("Shift", True, [100], {}, "50×"),
    ("Ridge", False, [100], {"ridge": "best"}, "50×"),
    ("Ridge, worst case", False, [100], {"ridge": "best", "objective": "worst"}, "50×"),
    ("Shift, worst case", True, [100], {"objective": "worst"}, ""),
    ("Shift, k = 40", True, [100], {"width": 40}, ""),
    ("Ridge, k = 40", False, [100], {"ridge": "best", "width": 40}, ""),
    ("n = 40, 100 and 160", False, [40, 100, 160], {}, ""),
]


def rows(seed: int, device: str) -> Rows:
    """Our time is the median of up to five whole calls, from the raw matrices."""
    matrices = paper_problem(P, Q, seed)
    for name, shifted, sizes, options, target in CASES:
        arguments = (*matrices, 1.0, ft.ar_covariance(P, -0.5) if shifted else None)
        with threadpool_limits(1):
            times: list[float] = []
            while len(times) < 5 and sum(times) < 2:
                start = time.process_time()
                ours = ft.optimize(ft.Problem(*arguments), sizes, **options).value
                times.append(time.process_time() - start)
            theirs, slow, until_close = _search(ft.Problem(*arguments), sizes, options, ours)
        fast = statistics.median(times)
        close = "never" if until_close is None else ratio(until_close, fast)
        outcome = [seconds(fast), f"{ours:.7g}", ratio(slow, fast), close, target]
        yield [name, seconds(slow), f"{theirs:.7g}", *outcome]


def _search(
    problem: ft.Problem, sizes: list[int], options: dict[str, Any], ours: float
) -> tuple[float, float, float | None]:
    """Return the search's risk, its time, and the time at which it came close to ours."""
    start, close_at = time.process_time(), []

    def watch(intermediate_result: Any) -> None:
        if intermediate_result.fun <= ours * (1 + CLOSE):
            close_at.append(time.process_time() - start)

    options = options | {"ridge": "ridge" in options, "steps": STEPS, "tolerance": TOLERANCE}
    risk = generic.search([problem], sizes, callback=watch, **options)
    return risk, time.process_time() - start, min(close_at, default=None)
