"""What a claim is, and how it gets its verdict."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from feature_transfer.study.tables.results import Results

Tables = dict[str, Results]

#: The source of a claim that neither paper makes.
OURS = "This project"
#: The reason for a qualified verdict that the shipped configs do not give.
UNEXPLAINED = "The shipped settings meet the threshold, and this run's settings or draws do not."
FINITE_SIZE = (
    "Theory is asymptotic. At this size simulation differs from it, and has sampling error."
)


@dataclass(frozen=True)
class Claim:
    """It holds if `measure` is on the right side of `strict`, and approximately so for `loose`."""

    source: str
    text: str
    measure: Callable[[Tables], float]
    side: str  #: "≤" or "≥"
    strict: float
    loose: float
    #: Why the verdict is "holds approximately" or "does not hold", where it is.
    reason: str = UNEXPLAINED

    def verdict(self, value: float) -> str:
        """Return the verdict on a measured value."""
        passes = operator.le if self.side == "≤" else operator.ge
        if passes(value, self.strict):
            return "holds"
        if passes(value, self.loose):
            return "holds approximately"
        return "does not hold"


def check(claims: Iterable[Claim], tables: Tables) -> pd.DataFrame:
    """Return a row for each claim. One whose points the study lacks is "not measured"."""
    rows = []
    for claim in claims:
        try:
            value = float(claim.measure(tables))
        except (LookupError, ValueError, TypeError):
            value = math.nan
        known = not math.isnan(value)
        verdict = claim.verdict(value) if known else "not measured"
        reasons = {"holds": "", "not measured": "The study lacks the points that this needs."}
        rows.append(
            {
                "source": claim.source,
                "claim": claim.text,
                "measured": float(f"{value:.4g}") if known else "",
                "threshold": f"{claim.side} {claim.strict:.7g} (approximately: {claim.loose:g})",
                "verdict": verdict,
                "reason": reasons.get(verdict, claim.reason),
                "made_by": "this project" if claim.source == OURS else "the papers",
            }
        )
    return pd.DataFrame(rows)


def setting(results: Results, name: str) -> int:
    """Return a setting that the experiment holds fixed."""
    return int(results.table[name].iloc[0])


def near(curve: pd.Series, x: float) -> float:
    """Return the value at the nearest point."""
    return curve.iloc[np.abs(curve.index - x).argmin()]


def largest_rise(curve: pd.Series) -> float:
    """Return the largest relative rise from one point to the next, negative if all fall."""
    return curve.pct_change().max()


def largest_fall(curve: pd.Series) -> float:
    """Return `largest_rise` for the curve read from right to left."""
    return largest_rise(curve[::-1])


def peaks(curve: pd.Series) -> pd.Series:
    """Return the interior local maxima."""
    return curve[(curve > curve.shift(1)) & (curve >= curve.shift(-1))]


def slope(curve: pd.Series) -> float:
    """Return the slope of the least-squares line on log-log axes."""
    return np.polyfit(np.log(curve.index.to_numpy(float)), np.log(curve.to_numpy(float)), 1)[0]


def mismatch(results: Results, x: str, predictor: str, quantity: str, **where: object) -> pd.Series:
    """Return |simulation/theory − 1| at the simulated points where theory is not zero."""
    theory = results.curve(x, predictor, quantity, "theory", **where)
    simulated = results.curve(x, predictor, quantity, "simulation", **where)
    return (simulated / theory[theory > 0] - 1).abs().dropna()
