"""Figures 2, 4, 5 and 6."""

from functools import partial

import pandas as pd

from feature_transfer.study.claims.claim import (
    FINITE_SIZE,
    Claim,
    Tables,
    largest_fall,
    largest_rise,
    mismatch,
    near,
    setting,
)

#: Each experiment's swept setting.
AXES = {
    "samples": "n", "rank": "m", "width": "k",
    "samples_few_features": "n", "rank_many_features": "m", "width_many_features": "k",
    "features": "q", "snr": "snr", "correlation": "rho",
}  # fmt: skip
ALL, TUNED = ("rp", "ofp", "eep"), ("ofp", "eep")
NEARLY_FLAT = "The paper says that it typically holds flat. It moves by a small factor, against about ten for q > n."
DEPENDS_ON_SNR = "The trade of bias for variance that the paper describes shows at SNR 2. At the caption's SNR 10, bias costs more, and the exact optimum stays near OFP's."


def _curve(tables: Tables, name: str, predictor: str, quantity: str = "total") -> pd.Series:
    return tables[name].curve(AXES[name], predictor, quantity)


def _agreement(tables: Tables) -> float:
    errors = [
        mismatch(tables[name], x, predictor, "total")
        for name, x in AXES.items()
        for predictor in ALL
    ]
    return pd.concat(errors).mean()


def _eep_over(rival: str, tables: Tables) -> float:
    """Return the mean ratio in Figure 2. It cannot pass 1 anywhere, as EEP's choices hold theirs."""
    ratios = [
        _curve(tables, name, "eep") / _curve(tables, name, rival) for name in ("samples", "rank")
    ]
    return pd.concat(ratios).mean()


