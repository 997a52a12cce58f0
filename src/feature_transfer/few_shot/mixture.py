"""A mixture of Gaussian processes over a new task, and the likelihood of its labels.

In component c, with a scale s and a multiplier ρ of the noise, the labels are

    y = offset + Σⱼ(fixedⱼ + s·scaledⱼ)·meanⱼ(x) + s·f(x) + s·ε,

where offset ~ N(0, v), f ~ GP(0, Σⱼ kernelsⱼ·Kⱼ), ε ~ N(0, ρ·noise(x)) and log s is Student's t.
Equations (F1) to (F3) are those of "The few-shot model" in docs/derivations.md.
"""

import math
from dataclasses import dataclass, fields

import torch
from torch import Tensor

#: The degrees of freedom of the Student priors on log s and on log ρ.
FREEDOM = 4
#: s lies between this and its inverse.
LEAST_SCALE = 1e-30


@dataclass(frozen=True)
class Mixture:
    """The first axis of each field runs over the components."""

    fixed: Tensor  #: the weights of the MEANS that keep the old tasks' units
    scaled: Tensor  #: the weights of the MEANS that grow with s
    kernels: Tensor  #: the weights of the KERNELS
    noise: Tensor  #: the weights of the NOISE_POWERS
    offset_variance: Tensor  #: v
    scale_width: Tensor  #: of the prior on log s
    #: Whether the component stands for labels in other units, so that v grows to reach them.
    foreign: Tensor

    def joined(self, other: "Mixture") -> "Mixture":
        """Return the components of both mixtures."""
        names = [field.name for field in fields(self)]
        return Mixture(*(torch.cat([getattr(self, name), getattr(other, name)]) for name in names))


@dataclass(frozen=True)
class Scales:
    """The posterior on a grid of s, along the last axis of each field."""

    scale: Tensor  #: s
    log_weight: Tensor  #: the joint log density of the labels and this cell of the grid
    offset: Tensor  #: the posterior mean of the offset, less the shift
    offset_variance: Tensor  #: its posterior variance


def over_scales(
    forms: Tensor,
    log_det: Tensor,
    count: Tensor,
    shift: Tensor,
    offset_variance: Tensor,
    scale_width: Tensor,
    points: int,
    least_scale: float,
) -> Scales:
    """Integrate the offset out, and evaluate the likelihood on a grid of s.

    Args:
        forms: the 3×3 products aᵀK⁻¹b among 1, r − shift and u. K is the covariance of f + ε, r is
            the labels less the fixed means, and u is the scaled means.
        log_det: of K. It and the other tensors broadcast against the leading axes of `forms`.
        count: the number of labels.
        points: the grid has this many where the prior lies, and as many where the likelihood does.
    """
    ones = forms[..., 0, 0, None].clamp(min=1e-100)
    mean_r, mean_u = forms[..., 0, 1, None] / ones, forms[..., 0, 2, None] / ones
    # (F1): the products of r and u about their weighted means.
    rr = (forms[..., 1, 1, None] - ones * mean_r * mean_r).clamp(min=0)
    ru = forms[..., 1, 2, None] - ones * mean_r * mean_u
    uu = forms[..., 2, 2, None] - ones * mean_u * mean_u
    count, width, v = count[..., None], scale_width[..., None], offset_variance[..., None]

    with torch.no_grad():
        contrasts = (count - 1).clamp(min=1)
        likeliest = 2 * rr / (ru + (ru**2 + 4 * contrasts * rr).sqrt()).clamp(min=1e-100)
        centre = torch.where(count > 1, likeliest.clamp(min=least_scale).log(), 0)
        log_s, cell = _grid(centre, (2 * contrasts).rsqrt(), width, points)
        # Without any label the prior's tails would rule the mean of s, so they are cut.
        in_tail = (count == 0) & (log_s.abs() > (2 * width).clamp(max=2))
        possible = (log_s >= math.log(least_scale)) & (log_s < -math.log(LEAST_SCALE)) & ~in_tail
        log_cell = torch.where(possible, cell.log(), -1e30)
        log_s = torch.where(possible, log_s, 0)
    s = log_s.exp()

    # (F2): the contrasts, and the weighted mean, which the offset explains.
    level, level_noise = shift[..., None] + mean_r - s * mean_u, s**2 / ones
    misfit = (rr / s**2 - 2 * ru / s + uu).clamp(min=0) + level**2 / (v + level_noise)
    volume = log_det[..., None] + 2 * count * log_s + (v / level_noise).log1p()
    log_prior = student_log_density(log_s, width) + log_cell
    share = v / (v + level_noise)
    offset = share * (mean_r - s * mean_u) - level_noise / (v + level_noise) * shift[..., None]
    return Scales(s, log_prior - (misfit + volume) / 2, offset, share * level_noise)


def _grid(
    centre: Tensor, spread: Tensor, prior_width: Tensor, points: int
) -> tuple[Tensor, Tensor]:
    """Return points around the centre and around 0, in order, and the length of each one's cell."""
    steps = torch.linspace(-2.5, 2.5, points, dtype=centre.dtype).sinh()
    spacing = torch.gradient(steps)[0]
    centre, spread, prior_width = torch.broadcast_tensors(centre, spread, prior_width)
    grid, order = torch.cat([centre + spread * steps, prior_width * steps], dim=-1).sort(-1)
    # A wide gap between the two sets of points belongs to no cell.
    largest = torch.cat([spread * spacing, prior_width * spacing], dim=-1).gather(-1, order)
    return grid, torch.gradient(grid, dim=-1)[0].minimum(largest.clamp(min=0.5)).clamp(min=1e-300)


def student_log_density(value: Tensor, width: Tensor) -> Tensor:
    """Return the log density of Student's t with this width, up to a constant."""
    return -(FREEDOM + 1) / 2 * ((value / width) ** 2 / FREEDOM).log1p() - width.log()
