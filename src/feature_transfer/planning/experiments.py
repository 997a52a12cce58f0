"""An experiment's jobs: generate → upstream → optimize → simulate → collect."""

from collections import defaultdict

from feature_transfer import methods
from feature_transfer.config.experiment import Simulation
from feature_transfer.config.study import Study
from feature_transfer.errors import InputError
from feature_transfer.planning import resources
from feature_transfer.planning.cases import Case, Json, cases_of
from feature_transfer.planning.fingerprints import digest
from feature_transfer.planning.jobs import MAX_JOBS, Job, Jobs
from feature_transfer.planning.resources import Cost, in_turn

#: Above this many operations, a job is split: by repeat, by problem, then by blocks of designs.
JOB_OPERATIONS = 1e13

Cases = dict[str, Case]
Inputs = dict[str, list[Job]]


def add_experiment(jobs: Jobs, study: Study, name: str) -> Job:
    """Returns the job that writes its table."""
    experiment = study.experiments[name]
    cases, rows = cases_of(study, experiment)
    solved, simulated = [], []
    for part in _parts(cases):
        problems = {"problems": [_generate(jobs, name, part)]}
        estimates = {"estimates": _upstream(jobs, name, part, problems)}
        solved.append(_optimize(jobs, name, part, problems | estimates, experiment.record))
        if experiment.simulation:
            inputs = problems | {"solutions": solved[-1:]}
            simulated += _simulate(jobs, name, part, inputs, experiment.simulation)
    base = f"{jobs.folders.results}/tables/{name}"
    settings = {"rows": rows, "experiment": experiment.model_dump(mode="json")}
    outputs = {"table": f"{base}.csv", "arrays": f"{base}.npz", "record": f"{base}.json"}
    inputs = {"solutions": solved, "tallies": simulated}
    return jobs.add("collect", name, settings, inputs, Cost(numbers=1e4 * len(rows)), outputs)


def _generate(jobs: Jobs, name: str, cases: Cases) -> Job:
    problems = [case.settings["problem"] for case in cases.values()]
    distinct = {(it["covariance"]["key"], it["features"]["key"]): it for it in problems}.values()
    pairs = [{key: it[key] for key in ("covariance", "features")} for it in distinct]
    cost = in_turn(map(resources.generate_cost, distinct))
    return jobs.add("generate", name, {"matrices": pairs}, {}, cost)


def _upstream(jobs: Jobs, name: str, cases: Cases, inputs: Inputs) -> list[Job]:
    work: Json = {}
    for case in cases.values():
        if prior := case.settings.get("upstream"):
            problem = case.settings["problem"]
            priors = work.setdefault(digest(problem), {"problem": problem, "priors": []})["priors"]
            priors += [prior] * (prior not in priors)
    if not work:
        return []
    cost = in_turn(
        resources.upstream_cost(it["problem"], [prior["n_pre"] for prior in it["priors"]])
        for it in work.values()
    )
    return [jobs.add("upstream", name, {"work": list(work.values())}, inputs, cost)]


def _optimize(jobs: Jobs, name: str, cases: Cases, inputs: Inputs, record: list) -> Job:
    listed: Json = {key: case.settings | {"sizes": case.sizes} for key, case in cases.items()}
    solvers = {
        methods.solver_module(it["predictor"], it["solve"]["solver"], it.get("k") is not None)
        for it in listed.values()
        if "solve" in it
    }
    settings = {"device": jobs.device, "cases": listed, "record": record}
    cost = in_turn(map(resources.optimize_cost, cases.values()))
    return jobs.add("optimize", name, settings, inputs, cost, modules=solvers)


def _simulate(jobs: Jobs, name: str, cases: Cases, inputs: Inputs, sizes: Simulation) -> list[Job]:
    drawn = {key: case for key, case in cases.items() if case.simulated}
    if not drawn:
        return []

    def cost(designs: int) -> Cost:
        return in_turn(resources.simulate_cost(it, designs, sizes.tasks) for it in drawn.values())

    wanted = round(cost(sizes.designs).operations / JOB_OPERATIONS)
    blocks = max(1, min(wanted, sizes.designs // 10))
    if blocks > MAX_JOBS:
        raise InputError(f"the simulation needs more than {MAX_JOBS:,} jobs")
    settings = {
        "device": jobs.device,
        "cases": {key: case.settings | {"sizes": case.simulated} for key, case in drawn.items()},
        "designs": sizes.designs,
        "tasks": sizes.tasks,
        "blocks": blocks,
    }
    each = cost(sizes.designs // blocks)
    return [
        jobs.add("simulate", name, settings | {"block": i}, inputs, each) for i in range(blocks)
    ]


def _parts(cases: Cases) -> list[Cases]:
    """Algorithm 1 gets a job for each point. The rest share one, unless that would be long."""
    parts: dict[str, Cases] = defaultdict(dict)
    fast: Cases = {}
    by_repeat: dict[int, float] = defaultdict(float)
    for key, case in cases.items():
        if case.settings.get("solve", {}).get("solver") == "adam":
            parts[key][key] = case
        else:
            fast[key] = case
            by_repeat[case.settings["problem"]["repeat"]] += resources.optimize_cost(
                case
            ).operations
    long = sum(by_repeat.values()) > JOB_OPERATIONS
    for key, case in fast.items():
        problem = case.settings["problem"]
        apart = by_repeat[problem["repeat"]] > 10 * JOB_OPERATIONS
        label = digest(problem) if apart else f"repeat {problem['repeat']}" if long else "all"
        parts[label][key] = case
    return list(parts.values())
