"""Simulate one block of designs for each case, and store the tallies."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from feature_transfer.files import read_json, write_archive
from feature_transfer.grouping import design_groups
from feature_transfer.model.inputs import as_device
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import Representation
from feature_transfer.simulation.monte_carlo import Simulation
from feature_transfer.stages.problems import Problems, fixed_task
from feature_transfer.stages.running import Inputs, Json, Outputs, Progress, environment, seed_of


def simulate(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    device, cases = settings["device"], settings["cases"]
    as_device(device)
    problems, solutions = Problems(inputs["problems"][0]), np.load(inputs["solutions"][0])
    results = read_json(solutions, "results")
    blocks = {}
    for fixed in (False, True):
        groups = design_groups(settings["designs"], fixed)
        start, stop = (len(groups) * (settings["block"] + i) // settings["blocks"] for i in (0, 1))
        blocks[fixed] = groups[start:stop]
    runs = sum(len(case["sizes"]) if case["score"] == "worst" else 1 for case in cases.values())
    progress = Progress(runs * sum(map(len, blocks[False])), "designs simulated")
    with write_archive(outputs["archive"]) as archive:
        for key, case in cases.items():
            problem, result = problems(case["problem"]), results[key]
            method = case.get("k")
            if "lambdas" in result:
                lam, lam_alpha, lam_beta = result["lambdas"]
                features = solutions[f"{key}/features"]
                method = Representation(features, lam, lam_alpha, lam_beta, case["penalty"])
            seed, groups = seed_of(case["problem"]), blocks[case["score"] != "average"]
            tallies = [
                Simulation(problem, method, n, tasks, result["ridge"], seed, device).tally(
                    groups, progress
                )
                for n, tasks in _tasks(key, case, problem, solutions, settings["tasks"])
            ]
            archive.add(key, np.concatenate(tallies, axis=1))
        archive.add_json("sizes", {key: case["sizes"] for key, case in cases.items()})
        archive.add_json("environment", environment(device))


def _tasks(
    key: str, case: Json, problem: Problem, solutions: Any, count: int
) -> Iterator[tuple[list[int], Any]]:
    """Sample sizes, with the tasks to draw or the fixed task to use at them."""
    if case["score"] == "worst":
        for n in case["sizes"]:
            yield [n], solutions[f"{key}/worst_task/{n}"]
    else:
        yield (
            case["sizes"],
            fixed_task(problem, case["problem"]) if case["score"] == "task" else count,
        )
