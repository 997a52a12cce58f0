"""Whether transfer helps, and how many labels it saves, in plain words."""

import numpy as np
import pandas as pd

#: A difference counts if it is two standard errors over tasks, and this share of the error.
MARGIN = 0.03


def verdict(errors: pd.DataFrame) -> str:
    """From each predictor's errors, indexed by n and task.

    Transfer helps only where it beats `control` too, which shares its tuning but learns no
    directions. Even unrelated tasks can tell how noisy a new one is.
    """
    means = errors.groupby(level=0).mean()
    shares = 1 - means["transfer"] / means["ridge"]

    def below(low: str, high: str) -> pd.Series:
        gains = (errors[high] - errors[low]).groupby(level=0)
        return gains.mean() > np.maximum(2 * gains.sem(), MARGIN * means[high])

    beats_ridge = below("transfer", "ridge") & below("transfer", "mean")
    better = means.index[beats_ridge & below("transfer", "control")]
    if len(better):
        n = better[(len(better) - 1) // 2]
        needed = _needed(means["ridge"], n, means["transfer"][n])
        text = (
            f"Transfer helps with {_listed(better)} labels: with {n}, its error is {shares[n]:.0%} "
            f"below that of leave-one-out ridge, which {needed}."
        )
    else:
        text = (
            f"Transfer does not help here: with {_listed(means.index)} labels, the learnt prior is "
            "never clearly better than the best of the methods that do without it."
        )
        if beats_ridge.any():
            text += (
                f" Its error is up to {shares[beats_ridge].max():.0%} below that of leave-one-out "
                "ridge only because it is better tuned."
            )
    if len(worse := means.index[below("ridge", "transfer")]):
        text += f" With {_listed(worse)} labels it does worse than ridge."
    return text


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
