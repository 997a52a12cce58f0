"""From grid points to cases: one predictor on one problem, with only the settings that it uses.

Points that differ only in unused settings share a case, so RP is not run again along a sweep in k.
A predictor that does not depend on n has one case for all n, and shares its factorisations.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from feature_transfer import methods
from feature_transfer.config.experiment import Experiment, Point
from feature_transfer.config.study import Study
from feature_transfer.planning.fingerprints import digest, file_digest

Json = dict[str, Any]


@dataclass
class Case:
    settings: Json
    sizes: list[int] = field(default_factory=list)  #: the n at which theory is computed
    simulated: list[int] = field(default_factory=list)


def cases_of(study: Study, experiment: Experiment) -> tuple[dict[str, Case], list[Json]]:
    """The cases by key, and a row for each point and predictor that names its case."""
    cases: dict[str, Case] = {}
    rows, simulated = [], set(experiment.simulated)
    for repeat in range(experiment.repeats):
        for point in experiment.points:
            point_columns = columns_of(point, study, experiment)
            problem = _problem(point, study.seed, repeat)
            for predictor in dict.fromkeys(experiment.predictors):
                settings = _case(point, predictor, problem, point.solver or study.solver)
                case = cases.setdefault(key := digest(settings), Case(settings))
                # The Bayes ridge is drawn as a floor, and is no predictor of the paper's.
                simulate = point in simulated and predictor != "bayes"
                case.sizes.append(point.n)
                case.simulated += [point.n] * simulate
                extra = {"repeat": repeat, "predictor": predictor, "simulated": simulate}
                rows.append(point_columns | extra | {"case": key})
    for case in cases.values():
        case.sizes, case.simulated = sorted({*case.sizes}), sorted({*case.simulated})
    return cases, rows


def columns_of(point: Point, study: Study, experiment: Experiment) -> Json:
    """A point as columns of its table. None stands for p, which a file may set."""
    values = {key: getattr(point, key) for key in (*experiment.sweep, "n", "m", "k", "n_pre")}
    values |= {key: getattr(point, key) for key in ("support", "noise_variance", "sigma_pre")}
    words = {
        "weights": " ".join(f"{weight:g}" for weight in point.weights),
        "objective": point.objective,
        "score": point.score or point.objective,
        "solver": point.solver or study.solver,
    }
    for key in values.keys() & {"snr", "covariance_file", "features_file"}:
        if values[key] is None:
            words[key] = "none"
        elif key != "snr" and not Path(values[key]).is_absolute():
            words[key] = f"./{values[key]}"  # never a number, nor a spreadsheet's formula
    return values | words


def _problem(point: Point, seed: int, repeat: int) -> Json:
    origin = {"seed": seed, "repeat": repeat}
    covariance: Json = {"kind": point.covariance, "p": point.p} | {
        "wishart": {"m": point.m or point.p, "jitter": point.jitter} | origin,
        "ar": {"rho": point.covariance_rho},
        "power_law": {"decay": point.decay},
        "identity": {},
    }[point.covariance]
    if point.covariance_file:
        covariance = _file(point.covariance_file)
    features: Json = {"kind": point.features}
    if point.features_file:
        features = _file(point.features_file)
    elif point.features == "ar":
        features |= {"q": point.q, "rho": point.rho} | origin
    features |= {"scale": point.feature_scale, "support": point.support}
    features["rows"] = covariance.get("p", covariance.get("digest"))
    return origin | {
        "covariance": covariance | {"key": digest(covariance)},
        "features": features | {"key": digest(features)},
        "snr": point.snr,
        "noise_variance": point.noise_variance,
    }


def _file(path: str) -> Json:
    return {"kind": "file", "path": path, "digest": file_digest(Path(path))}


def _case(point: Point, predictor: str, problem: Json, solver: str) -> Json:
    settings = {
        "problem": problem,
        "predictor": predictor,
        "penalty": point.penalty,
        "score": point.score or point.objective,
        "ridge": point.ridge,
    }
    if predictor in ("eep", "projection"):
        settings["k"] = point.k
    if predictor in methods.OPTIMISED:
        settings["solve"] = {
            "n": point.n,
            "objective": point.objective,
            "weights": list(point.weights),
            "solver": solver if predictor in methods.ADAM_PREDICTORS else "auto",
        }
    if point.prior != "known":
        upstream = {
            key: getattr(point, key) for key in ("prior", "n_pre", "sigma_pre", "objective")
        }
        settings["upstream"] = upstream | {"key": digest([problem, upstream])}
    return settings
