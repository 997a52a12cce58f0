"""Figures: the configurable sweep figure, and the named ones."""

import json
import re
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from feature_transfer.model.kinds import is_own
from feature_transfer.settings import Name, Numeric, OneOrMore, Real, Settings, Text, one_of_or_own
from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.config.experiment import Experiment
from feature_transfer.study.config.parameters import Parameters, arguments_by_function
from feature_transfer.study.config.styles import Size, Style
from feature_transfer.study.config.sweeps import check_setting, checked_value
from feature_transfer.study.grid import Grid, Points
from feature_transfer.study.own_code import name_of
from feature_transfer.study.plots.kinds import (
    AXIS_KEYS,
    KINDS,
    MOST_CURVES,
    Comparison,
    FigureSettings,
    PanelSettings,
)

if TYPE_CHECKING:
    from feature_transfer.study.config.study import Study

Quantity = Literal[
    "total", "bias", "variance", "data_variance", "noise_variance", "semiclassical_bias"
]
FigureKind = Annotated[str, *one_of_or_own(KINDS)]
Scale = Literal["linear", "log"]
#: The columns of a table whose ratio can be an x axis.
SIZES = ("n", "p", "q", "m", "k", "support", "n_pre", "h", "random_features")


class Panel(Settings):
    """One experiment's place in a figure. A bare name stands for `{experiment: name}`."""

    experiment: Name
    """Whose results to draw."""
    x: str | None = None
    """A setting, or a ratio such as `p/n`. null takes the first swept setting."""
    xscale: Scale | None = None
    """Of the x axis. null takes log for a log sweep."""
    y: str | None = None
    """The setting on a heat map's y axis. null takes the next one that varies."""
    compare: str | None = None
    """Draw a ratio or a difference of two predictors' theory, such as `ofp / eep` or `rp - eep`."""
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

    def varying(self, grid: Grid) -> list[str]:
        """Return the swept settings that take several values among the points that are kept."""
        points = self.kept(grid.points)
        return [name for name in points.swept if len(set(points.values_of(name))) > 1]

    def axes_of_map(self, grid: Grid) -> tuple[str, str]:
        """Return a heat map's x and y. One is empty if too few settings vary."""
        free = [name for name in self.varying(grid) if name not in (self.x, self.y)] + ["", ""]
        return self.x or free.pop(0), self.y or free.pop(0)

    def comparison(self, grid: Grid) -> Comparison | None:
        """Return what `compare` asks for. A function of the user's may go by its bare name."""
        if self.compare is None:
            return None
        spellings = {name: name for name in grid.predictors}
        spellings = {name_of(name): name for name in grid.predictors} | spellings
        for first, second, sign in product(spellings, spellings, "/-"):
            if first != second and re.fullmatch(
                f"{re.escape(first)} *{sign} *{re.escape(second)}", self.compare
            ):
                return Comparison(spellings[first], spellings[second], is_ratio=sign == "/")
        raise ValueError(
            f"compare must be a ratio or a difference, such as ofp / eep or rp - eep, of two of "
            f"{', '.join(grid.predictors)}"
        )

    def settings(self, figure: "Figure", experiment: Experiment, grid: Grid) -> PanelSettings:
        """Return the panel as a drawing receives it, with `where` in the words of the table."""
        columns, compare = (
            grid.columns_at(next(iter(self.kept(grid.points)))),
            self.comparison(grid),
        )
        x, y = self.x or next(iter(grid.points.swept), ""), ""
        yscale = "linear" if compare else "log"
        if figure.kind == "heatmap":
            x, y = self.axes_of_map(grid)
            yscale = experiment.scale_of(y)
        is_log = any(experiment.scale_of(term) == "log" for term in x.split("/"))
        return PanelSettings(
            swept=grid.points.swept,
            where={setting: columns[setting] for setting in self.where},
            x=x,
            xscale=self.xscale or ("log" if is_log else "linear"),
            y=y,
            yscale=figure.yscale or yscale,
            compare=compare,
            **self.model_dump(include={"experiment", "ymax", "marks", "title"}),
        )


