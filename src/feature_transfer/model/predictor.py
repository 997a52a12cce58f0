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
    root = representation.kernel_diagonal(design.device).sqrt()
    # With K = ΦΦᵀ and Φ = [diag(√d), E], this is ridge regression on the features XΦ.
    lifted = torch.cat([root * design, design @ factor], dim=1)
    left, singular, right = torch.linalg.svd(lifted, full_matrices=False)
    rank = numerical_rank(singular, max(lifted.shape))
    gain = singular[:rank] / (singular[:rank] ** 2 + ridge)
    columns = labels.reshape(len(labels), -1).to(design.device)
    weights = (right[:rank].T * gain) @ (left[:, :rank].T @ columns)
    on_covariates, on_features = weights.split([design.shape[1], factor.shape[1]])
    coefficients = root[:, None] * on_covariates + factor @ on_features
    return coefficients.reshape(len(root), *labels.shape[1:]).cpu().numpy()
