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
    return np.diag(power_law_spectrum(p, decay))


def power_law_spectrum(p: int, decay: float = 1.0) -> np.ndarray:
    """Return the diagonal of `power_law_covariance`, which a `Problem` takes in its place."""
    _require(p >= 1, "p must be at least 1")
    _require(decay >= 0, "decay must be at least 0")
    values = np.arange(1.0, p + 1) ** -decay
    return values / values.mean()


def flat_spectrum(p: int) -> np.ndarray:
    """Return the diagonal of Σ = I."""
    return power_law_spectrum(p, 0.0)


def identity_covariance(p: int) -> np.ndarray:
    """Return Σ = I (p×p)."""
    return np.diag(flat_spectrum(p))


def spiked_covariance(p: int, spikes: int = 5, spike_strength: float = 10.0) -> np.ndarray:
    """Return a diagonal Σ (p×p) whose first `spikes` entries are 1 + strength, and the rest 1."""
    return np.diag(spiked_spectrum(p, spikes, spike_strength))


def spiked_spectrum(p: int, spikes: int = 5, spike_strength: float = 10.0) -> np.ndarray:
    """Return the diagonal of `spiked_covariance`."""
    _require(0 <= spikes <= p and p >= 1, "spikes must lie between 0 and p")
    _require(spike_strength >= 0, "spike_strength must be at least 0")
    return 1.0 + spike_strength * (np.arange(p) < spikes)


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


def aligned_features(
    covariance: np.ndarray, q: int, alignment: float = 1.0, seed: int = 0
) -> np.ndarray:
    """Return B⋆ (p×q) with independent Gaussian columns, whose covariance is ∝ Σ^alignment.

    A positive alignment favours Σ's large eigenvalues, a negative one its small ones, and 0 none.
    The covariance has the trace p, and lies within the range of a singular Σ. A vector stands for
    a diagonal Σ.
    """
    covariance = np.asarray(covariance, dtype=float)
    p = len(covariance)
    _require(covariance.shape in ((p,), (p, p)), "covariance must be a square matrix")
    normals = ar_features(p, q, 0.0, seed)
    values, vectors = covariance if covariance.ndim == 1 else covariance.diagonal(), None
    if np.count_nonzero(covariance) > np.count_nonzero(values):
        values, vectors = np.linalg.eigh(covariance)
        values[values < p * np.finfo(float).eps * values[-1]] = 0
    _require(values.max() > 0, "covariance is all zero")
    logs = np.where(values > 0, alignment * np.log(values.clip(1e-300)), -np.inf)
    variances = np.exp(logs - logs.max())
    roots = np.sqrt(variances / variances.mean())[:, None]
    return roots * normals if vectors is None else vectors @ (roots * (vectors.T @ normals))


def identity_features(p: int) -> np.ndarray:
    """Return B⋆ = I (p×p), which says nothing about the tasks."""
    return np.eye(p)


def task_covariance_for_snr(
    features: np.ndarray, snr: float, noise_variance: float = 1.0, task_decay: float = 0.0
) -> np.ndarray:
    """Return a diagonal Σ_α (q×q) for which E‖β⋆‖² = SNR²σ².

    Its entries are proportional to j^(−task_decay). The paper's has no decay: Σ_α = q𝔠I, with
    𝔠 = SNR²σ²/‖B⋆‖²_F.
    """
    q, energy = np.shape(features)[1], float(np.square(features).sum())
    _require(energy > 0, "the features are all zero, so no task has the wanted SNR")
    return q * snr**2 * noise_variance / energy * np.diag(task_weights(features, task_decay))


def task_weights(features: np.ndarray, task_decay: float) -> np.ndarray:
    """Return a diagonal of Σ_α that falls like j^(−task_decay), and has the E‖β⋆‖² of Σ_α = I."""
    _require(task_decay >= 0, "task_decay must be at least 0")
    weights = np.arange(1.0, np.shape(features)[1] + 1) ** -task_decay
    energies = np.square(np.asarray(features)).sum(0)
    if not task_decay or not weights @ energies:
        return weights
    return weights * energies.sum() / (weights @ energies)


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
