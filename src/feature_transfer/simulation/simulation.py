"""One predictor on one problem, and the errors that it makes on drawn data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import (
    Array,
    SampleSizes,
    as_count,
    as_nonnegative,
    as_sample_sizes,
    as_tensor,
)
from feature_transfer.model.limits import check_memory
from feature_transfer.model.problem import Problem
from feature_transfer.model.random_features import RandomFeatures
from feature_transfer.model.representation import Kernel, Representation
from feature_transfer.model.structure import Matrix
from feature_transfer.simulation.designs import Draws
from feature_transfer.simulation.fits import Errors, KernelRegression
from feature_transfer.simulation.gaussian import diagonalised, gaussian_errors, rows_drawn
from feature_transfer.simulation.nonlinear import nonlinear_data
from feature_transfer.simulation.rows import Rows


@dataclass
class Simulation:
    """The arguments of `simulate`. `method` is a representation, or a number of projections."""

    problem: Problem
    method: Representation | int
    n: SampleSizes
    tasks: int | Array
    ridge: float
    seed: int
    device: str
    design: str | Array = "gaussian"
    student_freedom: float = 5.0

    def __post_init__(self) -> None:
        self.sizes = sorted(set(as_sample_sizes(self.n)))
        self.ridge = as_nonnegative(self.ridge, "ridge")
        self.seed = as_count(self.seed, "seed", least=0)
        self.space = self.problem.whitened(device=self.device)
        of_x = self.problem.original if isinstance(self.problem, RandomFeatures) else self.problem
        self.space_of_x = self.space if of_x is self.problem else of_x.whitened(device=self.device)
        self.rows = None  #: stays so for Gaussian designs
        if not (isinstance(self.design, str) and self.design == "gaussian"):
            self.rows = Rows(self.design, self.student_freedom, self.space_of_x, self.sizes[-1])
        self.is_gaussian = self.rows is None and of_x is self.problem
        self.may_be_singular = self.rows is not None and self.rows.is_discrete
        self.has_fixed_tasks = np.ndim(self.tasks) > 0
        #: The whitened tasks, or the factor of random ones.
        self.targets, unseen_targets = self._whitened_tasks()
        self.task_count = self.targets.shape[1]
        if not self.has_fixed_tasks:
            self.task_count = as_count(self.tasks, "tasks")
        self.regression: KernelRegression | None = None
        self.to_test_rows: Matrix | None = None  #: stays so without a shift, as `offsets` does
        self.offsets: Tensor | None = None
        if isinstance(self.method, Representation):
            self._prepare_fits(self.method, unseen_targets)
        elif self.space.shift:
            raise InputError("random projections are not supported with a test_covariance")
        needs = f"one design with n = {self.sizes[-1]:,} and p = {len(self.space.basis):,}"
        check_memory(self.entries, f"{needs} is too large to simulate", self.space.eta.device)

    @property
    def rank(self) -> int:
        """The rank of the whitened kernel."""
        if isinstance(self.method, int):
            return min(self.method, self.space.rank)
        assert self.regression
        return self.regression.rank

    @property
    def entries(self) -> int:
        """About how many numbers the work on one design holds."""
        h, rows = self.space.rank, self.sizes[-1]
        if self.is_gaussian and self.regression:
            rows = max(rows_drawn(self.regression, n, self.task_count) for n in self.sizes)
        elif self.is_gaussian:
            rows = min(rows, h)
        width = self.method if isinstance(self.method, int) else 0
        return h * (rows + width + self.task_count * (len(self.sizes) + 2))

    @property
    def numbers_held(self) -> int:
        """At most about how many numbers this keeps alive, with its problem and representation."""
        p, columns = max(len(self.space.basis), len(self.space_of_x.basis)), self.problem.q
        if isinstance(self.method, Representation):
            columns += self.method.features.shape[1]
        if isinstance(self.space.basis, Tensor) or isinstance(self.to_test_rows, Tensor):
            columns += p
        if not isinstance(self.design, str):
            columns += np.shape(self.design)[0]
        return 2 * p * columns

    def errors(self, members: Sequence[Draws]) -> Errors:
        """Yield the errors on test rows, whose squared length is the exact risk R.

        They come for each of the `members` in turn, which all have the tasks Fξ of the first.
        """
        groups, task_draws = len(members[0].designs), None
        if not self.has_fixed_tasks:
            task_draws = members[0].normals("tasks", self.targets.shape[1], self.task_count)

        def of_tasks(factor: Tensor) -> Tensor:
            factor = factor.expand(groups, -1, -1)
            return factor if task_draws is None else factor @ task_draws

        targets = of_tasks(self.targets)
        offsets = None if self.offsets is None else of_tasks(self.offsets)
        for draws in members:
            for n, signal, noise in self._whitened_errors(targets, task_draws, draws):
                if self.to_test_rows is None or offsets is None:
                    yield n, signal, noise
                else:
                    yield n, self.to_test_rows @ signal + offsets, self.to_test_rows @ noise

    def infinite_tallies(self, n: int) -> list[str]:
        """Return the names of the tallies that have no finite mean at this n."""
        if self.ridge or abs(n - self.rank) > 1 or self.rank == 0 or self.may_be_singular:
            return []
        names = []
        if self.space.noise_variance:
            names.append("noise_variance")
        if self.rank < self.space.rank:  # signal that the kernel cannot reach acts as noise
            names.append("conditional_bias")
        if names:
            names += ["risk", "risk_squared"]
        return names

    def _whitened_tasks(self) -> tuple[Tensor, Tensor]:
        """Return the tasks' part in Σ's range, and that in directions that only test rows have."""
        space, shift = self.space, self.space.shift
        if not self.has_fixed_tasks:
            return space.tasks, shift.unseen_tasks if shift else space.tasks[:0]
        if isinstance(self.problem, RandomFeatures):
            raise InputError("fixed tasks are not supported with random features")
        vectors, p = as_tensor(self.tasks, "tasks", (1, 2)), len(space.basis)
        if len(vectors) != p or not vectors.numel():
            raise InputError(f"fixed tasks must be a vector of length p = {p}, or such columns")
        vectors = vectors.reshape(p, -1).to(space.eta.device)
        return space.whiten(vectors), shift.unseen.T @ vectors if shift else vectors[:0]

    def _prepare_fits(self, representation: Representation, unseen_targets: Tensor) -> None:
        """Set up the regression and the passage to test rows, in the basis that is cheapest."""
        kernel, basis = representation.kernel(self.space), None
        if self.is_gaussian:
            kernel, basis = diagonalised(kernel)
        self.regression = KernelRegression(kernel, self.ridge, self.may_be_singular)
        if readout := representation.readout(self.space):
            self.offsets = readout.offset(self.targets, unseen_targets)
            self.to_test_rows = readout.matrix if basis is None else readout.matrix @ basis
        if basis is not None:
            self.targets = basis.T @ self.targets

    def _whitened_errors(self, targets: Tensor, task_draws: Tensor | None, draws: Draws) -> Errors:
        regression = self.regression or self._on_projections(draws)
        sigma, most = self.space.noise_variance**0.5, self.sizes[-1]
        if self.is_gaussian:
            return gaussian_errors(regression, draws, targets, sigma, self.sizes)
        if self.rows:
            rows = self.rows.draw(draws)
        else:
            rows = draws.normals("design", most, self.space_of_x.rank)
        if isinstance(self.problem, RandomFeatures):
            assert task_draws is not None
            rows, noise = nonlinear_data(self.problem, rows, task_draws, draws)
        else:
            noise = sigma * draws.normals("noise", most, self.task_count)
        return regression.errors(rows, noise, targets, self.sizes)

    def _on_projections(self, draws: Draws) -> KernelRegression:
        """Return the regression on each design's own random projections."""
        assert isinstance(self.method, int)
        projections = draws.normals("projections", self.method, self.space.rank)
        kernel = Kernel(None, (projections * self.space.eta.sqrt()).mT)
        return KernelRegression(kernel, 0.0, self.may_be_singular)
