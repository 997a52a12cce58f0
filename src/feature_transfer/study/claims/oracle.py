"""Figure 1 and Theorem 3.3."""

from functools import partial

import pandas as pd

from feature_transfer.study.claims.claim import Claim, Tables, mismatch, peaks, setting


def _agreement(quantity: str, tables: Tables) -> float:
    errors = [mismatch(tables["oracle"], "n", name, quantity) for name in ("rp", "oracle")]
    return pd.concat(errors).mean()


def _stray_peaks(tables: Tables) -> float:
    h, found = setting(tables["oracle"], "h"), peaks(tables["oracle"].curve("n", "rp"))
    return (abs(found.index / h - 1) > 0.03).sum() if len(found) else float("nan")


def _bump(quantity: str, tables: Tables) -> float:
    """Return the height of a peak near n = q over the troughs beside it, or 1 without one."""
    q, h = setting(tables["oracle"], "q"), setting(tables["oracle"], "h")
    curve = tables["oracle"].curve("n", "oracle", quantity).loc[: h - 1]
    found = peaks(curve).loc[0.7 * q : 1.3 * q]
    if found.empty:
        return 1.0
    top = found.idxmax()
    return curve[top] / max(curve.loc[:top].min(), curve.loc[top:].min())


def _oracle_over_rp(tables: Tables) -> float:
    found = tables["oracle"]
    ratio = found.curve("n", "oracle") / found.curve("n", "rp")
    return ratio.loc[: setting(found, "h") - 1].max()


def _rich(quantity: str, tables: Tables) -> pd.DataFrame:
    """Return the simulated rows with more samples than rank Σ."""
    rows = tables["oracle"].rows(source="simulation", quantity=quantity)
    return rows[rows["n"] > rows["h"]]


def _rich_risk(tables: Tables) -> float:
    rows = _rich("total", tables)
    formula = rows["noise_variance"] * rows["h"] / (rows["n"] - rows["h"])
    return (rows["value"] / formula - 1).abs().max()


CLAIMS = [
    *(
        Claim("Fig. 1", f"Simulation matches theory for the {word} (mean relative error)",
              partial(_agreement, quantity), "≤", 0.05, 0.15)
        for quantity, word in (("total", "risk"), ("bias", "bias"), ("variance", "variance"))
    ),
    Claim("Fig. 1", "RP's risk peaks only at n = p (other peaks)", _stray_peaks, "≤", 0, 0),
    Claim("Fig. 1", "The oracle's risk peaks again at n = q (height over the troughs beside it)",
          partial(_bump, "total"), "≥", 1.1, 1.01),
    Claim("Fig. 1", "The oracle's peak at n = q is a divergence (height over the troughs beside it)",
          partial(_bump, "total"), "≥", 10, 3),
    Claim("Fig. 1", "The oracle's bias has no peak at n = q (height over the troughs beside it)",
          partial(_bump, "bias"), "≤", 1, 1.01),
    Claim("Fig. 1", "The oracle is not consistently better than RP (largest ratio of their risks)",
          _oracle_over_rp, "≥", 1.05, 1),
    Claim("Thm 3.3", "For n > p the bias is 0 (largest simulated B + V_X)",
          lambda tables: _rich("semiclassical_bias", tables)["value"].max(), "≤", 1e-12, 1e-6),
    Claim("Thm 3.3", "For n > p the risk is σ²h/(n − h) (largest relative error of simulation)",
          _rich_risk, "≤", 0.05, 0.15),
]  # fmt: skip
