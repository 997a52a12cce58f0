"""One component of the mixture, given a new task's labels."""

from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.few_shot.candidates import Candidates
from feature_transfer.few_shot.features import Features, Rows
from feature_transfer.few_shot.mixture import LEAST_SCALE, Scales, over_scales
from feature_transfer.few_shot.parts import KERNELS

GRID_POINTS = 41
#: Equal labels have been rounded, and show only that the scale is below this many typical units.
SCALE_OF_EQUAL_LABELS = 0.1


@dataclass(frozen=True)
class Component:
    """What predictions need of one component at the labelled rows.

    With each row divided by its noise's root, the covariance of f + ε is U·diag(values)·Uᵀ + ρI.
    """

    fixed: Tensor
    scaled: Tensor
    noise: Tensor
    gaussian_weight: Tensor
    multipliers: Tensor
    variances: Tensor  #: of the features' coefficients, a priori
    gain: Tensor  #: the covariance of those coefficients with the labels along U
    inverses: Tensor  #: 1/(values + ρ), with a row for each multiplier ρ


class Decomposition:
    """One eigendecomposition, which serves all noise multipliers and all tasks on these rows."""

    def __init__(
        self, candidates: Candidates, c: int, features: Features, rows: Rows, weights: Tensor
    ) -> None:
        mixture, multipliers = candidates.mixture, candidates.multipliers
        self.mixture, self.c, self.means, self.weights = mixture, c, rows.means, weights
        variances, noise = features.variances(mixture.kernels[c]), rows.noise @ mixture.noise[c]
        self.whitening = (weights / noise).sqrt()[:, None]
        whitened = self.whitening * rows.features
        values, self.U = _left_eigenpairs((whitened * variances.sqrt())[:, variances > 0])
        self.component = Component(
            fixed=mixture.fixed[c],
            scaled=mixture.scaled[c],
            noise=mixture.noise[c],
            gaussian_weight=mixture.kernels[c, KERNELS.index("gaussian")],
            multipliers=multipliers,
            variances=variances,
            gain=variances[:, None] * (whitened.T @ self.U),
            inverses=1 / (values + multipliers[:, None]),
        )
        self.typical_noise = (weights @ noise.log() / weights.sum()).exp()
        self.log_det = weights @ noise.log() - self.component.inverses.log().sum(1)
        self.log_det += (weights.sum() - len(values)) * multipliers.log()

    def condition(self, labels: Tensor) -> "Conditioned":
        """Return the component given one task's labels."""
        component, mixture, c, count = self.component, self.mixture, self.c, self.weights.sum()
        shares = self.weights / count  # empty without labels
        residuals = labels - self.means @ component.fixed
        shift = shares @ residuals
        vectors = [torch.ones_like(labels), residuals - shift, self.means @ component.scaled]
        whitened = self.whitening * torch.stack(vectors, dim=1)
        inside = self.U.T @ whitened
        outside = whitened - self.U @ inside
        forms = inside.T @ (component.inverses[..., None] * inside)
        forms += outside.T @ outside / component.multipliers[:, None, None]
        v = mixture.offset_variance[c]
        if mixture.foreign[c]:
            v = v + 100 * shares @ residuals.square()
        all_equal = count > 1 and labels.max() == labels.min()
        least_scale = SCALE_OF_EQUAL_LABELS if all_equal else LEAST_SCALE
        width = mixture.scale_width[c]
        scales = over_scales(forms, self.log_det, count, shift, v, width, GRID_POINTS, least_scale)
        return Conditioned(
            component, scales, shift, inside, self._left_out(scales, inside, outside)
        )

    def _left_out(self, scales: Scales, inside: Tensor, outside: Tensor) -> Tensor:
        """Return each multiplier's sum of squared leave-one-out errors, at its likeliest s."""
        likeliest = scales.log_weight.argmax(1, keepdim=True)
        s, offset = scales.scale.gather(1, likeliest), scales.offset.gather(1, likeliest)
        multipliers = self.component.multipliers[:, None]
        unlearnt = multipliers * self.component.inverses  # the share along each column of U

        def residuals(coefficients: Tensor) -> Tensor:
            return (unlearnt * (coefficients @ inside.T)) @ self.U.T + coefficients @ outside.T

        of_labels = residuals(torch.cat([-offset, torch.ones_like(s), -s], dim=1))
        of_ones = residuals(s.new_tensor([[1, 0, 0]]))
        offset_share = scales.offset_variance.gather(1, likeliest) / (s**2 * multipliers)
        squares = self.U.square()
        slack = (1 - squares.sum(1)).clamp(min=0) + unlearnt @ squares.T - offset_share * of_ones**2
        copies = self.weights.clamp(min=1)  # of a weighted row, only one is left out
        slack = (copies - 1 + slack.clamp(min=1e-15)) / copies
        return (of_labels / slack).square().sum(1) * self.typical_noise


@dataclass(frozen=True)
class Conditioned:
    """One component given the labels, on its grid of noise multipliers × scales."""

    component: Component
    scales: Scales
    shift: Tensor
    inside: Tensor  #: Uᵀ times the whitened 1, r − shift and u
    left_out: Tensor  #: the sum of squared leave-one-out errors, for each multiplier

    def line(self, weights: Tensor) -> Tensor:
        """Return (F3) summed with weights on the grid, in the form that `on_line` takes."""
        component, scales = self.component, self.scales
        total, offset = weights.sum(1), (weights * scales.offset).sum(1)
        scale = (weights * scales.scale).sum(1)
        unexplained = torch.stack([-offset, total, -scale], dim=1) @ self.inside.T
        on_features = component.gain @ (component.inverses * unexplained).sum(0)
        on_means = total.sum() * component.fixed + scale.sum() * component.scaled
        return torch.cat([(total.sum() * self.shift + offset.sum())[None], on_means, on_features])

    def variance(self, rows: Rows, multipliers: Tensor, scales: Tensor) -> Tensor:
        """Return a new label's variance (rows × cells), for the grid's cells at these places."""
        component = self.component
        inverses, covariances = component.inverses[multipliers], rows.features @ component.gain
        prior = rows.features.square() @ component.variances
        prior += component.gaussian_weight * rows.unexplained
        signal = (prior[:, None] - covariances.square() @ inverses.T).clamp(min=0)
        noise = (rows.noise @ component.noise)[:, None] * component.multipliers[multipliers]
        on_offset = 1 - covariances @ (inverses * self.inside[:, 0]).T
        offset = on_offset.square() * self.scales.offset_variance[multipliers, scales]
        return self.scales.scale[multipliers, scales] ** 2 * (signal + noise) + offset


def on_line(rows: Rows, line: Tensor) -> Tensor:
    """Return the values of coefficients on 1, on the means and on the features."""
    constant, on_means, on_features = line.split([1, rows.means.shape[1], rows.features.shape[1]])
    return constant + rows.means @ on_means + rows.features @ on_features


def _left_eigenpairs(factor: Tensor) -> tuple[Tensor, Tensor]:
    """Return eigenpairs of FFᵀ that span its range, from the smaller of the two Gram matrices."""
    if len(factor) <= factor.shape[1] or not factor.shape[1]:
        values, vectors = torch.linalg.eigh(factor @ factor.T)
        return values.clamp(min=0), vectors
    values, vectors = torch.linalg.eigh(factor.T @ factor)
    kept = values > 1e-12 * values[-1]
    return values[kept], factor @ (vectors[:, kept] / values[kept].sqrt())
