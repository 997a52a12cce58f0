"""The problem that a learner believes in after Appendix H's upstream stage."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.covariance import Covariance
from feature_transfer.model.inputs import Array, as_count, as_nonnegative, check_choice
from feature_transfer.model.limits import check_dense
from feature_transfer.model.problem import Problem, Whitened, covariance_of_size
from feature_transfer.model.structure import dense
from feature_transfer.upstream import posterior
from feature_transfer.upstream.draws import TaskData, data_of_task, upstream_tasks
from feature_transfer.upstream.ols import least_squares


def estimate_problem(
    problem: Problem,
    n_pre: int,
    sigma_pre: float = 1.0,
    prior: str = "noise_aware",
    objective: str = "average",
    seed: int = 0,
    upstream_covariance: Array | None = None,
    upstream_tasks: int | None = None,
) -> Problem:
    """Draw n_pre rows for each upstream task, and return the problem that a learner estimates.

    Args:
        prior: `ols` plugs the OLS estimates in, which needs n_pre > p and is dangerous near it.
            `noise_aware` takes the posterior mean of E[β⋆β⋆ᵀ], at any n_pre. It knows σ_pre.
        upstream_covariance: of the upstream rows; None is Σ. The learner knows both, and σ².
        upstream_tasks: how many tasks to draw as downstream ones are. With None they are the q
            columns of B⋆, as in Example 2.1, and the learner knows Σ_α.
    """
    check_choice(prior, "prior", ("ols", "noise_aware"))
    check_choice(objective, "objective", ("average", "worst"))
    count = None if upstream_tasks is None else as_count(upstream_tasks, "upstream_tasks")
    learner = Learner(prior, as_count(n_pre, "n_pre"), as_nonnegative(sigma_pre, "sigma_pre"))
    upstream = Upstream(problem, upstream_covariance, count, as_count(seed, "seed", least=0))
    return upstream.believed_problem(upstream.fits([learner])[learner], objective)


@dataclass(frozen=True)
class Learner:
    prior: str
    n_pre: int
    sigma_pre: float


@dataclass(frozen=True)
class Fit:
    """What a learner makes of the upstream tasks."""

    learner: Learner
    tasks: Tensor  #: the estimates, as p × tasks
    prior_variance: float | None  #: s², for the noise-aware prior


class Upstream:
    """One draw of a problem's upstream tasks and their data, which any learners can share."""

    def __init__(
        self, problem: Problem, covariance: Array | Covariance | None, count: int | None, seed: int
    ) -> None:
        self.problem, self.drawn, self.seed = problem, count is not None, seed
        check_dense(problem.p, "upstream estimation", torch.device("cpu"))
        self.tasks = upstream_tasks(problem, count, seed)
        if covariance is not None:
            checked = covariance_of_size(covariance, "upstream_covariance", len(self.tasks))
            problem = Problem(checked, problem.features)
        self.space: Whitened = problem.whitened()

    def fits(
        self, learners: Sequence[Learner], progress: Callable[[int], None] = lambda tasks: None
    ) -> dict[Learner, Fit]:
        """Return each learner's estimates."""
        space, (p, count) = self.space, self.tasks.shape
        for learner in learners:
            if learner.prior == "ols" and learner.n_pre <= p:
                raise InputError(
                    f"OLS needs more upstream rows than features, but n_pre is {learner.n_pre} "
                    f"and p is {p}. The prior noise_aware takes any number."
                )
        variances = self._prior_variances([one for one in learners if one.prior != "ols"])
        estimates = {learner: space.eta.new_empty(count, space.rank) for learner in learners}
        for place, task, data, learner in self._data(learners, progress):
            if learner.prior == "ols":
                found = least_squares(data, task, learner.sigma_pre)
            else:
                whitened_variances = variances[learner] * space.eta
                found = posterior.posterior_mean(data, task, learner.sigma_pre, whitened_variances)
            estimates[learner][place] = found
        return {
            learner: Fit(learner, space.basis @ (rows / space.eta.sqrt()).T, variances.get(learner))
            for learner, rows in estimates.items()
        }

    def believed_problem(self, fit: Fit, objective: str) -> Problem:
        """Return the problem with B⋆ replaced by what the learner has estimated."""
        means, space, (p, count) = fit.tasks, self.space, fit.tasks.shape
        known = torch.tensor(self.problem.task_covariance)
        if self.drawn:
            known = means.new_ones(count).diag()
        if fit.prior_variance is None:
            return self.problem.with_tasks(means, known)

        learner, everywhere = fit.learner, 0.0
        remaining = posterior.remaining_variances(
            fit.prior_variance, space, learner.n_pre, learner.sigma_pre
        )
        if self.drawn:  # a new task also differs from the few that were seen
            kept = posterior.share_to_keep(means)
            everywhere = (1 - kept) * float(means.square().mean())
            means = kept**0.5 * means
        basis = dense(space.basis, "upstream estimation")
        root = basis * (remaining + everywhere).sqrt()
        if space.rank < p:  # where upstream rows never vary, the posterior is the prior
            unseen = torch.linalg.qr(basis, mode="complete").Q[:, space.rank :]
            root = torch.cat([root, unseen * fit.prior_variance**0.5], dim=1)
        if not root.any():
            return self.problem.with_tasks(means, known)

        # The second moment is B̄B̄ᵀ plus a posterior covariance for each task, whose root joins B̄
        # as further features. Σ_α grows to keep the mean, or the radius, of the tasks.
        covariance = torch.block_diag(known, known.trace() / count * torch.eye(p).to(known))
        growth = len(covariance) / count if objective == "average" else 1.0
        features = torch.cat([means, count**0.5 * root], dim=1)
        return self.problem.with_tasks(features, growth * covariance)

    def _prior_variances(self, learners: Sequence[Learner]) -> dict[Learner, float]:
        energies = {learner: self.tasks.new_empty(self.tasks.shape[1]) for learner in learners}
        for place, task, data, learner in self._data(learners):
            energies[learner][place] = posterior.signal_energy(data, task, learner.sigma_pre)
        return {
            learner: posterior.prior_variance(own, self.space, learner.n_pre, learner.sigma_pre)
            for learner, own in energies.items()
        }

    def _data(
        self, learners: Sequence[Learner], progress: Callable[[int], None] = lambda tasks: None
    ) -> Iterator[tuple[int, Tensor, TaskData, Learner]]:
        """Yield each task's place, the whitened task and its data, for each learner."""
        if not learners:
            return
        sizes = sorted({learner.n_pre for learner in learners})
        for place, task in enumerate(self.space.whiten(self.tasks).T):
            for data in data_of_task(place, self.space.rank, sizes, self.seed):
                for learner in dict.fromkeys(learners):
                    if learner.n_pre == data.n_pre:
                        yield place, task, data, learner
            progress(1)
