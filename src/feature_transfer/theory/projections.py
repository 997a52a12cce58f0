"""Least squares on random projections (Bach, 2024), for any Σ."""

import math

import torch

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import SampleSizes, as_count, as_sample_sizes
from feature_transfer.model.problem import Problem
from feature_transfer.model.risk import Risk, risk_from_parts
from feature_transfer.theory.fixed_point import unlearnt_shares


def projection_risk(problem: Problem, n: SampleSizes, m: int, device: str = "cpu") -> Risk:
    """Return the asymptotic risk of θ̂ = S(XS)⁺y over tasks, for a standard normal S (p×m).

    Let xᵢ = κ/(ηᵢ + κ) with Σ(1 − xᵢ) = min(m, n), or x = 0 if that is at least rank Σ. With cᵢ
    the signal along Σ's eigenvectors, B = Σxᵢ²cᵢ, and the bias given X and S is

        m < n:  n/(n − m)·Σxᵢcᵢ            m > n:  (1 + 𝒱)B + n/(m − n)·Σxᵢcᵢ

    That is `semiclassical_bias`, the bias of the lecture notes. Their variance is
    `noise_variance`: σ²m/(n − m) for m < n, and σ²(𝒱 + n/(m − n)) for m > n.
    """
    m = as_count(m, "m")
    sizes = as_sample_sizes(n)
    if problem.is_shifted:
        raise InputError("random projections are not supported with a test_covariance")
    space = problem.whitened(device=device)
    signal, h = (space.tasks**2).sum(1), space.rank
    x, factors = unlearnt_shares(space.eta, signal.new_tensor(sizes).clamp(max=m), 0.0)
    columns = torch.stack([x**2 @ signal, x @ signal, factors], dim=1).tolist()
    parts = []
    for size, (bias, missed, factor) in zip(sizes, columns, strict=True):
        if m <= size or h <= size:  # least squares on min(m, h) features
            factor = _ratio(min(m, h), size - min(m, h))
            conditional = _times(1 + factor, missed)
        else:
            conditional = (1 + factor) * bias + size / (m - size) * missed
            factor += size / (m - size)
        parts.append((bias, conditional - bias, _times(factor, space.noise_variance)))
    return risk_from_parts(n, *zip(*parts, strict=True))


def _ratio(top: int, bottom: int) -> float:
    """Divide, with infinity for a division by zero."""
    return top / bottom if bottom else math.inf


def _times(factor: float, amount: float) -> float:
    """Multiply, with zero for infinity times zero."""
    return factor * amount if amount else 0.0
