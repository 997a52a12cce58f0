"""Draw or read each distinct Σ and B⋆. It needs no torch, and so starts quickly."""

import numpy as np

from feature_transfer.errors import InputError
from feature_transfer.files import write_archive
from feature_transfer.model import generators
from feature_transfer.readers.matrices import read_matrix
from feature_transfer.stages.running import Inputs, Json, Outputs, Progress, seed_of


def generate(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    progress, sizes = Progress(len(settings["matrices"]), "problems drawn"), {}
    with write_archive(outputs["archive"]) as archive:
        for pair in settings["matrices"]:
            key = pair["covariance"]["key"]
            if key not in archive:
                covariance = _covariance(pair["covariance"])
                archive.add(key, covariance)
                sizes[key] = len(covariance)
            if pair["features"]["key"] not in archive:
                archive.add(pair["features"]["key"], _features(pair["features"], sizes[key]))
            progress()


def _covariance(spec: Json) -> np.ndarray:
    match spec["kind"]:
        case "file":
            return read_matrix(spec["path"], "covariance")
        case "wishart":
            return generators.wishart_covariance(
                spec["p"], spec["m"], spec["jitter"], seed_of(spec)
            )
        case "ar":
            return generators.ar_covariance(spec["p"], spec["rho"])
        case "power_law":
            return generators.power_law_covariance(spec["p"], spec["decay"])
    return generators.identity_covariance(spec["p"])


def _features(spec: Json, p: int) -> np.ndarray:
    if spec["kind"] == "file":
        features = read_matrix(spec["path"], "features")
        if len(features) != p:
            raise InputError(
                f"{spec['path']} has {len(features)} rows, but B⋆ needs one for each of the "
                f"p = {p} covariates. Set p, or transpose the matrix."
            )
    elif spec["kind"] == "ar":
        features = generators.ar_features(p, spec["q"], spec["rho"], seed_of(spec))
    else:
        features = np.eye(p)
    features[spec["support"] or p :] = 0
    return spec["scale"] * features
