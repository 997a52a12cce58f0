"""Algorithm 1 as published: Adam on (B̂, λ), through two eigendecompositions and the fixed point."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.draws import stream
from feature_transfer.model.inputs import as_numpy
from feature_transfer.model.representation import Representation, kernel_excess
from feature_transfer.solvers.request import Answer, Request
from feature_transfer.solvers.water_filling import Optimum
from feature_transfer.theory.asymptotics import variance_factor
from feature_transfer.theory.fixed_point import differentiable_fixed_point

LEARNING_RATE = 1e-4
EPISODE = 50  #: steps
PATIENCE = 7  #: episodes in a row without an improvement of MIN_IMPROVEMENT
MIN_IMPROVEMENT = 1e-3
#: The published rule never stops an objective that falls steadily towards 0.
MAX_EPISODES = 4000


@torch.enable_grad()
def solve(request: Request, optimum: Optimum) -> Answer:
    """For OFP, B̂ stays at B⋆. λ enters by its absolute value, as it can start negative."""
    features, lam = initial_point(request)
    learnt = [lam] if request.predictor == "ofp" else [features, lam]
    optimiser = torch.optim.Adam([leaf.requires_grad_() for leaf in learnt], lr=LEARNING_RATE)
    objective = Loss(request, frozen=features if request.predictor == "ofp" else None)
    trace: list[float] = []
    best, idle = np.inf, 0
    while idle < PATIENCE and len(trace) < MAX_EPISODES * EPISODE:
        episode = []
        for _ in range(EPISODE):
            optimiser.zero_grad()
            value = objective(features, lam)
            value.backward()
            optimiser.step()
            episode.append(value.detach())
        trace += torch.stack(episode).tolist()
        best, idle = (
            (trace[-1], 0) if trace[-1] < best * (1 - MIN_IMPROVEMENT) else (best, idle + 1)
        )
    weight, lam_alpha, lam_beta = lam.abs().tolist()
    found = Representation(as_numpy(features), weight, lam_alpha, lam_beta, request.penalty)
    stalled = f"no improvement of {MIN_IMPROVEMENT:.1%} in {PATIENCE} episodes"
    status = stalled if idle == PATIENCE else "iteration limit"
    return Answer(found, idle == PATIENCE, status, np.array(trace))


def initial_point(request: Request) -> tuple[Tensor, Tensor]:
    """B̂ and (λ, λ_α, λ_β), uniform on ±ℓ^-½ as in torch.nn.Linear, with ℓ = k and ℓ = 3."""
    generator, p = stream(request.seed, "adam"), len(request.space.basis)
    lam = generator.uniform(-1, 1, 3) / 3**0.5
    k = min(request.width or p, p)
    features = request.problem.features
    if request.predictor != "ofp":
        features = generator.uniform(-1, 1, (p, k)) / k**0.5
    return request.space.eta.new_tensor(features), request.space.eta.new_tensor(lam)


class Loss:
    """The forward pass: Eq. 15 or Eq. 55, as a differentiable function of B̂ and λ."""

    def __init__(self, request: Request, frozen: Tensor | None = None) -> None:
        self.request = request
        self.root = request.space.basis * request.space.eta.sqrt()
        self.frozen = None
        self.b: Tensor | None = None  #: the last fixed point, from which the next solve starts
        if frozen is not None:  # B⋆ is decomposed once
            squares, vectors = torch.linalg.eigh(frozen @ frozen.T)
            self.frozen = squares.clamp(min=0), self.root.T @ vectors

    def __call__(self, features: Tensor, lam: Tensor) -> Tensor:
        space, (weight, lam_alpha, lam_beta) = self.request.space, lam.abs()

        def kernel_eigenvalue(squares: Tensor) -> Tensor:
            excess = kernel_excess(squares, weight, lam_alpha, lam_beta, self.request.penalty)
            return 1 / (weight + lam_beta) + excess

        if self.frozen is None:
            gram = features @ features.T
            squares, vectors = torch.linalg.eigh(gram)
            kernel = matrix_function(gram, squares, vectors, kernel_eigenvalue)
            whitened = self.root.T @ kernel @ self.root
        else:
            whitened = (self.frozen[1] * kernel_eigenvalue(self.frozen[0])) @ self.frozen[1].T
        t, vectors = torch.linalg.eigh(whitened)
        b = differentiable_fixed_point(t, self.request.n, self.b)
        self.b = b.detach()
        unlearnt = matrix_function(whitened, t, vectors, lambda t: 1 / (1 + b * t)) @ space.tasks
        if space.worst:
            bias = torch.linalg.eigvalsh(unlearnt.T @ unlearnt)[-1]
        else:
            bias = (unlearnt**2).sum()
        return self.request.objective(bias, variance_factor(1 / (1 + b * t)))


def matrix_function(
    matrix: Tensor, values: Tensor, vectors: Tensor, function: Callable[[Tensor], Tensor]
) -> Tensor:
    """V·f(Λ)·Vᵀ, with a gradient that stays right where eigenvalues repeat.

    Autograd's own rule for eigenvectors divides by the gaps between eigenvalues. The
    Daleckii-Krein rule needs only divided differences of f, which tend to f′ as a gap closes.
    """
    values = values.detach()
    with torch.enable_grad():
        probe = values.clone().requires_grad_()
        slopes = torch.autograd.grad(function(probe).sum(), probe)[0]
    return _MatrixFunction.apply(matrix, function(values), values, vectors.detach(), slopes)


class _MatrixFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, matrix: Tensor, images: Tensor, values: Tensor, vectors: Tensor, slopes: Tensor
    ) -> Tensor:
        ctx.save_for_backward(images, values, vectors, slopes)
        return (vectors * images) @ vectors.T

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        images, values, vectors, slopes = ctx.saved_tensors
        inner = vectors.T @ gradients[0] @ vectors
        gaps, rises = values[:, None] - values, images[:, None] - images
        apart = rises.abs() > 1e-6 * images.abs()
        ratios = torch.where(apart, rises / gaps, (slopes[:, None] + slopes) / 2)
        return vectors @ (ratios * inner) @ vectors.T, inner.diagonal(), None, None, None