def _growth_towards_h(tables: Tables) -> float:
    curves = [_curve(tables, "samples", predictor, "noise_variance") for predictor in ALL]
    return min(curve.iloc[-1] / curve.iloc[len(curve) // 2] for curve in curves)


def _swell_at_rank(predictor: str, tables: Tables) -> float:
    curve = _curve(tables, "rank", predictor, "variance")
    return near(curve, setting(tables["rank"], "n")) / curve.iloc[-1]


def _ratio_at(name: str, place: int, rival: str, tables: Tables) -> float:
    ratio = _curve(tables, name, "eep") / _curve(tables, name, rival)
    return ratio.iloc[place]


def _bias_share(name: str, tables: Tables) -> float:
    """Return the larger of OFP's and EEP's bias over RP's, at the largest width."""
    rp = _curve(tables, name, "rp", "bias")
    return max((_curve(tables, name, predictor, "bias") / rp).iloc[-1] for predictor in TUNED)


def _trend(
    change: str, name: str, quantity: str, predictors: tuple[str, ...], tables: Tables
) -> float:
    measure = largest_rise if change == "rise" else largest_fall
    return max(measure(_curve(tables, name, predictor, quantity)) for predictor in predictors)


def _variance_peak_in_k(tables: Tables) -> float:
    peak = _curve(tables, "width", "eep", "noise_variance").idxmax()
    return abs(peak / setting(tables["width"], "q") - 1)


def _range(name: str, tables: Tables) -> float:
    curve = _curve(tables, name, "eep")
    return curve.max() / curve.min()


def _flat_in_n(tables: Tables) -> float:
    name = "samples_few_features"
    curve = _curve(tables, name, "eep").loc[: setting(tables[name], "p") / 2]
    return curve.max() / curve.min()


def _growth(name: str, tables: Tables) -> float:
    curve = _curve(tables, name, "eep")
    return (curve.iloc[0] if AXES[name] == "n" else curve.iloc[-1]) / curve.min()


def _towards_rp(name: str, x: str, place: int, tables: Tables) -> float:
    """Return where EEP's bias lies, from 0 at OFP's to 1 at RP's."""
    rp, ofp, eep = (tables[name].curve(x, predictor, "bias").iloc[place] for predictor in ALL)
    return (eep - ofp) / (rp - ofp)


CLAIMS = [
    Claim("Figs. 2, 5, 6", "Simulation matches theory for the risk (mean relative error)",
          _agreement, "≤", 0.05, 0.15, FINITE_SIZE),
    Claim("Fig. 2", "At full width EEP has a lower risk than OFP (mean ratio)",
          partial(_eep_over, "ofp"), "≤", 0.95, 0.99),
    Claim("Fig. 2", "At full width EEP has a lower risk than RP (mean ratio)",
          partial(_eep_over, "rp"), "≤", 0.95, 0.99),
    Claim("Fig. 2", "No predictor removes the divergence at n = h (least growth of V_Xε from n ≈ h/2)",
          _growth_towards_h, "≥", 3, 1.5),
    Claim("Fig. 2", "OFP's variance explodes at m ≈ n (over its value at the largest m)",
          partial(_swell_at_rank, "ofp"), "≥", 2, 1.5),
    Claim("Fig. 2", "EEP's variance does not explode at m ≈ n (over its value at the largest m)",
          partial(_swell_at_rank, "eep"), "≤", 1.2, 1.5),
    Claim("Fig. 2", "EEP starts at RP (ratio of their risks at the smallest k)",
          partial(_ratio_at, "width", 0, "rp"), "≥", 0.9, 0.75),
    Claim("Fig. 2", "EEP passes OFP as k grows (ratio of their risks at the largest k)",
          partial(_ratio_at, "width", -1, "ofp"), "≤", 0.95, 1),
    Claim("Fig. 2", "For q < n, OFP and EEP remove the bias completely (share of RP's bias)",
          partial(_bias_share, "width"), "≤", 1e-6, 0.01,
          "They can remove it, as the paper says. The least risk keeps a trace of bias, which buys a lower variance."),
    Claim("Fig. 5", "For q > n, OFP and EEP do not remove the bias (share of RP's bias)",
          partial(_bias_share, "width_many_features"), "≥", 0.05, 0.01),
    Claim("Fig. 4", "The bias rises with p/n (largest relative step the other way)",
          partial(_trend, "rise", "samples", "bias", ALL), "≤", 0, 0.05),
    Claim("Fig. 4", "V_Xε falls with p/n (largest relative step the other way)",
          partial(_trend, "fall", "samples", "noise_variance", ALL), "≤", 0, 0.05,
          "EEP's V_Xε has a plateau about n = q, on which one step goes slightly the other way."),
    Claim("Fig. 4", "EEP's V_Xε rises until k = q and then falls (distance of its peak from q, over q)",
          _variance_peak_in_k, "≤", 0.15, 0.4),
    Claim("Fig. 5", "For q < n, EEP's risk is flat in p/n ≥ 2 (largest over smallest)",
          _flat_in_n, "≤", 1.25, 2, NEARLY_FLAT),
    Claim("Fig. 5", "For q < n, EEP's risk is flat in m (largest over smallest)",
          partial(_range, "rank"), "≤", 1.25, 2, NEARLY_FLAT),
    Claim("Fig. 5", "For q > n, EEP's risk rises with p/n (last over smallest)",
          partial(_growth, "samples"), "≥", 2, 1.25),
    Claim("Fig. 5", "For q > n, EEP's risk rises with m (last over smallest)",
          partial(_growth, "rank_many_features"), "≥", 2, 1.25),
    *(
        Claim("Fig. 6", f"OFP's and EEP's risk {text} (largest relative step the other way)",
              partial(_trend, change, name, "total", TUNED), "≤", 0, 0.05)
        for text, change, name in (
            ("rises with q", "fall", "features"),
            ("rises with the SNR", "fall", "snr"),
            ("falls with ϱ", "rise", "correlation"),
        )
    ),
    *(
        Claim("Fig. 6", f"At large q, EEP's bias approaches RP's: at SNR {snr} (0 is OFP's bias, 1 is RP's)",
              partial(_towards_rp, name, "q", -1), "≥", 0.75, 0.5, DEPENDS_ON_SNR)
        for snr, name in ((10, "features"), (2, "features_low_snr"))
    ),
    *(
        Claim("Fig. 6", f"EEP's bias moves from RP's to OFP's as ϱ grows: at SNR {snr} (at ϱ = 0, where 0 is OFP's bias and 1 is RP's)",
              partial(_towards_rp, name, "rho", 0), "≥", 0.75, 0.5, DEPENDS_ON_SNR)
        for snr, name in ((10, "correlation"), (2, "correlation_low_snr"))
    ),
    Claim("Fig. 6", "At SNR 2 it ends near OFP's (at the largest ϱ, on the same scale)",
          partial(_towards_rp, "correlation_low_snr", "rho", -1), "≤", 0.25, 0.5),
]  # fmt: skip
