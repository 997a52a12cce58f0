"""What every solver takes, and what it returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.limits import check_memory
from feature_transfer.model.linalg import MAX_GRAM_SPREAD, Eigenpairs, gram_eigh
from feature_transfer.model.problem import Problem, Whitened
from feature_transfer.model.representation import Representation
from feature_transfer.model.risk import Risk
from feature_transfer.solvers.objective import Objective
from feature_transfer.solvers.water_filling import (
    Optimum,
    best_spectrum,
    best_spectrum_with_ridge,
)

#: A search holds at least this many copies of its h×k variables, most of them for L-BFGS.
SEARCH_COPIES = 30


@dataclass(frozen=True)
class Optimisation:
    """The choice of a representation for one problem and n, and for any `others` with them."""

    problem: Problem
    space: Whitened
    n: int
    objective: Objective
    width: int | None = None
    penalty: str = "printed"
    seed: int = 0
    #: Whether λ₀ is chosen too. Any λ₀ > 0 counts as that, since K's scale trades against it.
    with_ridge: bool = False
    #: Further problems and sizes that share the representation. The mean objective counts.
    others: tuple["Optimisation", ...] = ()

    @property
    def settings(self) -> list["Optimisation"]:
        """Each problem and size by itself."""
        return [replace(self, others=()), *self.others] if self.others else [self]

    @property
    def is_the_papers(self) -> bool:
        """Whether this is the paper's case: one problem and one n, with no shift and no ridge."""
        return not (self.with_ridge or self.others or self.space.shift)

    @property
    def is_least_squares(self) -> bool:
        """Whether the first setting's fit is least squares, for any kernel of full rank."""
        return not self.with_ridge and self.n >= self.space.rank

    @property
    def kernel_matters(self) -> bool:
        """Whether the first setting's risk differs between kernels of full rank."""
        extrapolates = self.space.shift is not None and self.space.shift.leaves_range
        return not self.is_least_squares or (extrapolates and self.n > self.space.rank)

    def keeps_structure(self, width: int) -> bool:
        """Return whether all covariances are diagonal, and large beside this width and q."""
        return all(
            each.space.keeps_structure(max(width, each.problem.q))
            and (each.space.shift is None or each.space.shift.is_diagonal)
            for each in self.settings
        )

    def check_room_for_search(self, width: int) -> None:
        """Refuse a search for this many columns that the memory cannot hold."""
        needs = f"the search for eep at the width {width:,} and p = {self.problem.p:,} is too large"
        check_memory(SEARCH_COPIES * self.space.rank * width, needs, self.space.eta.device)

    @cached_property
    def signal(self) -> Eigenpairs:
        """The positive eigenvalues cᵢ of C = GGᵀ, descending, and their eigenvectors."""
        return gram_eigh(self.space.tasks)

    @cached_property
    def strengths(self) -> Tensor:
        """The eigenvalues of `signal`. Alone they take half the time, where they are accurate."""
        tasks = self.space.tasks
        gram = tasks.T @ tasks if tasks.shape[1] < len(tasks) else tasks @ tasks.T
        values = torch.linalg.eigvalsh(gram).flip(0)
        return values if values[-1] * MAX_GRAM_SPREAD > values[0] else self.signal.values

    @cached_property
    def optimum(self) -> Optimum:
        """The best kernel of any width, for the first setting without its shift."""
        space = self.space
        best = best_spectrum_with_ridge if self.with_ridge else best_spectrum
        return best(self.strengths, space.rank, self.n, self.objective, space.worst)


@dataclass(frozen=True)
class SolverResult:
    """A representation, and how the solver came to stop at it."""

    representation: Representation
    converged: bool = True
    status: str = "closed form"
    trace: np.ndarray = field(default_factory=lambda: np.zeros(0))
    ridge: float | None = None  #: λ₀, for a predictor that brings its own
    risk: Risk[float] | None = None  #: if the solver knows it to rounding

    @classmethod
    def of_search(
        cls, representation: Representation, converged: bool, ridge: float | None = None
    ) -> "SolverResult":
        """Return the result of an iterative search."""
        status = "converged" if converged else "iteration limit"
        return cls(representation, converged, status, ridge=ridge)
