"""The two figures that each data set gets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from feature_transfer.study.plots.kinds import FigureSettings, PanelSettings

if TYPE_CHECKING:
    from feature_transfer.study.config.study import Study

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

    def settings(self, study: "Study | None" = None) -> FigureSettings:
        """Return the figure as a drawing receives it, in a study or by itself."""
        panels = (PanelSettings(self.kind),)
        if study is None:
            return FigureSettings(self.kind, panels, reduced=False)
        return FigureSettings(self.kind, panels, study.reduced, style=study.style, size=study.size)
