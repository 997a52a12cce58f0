"""The two figures that each data set gets."""

from collections.abc import Mapping
from dataclasses import dataclass

from feature_transfer.study.plots.kinds import FigureSettings, PanelSettings

#: By kind, which also names its table: what follows the data set's name, and its caption.
DATASET_FIGURES = {
    "learning_curve": ("", "Error on held-out tasks and rows, against the number of labels."),
    "learnt": ("_learnt", "Which columns matter, and which tasks resemble each other."),
}


@dataclass(frozen=True)
class DatasetFigure:
    """It answers to the same calls as a config's `Figure`."""

    kind: str
    dataset: str

    @property
    def name(self) -> str:
        return self.dataset + DATASET_FIGURES[self.kind][0]

    @property
    def caption(self) -> str:
        return DATASET_FIGURES[self.kind][1]

    def settings(self, grids: Mapping[str, object], reduced: bool) -> FigureSettings:
        """Return the figure as a drawing receives it."""
        return FigureSettings(self.kind, (PanelSettings(self.kind),), reduced)
