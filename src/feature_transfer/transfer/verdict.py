"""Whether transfer helps, and how many labels it saves, in plain words."""

import numpy as np
import pandas as pd

#: A difference counts if it is at least this share of ridge's error, and two standard errors.
MARGIN = 0.05


def verdict(errors: pd.DataFrame) -> str:
    """From the errors of `transfer` and `ridge`, indexed by n and task."""
    means = errors.groupby(level=0).mean()
    gains = (errors["ridge"] - errors["transfer"]).groupby(level=0)
    share = gains.mean() / means["ridge"]
    clear = (share.abs() >= MARGIN) & (gains.mean().abs() > 2 * gains.sem())
    # Tuning on a few labels can make ridge worse than their mean. Avoiding that is no transfer.
    better = share.index[clear & (share > 0) & (means["transfer"] < (1 - MARGIN) * means["mean"])]
    worse = share.index[clear & (share < 0)]
    warning = f" With {_listed(worse)} labels it does worse than ridge." * bool(len(worse))
    if not len(better):
        return (
            f"Transfer does not help here: with {_listed(share.index)} labels, its error is never "
            f"clearly below both that of leave-one-out ridge and that of the labels' mean.{warning}"
        )
    n = better[(len(better) - 1) // 2]
    return (
        f"Transfer helps with {_listed(better)} labels: with {n}, its error is {share[n]:.0%} below "
        f"that of leave-one-out ridge, which {_needed(means['ridge'], n, means['transfer'][n])}.{warning}"
    )


def _needed(ridge: pd.Series, n: int, error: float) -> str:
    """Where ridge's curve first falls to this error, interpolated on log axes."""
    curve = ridge.loc[n:]
    if curve.index[-1] == n:
        return "needs more labels than were tried to match it"
    if curve.min() > error:
        most = curve.index[-1]
        return f"does not match it with {most} labels, so transfer saves more than {most - n}"
    pair = curve.iloc[: int((curve <= error).argmax()) + 1].iloc[:-3:-1]
    needed = round(np.exp(np.interp(np.log(error), np.log(pair + 1e-300), np.log(pair.index))))
    return f"needs about {needed} labels to match it, so transfer saves about {needed - n}"


def _listed(sizes: pd.Index) -> str:
    words = [str(n) for n in sizes]
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
