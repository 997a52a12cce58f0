"""The embedded example: fill in the centre of a patch of a photograph from the ring around it."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_sample_images

SIDE, CENTRE = 12, 6


def photographs() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return X and Y from scikit-learn's two sample photographs, in grey, cut into patches.

    A row is a patch. The 108 pixels of its ring are the features, and each of the 36 pixels of its
    centre is a task.
    """
    patches = []
    for image in load_sample_images().images:
        rows, columns = (size // SIDE for size in image.shape[:2])
        grey = image[: rows * SIDE, : columns * SIDE].mean(2)
        patches.append(grey.reshape(rows, SIDE, columns, SIDE).swapaxes(1, 2).reshape(-1, SIDE**2))
    i, j = np.indices((SIDE, SIDE)).reshape(2, -1)
    inner = np.maximum(abs(2 * i + 1 - SIDE), abs(2 * j + 1 - SIDE)) < CENTRE
    names = [f"{'centre' if it else 'ring'}_{a}_{b}" for it, a, b in zip(inner, i, j, strict=True)]
    pixels = pd.DataFrame(np.concatenate(patches), columns=names)
    return pixels.loc[:, ~inner], pixels.loc[:, inner]
