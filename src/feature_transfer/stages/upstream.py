"""Draw the upstream data, and store the problem that each prior believes in."""

import numpy as np

from feature_transfer.files import write_archive
from feature_transfer.stages.problems import Problems
from feature_transfer.stages.running import Inputs, Json, Outputs, Progress, seed_of
from feature_transfer.upstream.estimate import believed_problem
from feature_transfer.upstream.ols import least_squares


def upstream(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    problems = Problems(inputs["problems"][0])
    with write_archive(outputs["archive"]) as archive:
        for work in settings["work"]:
            problem, sizes = problems(work["problem"]), [it["n_pre"] for it in work["priors"]]
            progress = Progress(problem.features.shape[1], "upstream tasks fitted")
            fits = least_squares(problem, sizes, seed_of(work["problem"]), progress)
            size = np.linalg.norm(problem.features, 2) or 1.0
            for spec in work["priors"]:
                fit, key, sigma = fits[spec["n_pre"]], spec["key"], spec["sigma_pre"]
                believed = believed_problem(problem, fit, sigma, spec["prior"], spec["objective"])
                error = np.linalg.norm(fit.features(sigma).numpy() - problem.features, 2)
                archive.add(f"{key}/features", believed.features)
                archive.add(f"{key}/task_variances", believed.task_covariance.diagonal())
                archive.add(f"{key}/error", error / size)
