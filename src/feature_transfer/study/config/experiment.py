"""An experiment: a problem, a sweep over its settings, predictors, and simulation sizes."""

import itertools
import math
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from feature_transfer.model.kinds import ACTIVATION_NAMES, COVARIANCES, DESIGNS, FEATURES, is_own
from feature_transfer.settings import (
    MAX_POINTS,
    Amount,
    Correlation,
    Count,
    Dimension,
    Numeric,
    OneOrMore,
    Real,
    Settings,
    check_key,
    describe,
    none_if_null,
    one_of,
    one_of_or_own,
)
from feature_transfer.simulation.groups import MIN_DESIGNS
from feature_transfer.solvers.predictors import BEST, PREDICTORS, SOLVERS
from feature_transfer.study.config.combinations import check_effect, check_point
from feature_transfer.study.config.parameters import (
    Parameters,
    arguments_by_function,
    parameter_value,
)
from feature_transfer.study.expanding import CASE_SETTINGS, PROBLEM_SETTINGS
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

Predictor = Annotated[str, *one_of_or_own(PREDICTORS)]
Solver = Annotated[str, one_of(SOLVERS)]
CovarianceKind = Annotated[str, *one_of_or_own(COVARIANCES)]
FeatureKind = Annotated[str, *one_of_or_own(FEATURES)]
Share = Annotated[float, Field(ge=0, le=1), Numeric]


def _some_weight(weights: tuple[float, ...]) -> tuple[float, ...]:
    if not any(weights):
        raise ValueError("at least one must be positive")
    return weights


def _one_ridge_fault(value: Any, check: ValidatorFunctionWrapHandler) -> float | str:
    try:
        return check(value)
    except ValidationError:
        raise ValueError(f"a number from 0 to 1e30 or {BEST} is needed, not {value!r}") from None


