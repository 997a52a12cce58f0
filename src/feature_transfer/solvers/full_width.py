"""The end-to-end predictor (EEP) at full width, in closed form."""

import torch
from torch import Tensor

from feature_transfer.model.linalg import MAX_GRAM_SPREAD, Eigenpairs, gram_eigh, identity
from feature_transfer.model.representation import from_diagonal, from_eigenpairs
from feature_transfer.model.risk import Risk, risk_from_parts
from feature_transfer.model.structure import PermutedDiagonal
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.theory.fixed_point import variance_factor


def solve(optimisation: Optimisation) -> SolverResult:
    """Return the global optimum. For the average risk, K ∝ P + σ²/(h − n)·Σ⁺.

    B̂ has h − 1 columns. For a large diagonal Σ it has those of P, and a diagonal holds the rest.
    """
    space, penalty = optimisation.space, optimisation.penalty
    diagonal, factor = _optimal_kernel(optimisation)
    if space.keeps_structure(factor.shape[1]):
        return SolverResult(from_diagonal(space, diagonal, factor, penalty))
    values, vectors = gram_eigh(factor, diagonal)
    representation = from_eigenpairs(values, space.basis @ vectors, penalty)
    # Where K's spread is wider, B̂ may differ from it by more than rounding, and is scored itself.
    if _has_the_simplest_form(optimisation) and values[0] < MAX_GRAM_SPREAD * values[-1]:
        return SolverResult(representation, risk=_average_risk(optimisation))
    return SolverResult(representation)


def top_of_kernel(optimisation: Optimisation, count: int) -> Eigenpairs:
    """Return the best K's top eigenpairs in Σ's eigenbasis, as a start for a search.

    For a large diagonal Σ they are approximate: the best within a subspace (Rayleigh and Ritz).
    """
    diagonal, factor = _optimal_kernel(optimisation)
    if optimisation.space.keeps_structure(max(count, factor.shape[1])):
        largest = diagonal.topk(count)
        axes = PermutedDiagonal.in_rows(largest.indices, largest.values, len(diagonal))
        spanning = [axes @ identity(count, factor), factor, diagonal[:, None] * factor]
        subspace = torch.linalg.qr(torch.cat(spanning, dim=1)).Q
        root = torch.cat([subspace.T * diagonal.sqrt(), subspace.T @ factor], dim=1)
        values, rotation = gram_eigh(root)
        return Eigenpairs(values[:count], subspace @ rotation[:, :count])
    values, vectors = gram_eigh(factor, diagonal)
    return Eigenpairs(values[:count], vectors[:, :count])


def _optimal_kernel(optimisation: Optimisation) -> tuple[Tensor, Tensor]:
    """Return d and E, with K = diag(d) + EEᵀ in Σ's eigenbasis. RᵀKR shares C's eigenvectors."""
    eta, t = optimisation.space.eta, optimisation.optimum.t
    objective, space = optimisation.objective, optimisation.space
    if _has_the_simplest_form(optimisation):
        delta = objective.on_factor / objective.on_bias / (space.rank - optimisation.n)
        scale = t[0] / (optimisation.strengths[:1].sum() + delta)
        return scale * delta / eta, space.tasks * (scale / eta).sqrt()[:, None]
    vectors = optimisation.signal.vectors
    excess = (t[: vectors.shape[1]] - t[-1]).clamp(min=0)
    return t[-1] / eta, vectors * excess.sqrt() / eta.sqrt()[:, None]


def _has_the_simplest_form(optimisation: Optimisation) -> bool:
    """Return whether the objective is the average risk with some noise, for which A ∝ C + δI."""
    objective = optimisation.objective
    return objective.is_risk and objective.on_factor > 0 and not optimisation.space.worst


def _average_risk(optimisation: Optimisation) -> Risk[float]:
    """Return the risk of A ∝ C + δI, from the eigenvalues that A and C have in their one basis."""
    x, c = 1 / (1 + optimisation.optimum.t), optimisation.strengths
    bias, factor = torch.stack([x[: len(c)] ** 2 @ c, variance_factor(x)]).tolist()
    noise = factor * optimisation.space.noise_variance
    return risk_from_parts(optimisation.n, [bias], [factor * bias], [noise])
