"""From upstream statistics to a prior: P by empirical Bayes, and its trust by leaving tasks out.

Features and each task's labels are standardised throughout.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import as_numpy
from feature_transfer.model.linalg import identity
from feature_transfer.transfer.kernels import MIXTURES, RIDGES, kernels
from feature_transfer.transfer.prior import Prior
from feature_transfer.transfer.statistics import SAMPLE, Statistics
from feature_transfer.transfer.summary import Summary
from feature_transfer.upstream.posterior import Posterior, Regressions

FOLDS = 4
MAX_STEPS = 30
#: The weight spread evenly over all candidates, so that a new task can differ from every old one.
DOUBT = 0.02
BATCH_ENTRIES = 2**21

#: Regressions, with the number of each task in the shape (designs, tasks).
Batch = tuple[Regressions, Tensor]


@dataclass(frozen=True)
class Estimate:
    task_prior: Tensor
    noise: Tensor  #: each task's σ²


def learn(summary: Summary, feature_names: Sequence[str]) -> Prior:
    designs = [design.statistics for design in summary.designs]
    covariance = sum(it.scatter() for it in designs) / sum(it.count - 1 for it in designs)
    assert isinstance(covariance, Tensor)
    scale = covariance.diagonal().clamp(min=0).sqrt()
    if not scale.any():
        raise InputError("every feature is constant within each task, so nothing can be learnt")
    on_features = torch.where(scale > 0, 1 / scale, 0)
    covariance = on_features[:, None] * covariance * on_features
    variances = [it.label_variances() for it in designs]
    count = len(summary.tasks)

    def batches(parts: list[Statistics]) -> list[Batch]:
        numbers = torch.arange(count).split([len(it) for it in variances])
        return _batched([
            (part.regressions(on_features, variance.rsqrt()), tasks[None])
            for part, variance, tasks in zip(parts, variances, numbers, strict=True)
            if part.count > 1
        ])  # fmt: skip

    everything = batches(designs)
    found = _estimate(everything, covariance, count)
    # Noise is often correlated between tasks, so a shared row may not both shape P and judge it.
    sizes = [min(SAMPLE, it.count // 3 if summary.shares_rows else it.count) for it in designs]
    pairs = list(zip(designs, sizes, strict=True))
    if summary.shares_rows:
        del everything
        everything = batches([it.without_sample(size) for it, size in pairs])
    samples = batches([it.sample(size) for it, size in pairs])
    mixtures, folds = RIDGES.new_tensor(MIXTURES), min(FOLDS, count)
    evidence = RIDGES.new_zeros(count, len(mixtures), len(RIDGES))
    for fold in range(folds):
        left_out = torch.arange(count) % folds == fold
        task_prior = _estimate(_chosen(everything, ~left_out), covariance, count).task_prior
        judges = _chosen(samples, left_out)
        for i, kernel in enumerate(kernels(task_prior, covariance, mixtures)):
            for data, tasks in judges:
                evidence[tasks, i] = Posterior.under(kernel, data).evidence(RIDGES)[0]

    variance, noise = torch.cat(variances), found.noise.clamp(1e-10, 1)
    return Prior(
        feature_names=tuple(feature_names),
        tasks=tuple(summary.tasks),
        skipped=tuple(summary.skipped),
        scale=as_numpy(scale),
        covariance=as_numpy(covariance),
        task_prior=as_numpy(found.task_prior),
        noise_shares=as_numpy(noise),
        label_variances=as_numpy(variance),
        mixtures=as_numpy(mixtures),
        ridges=as_numpy(RIDGES),
        weights=as_numpy(_mixture_weights(evidence)),
    )


def _estimate(batches: list[Batch], covariance: Tensor, count: int) -> Estimate:
    """Expectation maximisation from an isotropic start, whose first step is the noise-aware prior.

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
    return Estimate((kernel + kernel.T) / 2, noise)


def _mixture_weights(evidence: Tensor) -> Tensor:
    """How often a new task will need each kernel and ridge, from each left-out task's evidence."""
    likelihood = evidence.flatten(1).softmax(1)
    weights = torch.full_like(likelihood[0], 1 / likelihood.shape[1])
    doubt = max(DOUBT, 1 / (len(evidence) + 1))
    for _ in range(10):
        shares = weights * (likelihood.T @ (1 / (likelihood @ weights))) / len(evidence)
        weights = (1 - doubt) * shares + doubt / len(shares)
    return weights.view_as(evidence[0])


def _batched(single: list[Batch]) -> list[Batch]:
    """Designs of one task each and of similar size, stacked with rows of zeros as padding."""
    batches = [batch for batch in single if batch[1].numel() > 1]
    single = sorted((it for it in single if it[1].numel() == 1), key=lambda it: it[0].rows.shape[1])
    while single:
        run = [single.pop()]
        largest = run[0][0].rows
        while (
            single
            and len(run) * largest.numel() < BATCH_ENTRIES
            and 2 * single[-1][0].rows.numel() > largest.numel()
        ):
            run.append(single.pop())
        data, tasks = zip(*run, strict=True)
        stacked = Regressions(
            pad_sequence([it.rows[0] for it in data], batch_first=True),
            pad_sequence([it.labels[0] for it in data], batch_first=True),
            torch.cat([it.residual for it in data]),
            torch.cat([it.freedom for it in data]),
        )
        batches.append((stacked, torch.cat(tasks)))
    return batches


def _chosen(batches: list[Batch], wanted: Tensor) -> list[Batch]:
    """A batch has one design or one task for each, so the wanted tasks form a block."""
    chosen = []
    for data, tasks in batches:
        if wanted[tasks].any():
            d, t = wanted[tasks].any(1), wanted[tasks].any(0)
            part = Regressions(
                data.rows[d], data.labels[d][..., t], data.residual[d][:, t], data.freedom[d]
            )
            chosen.append((part, tasks[d][:, t]))
    return chosen