class Point(Settings):
    """Every setting that a sweep can vary."""

    n: Annotated[Count, Field(le=10**9)] = 100
    """Downstream sample size."""
    p: Dimension = 200
    """Number of covariates."""
    q: Dimension = 50
    """Columns of B⋆."""
    snr: Amount | None = 10
    """‖β⋆‖/σ in the root mean square, or ‖β⋆‖ itself without noise. null gives Σ_α = I."""
    task_decay: Amount = 0
    """Σ_α is diagonal, and proportional to j^(−task_decay). E‖β⋆‖² stays the same."""
    noise_variance: Amount = 1
    """σ²."""
    covariance: CovarianceKind = "wishart"
    """The kind of Σ."""
    m: Annotated[Count, Field(le=10**7)] | None = None
    """Columns of W in the Wishart Σ = WWᵀ/m + jitter·I. null is p."""
    jitter: Amount = 0.005
    """Added to the Wishart Σ's diagonal. With 0 and m < p, Σ is singular."""
    covariance_rho: Correlation = 0.5
    """ρ in the AR Σ, with entries ρ^|i − j|."""
    decay: Amount = 1
    """The power-law Σ is diagonal, proportional to i^(−decay), with mean 1."""
    spikes: Annotated[int, Field(ge=0), Numeric] = 5
    """How many variances of the spiked Σ stand out. The others are 1."""
    spike_strength: Amount = 10
    """How far they stand above 1."""
    rows_file: str | None = None
    """Take Σ as the second moment of the rows of this file's matrix instead. It sets p."""
    covariance_file: str | None = None
    """Read Σ from this NPY, NPZ or CSV file instead. It sets p."""
    test_covariance: CovarianceKind | None = None
    """The kind of the test rows' covariance. null is Σ itself."""
    test_covariance_rho: Correlation | None = None
    """Its ρ, if it is AR. null takes covariance_rho."""
    test_decay: Amount | None = None
    """Its decay, if it is a power law. null takes decay."""
    test_covariance_file: str | None = None
    """Read the test rows' covariance from this file instead."""
    shift: Share = 1
    """Test rows have (1 − shift)·Σ plus shift times that covariance."""
    diversity: Share = 0
    """The task's own covariance is Σ^½((1 − diversity)·I + diversity·W)Σ^½, for a Wishart W."""
    environment: Annotated[int, Field(ge=0, le=10**9), Numeric] = 0
    """Which draw of that W the task has."""
    environment_rank: Annotated[Count, Field(le=10**7)] | None = None
    """The degrees of freedom of that W. null is p."""
    features: FeatureKind = "ar"
    """The kind of B⋆: N(0, AR(rho)) columns, columns aligned with Σ, or I, which sets q = p."""
    rho: Correlation = 0.5
    """ϱ of B⋆'s columns. 0 gives independent entries."""
    alignment: Annotated[float, Field(ge=-100, le=100), Numeric] = 1
    """The columns of an aligned B⋆ have a covariance ∝ Σ^alignment. It may be negative."""
    feature_scale: Annotated[Amount, Field(gt=0)] = 1
    """Multiplies B⋆."""
    support: Dimension | None = None
    """Keep only this many leading rows of B⋆, and set the rest to zero."""
    features_file: str | None = None
    """Read B⋆ from this NPY, NPZ or CSV file instead. It sets q."""
    outside: Share = 0
    """The share of E‖β⋆‖² that lies evenly outside the span of B⋆."""
    random_features: Dimension | None = None
    """Regress on this many nonlinear random features of x. null is x itself."""
    activation: Annotated[str, one_of(ACTIVATION_NAMES)] = "relu"
    """Of the random features."""
    k: Dimension | None = None
    """Width of B̂ for `eep` (null is full width), and the number of random projections."""
    objective: Literal["average", "worst"] = "average"
    """What the optimised predictors minimise over tasks."""
    weights: Annotated[tuple[Amount, Amount, Amount], AfterValidator(_some_weight)] = (1, 1, 1)
    """The objective's weights on B, V_X and V_Xε."""
    solver: Solver | None = None
    """`adam` is Algorithm 1, for `ofp` and `eep`. null takes the study's solver."""
    penalty: Literal["printed", "exact"] = "printed"
    """Eq. 6 as printed, or the form that minimises loss (2)."""
    ridge: Annotated[Amount | Literal["best"], WrapValidator(_one_ridge_fault)] = 0
    """λ₀, or `best`. It counts in the optimisation."""
    score: Literal["average", "worst", "task"] | None = None
    """Which risk to report: `task` is one fixed draw of β⋆. null takes the objective."""
    design: Annotated[str, one_of([*DESIGNS, "rows"])] = "gaussian"
    """The law of a simulated row's entries, or `rows` to draw those of rows_file."""
    student_freedom: Annotated[Amount, Field(gt=2)] = 5
    """The degrees of freedom of the design student."""
    prior: Literal["known", "ols", "noise_aware"] = "known"
    """Where the predictors' B⋆ comes from. Risk is always scored against the true one."""
    n_pre: Annotated[Count, Field(le=10**9)] = 1000
    """Upstream rows for each task, unless the prior is known."""
    sigma_pre: Amount = 1
    """Standard deviation of the upstream noise."""
    upstream_tasks: Dimension | None = None
    """Draw this many upstream tasks like downstream ones. null takes the q columns of B⋆."""
    upstream_covariance: CovarianceKind | None = None
    """The kind of the upstream rows' covariance. null is Σ itself."""
    upstream_covariance_rho: Correlation | None = None
    """Its ρ, if it is AR. null takes covariance_rho."""
    upstream_decay: Amount | None = None
    """Its decay, if it is a power law. null takes decay."""
    upstream_covariance_file: str | None = None
    """Read the upstream rows' covariance from this file instead."""


if _unused := Point.model_fields.keys() - CASE_SETTINGS:
    raise TypeError(
        f"The setting {min(_unused)} would have no effect. Give a class in study/cases.py a field "
        "of that name, or pass it to a generator in model/kinds.py."
    )


_OF_ONE_SPACE = {"p", "random_features", "activation", "rows_file", "parameters"}
_CHANGEABLE = {
    name for name in PROBLEM_SETTINGS if not name.startswith("upstream_")
} - _OF_ONE_SPACE
#: The settings that `scored_on` and `chosen_for` can change. A representation fits all of them.
OVERRIDES = {SCORED_ON: _CHANGEABLE | {"n", "ridge"}, CHOSEN_FOR: (_CHANGEABLE | {"n"}) - {"q"}}


