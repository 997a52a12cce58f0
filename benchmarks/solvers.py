"""The solvers against Algorithm 1. Each call starts from the raw matrices."""

from functools import partial
from typing import Any
from unittest import mock

import feature_transfer as ft
from benchmarks.timing import Rows, paper_problem, ratio, seconds, timed
from feature_transfer.solvers import adam

COLUMNS = ["Work", "Algorithm 1", "Its risk", "Ours", "Our risk", "Ratio", "Target"]
CASES: list[tuple[str, int, int, dict[str, Any], int]] = [
    ("EEP", 200, 50, {}, 4000),
    ("EEP", 200, 150, {}, 4000),
    ("EEP", 600, 300, {}, 4000),
    ("Minimax EEP", 200, 150, {"objective": "worst"}, 1000),
    ("EEP, k = 50", 200, 150, {"width": 50}, 200),
    ("EEP, k = 150", 200, 150, {"width": 150}, 150),
    ("OFP", 200, 50, {"predictor": "ofp"}, 50),
    ("OFP", 200, 150, {"predictor": "ofp"}, 50),
]


def rows(seed: int, device: str) -> Rows:
    """At p = 600, Algorithm 1's first steps are scaled to the fewest steps that it took at 200."""
    steps: list[int] = []
    for name, p, q, options, target in CASES:
        solve = partial(_solve, paper_problem(p, q, seed), device=device, seed=seed, **options)
        fast, ours = timed(solve, repeats=7)
        with mock.patch.object(adam, "MAX_EPISODES", 2 if p > 200 else adam.MAX_EPISODES):
            slow, theirs = timed(partial(solve, solver="adam"))
        if p > 200:
            slow *= min(steps) / len(theirs.trace)
        steps.append(len(theirs.trace))
        baseline = [seconds(slow, p > 200), "not run" if p > 200 else f"{theirs.value:.5g}"]
        outcome = [seconds(fast), f"{ours.value:.5g}", ratio(slow, fast), f"{target}×"]
        yield [f"{name}, p = {p}, q = {q}", *baseline, *outcome]


def _solve(matrices: tuple[Any, ...], **options: Any) -> Any:
    return ft.optimize(ft.Problem(*matrices), len(matrices[0]) // 2, **options)
