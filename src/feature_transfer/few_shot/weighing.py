"""Choosing the mixture's weights by the marginal likelihood of left-out tasks.

That likelihood is the sum of the log losses of predicting each label from those before it, so it is
the few-shot objective itself.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from feature_transfer.few_shot.episodes import Episodes
from feature_transfer.few_shot.mixture import Mixture, over_scales
from feature_transfer.few_shot.parts import KERNELS, MEANS, NOISE_POWERS, NONLINEAR
from feature_transfer.model.linalg import identity
from feature_transfer.solvers.lbfgs import by_autograd, descend

#: Rounds of L-BFGS, their steps, and the gain in log likelihood below which a round is the last.
ROUNDS = 6
STEPS = 6
LEAST_GAIN = 2.0
#: A round magnifies rounding errors, which differ between builds of the libraries. Each round
#: therefore ends on a grid of this spacing, so that the next starts from the same point in all.
GRID = 2.0**-10
#: How far, a priori, the parameters move from their start, and a component's from its twin's.
FROM_START = 2.0
FROM_TWIN = 1.0
#: A mean's weight moves this much less than the logarithm of a kernel's.
MEAN_UNIT = 0.3
MAX_SCALE_WIDTH = 2.0
SIZES = {
    "fixed": len(MEANS),
    "scaled": len(MEANS),
    "kernels": len(KERNELS),
    "noise": len(NOISE_POWERS),
    "others": 3,  # for v, for the width of log s, and for the component's odds
}


@dataclass(frozen=True)
class Weighing:
    mixture: Mixture
    log_odds: Tensor  #: of each component
    log_likelihoods: Tensor  #: of each episode
    parameters: Tensor


def weigh(episodes: Episodes, tasks: int, linear: bool, start: Tensor | None = None) -> Weighing:
    """Return the best mixture for episodes that come from this many different tasks."""
    centre = _start(episodes)
    # A task's episodes overlap, so together they count for at most a few.
    worth = min(1.0, 2 * tasks / len(episodes.labels))
    moves = torch.zeros_like(centre) if start is None else start - centre
    precision = _prior_precision(centre)

    def loss(variables: Tensor, origin: Tensor, whitening: Tensor) -> Tensor:
        point = origin + whitening @ variables
        likelihood = _log_likelihoods(episodes, centre + point.view_as(centre), linear).sum()
        return point @ precision @ point / 2 - worth * likelihood

    for _ in range(ROUNDS):
        # The episodes' gradients show the curvature (Fisher's information), which is whitened.
        gradients = _gradients(episodes, centre + moves, linear)
        curvatures, axes = torch.linalg.eigh(precision + worth * gradients.T @ gradients)
        whitening = axes / curvatures.clamp(min=FROM_START**-2).sqrt()
        function = by_autograd(partial(loss, origin=moves.flatten(), whitening=whitening))
        descent = descend(function, torch.zeros_like(whitening[0]), STEPS, LEAST_GAIN / STEPS)
        moves = moves + (whitening @ descent.point).view_as(centre)
        moves = (moves / GRID).round() * GRID
        if descent.gain < LEAST_GAIN:
            break
    parameters = centre + moves
    mixture, log_odds = _mixture(parameters, linear)
    return Weighing(mixture, log_odds, _log_likelihoods(episodes, parameters, linear), parameters)


def _prior_precision(centre: Tensor) -> Tensor:
    """Return the precision of the Gaussian prior on the parameters, flattened."""
    components, size = centre.shape
    twins = torch.kron(identity(components // 2, centre), centre.new_tensor([[1, -1], [-1, 1]]))
    precision = identity(components, centre) / FROM_START**2 + twins / FROM_TWIN**2
    return torch.kron(precision, identity(size, centre))


def _gradients(episodes: Episodes, parameters: Tensor, linear: bool) -> Tensor:
    """Return the gradient of each episode's log likelihood, as a row."""
    with torch.enable_grad():
        copies = parameters.expand(len(episodes.labels), -1, -1).clone().requires_grad_()
        likelihood = _log_likelihoods(episodes, copies, linear).sum()
        gradients = torch.autograd.grad(likelihood, copies)[0].flatten(1)
        return gradients.nan_to_num().clamp(-1e3, 1e3)  # one freak task must not rule the step


