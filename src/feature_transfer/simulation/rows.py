"""Designs that are not Gaussian, to see how far the theory is universal."""

import numpy as np
import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.draws import stream
from feature_transfer.model.inputs import Array, as_nonnegative, as_tensor, check_choice
from feature_transfer.model.kinds import DESIGNS
from feature_transfer.model.problem import Whitened
from feature_transfer.simulation.designs import Draws

#: The most numbers in one design. Only a Gaussian one needs no more than rank Σ rows.
MAX_ENTRIES = 10**9
#: A matrix's rows may have this share of their length outside the range of Σ, from rounding.
OUTSIDE = 1e-5


class Rows:
    """Draws whitened rows R⁻¹x. Each design has a stream of its own, and a larger n adds rows.

    For a name, x = Σ^½z, where z has independent entries of variance 1. For a matrix, x is one of
    its rows, and no row is drawn twice for one design.
    """

    def __init__(self, design: str | Array, freedom: float, space: Whitened, n: int) -> None:
        self.space, self.n, self.freedom = space, n, as_nonnegative(freedom, "student_freedom")
        self.name = design if isinstance(design, str) else None
        self.design = design
        if isinstance(design, str):
            check_choice(design, "design", DESIGNS)
        else:
            self.pool = _whitened_rows(design, space, n)
        if self.name == "student" and self.freedom <= 2:
            raise InputError("student_freedom must exceed 2, or the rows have no covariance")
        if n * len(space.basis) > MAX_ENTRIES:
            raise InputError(f"a design that is not Gaussian may have {MAX_ENTRIES:,} entries, n·p")

    @property
    def is_discrete(self) -> bool:
        """Whether rows can be linearly dependent by chance."""
        return self.name != "student"

    def draw(self, draws: Draws) -> Tensor:
        """Return n rows for each design, of the shape (designs, n, h)."""
        # Problems with one Σ hold the same basis, so their predictors can share these rows.
        source = self.name or id(self.design)
        key = "rows", source, self.freedom, self.n, id(self.space.basis)
        return draws.kept(key, lambda: self._drawn(draws))

    def _drawn(self, draws: Draws) -> Tensor:
        basis, device = self.space.basis, draws.device
        generators = [stream(draws.seed, "rows", design) for design in draws.designs]
        if self.name is None:
            places = [generator.permutation(len(self.pool))[: self.n] for generator in generators]
            return self.pool[torch.from_numpy(np.stack(places)).to(device)]
        entries = np.stack([self._entries(generator) for generator in generators])
        return torch.from_numpy(entries).to(device) @ basis

    def _entries(self, generator: np.random.Generator) -> np.ndarray:
        shape = self.n, len(self.space.basis)
        if self.name == "rademacher":
            return np.where(generator.random(shape) < 0.5, -1.0, 1.0)
        return generator.standard_t(self.freedom, shape) * (1 - 2 / self.freedom) ** 0.5


def _whitened_rows(matrix: Array, space: Whitened, n: int) -> Tensor:
    rows, p = as_tensor(matrix, "design").to(space.eta.device), len(space.basis)
    if rows.shape[1] != p or len(rows) < n:
        raise InputError(
            f"design needs p = {p} columns and at least n = {n} rows, but is {(*rows.shape,)}"
        )
    along = rows @ space.basis
    if space.rank < p and (rows - along @ space.basis.T).norm() > OUTSIDE * rows.norm():
        raise InputError("the rows of design leave the range of covariance")
    return along / space.eta.sqrt()
