"""Every setting that a sweep can vary."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from feature_transfer.model.kinds import ACTIVATION_NAMES, COVARIANCES, DESIGNS, FEATURES
from feature_transfer.settings import (
    Amount,
    Correlation,
    Count,
    Covariates,
    Dimension,
    Numeric,
    Settings,
    one_of,
    one_of_or_own,
)
from feature_transfer.solvers.predictors import BEST, PREDICTORS, SOLVERS
from feature_transfer.study.expanding import CASE_SETTINGS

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
    """One point's problem, the way in which predictors are chosen for it, and its simulation."""

    n: Annotated[Count, Field(le=10**9)] = 100
    """Downstream sample size."""
    p: Covariates = 200
    """Number of covariates. Above 32,766, Σ must be diagonal."""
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
    support: Covariates | None = None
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
