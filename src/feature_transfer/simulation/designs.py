"""The random parts of a downstream data set, in Σ's whitened eigenbasis.

Each design has streams of its own, so predictors share their data, and a larger n adds rows.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.draws import stream

#: Rows drawn from one stream. Separate streams let threads share the work.
STRIP = 512


def normals(
    seed: int, what: str, designs: Sequence[int], rows: int, columns: int, device: torch.device
) -> Tensor:
    """Return standard normals of shape (designs, rows, columns)."""
    out = np.empty((len(designs), rows, columns))
    strips = [(i, start) for i in range(len(designs)) for start in range(0, rows, STRIP)]

    def fill(share: Sequence[tuple[int, int]]) -> None:
        for i, start in share:
            generator = stream(seed, what, designs[i], start)
            generator.standard_normal(out=out[i, start : start + STRIP])

    workers = min(torch.get_num_threads(), len(strips), out.size // 2**17)
    if workers > 1:
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(fill, [strips[i::workers] for i in range(workers)]))
    else:
        fill(strips)
    return torch.from_numpy(out).to(device)


def set_bartlett_diagonal(square: Tensor, seed: int, designs: Sequence[int], n: int) -> None:
    """Make the upper triangle T of standard normal h×h matrices satisfy TᵀT ~ Wishart(n, I).

    n ≥ h rows of data are then equal in law to the h rows of T, for every linear predictor here.
    """
    freedom = n - np.arange(square.shape[-1])
    generators = [stream(seed, "bartlett", design, n) for design in designs]
    squares = np.stack([generator.chisquare(freedom) for generator in generators])
    square.diagonal(dim1=1, dim2=2).copy_(torch.from_numpy(squares).sqrt())
