"""What every solver is asked, and what it answers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.problem import Problem, Whitened
from feature_transfer.model.representation import Representation

#: The Schatten norms through which iterative solvers approach the worst case's top eigenvalue.
POWERS = (2, 8, 32, 128, 512, 2048, 8192)


@dataclass(frozen=True)
class Objective:
    """w₁𝔅 + w₂𝒱𝔅 + w₃σ²𝒱 (Remark 4.6). The relaxation bounds 𝒱𝔅 by ((𝔅 + 𝒱)/2)² (Eq. 67)."""

    on_bias: float
    on_product: float
    on_factor: float  #: w₃σ²
    relaxed: bool = False

    def __call__(self, bias: Any, factor: Any) -> Any:
        product = ((bias + factor) / 2) ** 2 if self.relaxed else bias * factor
        return self.on_bias * bias + self.on_product * product + self.on_factor * factor

    def slopes(self, bias: Any, factor: Any) -> tuple[Any, Any]:
        """The derivatives in 𝔅 and in 𝒱."""
        if self.relaxed:
            bias = factor = (bias + factor) / 2
        return self.on_bias + self.on_product * factor, self.on_factor + self.on_product * bias


@dataclass(frozen=True)
class Request:
    """One optimisation, with n < rank Σ unless the predictor is PCR."""

    problem: Problem
    space: Whitened
    n: int
    objective: Objective
    predictor: str
    width: int | None
    penalty: str
    seed: int

    @cached_property
    def signal(self) -> tuple[Tensor, Tensor]:
        """The positive eigenvalues cᵢ of C = GGᵀ, descending, and their eigenvectors."""
        return gram_eigh(self.space.tasks)


@dataclass(frozen=True)
class Answer:
    representation: Representation
    converged: bool = True
    status: str = "closed form"
    trace: np.ndarray = field(default_factory=lambda: np.zeros(0))


def iterated(representation: Representation, converged: bool) -> Answer:
    return Answer(representation, converged, "converged" if converged else "iteration limit")
