"""What pretraining learns, and its file."""

import os
import zipfile
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from feature_transfer.errors import InputError
from feature_transfer.few_shot.kernels import ISOTROPIC, RIDGES, kernels
from feature_transfer.few_shot.weighting import whitener
from feature_transfer.files import Archive, read_json, write_archive
from feature_transfer.model.problem import Problem

FORMAT, VERSION = "feature-transfer prior", 1
_AS_JSON = ("feature_names", "tasks", "skipped", "noise_exponent")


@dataclass(frozen=True, eq=False, repr=False)
class Prior:
    """A prior over new tasks. Its matrices refer to features of unit variance."""

    feature_names: list[str]  #: empty if the features had none
    tasks: list[str]
    skipped: list[str]  #: tasks with fewer than three labels, or with constant ones
    centre: np.ndarray  #: each feature's mean
    scale: np.ndarray  #: each feature's standard deviation; a constant one has 0, and is not used
    covariance: np.ndarray  #: Σ
    task_prior: np.ndarray  #: the noise-aware P, with tr PΣ = 1
    noise_shares: np.ndarray  #: of each task's label variance
    label_variances: np.ndarray
    noise_exponent: float  #: γ: how a row's noise grows with its distance from the centre
    mixtures: np.ndarray  #: each candidate kernel's shares of P, of P's diagonal and of I
    ridges: np.ndarray  #: the candidates for λ₀
    weights: np.ndarray  #: the probability of each kernel (rows) with each ridge (columns)

    @classmethod
    def isotropic(cls, X: np.ndarray) -> "Prior":
        """No knowledge of other tasks: ridge regression on X's standardised features."""
        unit = np.eye(X.shape[1])
        return cls(
            feature_names=[],
            tasks=[],
            skipped=[],
            centre=X.mean(0),
            scale=(X - X[0]).std(0),
            covariance=unit,
            task_prior=unit / len(unit),
            noise_shares=np.array([0.5]),
            label_variances=np.ones(1),
            noise_exponent=0.0,
            mixtures=np.array([ISOTROPIC]),
            ridges=RIDGES.numpy(),
            weights=np.full((1, len(RIDGES)), 1 / len(RIDGES)),
        )

    def untrusting(self) -> "Prior":
        """With the same λ₀ and noise, but an isotropic kernel."""
        weights = self.weights.sum(0, keepdims=True)
        return replace(self, mixtures=np.array([ISOTROPIC]), weights=weights)

    @property
    def trust(self) -> float:
        """The share of a new task's signal that is expected to follow P, from 0 to 1."""
        return float(self.weights.sum(1) @ self.mixtures[:, 0])

    @property
    def inverse_scale(self) -> np.ndarray:
        return np.divide(1, self.scale, out=np.zeros_like(self.scale), where=self.scale > 0)

    @cached_property
    def problem(self) -> Problem:
        """Σ, σ² and a factor of P in the data's own units, for a task of average variance."""
        noise = float(np.mean(self.noise_shares * self.label_variances))
        signal = max(float(self.label_variances.mean()) - noise, 0.0)
        factor = self.inverse_scale[:, None] * _factor(signal * self.task_prior)
        return _problem(self.scale[:, None] * self.covariance * self.scale, factor, noise)

    @cached_property
    def standardised_problem(self) -> Problem:
        """For features and labels of unit variance, with P trusted as far as `trust` says."""
        noise, mixture = float(self.noise_shares.mean()), self.weights.sum(1) @ self.mixtures
        (kernel,) = kernels(*map(torch.tensor, (self.task_prior, self.covariance, mixture[None])))
        return _problem(self.covariance, _factor((1 - noise) * kernel.numpy()), noise)

    @cached_property
    def whitener(self) -> torch.Tensor:
        return whitener(torch.tensor(self.covariance))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an NPZ file, without pickle, to exactly this path."""
        with write_archive(path) as archive:
            self.add_to(archive)

    def add_to(self, archive: Archive) -> None:
        archive.add("format", FORMAT)
        archive.add("version", VERSION)
        for field in fields(self):
            add = archive.add_json if field.name in _AS_JSON else archive.add
            add(field.name, getattr(self, field.name))

    def __repr__(self) -> str:
        return f"Prior({len(self.scale)} features, {len(self.tasks)} tasks, trust {self.trust:.2f})"


def load(path: str | os.PathLike[str]) -> Prior:
    """Return the prior that `Prior.save` wrote to this path."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if "format" not in archive or str(archive["format"]) != FORMAT:
                raise ValueError("it was not written by Prior.save")
            if archive["version"] != VERSION:
                raise ValueError(
                    f"it has format version {archive['version']}, and this release reads version "
                    f"{VERSION}. Upgrade feature-transfer."
                )
            values: dict[str, Any] = {
                it.name: read_json(archive, it.name) if it.name in _AS_JSON else archive[it.name]
                for it in fields(Prior)
            }
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot load a prior from {path}: {error}") from None
    return Prior(**values)


def _factor(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(values.clip(0)))[:, ::-1]


def _problem(covariance: np.ndarray, factor: np.ndarray, noise: float) -> Problem:
    """Σ_α = qI, so that P is the product of the factor with its transpose."""
    return Problem(covariance, factor, len(factor) * np.eye(len(factor)), noise)