def check_setting(key: Any) -> None:
    """Refuse a key that is no setting, nor one such as `scored_on.n`."""
    if isinstance(key, str) and key.startswith(PARAMETERS):
        return  # `Experiment.grid` checks that some function takes it
    setting = setting_of(key) if isinstance(key, str) else key
    check_key(setting, Point)
    if setting != key and setting not in OVERRIDES.get(key.removesuffix(setting), ()):
        raise ValueError(f"{key.removesuffix('.' + setting)} cannot change {setting}")


class Range(Settings):
    """Evenly spaced values, rounded for a whole-number setting."""

    start: Real = Field(alias="from")
    """The first value."""
    stop: Real = Field(alias="to")
    """The last value."""
    points: Annotated[int, Field(ge=2, le=MAX_POINTS), Numeric]
    """How many."""
    scale: Literal["linear", "log"] = "linear"
    """Equal steps, or equal ratios."""

    def values(self, whole: bool) -> list[float]:
        """Return the values, as whole numbers if `whole`."""
        steps = [i / (self.points - 1) for i in range(self.points)]
        if self.scale == "linear":
            values = [self.start + step * (self.stop - self.start) for step in steps]
        elif min(self.start, self.stop) > 0:
            values = [self.start * (self.stop / self.start) ** step for step in steps]
        else:
            raise ValueError("a log range needs positive ends")
        return [round(value) if whole else float(f"{value:.12g}") for value in values]


@cache
def _checker(setting: str) -> TypeAdapter:
    field = Point.model_fields[setting]
    kind: Any = Annotated[field.annotation, *field.metadata, BeforeValidator(none_if_null)]
    return TypeAdapter(kind, config={"allow_inf_nan": False})


def checked_value(key: str, value: Any) -> Any:
    """Return a value of one setting in that setting's type. One for `chosen_for` is a tuple."""
    setting = setting_of(key)
    if key.startswith(PARAMETERS):
        return parameter_value(value)
    if key.startswith(CHOSEN_FOR):
        if none_if_null(value) is None:
            return None
        values = _spelt_out(key, value if isinstance(value, list | dict) else [value])
        return tuple(dict.fromkeys(_checked(key, setting, entry) for entry in values))
    if key.startswith(SCORED_ON) and isinstance(value, list | dict):
        raise ValueError(f"{key} takes one value; to vary it, put {key} in the sweep")
    if key == SCORED_ON + "ridge" and value == BEST:
        raise ValueError(f"{key} must be a number; {BEST} belongs to ridge itself")
    return _checked(key, setting, value)


def _checked(key: str, setting: str, value: Any) -> Any:
    try:
        return _checker(setting).validate_python(value)
    except ValidationError as error:
        raise ValueError(f"{key}: {describe(error)[0]}") from None


def _is_whole(setting: str) -> bool:
    if setting.startswith(PARAMETERS):
        return False
    schema = _checker(setting).json_schema()
    return any(choice.get("type") == "integer" for choice in schema.get("anyOf", [schema]))


def _sweep(sweep: Any) -> Any:
    """Check the keys, and spell each range out."""
    if not isinstance(sweep, dict):
        return sweep
    for key in sweep:
        check_setting(key)
    return {key: _spelt_out(key, values) for key, values in sweep.items()}


def _spelt_out(key: str, values: Any) -> list[Any]:
    if isinstance(values, dict):
        values = Range.model_validate(values).values(_is_whole(setting_of(key)))
    if not isinstance(values, list) or not values:
        raise ValueError(f"{key} needs a non-empty list of values, or a range")
    return values


Sweep = Annotated[
    dict[str, list[Any]],
    BeforeValidator(_sweep, json_schema_input_type=dict[str, list[Any] | Range]),
]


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
        _check_values(self.sweep, "sweep")
        _check_values(own_sweep, "simulation.sweep")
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


def _check_values(sweep: dict[str, list[Any]], where: str) -> None:
    """Replace each swept value by the same in its setting's type."""
    for setting, values in sweep.items():
        try:
            sweep[setting] = [checked_value(setting, value) for value in values]
        except ValueError as error:
            raise ValueError(f"{where}.{error}") from None
