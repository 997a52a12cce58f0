"""Every job of a study, with the settings that it uses, its inputs and its cost.

A job's key is a digest of its settings, of the keys of its inputs, and of the code that it runs.
Intermediate files carry that key in their names. Final files keep plain names, and leave a stamp
that carries it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from feature_transfer import methods
from feature_transfer.config.experiment import Experiment, Point
from feature_transfer.config.figure import Figure
from feature_transfer.config.study import Study
from feature_transfer.errors import InputError
from feature_transfer.planning import resources
from feature_transfer.planning.cases import Case, Json, cases_of, columns_of
from feature_transfer.planning.fingerprints import digest, file_digest, source_digest
from feature_transfer.planning.folders import Folders
from feature_transfer.planning.resources import Cost, in_turn

#: Above this many operations, a job is split: by repeat, by problem, then by blocks of designs.
JOB_OPERATIONS = 1e13
MAX_JOBS = 50_000


@dataclass(frozen=True)
class Job:
    stage: str
    name: str  #: of its experiment, figure or data set
    key: str
    settings: Json
    inputs: dict[str, list[str]]
    outputs: dict[str, str]
    cost: Cost


class Plan:
    def __init__(self, study: Study, folders: Folders, workflow: Path) -> None:
        """`workflow` is the Snakefile's folder, whose scripts and environments count as code."""
        self.study, self.folders, self.workflow = study, folders, workflow
        self.jobs: dict[str, dict[str, Job]] = defaultdict(dict)  #: by stage and key
        self.cache = f"{folders.results}/cache"
        self.tables = {name: self._experiment(name, it) for name, it in study.experiments.items()}
        for name, figure in study.all_figures.items():
            self._figure(name, figure)
        for name in study.datasets:
            self._dataset(name)
        self._report()

    def of(self, stage: str) -> list[Job]:
        return list(self.jobs[stage].values())

    @property
    def final(self) -> list[Job]:
        return [
            job for jobs in self.jobs.values() for job in jobs.values() if "stamp" in job.outputs
        ]

    def _add(
        self,
        stage: str,
        name: str,
        settings: Json,
        inputs: dict[str, Sequence[Job]],
        cost: Cost | None = None,
        outputs: dict[str, str] | None = None,
        modules: Iterable[str] = (),
    ) -> Job:
        code = [
            source_digest([f"feature_transfer.stages.{stage}", *modules]),
            file_digest(self.workflow / "workflow" / "scripts" / f"{stage}.py"),
            file_digest(self.environment(stage)),
        ]
        parents = {role: [job.key for job in jobs] for role, jobs in inputs.items()}
        key = digest([name, settings, parents, code])
        if outputs is None:
            outputs = {"archive": self.archive(stage, name, key)}
        else:
            outputs = outputs | {"stamp": f"{self.folders.results}/stamps/{stage}-{name}/{key}"}
        files: dict[str, list[str]] = defaultdict(list)
        for role, jobs in inputs.items():
            for job in jobs:
                for kind, path in job.outputs.items():
                    if kind != "stamp":
                        files[role if kind == "archive" else kind].append(path)
        cost = replace(cost or Cost(), on_gpu=self.environment(stage).stem == "torch-cuda")
        job = Job(stage, name, key, settings, dict(files), outputs, cost)
        self.jobs[stage][key] = job
        if len(self.jobs[stage]) > MAX_JOBS:
            raise InputError(
                f"experiments.{name}: the study has more than {MAX_JOBS:,} {stage} jobs"
            )
        return job

    def archive(self, stage: str, experiment: str, key: str) -> str:
        return f"{self.cache}/{experiment}/{stage}-{key}.npz"

    def environment(self, stage: str) -> Path:
        name = "plotting"
        if stage in ("optimize", "simulate"):
            name = f"torch-{self.study.device}"
        elif stage in ("generate", "upstream", "transfer"):
            name = "torch-cpu"
        return self.workflow / "envs" / f"{name}.yaml"

    def _experiment(self, name: str, experiment: Experiment) -> Job:
        try:
            cases, rows = cases_of(self.study, experiment)
        except InputError as error:
            raise InputError(f"experiments.{name}: {error}") from None
        solved, simulated = [], []
        for part in _parts(cases):
            optimize, simulate = self._part(name, experiment, part)
            solved.append(optimize)
            simulated += simulate
        base = f"{self.folders.results}/tables/{name}"
        settings = {"rows": rows, "experiment": experiment.model_dump(mode="json")}
        outputs = {"table": f"{base}.csv", "arrays": f"{base}.npz", "record": f"{base}.json"}
        inputs = {"solutions": solved, "tallies": simulated}
        cost = Cost(numbers=1e4 * len(rows))
        return self._add("collect", name, settings, dict(inputs), cost, outputs)

    def _part(
        self, name: str, experiment: Experiment, cases: dict[str, Case]
    ) -> tuple[Job, list[Job]]:
        """generate → upstream → optimize → simulate, for some of an experiment's cases."""
        problems = {
            digest(case.settings["problem"]): case.settings["problem"] for case in cases.values()
        }
        matrices = {
            problem["covariance"]["key"] + problem["features"]["key"]: problem
            for problem in problems.values()
        }
        pairs = [{key: it[key] for key in ("covariance", "features")} for it in matrices.values()]
        cost = in_turn(map(resources.generate_cost, matrices.values()))
        inputs: dict[str, Sequence[Job]] = {
            "problems": [self._add("generate", name, {"matrices": pairs}, {}, cost)]
        }

        wanted: dict[str, Json] = defaultdict(dict)
        for case in cases.values():
            if upstream := case.settings.get("upstream"):
                wanted[digest(case.settings["problem"])][upstream["key"]] = upstream
        estimates = []
        if wanted:
            work = [
                {"problem": problems[key], "priors": [*it.values()]} for key, it in wanted.items()
            ]
            cost = in_turn(
                resources.upstream_cost(it["problem"], [prior["n_pre"] for prior in it["priors"]])
                for it in work
            )
            estimates = [self._add("upstream", name, {"work": work}, inputs, cost)]

        device = {"device": self.study.device}
        listed: Json = {key: case.settings | {"sizes": case.sizes} for key, case in cases.items()}
        solvers = {
            methods.solver_module(it["predictor"], it["solve"]["solver"], it.get("k") is not None)
            for it in listed.values()
            if "solve" in it
        }
        optimize = self._add(
            "optimize",
            name,
            device | {"cases": listed, "record": experiment.record},
            inputs | {"estimates": estimates},
            in_turn(map(resources.optimize_cost, cases.values())),
            modules=solvers,
        )

        drawn = {key: case for key, case in cases.items() if case.simulated}
        if not (experiment.simulation and drawn):
            return optimize, []
        designs, tasks = experiment.simulation.designs, experiment.simulation.tasks
        whole = in_turn(resources.simulate_cost(case, designs, tasks) for case in drawn.values())
        blocks = max(1, min(int(whole.operations / JOB_OPERATIONS + 0.5), designs // 10))
        if blocks > MAX_JOBS:
            raise InputError(f"experiments.{name}: simulation needs more than {MAX_JOBS:,} jobs")
        settings = device | {
            "cases": {
                key: case.settings | {"sizes": case.simulated} for key, case in drawn.items()
            },
            "designs": designs,
            "tasks": tasks,
            "blocks": blocks,
        }
        cost = in_turn(
            resources.simulate_cost(it, designs // blocks, tasks) for it in drawn.values()
        )
        inputs = inputs | {"solutions": [optimize]}
        return optimize, [
            self._add("simulate", name, settings | {"block": block}, inputs, cost)
            for block in range(blocks)
        ]

    def _figure(self, name: str, figure: Figure) -> None:
        settings: Json = figure.model_dump(mode="json") | {"reduced": self.study.reduced}
        for panel in settings["experiments"]:
            experiment = self.study.experiments[panel["experiment"]]
            panel["swept"] = list(experiment.sweep)
            where = columns_of(Point.model_validate(panel["where"]), self.study, experiment)
            panel["where"] = {key: where[key] for key in panel["where"]}
        names = dict.fromkeys(panel.experiment for panel in figure.experiments)
        self._add_figure(name, settings, [self.tables[experiment] for experiment in names])

    def _add_figure(self, name: str, settings: Json, tables: list[Job]) -> None:
        outputs = {kind: f"{self.folders.figures}/{name}.{kind}" for kind in ("pdf", "png", "csv")}
        module = f"feature_transfer.plots.{settings['kind']}"
        self._add("figure", name, settings, {"tables": tables}, None, outputs, [module])

    def _dataset(self, name: str) -> None:
        dataset = self.study.datasets[name]
        settings: Json = {"dataset": dataset.model_dump(mode="json"), "seed": self.study.seed}
        try:
            settings["digest"] = dataset.file and file_digest(Path(dataset.file))
        except InputError as error:
            raise InputError(f"datasets.{name}.file: {error}") from None
        base = f"{self.folders.results}/datasets/{name}"
        outputs = {
            "table": f"{base}/learning_curve.csv",
            "prior": f"{base}/prior.npz",
            "verdict": f"{base}/verdict.txt",
            "record": f"{base}/settings.json",
        }
        cost = resources.dataset_cost(dataset.file, dataset.folds)
        job = self._add("transfer", name, settings, {}, cost, outputs)
        caption = "Error on held-out tasks and rows, against the number of labels."
        figure = {"kind": "learning_curve", "reduced": self.study.reduced, "caption": caption}
        self._add_figure(name, figure, [job])

    def _report(self) -> None:
        tables, base = list(self.tables.values()), self.folders.results
        if self.study.claims:
            outputs = {"claims": self.folders.claims, "page": f"{base}/claims.html"}
            self._add(
                "claims",
                "claims",
                {"reduced": self.study.reduced},
                {"tables": tables},
                None,
                outputs,
            )
        settings = self.study.model_dump(
            mode="json", include={"seed", "device", "solver", "reduced"}
        )
        inputs = {"tables": tables + self.of("transfer")}
        self._add(
            "overview", "overview", settings, dict(inputs), None, {"page": f"{base}/overview.html"}
        )


def _parts(cases: dict[str, Case]) -> list[dict[str, Case]]:
    """Algorithm 1 gets a job for each point. The rest share one, unless that would be long."""
    parts: dict[str, dict[str, Case]] = defaultdict(dict)
    fast: dict[str, Case] = {}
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
