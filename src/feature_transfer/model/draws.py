"""Random streams named by what they draw, so that no draw depends on the order of work."""

import zlib

import numpy as np


def stream(seed: int, what: str, *index: int) -> np.random.Generator:
    """The generator for one named thing. Draw with the growing axis first, so that sizes nest."""
    key = (zlib.crc32(what.encode()), *index)
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


def child_seed(seed: int, what: str, *index: int) -> int:
    """A master seed for an independent family of streams."""
    return int(stream(seed, what, *index).integers(2**63))
