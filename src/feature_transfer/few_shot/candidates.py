"""All that a new task might be: the learnt mixture, and safeguards for a task that is unlike it."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from feature_transfer.few_shot.mixture import Mixture, student_log_density
from feature_transfer.few_shot.parts import KERNELS, MEANS

#: The candidates for ρ, which multiplies a component's noise. They are densest near 1.
NOISE_MULTIPLIERS = (0.6 * torch.linspace(-4.25, 3.25, 31, dtype=torch.float64).sinh()).exp()
NOISE_WIDTH = 0.4
#: The prior probabilities that a new task is in other units, and that it is unrelated to the old.
OTHER_UNITS = 0.005
UNRELATED = 0.05
LABELS_FOR_SAFEGUARDS = 6
#: The width of the prior on log s for labels in unknown units.
ANY_SCALE = 3.0


@dataclass(frozen=True)
class Candidates:
    """A mixture, with the prior probability of each component and each multiplier of its noise."""

    mixture: Mixture
    multipliers: Tensor
    log_weights: Tensor  #: components × multipliers
    learnt: int  #: how many of the first components were learnt. The rest are safeguards.

    @property
    def needs_no_label(self) -> bool:
        """Whether it knows the labels' level, which a prior of format 1 does not."""
        return not self.mixture.foreign.all()

    def log_prior(self, labels: float) -> Tensor:
        """Return the log weights for a task with this many labels.

        One or two labels cannot rule a safeguard out, and its share of the mean would then cost
        dearly where the prior is accurate. So the safeguards' weights grow with the first labels.
        """
        log_weights = self.log_weights.clone()
        share = min(labels / LABELS_FOR_SAFEGUARDS, 1) ** 2
        log_weights[self.learnt :] += math.log(share) if share else -math.inf
        return log_weights


def with_safeguards(
    mixture: Mixture, log_odds: Tensor, levels: Tensor, noise_share: float
) -> Candidates:
    """Return the learnt components, and others for a new task that is unlike the old ones.

    Those let the labels overrule the prior. With few old tasks they count for more.

    Args:
        levels: each old task's mean label, in typical units.
        noise_share: of a typical task's variance.
    """
    foreign = replace(
        mixture,
        fixed=torch.zeros_like(mixture.fixed),
        scaled=mixture.scaled + mixture.fixed,
        offset_variance=mixture.offset_variance + 1,
        scale_width=torch.full_like(mixture.scale_width, ANY_SCALE),
        foreign=torch.ones_like(mixture.foreign),
    )
    # A task whose slopes are unrelated has the old tasks' level, scale and noise, or else any.
    level_variance = float(levels.square().mean()) + 1e-3
    in_old_units = _isotropic(noise_share, level_variance, scale_width=0.2, foreign=False)
    in_any_units = _isotropic(0.5, level_variance + 1, ANY_SCALE, foreign=True)
    unrelated = max(UNRELATED, 0.5 / (len(levels) + 1))
    learnt = log_odds[:, None] + _on_multipliers(NOISE_WIDTH)
    log_weights = [
        learnt + math.log(1 - unrelated - 2 * OTHER_UNITS),
        learnt + math.log(OTHER_UNITS),
        _on_multipliers(1.0)[None] + math.log(unrelated),
        _on_multipliers(2.0)[None] + math.log(OTHER_UNITS),
    ]
    components = mixture.joined(foreign).joined(in_old_units).joined(in_any_units)
    return Candidates(components, NOISE_MULTIPLIERS, torch.cat(log_weights), len(log_odds))


def without_old_tasks() -> Candidates:
    """Return Bayesian ridge regression on standardised features, for labels in any units."""
    mixture = _isotropic(0.5, 1e4, ANY_SCALE, foreign=True)
    return Candidates(mixture, NOISE_MULTIPLIERS, _on_multipliers(2.0)[None], learnt=1)


def _isotropic(
    noise_share: float, offset_variance: float, scale_width: float, foreign: bool
) -> Mixture:
    """Return one component that knows no direction, and whose labels have unit variance."""
    zeros = torch.zeros(1, len(MEANS), dtype=torch.float64)
    kernels = zeros.new_zeros(1, len(KERNELS))
    kernels[0, KERNELS.index("isotropic")] = max(1 - noise_share, 0.1)
    return Mixture(
        fixed=zeros,
        scaled=zeros,
        kernels=kernels,
        noise=zeros.new_tensor([[noise_share, 0, 0]]),
        offset_variance=zeros.new_tensor([offset_variance]),
        scale_width=zeros.new_tensor([scale_width]),
        foreign=torch.tensor([foreign]),
    )


def _on_multipliers(width: float) -> Tensor:
    logs = NOISE_MULTIPLIERS.log()
    cells = torch.gradient(logs)[0]
    return (student_log_density(logs, logs.new_tensor(width)) + cells.log()).log_softmax(0)
