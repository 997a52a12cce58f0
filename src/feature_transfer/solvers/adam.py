"""Algorithm 1 as published: Adam on (B̂, λ), through two eigendecompositions and the fixed point."""

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.draws import stream
from feature_transfer.model.inputs import as_numpy
from feature_transfer.model.limits import check_dense
from feature_transfer.model.linalg import Eigenpairs
from feature_transfer.model.representation import Representation, kernel_excess
from feature_transfer.solvers.matrix_function import matrix_function
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.theory.fixed_point import differentiable_fixed_point, variance_factor

LEARNING_RATE = 1e-4
EPISODE = 50  #: steps
PATIENCE = 7  #: episodes in a row without an improvement of MIN_IMPROVEMENT
MIN_IMPROVEMENT = 1e-3
#: The published rule never stops an objective that falls steadily towards 0.
MAX_EPISODES = 4000


@torch.enable_grad()
def solve(optimisation: Optimisation, learn_features: bool) -> SolverResult:
    """Return where Adam stops, with the objective at each step. For OFP, B̂ stays at B⋆.

    λ enters by its absolute value, as it can start negative.
    """
    check_dense(optimisation.problem.p, "Algorithm 1 (solver adam)", optimisation.space.eta.device)
    features, lambdas = initial_point(optimisation, learn_features)
    learnt = [features, lambdas] if learn_features else [lambdas]
    optimizer = torch.optim.Adam([leaf.requires_grad_() for leaf in learnt], lr=LEARNING_RATE)
    loss = Loss(optimisation, fixed_features=None if learn_features else features)
    trace: list[float] = []
    best, idle_episodes = np.inf, 0
    while idle_episodes < PATIENCE and len(trace) < MAX_EPISODES * EPISODE:
        episode = []
        for _ in range(EPISODE):
            optimizer.zero_grad()
            value = loss(features, lambdas)
            value.backward()
            optimizer.step()
            episode.append(value.detach())
        trace += torch.stack(episode).tolist()
        if trace[-1] < best * (1 - MIN_IMPROVEMENT):
            best, idle_episodes = trace[-1], 0
        else:
            idle_episodes += 1

    lam, lam_alpha, lam_beta = lambdas.abs().tolist()
    penalty = optimisation.penalty
    representation = Representation(as_numpy(features), lam, lam_alpha, lam_beta, penalty)
    converged = idle_episodes == PATIENCE
    stopping_rule = f"no improvement of {MIN_IMPROVEMENT:.1%} in {PATIENCE} episodes"
    status = stopping_rule if converged else "iteration limit"
    return SolverResult(representation, converged, status, np.array(trace))


def initial_point(optimisation: Optimisation, learn_features: bool) -> tuple[Tensor, Tensor]:
    """Return B̂ and (λ, λ_α, λ_β), uniform on ±ℓ^-½ as in torch.nn.Linear, with ℓ = k and ℓ = 3."""
    generator = stream(optimisation.seed, "adam")
    lambdas = generator.uniform(-1, 1, 3) / 3**0.5
    features = optimisation.problem.features
    if learn_features:
        p = len(features)
        k = min(optimisation.width or p, p)
        features = generator.uniform(-1, 1, (p, k)) / k**0.5
    return optimisation.space.eta.new_tensor(features), optimisation.space.eta.new_tensor(lambdas)


class Loss:
    """The forward pass: Eq. 15 or Eq. 55, as a differentiable function of B̂ and λ."""

    def __init__(self, optimisation: Optimisation, fixed_features: Tensor | None = None) -> None:
        self.optimisation = optimisation
        self.root = optimisation.space.basis * optimisation.space.eta.sqrt()
        self.b: Tensor | None = None  #: the last fixed point, from which the next solve starts
        self.fixed: Eigenpairs | None = None  #: B̂B̂ᵀ's eigenvalues and whitened eigenvectors
        if fixed_features is not None:
            squares, vectors = torch.linalg.eigh(fixed_features @ fixed_features.T)
            self.fixed = Eigenpairs(squares.clamp(min=0), self.root.T @ vectors)

    def __call__(self, features: Tensor, lambdas: Tensor) -> Tensor:
        space = self.optimisation.space
        kernel = self._whitened_kernel(features, lambdas)
        t, vectors = torch.linalg.eigh(kernel)
        b = differentiable_fixed_point(t, self.optimisation.n, self.b)
        self.b = b.detach()
        unlearnt = matrix_function(kernel, t, vectors, lambda t: 1 / (1 + b * t)) @ space.tasks
        if space.worst:
            bias = torch.linalg.eigvalsh(unlearnt.T @ unlearnt)[-1]
        else:
            bias = (unlearnt**2).sum()
        return self.optimisation.objective(bias, variance_factor(1 / (1 + b * t)))

    def _whitened_kernel(self, features: Tensor, lambdas: Tensor) -> Tensor:
        lam, lam_alpha, lam_beta = lambdas.abs()

        def kernel_eigenvalues(squares: Tensor) -> Tensor:
            excess = kernel_excess(squares, lam, lam_alpha, lam_beta, self.optimisation.penalty)
            return 1 / (lam + lam_beta) + excess

        if self.fixed is not None:
            squares, vectors = self.fixed
            return (vectors * kernel_eigenvalues(squares)) @ vectors.T
        gram = features @ features.T
        squares, vectors = torch.linalg.eigh(gram)
        return self.root.T @ matrix_function(gram, squares, vectors, kernel_eigenvalues) @ self.root
