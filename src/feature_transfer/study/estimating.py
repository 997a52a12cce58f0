"""The upstream stage of a study: what a learner believes of B⋆."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from feature_transfer.files import Archive
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.cases import Method, Pretraining, ProblemSettings, UpstreamSettings
from feature_transfer.study.fingerprints import digest
from feature_transfer.study.problems import Problems, seed_of
from feature_transfer.study.running import Progress
from feature_transfer.upstream.estimate import Learner, Upstream


@dataclass(frozen=True)
class Estimate:
    """The tasks that a learner believes in."""

    features: np.ndarray
    task_variances: np.ndarray  #: the diagonal of Σ_α
    error: float  #: ‖B̃ − B⋆‖/‖B⋆‖ in the operator norm, with the upstream tasks as columns

    def add_to(self, archive: Archive, key: str) -> None:
        """Store the estimate under this name."""
        for name, value in vars(self).items():
            archive.add(f"{key}/{name}", value)


def estimate(pretraining: Pretraining, problems: Problems) -> Iterator[tuple[str, Estimate]]:
    """Draw the upstream data once, and yield each wanted estimate with its name in the cache."""
    settings = pretraining.problem
    problem, covariance = (
        problems[settings],
        problems.other_covariance(settings, "upstream_covariance"),
    )
    for count in dict.fromkeys(wanted.upstream_tasks for wanted in pretraining.estimates):
        upstream = Upstream(problem, covariance, count, seed_of(settings))
        learners = {
            wanted: Learner(wanted.prior, wanted.n_pre, wanted.sigma_pre)
            for wanted in pretraining.estimates
            if wanted.upstream_tasks == count
        }
        progress = Progress(upstream.tasks.shape[1], "upstream tasks fitted")
        fits, truth = upstream.fits(list(learners.values()), progress), upstream.tasks.numpy()
        norm = np.linalg.norm(truth, 2) or 1.0
        for wanted, learner in learners.items():
            believed = upstream.believed_problem(fits[learner], wanted.objective)
            error = float(np.linalg.norm(fits[learner].tasks.numpy() - truth, 2) / norm)
            found = Estimate(believed.features, believed.task_covariance.diagonal(), error)
            yield _key(settings, wanted), found


def estimates_for(method: Method, file: CacheFile | None) -> list[Estimate]:
    """Return the cached estimate for each problem of a method, or none if it knows B⋆."""
    if method.upstream is None:
        return []
    assert file is not None
    return [
        Estimate(
            features=file.array(f"{key}/features"),
            task_variances=file.array(f"{key}/task_variances"),
            error=float(file.array(f"{key}/error")),
        )
        for key in (_key(problem, method.upstream) for problem in method.problems)
    ]


def _key(problem: ProblemSettings, upstream: UpstreamSettings) -> str:
    return digest([problem, upstream])
