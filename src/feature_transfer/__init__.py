"""Optimal feature transfer for linear regression.

The package has three jobs:

    model, theory, solvers, simulation, upstream    the papers' mathematics
    study                                           experiments that a config file describes
    data, few_shot                                  a predictor for your own related tasks

Names load on first use, so that the workflow's light jobs import neither torch nor scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_MODULES = {
    "errors": ["InputError"],
    "few_shot.photographs": ["photographs"],
    "few_shot.pretrain": ["pretrain"],
    "few_shot.loading": ["load"],
    "few_shot.prior": ["Prior"],
    "few_shot.regressor": ["TransferRegressor"],
    "model.generators": [
        "aligned_features",
        "ar_covariance",
        "ar_features",
        "environment_covariance",
        "identity_covariance",
        "power_law_covariance",
        "power_law_spectrum",
        "spiked_covariance",
        "task_covariance_for_snr",
        "wishart_covariance",
    ],
    "model.predictor": ["fit_coefficients"],
    "model.problem": ["Problem"],
    "model.random_features": ["RandomFeatures", "random_features"],
    "model.representation": ["Representation"],
    "model.risk": ["Risk"],
    "simulation.monte_carlo": ["simulate", "simulate_projections"],
    "simulation.summary": ["SimulatedRisk"],
    "solvers.dispatch": ["Solution", "optimize"],
    "study.tables.reopening": ["results"],
    "theory.asymptotics": ["asymptotic_risk"],
    "theory.differentiable": ["kernel_risk"],
    "theory.projections": ["projection_risk"],
    "theory.selection": ["Selection", "spectrum_selection"],
    "upstream.estimate": ["estimate_problem"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

# Type checkers and editors read these imports. A test holds them equal to the table above.
if TYPE_CHECKING:
    from .errors import InputError as InputError
    from .few_shot.loading import load as load
    from .few_shot.photographs import photographs as photographs
    from .few_shot.pretrain import pretrain as pretrain
    from .few_shot.prior import Prior as Prior
    from .few_shot.regressor import TransferRegressor as TransferRegressor
    from .model.generators import aligned_features as aligned_features
    from .model.generators import ar_covariance as ar_covariance
    from .model.generators import ar_features as ar_features
    from .model.generators import environment_covariance as environment_covariance
    from .model.generators import identity_covariance as identity_covariance
    from .model.generators import power_law_covariance as power_law_covariance
    from .model.generators import power_law_spectrum as power_law_spectrum
    from .model.generators import spiked_covariance as spiked_covariance
    from .model.generators import task_covariance_for_snr as task_covariance_for_snr
    from .model.generators import wishart_covariance as wishart_covariance
    from .model.predictor import fit_coefficients as fit_coefficients
    from .model.problem import Problem as Problem
    from .model.random_features import RandomFeatures as RandomFeatures
    from .model.random_features import random_features as random_features
    from .model.representation import Representation as Representation
    from .model.risk import Risk as Risk
    from .simulation.monte_carlo import simulate as simulate
    from .simulation.monte_carlo import simulate_projections as simulate_projections
    from .simulation.summary import SimulatedRisk as SimulatedRisk
    from .solvers.dispatch import Solution as Solution
    from .solvers.dispatch import optimize as optimize
    from .study.tables.reopening import results as results
    from .theory.asymptotics import asymptotic_risk as asymptotic_risk
    from .theory.differentiable import kernel_risk as kernel_risk
    from .theory.projections import projection_risk as projection_risk
    from .theory.selection import Selection as Selection
    from .theory.selection import spectrum_selection as spectrum_selection
    from .upstream.estimate import estimate_problem as estimate_problem
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
