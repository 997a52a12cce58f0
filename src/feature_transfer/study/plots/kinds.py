"""The table of the kinds of figure, and the typed settings that a drawing receives."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Kind:
    """What a kind of figure takes from a config. Its module in this folder has its name."""

    #: The keys of the figure and of its panels that it obeys. Every kind obeys `where`.
    keys: tuple[str, ...] = ()
    #: How many experiments it draws, if that is fixed.
    experiments: int | None = None
    needs_sweep: bool = True


AXIS_KEYS = ("x", "xscale", "ymax", "marks", "yscale", "bars")
KINDS = {
    "sweep": Kind(keys=(*AXIS_KEYS, "title", "quantities", "transpose")),
    "alignment": Kind(keys=("title",), needs_sweep=False),
    "upstream": Kind(experiments=1),
    "spectrum": Kind(keys=(*AXIS_KEYS, "title"), experiments=2),
    "concentration": Kind(keys=("title",), experiments=2),
    "convergence": Kind(needs_sweep=False),
}


@dataclass(frozen=True)
class PanelSettings:
    """One experiment's place in a figure."""

    experiment: str
    swept: tuple[str, ...] = ()
    #: The rows to keep, by the values of their columns.
    where: dict[str, float | str | None] = field(default_factory=dict)
    x: str | None = None
    xscale: str = "linear"
    ymax: float | None = None
    marks: dict[str, float] = field(default_factory=dict)
    title: str = ""


@dataclass(frozen=True)
class FigureSettings:
    kind: str
    panels: tuple[PanelSettings, ...]
    reduced: bool
    quantities: tuple[tuple[str, ...], ...] = ()
    transpose: bool = False
    yscale: str = "log"
    bars: str = "error"
