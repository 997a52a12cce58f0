"""Ratios and differences between two predictors."""

import pandas as pd

from feature_transfer.study.plots.kinds import Comparison
from feature_transfer.study.plots.style import LOOKS

#: The columns in which two predictors' rows at one point may differ.
OWN_COLUMNS = ["predictor", "case", "value", "error", "status"]


def compared(table: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """Return the first predictor's rows of theory, with the comparison as their values."""
    theory = table[table["source"] == "theory"]
    first, second = (
        theory[theory["predictor"] == name] for name in (comparison.first, comparison.second)
    )
    both = first.merge(second, on=list(theory.columns.drop(OWN_COLUMNS)), suffixes=("", " second"))
    values, others = both["value"], both["value second"]
    return both[theory.columns].assign(
        value=values / others if comparison.is_ratio else values - others
    )


def comparison_label(comparison: Comparison) -> str:
    """Return a label such as OFP / EEP."""
    sign = "/" if comparison.is_ratio else "−"
    return f"{LOOKS[comparison.first].label} {sign} {LOOKS[comparison.second].label}"
