"""The combinations of settings that a study refuses, although each is valid by itself."""

import math
from collections.abc import Collection

from feature_transfer.model.kinds import COVARIANCES, FEATURES, MAX_DENSE, is_own
from feature_transfer.solvers.predictors import BEST, PREDICTORS, refusal
from feature_transfer.study.grid import (
    CHOSEN_FOR,
    OTHER_COVARIANCES,
    SCORED_ON,
    Point,
    Points,
    chosen_points,
    scored_point,
)

#: The most points that one representation is chosen for.
MAX_CHOSEN = 1000
#: The settings that make B⋆.
FEATURE_SETTINGS = {"features", "features_file", "feature_scale", "support", "outside"}
FEATURE_SETTINGS |= {name for kind in FEATURES.values() for name in kind.arguments.values()}
#: Those that make Σ, and with it a B⋆ that is aligned.
COVARIANCE_SETTINGS = {"covariance", "covariance_file"}
COVARIANCE_SETTINGS |= {name for kind in COVARIANCES.values() for name in kind.arguments.values()}
#: With others changed, the random features would be other functions, with other coefficients.
KEEP_RANDOM_FEATURES = {"n", "ridge", "snr", "task_decay", "noise_variance", *FEATURE_SETTINGS}
#: Settings that do nothing unless one of some others is set, each with its own default.
NEEDS = {
    "test_covariance_rho": (None, ["test_covariance"]),
    "test_decay": (None, ["test_covariance"]),
    "shift": (1, ["test_covariance", "test_covariance_file"]),
    "upstream_covariance_rho": (None, ["upstream_covariance"]),
    "upstream_decay": (None, ["upstream_covariance"]),
    "environment": (0, ["diversity"]),
    "environment_rank": (None, ["diversity"]),
    "activation": ("relu", ["random_features"]),
}
#: The same for settings of one kind: the default, the settings that name the kind, and the kind.
NEEDS_KIND = {
    "spikes": (5, ("covariance", *OTHER_COVARIANCES), "spiked"),
    "spike_strength": (10, ("covariance", *OTHER_COVARIANCES), "spiked"),
    "alignment": (1, ("features",), "aligned"),
    "student_freedom": (5, ("design",), "student"),
}


def check_effect(points: Points) -> None:
    """Raise a ValueError for a setting of an extension that no point turns on."""
    for setting, (default, switches) in NEEDS.items():
        is_on = any(any(points.all_values_of(switch)) for switch in switches)
        if not is_on and points.all_values_of(setting) != {default}:
            raise ValueError(f"{setting} has no effect without {' or '.join(switches)}")
    for setting, (default, switch, kind) in NEEDS_KIND.items():
        kinds = {one for key in switch for one in points.all_values_of(key)}
        if kind not in kinds and points.all_values_of(setting) != {default}:
            raise ValueError(f"{setting} has no effect without {switch[0]}: {kind}")
    for setting in ("upstream_covariance", "upstream_covariance_file", "upstream_tasks"):
        if any(points.all_values_of(setting)) and points.all_values_of("prior") == {"known"}:
            raise ValueError(f"{setting} has no effect while the prior is known")


def check_point(point: Point, predictors: Collection[str], record: Collection[str]) -> None:
    """Raise a ValueError that names what cannot be combined at this point."""
    listed = {key: point[key] for key in point if key.startswith(CHOSEN_FOR) and point[key]}
    count = math.prod(map(len, listed.values()))
    if count > MAX_CHOSEN:
        raise ValueError(f"chosen_for gives {count:,} combinations; the limit is {MAX_CHOSEN:,}")
    chosen, scored = chosen_points(point), scored_point(point)
    varied = {key.removeprefix(CHOSEN_FOR) for key in listed if len(listed[key]) > 1}
    for name in predictors:
        _check_predictor(name, point, chosen, varied)
    score = point["score"] or point["objective"]
    if "projection" in predictors:
        if point["k"] is None or scored["ridge"]:
            raise ValueError("the predictor projection needs k, and takes no ridge")
        if score == "worst":
            raise ValueError("the predictor projection has no worst-case score")
        if _is_shifted(scored):
            raise ValueError("the predictor projection is not supported with a test_covariance")
    if "selection" in record and _is_shifted(scored):
        raise ValueError("record: selection is not supported with a test_covariance")
    if scored["covariance_file"] and point["rows_file"]:
        raise ValueError("covariance_file and rows_file both give Σ; keep one")
    if point["design"] == "rows" and (scored["diversity"] or not point["rows_file"]):
        raise ValueError("design: rows needs a rows_file, and takes no diversity")
    kinds = [scored[name] for name in ("covariance", *OTHER_COVARIANCES)]
    if "spiked" in kinds and not _p_is_from_a_file(point) and scored["spikes"] > point["p"]:
        raise ValueError(f"spikes is {scored['spikes']}, but p is only {point['p']}")
    if point["prior"] == "ols" and point["n_pre"] <= point["p"] and not _p_is_from_a_file(point):
        raise ValueError(
            f"n_pre: OLS needs more upstream rows than features, but n_pre is "
            f"{point['n_pre']} and p is {point['p']}. The prior noise_aware takes any number."
        )
    if not _p_is_from_a_file(point) and point["p"] > MAX_DENSE:
        for name in predictors:
            if reason := why_dense(point, name) or ("record" if record else None):
                raise ValueError(
                    f"p is {point['p']:,}, but {reason} needs dense p×p matrices, and LAPACK "
                    f"decomposes at most {MAX_DENSE:,} rows. A diagonal Σ, such as power_law, can "
                    "be larger."
                )
    for variant in chosen:
        _check_outside(variant, point["objective"])
    _check_outside(scored, score)
    if point["random_features"]:
        _check_random_features(point, score)


