"""Figures 3, 7 and 8, and Theorem 5.1. Subspaces are compared, since single vectors can be arbitrary."""

from functools import partial

import numpy as np
import pandas as pd

from feature_transfer.study.claims.claim import OURS, Claim, Tables, setting

#: An eigenvalue of B̂B̂ᵀ counts as non-zero above this share of the largest.
NONZERO = 1e-3

FEW, MANY = 0, -1  #: the sweep's smallest and largest q


def _array(
    tables: Tables, name: str, side: int, array: str, snr: str = "max"
) -> tuple[np.ndarray, int]:
    """Return an array of the optimum at that q and SNR, and q."""
    rows = tables[name].rows(repeat=0, predictor="eep")
    if "snr" in rows:
        rows = rows[rows["snr"] == rows["snr"].agg(snr)]
    row = rows.sort_values("q").iloc[side]
    return tables[name].array(row["case"], array), row["q"]


def _top_overlap(tables: Tables) -> float:
    overlap, q = _array(tables, "structure", FEW, "with_features")
    return (overlap[:q, :q] ** 2).sum() / q


def _gap(name: str, side: int, tables: Tables) -> float:
    values, q = _array(tables, name, side, "eigenvalues")
    return values[q - 1] / values[q]


def _largest_gap(tables: Tables) -> float:
    values, _ = _array(tables, "bias_only", MANY, "eigenvalues")
    return -np.diff(values).min() / values[0]


def _order(name: str, side: int, snr: str, skip_top: bool, tables: Tables) -> float:
    """Return the correlation of i with q̂ᵢ's mean place among Σ's eigenvectors. −1 is reverse."""
    overlap, q = _array(tables, name, side, "with_covariance", snr)
    places = overlap**2 @ np.arange(len(overlap))
    if skip_top:
        places = places[q:]
    return np.corrcoef(np.arange(len(places)), places)[0, 1]


def _half_mass(name: str, side: int, half: int, tables: Tables) -> float:
    """Return the share of B̂'s top quarter of eigenvectors in Σ's top (0) or bottom (1) half."""
    overlap, _ = _array(tables, name, side, "with_covariance", "min")
    top_quarter = overlap[: len(overlap) // 4]
    halves = np.array_split(top_quarter**2, 2, axis=1)
    return halves[half].sum(1).mean()


def _nonzero(side: int, tables: Tables) -> float:
    values, q = _array(tables, "bias_only", side, "eigenvalues")
    return (values > NONZERO * values[0]).sum() / q


def _reversal(tables: Tables) -> float:
    maps = [_array(tables, "variance_only", side, "with_covariance")[0] for side in (FEW, MANY)]
    return min(np.fliplr(overlap).diagonal().min() for overlap in maps)


def _least_variance(tables: Tables) -> float:
    rows = tables["variance_only"].rows(source="theory", quantity="noise_variance")
    factor = rows["value"] / rows["noise_variance"]
    return (factor * (rows["h"] / rows["n"] - 1) - 1).abs().max()


def _theorem(hard: bool, tables: Tables) -> float:
    found = tables["selection"]

    def curve(quantity: str, source: str) -> pd.Series:
        return found.curve("support", "spectrum", quantity, source)

    formula = curve("least_bias", "theorem_5_1")
    chosen = (curve("h1", "theorem_5_1") <= setting(found, "n")) == hard
    return (curve("bias", "theory") - formula)[chosen].abs().max() / formula.max()


def _spectrum_ratio(top: str, bottom: str, tables: Tables) -> float:
    found = tables["spectrum"]
    return (found.curve("support", top) / found.curve("support", bottom)).max()


CLAIMS = [
    Claim("Fig. 3", "High SNR, q < n: the top q eigenvectors span B⋆ (overlap of the subspaces)",
          _top_overlap, "≥", 0.95, 0.8),
    Claim("Fig. 3", "High SNR, q < n: the spectrum has a gap at q (ratio across it)",
          partial(_gap, "structure", FEW), "≥", 5, 2),
    Claim("Fig. 3", "High SNR, q < n: the other eigenvectors follow Σ in reverse (correlation)",
          partial(_order, "structure", FEW, "max", True), "≤", -0.9, -0.5),
    *(
        Claim("Fig. 3", f"Low SNR, {text}: Σ's bottom eigenvectors dominate (share of the top quarter)",
              partial(_half_mass, "structure", side, 1), "≥", 0.8, 0.6)
        for side, text in ((FEW, "q < n"), (MANY, "q > n"))
    ),
    Claim("Fig. 7", "Bias only, q < n: exactly q eigenvalues are non-zero (|count/q − 1|)",
          lambda tables: abs(_nonzero(FEW, tables) - 1), "≤", 0, 0.05),
    Claim("Fig. 7", "Bias only, q > n: about 120 in 150 are non-zero (|count/0.8q − 1|)",
          lambda tables: abs(_nonzero(MANY, tables) / 0.8 - 1), "≤", 0.1, 0.2),
    Claim("Fig. 7", "Bias only, q > n: the spectrum has no gap (largest step over the top eigenvalue)",
          _largest_gap, "≤", 0.1, 0.2, "With few eigenvalues, the steps between them are larger than at the paper's size."),
    Claim("Fig. 7", "Variance only: the eigenvectors are Σ's, exactly reversed (least alignment)",
          _reversal, "≥", 0.999, 0.9),
    Claim("Prop. F.2", "The least 𝒱 is 1/(h/n − 1) (relative error)", _least_variance, "≤", 1e-8, 1e-3),
    Claim("Fig. 8", "With B⋆ = I the top eigenvectors are among Σ's top half (share of the top quarter)",
          partial(_half_mass, "uninformative", FEW, 0), "≥", 0.8, 0.6),
    Claim("Thm 5.1", "For h₁ ≤ n the least bias is 0 (the solver's, over the sweep's largest)",
          partial(_theorem, True), "≤", 1e-6, 1e-3),
    Claim("Thm 5.1", "For h₁ > n Eq. 21's value is the numerical optimum (error over the sweep's largest bias)",
          partial(_theorem, False), "≤", 1e-6, 1e-3),
    Claim(OURS, "The solution of the relaxation (67) is close to that of (66) (largest ratio of their risks)",
          partial(_spectrum_ratio, "relaxation", "spectrum"), "≤", 1.05, 1.25,
          "The relaxation bounds 𝒱𝔅 by ((𝔅 + 𝒱)/2)², which is loose where the two differ."),
    Claim(OURS, "Aligning B̂ with Σ can double EEP's risk (largest ratio)",
          partial(_spectrum_ratio, "spectrum", "eep"), "≥", 2, 1.5),
]  # fmt: skip
