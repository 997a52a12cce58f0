"""The end-to-end predictor (EEP) at full width, in closed form."""

from torch import Tensor

from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.representation import from_excess
from feature_transfer.solvers.request import Answer, Request
from feature_transfer.solvers.water_filling import Optimum


def solve(request: Request, optimum: Optimum) -> Answer:
    """The global optimum, of width h − 1. For the average risk, K ∝ P + σ²/(h − n)·Σ⁺."""
    values, vectors = optimal_kernel(request, optimum)
    features = request.space.basis @ vectors[:, :-1]
    return Answer(from_excess(features, values[:-1] / values[-1] - 1, request.penalty))


def optimal_kernel(request: Request, optimum: Optimum) -> tuple[Tensor, Tensor]:
    """The eigenpairs of the best K in Σ's eigenbasis, where RᵀKR shares C's eigenvectors."""
    eta, t, vectors = request.space.eta, optimum.t, request.signal[1]
    excess = (t[: vectors.shape[1]] - t[-1]).clamp(min=0)
    return gram_eigh(vectors * excess.sqrt() / eta.sqrt()[:, None], t[-1] / eta)