def _start(episodes: Episodes) -> Tensor:
    """Return two components that keep the old tasks' units, and two that are free of them.

    Their variances are in proportion to what their means leave of a typical episode's labels.
    """
    keeping_units = {
        "covariance": 0.2,
        "mixed_model": 0.3,
        "after_trees": 0.3,
        "smooth_covariance": 0.1,
    }
    free_of_units = {"slopes": 0.3, "smooth": 0.3, "constant": 0.2}
    rows = []
    for keeps_units, noise in ((True, 0.3), (True, 0.6), (False, 0.2), (False, 0.6)):
        fixed = {"mixed_model": 1.0, "trees": 0.7} if keeps_units else {}
        scaled = {} if keeps_units else {"shared_slopes": 0.8}
        on_fixed, on_scaled = ([means.get(name, 0) for name in MEANS] for means in (fixed, scaled))
        means = episodes.means @ episodes.labels.new_tensor([on_fixed, on_scaled]).sum(0)
        level_variance, variance = _spreads(episodes.labels - means, episodes.present)
        kernels = keeping_units if keeps_units else free_of_units
        rows.append(
            [weight / MEAN_UNIT for weight in (*on_fixed, *on_scaled)]
            + [math.log(kernels.get(name, 0.04 * variance)) for name in KERNELS]
            + [math.log(variance * noise * share) for share in (0.6, 0.2, 0.2)]
            + [math.log(0.1 * level_variance if keeps_units else level_variance)]
            + [-2.5 if keeps_units else -1.0, 0]
        )
    return episodes.labels.new_tensor(rows)


def _spreads(residuals: Tensor, present: Tensor) -> tuple[float, float]:
    """Return the variance of the episodes' mean residuals, and the median variance about them."""
    counts = present.sum(1)
    levels = residuals.sum(1) / counts
    within = ((residuals - levels[:, None]) * present).square().sum(1) / (counts - 1)
    variance = float(within.median().clamp(1e-4, 2))
    return float(levels.square().mean()) + 0.01 * variance, variance


def _mixture(parameters: Tensor, linear: bool) -> tuple[Mixture, Tensor]:
    """Return the mixture that free parameters stand for, and its components' log odds."""
    fixed, scaled, kernels, noise, others = parameters.split(list(SIZES.values()), dim=-1)
    used_means, used_kernels = (
        parameters.new_tensor([not (linear and name in NONLINEAR) for name in names])
        for names in (MEANS, KERNELS)
    )
    mixture = Mixture(
        fixed=MEAN_UNIT * fixed * used_means,
        scaled=MEAN_UNIT * scaled * used_means,
        kernels=kernels.exp() * used_kernels,
        noise=noise.exp() + 1e-8,
        offset_variance=others[..., 0].exp(),
        scale_width=0.03 + MAX_SCALE_WIDTH * others[..., 1].sigmoid(),
        foreign=torch.zeros(parameters.shape[:-1], dtype=torch.bool),
    )
    return mixture, others[..., 2].log_softmax(-1)


def _log_likelihoods(episodes: Episodes, parameters: Tensor, linear: bool) -> Tensor:
    mixture, log_odds = _mixture(parameters, linear)
    present = episodes.present[:, None]
    noise = mixture.noise @ episodes.noise.mT * present + (1 - present)
    signal = (mixture.kernels @ episodes.kernels.flatten(2)).unflatten(
        2, episodes.kernels.shape[2:]
    )
    residuals = episodes.labels[:, None] - mixture.fixed @ episodes.means.mT
    count = present.sum(-1)
    shift = residuals.sum(-1).detach() / count
    vectors = [
        present.expand_as(residuals),
        residuals - shift[..., None] * present,
        mixture.scaled @ episodes.means.mT,
    ]
    forms, log_det = _Forms.apply(signal + noise.diag_embed(), torch.stack(vectors, dim=-1))
    v, width = mixture.offset_variance, mixture.scale_width
    scales = over_scales(forms, log_det, count, shift, v, width, points=13, least_scale=0.01)
    return (scales.log_weight.logsumexp(-1) + log_odds).logsumexp(-1)


class _Forms(torch.autograd.Function):
    """VᵀK⁻¹V and log det K, with their gradient from one inverse. Autograd's own is slower."""

    @staticmethod
    def forward(ctx: Any, kernel: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
        lower = torch.linalg.cholesky(kernel)
        unit = identity(kernel.shape[-1], kernel)
        root = torch.linalg.solve_triangular(lower, unit, upper=False)
        whitened = root @ vectors
        ctx.save_for_backward(root, whitened)
        return whitened.mT @ whitened, 2 * lower.diagonal(dim1=-2, dim2=-1).log().sum(-1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        root, whitened = ctx.saved_tensors
        by_forms, by_log_det = gradients
        solved = root.mT @ whitened
        by_kernel = by_log_det[..., None, None] * (root.mT @ root) - solved @ by_forms @ solved.mT
        return by_kernel, solved @ (by_forms + by_forms.mT)
