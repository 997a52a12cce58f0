"""What every solver takes, and what it returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from feature_transfer.model.linalg import Eigenpairs, gram_eigh
from feature_transfer.model.problem import Problem, Whitened
from feature_transfer.model.representation import Representation
from feature_transfer.solvers.objective import Objective
from feature_transfer.solvers.water_filling import Optimum, best_spectrum


@dataclass(frozen=True)
class Optimisation:
    """The choice of a representation at one n. For a predictor that interpolates, n < rank Σ."""

    problem: Problem
    space: Whitened
    n: int
    objective: Objective
    width: int | None = None
    penalty: str = "printed"
    seed: int = 0

    @cached_property
    def signal(self) -> Eigenpairs:
        """The positive eigenvalues cᵢ of C = GGᵀ, descending, and their eigenvectors."""
        return gram_eigh(self.space.tasks)

    @cached_property
    def optimum(self) -> Optimum:
        """The best kernel of any width, whose value is the lower bound."""
        space = self.space
        return best_spectrum(self.signal.values, space.rank, self.n, self.objective, space.worst)


@dataclass(frozen=True)
class SolverResult:
    """A representation, and how the solver came to stop at it."""

    representation: Representation
    converged: bool = True
    status: str = "closed form"
    trace: np.ndarray = field(default_factory=lambda: np.zeros(0))
    ridge: float | None = None  #: λ₀, for a predictor that brings its own

    @classmethod
    def of_search(cls, representation: Representation, converged: bool) -> "SolverResult":
        """Return the result of an iterative search."""
        return cls(representation, converged, "converged" if converged else "iteration limit")
