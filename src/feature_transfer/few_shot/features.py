"""A new task's rows, as the values of the prior's parts."""

from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.few_shot.geometry import Geometry, evenly, units_of
from feature_transfer.few_shot.parts import LEARNT_KERNELS, Parts, noise_forms

#: The Gaussian kernel is exact for this many labelled rows, and approximate for more.
OWN_LANDMARKS = 300
#: A feature is new if its labelled values lie this many old standard deviations from the old mean.
FAR = 1000


@dataclass(frozen=True)
class Rows:
    """Everything that the components need of some rows."""

    means: Tensor  #: rows × MEANS
    features: Tensor  #: rows × features, whose weighted products give a component's kernel
    noise: Tensor  #: rows × NOISE_POWERS
    unexplained: Tensor  #: what the features leave of the Gaussian kernel's variance


class Features:
    """Maps raw rows to `Rows`, for one set of labelled rows.

    A feature that was constant for the old tasks, or that now lies very far from their values, is
    *new*. No learnt part uses it, and it gets a slope of its own, in the labelled rows' units.
    """

    def __init__(
        self,
        geometry: Geometry,
        parts: Parts,
        labelled: Tensor,
        weights: Tensor,
        linear: bool,
        capped: bool,
    ) -> None:
        """If `capped`, a value far beyond its feature's range counts as if it were nearer."""
        self.geometry, self.parts, self.linear, self.capped = geometry, parts, linear, capped
        self.centre, scale = geometry.centre, torch.zeros_like(geometry.scale)
        self.known, self.reach = geometry.scale > 0, geometry.reach
        if len(labelled):
            self.centre, scale = units_of(labelled, weights)
            usual_size = geometry.standardised(labelled).abs().median(0).values
            self.known &= usual_size < FAR
            self.reach = self.reach.maximum(3 * usual_size)
        self.new = (~self.known & (scale > 0)).nonzero().flatten()
        self.new_scale = scale[self.new] * len(self.new) ** 0.5
        self.landmarks = self._standardised(evenly(labelled, 0 if linear else OWN_LANDMARKS))
        self.nystrom = geometry.nystrom_map(self.landmarks)

    @property
    def typical_row(self) -> Tensor:
        """A row that lies within the range of every feature."""
        return torch.where(self.known, self.geometry.centre, self.centre)

    def __call__(self, rows: Tensor) -> Rows:
        geometry, parts, z = self.geometry, self.parts, self._standardised(rows)
        basis = parts.basis(z, geometry, self.linear)
        gaussian = geometry.similarity(z, self.landmarks) @ self.nystrom
        new = (rows - self.centre)[:, self.new] / self.new_scale
        columns = [basis @ parts.factors, basis[:, :1], z[:, self.known], gaussian, new]
        unexplained = (1 - gaussian.square().sum(1)).clamp(min=0)
        return Rows(
            basis @ parts.means, torch.cat(columns, 1), noise_forms(z, geometry), unexplained
        )

    def variances(self, weights: Tensor) -> Tensor:
        """Return the prior variance of each feature's coefficient, for these kernels' weights."""
        learnt, (constant, isotropic, relevance, gaussian) = weights.split(len(LEARNT_KERNELS))
        slopes = isotropic / self.geometry.varying + relevance * self.parts.relevance
        return torch.cat(
            [
                learnt[self.parts.kernel_of_factor],
                constant[None],
                slopes[self.known],
                gaussian.expand(len(self.landmarks)),
                weights.new_full((len(self.new),), 0.5),
            ]
        )

    def _standardised(self, rows: Tensor) -> Tensor:
        z = self.geometry.standardised(rows) * self.known
        if not (self.capped and len(z)):
            return z
        # A lone wild value would swamp a prediction. A row that is large throughout is left alone.
        row_size = (z.abs() / self.reach).median(1, keepdim=True).values
        limit = self.reach * (1.5 + 4 * row_size.detach())
        return z.clamp(-limit, limit)
