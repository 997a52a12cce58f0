"""Random streams named by what they draw, so that no draw depends on the order of work."""

import zlib

import numpy as np


def stream(seed: int, what: str, *index: int) -> np.random.Generator:
    """Return the generator for one named thing.

    Draw with the growing axis first, so that a larger size extends a smaller one.
    """
    key = (zlib.crc32(what.encode()), *index)
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


def repeat_seed(seed: int, repeat: int) -> int:
    """Return the master seed of one of a study's independent repeats."""
    return int(stream(seed, "repeat", repeat).integers(2**63))
