"""Drawing or reading Σ and B⋆. This needs no torch, and so starts quickly."""

from collections.abc import Iterable, Iterator

import numpy as np

from feature_transfer.data.matrices import read_matrix
from feature_transfer.errors import InputError
from feature_transfer.model import generators
from feature_transfer.model.draws import repeat_seed, stream
from feature_transfer.model.kinds import COVARIANCES, FEATURES, Generator
from feature_transfer.study.cases import MatrixSettings, MatrixSource
from feature_transfer.study.grid import OTHER_COVARIANCES


def distinct_matrices(wanted: Iterable[MatrixSettings]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each distinct covariance and B⋆ once, with its name in the cache."""
    rows: dict[str, int] = {}  # of the matrices made so far
    for settings in wanted:
        covariance_key, features_key = settings.covariance_key, settings.features_key
        if covariance_key not in rows:
            covariance = _matrix(settings.covariance, "covariance", COVARIANCES, settings.p)
            rows[covariance_key] = len(covariance)
            yield covariance_key, covariance
        if features_key not in rows:
            rows[features_key] = rows[covariance_key]
            yield features_key, _features(settings, p=rows[covariance_key])
        for role in OTHER_COVARIANCES:
            if getattr(settings, role) and settings.key_of(role) not in rows:
                p = rows[settings.key_of(role)] = rows[covariance_key]
                yield settings.key_of(role), _other_covariance(getattr(settings, role), role, p)


def _other_covariance(source: MatrixSource, role: str, p: int) -> np.ndarray:
    covariance = _matrix(source, "covariance", COVARIANCES, p, role)
    if covariance.shape != (p, p):
        raise InputError(
            f"{source.file} has shape {covariance.shape}, but the {role} must be {p}×{p}, as Σ is"
        )
    return covariance


def _features(settings: MatrixSettings, p: int) -> np.ndarray:
    features = _matrix(settings.features, "features", FEATURES, p)
    if len(features) != p:
        raise InputError(
            f"{settings.features.file} has {len(features)} rows, but B⋆ needs one for each of the "
            f"p = {p} covariates. Set p, or transpose the matrix."
        )
    if settings.support is not None:
        features[settings.support :] = 0
    return settings.feature_scale * features


def _matrix(
    source: MatrixSource, name: str, kinds: dict[str, Generator], p: int, role: str = ""
) -> np.ndarray:
    """Return the matrix. A random one with a `role` is drawn independently of Σ."""
    if source.file:
        return read_matrix(source.file, name)
    arguments = {argument.name: argument.value for argument in source.arguments}
    if source.seed:
        seed = repeat_seed(source.seed.master, source.seed.repeat)
        arguments["seed"] = int(stream(seed, role).integers(2**63)) if role else seed
    return getattr(generators, kinds[source.kind].function)(p, **arguments)
