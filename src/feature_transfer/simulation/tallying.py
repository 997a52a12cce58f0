"""Running simulations on groups of designs, which are drawn once for all of them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.inputs import as_sample_sizes
from feature_transfer.simulation.designs import KEPT_ENTRIES, Draws
from feature_transfer.simulation.simulation import Simulation
from feature_transfer.simulation.summary import TALLIES

#: Numbers held for one batch of designs: about a CPU's cache, and enough to fill a GPU.
BATCH_ENTRIES = {"cpu": 2**18, "cuda": 2**27}


def tally(
    simulations: Sequence[Simulation],
    groups: Sequence[range],
    progress: Callable[[int], None] = lambda designs: None,
) -> list[np.ndarray]:
    """Return each simulation's tallies, of the shape (groups, its sample sizes, TALLIES).

    The simulations must have one seed and one device. A group's tallies depend neither on the
    other groups nor on the other simulations.
    """
    ((seed, device),) = {(each.seed, each.space.eta.device) for each in simulations}
    # The largest goes first, as the draws of the others are mostly a part of its own.
    order = sorted(range(len(simulations)), key=lambda i: -simulations[i].entries)
    batch_size = max(1, BATCH_ENTRIES[device.type] // simulations[order[0]].entries)
    # Arrays are filled in place: small results kept between large buffers fragment the heap.
    tallies = [
        each.space.eta.new_empty(len(groups), len(each.sizes), len(TALLIES)) for each in simulations
    ]
    done = 0
    for batch in _batches(groups, batch_size):
        room = KEPT_ENTRIES[device.type] // len(batch[0])
        members = [Draws(seed, designs, device, room) for designs in zip(*batch, strict=True)]
        for i in order:
            tallies[i][done : done + len(batch)] = _tally_batch(simulations[i], members)
            progress(sum(map(len, batch)))
        done += len(batch)
    return [_as_asked(*pair) for pair in zip(simulations, tallies, strict=True)]


def _batches(groups: Sequence[range], size: int) -> Iterator[list[range]]:
    """Yield up to this many groups at a time, all with the same number of designs."""
    for _, alike in groupby(groups, key=len):
        run = list(alike)
        for start in range(0, len(run), size):
            yield run[start : start + size]


def _tally_batch(simulation: Simulation, members: list[Draws]) -> Tensor:
    """Return the tallies of some groups. `members[j]` has the draws of each group's design j."""
    sizes, count = simulation.sizes, len(members)
    summed_errors: dict[int, Tensor] = {}
    sums = simulation.targets.new_zeros(len(sizes), 4, len(members[0].designs))
    for n, signal, noise in simulation.errors(members):
        summed_errors[n] = summed_errors[n].add_(signal) if n in summed_errors else signal
        of_signal, of_noise = signal.square().sum(1), noise.square().sum(1)
        risk = of_signal + of_noise + 2 * (signal * noise).sum(1)
        sums[sizes.index(n)] += torch.stack([of_signal, of_noise, risk, risk**2]).mean(2)
    # Errors of distinct designs are independent, so their inner products estimate ‖E e‖².
    of_sums = torch.stack([summed_errors[n].square_().sum(1).mean(1) for n in sizes])
    bias = (of_sums - sums[:, 0])[:, None] / (count * (count - 1))
    return torch.cat([torch.full_like(bias, count), bias, sums / count], dim=1).permute(2, 0, 1)


def _as_asked(simulation: Simulation, on_device: Tensor) -> np.ndarray:
    """Return the tallies in the caller's order of n, and infinite where they have no mean."""
    tallies = on_device.cpu().numpy()
    for i, n in enumerate(simulation.sizes):
        for name in simulation.infinite_tallies(n):
            tallies[:, i, TALLIES.index(name)] = np.inf
    return tallies[:, np.searchsorted(simulation.sizes, as_sample_sizes(simulation.n))]
