"""A job's cost, as threads, memory and run time. docs/performance.md has the measurements."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

#: Python with torch loaded, and the allocator's slack.
BASE_MB = 800
#: What CUDA's libraries may take of the host's memory besides. This is an allowance, not measured.
CUDA_MB = 3000
#: The same of the card's, with the buffers that a simulation fills.
CARD_BASE_MB = 6000
#: Floating-point operations a second that one slow core sustains.
CORE_SPEED = 1e10
#: A card is taken to be this many times as fast, on matrices of at least this size. That is 2
#: TFLOP/s, under a third of a V100's rate. On smaller matrices it waits for the host.
GPU_SPEEDUP, GPU_DIMENSION = 200, 3500


@dataclass(frozen=True)
class Cost:
    operations: float = 0.0
    numbers: float = 0.0  #: float64 values held at the peak
    dimension: int = 1
    on_gpu: bool = False

    def times(self, count: int) -> "Cost":
        """Return the cost of doing the work this many times in turn."""
        return replace(self, operations=count * self.operations)

    def on(self, device: str) -> "Cost":
        """Return the cost on this device. A card's operations count by the time that they take."""
        if device == "cpu":
            return self
        speedup = max(1, GPU_SPEEDUP * min(self.dimension / GPU_DIMENSION, 1) ** 2)
        return replace(self, operations=self.operations / speedup, on_gpu=True)

    @property
    def threads(self) -> int:
        """Small matrices gain nothing from threads, and one thread rounds alike on any machine."""
        return 1 if self.dimension < 1000 else 4 if self.dimension < 5000 else 8

    @property
    def mem_mb(self) -> int:
        return math.ceil(BASE_MB + CUDA_MB * self.on_gpu + 8e-6 * self.numbers)

    @property
    def card_mb(self) -> int:
        return math.ceil(CARD_BASE_MB + 8e-6 * self.numbers)

    @property
    def minutes(self) -> int:
        speed = CORE_SPEED * (1 if self.on_gpu else self.threads**0.5)
        return math.ceil(5 + self.operations / speed / 60)

    @property
    def light(self) -> bool:
        """Whether a cluster's login node can take the job."""
        return self.operations < 20 * CORE_SPEED and self.mem_mb < 2000


def in_turn(costs: Iterable[Cost]) -> Cost:
    """Return the cost of doing these one after the other."""
    costs = list(costs)
    return Cost(
        operations=sum(cost.operations for cost in costs),
        numbers=max((cost.numbers for cost in costs), default=0),
        dimension=max((cost.dimension for cost in costs), default=1),
        on_gpu=any(cost.on_gpu for cost in costs),
    )
