"""Figure 1 and Theorem 3.3."""

from functools import partial

import pandas as pd

from feature_transfer.study.claims.claim import (
    FINITE_SIZE,
    Claim,
    Tables,
    mismatch,
    peaks,
    setting,
    slope,
)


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


def _peak_growth(predictor: str, tables: Tables) -> float:
    """Return the log-log slope in p of V_Xε at n = q, at the figure's SNR."""
    found = tables["peak"]
    return slope(found.curve("p", predictor, "noise_variance", snr=found.table["snr"].max()))


def _oracle_over_rp(tables: Tables) -> float:
    """Return the largest ratio about n = q. Near n = p and beyond, the two coincide anyway."""
    found = tables["oracle"]
    ratio, q = found.curve("n", "oracle") / found.curve("n", "rp"), setting(found, "q")
    return ratio.loc[0.7 * q : 1.3 * q].max()


def _oracle_over_rp_at_low_snr(tables: Tables) -> float:
    found = tables["peak"].where(snr=tables["peak"].table["snr"].min())
    return (found.curve("p", "oracle") / found.curve("p", "rp")).iloc[-1]


def _rich_risk(tables: Tables) -> float:
    rows = tables["oracle"].rows(source="simulation", quantity="total")
    rows = rows[rows["n"] > rows["h"]]
    formula = rows["noise_variance"] * rows["h"] / (rows["n"] - rows["h"])
    return (rows["value"] / formula - 1).abs().max()


CLAIMS = [
    *(
        Claim("Fig. 1", f"Simulation matches theory for the {word} (mean relative error)",
              partial(_agreement, quantity), "≤", 0.05, 0.15, FINITE_SIZE)
        for quantity, word in (("total", "risk"), ("bias", "bias"), ("variance", "variance"))
    ),
    Claim("Fig. 1", "RP's risk peaks only at n = p (other peaks)", _stray_peaks, "≤", 0, 0),
    Claim("Fig. 1", "The oracle's risk peaks again at n = q (height over the troughs beside it)",
          partial(_bump, "total"), "≥", 1.1, 1.01),
    Claim("Fig. 1", "The oracle's peak at n = q diverges as p grows (log-log slope of V_Xε there)",
          partial(_peak_growth, "oracle"), "≥", 0.25, 0.1),
    Claim("Fig. 2", "Tuning λ removes that divergence (the larger of OFP's and EEP's slopes)",
          lambda tables: max(_peak_growth(name, tables) for name in ("ofp", "eep")), "≤", 0.1, 0.25),
    Claim("Fig. 1", "The oracle's bias has no peak at n = q (height over the troughs beside it)",
          partial(_bump, "bias"), "≤", 1, 1.01),
    Claim("Fig. 1", "The oracle is not consistently better than RP: at SNR 10 (largest ratio of their risks about n = q)",
          _oracle_over_rp, "≥", 1.05, 1,
          "At this p the peak is still below RP's risk. It grows with p while RP's risk does not, and it passes RP at SNR 2."),
    Claim("Fig. 1", "The oracle is not consistently better than RP: at SNR 2 (ratio of their risks at n = q)",
          _oracle_over_rp_at_low_snr, "≥", 1.05, 1),
    Claim("Thm 3.3", "For n > p the risk is σ²h/(n − h) (largest relative error of simulation)",
          _rich_risk, "≤", 0.05, 0.15, FINITE_SIZE),
]  # fmt: skip
