"""Drawing or reading Σ and B⋆. This needs no torch, and so starts quickly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from feature_transfer.data.matrices import read_matrix
from feature_transfer.errors import InputError
from feature_transfer.model import generators
from feature_transfer.model.draws import repeat_seed, stream
from feature_transfer.model.kinds import COVARIANCES, FEATURES, is_own
from feature_transfer.study import own_code
from feature_transfer.study.cases import MatrixSettings, MatrixSource
from feature_transfer.study.grid import OTHER_COVARIANCES


def distinct_matrices(wanted: Iterable[MatrixSettings]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each distinct covariance and B⋆ once, with its name in the cache.

    A diagonal covariance may be a vector.
    """
    by_covariance: dict[str, list[MatrixSettings]] = defaultdict(list)
    for settings in wanted:
        by_covariance[settings.covariance_key].append(settings)
    done = set()
    for covariance_key, group in by_covariance.items():
        first = group[0]
        if first.covariance.of_rows:
            rows = read_matrix(str(first.covariance.file), "rows")
            covariance = rows.T @ rows / len(rows)
            if first.rows_key not in done:
                done.add(first.rows_key)
                yield first.rows_key, rows
        else:
            covariance = _covariance(first.covariance, first.p)
        yield covariance_key, covariance
        for settings in group:
            if settings.features_key not in done:
                done.add(settings.features_key)
                yield settings.features_key, _features(settings, covariance)
            for role in OTHER_COVARIANCES:
                source, key = getattr(settings, role), settings.key_of(role)
                if source and key not in done:
                    done.add(key)
                    yield key, _covariance(source, len(covariance), role)


def _covariance(source: MatrixSource, p: int, role: str = "") -> np.ndarray:
    """Return Σ, whose file may set another p, or the covariance of this role."""
    if source.file:
        covariance = read_matrix(source.file, "covariance")
        if role and covariance.shape != (p, p):
            raise InputError(
                f"{source.file} has shape {covariance.shape}, but the {role} must be {p}×{p}, "
                "as Σ is"
            )
        return covariance
    if not is_own(source.kind):
        return getattr(generators, COVARIANCES[source.kind].function)(p, **_arguments(source, role))
    covariance = _from_own_code(source.kind, p, _arguments(source, role))
    if covariance.shape not in ((p,), (p, p)):
        fault = f"must return a {p}×{p} matrix or its diagonal, not the shape {covariance.shape}"
        raise own_code.fault_in(source.kind, fault)
    return covariance


def _features(settings: MatrixSettings, covariance: np.ndarray) -> np.ndarray:
    source, p = settings.features, len(covariance)
    arguments = _arguments(source)
    if source.file:
        features = read_matrix(source.file, "features")
        if len(features) != p:
            raise InputError(
                f"{source.file} has {len(features)} rows, but B⋆ needs one for each of the "
                f"p = {p} covariates. Set p, or transpose the matrix."
            )
    elif is_own(source.kind):
        if source.takes_covariance:
            is_diagonal = covariance.ndim == 1
            arguments["covariance"] = np.diag(covariance) if is_diagonal else covariance.copy()
        features = _from_own_code(source.kind, p, arguments)
        if features.ndim != 2 or len(features) != p or not features.size:
            fault = f"must return a matrix with {p} rows, not the shape {features.shape}"
            raise own_code.fault_in(source.kind, fault)
    else:
        generator = getattr(generators, FEATURES[source.kind].function)
        features = generator(covariance if source.takes_covariance else p, **arguments)
    if settings.support is not None:
        features[settings.support :] = 0
    return settings.feature_scale * features


def _arguments(source: MatrixSource, role: str = "") -> dict[str, Any]:
    """Return a generator's keywords. A random one with a `role` is drawn independently of Σ."""
    arguments: dict[str, Any] = {argument.name: argument.value for argument in source.arguments}
    if source.seed:
        seed = repeat_seed(source.seed.master, source.seed.repeat)
        if role:
            seed = int(stream(seed, role).integers(2**63))
        arguments["seed"] = own_code.seed_for(source.kind, seed) if is_own(source.kind) else seed
    return arguments


def _from_own_code(function: str, p: int, arguments: dict[str, Any]) -> np.ndarray:
    returned = own_code.call(function, p, **arguments)
    try:
        matrix = np.asarray(returned).astype(float, casting="same_kind")
    except (TypeError, ValueError, RuntimeError):
        raise own_code.fault_in(function, "must return an array of real numbers") from None
    if not np.isfinite(matrix).all():
        raise own_code.fault_in(function, "returned NaN or infinite entries")
    return matrix
