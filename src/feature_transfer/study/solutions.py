"""A solved case, and its form in the cache."""

from dataclasses import dataclass

import numpy as np

from feature_transfer.files import Archive
from feature_transfer.model.representation import Representation
from feature_transfer.study.cache import ArrayFile
from feature_transfer.study.cases import Case, Scores
from feature_transfer.study.encoding import to_json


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
        if representation is not None:
            archive.add(f"{key}/penalty", representation.penalty)
            lambdas = representation.lam, representation.lam_alpha, representation.lam_beta
            archive.add(f"{key}/features", representation.features)
            archive.add(f"{key}/lambdas", [*lambdas, self.choice.ridge])
        if self.scores is not None:
            archive.add(f"{key}/scores", to_json(self.scores).encode())
        for name, array in self.arrays.items():
            archive.add(f"{key}/arrays/{name}", array)


def choice_for(case: Case, file: ArrayFile, key: str | None = None) -> Choice:
    """Return the predictor that was stored for a case, by default under its key."""
    key = key or case.key
    if not case.has_representation:
        return Choice(None, 0.0)
    lam, lam_alpha, lam_beta, ridge = file.array(f"{key}/lambdas").tolist()
    features = file.array(f"{key}/features")
    penalty = str(file.array(f"{key}/penalty"))
    return Choice(Representation(features, lam, lam_alpha, lam_beta, penalty), ridge)
