"""The typed values that the workflow's jobs receive, and the numbers that they report.

A *case* is one predictor on one problem, with only the settings that it uses. Grid points that
differ in other settings share it, so RP is not run again along a sweep in k. A field with the name
of a study's setting takes that setting's value; `expanding.py` does the copying.
"""

from dataclasses import dataclass

from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.fingerprints import digest


@dataclass(frozen=True)
class Seed:
    """The study's master seed, and which of its independent repeats is meant."""

    master: int
    repeat: int


@dataclass(frozen=True)
class Argument:
    """A keyword argument of a generator, or of a function of the user's."""

    name: str
    value: float | str | tuple[float | str | None, ...] | None


@dataclass(frozen=True)
class MatrixSource:
    """Where Σ or B⋆ comes from: a user's file, or else a kind in the table of generators."""

    file: str | None = None
    kind: str = ""
    arguments: tuple[Argument, ...] = ()
    seed: Seed | None = None
    takes_covariance: bool = False
    of_rows: bool = False  #: whether the file holds rows, whose second moment is Σ


@dataclass(frozen=True)
class MatrixSettings:
    """One Σ and one B⋆, and any covariances of test and upstream rows.

    If Σ comes from a file, p only helps to guess the cost.
    """

    p: int
    covariance: MatrixSource
    features: MatrixSource
    feature_scale: float
    support: int | None
    test_covariance: MatrixSource | None
    upstream_covariance: MatrixSource | None

    @property
    def covariance_key(self) -> str:
        """The name of Σ in the cache."""
        return digest(["covariance", self.p, self.covariance])

    @property
    def features_key(self) -> str:
        """The name of B⋆ in the cache. Most kinds depend on Σ through its size alone."""
        of_covariance = self.covariance_key if self.features.takes_covariance else self._rows
        return digest(["features", of_covariance, self.features, self.feature_scale, self.support])

    @property
    def rows_key(self) -> str:
        """The name in the cache of the rows that Σ comes from."""
        return digest(["rows", self.covariance])

    def key_of(self, role: str) -> str:
        """Return the name in the cache of the `test_covariance` or the `upstream_covariance`."""
        return digest([role, self._rows, getattr(self, role)])

    @property
    def _rows(self) -> str | int:
        return self.covariance.file or self.p


@dataclass(frozen=True)
class TaskEnvironment:
    """One draw of a task's own covariance, from the hierarchical model about Σ."""

    environment: int
    diversity: float
    environment_rank: int | None


@dataclass(frozen=True)
class RandomFeatureSettings:
    random_features: int
    activation: str


@dataclass(frozen=True)
class ProblemSettings:
    """One `Problem`, and the seed of all data that are drawn from it."""

    matrices: MatrixSettings
    seed: Seed
    snr: float | None
    task_decay: float
    noise_variance: float
    shift: float
    outside: float
    environment: TaskEnvironment | None  #: None if the task has the covariance Σ itself
    random_features: RandomFeatureSettings | None


@dataclass(frozen=True)
class UpstreamSettings:
    """How a learner who does not know B⋆ estimates it."""

    prior: str
    n_pre: int
    sigma_pre: float
    upstream_tasks: int | None
    objective: str


@dataclass(frozen=True)
class SolverSettings:
    """What an optimised predictor is optimised for. These are arguments of `optimize`."""

    n: tuple[int, ...]
    objective: str
    weights: tuple[float, ...]
    solver: str


@dataclass(frozen=True)
class Method:
    """How a predictor is chosen. Cases that are only scored differently share it."""

    problems: tuple[ProblemSettings, ...]  #: those that it is chosen for
    predictor: str
    penalty: str
    ridge: float | str
    k: int | None
    optimisation: SolverSettings | None  #: None for a predictor that is the same at every n
    upstream: UpstreamSettings | None  #: None if B⋆ is known
    #: What a function of the user's gets by name. `seed` and `device` are filled in by the job.
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class Case:
    method: Method
    problem: ProblemSettings  #: the one that it is scored on
    score: str
    scored_ridge: float | None  #: None keeps the λ₀ that the method comes with
    design: str  #: of its simulation
    student_freedom: float

    @property
    def key(self) -> str:
        """The name of the case in the cache and in tables."""
        return digest(self)

    @property
    def has_representation(self) -> bool:
        """Whether the predictor has a (B̂, λ), as all but random projections do."""
        return PREDICTORS[self.method.predictor].function is not None


@dataclass(frozen=True)
class Curve:
    """A case with the sample sizes at which to score it, which share its factorisations."""

    case: Case
    sizes: tuple[int, ...]


@dataclass(frozen=True)
class Pretraining:
    """A problem with the estimates of its B⋆ that are wanted, which share their upstream data."""

    problem: ProblemSettings
    estimates: tuple[UpstreamSettings, ...]


@dataclass(frozen=True)
class SimulationSettings:
    """The Monte Carlo sizes. The designs are shared out among `blocks` jobs."""

    designs: int
    tasks: int
    blocks: int


@dataclass(frozen=True)
class Number:
    """One row of a table, without its settings."""

    n: int
    source: str
    quantity: str
    value: float
    error: float = 0.0


@dataclass(frozen=True)
class Scores:
    """What theory says of a curve."""

    p: int
    q: int
    h: int
    status: str  #: why the solver stopped
    numbers: tuple[Number, ...]
    #: What random features cannot reach. The table adds it to the risk and to the bias.
    missed_signal: float = 0.0
