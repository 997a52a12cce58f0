"""Synthetic covariances Σ and ground-truth features B⋆, in NumPy."""

import numpy as np

from feature_transfer.errors import InputError
from feature_transfer.model.draws import stream


def wishart_covariance(
    p: int, m: int | None = None, jitter: float = 0.005, seed: int = 0
) -> np.ndarray:
    """Return Σ = WWᵀ/m + jitter·I (p×p), with W standard normal and of size p×m.

    Its approximate rank is m, by default p. With one seed, a larger m adds columns to W and keeps
    the others.
    """
    m = p if m is None else m
    _require(p >= 1 and m >= 1, "p and m must be at least 1")
    _require(jitter >= 0, "jitter must be at least 0")
    generator = stream(seed, "wishart")
    covariance = jitter * np.eye(p)
    block = max(p, 1024)
    for start in range(0, m, block):
        columns = generator.standard_normal((min(block, m - start), p)) / np.sqrt(m)
        covariance += columns.T @ columns
    return covariance


def ar_covariance(p: int, rho: float = 0.5) -> np.ndarray:
    """Return the p×p matrix Σ with the entries ρ^|i − j|."""
    _require(p >= 1, "p must be at least 1")
    _require(abs(rho) < 1, "rho must lie strictly between -1 and 1")
    index = np.arange(p)
    return (float(rho) ** index)[np.abs(index[:, None] - index)]


def power_law_covariance(p: int, decay: float = 1.0) -> np.ndarray:
    """Return a diagonal Σ (p×p) with entries proportional to i^(−decay), scaled to mean 1."""
    _require(p >= 1, "p must be at least 1")
    _require(decay >= 0, "decay must be at least 0")
    values = np.arange(1.0, p + 1) ** -decay
    return np.diag(values / values.mean())


def identity_covariance(p: int) -> np.ndarray:
    """Return Σ = I (p×p)."""
    return power_law_covariance(p, 0.0)


def ar_features(p: int, q: int, rho: float = 0.5, seed: int = 0) -> np.ndarray:
    """Return B⋆ (p×q) with independent N(0, AR(ρ)) columns. ρ = 0 gives independent entries.

    With one seed, a larger q adds columns and keeps the others.
    """
    _require(p >= 1 and q >= 1, "p and q must be at least 1")
    _require(abs(rho) < 1, "rho must lie strictly between -1 and 1")
    features = stream(seed, "features").standard_normal((q, p)).T.copy()
    for i in range(1, p):  # the AR recursion applies the covariance's Cholesky factor
        features[i] = rho * features[i - 1] + np.sqrt(1 - rho**2) * features[i]
    return features


def identity_features(p: int) -> np.ndarray:
    """Return B⋆ = I (p×p), which says nothing about the tasks."""
    return np.eye(p)


def task_covariance_for_snr(
    features: np.ndarray, snr: float, noise_variance: float = 1.0
) -> np.ndarray:
    """Return Σ_α = q𝔠I (q×q) with 𝔠 = SNR²σ²/‖B⋆‖²_F, so that E‖β⋆‖² = SNR²σ²."""
    q, energy = np.shape(features)[1], float(np.square(features).sum())
    _require(energy > 0, "the features are all zero, so no task has the wanted SNR")
    return q * snr**2 * noise_variance / energy * np.eye(q)


def environment_covariance(
    covariance: np.ndarray, diversity: float, rank: int | None = None, seed: int = 0
) -> np.ndarray:
    """Return one task's own covariance (p×p), from a hierarchical model with the mean Σ.

    It is Σ^½((1 − d)I + dW)Σ^½, where d is the `diversity` and W is a Wishart matrix with the mean
    I and `rank` degrees of freedom, by default p.
    """
    _require(0 <= diversity <= 1, "diversity must lie between 0 and 1")
    covariance = np.asarray(covariance, dtype=float)
    # Any root of Σ gives this law, and the correlation matrix's does not depend on the units.
    deviations = np.sqrt(covariance.diagonal().clip(0))
    units = np.where(deviations > 0, deviations, 1)
    values, vectors = np.linalg.eigh(covariance / units / units[:, None])
    values[values < len(values) * np.finfo(float).eps * values[-1]] = 0
    root = deviations[:, None] * (vectors * np.sqrt(values)) @ vectors.T
    draw = wishart_covariance(
        len(root), rank, 0.0, int(stream(seed, "environment").integers(2**63))
    )
    return (1 - diversity) * covariance + diversity * root @ draw @ root.T


def features_with_outside(features: np.ndarray, share: float) -> np.ndarray:
    """Return B⋆ with further columns, which hold this share of ‖B⋆‖²_F evenly outside its span."""
    complement = np.linalg.svd(features)[0][:, np.linalg.matrix_rank(features) :]
    _require(complement.size > 0, "outside needs a B⋆ that does not span all p directions")
    length = np.linalg.norm(features) * np.sqrt(share / complement.shape[1])
    return np.c_[np.sqrt(1 - share) * features, length * complement]


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)
