"""Checks and conversions at the library's edge: arrays, numbers, choices and devices."""

import math
import numbers
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from feature_transfer.errors import InputError

#: What the library takes as a vector or a matrix.
Array = ArrayLike | Tensor
#: One sample size n, or several.
SampleSizes = int | Sequence[int] | np.ndarray


def as_tensor(value: Array, name: str, dims: Collection[int] = (2,)) -> Tensor:
    """Return a finite float64 copy of a NumPy or torch array, on the device where it lies."""
    try:
        if not isinstance(value, Tensor):
            array = np.asarray(value)
            value = torch.from_numpy(array.astype(np.result_type(array, float), order="C"))
        else:
            if value.requires_grad and torch.is_grad_enabled():
                warnings.warn(
                    f"{name} requires a gradient, but only kernel_risk gives one, in its kernel "
                    "and ridge. Detach the tensor to say that none is wanted.",
                    stacklevel=3,
                )
            value = value.detach().clone()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers") from error
    if value.is_complex():
        raise InputError(f"{name} must be real, not complex")
    if value.ndim not in dims:
        wanted = " or ".join(map(str, dims))
        raise InputError(f"{name} must have {wanted} dimensions, but has shape {(*value.shape,)}")
    if not value.isfinite().all():
        raise InputError(f"{name} holds NaN or infinite entries")
    return value.double()


def as_numpy(tensor: Tensor) -> np.ndarray:
    """Return a read-only view, so that nothing cached from the tensor can go stale."""
    array = tensor.detach().cpu().numpy()
    array.flags.writeable = False
    return array


def as_nonnegative(value: Any, name: str) -> float:
    """Return the value as a float, or raise an error that names it."""
    if not _is_real(value) or not 0 <= value < math.inf:
        raise InputError(f"{name} must be a finite number of at least 0, not {value!r}")
    return float(value)


def as_count(value: Any, name: str, least: int = 1) -> int:
    """Return the value as an int, or raise an error that names it."""
    if not _is_real(value) or not least <= value < math.inf or value != int(value):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def as_sample_sizes(n: SampleSizes) -> list[int]:
    """Return one sample size, or a one-dimensional array of them, as a list."""
    if np.ndim(n) > 1 or np.shape(n) == (0,):
        raise InputError("n must be a sample size or a non-empty one-dimensional array of them")
    return [as_count(size, "n") for size in np.atleast_1d(n).tolist()]


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def as_device(device: str | torch.device) -> torch.device:
    """Return the device, once a kernel has run on it. CUDA never falls back on the CPU."""
    check_choice(str(device).partition(":")[0], "device", ("cpu", "cuda"))
    try:
        # A card that this build of torch has dropped looks available until its first kernel.
        probe = torch.ones(1, dtype=torch.float64, device=device)
        (probe + probe).item()
    except (AssertionError, RuntimeError) as error:
        raise InputError(
            f"device is {device}, but no working CUDA card was found ({error}). Run on a machine "
            "with a card and a CUDA build of torch that supports it, or set device to cpu."
        ) from None
    return probe.device


def _is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
