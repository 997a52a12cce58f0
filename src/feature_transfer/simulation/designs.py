"""The random parts of downstream data sets.

Each design has streams of its own, so no draw depends on the order of work or on its batch. Normals
are drawn on the device that uses them, so a card's differ from the CPU's.
"""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.draws import stream

#: About this many numbers are drawn from one stream. Separate streams let threads share the work.
STRIP = 2**19
#: The most numbers that are kept for later use, for each type of device.
KEPT_ENTRIES = {"cpu": 2**25, "cuda": 2**29}


class Draws:
    """Draws for some designs. They are kept, so that all predictors can use them, unchanged."""

    def __init__(self, seed: int, designs: Sequence[int], device: torch.device, room: int) -> None:
        self.seed, self.designs, self.device, self.room = seed, designs, device, room
        self._kept: dict[Hashable, Tensor] = {}

    def kept(self, key: Hashable, draw: Callable[[], Tensor]) -> Tensor:
        """Return what is kept under the key. If nothing is, draw it, and keep it if it fits."""
        if key in self._kept:
            return self._kept[key]
        drawn = draw()
        if sum(tensor.numel() for tensor in (drawn, *self._kept.values())) <= self.room:
            self._kept[key] = drawn
        return drawn

    def normals(self, what: str, rows: int, columns: int) -> Tensor:
        """Return standard normals of the shape (designs, rows, columns). More rows extend fewer."""
        key = what, columns
        if key in self._kept and self._kept[key].shape[1] < rows:
            del self._kept[key]
        draw = self._normals_on_host if self.device.type == "cpu" else self._normals_on_card
        return self.kept(key, lambda: draw(what, rows, columns))[:, :rows]

    def bartlett(self, what: str, size: int, freedom: int) -> Tensor:
        """Return upper triangular matrices T of this size, with TᵀT ~ Wishart(`freedom`, I)."""
        degrees = freedom - np.arange(size)
        generators = [stream(self.seed, "bartlett", design, freedom) for design in self.designs]
        squares = np.stack([generator.chisquare(degrees) for generator in generators])
        triangle = self.normals(what, size, size).triu()
        triangle.diagonal(dim1=1, dim2=2).copy_(torch.from_numpy(np.sqrt(squares)))
        return triangle

    def _normals_on_host(self, what: str, rows: int, columns: int) -> Tensor:
        out, height = np.empty((len(self.designs), rows, columns)), _strip_height(columns)
        strips = [(i, start) for i in range(len(out)) for start in range(0, rows, height)]

        def fill(share: Sequence[tuple[int, int]]) -> None:
            for i, start in share:
                generator = stream(self.seed, what, self.designs[i], start)
                generator.standard_normal(out=out[i, start : start + height])

        workers = min(torch.get_num_threads(), len(strips), out.size // 2**17)
        if workers > 1:
            with ThreadPoolExecutor(workers) as pool:
                list(pool.map(fill, [strips[i::workers] for i in range(workers)]))
        else:
            fill(strips)
        return torch.from_numpy(out)

    def _normals_on_card(self, what: str, rows: int, columns: int) -> Tensor:
        generator, height = torch.Generator(self.device), _strip_height(columns)
        out = torch.empty(len(self.designs), rows, columns, dtype=torch.float64, device=self.device)
        # A card's numbers depend on how many are drawn at once, so each strip is drawn whole.
        strip = out.new_empty(height, columns)
        for i, design in enumerate(self.designs):
            generator.manual_seed(int(stream(self.seed, what, design).integers(2**63)))
            for start in range(0, rows, height):
                out[i, start : start + height] = strip.normal_(generator=generator)[: rows - start]
        return out


def _strip_height(columns: int) -> int:
    return max(STRIP // columns, 1)
