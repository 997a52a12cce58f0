"""Problems, rebuilt from the generate stage's file for the stages after it."""

import numpy as np

from feature_transfer.model.covariance import Covariance
from feature_transfer.model.draws import stream
from feature_transfer.model.generators import task_covariance_for_snr
from feature_transfer.model.problem import Problem
from feature_transfer.stages.running import Json, seed_of


class Problems:
    """Keeps the latest Σ, so that a sweep decomposes it once."""

    def __init__(self, path: str) -> None:
        self._archive = np.load(path)
        self._covariance: dict[str, Covariance] = {}
        self._latest: tuple[Json, Problem] | None = None

    def __call__(self, spec: Json) -> Problem:
        if self._latest is None or self._latest[0] != spec:
            self._latest, key = None, spec["covariance"]["key"]
            if key not in self._covariance:
                self._covariance.clear()
                name = spec["covariance"].get("path", "covariance")
                self._covariance[key] = Covariance(self._archive[key], name)
            features, noise = self._archive[spec["features"]["key"]], spec["noise_variance"]
            tasks = None
            if spec["snr"] is not None:
                tasks = task_covariance_for_snr(features, spec["snr"], noise or 1.0)
            self._latest = spec, Problem(self._covariance[key], features, tasks, noise)
        return self._latest[1]


def fixed_task(problem: Problem, spec: Json) -> np.ndarray:
    """One β⋆ (p×1) from the prior, rescaled so that ‖β⋆‖² equals its mean."""
    factor = problem.task_factor().numpy()
    task = factor @ stream(seed_of(spec), "fixed task").standard_normal((factor.shape[1], 1))
    return task * np.linalg.norm(factor) / (np.linalg.norm(task) or 1.0)
