"""The table of the kinds of figure, and the typed settings that a drawing receives."""

from dataclasses import dataclass, field

from feature_transfer.model.kinds import OpenTable


@dataclass(frozen=True)
class Kind:
    """What a kind of figure takes from a config. Its module in this folder has its name."""

    #: The keys of the figure and of its panels that it obeys. All obey `where`, `style` and `size`.
    keys: tuple[str, ...] = ()
    #: How many experiments it draws, if that is fixed.
    experiments: int | None = None
    needs_sweep: bool = True
    function: str = ""  #: the user's own, in place of a module


#: Dashes tell this many curves of one predictor apart. More get shades, or a heat map.
MOST_CURVES = 5
AXIS_KEYS = ("x", "xscale", "ymax", "marks", "yscale", "bars")
_KINDS = {
    "sweep": Kind(keys=(*AXIS_KEYS, "title", "quantities", "transpose", "compare")),
    "heatmap": Kind(keys=("x", "y", "xscale", "yscale", "title", "quantities", "compare")),
    "alignment": Kind(keys=("title",), needs_sweep=False),
    "upstream": Kind(experiments=1),
    "spectrum": Kind(keys=(*AXIS_KEYS, "title"), experiments=2),
    "concentration": Kind(keys=("title",), experiments=2),
    "convergence": Kind(needs_sweep=False),
}
KINDS = OpenTable(Kind(keys=("parameters",), needs_sweep=False), _KINDS)


@dataclass(frozen=True)
class Comparison:
    """One predictor's value over another's, or less it."""

    first: str
    second: str
    is_ratio: bool


@dataclass(frozen=True)
class PanelSettings:
    """One experiment's place in a figure."""

    experiment: str
    swept: tuple[str, ...] = ()
    #: The rows to keep, by the values of their columns.
    where: dict[str, float | str | None] = field(default_factory=dict)
    x: str = ""
    xscale: str = "linear"
    y: str = ""  #: of a heat map
    yscale: str = "log"
    compare: Comparison | None = None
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
    bars: str = "error"
    style: str | None = None
    size: tuple[float, ...] | None = None
    parameters: str = "{}"  #: of the user's own function, as JSON
