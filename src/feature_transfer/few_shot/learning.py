"""From old tasks to a prior: learn the parts, and weigh them on tasks that they did not see."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from feature_transfer.data.encoding import Encoding
from feature_transfer.few_shot.candidates import with_safeguards
from feature_transfer.few_shot.episodes import LENGTH, Episodes, episodes_of
from feature_transfer.few_shot.geometry import geometry_of, reciprocal
from feature_transfer.few_shot.learning_parts import PartLearner
from feature_transfer.few_shot.old_rows import OldRows
from feature_transfer.few_shot.paper_estimate import PaperEstimate
from feature_transfer.few_shot.parts import KERNELS, LEARNT_KERNELS, Parts
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.progress import progress_bar
from feature_transfer.few_shot.tasks import Task, Tasks
from feature_transfer.few_shot.weighing import Weighing, weigh
from feature_transfer.model.draws import stream

FOLDS = 4
EPISODES = 160
#: The share of common rows that the parts do not see while they are weighed, and the most.
HIDDEN_SHARE = 0.25
MAX_HIDDEN = 1000
#: The nonlinear parts are used if they surely raise an episode's log likelihood by this much.
LEAST_GAIN = 0.05


@torch.no_grad()
def learn(every: Tasks, encoding: Encoding | None = None) -> Prior:
    """Return the prior that the usable ones among these tasks give over a new task.

    Without an encoding the features have no names.
    """
    raw = every.usable()
    geometry = geometry_of(raw.features)
    encoding = encoding or Encoding.of_numbers([], geometry.centre.tolist())
    # Only a table with names can ask about an old task later.
    knows_names = bool(encoding.targets)
    old_rows = OldRows.of(every) if knows_names else OldRows.none(len(geometry.scale))
    level, unit = float(raw.levels.median()), float(raw.spreads.median())
    rescaled = [replace(task, labels=(task.labels - level) / unit) for task in raw.tasks]
    tasks = Tasks(geometry.standardised(raw.features), rescaled, raw.wide)

    hidden, folds = _hidden_rows(raw), min(FOLDS, len(tasks))
    # Tasks × folds. The last fold leaves no task out, and gives the prior's own parts.
    taught = torch.arange(len(tasks))[:, None] % folds != torch.arange(folds + 1)
    draws = _draws(tasks if hidden is None else tasks.without_rows(~hidden))
    if hidden is not None and not tasks.wide:
        # Tasks that repeat each other's rows suggest that a new one may do so too, or may not.
        draws = draws[0::2] + _draws(tasks.without_rows(hidden))[1::2]
    with progress_bar("pretraining", "steps", total=folds + 3) as bar:
        learner = PartLearner(tasks if hidden is None else tasks.without_rows(hidden), geometry)
        all_parts, batches, fold_parts = learner.learn(taught), [], []
        for fold in range(folds):
            parts = next(all_parts)
            if knows_names:
                fold_parts.append(parts)
            if left_out := [draw for place, draw in draws if place % folds == fold]:
                batches.append(episodes_of(left_out, tasks.features, parts, geometry))
            bar.update()
        if hidden is not None:
            del all_parts, learner
            learner = PartLearner(tasks, geometry)
            all_parts = learner.learn(taught[:, -1:])
        parts = next(all_parts)
        bar.update()

        episodes, judging_tasks = Episodes.joined(batches), len({place for place, _ in draws})
        linear = weigh(episodes, judging_tasks, linear=True)
        bar.update()
        full = weigh(episodes, judging_tasks, linear=False, start=linear.parameters)
        bar.update()
    gains = full.log_likelihoods - linear.log_likelihoods
    error = gains.std(correction=0) / len(gains) ** 0.5
    nonlinear = bool(gains.mean() - 2 * error > LEAST_GAIN)
    best = full if nonlinear else linear
    shares = _variance_shares(episodes, linear)
    noise_share = float(shares[-1])
    return Prior(
        encoding=encoding,
        old_rows=old_rows,
        tasks=[task.name for task in tasks.tasks],
        skipped=every.unusable,
        level=level,
        unit=unit,
        geometry=geometry,
        parts=parts,
        fold_parts=tuple(fold_parts),
        nonlinear=nonlinear,
        best=with_safeguards(best.mixture, best.log_odds, tasks.levels, noise_share),
        linear=with_safeguards(linear.mixture, linear.log_odds, tasks.levels, noise_share),
        estimate=_paper_estimate(learner, parts, shares, unit),
    )


def _hidden_rows(tasks: Tasks) -> Tensor | None:
    """Return the rows that judge. Tasks often share a row's noise, so such a row may not teach."""
    count = int(tasks.row_groups.max()) + 1
    repeats_rows = tasks.counts.sum() > count * max(0.4 * len(tasks), 1.5)
    if tasks.is_fixed_design or not (tasks.wide or repeats_rows):
        return None
    order = torch.from_numpy(stream(0, "hidden rows").permutation(count))
    hidden = order[tasks.row_groups] < min(HIDDEN_SHARE * count, MAX_HIDDEN)
    enough = any(int(hidden[task.rows].sum()) > 1 for task in tasks.tasks)
    return hidden if enough else None