def _named(value: Any) -> Any:
    return value if isinstance(value, dict | Panel) else {"experiment": value}


class Figure(Settings):
    kind: FigureKind = "sweep"
    """Which drawing to make, or a function of your own."""
    experiments: Annotated[
        list[Annotated[Panel, BeforeValidator(_named, json_schema_input_type=Panel | str)]],
        Field(min_length=1, max_length=12),
        OneOrMore,
    ]
    """For a sweep figure, one column each."""
    quantities: (
        Annotated[
            list[Annotated[list[Quantity], Field(min_length=1), OneOrMore]],
            Field(min_length=1, max_length=12),
        ]
        | None
    ) = None
    """One row each. In a sweep a list shares a panel, and null adds the risk's two parts."""
    transpose: bool = False
    """Experiments in rows, and quantities in columns."""
    yscale: Scale | None = None
    """Of the y axes. null is log for a risk, which turns linear near 0 if a curve reaches it."""
    bars: Literal["error", "spread"] = "error"
    """Bars on the simulated risk: one standard error of the mean, or one standard deviation."""
    caption: Text = ""
    """Shown in the report, as plain text."""
    style: Style | None = None
    """A matplotlib style, or the path of an .mplstyle file. null takes the study's."""
    size: Size | None = None
    """The width and the height, in inches. null takes the study's."""
    parameters: Parameters = {}
    """Arguments of your own function."""

    @classmethod
    def default_for(cls, name: str, experiment: Experiment, grid: Grid) -> "Figure":
        """Return heat maps for a grid of many numbers without a simulation, and else a sweep."""
        maps = cls(kind="heatmap", experiments=[Panel(experiment=name)])
        is_fine = all(len(values) > MOST_CURVES for values in experiment.sweep.values())
        if is_fine and not experiment.simulation and not maps._lacking(0, experiment, grid):
            return maps
        return cls(experiments=[Panel(experiment=name)])

    def settings(self, study: "Study") -> FigureSettings:
        """Return the figure as a drawing receives it."""
        panels = [
            panel.settings(self, study.experiments[panel.experiment], study.grids[panel.experiment])
            for panel in self.experiments
        ]
        risk_alone = self.kind == "heatmap" or any(panel.compare for panel in panels)
        usual = [["total"]] if risk_alone else [["total"], ["bias", "variance"]]
        return FigureSettings(
            panels=tuple(panels),
            reduced=study.reduced,
            quantities=tuple(map(tuple, self.quantities or usual)),
            style=self.style or study.style,
            size=self.size or study.size,
            parameters=json.dumps(self.parameters),
            **self.model_dump(include={"kind", "transpose", "bars"}),
        )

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
        always_obeyed = {"kind", "experiments", "caption", "experiment", "where", "style", "size"}
        if ignored := changed - always_obeyed - set(kind.keys):
            raise ValueError(f"a figure of kind {self.kind} takes no {min(ignored)}")
        if is_own(self.kind):
            arguments_by_function({self.kind: "figure"}, self.parameters)
            if len({panel.experiment for panel in self.experiments}) < len(self.experiments):
                raise ValueError("experiments: a function of your own gets each experiment once")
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
        panel.comparison(grid)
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
        elif self.kind == "heatmap":
            (x, y), points = panel.axes_of_map(grid), panel.kept(grid.points)
            if x == y or {x, y} != set(panel.varying(grid)) or experiment.together:
                return "just x and y varying, in every combination"
            for name, scale in ((x, panel.xscale), (y, self.yscale)):
                values = points.values_of(name)
                if not all(type(value) in (int, float) for value in values):
                    return f"numbers for {name}"
                if scale == "log" and min(values) <= 0:
                    return f"positive numbers for {name}, on a log axis"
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
