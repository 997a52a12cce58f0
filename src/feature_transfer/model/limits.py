"""Refusing work that LAPACK or the machine's memory cannot hold, before it starts."""

import os
import resource
from functools import cache
from pathlib import Path

import torch

from feature_transfer.errors import InputError
from feature_transfer.model.kinds import MAX_DENSE

#: Work that decomposes a p×p matrix holds at least this many of them at once.
COPIES = 6
#: Where Linux states a container's limit on memory, in versions 2 and 1 of its control groups.
LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

ADVICE = "Only a diagonal covariance, with features of few columns, needs no such matrix."


def check_dense(size: int, purpose: str, device: torch.device) -> None:
    """Refuse the `purpose`, which decomposes a matrix with this many rows, if that must fail."""
    needs = f"{purpose} needs dense {size:,}×{size:,} matrices"
    if size > MAX_DENSE:
        raise InputError(f"{needs}, and LAPACK decomposes at most {MAX_DENSE:,} rows. {ADVICE}")
    check_memory(COPIES * size**2, needs, device, ADVICE)


def check_memory(numbers: int, needs: str, device: torch.device, advice: str = "") -> None:
    """Refuse to hold more numbers than the device has room for. `needs` starts the message."""
    wanted, there = 8 * numbers, memory_of(device)
    if wanted > there:
        place = "this process may use" if device.type == "cpu" else "the card has"
        sizes = f"at least {wanted / 1e9:,.1f} GB, but {place} {there / 1e9:,.1f} GB"
        raise InputError(f"{needs}: {sizes}. {advice}".strip())


def memory_of(device: torch.device) -> int:
    """Return the most bytes that this process could ever hold on the device."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    own_limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if own_limit == resource.RLIM_INFINITY:
        return _memory_of_machine()
    return min(own_limit, _memory_of_machine())


@cache
def _memory_of_machine() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in map(Path, LIMIT_FILES):
        if os.access(file, os.R_OK) and (text := file.read_text("ascii").strip()).isdigit():
            limits.append(int(text))
    return min(limits)
