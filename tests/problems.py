"""Seeded problems and data for the tests."""

import numpy as np
import pandas as pd

import feature_transfer as ft


def paper(p=40, q=10, snr=10.0, m=None, seed=0, covariance=None):
    if covariance is None:
        covariance = ft.wishart_covariance(p, m, seed=seed)
    features = ft.ar_features(len(covariance), q, seed=seed)
    return ft.Problem(covariance, features, ft.task_covariance_for_snr(features, snr))


def random_case(seed, largest=12):
    """A problem with a general Σ_α, where Σ may be singular and q may pass p, and an n < h."""
    generator = np.random.default_rng(seed)
    p, q = generator.integers(4, largest + 1), generator.integers(1, largest + 4)
    h = p - 2 * (seed % 3 == 0) * (p > 4)
    root = generator.standard_normal((p, h)) @ np.diag(generator.uniform(0.5, 2, h))
    if h == p:
        root = np.c_[root, np.eye(p)]
    mixing = generator.standard_normal((q, q))
    features, noise = generator.standard_normal((p, q)), generator.uniform(0.2, 2)
    problem = ft.Problem(root @ root.T / p, features, mixing @ mixing.T / q, noise)
    return problem, int(generator.integers(1, h))


def random_representation(p, seed):
    generator = np.random.default_rng([seed, 1])
    features = generator.standard_normal((p, generator.integers(1, p + 3)))
    lam, lam_alpha, lam_beta = generator.uniform(0.2, 3, 3)
    penalty = ("printed", "exact")[seed % 2]
    return ft.Representation(features, lam, lam_alpha, lam_beta * (seed % 4 > 1), penalty)


def components(risk):
    return np.array([risk.bias, risk.data_variance, risk.noise_variance])


def tasks(rows=300, p=12, count=8, rank=3, noise=0.5, seed=0):
    """X, Y and the coefficients of tasks with unit signal. A rank of None makes them unrelated."""
    generator = np.random.default_rng(seed)
    X, coefficients = generator.standard_normal((rows, p)), generator.standard_normal((p, count))
    if rank:
        coefficients = generator.standard_normal((p, rank)) @ generator.normal(size=(rank, count))
    coefficients /= np.linalg.norm(coefficients, axis=0)
    return X, X @ coefficients + noise * generator.standard_normal((rows, count)), coefficients


def uneven_tasks():
    """X and Y of 16 related tasks, in which unusual rows are noisier too."""
    X, Y, _ = tasks(rows=400, p=6, count=16, rank=2)
    sizes = np.exp(0.7 * np.random.default_rng(1).normal(size=(400, 1)))
    return sizes * X * np.arange(1, 7) + 10, 5 * sizes * Y - 40


def shops(count=12, rows=40, seed=0):
    """A long table as people have them. Each shop's sales follow price, colour and the season."""
    generator = np.random.default_rng(seed)
    size = count * rows
    shop, colour = generator.integers(count, size=size), generator.integers(3, size=size)
    price, days = generator.normal(10, 2, size).round(2), generator.integers(1100, size=size)
    slope, level = generator.normal([[-2], [50]], [[0.5], [5]], (2, count))
    sales = level[shop] + slope[shop] * (price - 10) + 4 * colour + 3 * np.sin(days / 58.13)
    return pd.DataFrame(
        {
            "order_id": [f"{number:05}" for number in generator.permutation(size)],
            "shop": [f"shop {number}" for number in shop],
            "price": price,
            "colour": np.array(["red", "green", "blue"])[colour],
            "open": generator.random(size) < 0.5,
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"),
            "sales": (sales + generator.standard_normal(size)).round(2),
        }
    )


def shifted(problem, seed):
    """The problem with a random test covariance. It may be singular, and may leave Σ's range."""
    generator, p = np.random.default_rng([seed, 2]), len(problem.features)
    root = generator.standard_normal((p, p - 1 if seed % 4 == 1 else 2 * p))
    test_covariance = root @ root.T / root.shape[1]
    parts = problem.covariance, problem.features, problem.task_covariance, problem.noise_variance
    return ft.Problem(*parts, test_covariance)


def reference(test_rho=None):
    """AR covariates with 30 smooth features, whose risks a separate prototype has computed."""
    factor = ft.ar_covariance(100, 0.8)[:, 0:90:3]
    factor *= 2 / np.linalg.norm(factor)
    test_covariance = None if test_rho is None else ft.ar_covariance(100, test_rho)
    return ft.Problem(ft.ar_covariance(100), factor, np.full(30, 30), 1.0, test_covariance)
