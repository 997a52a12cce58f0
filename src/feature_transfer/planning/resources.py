"""Threads, memory and run time from a job's sizes. docs/performance.md has the measurements."""

import math
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from feature_transfer.planning.cases import Case, Json

#: Python with torch loaded, and the allocator's slack.
BASE_MB = 800
#: What CUDA's libraries may take of the host's memory besides. This is an allowance, not measured.
CUDA_MB = 3000
#: Floating-point operations a second that one slow core sustains.
CORE_SPEED = 1e10


@dataclass(frozen=True)
class Cost:
    operations: float = 0.0
    numbers: float = 0.0  #: float64 values held at the peak
    dimension: int = 1
    on_gpu: bool = False

    @property
    def threads(self) -> int:
        """Small matrices gain nothing from threads, and one thread rounds alike on any machine."""
        return 1 if self.dimension < 1000 else 4 if self.dimension < 5000 else 8

    @property
    def mem_mb(self) -> int:
        return math.ceil(BASE_MB + CUDA_MB * self.on_gpu + 8e-6 * self.numbers)

    @property
    def minutes(self) -> int:
        return math.ceil(5 + self.operations / CORE_SPEED / self.threads**0.5 / 60)

    @property
    def light(self) -> bool:
        """Whether a cluster's login node can take the job."""
        return self.operations < 20 * CORE_SPEED and self.mem_mb < 2000


def in_turn(costs: Iterable[Cost]) -> Cost:
    """The cost of doing these one after the other."""
    costs = list(costs)
    return Cost(
        sum(cost.operations for cost in costs),
        max(cost.numbers for cost in costs),
        max(cost.dimension for cost in costs),
    )


def generate_cost(problem: Json) -> Cost:
    p, q = dimensions(problem)
    m = problem["covariance"].get("m", 0)
    return Cost(2 * p * p * m + 100 * p * (p + q + m), 5 * p * p + 3 * p * q + q * q, p)


def upstream_cost(problem: Json, sizes: list[int]) -> Cost:
    p, q = dimensions(problem)
    operations = q * (max(sizes) * (2 * p + 200) * p + len(sizes) * p**3) + 20 * p**3
    return Cost(operations, 12 * (p + q) ** 2 + 2 * len(sizes) * p * q + 4096 * p, p)


def optimize_cost(case: Case) -> Cost:
    settings = case.settings
    p, q = dimensions(settings["problem"])
    q += p * (settings.get("upstream", {}).get("prior") == "noise_aware")
    k, r = min(settings.get("k") or 0, p), min(p, q)
    operations, numbers = 30 * p**3 + 4 * p * p * q, 14 * p * p + 6 * p * q + 4 * q * q
    if solve := settings.get("solve"):
        rounds = 8 if solve["objective"] == "worst" else 1
        if solve["solver"] == "adam":
            operations, numbers = 20_000 * (50 * p**3 + 2e7), numbers + 20 * p * p
        elif k:
            operations += rounds * 200 * 20 * p * k * (k + r)
            numbers += 70 * p * k
        elif settings["predictor"] == "ofp":
            operations += rounds * 40 * 30 * p * r * r
            numbers += 12 * p * r
        else:
            operations += rounds * 30 * p**3
    per_size = 10 * p * r * r if settings["score"] == "worst" else 1000 * p
    sizes = len(case.sizes)
    return Cost(operations + sizes * per_size, numbers + 16 * sizes * p, max(p, 1))


def simulate_cost(case: Case, designs: int, tasks: int) -> Cost:
    p, q = dimensions(case.settings["problem"])
    tasks = tasks if case.settings["score"] == "average" else 1
    rows, sizes = min(max(case.simulated), p), len(case.simulated)
    width = max(p, case.settings.get("k") or 0)
    fits = sizes * (12 * tasks + 30) * rows * p + 2 * tasks * p * q
    each = 3 * rows * width * p + rows * rows * p + 300 * rows * width + fits
    numbers = 12 * p * width + 4 * (p + q) * q + (sizes + 12) * p * tasks + 3e7
    return Cost(30 * p**3 + designs * each, numbers, p)


def dataset_cost(path: str | None, folds: int) -> Cost:
    """Rows are streamed. The width is unknown before reading, so the file's size bounds memory."""
    entries = _entries(path) if path else 1e6
    fits = (folds + 1) * 1e5 * min(entries, 5e7)  # dearest where each task has rows of its own
    return Cost(2e4 * entries + fits, 1e8 + min(8 * entries, 5e8), 500)


def dimensions(problem: Json) -> tuple[int, int]:
    """p and q. For a matrix in a file, an estimate from its size."""
    covariance, features = problem["covariance"], problem["features"]
    p = covariance.get("p") or math.isqrt(_entries(covariance["path"])) + 1
    if features["kind"] == "file":
        return p, _entries(features["path"]) // p + 1
    return p, features.get("q", p)


def _entries(path: str) -> int:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist()) // 8
    return Path(path).stat().st_size // 8
