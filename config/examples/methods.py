"""The functions of own_code.yaml: a Σ, a B⋆, two predictors and a figure."""

import math

import numpy as np
import torch

import feature_transfer as ft


def blocks(p, correlation, size=10):
    """Return a Σ whose covariates come in blocks, with one correlation within each."""
    block = np.arange(p) // size
    return (1 - correlation) * np.eye(p) + correlation * (block[:, None] == block)


def sparse(p, q, seed, density=0.05):
    """Return a B⋆ of which only a few entries are not zero."""
    generator = np.random.default_rng(seed)
    return generator.standard_normal((p, q)) * (generator.random((p, q)) < density)


def shrunk(problem, n, strength):
    """Return the kernel E[β⋆β⋆ᵀ] + strength·I, which needs no knowledge of Σ."""
    tasks = problem.task_factor().numpy()
    features = np.hstack([tasks, math.sqrt(strength) * np.eye(len(tasks))])
    return ft.Representation(features, lam=math.inf)


def diagonal(problem, n):
    """Return the best rescaling of each covariate, by following the risk's gradient."""
    logs = torch.zeros(len(problem.features), dtype=torch.float64, requires_grad=True)
    search = torch.optim.LBFGS([logs], max_iter=50, line_search_fn="strong_wolfe")

    def risk():
        search.zero_grad()
        value = ft.kernel_risk(problem, logs.exp().diag(), n)
        value.backward()
        return value

    search.step(risk)
    return ft.Representation((logs.detach() / 2).exp().diag(), lam=math.inf)


def spectra(results, strength):
    """Return a figure of the singular values of each B̂."""
    from matplotlib.figure import Figure  # here, since a job on a GPU has no matplotlib

    figure = Figure((4, 2.8), layout="constrained")
    axes = figure.subplots()
    for predictor in ("eep", "shrunk", "diagonal"):
        point = results["shrinkage"].point(predictor=predictor, strength=strength)
        values = np.linalg.svdvals(point.representation.features)
        axes.plot(np.arange(1, len(values) + 1), values / values[0], label=predictor)
    axes.set(xlabel="$i$", ylabel=r"$\hat{d}_i/\hat{d}_1$")
    axes.legend()
    return figure