def _draws(tasks: Tasks) -> list[tuple[int, Task]]:
    """Return about EPISODES draws of LENGTH labels, each with the place of its task."""
    generator = stream(0, "episodes")
    places = [place for place, task in enumerate(tasks.tasks) if len(task.labels) > 1]
    places = sorted(generator.permutation(places)[:EPISODES].tolist())
    draws = []
    for place in places:
        task = tasks.tasks[place]
        # A label takes part in two draws at most, on average.
        wanted = min(round(EPISODES / len(places)), math.ceil(2 * len(task.labels) / LENGTH) - 1)
        for _ in range(max(wanted, 1)):
            rows = torch.from_numpy(generator.permutation(len(task.labels))[:LENGTH])
            draws.append((place, task.keeping(rows)))
    return draws


def _variance_shares(episodes: Episodes, weighing: Weighing) -> Tensor:
    """Return the shares of a task's variance in what was learnt, P's diagonal, I and the noise."""
    mixture, present = weighing.mixture, episodes.present
    counts = present.sum(1, keepdim=True)
    about_means = (
        episodes.kernels.diagonal(dim1=2, dim2=3).sum(2) - episodes.kernels.sum((2, 3)) / counts
    )
    kernels = mixture.kernels * about_means.sum(0)
    means = episodes.means @ (mixture.fixed + mixture.scaled).T
    means = (means.square().sum(1) - means.sum(1).square() / counts).sum(0)
    noise = mixture.noise @ (episodes.noise * present[..., None]).sum((0, 1))
    variances = torch.stack(
        [
            means + kernels[:, : len(LEARNT_KERNELS)].sum(1),
            kernels[:, KERNELS.index("relevance")],
            kernels[:, KERNELS.index("isotropic")],
            noise,
        ]
    ).clamp(min=1e-12)
    return variances / variances.sum(0) @ weighing.log_odds.exp()


def _paper_estimate(
    learner: PartLearner, parts: Parts, shares: Tensor, unit: float
) -> PaperEstimate:
    tasks, p = learner.tasks, learner.p
    covariance = _within_tasks(tasks)
    spread = covariance.diagonal().clamp(min=0).sqrt()
    spread = torch.where(spread > 1e-6, spread, 0)
    inverse = reciprocal(spread)
    covariance.mul_(inverse).mul_(inverse[:, None])
    slopes = parts.factors[1 : 1 + p, parts.kernel_of_factor == LEARNT_KERNELS.index("slopes")]
    factor = spread[:, None] * slopes
    # A leave-one-out error overstates the noise of a task with few rows. The mixture does not.
    noise_shares = learner.errors.clamp(1e-10, min(1.2 * float(shares[3]), 0.99))
    missed = 1 - noise_shares.mean() - (factor * (covariance @ factor)).sum()
    return PaperEstimate(
        scale=spread * learner.geometry.scale,
        covariance=covariance,
        factor=factor,
        floor=max(float(missed), 1e-6) / p,
        shares=shares[:3] / shares[:3].sum(),
        noise_shares=noise_shares,
        label_variances=(unit * tasks.spreads).square(),
    )


def _within_tasks(tasks: Tasks) -> Tensor:
    """Return the covariance of standardised rows about their own task's mean."""
    z = tasks.features
    if tasks.wide:
        return z.T @ z / (len(z) - 1)
    scatter = np.zeros((z.shape[1], z.shape[1]))
    owners = torch.arange(len(tasks)).repeat_interleave(tasks.counts)
    for rows, own in zip(tasks.all_rows.split(4096), owners.split(4096), strict=True):
        centred = z[rows].sub_(tasks.feature_means[own]).numpy()
        scatter += centred.T @ centred  # NumPy sees the symmetry, and does half the work
    return torch.from_numpy(scatter) / (len(tasks.all_rows) - len(tasks))
