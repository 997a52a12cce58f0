"""Noticing features that are no longer in the units of pretraining."""

import warnings

from torch import Tensor

from feature_transfer.few_shot.geometry import Geometry, units_of


def warn_if_rescaled(rows: Tensor, geometry: Geometry) -> None:
    """Say so if the rows have passed through a scaler that the old tasks' rows did not."""
    if len(rows) < 3:
        return
    centre, scale = units_of(rows)
    used = (scale > 0) & (geometry.scale > 0)
    if not used.any():
        return
    rows, centre, scale = rows[:, used], centre[used], scale[used]
    old_centre, old_scale = geometry.centre[used], geometry.scale[used]
    standardised = centre.abs().max() < 1e-5 and (scale - 1).abs().max() < 1e-5
    on_unit_interval = rows.amin(0).abs().max() < 1e-9 and (rows.amax(0) - 1).abs().max() < 1e-9
    # Columns of 0 and 1, or a balanced design, are in these ranges by nature.
    many_values = bool((rows.sort(0).values.diff(dim=0).count_nonzero(0) > 1).any())
    moved = (centre - old_centre).abs() / old_scale + (scale / old_scale).log().abs()
    as_before = len(rows) > 100 and moved.max() < 0.2
    if (standardised or on_unit_interval) and many_values and not as_before:
        cause = "have been standardised" if standardised else "have been scaled to lie in [0, 1]"
    elif ((centre - old_centre).abs() / old_scale).median() > 10:
        cause = "lie far from those of the old tasks"
    else:
        return
    warnings.warn(
        f"The features {cause}, so the prior may no longer apply to them. Give TransferRegressor "
        "features in the units that pretrain saw, without a scaler before it.",
        stacklevel=3,
    )
