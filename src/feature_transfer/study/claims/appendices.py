"""The rates of convergence, the minimax objective, Algorithm 1, and the upstream priors."""

from functools import partial

import numpy as np
import pandas as pd

from feature_transfer.study.claims.claim import (
    FINITE_SIZE,
    OURS,
    Claim,
    Tables,
    mismatch,
    setting,
    slope,
)
from feature_transfer.study.tables.results import deviation, forecast_gaps


def _rate_in_n(tables: Tables) -> float:
    return max(
        slope(deviation(tables["concentration_in_n"], "n", predictor))
        for predictor in ("rp", "eep")
    )


def _rate_in_q(tables: Tables) -> float:
    curve = deviation(tables["concentration_in_q"], "q", "rp")
    return slope(curve / np.sqrt(np.log(curve.index) / curve.index))


def _rate_upstream(tables: Tables) -> float:
    gaps = forecast_gaps(tables["upstream"])
    gaps = gaps[(gaps["predictor"] == "rp") & (gaps["n_pre"] >= 2 * gaps["p"])]
    return max(
        slope(rows.groupby("n_pre")["value"].mean()) for _, rows in gaps.groupby("sigma_pre")
    )


def _upstream(tables: Tables, predictor: str, prior: str, source: str = "theory") -> pd.Series:
    rows = tables["upstream"].rows(
        predictor=predictor, prior=prior, source=source, quantity="total"
    )
    return rows.groupby(["n_pre", "sigma_pre"])["value"].mean()


def _over_rp(prior: str, tables: Tables) -> float:
    return (_upstream(tables, "eep", prior) / _upstream(tables, "rp", "known")).max()


def _plug_in_at_the_papers_scale(tables: Tables) -> float:
    found = tables["upstream_unscaled"]
    return (found.curve("n_pre", "eep") / found.curve("n_pre", "rp")).max()


def _forecast_error(tables: Tables) -> float:
    forecast = _upstream(tables, "eep", "noise_aware", "forecast")
    errors = (forecast / _upstream(tables, "eep", "noise_aware") - 1).abs()
    fewest_rows = 2 * setting(tables["upstream"], "p")
    return errors.loc[fewest_rows:].max()


def _minimax_wins(tables: Tables) -> float:
    worst = tables["minimax"].curve("q", "eep", objective="worst", score="worst")
    average = tables["minimax"].curve("q", "eep", objective="average", score="worst")
    return (worst / average).loc[setting(tables["minimax"], "n") + 1 :].min()


def _worst_task(tables: Tables) -> float:
    return mismatch(tables["minimax"], "q", "eep", "total", objective="worst", score="worst").mean()


def _adam_gap(tables: Tables) -> float:
    values = tables["convergence"].curve("solver", "eep", "objective", "solver")
    return values["adam"] / values["auto"] - 1


CLAIMS = [
    Claim("Thm 3.3", "|R − ℜ| falls at least like n^(−1/7) (log-log slope)",
          _rate_in_n, "≤", -0.143, -0.1),
    Claim("Prop. 4.7", "The spread over tasks falls at least like √(log q/q) (slope of their ratio)",
          _rate_in_q, "≤", 0, 0.1),
    Claim("Thm H.1", "For a fixed B̂, |ℜ̃ − ℜ| falls at least like √(p/n_pre) (log-log slope)",
          _rate_upstream, "≤", -0.5, -0.4),
    Claim(OURS, "With the paper's B⋆ and σ_pre = 1, the plug-in EEP beats RP from n_pre = 1.1p up (largest ratio)",
          _plug_in_at_the_papers_scale, "≤", 0.95, 1),
    Claim(OURS, "With B⋆ scaled down to columns of unit norm, and n_pre near p, it can be worse than RP (largest ratio)",
          partial(_over_rp, "ols"), "≥", 1.1, 1.01),
    Claim(OURS, "EEP with the noise-aware prior is no worse than RP, if upstream rows have Σ (largest ratio)",
          partial(_over_rp, "noise_aware"), "≤", 1.01, 1.1),
    Claim(OURS, "The noise-aware EEP forecasts its own risk from n_pre = 2p up (largest relative error)",
          _forecast_error, "≤", 0.1, 0.2),
    Claim(OURS, "For q > n, the minimax optimum lowers the worst-case risk of the average's (least ratio)",
          _minimax_wins, "≤", 0.95, 0.99),
    Claim("Prop. D.2", "ℜ_worst is the risk of the worst fixed task (mean relative error of simulation)",
          _worst_task, "≤", 0.05, 0.15, FINITE_SIZE),
    Claim(OURS, "Algorithm 1 stops at EEP's optimum (relative excess)", _adam_gap, "≤", 0.001, 0.02,
          "Its rule stops once seven episodes gain under 0.1%, a little above the optimum. The paper claims no more."),
]  # fmt: skip
