"""An experiment: a problem, a sweep over its settings, predictors, and simulation sizes."""

import itertools
import math
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    model_validator,
)

from feature_transfer.model.kinds import is_own
from feature_transfer.settings import (
    MAX_POINTS,
    Count,
    Numeric,
    OneOrMore,
    Settings,
)
from feature_transfer.simulation.groups import MIN_DESIGNS
from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.config.combinations import check_effect, check_point
from feature_transfer.study.config.parameters import (
    Parameters,
    arguments_by_function,
)
from feature_transfer.study.config.point import Point, Predictor
from feature_transfer.study.config.sweeps import Sweep, check_setting, check_values, checked_value
from feature_transfer.study.grid import (
    CHOSEN_FOR,
    KIND_SETTINGS,
    PARAMETERS,
    SCORED_ON,
    Grid,
    Points,
    Row,
    setting_of,
)


class Simulation(Settings):
    designs: Annotated[int, Field(ge=MIN_DESIGNS, le=10**7), Numeric] = 100
    """Draws of X at each point."""
    tasks: Annotated[Count, Field(le=100_000)] = 30
    """Draws of β⋆ for each design, when the score is the average."""
    sweep: Sweep = {}
    """Simulate at these values in place of the experiment's own. Theory is computed at both."""


class Experiment(Point):
    sweep: Sweep = {}
    """Settings to vary, each with a list or a range. The first is the default x axis."""
    scored_on: dict[str, Any] = {}
    """Settings that differ when a representation is scored. Sweep one as `scored_on.KEY`."""
    chosen_for: dict[str, Any] = {}
    """Settings, each with a list or a range, over which one representation minimises the mean."""
    parameters: Parameters = {}
    """Arguments of your own functions. Sweep one as `parameters.NAME`."""
    together: bool = False
    """Step through equally long sweeps side by side, in place of every combination."""
    predictors: Annotated[list[Predictor], Field(min_length=1), OneOrMore] = ["rp", "ofp", "eep"]
    """The predictors to compare."""
    repeats: Annotated[Count, Field(le=10_000)] = 1
    """Independent draws of Σ, B⋆ and all data."""
    simulation: Simulation | None = None
    """Monte Carlo sizes. null is theory only."""
    record: Annotated[list[Literal["alignment", "selection"]], OneOrMore] = []
    """Also keep B̂'s alignment with B⋆ and Σ, or Theorem 5.1's solution."""

    _log_ranges: set[str] = PrivateAttr(default_factory=set)

    @model_validator(mode="wrap")
    @classmethod
    def _note_log_ranges(cls, data: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        experiment = check(data)
        for key, values in (data.get("sweep", {}) if isinstance(data, dict) else {}).items():
            if isinstance(values, dict) and values.get("scale") == "log":
                experiment._log_ranges.add(key)
        return experiment

    def scale_of(self, setting: str) -> str:
        """Return `log` for a log range, or for a list such as 1, 3, 10, 30, and else `linear`."""
        if setting in self._log_ranges:
            return "log"
        values = self.sweep.get(setting, [])
        if len(values) < 3 or not all(type(one) in (int, float) and one > 0 for one in values):
            return "linear"
        steps = [high / low for low, high in itertools.pairwise(sorted(set(values)))] or [1]
        return "log" if min(steps) >= 2 and max(steps) <= 1.5 * min(steps) else "linear"

    def grid(self, seed: int = 0, solver: str = "auto") -> Grid:
        """Return the experiment's grid, in a study with this seed and this solver."""
        settings = {key: getattr(self, key) for key in Point.model_fields} | self._overrides()
        settings |= {PARAMETERS + name: value for name, value in self.parameters.items()}
        settings |= self._own_arguments()
        fixed = {key: value for key, value in settings.items() if key not in self.sweep}
        if "solver" in fixed:
            fixed["solver"] = self.solver or solver
        nowhere = Points(fixed, tuple(self.sweep), (), seed, tuple(range(self.repeats)))
        simulated = []
        if self.simulation:
            simulated = self._rows(self.sweep | self.simulation.sweep, solver)
        return Grid(
            points=nowhere.with_rows([*self._rows(self.sweep, solver), *simulated]),
            simulated=nowhere.with_rows(simulated),
            predictors=tuple(dict.fromkeys(self.predictors)),
        )

    def check_points(self, grid: Grid) -> None:
        """Refuse a grid of this experiment if any of its points combines what is not supported."""
        check_effect(grid.points)
        if not self.simulation and grid.points.all_values_of("design") != {"gaussian"}:
            raise ValueError("design has no effect without a simulation")
        for point in grid.points:
            check_point(point, self.predictors, self.record)

    def _overrides(self) -> dict[str, Any]:
        """Return the checked values of `scored_on` and `chosen_for`, by keys as in a sweep."""
        given = {SCORED_ON + key: value for key, value in self.scored_on.items()}
        given |= {CHOSEN_FOR + key: value for key, value in self.chosen_for.items()}
        for key in given:
            check_setting(key)
        return {key: checked_value(key, value) for key, value in given.items()}

    def _own_arguments(self) -> dict[str, tuple[str, ...]]:
        """Return the names of what each function of the user's is passed."""
        roles = {name: "predictor" for name in self.predictors if is_own(name)}
        values = {name: [getattr(self, name)] for name in KIND_SETTINGS}
        values |= {key: [value] for key, value in self._overrides().items()} | self.sweep
        own_sweep = self.simulation.sweep if self.simulation else {}
        for key, listed in (*values.items(), *own_sweep.items()):
            if setting_of(key) in KIND_SETTINGS:
                role = "features" if setting_of(key) == "features" else "covariance"
                for value in listed:
                    kinds = value if isinstance(value, tuple) else [value]
                    roles |= {kind: role for kind in kinds if is_own(kind)}
        swept = [key.removeprefix(PARAMETERS) for key in self.sweep if key.startswith(PARAMETERS)]
        parameters = dict.fromkeys([*self.parameters, *swept])
        given = {*self.model_fields_set, *self.sweep} & Point.model_fields.keys()
        return arguments_by_function(roles, parameters, given)

    def _rows(self, sweep: dict[str, list[Any]], solver: str) -> list[Row]:
        if "solver" in sweep:
            sweep = sweep | {"solver": [value or solver for value in sweep["solver"]]}
        if self.together:
            return list(zip(*sweep.values(), strict=True))
        return list(itertools.product(*sweep.values()))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "sweep" in self.model_fields_set and not self.sweep:
            raise ValueError("sweep is empty; give it a setting, or leave it out")
        own_sweep = self.simulation.sweep if self.simulation else {}
        if extra := own_sweep.keys() - self.sweep.keys():
            raise ValueError(f"simulation.sweep has {min(extra)}, which sweep does not vary")
        # The size is checked before the values, so that a sweep that is too large fails at once.
        self._check_size(self.sweep)
        self._check_size(self.sweep | own_sweep)
        check_values(self.sweep, "sweep")
        check_values(own_sweep, "simulation.sweep")
        self.check_points(self.grid())
        own = self._own_arguments()
        take_k = [
            "k" in own[name] if name in own else PREDICTORS[name].takes_width
            for name in self.predictors
        ]
        if "k" in self.sweep and not any(take_k):
            takers = " and ".join(name for name in PREDICTORS if PREDICTORS[name].takes_width)
            raise ValueError(f"sweep: k affects only the predictors {takers}")
        return self

    def _check_size(self, sweep: dict[str, list[Any]]) -> None:
        lengths = [len(values) for values in sweep.values()]
        if self.together and len(set(lengths)) != 1:
            raise ValueError("together needs sweeps of equal length")
        count = self.repeats * (lengths[0] if self.together else math.prod(lengths))
        if count > MAX_POINTS:
            raise ValueError(
                f"sweep and repeats give {count:,} points; the limit is {MAX_POINTS:,}"
            )
