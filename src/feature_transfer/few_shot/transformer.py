"""The learnt representation B̂, as a scikit-learn transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from torch import Tensor

from feature_transfer.data.arrays import features_of
from feature_transfer.errors import InputError
from feature_transfer.few_shot.geometry import reciprocal, root_of
from feature_transfer.few_shot.parts import KERNELS, LEARNT_KERNELS
from feature_transfer.few_shot.prior import Prior


class FeatureTransformer(TransformerMixin, BaseEstimator):
    """Maps rows to the k linear features that keep most of a new task's expected signal.

    With P = E[ββᵀ] = FFᵀ under the prior, B̂ = FV for the first k eigenvectors V of FᵀΣF. Within a
    task the new features are uncorrelated. Each one's variance is the share of a typical task's
    variance that it explains, so a ridge penalty on them, unscaled, follows the prior.

    Attributes:
        components_: B̂ᵀ, as k × features, in the features' own units.
        mean_: the old rows' mean, which is taken off first.
    """

    components_: np.ndarray
    mean_: np.ndarray

    def __init__(self, prior: Prior, k: int) -> None:
        self.prior = prior
        self.k = k

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Return the transformer. It has learnt from the old tasks, and takes nothing from X."""
        prior, k = self.prior, self.k
        geometry, estimate, p = prior.geometry, prior.estimate, len(prior.geometry.scale)
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= p:
            raise InputError(f"k must be a whole number from 1 to {p}, the features, not {k!r}")
        factor = root_of(_second_moment_of_slopes(prior))
        within_tasks = (estimate.scale * reciprocal(geometry.scale))[:, None] * factor
        _, vectors = torch.linalg.eigh(within_tasks.T @ estimate.covariance @ within_tasks)
        directions = (factor @ vectors.flip(1)[:, :k]).T
        # An eigenvector's sign is arbitrary, so its largest entry is made positive.
        directions *= directions.gather(1, directions.abs().argmax(1, keepdim=True)).sign()
        self.components_ = (directions * geometry.inverse_scale).numpy()
        self.mean_ = geometry.centre.numpy().copy()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the representation of a frame's or a matrix's rows, as rows × k."""
        if not hasattr(self, "components_"):  # a clone
            self.fit()
        return (features_of(X, self.prior.encoding) - self.mean_) @ self.components_.T

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the k features."""
        return np.array([f"transfer_{i}" for i in range(self.k)], dtype=object)


def _second_moment_of_slopes(prior: Prior) -> Tensor:
    """Return E[ββᵀ] for standardised features, under the learnt linear components at s = 1."""
    parts, candidates, p = prior.parts, prior.linear, len(prior.geometry.scale)
    mixture, learnt = candidates.mixture, slice(candidates.learnt)
    shares = candidates.log_weights[learnt].logsumexp(1).softmax(0)
    means = parts.means[1 : 1 + p] @ (mixture.fixed + mixture.scaled)[learnt].T
    weights = dict(zip(KERNELS, shares @ mixture.kernels[learnt], strict=True))
    of_factors = torch.stack([weights[name] for name in LEARNT_KERNELS])[parts.kernel_of_factor]
    factors = parts.factors[1 : 1 + p]
    alone = weights["isotropic"] / prior.geometry.varying + weights["relevance"] * parts.relevance
    return (means * shares) @ means.T + (factors * of_factors) @ factors.T + alone.diag()
