"""The lecture notes' formulas for random projections with Σ = I, as printed, against simulation."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from feature_transfer.study.claims.claim import (
    FINITE_SIZE,
    OURS,
    Claim,
    Tables,
    mismatch,
    peaks,
    setting,
)

#: A function of δ = m/n and γ = d/n, with σ = ‖θ‖ = 1.
Formula = Callable[[pd.Index, float], pd.Index]


def _error(quantity: str, overparametrised: bool, formula: Formula, tables: Tables) -> float:
    found = tables["isotropic_projections"]
    n = setting(found, "n")
    simulated = found.curve("k", "projection", quantity, "simulation")
    simulated = simulated[(simulated.index > n) == overparametrised]
    return (formula(simulated.index / n, setting(found, "p") / n) / simulated - 1).abs().mean()


def _general(tables: Tables) -> float:
    return mismatch(tables["decaying_projections"], "k", "projection", "total").mean()


def _first_descents(name: str, tables: Tables) -> float:
    found = tables[name]
    return len(peaks(-found.curve("k", "projection").loc[: setting(found, "n") - 1]))


def _second_descent(tables: Tables) -> float:
    """Return the simulated risk at the first δ > 1 over that at the last."""
    found = tables["isotropic_projections"]
    beyond = found.curve("k", "projection", source="simulation").loc[setting(found, "n") + 1 :]
    return beyond.iloc[0] / beyond.iloc[-1]


def _equation(
    source: str,
    text: str,
    quantity: str,
    overparametrised: bool,
    formula: Formula,
    reason: str = FINITE_SIZE,
) -> Claim:
    measure = partial(_error, quantity, overparametrised, formula)
    return Claim(
        source, f"{text} (mean relative error to simulation)", measure, "≤", 0.05, 0.15, reason
    )


CLAIMS = [
    _equation("Notes, Eq. 5", "For δ < 1 the variance is σ²δ/(1 − δ)", "noise_variance", False,
              lambda delta, gamma: delta / (1 - delta)),
    _equation("Notes, Eq. 6", "For δ < 1 the bias is (γ − δ)/(γ(1 − δ))", "semiclassical_bias", False,
              lambda delta, gamma: (gamma - delta) / (1 - delta) / gamma),
    _equation("Notes, Eq. 13", "For δ > 1 the variance is σ²(1/(γ − 1) + 1/(δ − 1))", "noise_variance", True,
              lambda delta, gamma: 1 / (gamma - 1) + 1 / (delta - 1)),
    _equation("Notes, Eq. 14", "For δ > 1 the bias is (1 − 1/γ)δ/(1 − δ), as printed", "semiclassical_bias",
              True, lambda delta, gamma: (1 - 1 / gamma) * delta / (1 - delta),
              "A misprint in the lecture notes: the sign. With δ − 1 the formula matches simulation."),
    _equation(OURS, "For δ > 1 the bias is (1 − 1/γ)δ/(δ − 1), the notes' Eq. 14 with its sign mended", "semiclassical_bias",
              True, lambda delta, gamma: (1 - 1 / gamma) * delta / (delta - 1)),
    Claim("Notes, Fig. 1", "The risk descends again beyond δ = 1 (simulated, first point over last)",
          _second_descent, "≥", 2, 1.25),
    Claim(OURS, "With Σ = I and SNR 1 there is no first descent (minima of the risk for δ < 1)",
          partial(_first_descents, "isotropic_projections"), "≤", 0, 0),
    Claim(OURS, "A decaying spectrum has a first descent (minima of the risk for δ < 1)",
          partial(_first_descents, "decaying_projections"), "≥", 1, 1),
    Claim(OURS, "The formulas for any Σ match simulation (mean relative error)",
          _general, "≤", 0.05, 0.15, FINITE_SIZE),
]  # fmt: skip
