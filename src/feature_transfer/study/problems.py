"""Problems, rebuilt from the cached Σ and B⋆."""

import numpy as np

from feature_transfer.model.covariance import Covariance
from feature_transfer.model.draws import repeat_seed, stream
from feature_transfer.model.generators import task_covariance_for_snr
from feature_transfer.model.problem import Problem
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.cases import MatrixSettings, ProblemSettings


class Problems:
    """The problems of one cache file. It keeps the latest Σ, so a sweep decomposes that once."""

    def __init__(self, path: str) -> None:
        self._file = CacheFile(path)
        self._latest_covariance: dict[str, Covariance] = {}
        self._latest_problem: dict[ProblemSettings, Problem] = {}

    def __getitem__(self, settings: ProblemSettings) -> Problem:
        if settings not in self._latest_problem:
            self._latest_problem.clear()  # frees its memory before the next is built
            self._latest_problem[settings] = self._problem(settings)
        return self._latest_problem[settings]

    def _problem(self, settings: ProblemSettings) -> Problem:
        covariance = self._covariance(settings.matrices)
        features = self._file.array(settings.matrices.features_key)
        task_covariance = None
        if settings.snr is not None:
            # Without noise, the SNR stands for ‖β⋆‖ itself.
            unit = settings.noise_variance or 1.0
            task_covariance = task_covariance_for_snr(features, settings.snr, unit)
        return Problem(covariance, features, task_covariance, settings.noise_variance)

    def _covariance(self, matrices: MatrixSettings) -> Covariance:
        key = matrices.covariance_key
        if key not in self._latest_covariance:
            self._latest_covariance.clear()
            name = matrices.covariance.file or "covariance"
            self._latest_covariance[key] = Covariance(self._file.array(key), name)
        return self._latest_covariance[key]


def seed_of(settings: ProblemSettings) -> int:
    """Return the seed of all data that are drawn from this problem."""
    return repeat_seed(settings.seed.master, settings.seed.repeat)


def fixed_task(problem: Problem, settings: ProblemSettings) -> np.ndarray:
    """Return one β⋆ (p×1) from the prior, rescaled so that ‖β⋆‖² equals its mean."""
    factor = problem.task_factor().numpy()
    task = factor @ stream(seed_of(settings), "fixed task").standard_normal((factor.shape[1], 1))
    return task * np.linalg.norm(factor) / (np.linalg.norm(task) or 1.0)
