"""Whether transfer helps, against which rival, and which method to use, in plain words."""

import numpy as np
import pandas as pd
from scipy import stats

from feature_transfer.few_shot.rivals import RIVALS

#: A gain counts if it is this share of the error, and so unlikely by chance over the tasks.
MARGIN = 0.03
CHANCE = 0.01
#: Labels saved are read off the rivals' curve only where that falls by this share between two n.
STEEP = 0.05


def verdict(errors: pd.DataFrame) -> str:
    """Return the verdict on errors with a row for each `n` and `task`, as `evaluate` gives them."""
    errors = errors.set_index(["n", "task"]).clip(lower=1e-12)
    means = errors.groupby("n").mean()
    rivals = [name for name in RIVALS if name in errors]
    best = means[rivals].idxmin(axis=1)
    # A win must hold against every rival, since the best on average may be so by one task's luck.
    wins = [
        n for n in means.index if all(_beats(errors.loc[n], "transfer", rival) for rival in rivals)
    ]
    losses = [n for n in means.index if _beats(errors.loc[n], best[n], "transfer")]

    def comparison(n: int) -> str:
        change = means.loc[n, "transfer"] / means.loc[n, best[n]] - 1
        amount = f"{abs(change):.0%} {'below' if change < 0 else 'above'}"
        if abs(change) < 0.005:
            amount = "level with"
        return f"With {n}, its error is {amount} that of the best rival, {RIVALS[best[n]].label}."

    if wins:
        n = _middle(wins)
        sentences = [f"Transfer helps with {listed(wins)} labels.", comparison(n)]
        sentences += _labels_saved(errors, rivals, n)
        advice = "Use TransferRegressor"
    else:
        n = _middle(losses or list(means.index))
        sentences = [
            f"Transfer does not help here: with {listed(list(means.index))} labels, it is never "
            "clearly better than the best rival.",
            comparison(n),
        ]
        advice = f"Use {RIVALS[best[n]].label}"
        if not losses:
            advice += ", or TransferRegressor, which is never clearly worse"
    if losses:
        sentences.append(f"With {listed(losses)} labels it is clearly worse.")
        if wins:
            advice += f", but {RIVALS[best[losses[0]]].label} with {losses[0]} labels"
    return " ".join([*sentences, f"{advice}."])


def listed(sizes: list[int]) -> str:
    """Return numbers as in "5, 10 or 20"."""
    *others, last = map(str, sizes)
    return f"{', '.join(others)} or {last}" if others else last


def _middle(sizes: list[int]) -> int:
    return sizes[(len(sizes) - 1) // 2]


def _beats(errors: pd.DataFrame, winner: str, loser: str) -> bool:
    """Gains count up to twice their usual size, so that one outlier cannot drown the others."""
    gains = np.log(errors[loser] / errors[winner])
    gains = gains.clip(-2 * gains.abs().median(), 2 * gains.abs().median())
    by_margin = errors[winner].mean() < (1 - MARGIN) * errors[loser].mean()
    return bool(by_margin and gains.mean() > stats.t.isf(CHANCE, len(gains) - 1) * gains.sem())


def _labels_saved(errors: pd.DataFrame, rivals: list[str], n: int) -> list[str]:
    """Return a sentence on where the best rival's curve falls to transfer's error at n, if any."""
    for larger in [size for size in errors.index.unique("n") if size > n]:
        # The curve must be that of the same tasks at each n.
        tasks = errors.loc[larger].index
        means = errors[errors.index.isin(tasks, "task")].groupby("n").mean().loc[n:larger]
        curve, target = means[rivals].min(axis=1), means.loc[n, "transfer"]
        before, after = curve.iloc[-2], curve.iloc[-1]
        if after <= target:
            if before <= target or after > (1 - STEEP) * before:
                return []
            share = np.log(before / target) / np.log(before / after)
            needed = round(curve.index[-2] * (larger / curve.index[-2]) ** share)
            if needed == n:
                return []
            return [f"A rival needs about {needed} labels to match that, {needed - n} more."]
    return []
