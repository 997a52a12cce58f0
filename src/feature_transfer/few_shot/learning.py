"""From upstream statistics to a prior: P by empirical Bayes, and its trust by leaving tasks out.

Features and each task's labels are standardised throughout.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.few_shot.batches import Batch, batched, chosen_tasks
from feature_transfer.few_shot.kernels import ISOTROPIC, MIXTURES, RIDGES, kernels
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.statistics import SAMPLE
from feature_transfer.few_shot.summary import Summary
from feature_transfer.few_shot.task_prior import estimate
from feature_transfer.few_shot.weighting import EXPONENTS, Weighted, distances, whitener
from feature_transfer.model.inputs import as_numpy
from feature_transfer.model.linalg import identity
from feature_transfer.upstream.posterior import Posterior

FOLDS = 4
#: A new task can differ from every old one. This much weight is kept for it to be unrelated to
#: them, and as much again is spread over all candidates.
DOUBT = 0.02
#: Uneven noise must raise the log likelihood by this much to be believed.
UNEVEN_NOISE = 2.0


def learn(summary: Summary, feature_names: Sequence[str]) -> Prior:
    tasks = _Standardised(summary)
    # Noise is often correlated between tasks, so a shared row may not both shape P and judge it.
    counts, shared = [it.statistics.count for it in summary.designs], summary.shares_rows
    sizes = [min(SAMPLE, count // 3 if shared else count) for count in counts]
    plenty = shared and min(counts) >= 20 * SAMPLE  # the final P then does without them too
    regressions = tasks.regressions(sizes if plenty else [0] * len(sizes))
    task_prior, noise = estimate(regressions, tasks.covariance, tasks.count)
    if shared and not plenty:
        regressions = tasks.regressions(sizes)
    exponent, samples = tasks.weighted_samples(sizes)
    mixtures, folds = RIDGES.new_tensor(MIXTURES), min(FOLDS, tasks.count)
    evidence = RIDGES.new_zeros(tasks.count, len(mixtures), len(RIDGES))
    for fold in range(folds):
        left_out = torch.arange(tasks.count) % folds == fold
        others, _ = estimate(chosen_tasks(regressions, ~left_out), tasks.covariance, tasks.count)
        judges = chosen_tasks(samples, left_out)
        for i, kernel in enumerate(kernels(others, tasks.covariance, mixtures)):
            for data, numbers in judges:
                evidence[numbers, i] = Posterior.under(kernel, data).evidence(RIDGES)[0]
    return Prior(
        feature_names=list(feature_names),
        tasks=summary.tasks,
        skipped=summary.skipped,
        centre=as_numpy(tasks.centre),
        scale=as_numpy(tasks.scale),
        covariance=as_numpy(tasks.covariance),
        task_prior=as_numpy(task_prior),
        noise_shares=as_numpy(noise.clamp(1e-10, 1)),
        label_variances=as_numpy(torch.cat(tasks.variances)),
        noise_exponent=exponent,
        mixtures=as_numpy(mixtures),
        ridges=as_numpy(RIDGES),
        weights=as_numpy(_mixture_weights(evidence)),
    )


class _Standardised:
    """Σ is pooled within designs, since each task has an intercept of its own."""

    def __init__(self, summary: Summary) -> None:
        self.designs, self.count = summary.designs, len(summary.tasks)
        rows, sums, scatter = 0, RIDGES.new_zeros(()), RIDGES.new_zeros(())
        for design in self.designs:
            part = design.statistics
            rows, scatter = rows + part.count, scatter + part.scatter()
            sums = sums + part.sums() + part.count * design.origin
        self.centre, covariance = sums / rows, scatter / (rows - len(self.designs))
        self.scale = covariance.diagonal().clamp(min=0).sqrt()
        if not self.scale.any():
            raise InputError("every feature is constant within each task, so nothing can be learnt")
        self.factors = torch.where(self.scale > 0, 1 / self.scale, 0)
        self.covariance = self.factors[:, None] * covariance * self.factors
        self.variances = [it.statistics.label_variances() for it in self.designs]
        self.numbers = torch.arange(self.count)[None].split(list(map(len, self.variances)), dim=1)

    def regressions(self, withheld: list[int]) -> list[Batch]:
        """Of each design, less that many rows of its sample."""
        single = []
        for i, design in enumerate(self.designs):
            kept = design.statistics.without_sample(withheld[i])
            data = kept.regressions(self.factors, self.variances[i].rsqrt())
            single.append((data, self.numbers[i]))
        return batched(single)

    def weighted_samples(self, sizes: list[int]) -> tuple[float, list[Batch]]:
        """The exponent γ with the most evidence, and the samples weighted by it."""
        lower, samples = whitener(self.covariance), []
        for design, size, variance, tasks in zip(
            self.designs, sizes, self.variances, self.numbers, strict=True
        ):
            if size > 1:
                rows = (
                    design.statistics.rows[:size, :-1] + design.origin - self.centre
                ) * self.factors
                labels = design.statistics.labels[:size] / variance.sqrt()
                samples.append((rows, labels, distances(rows, lower), tasks))
        kernel, found = identity(len(lower), lower) / self.covariance.trace(), []
        for exponent in EXPONENTS:
            fits = [(Weighted.of(x, y, far**exponent), tasks) for x, y, far, tasks in samples]
            batches = batched([(fit.data, tasks) for fit, tasks in fits])
            score = sum(float(fit.log_jacobian) * tasks.numel() for fit, tasks in fits)
            for data, _ in batches:
                score += float(Posterior.under(kernel, data).evidence(RIDGES)[0].logsumexp(2).sum())
            found.append((score - UNEVEN_NOISE * bool(exponent), exponent, batches))
        return max(found, key=lambda it: it[0])[1:]


def _mixture_weights(evidence: Tensor) -> Tensor:
    """How often a new task will need each kernel and ridge, from each left-out task's evidence."""
    likelihood = evidence.flatten(1).softmax(1)
    weights = even = torch.full_like(evidence[0], 1 / likelihood.shape[1])
    doubt = max(DOUBT, 1 / (len(evidence) + 2))
    for _ in range(10):
        pull = (likelihood.T @ (1 / (likelihood @ weights.flatten()))).view_as(even)
        shares, unrelated = weights * pull / len(evidence), torch.zeros_like(even)
        unrelated[MIXTURES.index(ISOTROPIC)] = shares.sum(0)
        weights = (1 - 2 * doubt) * shares + doubt * (even + unrelated)
    return weights
