"""A solved case, and its form in the cache."""

from dataclasses import dataclass

import numpy as np

from feature_transfer.files import Archive
from feature_transfer.model.representation import Representation
from feature_transfer.study.cache import ArrayFile
from feature_transfer.study.cases import Case, Scores
from feature_transfer.study.encoding import to_json

#: The arrays that a representation may be stored as.
PARTS = ("features", "lambdas", "penalty", "diagonal")


@dataclass(frozen=True)
class Choice:
    """The predictor that a case uses."""

    representation: Representation | None  #: random projections have none
    ridge: float


@dataclass(frozen=True)
class SolvedCase:
    case: Case
    choice: Choice
    scores: Scores | None  #: None if no sample size was asked for
    arrays: dict[str, np.ndarray]  #: alignments and traces, which figures draw

    def add_to(self, archive: Archive) -> None:
        """Store everything under the case's key."""
        key, representation = self.case.key, self.choice.representation
        archive.add(f"{key}/case", to_json(self.case).encode())
        archive.add(f"{key}/ridge", self.choice.ridge)
        if representation is not None:
            for name, array in representation.to_arrays().items():
                archive.add(f"{key}/representation/{name}", array)
        if self.scores is not None:
            archive.add(f"{key}/scores", to_json(self.scores).encode())
        for name, array in self.arrays.items():
            archive.add(f"{key}/arrays/{name}", array)


def choice_for(case: Case, file: ArrayFile, key: str | None = None) -> Choice:
    """Return the predictor that was stored for a case, by default under its key."""
    key = key or case.key
    if not case.has_representation:
        return Choice(None, 0.0)
    prefix = f"{key}/representation/"
    arrays = {name: file.array(prefix + name) for name in PARTS if prefix + name in file}
    return Choice(Representation.from_arrays(arrays), float(file.array(f"{key}/ridge")))
