"""Reading a saved prior of any released format, and refusing one that does not hold together."""

import os
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from feature_transfer.data.encoding import Encoding
from feature_transfer.errors import InputError
from feature_transfer.few_shot import format_1
from feature_transfer.few_shot.parts import KERNELS, LEARNT_KERNELS, MEANS, NOISE_POWERS, Parts
from feature_transfer.few_shot.prior import FORMAT, VERSION, Prior
from feature_transfer.files import read_json

#: Each array's axes by name, after the kind of its entries: any number, at least 0, above 0, true
#: and false, a count, any whole number, or one below the length of the axis that follows `<`.
LAYOUT = {
    "level": "any",
    "old_rows/features": "any old_rows features",
    "old_rows/labels": "any labels",
    "old_rows/row": "<old_rows labels",
    "old_rows/task": "<old_tasks labels",
    "fold_parts/count": "whole",
    "unit": "positive",
    "nonlinear": "bool",
    "geometry/centre": "any features",
    "geometry/scale": "nonnegative features",
    "geometry/reach": "positive features",
    "geometry/discount": "any features axes",
    "geometry/typical_distance": "positive",
    "geometry/bandwidth": "positive",
    "geometry/landmarks": "any landmarks features",
    "parts/trees/threshold": "any nodes",
    "parts/trees/value": "any nodes",
    "parts/trees/roots": "<nodes trees",
    "parts/trees/feature": "<features nodes",
    "parts/trees/left": "<nodes nodes",
    "parts/trees/right": "<nodes nodes",
    "parts/means": "any basis means",
    "parts/factors": "any basis functions",
    "parts/kernel_of_factor": "<learnt_kernels functions",
    "parts/relevance": "nonnegative features",
    "estimate/scale": "nonnegative features",
    "estimate/covariance": "any features features",
    "estimate/factor": "any features rank",
    "estimate/floor": "nonnegative",
    "estimate/shares": "nonnegative three",
    "estimate/noise_shares": "nonnegative tasks",
    "estimate/label_variances": "nonnegative tasks",
}
for _name in ("best", "linear"):
    LAYOUT |= {
        f"{_name}/mixture/fixed": f"any {_name} means",
        f"{_name}/mixture/scaled": f"any {_name} means",
        f"{_name}/mixture/kernels": f"nonnegative {_name} kernels",
        f"{_name}/mixture/noise": f"nonnegative {_name} noise_powers",
        f"{_name}/mixture/offset_variance": f"positive {_name}",
        f"{_name}/mixture/scale_width": f"positive {_name}",
        f"{_name}/mixture/foreign": f"bool {_name}",
        f"{_name}/multipliers": f"positive {_name}_multipliers",
        f"{_name}/learnt": "count",
        f"{_name}/log_weights": f"any {_name} {_name}_multipliers",
    }


def load(path: str | os.PathLike[str]) -> Prior:
    """Return the prior that `Prior.save` wrote to this path, in this or an earlier release."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if "format" not in archive or str(archive["format"]) != FORMAT:
                raise ValueError("it was not written by Prior.save")
            arrays = dict(archive)
        version = arrays["version"].tolist()
        if version not in (1, VERSION):
            raise ValueError(
                f"it has format version {version}, and this release reads up to version "
                f"{VERSION}. Upgrade feature-transfer."
            )
        if version == 1:
            names = read_json(arrays, "feature_names")
            _check(arrays, format_1.LAYOUT, {"features": len(names)} if names else {})
            return format_1.migrated(arrays)
        _check_present_format(arrays)
        return _built(Prior, arrays, prefix="")
    except KeyError as error:
        raise InputError(f"cannot load a prior from {path}: it has no array {error}") from None
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot load a prior from {path}: {error}") from None


def _built(kind: Any, arrays: Mapping[str, np.ndarray], prefix: str) -> Any:
    values: dict[str, Any] = {}
    for field in fields(kind):
        name = prefix + field.name
        if field.type is Encoding:
            values[field.name] = Encoding.from_json(read_json(arrays, name))
        elif is_dataclass(field.type):
            values[field.name] = _built(field.type, arrays, f"{name}/")
        elif field.type == tuple[Parts, ...]:
            places = range(arrays[f"{name}/count"])
            values[field.name] = tuple(_built(Parts, arrays, f"{name}/{i}/") for i in places)
        elif field.type is torch.Tensor:
            values[field.name] = torch.from_numpy(arrays[name])
        elif field.type == list[str]:
            values[field.name] = read_json(arrays, name)
        else:
            values[field.name] = arrays[name].item()
    return kind(**values)


def _check_present_format(arrays: Mapping[str, np.ndarray]) -> None:
    lengths = {
        "features": len(Encoding.from_json(read_json(arrays, "encoding")).features),
        "old_tasks": len(read_json(arrays, "old_rows/names")),
    }
    _check(arrays, LAYOUT, lengths)
    lengths["landmarks"] = len(arrays["geometry/landmarks"])
    of_parts = {name: axes for name, axes in LAYOUT.items() if name.startswith("parts/")}
    for fold in range(arrays["fold_parts/count"]):
        layout = {name.replace("parts", f"fold_parts/{fold}"): of_parts[name] for name in of_parts}
        _check(arrays, layout, lengths)


def _check(
    arrays: Mapping[str, np.ndarray], layout: Mapping[str, str], known: Mapping[str, int]
) -> None:
    """Refuse arrays that do not follow the layout. `known` has the lengths of some axes."""
    lengths = {
        **known,
        "three": 3,
        "means": len(MEANS),
        "kernels": len(KERNELS),
        "learnt_kernels": len(LEARNT_KERNELS),
        "noise_powers": len(NOISE_POWERS),
        "tasks": len(read_json(arrays, "tasks")),
    }
    for name, description in layout.items():
        array, (entries, *axes) = arrays[name], description.split()
        if "basis" in axes:
            lengths["basis"] = 2 + lengths["features"] + lengths["landmarks"]
        for axis, length in zip(axes, array.shape, strict=False):
            lengths.setdefault(axis, length)
        wanted = tuple(lengths.get(axis, axis) for axis in axes)
        if array.shape != wanted:
            raise ValueError(f"{name} has the shape {array.shape}, but the rest needs {wanted}")
        if fault := _fault(array, entries, lengths):
            raise ValueError(f"{name} {fault}")


def _fault(array: np.ndarray, entries: str, lengths: Mapping[str, int]) -> str | None:
    """Return what is wrong with an array's entries, if anything."""
    is_place = entries.startswith("<")
    dtype = np.dtype({"bool": "bool", "count": "int64", "whole": "int64"}.get(entries, "float64"))
    if is_place:
        dtype = np.dtype("int64")
    if array.dtype != dtype:
        return f"holds {array.dtype} in place of {dtype}"
    if not np.isfinite(array).all():
        return "holds NaN or infinite entries"
    if is_place and ((array < 0) | (array >= lengths[entries[1:]])).any():
        return f"points outside the {entries[1:]}"
    if entries == "nonnegative" and (array < 0).any():
        return "must not be negative"
    if entries in ("positive", "count") and (array <= 0).any():
        return "must be positive"
    return None
