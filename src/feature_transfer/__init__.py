"""Optimal feature transfer for linear regression.

Names load on first use, so that the workflow's light stages import neither torch nor scikit-learn.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "errors": ["InputError"],
    "model.generators": [
        "ar_covariance",
        "ar_features",
        "identity_covariance",
        "power_law_covariance",
        "task_covariance_for_snr",
        "wishart_covariance",
    ],
    "model.predictor": ["fit_coefficients"],
    "model.problem": ["Problem"],
    "model.representation": ["Representation"],
    "model.risk": ["Risk"],
    "simulation.monte_carlo": ["simulate", "simulate_projections"],
    "simulation.summary": ["SimulatedRisk"],
    "solvers.dispatch": ["Solution", "optimize"],
    "theory.asymptotics": ["asymptotic_risk"],
    "theory.projections": ["projection_risk"],
    "theory.selection": ["Selection", "spectrum_selection"],
    "transfer.photographs": ["photographs"],
    "transfer.pretrain": ["pretrain"],
    "transfer.prior": ["Prior", "load"],
    "transfer.regressor": ["TransferRegressor"],
    "upstream.estimate": ["estimate_problem"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
