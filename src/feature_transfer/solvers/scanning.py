"""The minimum of a function of one variable, by ever finer grids."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

#: The numbers of points in each grid. The first is dense, as there can be two minima.
FINE = (257, *[33] * 8)


def scan(
    function: Callable[[Tensor], Tensor], low: Tensor, high: Tensor, grids: Sequence[int] = FINE
) -> Tensor:
    """Return the minimiser between `low` and `high` of a function that takes a whole grid."""
    for points in grids:
        grid = low + (high - low) * torch.linspace(0, 1, points, dtype=low.dtype, device=low.device)
        best = function(grid).nan_to_num(torch.inf).argmin(0, keepdim=True)
        low, high = grid[(best - 1).clamp(min=0)], grid[(best + 1).clamp(max=points - 1)]
    return grid[best][0]
