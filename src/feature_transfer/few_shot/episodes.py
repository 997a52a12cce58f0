"""Left-out tasks with a few of their labels: what the parts' weights are chosen on."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from feature_transfer.few_shot.geometry import Geometry
from feature_transfer.few_shot.parts import LEARNT_KERNELS, Parts, noise_forms
from feature_transfer.few_shot.tasks import Task

#: The labels in an episode.
LENGTH = 32


@dataclass(frozen=True)
class Episodes:
    """The first axis runs over episodes. Short ones are padded with zeros up to LENGTH rows."""

    present: Tensor  #: 1 for a row, and 0 for padding
    labels: Tensor
    means: Tensor  #: episodes × rows × MEANS
    kernels: Tensor  #: episodes × KERNELS × rows × rows
    noise: Tensor  #: episodes × rows × NOISE_POWERS

    @classmethod
    def joined(cls, batches: list["Episodes"]) -> "Episodes":
        """Return all episodes, without the rows that are padding in every one."""
        present, labels, means, kernels, noise = (
            torch.cat([getattr(batch, field.name) for batch in batches]) for field in fields(cls)
        )
        rows = slice(int(present.sum(1).max()))
        kernels = kernels[:, :, rows, rows].contiguous()
        return cls(present[:, rows], labels[:, rows], means[:, rows], kernels, noise[:, rows])


def episodes_of(draws: list[Task], z: Tensor, parts: Parts, geometry: Geometry) -> Episodes:
    """Return the parts at the rows of each draw, which holds at most LENGTH labels of one task."""

    def padded(values: list[Tensor]) -> Tensor:
        return pad_sequence([*values, values[0].new_zeros(LENGTH)], batch_first=True)[:-1]

    present = padded([torch.ones_like(draw.labels) for draw in draws])
    rows = z[padded([draw.rows for draw in draws])]
    basis = parts.basis(rows.flatten(0, 1), geometry).unflatten(0, rows.shape[:2])
    functions = basis @ parts.factors
    learnt = [functions[..., parts.kernel_of_factor == i] for i in range(len(LEARNT_KERNELS))]
    kernels = [values @ values.mT for values in learnt]
    kernels += [
        torch.ones_like(kernels[0]),
        rows @ rows.mT / geometry.varying,
        rows * parts.relevance @ rows.mT,
        geometry.similarity(rows, rows),
    ]
    both_present = present[:, None, :, None] * present[:, None, None, :]
    return Episodes(
        present=present,
        labels=padded([draw.labels for draw in draws]),
        means=basis @ parts.means * present[..., None],
        kernels=torch.stack(kernels, dim=1) * both_present,
        noise=noise_forms(rows, geometry),
    )
