"""The paper's equations as printed, in dense NumPy. They share nothing with the package."""

import numpy as np
from scipy.optimize import brentq


def function_of(matrix, function):
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * function(values.clip(0))) @ vectors.T


def penalty(representation):
    """Γ of Eq. 6, or of its exact form."""
    r = representation
    ratio = r.lam_alpha / r.lam if r.lam else None

    def eigenvalue(d2):
        if ratio is None:
            return r.lam_beta + 0 * d2
        if r.penalty == "exact":
            return r.lam_beta + r.lam_alpha / (d2 + ratio)
        return r.lam_beta + r.lam_alpha * (d2 + 4 * ratio) / (d2 + 2 * ratio) ** 2

    return function_of(r.features @ r.features.T, eigenvalue)


def predictor(gamma, X, y, ridge=0.0):
    """Eq. 5."""
    mapped = np.linalg.solve(gamma, X.T)
    return mapped @ np.linalg.pinv(X @ mapped + ridge * np.eye(len(X)), rcond=1e-11) @ y


def parts(problem, gamma, n, objective="average"):
    """𝔅, 𝒱𝔅 and σ²𝒱 of Eqs. 12 to 15, or of Eq. 55, for n < h."""
    root, inverse_root = function_of(gamma, np.sqrt), function_of(gamma, lambda r: r**-0.5)
    h, q = np.linalg.matrix_rank(problem.covariance), problem.features.shape[1]
    t, w = np.linalg.eigh(inverse_root @ problem.covariance @ inverse_root)
    t, w = t[-h:], w[:, -h:]
    b = np.exp(brentq(lambda s: np.mean(1 / (1 + t * np.exp(s))) - 1 + n / h, -80, 80, xtol=1e-14))
    variance = np.sum((t * b / (1 + t * b)) ** 2) / np.sum(t * b / (1 + t * b) ** 2)
    left = (np.sqrt(t) / (1 + t * b))[:, None] * (w.T @ root @ problem.features)
    if objective == "average":
        bias = np.trace(left @ problem.task_covariance @ left.T) / q
    else:
        bias = np.linalg.norm(left, 2) ** 2 * np.trace(problem.task_covariance) / q
    return np.array([bias, variance * bias, problem.noise_variance * variance])


def risk(problem, representation, n, objective="average"):
    return parts(problem, penalty(representation), n, objective).sum()


def simulated(problem, fit, n, task, designs, generator):
    """B, V_X and V_Xε by drawing data and calling `fit(X, labels)`, with a standard error of R."""
    root = test_root = function_of(problem.covariance, np.sqrt)
    if problem.test_covariance is not None:
        test_root = function_of(problem.test_covariance, np.sqrt)
    errors = []
    for _ in range(designs):
        X = generator.standard_normal((n, len(root))) @ root
        noise = problem.noise_variance**0.5 * generator.standard_normal(n)
        signal, added = fit(X, np.c_[X @ task, noise]).T
        errors.append([test_root @ (signal - task), test_root @ added])
    signal, added = np.moveaxis(errors, 1, 0)
    conditional, noise = (signal**2).sum(1), (added**2).sum(1)
    bias = ((signal.sum(0) ** 2).sum() - conditional.sum()) / (designs * (designs - 1))
    error = (conditional + noise).std() / designs**0.5
    return np.array([bias, conditional.mean() - bias, noise.mean()]), error
