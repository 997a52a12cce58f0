"""Regression on random features, as the linear problem that has the same second moments.

The features are φ(x) = σ(Wx) − μ₀, where each wᵀx has unit variance. That the two problems have the
same asymptotic risk is Gaussian equivalence, which we assume and check by simulation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.covariance import Covariance
from feature_transfer.model.draws import stream
from feature_transfer.model.inputs import Array, as_count, as_numpy, as_tensor, check_choice
from feature_transfer.model.limits import check_dense, check_memory
from feature_transfer.model.problem import Problem

#: Beyond this degree, the Hermite coefficients of tanh hold under 10⁻¹⁴ of its variance.
TANH_DEGREE = 121


@dataclass(frozen=True)
class Activation:
    """A function σ, with its moments for standard normals z and z′."""

    centred: Callable[[Tensor], Tensor]  #: σ(z) − μ₀
    slope: float  #: μ₁ = E[zσ(z)]
    covariance: Callable[[Tensor], Tensor]  #: of σ(z) and σ(z′), given their correlation


def _relu_covariance(correlation: Tensor) -> Tensor:
    """Return the arc-cosine kernel, less μ₀² = 1/2π."""
    angle = correlation.acos()
    return (angle.sin() + (math.pi - angle) * correlation - 1) / (2 * math.pi)


def _hermite_coefficients(function: Callable[[np.ndarray], np.ndarray], degree: int) -> list[float]:
    """Return E[σ(z)Hₖ(z)] for the orthonormal Hermite polynomials, by the trapezoidal rule."""
    z, step = np.linspace(-16, 16, 1601, retstep=True)
    weighted = function(z) * np.exp(-(z**2) / 2) * step / math.sqrt(2 * math.pi)
    previous, polynomial, coefficients = np.zeros_like(z), np.ones_like(z), []
    for k in range(degree + 1):
        coefficients.append(float(weighted @ polynomial))
        previous, polynomial = polynomial, (z * polynomial - k**0.5 * previous) / (k + 1) ** 0.5
    return coefficients


_TANH = _hermite_coefficients(np.tanh, TANH_DEGREE)


def _tanh_covariance(correlation: Tensor) -> Tensor:
    """Return Mehler's series Σμₖ²ρᵏ by Horner's rule. It has only odd terms."""
    total, square = torch.zeros_like(correlation), correlation**2
    for coefficient in reversed(_TANH[1::2]):
        total = total * square + coefficient**2
    return total * correlation


ACTIVATIONS = {
    "relu": Activation(lambda z: z.relu() - (2 * math.pi) ** -0.5, 0.5, _relu_covariance),
    "tanh": Activation(torch.tanh, _TANH[1], _tanh_covariance),
    "sign": Activation(torch.sign, (2 / math.pi) ** 0.5, lambda rho: 2 / math.pi * rho.asin()),
    "identity": Activation(lambda z: z, 1.0, lambda rho: rho),
}


class RandomFeatures(Problem):
    """What `random_features` returns: a problem whose covariates are φ(x).

    Attributes:
        original: the problem whose covariates are x.
        missed_signal: a, the mean signal that no linear function of φ(x) reaches. It is part of
            this problem's noise, and the risk against the true function is this problem's plus a.
    """

    def __init__(self, original: Problem, weights: Tensor, activation: Activation) -> None:
        space = original.whitened()
        self.original, self._activation = original, activation
        whitened = space.whiten(weights.T).T
        deviations = whitened.norm(dim=1, keepdim=True)
        self._weights, self._whitened_weights = weights / deviations, whitened / deviations

        correlation = (self._whitened_weights @ self._whitened_weights.T).clamp(-1, 1)
        moments = activation.covariance(correlation.fill_diagonal_(1))
        covariance = Covariance(moments, "the covariance of the random features")
        eta, basis = covariance.resolved_eigenpairs(weights.device)
        # By Stein's lemma, E[φxᵀ] = μ₁WΣ. Regressing xᵀB⋆ on φ gives the new B⋆.
        cross = activation.slope * self._whitened_weights
        regression = (basis / eta) @ (basis.T @ cross)
        features = regression @ space.whiten(torch.tensor(original.features, device=eta.device))
        reached = (regression @ space.tasks * (cross @ space.tasks)).sum()
        self.missed_signal = max(float(space.tasks.square().sum() - reached), 0.0)
        noise_variance = original.noise_variance + self.missed_signal
        super().__init__(covariance, features, original.task_covariance, noise_variance)

    @property
    def weights(self) -> np.ndarray:
        """W (width×p), read-only."""
        return as_numpy(self._weights)

    def transform(self, X: Array) -> np.ndarray:
        """Return φ(x) (n×width) for each row x of X (n×p)."""
        rows, p = as_tensor(X, "X"), self._weights.shape[1]
        if rows.shape[1] != p:
            raise InputError(f"X must have p = {p} columns, but has {rows.shape[1]}")
        return self._activation.centred(rows @ self._weights.to(rows.device).T).cpu().numpy()

    def transform_whitened(self, rows: Tensor) -> Tensor:
        """Return φ(x) for the rows z of the original problem's whitened designs, where x = Rz."""
        return self._activation.centred(rows @ self._whitened_weights.to(rows.device).T)


def random_features(
    problem: Problem, width: int, activation: str = "relu", seed: int = 0
) -> RandomFeatures:
    """Return the problem of regression on `width` random features, which every solver accepts.

    It has Σ_φ = E[φφᵀ], the features Σ_φ⁺·μ₁WΣB⋆ and the noise σ² + a. The risk against the true
    function is its risk plus a, which is its `missed_signal`. With one seed, a larger width adds
    features and keeps the others.

    Args:
        activation: `relu`, `tanh`, `sign` or `identity`.
    """
    check_choice(activation, "activation", ACTIVATIONS)
    if problem.is_shifted:
        raise InputError("random features are not supported with a test_covariance")
    if isinstance(problem, RandomFeatures):
        raise InputError("random features of random features are not supported")
    shape = as_count(width, "width"), problem.p
    check_dense(shape[0], "this width of random features", torch.device("cpu"))
    check_memory(3 * math.prod(shape), "the random weights are too many", torch.device("cpu"))
    weights = stream(as_count(seed, "seed", least=0), "random features").standard_normal(shape)
    return RandomFeatures(problem, torch.from_numpy(weights), ACTIVATIONS[activation])