def why_dense(point: Point, predictor: str) -> str | None:
    """Return the setting for which this predictor needs p×p matrices at this point, if any does.

    A function of the user's is taken to give a diagonal, where p allows nothing else.
    """
    chosen = chosen_points(point)
    for variant in (*chosen, scored_point(point)):
        for role in ("covariance", *OTHER_COVARIANCES):
            kind = variant[role]
            if variant[f"{role}_file"]:
                return f"{role}_file"
            if kind and not (
                variant["p"] > MAX_DENSE if is_own(kind) else COVARIANCES[kind].diagonal
            ):
                return f"{role}: {kind}"
        for setting in ("rows_file", "diversity", "outside", "random_features"):
            if variant[setting]:
                return setting
        if variant["features"] == "identity" or "covariance" in point.get(variant["features"], ()):
            return f"features: {variant['features']}"
    if point["prior"] != "known":
        return f"prior: {point['prior']}"
    if point["solver"] == "adam" and PREDICTORS[predictor].by_adam:
        return "solver: adam"
    is_papers_case = len(chosen) == 1 and not (_is_shifted(chosen[0]) or point["ridge"])
    is_bayes_ridge = point["ridge"] and not point["k"] and point["objective"] == "average"
    if predictor == "eep" and not (is_papers_case or is_bayes_ridge):
        return "the search for eep under a shift, with a ridge or for several settings"
    return None


def _check_predictor(name: str, point: Point, chosen: list[Point], varied: set[str]) -> None:
    predictor, estimated = PREDICTORS[name], point["prior"] != "known"
    if predictor.floor and not estimated:  # it is chosen for the problem that it is scored on
        return
    if predictor.optimised or point["ridge"] == BEST:
        on_bias, on_product, _ = point["weights"]
        reason = refusal(
            name,
            point["solver"],
            shifted=any(map(_is_shifted, chosen)),
            with_ridge=point["ridge"] != 0,
            shared=len(chosen) > 1,
            split_worst=point["objective"] == "worst" and on_bias != on_product,
        )
        if reason:
            raise ValueError(f"{reason}. To score it under other settings, use scored_on.")
    # Each problem has an estimate of its own.
    changing = varied - {"n"} if estimated else varied & FEATURE_SETTINGS
    if any(_follows_covariance(variant) for variant in chosen):
        changing |= varied & COVARIANCE_SETTINGS
    if predictor.copies and changing:
        raise ValueError(
            f"the predictor {name} needs one B⋆, but chosen_for has several {min(changing)}"
        )


def _follows_covariance(point: Point) -> bool:
    kind = point["features"]
    return FEATURES[kind].takes_covariance or "covariance" in point.get(kind, ())


def _p_is_from_a_file(point: Point) -> bool:
    return bool(point["covariance_file"] or point["rows_file"])


def _is_shifted(point: Point) -> bool:
    return bool(point["shift"] and (point["test_covariance"] or point["test_covariance_file"]))


def _check_outside(point: Point, objective: str) -> None:
    if not point["outside"]:
        return
    if objective == "worst":
        raise ValueError("outside is not supported in the worst case")
    from_files = point["features_file"] or _p_is_from_a_file(point)
    columns = point["q"] if "q" in FEATURES[point["features"]].arguments else point["p"]
    if not from_files and min(columns, point["support"] or columns) >= point["p"]:
        raise ValueError("outside needs a B⋆ that does not span all p directions")


def _check_random_features(point: Point, score: str) -> None:
    changed = [key for key in point if key.startswith((SCORED_ON, CHOSEN_FOR))]
    unsupported = [key for key in changed if key.partition(".")[2] not in KEEP_RANDOM_FEATURES]
    if _is_shifted(point):
        unsupported.append("a test_covariance")
    if score != "average":
        unsupported.append(f"the score {score}")
    if point["prior"] != "known":
        unsupported.append(f"the prior {point['prior']}")
    if unsupported:
        raise ValueError(f"random_features is not supported with {unsupported[0]}")
