"""The upstream stage of a study: what a learner believes of B⋆ after OLS."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from feature_transfer.files import Archive
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.cases import Method, Pretraining, ProblemSettings, UpstreamSettings
from feature_transfer.study.fingerprints import digest
from feature_transfer.study.problems import Problems, seed_of
from feature_transfer.study.running import Progress
from feature_transfer.upstream.estimate import believed_problem, upstream_problem
from feature_transfer.upstream.ols import least_squares


@dataclass(frozen=True)
class Estimate:
    """The tasks that a learner believes in."""

    features: np.ndarray
    task_variances: np.ndarray  #: the diagonal of Σ_α
    error: float  #: ‖B̃ − B⋆‖/‖B⋆‖ in the operator norm

    def add_to(self, archive: Archive, key: str) -> None:
        """Store the estimate under this name."""
        for name, value in vars(self).items():
            archive.add(f"{key}/{name}", value)


def estimate(pretraining: Pretraining, problems: Problems) -> Iterator[tuple[str, Estimate]]:
    """Draw the upstream data once, and yield each wanted estimate with its name in the cache."""
    problem = problems[pretraining.problem]
    covariance = problems.other_covariance(pretraining.problem, "upstream_covariance")
    sizes = [upstream.n_pre for upstream in pretraining.estimates]
    progress = Progress(problem.features.shape[1], "upstream tasks fitted")
    fits = least_squares(
        upstream_problem(problem, covariance), sizes, seed_of(pretraining.problem), progress
    )
    norm = np.linalg.norm(problem.features, 2) or 1.0
    for upstream in pretraining.estimates:
        fit, noise = fits[upstream.n_pre], upstream.sigma_pre
        believed = believed_problem(problem, fit, noise, upstream.prior, upstream.objective)
        error = float(np.linalg.norm(fit.features(noise).numpy() - problem.features, 2) / norm)
        found = Estimate(believed.features, believed.task_covariance.diagonal(), error)
        yield _key(pretraining.problem, upstream), found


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
