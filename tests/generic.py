"""A generic search: SciPy's L-BFGS on the entries of a kernel, through dense formulas.

It works with T = (I + bKΣ)⁻¹ in the covariates' own coordinates, and shares nothing with the
package. The benchmarks time it too.
"""

import numpy as np
import torch
from scipy.linalg import block_diag
from scipy.optimize import brentq, minimize


def parts(problem, kernel, n, ridge=0.0, objective="average"):
    """B, V_X and V_Xε of the kernel K, as torch scalars. Without a ridge, n < rank Σ."""
    covariance, features = torch.tensor(problem.covariance), torch.tensor(problem.features)
    test = covariance if problem.test_covariance is None else torch.tensor(problem.test_covariance)
    p, q = features.shape
    product, unit = kernel @ covariance, torch.eye(p, dtype=torch.float64)

    fixed = kernel.detach().numpy()
    root = np.linalg.cholesky(fixed + 1e-13 * fixed.trace() * np.eye(p))
    t = np.linalg.eigvalsh(root.T @ problem.covariance @ root).clip(0)
    level = float(ridge.detach()) if torch.is_tensor(ridge) else ridge
    log_b = brentq(lambda s: np.sum(t / (t + np.exp(-s))) + level * np.exp(s) - n, -90, 90)
    b = np.exp(log_b)
    # A Newton step from the root gives b its implicit derivative.
    residual = p - torch.linalg.inv(unit + b * product).trace() + ridge * b - n
    b = b - residual / (np.sum(t / (1 + b * t) ** 2) + level)

    T = torch.linalg.inv(unit + b * product)
    learnt = unit - T
    through = b * T @ kernel
    factor = (test * (through @ covariance @ through.T)).sum() / (n - (learnt * learnt.T).sum())
    left = T @ features
    on_test, on_train = left.T @ test @ left, factor * left.T @ covariance @ left
    tasks = torch.tensor(problem.task_covariance) / q
    if objective == "worst":
        worst = torch.linalg.eigh((on_test + on_train).detach()).eigenvectors[:, -1]
        tasks = tasks.trace() * worst.outer(worst)
    return (on_test * tasks).sum(), (on_train * tasks).sum(), problem.noise_variance * factor


def search(
    problems, sizes, width=None, ridge=False, objective="average", weights=(1, 1, 1), seed=0,
    steps=2000, callback=None, tolerance=1e-13,
):  # fmt: skip
    """The least mean objective found over K = e^u·I + EEᵀ and λ₀ = e^v, from a random start."""
    p = len(problems[0].features)
    k = width or p

    def function(entries):
        leaf = torch.tensor(entries, requires_grad=True)
        factor = leaf[2:].view(p, k)
        kernel = leaf[0].clamp(-20, 20).exp() * torch.eye(p) + factor @ factor.T
        level = leaf[1].clamp(-20, 20).exp() if ridge else 0.0
        values = [
            weight * part
            for problem in problems
            for n in sizes
            for weight, part in zip(
                weights, parts(problem, kernel, n, level, objective), strict=True
            )
        ]
        value = sum(values) / len(problems) / len(sizes)
        return value.item(), torch.autograd.grad(value, leaf)[0].numpy()

    start = np.r_[-1, 0, np.random.default_rng(seed).normal(size=p * k) / k**0.5]
    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": tolerance, "gtol": 1e-10}
    return minimize(
        function, start, jac=True, method="L-BFGS-B", options=options, callback=callback
    ).fun


def minimax_with_ridge(problem, n):
    """The least worst-case risk over every symmetric L = I − S, by an interior-point method.

    L-BFGS stalls on this objective, which is not smooth. With r ≥ ‖G − LG‖, 0 ≺ L ≺ I and
    tr L < n, the risk plus σ² is n(r² + σ²)/(n − tr L²). Dinkelbach's method makes that convex.
    """
    (p, q), noise = problem.features.shape, problem.noise_variance
    radius = (problem.task_covariance.trace() / q) ** 0.5
    tasks, unit = radius * np.linalg.cholesky(problem.covariance).T @ problem.features, np.eye(p)
    upper = np.triu_indices(p)
    multiplicity = np.where(upper[0] == upper[1], 1, 2)

    def limits(point):
        learnt = np.zeros((p, p))
        learnt[upper] = learnt.T[upper] = point[1:]
        left = tasks - learnt @ tasks
        bias = np.block([[point[0] * unit, left], [left.T, point[0] * np.eye(q)]])
        return block_diag(bias, learnt, unit - learnt, n - learnt.trace())

    def ratio(point):
        return n * (point[0] ** 2 + noise) / (n - multiplicity @ point[1:] ** 2)

    point = np.r_[2 * np.linalg.norm(tasks, 2), 0.1 * unit[upper]]
    slopes = np.array([limits(axis) - limits(0 * axis) for axis in np.eye(len(point))])
    for weight in np.geomspace(1, 1e-9, 28):
        curvature = 2 * np.r_[n, ratio(point) * multiplicity] / weight
        for _ in range(20):
            scaled = np.linalg.solve(limits(point), slopes)
            gradient = curvature * point - np.einsum("ijj", scaled)
            hessian = np.diag(curvature) + np.einsum("ijk,lkj", scaled, scaled)
            step = np.linalg.solve(hessian, gradient)
            point = point - step / (1 + abs(gradient @ step) ** 0.5)
    return ratio(point) - noise
