"""Σ or B⋆ from a user's file."""

import zipfile
from pathlib import Path

import numpy as np

from feature_transfer.errors import InputError


def read_matrix(path: str, name: str) -> np.ndarray:
    """From NPY, from NPZ (its only array, or the one called `name`), or from bare numbers."""
    try:
        if Path(path).suffix.lower() in (".npy", ".npz"):
            matrix = _from_numpy(path, name)
        else:
            matrix = _from_text(path)
        if matrix.dtype.kind not in "biuf":
            raise ValueError("its entries are not real numbers")
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {name} from {path}: {error}") from None
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{path} must hold a matrix, but its shape is {matrix.shape}")
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0] + 1
        raise InputError(f"{path} has a missing or infinite entry in row {row}, column {column}")
    # A single-precision covariance stays so, since its rank is judged by its precision.
    return matrix if matrix.dtype == np.float32 and name == "covariance" else matrix.astype(float)


def _from_numpy(path: str, name: str) -> np.ndarray:
    loaded = np.load(path, allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return loaded
    with loaded:
        if name not in loaded and len(loaded) != 1:
            raise ValueError(f"it has no array called {name}, only {', '.join(loaded)}")
        return loaded[name if name in loaded else loaded.files[0]]


def _from_text(path: str) -> np.ndarray:
    lines = Path(path).read_text("utf-8-sig").splitlines()
    lines = [line for line in lines if line.strip(' \t,;"') and not line.startswith("# ")]
    if not lines:
        raise ValueError("it is empty")
    separator = next((mark for mark in ";\t|," if mark in lines[0]), None)
    try:
        rows = [line.rstrip(separator) for line in lines]
        return np.loadtxt(rows, delimiter=separator, quotechar='"', ndmin=2, comments=None)
    except ValueError as error:
        raise ValueError(
            f"{error} A matrix file holds only numbers with decimal points, and no title, header "
            "or row names."
        ) from None
