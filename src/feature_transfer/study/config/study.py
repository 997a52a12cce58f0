"""A whole config file."""

import json
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from feature_transfer.data.dataset import Dataset
from feature_transfer.settings import Name, Numeric, Settings
from feature_transfer.study.config.experiment import Experiment
from feature_transfer.study.config.figure import Figure
from feature_transfer.study.config.point import Solver
from feature_transfer.study.config.styles import Size, Style
from feature_transfer.study.grid import Grid
from feature_transfer.study.plots.dataset_figures import DATASET_FIGURES, DatasetFigure


class Cluster(Settings):
    gpu_flag: Literal["gpus", "gres"] = "gpus"
    """Ask Slurm for a card with `--gpus=1`, or with `--gres=gpu:1`."""
    gpu_partition: Name | None = None
    """The partition for GPU jobs. null leaves the choice to the profile or the site."""
    gpu_memory: Annotated[float, Field(gt=0), Numeric] = 80
    """Of one card, in GB. A study whose jobs may need more is refused."""


class Study(Settings):
    name: Name | None = None
    """Sets the output folders. null takes the config file's name."""
    seed: Annotated[int, Field(ge=0, lt=2**63), Numeric] = 0
    """The master seed of every draw."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where optimisation and simulation run."""
    solver: Solver = "auto"
    """`adam` runs Algorithm 1 for `ofp` and `eep`, wherever an experiment names no solver."""
    reduced: bool = False
    """Mark every figure as made at reduced size."""
    style: Style | None = None
    """A matplotlib style, or the path of an .mplstyle file, for every figure."""
    size: Size | None = None
    """Every figure's width and height, in inches. null fits each to its panels."""
    claims: bool = False
    """Check the papers' claims. This needs the experiments of the paper's config, by name."""
    cluster: Cluster = Cluster()
    """How to ask Slurm for GPUs."""
    experiments: dict[Name, Experiment] = {}
    """By name."""
    figures: dict[Name, Figure] = {}
    """By name. With none, each experiment that has a sweep gets a figure."""
    datasets: dict[Name, Dataset] = {}
    """Your own tasks, by name. Each gets a prior, a learning curve and a verdict."""

    @cached_property
    def grids(self) -> dict[str, Grid]:
        """The grid of each experiment."""
        return {
            name: experiment.grid(self.seed, self.solver)
            for name, experiment in self.experiments.items()
        }

    @cached_property
    def all_figures(self) -> dict[str, Figure]:
        """The study's figures or, if it names none, one for each experiment that has a sweep."""
        if self.figures:
            return self.figures
        swept = [name for name, experiment in self.experiments.items() if experiment.sweep]
        return {
            name: Figure.default_for(name, self.experiments[name], self.grids[name])
            for name in swept
        }

    @cached_property
    def dataset_figures(self) -> dict[str, DatasetFigure]:
        """The figures of the data sets."""
        return {figure.name: figure for figure in self._of_datasets()}

    def _of_datasets(self) -> list[DatasetFigure]:
        return [DatasetFigure(kind, name) for name in self.datasets for kind in DATASET_FIGURES]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.experiments and not self.datasets:
            raise ValueError("there is nothing to run: give experiments or datasets")
        _check_distinct(list(self.experiments))
        if self.solver != "auto":  # each experiment has been checked with the solver auto
            for name, experiment in self.experiments.items():
                try:
                    experiment.check_points(self.grids[name])
                except ValueError as error:
                    raise ValueError(f"experiments.{name}: {error}") from None
        _check_distinct([*self.all_figures, *(figure.name for figure in self._of_datasets())])
        for name, figure in self.figures.items():
            for place, panel in enumerate(figure.experiments):
                drawn = panel.experiment
                if drawn not in self.experiments:
                    raise ValueError(f"figures.{name}: there is no experiment {drawn!r}")
                try:
                    figure.check_panel(place, self.experiments[drawn], self.grids[drawn])
                except ValueError as error:
                    raise ValueError(f"figures.{name}: {error}") from None
        return self


def _check_distinct(names: list[str]) -> None:
    """Refuse names that a file system which ignores letter case would take for one."""
    seen: dict[str, str] = {}
    for name in names:
        if name.lower() in seen:
            raise ValueError(f"{seen[name.lower()]!r} and {name!r} would share their files")
        seen[name.lower()] = name


def schema() -> str:
    """Return the JSON schema of a config file, for editors."""
    return json.dumps(Study.model_json_schema(), indent=2, ensure_ascii=False)
