"""Problems, rebuilt from the cached covariances and B⋆."""

from collections.abc import Sequence

import numpy as np

from feature_transfer.model.covariance import Covariance
from feature_transfer.model.draws import repeat_seed, stream
from feature_transfer.model.generators import (
    environment_covariance,
    features_with_outside,
    task_covariance_for_snr,
    task_weights,
)
from feature_transfer.model.kinds import is_own
from feature_transfer.model.problem import Problem
from feature_transfer.model.random_features import random_features
from feature_transfer.study.cache import ArrayFile, CacheFile
from feature_transfer.study.cases import Case, ProblemSettings
from feature_transfer.study.fingerprints import digest


class Problems:
    """The problems of one cache file. It keeps the latest ones, so a sweep decomposes Σ once."""

    def __init__(self, file: ArrayFile | str) -> None:
        self._file = CacheFile(file) if isinstance(file, str) else file
        self._covariances: dict[str, Covariance] = {}
        self._problems: dict[ProblemSettings, Problem] = {}

    def __getitem__(self, settings: ProblemSettings) -> Problem:
        return self.together([settings])[0]

    def together(self, wanted: Sequence[ProblemSettings]) -> list[Problem]:
        """Return these problems. All others are dropped first, which frees their memory."""
        keys = {_covariance_key(settings) for settings in wanted}
        self._problems = {key: kept for key, kept in self._problems.items() if key in wanted}
        self._covariances = {key: kept for key, kept in self._covariances.items() if key in keys}
        for settings in wanted:
            if settings not in self._problems:
                self._problems[settings] = self._problem(settings)
        return [self._problems[settings] for settings in wanted]

    def shape_of_features(self, settings: ProblemSettings) -> tuple[int, int]:
        """Return p and q of the B⋆ that was drawn or read, whatever the problem makes of it."""
        p, q = self._file.array(settings.matrices.features_key).shape
        return p, q

    def design_of(self, case: Case) -> str | np.ndarray:
        """Return a case's `design`, as `simulate` takes it."""
        if case.design == "rows":
            return self._file.array(case.problem.matrices.rows_key)
        return case.design

    def other_covariance(self, settings: ProblemSettings, role: str) -> Covariance | None:
        """Return the `test_covariance` or the `upstream_covariance`, if the settings have it."""
        source = getattr(settings.matrices, role)
        if source is None:
            return None
        return Covariance(self._file.array(settings.matrices.key_of(role)), source.file or role)

    def _problem(self, settings: ProblemSettings) -> Problem:
        covariance = self._covariance(settings)
        features = self._file.array(settings.matrices.features_key)
        q, weights = features.shape[1], task_weights(features, settings.task_decay)
        if settings.outside:
            features = features_with_outside(features, settings.outside)
        if settings.snr is None:  # Σ_α = I, grown with any further columns to keep E‖β⋆‖²
            task_covariance = np.full(features.shape[1], features.shape[1] / q)
        else:
            # Without noise, the SNR stands for ‖β⋆‖ itself.
            unit = settings.noise_variance or 1.0
            task_covariance = np.diag(task_covariance_for_snr(features, settings.snr, unit)).copy()
        task_covariance[:q] *= weights
        test = self._test_covariance(settings, covariance)
        problem = Problem(covariance, features, task_covariance, settings.noise_variance, test)
        if mapped := settings.random_features:
            width, activation = mapped.random_features, mapped.activation
            return random_features(problem, width, activation, seed_of(settings))
        return problem

    def _covariance(self, settings: ProblemSettings) -> Covariance:
        key, matrices = _covariance_key(settings), settings.matrices
        if key not in self._covariances:
            source = matrices.covariance
            name = source.file or (source.kind if is_own(source.kind) else "covariance")
            covariance = Covariance(self._file.array(matrices.covariance_key), name)
            if own := settings.environment:
                seed = int(
                    stream(seed_of(settings), "environments", own.environment).integers(2**63)
                )
                mean = covariance.matrix.numpy()
                drawn = environment_covariance(mean, own.diversity, own.environment_rank, seed)
                covariance = Covariance(drawn, f"the covariance of environment {own.environment}")
            self._covariances[key] = covariance
        return self._covariances[key]

    def _test_covariance(self, settings: ProblemSettings, train: Covariance) -> Covariance | None:
        test = self.other_covariance(settings, "test_covariance") if settings.shift else None
        if test is None or settings.shift == 1:
            return test
        if train.is_diagonal and test.is_diagonal:
            return Covariance(train.values.lerp(test.values, settings.shift), test.name)
        return Covariance(train.matrix.lerp(test.matrix, settings.shift), test.name)


def _covariance_key(settings: ProblemSettings) -> str:
    own = (settings.environment, settings.seed) if settings.environment else None
    return digest([settings.matrices.covariance_key, own])


def seed_of(settings: ProblemSettings) -> int:
    """Return the seed of all data that are drawn from this problem."""
    return repeat_seed(settings.seed.master, settings.seed.repeat)


def fixed_task(problem: Problem, settings: ProblemSettings) -> np.ndarray:
    """Return one β⋆ (p×1) from the prior, rescaled so that ‖β⋆‖² equals its mean."""
    factor = problem.task_factor().numpy()
    task = factor @ stream(seed_of(settings), "fixed task").standard_normal((factor.shape[1], 1))
    return task * np.linalg.norm(factor) / (np.linalg.norm(task) or 1.0)


def scored_problem(case: Case, problem: Problem) -> Problem:
    """Return the problem whose risk a case reports. With `score: task`, it has that one task."""
    return (
        problem.with_tasks(fixed_task(problem, case.problem)) if case.score == "task" else problem
    )
