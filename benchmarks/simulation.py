"""Figure 1's simulation of the oracle, against a solve for each n and draw."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import yaml
from torch import Tensor

import feature_transfer as ft
from benchmarks.timing import Rows, paper_problem, ratio, seconds, timed

COLUMNS = ["Figure 1, for each draw", "Baseline", "Its risk", "Ours", "Our risk", "Ratio", "Target"]
#: Eq. 5's pseudo-inverse is timed up to this n, and scaled by n³ beyond it.
LARGEST_PINV = 2650


def rows(seed: int, device: str) -> Rows:
    """The risk is the geometric mean over n ≤ LARGEST_PINV. Set-up counts against our side only."""
    config = yaml.safe_load((Path(__file__).parents[1] / "config/config.yaml").read_text("utf-8"))
    oracle = config["experiments"]["oracle"]
    sizes, designs = oracle["simulation"]["sweep"]["n"], oracle["simulation"]["designs"]
    matrices = paper_problem(oracle["p"], oracle["q"], seed)
    task = matrices[1] @ np.random.default_rng(seed).standard_normal(oracle["q"])
    task *= 10 / np.linalg.norm(task)
    fast, ours = timed(
        lambda: ft.simulate(
            ft.Problem(*matrices),
            ft.Representation(matrices[1]),
            sizes,
            designs,
            task,
            device=device,
        )
    )
    fast /= designs

    covariance, features, beta = (torch.tensor(it, device=device) for it in (*matrices[:2], task))
    squares, vectors = torch.linalg.eigh(features @ features.T)
    kernel = (vectors * (squares + 2) ** 2 / (squares + 4)) @ vectors.T
    root = torch.linalg.cholesky(covariance)
    torch.manual_seed(seed)

    def risk(n: int, literal: bool) -> float:
        X = torch.randn(n, len(root), dtype=root.dtype, device=device) @ root.T
        y = X @ beta[:, None] + torch.randn_like(X[:, :1])
        if literal:
            mapped = X @ kernel
            fit = mapped.T @ (torch.linalg.pinv(mapped @ X.T) @ y)
        elif n < len(root):
            mapped = X @ kernel
            fit = mapped.T @ _solved(mapped @ X.T, y)
        else:
            fit = _solved(X.T @ X, X.T @ y)
        return float((root.T @ (fit[:, 0] - beta)).square().sum())

    small = [n for n in sizes if n <= LARGEST_PINV]
    for name, literal, target in (
        ("Eq. 5 as written", True, 100),
        ("One Cholesky solve", False, 10),
    ):
        times, risks = zip(
            *(timed(partial(risk, n, literal)) for n in (small if literal else sizes)), strict=True
        )
        slow = sum(times) + sum(times[-1] * (n / small[-1]) ** 3 for n in sizes[len(times) :])
        theirs, mine = (
            f"{np.exp(np.log(it[: len(small)]).mean()):.3g}" for it in (risks, ours.total)
        )
        yield [
            name,
            seconds(slow, literal),
            theirs,
            seconds(fast),
            mine,
            ratio(slow, fast),
            f"{target}×",
        ]


def _solved(gram: Tensor, right: Tensor) -> Tensor:
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))
