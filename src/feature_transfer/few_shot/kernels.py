"""The candidate kernels and ridges among which left-out tasks choose."""

from collections.abc import Iterator

import torch
from torch import Tensor

ISOTROPIC = (0.0, 0.0, 1.0)
#: Each row gives the shares of the signal that follow P̂, P̂'s diagonal, and the identity.
MIXTURES = (
    (0.999, 0.0005, 0.0005),
    (0.98, 0.01, 0.01),
    (0.85, 0.075, 0.075),
    (0.5, 0.25, 0.25),
    (0.0, 0.9, 0.1),
    ISOTROPIC,
)
#: λ₀, which is the ratio of noise to signal, as each kernel has tr KΣ = 1.
RIDGES = torch.logspace(-8, 3, 34, dtype=torch.float64)


def kernels(task_prior: Tensor, covariance: Tensor, mixtures: Tensor) -> Iterator[Tensor]:
    diagonal, variances = task_prior.diagonal(), covariance.diagonal()
    signals = torch.stack([(task_prior * covariance).sum(), diagonal @ variances, variances.sum()])
    for full, own, even in (mixtures / signals.clamp(min=1e-300)).tolist():
        kernel = full * task_prior
        kernel.diagonal().add_(own * diagonal + even)
        yield kernel
