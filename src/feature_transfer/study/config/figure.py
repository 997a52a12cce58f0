"""Figures: the configurable sweep figure, and the named ones."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from feature_transfer.settings import Name, Numeric, OneOrMore, Real, Settings, Text, one_of
from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.config.experiment import Experiment, check_setting, checked_value
from feature_transfer.study.grid import Grid, Points
from feature_transfer.study.plots.kinds import AXIS_KEYS, KINDS, FigureSettings, PanelSettings

Quantity = Literal[
    "total", "bias", "variance", "data_variance", "noise_variance", "semiclassical_bias"
]
Scale = Literal["linear", "log"]
#: The columns of a table whose ratio can be an x axis.
SIZES = ("n", "p", "q", "m", "k", "support", "n_pre", "h", "random_features")


class Panel(Settings):
    """One experiment's place in a figure. A bare name stands for `{experiment: name}`."""

    experiment: Name
    """Whose results to draw."""
    x: str | None = None
    """A setting, or a ratio such as `p/n`. null takes the first swept setting."""
    xscale: Scale = "linear"
    """Of the x axis."""
    ymax: Annotated[float, Field(gt=0), Numeric] | None = None
    """Cut the y axis here, for curves that diverge."""
    where: dict[str, Any] = {}
    """Draw only the points with these values of swept settings."""
    marks: dict[Text, Real] = {}
    """Vertical lines, each with its label and its place on the x axis."""
    title: Text = ""
    """Shown above the panel, as plain text."""

    @field_validator("where")
    @classmethod
    def _typed(cls, where: dict[str, Any]) -> dict[str, Any]:
        for setting in where:
            check_setting(setting)
        return {setting: checked_value(setting, value) for setting, value in where.items()}

    def kept(self, points: Points) -> Points:
        """Return those of the points that `where` keeps."""
        for setting, wanted in self.where.items():
            values = zip(points.rows, points.values_of(setting), strict=True)
            points = points.with_rows(row for row, value in values if value == wanted)
        return points

    def settings(self, grid: Grid) -> PanelSettings:
        """Return the panel as a drawing receives it, with `where` in the words of the table."""
        columns = grid.columns_at(next(iter(self.kept(grid.points))))
        where = {setting: columns[setting] for setting in self.where}
        others = self.model_dump(exclude={"where"})
        return PanelSettings(swept=grid.points.swept, where=where, **others)


def _named(value: Any) -> Any:
    return value if isinstance(value, dict | Panel) else {"experiment": value}


class Figure(Settings):
    kind: Annotated[str, one_of(KINDS)] = "sweep"
    """Which drawing to make."""
    experiments: Annotated[
        list[Annotated[Panel, BeforeValidator(_named, json_schema_input_type=Panel | str)]],
        Field(min_length=1, max_length=12),
        OneOrMore,
    ]
    """For a sweep figure, one column each."""
    quantities: Annotated[
        list[Annotated[list[Quantity], Field(min_length=1), OneOrMore]],
        Field(min_length=1, max_length=12),
    ] = [["total"], ["bias", "variance"]]
    """For a sweep figure, one row each. A list shares a panel."""
    transpose: bool = False
    """Experiments in rows, and quantities in columns."""
    yscale: Scale = "log"
    """Of the y axes. A log axis turns linear near 0 where a curve reaches it."""
    bars: Literal["error", "spread"] = "error"
    """Bars on the simulated risk: one standard error of the mean, or one standard deviation."""
    caption: Text = ""
    """Shown in the report, as plain text."""

    def settings(self, grids: Mapping[str, Grid], reduced: bool) -> FigureSettings:
        """Return the figure as a drawing receives it."""
        panels = tuple(panel.settings(grids[panel.experiment]) for panel in self.experiments)
        others = self.model_dump(exclude={"experiments", "caption"})
        return FigureSettings(panels=panels, reduced=reduced, **others)

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        kind = KINDS[self.kind]
        if kind.experiments and len(self.experiments) != kind.experiments:
            raise ValueError(
                f"experiments: a figure of kind {self.kind} takes exactly {kind.experiments}"
            )
        changed = set(self.model_dump(exclude_defaults=True))
        for panel in self.experiments:
            changed |= set(panel.model_dump(exclude_defaults=True))
        always_obeyed = {"kind", "experiments", "caption", "experiment", "where"}
        if ignored := changed - always_obeyed - set(kind.keys):
            raise ValueError(f"a figure of kind {self.kind} takes no {min(ignored)}")
        if self.kind == "spectrum":
            first = self.experiments[0].model_dump(exclude_defaults=True)
            if ignored := first.keys() & set(AXIS_KEYS):
                raise ValueError(f"only the second experiment of this kind takes {min(ignored)}")
        return self

    def check_panel(self, place: int, experiment: Experiment, grid: Grid) -> None:
        """Refuse an experiment that cannot be drawn at this place in the figure."""
        panel = self.experiments[place]
        if KINDS[self.kind].needs_sweep and not experiment.sweep:
            raise ValueError(f"{panel.experiment} has no sweep to draw")
        if panel.x and panel.x not in experiment.sweep:
            terms = panel.x.split("/")
            if len(terms) > 2 or not set(terms) <= set(SIZES):
                raise ValueError(
                    f"x must be a swept setting, or a ratio of two of {', '.join(SIZES)}"
                )
        for setting in panel.where:
            if setting not in experiment.sweep:
                raise ValueError(f"where has {setting}, which {panel.experiment} does not sweep")
        if not panel.kept(grid.points).rows:
            wanted = " and ".join(f"{setting} = {value}" for setting, value in panel.where.items())
            raise ValueError(f"where has {wanted}, which is not in the sweep of {panel.experiment}")
        if lacking := self._lacking(place, experiment, grid):
            scope = " among the points that where keeps" if panel.where else ""
            raise ValueError(
                f"a figure of kind {self.kind} needs {panel.experiment} to have {lacking}{scope}"
            )

    def _lacking(self, place: int, experiment: Experiment, grid: Grid) -> str | None:
        """Return what this kind of figure needs of an experiment and does not find, if anything."""
        panel = self.experiments[place]
        predictors = [PREDICTORS[name] for name in grid.predictors]
        if self.kind == "alignment":
            has_features = any(predictor.has_features for predictor in predictors)
            if not (has_features and "alignment" in experiment.record):
                return "record: alignment, and a predictor with features"
        elif self.kind == "spectrum":
            if place == 0 and "selection" not in experiment.record:
                return "record: selection"
        elif self.kind == "concentration":
            if not panel.kept(grid.simulated).rows:
                return "a simulation"
        elif self.kind == "convergence":
            solvers = panel.kept(grid.points).values_of("solver")
            if not ("adam" in solvers and any(predictor.by_adam for predictor in predictors)):
                return "solver: adam, with ofp or eep"
        elif self.kind == "upstream":
            priors = set(panel.kept(grid.points).values_of("prior"))
            has_predictors = {"rp", "eep"} <= set(grid.predictors)
            if not (has_predictors and "n_pre" in experiment.sweep and len(priors) == 3):
                return "the predictors rp and eep, and a sweep over n_pre and all three priors"
        return None
