"""Proved lower bounds on the objective."""

import math
from dataclasses import replace

from feature_transfer.model.representation import from_factor
from feature_transfer.solvers.optimisation import Optimisation
from feature_transfer.theory.asymptotics import whitened_risk


def lower_bound(optimisation: Optimisation) -> float:
    """Return a value that no kernel of any width falls below: the mean of each setting's bound.

    Without `with_ridge`, it holds only for kernels of full rank at λ₀ = 0, which interpolate.
    """
    settings = optimisation.settings
    return sum(map(_bound, settings)) / len(settings)


def _bound(setting: Optimisation) -> float:
    if setting.space.shift:
        return _bayes_risk(setting)
    if not setting.is_least_squares:
        return setting.optimum.value
    h, noise = setting.space.rank, setting.objective.on_factor
    if noise == 0:
        return 0.0
    return noise * h / (setting.n - h) if setting.n > h else math.inf


def _bayes_risk(setting: Optimisation) -> float:
    """Return the risk of the posterior mean, which is the least under every test covariance.

    Unequal weights on B and V_X are lowered to the smaller, and the worst case to the average
    over the sphere of tasks.
    """
    space, objective = setting.space, setting.objective
    weight = min(objective.on_bias, objective.on_product)
    if weight == 0:
        return 0.0
    factor = setting.problem.task_factor("worst" if space.worst else "average", space.eta.device)
    # Scaling the tasks' variance by 1/q is scaling the noise by q, and then the risk by 1/q.
    q = factor.shape[1] if space.worst else 1
    noise = q * objective.on_factor / weight
    averaged = replace(space, worst=False, noise_variance=noise)
    risk = whitened_risk(averaged, from_factor(factor, setting.penalty), setting.n, noise)
    return weight * risk.total / q if math.isfinite(risk.total) else 0.0
