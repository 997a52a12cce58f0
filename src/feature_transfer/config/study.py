"""A whole config file."""

import json
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from feature_transfer.config.dataset import Dataset
from feature_transfer.config.experiment import WHOLE, Experiment, Point, Solver
from feature_transfer.config.fields import Name, Numeric, Settings
from feature_transfer.config.figure import Figure, Panel


class Cluster(Settings):
    gpu_flag: Literal["gpus", "gres"] = "gpus"
    """Ask Slurm for a card with `--gpus=1`, or with `--gres=gpu:1`."""
    gpu_partition: Name | None = None
    """The partition for GPU jobs. null leaves the choice to the profile or the site."""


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
    claims: bool = False
    """Check the papers' claims. This needs the experiments of the paper's config, by name."""
    cluster: Cluster = Cluster()
    """How to ask Slurm for GPUs."""
    experiments: dict[Name, Experiment] = {}
    """By name."""
    figures: dict[Name, Figure] = {}
    """By name. With none, each experiment that has a sweep gets a sweep figure."""
    datasets: dict[Name, Dataset] = {}
    """Your own tasks, by name. Each gets a prior, a learning curve and a verdict."""

    @property
    def all_figures(self) -> dict[str, Figure]:
        swept = [name for name, experiment in self.experiments.items() if experiment.sweep]
        return self.figures or {
            name: Figure(experiments=[Panel(experiment=name)]) for name in swept
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.experiments and not self.datasets:
            raise ValueError("there is nothing to run: give experiments or datasets")
        for names in (list(self.experiments), [*self.all_figures, *self.datasets]):
            folded = [name.lower() for name in names]
            if twice := [name for name in names if folded.count(name.lower()) > 1]:
                raise ValueError(f"{twice[0]!r} and {twice[1]!r} would share their files")
        for name, figure in self.figures.items():
            for panel in figure.experiments:
                if problem := self._fault(figure, panel):
                    raise ValueError(f"figures.{name}: {problem}")
        return self

    def _fault(self, figure: Figure, panel: Panel) -> str | None:
        """Why this experiment cannot be drawn in this figure."""
        name = panel.experiment
        if name not in self.experiments:
            return f"there is no experiment {name!r}"
        experiment = self.experiments[name]
        if figure.kind != "alignment" and figure.kind != "convergence" and not experiment.sweep:
            return f"{name} has no sweep to draw"
        if panel.x and panel.x not in experiment.sweep:
            terms = panel.x.split("/")
            if len(terms) > 2 or not {*terms} <= {*WHOLE, "h"}:
                return f"x must be a swept setting, or a ratio of two of {', '.join(WHOLE)} and h"
        for key, value in panel.where.items():
            if key not in experiment.sweep:
                return f"where has {key}, which {name} does not sweep"
            wanted = getattr(Point.model_validate({key: value}), key)
            if all(getattr(point, key) != wanted for point in experiment.points):
                return f"where has {key} = {value}, which is not in the sweep of {name}"
        first = panel is figure.experiments[0]
        needs = {
            "alignment": (
                "alignment" in experiment.record
                and {*experiment.predictors} - {"rp", "projection"},
                "record: alignment, and a predictor with features",
            ),
            "spectrum": (not first or "selection" in experiment.record, "record: selection"),
            "concentration": (experiment.simulation, "a simulation"),
            "convergence": (
                {"ofp", "eep"} & {*experiment.predictors}
                and any((point.solver or self.solver) == "adam" for point in experiment.points),
                "solver: adam, with ofp or eep",
            ),
            "upstream": (
                "n_pre" in experiment.sweep
                and {"rp", "eep"} <= {*experiment.predictors}
                and len({point.prior for point in experiment.points}) == 3,
                "the predictors rp and eep, and a sweep over n_pre and all three priors",
            ),
        }
        met, what = needs.get(figure.kind, (True, ""))
        return None if met else f"a figure of kind {figure.kind} needs {name} to have {what}"


def schema() -> str:
    """The JSON schema of a config file, for editors."""
    return json.dumps(Study.model_json_schema(), indent=2, ensure_ascii=False)
