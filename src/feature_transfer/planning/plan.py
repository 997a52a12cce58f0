"""Every job of a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from feature_transfer.config.experiment import Point
from feature_transfer.config.figure import Figure
from feature_transfer.config.study import Study
from feature_transfer.errors import InputError
from feature_transfer.planning.cases import Json, columns_of
from feature_transfer.planning.experiments import add_experiment
from feature_transfer.planning.fingerprints import file_digest
from feature_transfer.planning.folders import Folders
from feature_transfer.planning.jobs import Job, Jobs
from feature_transfer.planning.resources import dataset_cost


class Plan(Jobs):
    def __init__(self, study: Study, folders: Folders, workflow: Path) -> None:
        super().__init__(folders, workflow, study.device)
        self.study, self.tables = study, {}
        for name in study.experiments:
            with _blamed_on(f"experiments.{name}"):
                self.tables[name] = add_experiment(self, study, name)
        for name, figure in study.all_figures.items():
            self._figure(name, figure)
        for name in study.datasets:
            with _blamed_on(f"datasets.{name}"):
                self._dataset(name)
        self._report()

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
        self.add("figure", name, settings, {"tables": tables}, None, outputs, [module])

    def _dataset(self, name: str) -> None:
        """Its results go through the cache, so that a run that fails leaves the last ones alone."""
        dataset = self.study.datasets[name]
        settings = {
            "dataset": dataset.model_dump(mode="json"),
            "digest": dataset.file and file_digest(Path(dataset.file)),
            "seed": self.study.seed,
        }
        learnt = self.add("transfer", name, settings, {}, dataset_cost(dataset.file, dataset.folds))
        base = f"{self.folders.results}/datasets/{name}"
        outputs = {
            "table": f"{base}/learning_curve.csv",
            "prior": f"{base}/prior.npz",
            "verdict": f"{base}/verdict.txt",
            "record": f"{base}/settings.json",
        }
        settings = {"name": name, "settings": settings["dataset"]}
        job = self.add("export", name, settings, {"learnt": [learnt]}, None, outputs)
        caption = "Error on held-out tasks and rows, against the number of labels."
        figure = {"kind": "learning_curve", "reduced": self.study.reduced, "caption": caption}
        self._add_figure(name, figure, [job])

    def _report(self) -> None:
        base, tables = self.folders.results, {"tables": self.of("collect")}
        if self.study.claims:
            outputs = {"claims": self.folders.claims, "page": f"{base}/claims.html"}
            self.add("claims", "claims", {"reduced": self.study.reduced}, tables, None, outputs)
        settings = self.study.model_dump(include={"seed", "device", "solver", "reduced"})
        records, outputs = (
            {"tables": self.of("collect", "export")},
            {"page": f"{base}/overview.html"},
        )
        self.add("overview", "overview", settings, records, None, outputs)


@contextmanager
def _blamed_on(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
