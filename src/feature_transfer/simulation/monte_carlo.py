"""Monte Carlo of the risk and its components. The squared whitened error is the exact risk R."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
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
from feature_transfer.model.problem import Problem
from feature_transfer.model.random_features import RandomFeatures
from feature_transfer.model.representation import Kernel, Representation
from feature_transfer.simulation.designs import normals, set_bartlett_diagonal
from feature_transfer.simulation.fits import KernelRegression
from feature_transfer.simulation.groups import MIN_DESIGNS, design_groups
from feature_transfer.simulation.nonlinear import nonlinear_data
from feature_transfer.simulation.rows import Rows
from feature_transfer.simulation.summary import TALLIES, SimulatedRisk, summarise

#: Numbers held for one batch of designs: about a CPU's cache, and enough to fill a GPU.
BATCH_ENTRIES = {"cpu": 2**20, "cuda": 2**27}

#: Each n, with the whitened error that the task leaves and the one that the noise adds.
Errors = Iterator[tuple[int, Tensor, Tensor]]


def simulate(
    problem: Problem,
    representation: Representation,
    n: SampleSizes,
    designs: int = 100,
    tasks: int | Array = 30,
    ridge: float = 0.0,
    seed: int = 0,
    device: str = "cpu",
    design: str | Array = "gaussian",
    student_freedom: float = 5.0,
) -> SimulatedRisk:
    """Estimate the risk of Definition 2.2 at finite size, with standard errors over designs.

    For a problem that `random_features` made, rows are drawn as x and passed through the nonlinear
    map, and their labels come from the true function.

    Args:
        n: a sample size, or an array of them, which then share their draws.
        designs: how many X to draw; at least 4.
        tasks: how many β⋆ to draw for each design, or fixed β⋆ as a vector or as columns.
        ridge: λ₀.
        design: rows are x = Σ^½z, where z has independent `gaussian`, `rademacher` or `student`
            entries of variance 1. Or they are drawn, without replacement, from the rows of this
            matrix. The risk is that under Σ, so give their second moment XᵀX/N as Σ.
        student_freedom: the degrees of freedom of `student` entries; above 2.

    Returns:
        The risk and its components: floats for one n, and arrays for an array of n. Without a
        ridge, the expected risk is infinite for |n − rank Σ| ≤ 1, and is returned as such, except
        for Rademacher rows and those of a matrix, which have finitely many designs.
    """
    settings = tasks, ridge, seed, device, design, student_freedom
    return Simulation(problem, representation, n, *settings).run(designs)


def simulate_projections(
    problem: Problem,
    n: SampleSizes,
    m: int,
    designs: int = 100,
    tasks: int | Array = 30,
    seed: int = 0,
    device: str = "cpu",
) -> SimulatedRisk:
    """Return what `simulate` does for θ̂ = S(XS)⁺y, with a new normal S (p×m) for each design."""
    return Simulation(problem, as_count(m, "m"), n, tasks, 0.0, seed, device).run(designs)


@dataclass
class Simulation:
    """`method` is a representation, or a number of random projections."""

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
        self.sizes = as_sample_sizes(self.n)
        self.ridge = as_nonnegative(self.ridge, "ridge")
        self.seed = as_count(self.seed, "seed", least=0)
        self.space = self.problem.whitened(device=self.device)
        self.rows = None  #: stays so for Gaussian designs
        if not (isinstance(self.design, str) and self.design == "gaussian"):
            of_x = (
                self.problem.original if isinstance(self.problem, RandomFeatures) else self.problem
            )
            space = of_x.whitened(device=self.device)
            self.rows = Rows(self.design, self.student_freedom, space, max(self.sizes))
        self.may_be_singular = self.rows is not None and self.rows.is_discrete
        self.fixed_tasks = None
        #: The directions that only test rows have. Tasks carry their part in these as last rows.
        shift = self.space.shift
        unseen = shift.unseen if shift else self.space.basis[:, :0]
        self.task_factor = self.space.tasks
        if shift:
            self.task_factor = torch.cat([self.space.tasks, shift.unseen_tasks])
        if np.ndim(self.tasks):
            if isinstance(self.problem, RandomFeatures):
                raise InputError("fixed tasks are not supported with random features")
            vectors, p = as_tensor(self.tasks, "tasks", (1, 2)), len(self.space.basis)
            if len(vectors) != p or not vectors.numel():
                raise InputError(f"fixed tasks must be a vector of length p = {p}, or such columns")
            vectors = vectors.reshape(p, -1).to(unseen.device)
            self.fixed_tasks = torch.cat([self.space.whiten(vectors), unseen.T @ vectors])
            self.task_count = self.fixed_tasks.shape[1]
        else:
            self.task_count = as_count(self.tasks, "tasks")
        self.regression = self.readout = None
        if isinstance(self.method, Representation):
            kernel = self.method.kernel(self.space)
            self.regression = KernelRegression(kernel, self.ridge, self.may_be_singular)
            self.rank = self.regression.rank
            self.readout = self.method.readout(self.space)
        elif shift:
            raise InputError("random projections are not supported with a test_covariance")
        else:
            self.rank = min(self.method, self.space.rank)

    def run(self, designs: int) -> SimulatedRisk:
        """Return the estimates from this many designs."""
        groups = design_groups(
            as_count(designs, "designs", MIN_DESIGNS), self.fixed_tasks is not None
        )
        return summarise(self.n, self.tally(groups))

    def tally(
        self, groups: Sequence[range], progress: Callable[[int], None] = lambda designs: None
    ) -> np.ndarray:
        """Return the TALLIES of each group at each n. They do not depend on the other groups."""
        h, sizes = self.space.rank, sorted(set(self.sizes))
        all_rows = self.rows or isinstance(self.problem, RandomFeatures)
        rows = sizes[-1] if all_rows else min(sizes[-1], h)
        width = self.method if isinstance(self.method, int) else 0
        entries = (rows + width) * h + h * self.task_count * (len(sizes) + 2)
        batch = max(1, BATCH_ENTRIES[self.space.eta.device.type] // entries)
        # One array is filled in place: small results kept between large buffers fragment the heap.
        tallies, done = np.empty((len(groups), len(sizes), len(TALLIES))), 0
        for _, alike in groupby(groups, key=len):
            run = list(alike)
            for start in range(0, len(run), batch):
                chosen = run[start : start + batch]
                tallies[done : done + len(chosen)] = self._tally_batch(chosen, sizes).cpu().numpy()
                done += len(chosen)
                progress(sum(map(len, chosen)))
        for i, n in enumerate(sizes):
            for name in self._infinite(n):
                tallies[:, i, TALLIES.index(name)] = np.inf
        return tallies[:, np.searchsorted(sizes, self.sizes)]

    def _infinite(self, n: int) -> list[str]:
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

    def _tally_batch(self, groups: Sequence[range], sizes: list[int]) -> Tensor:
        members, (h, q) = len(groups[0]), self.space.tasks.shape
        if self.fixed_tasks is None:
            leaders = [group[0] for group in groups]
            task_draws = self._normals("tasks", leaders, q, self.task_count)
            tasks = self.task_factor @ task_draws
        else:
            tasks = self.fixed_tasks.expand(len(groups), -1, -1)
        targets = offsets = tasks[:, :h]
        if self.readout:
            to_test_rows, offsets = self.readout.matrix, self.readout.offset(targets, tasks[:, h:])
        summed_errors = targets.new_zeros(len(sizes), *offsets.shape)
        sums = targets.new_zeros(len(sizes), 4, len(groups))
        for designs in zip(*groups, strict=True):
            if isinstance(self.problem, RandomFeatures):
                covariates = self._covariates(self.problem.original, designs, sizes[-1])
                data = nonlinear_data(self.problem, covariates, task_draws, self.seed, designs)
                errors = _fit_errors(self._regression(designs), *data, targets, sizes)
            elif self.rows:
                noise = self._normals("noise", designs, sizes[-1], self.task_count)
                data = self.rows.draw(self.seed, designs), self.space.noise_variance**0.5 * noise
                errors = _fit_errors(self._regression(designs), *data, targets, sizes)
            else:
                errors = self._gaussian_errors(designs, targets, sizes)
            for n, signal, noise in errors:
                if self.readout:
                    signal, noise = to_test_rows @ signal + offsets, to_test_rows @ noise
                i, risk = sizes.index(n), (signal + noise).square_().sum(1)
                summed_errors[i] += signal
                squares = signal.square().sum(1), noise.square().sum(1), risk, risk**2
                sums[i] += torch.stack(squares).mean(2)
        # Errors of distinct designs are independent, so their inner products estimate ‖E e‖².
        pairs = summed_errors.square_().sum(2).mean(2) - sums[:, 0]
        bias = pairs[:, None] / (members * (members - 1))
        tallies = torch.cat([torch.full_like(bias, members), bias, sums / members], dim=1)
        return tallies.permute(2, 0, 1)

    def _gaussian_errors(self, designs: Sequence[int], targets: Tensor, sizes: list[int]) -> Errors:
        """Yield the errors on Gaussian designs, of which h rows serve for any larger n."""
        h, regression = self.space.rank, self._regression(designs)
        rows = self._normals("design", designs, min(sizes[-1], h), h)
        noise = self._normals("noise", designs, rows.shape[1], self.task_count)
        noise *= self.space.noise_variance**0.5
        scarce = [n for n in sizes if n < h]
        if scarce:
            yield from _fit_errors(regression, rows, noise, targets, scarce)
        for n in sizes[len(scarce) :]:
            set_bartlett_diagonal(rows, self.seed, designs, n)
            if regression.rank == h and not self.ridge:  # least squares, whatever the kernel
                added = torch.linalg.solve_triangular(rows, noise, upper=True)
                yield n, torch.zeros_like(added), added
            else:
                _, signal, added = next(_fit_errors(regression, rows.triu(), noise, targets, [h]))
                yield n, signal, added

    def _covariates(self, problem: Problem, designs: Sequence[int], n: int) -> Tensor:
        """Return n whitened rows of this problem for each design."""
        if self.rows:
            return self.rows.draw(self.seed, designs)
        return self._normals("design", designs, n, problem.whitened(device=self.device).rank)

    def _regression(self, designs: Sequence[int]) -> KernelRegression:
        """Return the representation's regression, or one on each design's random projections."""
        if self.regression:
            return self.regression
        assert isinstance(self.method, int)
        projections = self._normals("projections", designs, self.method, self.space.rank)
        kernel = Kernel(None, (projections * self.space.eta.sqrt()).mT)
        return KernelRegression(kernel, 0.0, self.may_be_singular)

    def _normals(self, what: str, designs: Sequence[int], rows: int, columns: int) -> Tensor:
        return normals(self.seed, what, designs, rows, columns, self.space.eta.device)


def _fit_errors(
    regression: KernelRegression, rows: Tensor, noise: Tensor, targets: Tensor, sizes: list[int]
) -> Errors:
    """Yield the errors of the fits on the first n rows, for each n in `sizes`."""
    fit, most, count = regression.prepare(rows, sizes), sizes[-1], targets.shape[-1]
    labels = torch.cat([rows[:, :most] @ targets, noise[:, :most]], dim=2)
    for n in sizes:
        fitted = fit(n, labels[:, :n])
        yield n, fitted[..., :count] - targets, fitted[..., count:]
