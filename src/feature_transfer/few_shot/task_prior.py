"""The task prior P by expectation maximisation. The first step is the noise-aware prior."""

import math

import torch
from torch import Tensor

from feature_transfer.few_shot.batches import Batch
from feature_transfer.few_shot.kernels import RIDGES
from feature_transfer.model.linalg import identity
from feature_transfer.upstream.posterior import Posterior

MAX_STEPS = 30


def estimate(batches: list[Batch], covariance: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """P with tr PΣ = 1, and the σ² of each of `count` tasks.

    It converges slowly where the data leave much of each task unknown, and takes more steps there.
    """
    level = 1 / float(covariance.trace())
    kernel, noise = level * identity(len(covariance), covariance), covariance.new_ones(count)
    on_ridges, steps, step = torch.ones_like(RIDGES), 1, 0
    while step < steps:
        known, doubt, chosen = torch.zeros_like(kernel), torch.zeros_like(kernel), 0 * on_ridges
        for data, tasks in batches:
            posterior = Posterior.under(kernel, data) if step else Posterior.isotropic(level, data)
            score, scale = posterior.evidence(RIDGES)
            weights = (score + on_ridges.log()).softmax(-1)
            means = posterior.mean(RIDGES, weights).mT.flatten(0, 1)
            known.addmm_(means.T, means)
            doubt += (weights * scale).sum() * kernel - posterior.explained(RIDGES, weights * scale)
            noise[tasks] = (weights * scale) @ RIDGES
            chosen += weights.sum((0, 1))
        signal = float(((known + doubt) * covariance).sum())
        if not signal > 0:
            break
        if step == 0:
            unknown = float((doubt * covariance).sum()) / signal
            steps = min(MAX_STEPS, math.ceil(40 * unknown))
        kernel, on_ridges, step = (known + doubt) / signal, chosen + 0.1, step + 1
    return (kernel + kernel.T) / 2, noise
