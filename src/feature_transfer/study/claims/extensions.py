"""Our own claims on covariate shift, shared representations, ridge and random features."""

from functools import partial

import pandas as pd

from feature_transfer.study.claims.claim import FINITE_SIZE, OURS, Claim, Tables, peaks
from feature_transfer.study.grid import CHOSEN_FOR, ITS_OWN

UNSHIFTED = {CHOSEN_FOR + "shift": "[0]"}
SHIFTED = {CHOSEN_FOR + "shift": ITS_OWN}


def _agreement(names: tuple[str, ...], tables: Tables) -> float:
    """Return the mean of |simulation/theory − 1| over all simulated cases."""
    errors = []
    for name in names:
        risks = tables[name].rows(quantity="total").pivot_table("value", ["case", "n"], "source")
        errors.append((risks["simulation"] / risks["theory"] - 1).abs().dropna())
    return pd.concat(errors).mean()


def _under_shift(predictor: str, chosen_for: dict[str, str], tables: Tables) -> pd.Series:
    return tables["shift"].where(**chosen_for).curve("test_covariance_rho", predictor)


def _reversal(tables: Tables) -> float:
    return (_under_shift("eep", UNSHIFTED, tables) / _under_shift("ofp", UNSHIFTED, tables)).max()


def _gain_from_knowing(tables: Tables) -> float:
    return (_under_shift("eep", SHIFTED, tables) / _under_shift("eep", UNSHIFTED, tables)).min()


def _outside(tables: Tables) -> float:
    eep, rp = (tables["outside"].curve("scored_on.outside", name) for name in ("eep", "rp"))
    return (eep / rp).max()


def _shared_over_n(tables: Tables) -> float:
    """Return the risk of the representation for the longest list of n, over that of each n's own."""
    found, key = tables["shared_sizes"], CHOSEN_FOR + "n"
    longest = max(found.table[key], key=lambda listed: listed.count(","))
    shared, own = (found.where(**{key: value}).curve("n", "eep") for value in (longest, ITS_OWN))
    return shared.mean() / own.mean()


def _shared_over_environments(tables: Tables) -> float:
    rows = tables["environments"].rows(predictor="eep", source="theory", quantity="total")
    shared, for_the_mean = (
        rows.loc[rows[CHOSEN_FOR + name] != ITS_OWN, "value"]
        for name in ("environment", "diversity")
    )
    return shared.mean() / for_the_mean.mean()


def _over_tuned_ridge(name: str, x: str, tables: Tables) -> float:
    eep, ridge = (tables[name].curve(x, predictor, ridge="best") for predictor in ("eep", "rp"))
    return (eep / ridge).max()


def _peaks_with_ridge(tables: Tables) -> float:
    return len(peaks(tables["ridge"].curve("n", "eep", ridge="best")))


def _gain_on_random_features(tables: Tables) -> float:
    found = tables["random_features"].where(ridge="best", activation="relu")
    eep, ridge = (
        found.curve("random_features", name, source="simulation") for name in ("eep", "rp")
    )
    return (eep / ridge).iloc[-1]


def _matches(text: str, *names: str) -> Claim:
    return Claim(
        OURS,
        f"{text} (mean relative error)",
        partial(_agreement, names),
        "≤",
        0.05,
        0.15,
        FINITE_SIZE,
    )


CLAIMS = [
    _matches("Under a shift, simulation matches theory", "shift", "shift_width", "shift_singular"),
    Claim(OURS, "A shift can put EEP behind OFP, if both ignore it (largest ratio of their risks)",
          _reversal, "≥", 1.05, 1),
    Claim(OURS, "Optimising for the shift can halve EEP's risk (least ratio)", _gain_from_knowing, "≤", 0.5, 0.6,
          "The gain depends on Σ, Σ′ and B⋆, and at these settings it is a little under half."),
    Claim(OURS, "Tasks outside the span of B⋆ can put EEP behind RP (largest ratio of their risks)",
          _outside, "≥", 1.05, 1),
    _matches("For shared representations, simulation matches theory", "shared_sizes", "environments"),
    Claim(OURS, "One representation serves a range of n (its mean risk over that of each n's own)",
          _shared_over_n, "≤", 1.05, 1.15),
    Claim(OURS, "For tasks with covariances of their own, their joint optimum beats that for the mean Σ (ratio)",
          _shared_over_environments, "≤", 0.95, 0.99),
    _matches("With a ridge, simulation matches theory", "ridge", "ridge_width", "ridge_worst"),
    Claim(OURS, "With the best ridge, EEP beats optimally tuned ridge regression at every n (largest ratio)",
          partial(_over_tuned_ridge, "ridge", "n"), "≤", 0.95, 0.99),
    Claim(OURS, "It does so in the worst case too, at every q (largest ratio)",
          partial(_over_tuned_ridge, "ridge_worst", "q"), "≤", 0.95, 0.99),
    Claim(OURS, "The best ridge removes EEP's divergence at n = h (peaks of its risk)", _peaks_with_ridge, "≤", 0, 0),
    _matches("On random features, simulation of the nonlinear map matches theory", "random_features"),
    Claim(OURS, "On ReLU features, EEP beats tuned ridge regression (ratio of simulated risks at the largest width)",
          _gain_on_random_features, "≤", 0.9, 0.99),
]  # fmt: skip
