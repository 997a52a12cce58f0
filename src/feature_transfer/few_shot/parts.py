"""The parts from which a new task's prior is mixed: mean functions, kernels and forms of noise.

Labels are in the old tasks' typical units here, and rows are standardised. docs/derivations.md
describes each part.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.few_shot.geometry import Geometry
from feature_transfer.few_shot.trees import Trees

MEANS = ("constant", "shared_slopes", "mixed_model", "task_level", "smooth_mean", "trees")
#: Kernels that are a sum over functions fitted to the old tasks.
LEARNT_KERNELS = (
    "slopes",
    "covariance",
    "mixed_model",
    "smooth",
    "smooth_covariance",
    "after_trees",
)
KERNELS = (*LEARNT_KERNELS, "constant", "isotropic", "relevance", "gaussian")
#: A row's noise variance is a mixture of these powers of its squared distance from the centre.
NOISE_POWERS = (0.0, 0.5, 1.0)
NONLINEAR = {"smooth_mean", "trees", "smooth", "smooth_covariance", "after_trees", "gaussian"}


@dataclass(frozen=True)
class Parts:
    """Functions, as coefficients on the basis [1, z, similarity to each landmark, trees(z)]."""

    trees: Trees
    means: Tensor  #: basis × MEANS
    factors: Tensor  #: basis × functions. A learnt kernel is the sum of its functions' products.
    kernel_of_factor: Tensor  #: each function's place in LEARNT_KERNELS
    relevance: Tensor  #: the mean square of each feature's slope

    @classmethod
    def none(cls, p: int) -> "Parts":
        """Return the parts that no old task has taught."""
        means = torch.zeros(p + 2, len(MEANS), dtype=torch.float64)
        no_places = torch.zeros(0, dtype=torch.int64)
        return cls(Trees.none(), means, means[:, :0], no_places, means.new_zeros(p))

    def basis(self, z: Tensor, geometry: Geometry, linear: bool = False) -> Tensor:
        """Return the basis at standardised rows. If `linear`, its nonlinear columns are zero."""
        p = z.shape[1]
        basis = z.new_zeros(len(z), len(self.means))
        basis[:, 0], basis[:, 1 : 1 + p] = 1, z
        if not linear:
            basis[:, 1 + p : -1] = geometry.similarity(z, geometry.landmarks)
            basis[:, -1] = self.trees(z)
        return basis


def noise_forms(z: Tensor, geometry: Geometry) -> Tensor:
    """Return each form of the noise variance at each standardised row: rows × NOISE_POWERS."""
    return geometry.distances(z)[..., None] ** torch.tensor(NOISE_POWERS, dtype=z.dtype)
