"""The posterior of new tasks after their few labels: predictions, and their uncertainty."""

import math
from collections.abc import Callable
from functools import cached_property
from numbers import Real

import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.few_shot.candidates import without_old_tasks
from feature_transfer.few_shot.components import Conditioned, Decomposition, on_line
from feature_transfer.few_shot.features import Features, Rows
from feature_transfer.few_shot.geometry import Geometry, units_of
from feature_transfer.few_shot.parts import Parts
from feature_transfer.few_shot.prior import Prior

#: A new label's distribution is represented by this many equally likely Gaussians.
DRAWS = 64
MOST_STEPS = 60
ROWS_AT_A_TIME = 2048
#: A noise level is ruled out if a larger one's leave-one-out log likelihood is this much higher.
VETO = 2.0
#: Leave-one-out errors overlap, so their log likelihood overstates what they know by this factor.
OVERLAP = 3.0


def check_level(level: float) -> None:
    """Refuse the level of an interval unless it is a probability."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.9, not {level!r}")


class Posterior:
    """One task's posterior over components, noise multipliers and scales."""

    def __init__(self, conditioned: list[Conditioned], log_prior: Tensor, count: float) -> None:
        self.conditioned = conditioned
        on_grid = torch.stack([one.scales.log_weight for one in conditioned])
        log_posterior = on_grid.logsumexp(2) + log_prior
        by_likelihood = by_both = _softmax(log_posterior)
        if count > 2:
            errors = torch.stack([one.left_out for one in conditioned]).clamp(min=1e-300)
            by_both = _by_two_judges(log_posterior, log_prior, -(count - 1) / 2 * errors.log())
        # Both judges set the mean. The spread about it is the posterior's own.
        self.weights = by_likelihood[..., None] * on_grid.softmax(2)
        for_mean = by_both[..., None] * on_grid.softmax(2)
        lines = [one.line(own) for one, own in zip(conditioned, for_mean, strict=True)]
        self.line = torch.stack(lines).sum(0)

    def mean(self, rows: Rows) -> Tensor:
        """Return the posterior mean at each row."""
        return on_line(rows, self.line)

    def deviation(self, rows: Rows) -> Tensor:
        """Return the standard deviation of a new label at each row."""
        means, variances = self._gaussians(rows)
        return (variances.mean(1) + means.var(1, correction=0)).sqrt()

    def quantiles(self, rows: Rows, levels: Tensor) -> Tensor:
        """Return quantiles of a new label, as rows × levels."""
        means, variances = self._gaussians(rows)
        deviations = variances.sqrt().clamp(min=1e-150)
        return torch.stack([mixture_quantile(means, deviations, level) for level in levels], dim=1)

    def _gaussians(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """Return a new label's mean and variance under each draw, as rows × DRAWS."""
        lines, cells = self._draws
        variances = [conditioned.variance(rows, *on_grid) for conditioned, *on_grid in cells]
        return on_line(rows, lines), torch.cat(variances, dim=1)

    @cached_property
    def _draws(self) -> tuple[Tensor, list[tuple[Conditioned, Tensor, Tensor]]]:
        """The lines at evenly spaced quantiles of the posterior, and their cells by component."""
        quantiles = (torch.arange(DRAWS, dtype=torch.float64) + 0.5) / DRAWS
        # In the order of their scales, so that the draws span the posterior on s.
        order = torch.stack([one.scales.scale for one in self.conditioned]).flatten().argsort()
        drawn = order[torch.searchsorted(self.weights.flatten()[order].cumsum(0), quantiles)]
        components, multipliers, scales = torch.unravel_index(drawn, self.weights.shape)
        lines, cells = [], []
        for c in components.unique():
            conditioned, own = self.conditioned[c], components == c
            cells.append((conditioned, multipliers[own], scales[own]))
            for multiplier, scale in zip(multipliers[own], scales[own], strict=True):
                cell = torch.zeros_like(self.weights[c])
                cell[multiplier, scale] = 1
                lines.append(conditioned.line(cell))
        stacked = torch.stack(lines, dim=1)
        return stacked + (self.line[:, None] - stacked.mean(1, keepdim=True)), cells


def mixture_quantile(means: Tensor, deviations: Tensor, level: Tensor) -> Tensor:
    """Return a quantile of each row's mixture of equally likely Gaussians.

    It takes Newton's steps, and halves the bracket where a step would leave it or gain too little.
    """
    of_each_gaussian = means + deviations * torch.special.ndtri(level)
    low, high = of_each_gaussian.amin(1), of_each_gaussian.amax(1)
    guess, tolerance, last_step = of_each_gaussian.mean(1), 1e-9 * (high - low), high - low
    for _ in range(MOST_STEPS):
        z = (guess[:, None] - means) / deviations
        excess = torch.special.ndtr(z).mean(1) - level
        density = ((-z.square() / 2).exp() / deviations).mean(1) / math.sqrt(2 * math.pi)
        low, high = torch.where(excess < 0, guess, low), torch.where(excess < 0, high, guess)
        newton = guess - excess / density
        is_quick = (newton - guess).abs() <= (last_step / 2).maximum(tolerance)
        better = torch.where(
            (newton >= low) & (newton <= high) & is_quick, newton, (low + high) / 2
        )
        guess, last_step = better, (better - guess).abs()
        if (last_step <= tolerance.maximum(1e-15 * guess.abs())).all():
            break
    return guess


def _by_two_judges(log_posterior: Tensor, log_prior: Tensor, left_out: Tensor) -> Tensor:
    """Return weights on components × multipliers, half by likelihood and half by left-out error.

    The likelihood is the best judge where the noise is as modelled, but can take noise for signal
    where it is not. Leave-one-out error is robust, but erratic with few labels.
    """
    best_with_more_noise = left_out.flip(1).cummax(1).values.flip(1)
    vetoed = best_with_more_noise - left_out > VETO
    by_likelihood = _softmax(log_posterior.masked_fill(vetoed, -torch.inf))
    return (by_likelihood + _softmax(log_prior + left_out / OVERLAP)) / 2


def _softmax(log_weights: Tensor) -> Tensor:
    return log_weights.flatten().softmax(0).view_as(log_weights)


class NewTasks:
    """Tasks with labels on the same rows. Results are in the labels' units, as rows × tasks."""

    def __init__(
        self, prior: Prior | None, only_linear: bool, X: Tensor, Y: Tensor, weights: Tensor
    ) -> None:
        if prior is None:  # every feature is new, and the labels set their own units
            geometry, parts = Geometry.unknown(X.shape[1]), Parts.none(X.shape[1])
            candidates, self.linear = without_old_tasks(), True
            self.level, spread = units_of(Y, weights)
            self.unit = torch.where(spread > 0, spread, 1)
        else:
            geometry, parts = prior.geometry, prior.parts
            candidates = prior.linear if only_linear else prior.best
            self.linear = only_linear or not prior.nonlinear
            self.level, self.unit = Y.new_tensor([[prior.level], [prior.unit]]).expand(
                2, Y.shape[1]
            )
        self.features = Features(geometry, parts, X, weights, self.linear, capped=not only_linear)
        rows, labels = self.features(X), ((Y - self.level) / self.unit).T
        by_component = []
        for c in range(len(candidates.log_weights)):
            decomposition = Decomposition(candidates, c, self.features, rows, weights)
            by_component.append([decomposition.condition(own) for own in labels])
        count, by_task = float(weights.sum()), zip(*by_component, strict=True)
        log_prior = candidates.log_prior(count)
        self.posteriors = [Posterior(list(own), log_prior, count) for own in by_task]

    def mean(self, X: Tensor) -> Tensor:
        """Return the predictions."""
        return self.level + self.unit * self._at(X, Posterior.mean)

    def deviation(self, X: Tensor) -> Tensor:
        """Return the standard deviation of a new label."""
        return self.unit * self._at(X, Posterior.deviation)

    def mean_and_interval(self, X: Tensor, level: float) -> Tensor:
        """Return each prediction and the two ends of its interval, as rows × tasks × 3."""
        ends = X.new_tensor([(1 - level) / 2, (1 + level) / 2])

        def of_task(posterior: Posterior, rows: Rows) -> Tensor:
            return torch.cat([posterior.mean(rows)[:, None], posterior.quantiles(rows, ends)], 1)

        return self.level[:, None] + self.unit[:, None] * self._at(X, of_task)

    def line(self) -> tuple[Tensor, Tensor]:
        """Return the slopes (p × tasks) and the intercepts of a linear fit."""
        centre = self.features.typical_row
        slopes = torch.autograd.functional.jacobian(lambda row: self.mean(row[None])[0], centre).T
        return slopes, self.mean(centre[None])[0] - centre @ slopes

    def _at(self, X: Tensor, function: Callable[[Posterior, Rows], Tensor]) -> Tensor:
        blocks = []
        for rows in map(self.features, X.split(ROWS_AT_A_TIME)):
            blocks.append(torch.stack([function(own, rows) for own in self.posteriors], dim=1))
        return torch.cat(blocks)
