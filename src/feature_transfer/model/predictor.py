"""The downstream predictor of Definition 2.2."""

import numpy as np
import torch

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import Array, as_nonnegative, as_tensor
from feature_transfer.model.linalg import numerical_rank
from feature_transfer.model.representation import Representation


def fit_coefficients(
    representation: Representation, X: Array, y: Array, ridge: float = 0.0
) -> np.ndarray:
    """Return β̂ = KXᵀ(XKXᵀ + λ₀I)⁺y (Eq. 5), so that the prediction at x is xᵀβ̂.

    Args:
        X: the design, n×p.
        y: n labels, or n×T for T tasks. β̂ has p entries, or is p×T.
        ridge: λ₀. The paper's predictor is the limit λ₀ = 0.
    """
    design, labels = as_tensor(X, "X"), as_tensor(y, "y", (1, 2))
    ridge = as_nonnegative(ridge, "ridge")
    if len(labels) != len(design) or not len(design):
        raise InputError(f"X has {len(design)} rows and y has {len(labels)}; both need n ≥ 1")
    factor = representation.kernel_factor(design.shape[1], design.device)
    root = representation.floor**0.5
    # With K = ΦΦᵀ and Φ = [√floor·I, E], this is ridge regression on the features XΦ.
    lifted = torch.cat([root * design, design @ factor], dim=1)
    left, singular, right = torch.linalg.svd(lifted, full_matrices=False)
    rank = numerical_rank(singular, max(lifted.shape))
    gain = singular[:rank] / (singular[:rank] ** 2 + ridge)
    weights = (right[:rank].T * gain) @ (left[:, :rank].T @ labels.to(design.device))
    on_covariates, on_features = weights.split([design.shape[1], factor.shape[1]])
    return (root * on_covariates + factor @ on_features).cpu().numpy()
