"""The migration of a prior in format 1: a mixture of linear kernels, for labels in any units."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from feature_transfer.data.encoding import Encoding
from feature_transfer.few_shot.candidates import Candidates
from feature_transfer.few_shot.geometry import Geometry, root_of
from feature_transfer.few_shot.mixture import Mixture
from feature_transfer.few_shot.old_rows import OldRows
from feature_transfer.few_shot.paper_estimate import PaperEstimate
from feature_transfer.few_shot.parts import KERNELS, LEARNT_KERNELS, MEANS, NOISE_POWERS, Parts
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.trees import Trees
from feature_transfer.files import read_json

#: As in `loading.LAYOUT`.
LAYOUT = {
    "centre": "any features",
    "scale": "nonnegative features",
    "covariance": "any features features",
    "task_prior": "any features features",
    "noise_shares": "nonnegative tasks",
    "label_variances": "nonnegative tasks",
    "mixtures": "nonnegative components three",
    "ridges": "positive multipliers",
    "weights": "nonnegative components multipliers",
}
#: Format 1 knows neither the labels' level nor their scale, so the priors on both are all but flat.
FLAT_OFFSET, FLAT_SCALE = 1e8, 30.0


def migrated(arrays: Mapping[str, np.ndarray]) -> Prior:
    """Return the same kernels, ridges and weights as a prior of the present format."""
    old = {name: torch.from_numpy(arrays[name]) for name in LAYOUT}
    factor, p = root_of(old["task_prior"]), len(old["task_prior"])
    geometry = _geometry(old["centre"], old["scale"], old["covariance"])
    parts = Parts(
        trees=Trees.none(),
        means=factor.new_zeros(p + 2, len(MEANS)),
        factors=torch.nn.functional.pad(factor, (0, 0, 1, 1)),
        kernel_of_factor=torch.full((p,), LEARNT_KERNELS.index("slopes")),
        relevance=old["task_prior"].diagonal().clamp(min=0),
    )
    mixture = _mixture(old, geometry, read_json(arrays, "noise_exponent"))
    log_weights = old["weights"].clamp(min=1e-300).log()
    candidates = Candidates(mixture, old["ridges"], log_weights, learnt=len(log_weights))
    estimate = PaperEstimate(
        scale=old["scale"],
        covariance=old["covariance"],
        factor=factor,
        floor=0.0,
        shares=old["weights"].sum(1) @ old["mixtures"],
        noise_shares=old["noise_shares"],
        label_variances=old["label_variances"],
    )
    return Prior(
        encoding=Encoding.of_numbers(read_json(arrays, "feature_names"), old["centre"].tolist()),
        old_rows=OldRows.none(p),
        tasks=read_json(arrays, "tasks"),
        skipped=read_json(arrays, "skipped"),
        level=0.0,
        unit=float(old["label_variances"].median().sqrt()),
        geometry=geometry,
        parts=parts,
        fold_parts=(),
        nonlinear=False,
        best=candidates,
        linear=candidates,
        estimate=estimate,
    )


def _geometry(centre: Tensor, scale: Tensor, covariance: Tensor) -> Geometry:
    """Format 1 measures distances by (Σ + 0.001·I)⁻¹, and knows no range of the features."""
    values, vectors = torch.linalg.eigh(covariance)
    values = values.clamp(min=0)
    return Geometry(
        centre=centre,
        scale=scale,
        reach=torch.full_like(scale, 1e100),
        discount=vectors * (values / (values + 1e-3)).sqrt(),
        typical_distance=float((1e-3 * values / (values + 1e-3)).sum()),
        bandwidth=1.0,
        landmarks=scale.new_zeros(0, len(scale)),
    )


def _mixture(old: Mapping[str, Tensor], geometry: Geometry, noise_exponent: float) -> Mixture:
    """Each row of `mixtures` gives the shares of the signal from P, P's diagonal and I."""
    task_prior, covariance, count = old["task_prior"], old["covariance"], len(old["mixtures"])
    signals = {
        "slopes": (task_prior * covariance).sum(),
        "relevance": task_prior.diagonal() @ covariance.diagonal(),
        "isotropic": covariance.trace() / geometry.varying,
    }
    kernels = covariance.new_zeros(count, len(KERNELS))
    for (name, signal), shares in zip(signals.items(), old["mixtures"].T, strict=True):
        kernels[:, KERNELS.index(name)] = shares / signal.clamp(min=1e-300)
    if noise_exponent not in NOISE_POWERS:
        raise ValueError(f"noise_exponent is {noise_exponent}, and not one of {NOISE_POWERS}")
    noise = covariance.new_zeros(count, len(NOISE_POWERS))
    noise[:, NOISE_POWERS.index(noise_exponent)] = 1
    no_means = covariance.new_zeros(count, len(MEANS))
    return Mixture(
        fixed=no_means,
        scaled=no_means,
        kernels=kernels,
        noise=noise,
        offset_variance=covariance.new_full((count,), FLAT_OFFSET),
        scale_width=covariance.new_full((count,), FLAT_SCALE),
        foreign=torch.ones(count, dtype=torch.bool),
    )
