"""The end-to-end predictor (EEP) at full width, in closed form."""

from feature_transfer.model.linalg import Eigenpairs, gram_eigh
from feature_transfer.model.representation import from_excess
from feature_transfer.solvers.optimisation import Optimisation, SolverResult


def solve(optimisation: Optimisation) -> SolverResult:
    """Return the global optimum, of width h − 1. For the average risk, K ∝ P + σ²/(h − n)·Σ⁺."""
    values, vectors = optimal_kernel(optimisation)
    # The least eigenvalue is the kernel's floor, and needs no column of B̂.
    directions = optimisation.space.basis @ vectors[:, :-1]
    excess = values[:-1] / values[-1] - 1
    return SolverResult(from_excess(directions, excess, optimisation.penalty))


def optimal_kernel(optimisation: Optimisation) -> Eigenpairs:
    """Return the eigenpairs of the best K in Σ's eigenbasis. RᵀKR shares C's eigenvectors."""
    eta, t = optimisation.space.eta, optimisation.optimum.t
    vectors = optimisation.signal.vectors
    excess = (t[: vectors.shape[1]] - t[-1]).clamp(min=0)
    return gram_eigh(vectors * excess.sqrt() / eta.sqrt()[:, None], t[-1] / eta)
