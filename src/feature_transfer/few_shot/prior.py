"""What pretraining learns."""

import os
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from feature_transfer.data.encoding import Encoding
from feature_transfer.data.names import Names
from feature_transfer.few_shot.candidates import Candidates
from feature_transfer.few_shot.geometry import Geometry
from feature_transfer.few_shot.old_rows import OldRows
from feature_transfer.few_shot.paper_estimate import PaperEstimate
from feature_transfer.few_shot.parts import Parts
from feature_transfer.files import Archive, write_archive
from feature_transfer.model.problem import Problem

if TYPE_CHECKING:
    from feature_transfer.few_shot.transformer import FeatureTransformer

FORMAT, VERSION = "feature-transfer prior", 2


@dataclass(frozen=True, eq=False, repr=False)
class Prior:
    """A prior over new tasks, from `pretrain` or `load`."""

    encoding: Encoding  #: what was done with each column. Printing it says so in words.
    old_rows: OldRows
    tasks: list[str]
    skipped: list[str]  #: tasks with fewer than three labels, or with constant ones
    level: float  #: a typical task's mean label
    unit: float  #: a typical task's standard deviation. The parts are for (y − level)/unit.
    geometry: Geometry
    parts: Parts
    #: The parts as learnt without each fold of the tasks, if a table may ask about those again.
    fold_parts: tuple[Parts, ...]
    nonlinear: bool  #: whether left-out tasks were predicted better with the nonlinear parts
    best: Candidates  #: the default predictor's
    linear: Candidates  #: without the nonlinear parts
    estimate: PaperEstimate

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature after encoding, or none if they came from a matrix."""
        return list(self.encoding.features) if self.encoding.named else []

    @property
    def trust(self) -> float:
        """The share of a new task's linear signal that is expected to follow the old tasks."""
        return float(self.estimate.shares[0])

    @property
    def problem(self) -> Problem:
        """Σ, σ² and a factor of P in the data's own units, for a task of average variance."""
        return self.estimate.problem

    @property
    def standardised_problem(self) -> Problem:
        """For features and labels of unit variance, with P trusted as far as `trust` says."""
        return self.estimate.standardised_problem

    def predict(self, table: Any, level: float = 0.9, **layout: Any) -> Any:
        """Predict every row of a table, from the labels that it has and those of the old tasks.

        Args:
            table: a DataFrame or a path. Its tasks may be old or new, and any label may be blank.
            level: the probability with which an interval holds the label.
            layout: as for `pretrain`. `task` and `targets` default to those of pretraining.

        Returns:
            The same rows in the same order, with the columns `prediction`, `lower` and `upper`. A
            wide table gets `NAME_prediction` and so on for each task. The result is a frame of the
            given library, or of pandas for a path.
        """
        from feature_transfer.few_shot.prediction import predict_table  # which imports this module

        return predict_table(self, table, level, layout)

    def transformer(self, k: int) -> "FeatureTransformer":
        """Return the learnt k-dimensional representation B̂, as a scikit-learn transformer."""
        from feature_transfer.few_shot.transformer import FeatureTransformer

        return FeatureTransformer(self, k).fit()

    def fold_of(self, task: str) -> int | None:
        """Return the fold of a task that taught this prior, and None for any other."""
        places = self._task_names.places_of(task)
        return places[0] % len(self.fold_parts) if places and self.fold_parts else None

    def without_fold(self, fold: int | None) -> "Prior":
        """Return the prior for an old task of this fold, which has learnt nothing from that task.

        Otherwise the task's labels would count twice, and its intervals would be too narrow.
        """
        return self if fold is None else replace(self, parts=self.fold_parts[fold])

    @cached_property
    def _task_names(self) -> Names:
        return Names(self.tasks)

    def without_labels(self) -> "Prior":
        """Return the prior without the old tasks' labelled rows, to share it with others."""
        return replace(self, old_rows=OldRows.none(len(self.geometry.scale)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an NPZ file, without pickle, to exactly this path."""
        with write_archive(path) as archive:
            self.add_to(archive)

    def add_to(self, archive: Archive) -> None:
        """Write the prior's arrays into an open archive."""
        archive.add("format", FORMAT)
        archive.add("version", VERSION)
        _add_fields(archive, self, prefix="")

    def __deepcopy__(self, memo: dict[int, object]) -> "Prior":
        """A prior never changes, so scikit-learn's `clone` need not copy it."""
        return self

    def __repr__(self) -> str:
        sizes = f"{len(self.geometry.scale)} features, {len(self.tasks)} tasks"
        form = "nonlinear" if self.nonlinear else "linear"
        return f"Prior({sizes}, {form}, trust {self.trust:.2f})"


def _add_fields(archive: Archive, holder: Any, prefix: str) -> None:
    for field in fields(holder):
        value, name = getattr(holder, field.name), prefix + field.name
        if isinstance(value, Encoding):
            archive.add_json(name, value.to_json())
        elif is_dataclass(value):
            _add_fields(archive, value, f"{name}/")
        elif isinstance(value, tuple):
            archive.add(f"{name}/count", len(value))
            for place, member in enumerate(value):
                _add_fields(archive, member, f"{name}/{place}/")
        elif isinstance(value, list):
            archive.add_json(name, value)
        else:
            archive.add(name, value)
