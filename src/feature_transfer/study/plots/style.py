"""The look that all figures share: one colour for each predictor, and mathematical labels."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from feature_transfer.model.kinds import is_own
from feature_transfer.solvers.predictors import BEST, PREDICTORS
from feature_transfer.study.grid import CHOSEN_FOR, ITS_OWN, PARAMETERS, SCORED_ON, setting_of
from feature_transfer.study.own_code import name_of

#: A figure spans a journal's text width, in inches.
WIDTH = 7.0

STYLE: Any = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "legend.fontsize": 8.5,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.4,
    "lines.markeredgewidth": 0.8,
    "legend.frameon": False,
    "legend.columnspacing": 1.3,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.25,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Look:
    label: str
    colour: str
    marker: str = "o"
    linewidth: float = 1.2


GREY = "#666666"

#: In the order of drawing. OFP and EEP often coincide, so the lower curve is the wider one. The
#: colours are from the palettes of Okabe and Ito and of Paul Tol, made for colour-blind readers.
LOOKS = {
    "bayes": Look("Bayes ridge (floor)", "#000000", linewidth=0.6),
    "rp": Look("RP", "#0072B2", "o"),
    "oracle": Look(r"Oracle, $\hat{B}=B^\star$", "#D55E00", "s"),
    "ofp": Look("OFP", "#E69F00", "s", linewidth=2.0),
    "pcr": Look("PCR", "#882255", "v"),
    "relaxation": Look("Convex relaxation", "#999933", "P", linewidth=2.0),
    "spectrum": Look("Spectrum only", "#CC79A7", "D"),
    "eep": Look("EEP", "#009E73", "^"),
    "projection": Look("Random projections", "#332288", "o"),
}
if _unstyled := PREDICTORS.keys() - LOOKS.keys():
    raise KeyError(f"The predictor {min(_unstyled)} needs an entry in LOOKS, in {__file__}")

#: The colours and markers that a user's own predictors get, in turn.
SPARE_LOOKS = [
    ("#AA4499", "D"),
    ("#56B4E9", "v"),
    ("#661100", "P"),
    ("#999933", "X"),
    ("#888888", "*"),
]


@contextmanager
def own_looks(predictors: Iterable[str]) -> Iterator[None]:
    """Give each of these that is a function of the user's an entry in LOOKS, within the block."""
    own = [name for name in predictors if is_own(name)]
    functions = [name_of(name) for name in own]
    for name, function, look in zip(own, functions, cycle(SPARE_LOOKS), strict=False):
        label = function.strip("_").replace("_", " ") if functions.count(function) == 1 else name
        LOOKS[name] = Look(plain(label), *look)
    try:
        yield
    finally:
        for name in own:
            del LOOKS[name]


#: A line style, as matplotlib takes it.
Dashes = str | tuple[float, tuple[float, ...]]
DASHED: Dashes = (0, (4, 1.6))
DOTTED: Dashes = (0, (1, 1.2))
_DASHES: list[Dashes] = ["-", DASHED, DOTTED, (0, (5, 1.3, 1, 1.3)), (0, (8, 2))]

QUANTITIES = {
    "total": r"risk $R$",
    "bias": r"bias $B$",
    "variance": r"variance $V$",
    "data_variance": r"$V_X$",
    "noise_variance": r"$V_{X,\varepsilon}$",
    "semiclassical_bias": r"$B+V_X$",
}

SYMBOLS = {
    **{name: name for name in "npqmkh"},
    "snr": r"\mathrm{SNR}",
    "rho": r"\varrho",
    "covariance_rho": r"\varrho_\Sigma",
    "noise_variance": r"\sigma^2",
    "ridge": r"\lambda_0",
    "support": "h_1",
    "test_covariance_rho": r"\varrho_\mathrm{test}",
    "upstream_covariance_rho": r"\varrho_\mathrm{pre}",
    "n_pre": r"n_\mathrm{pre}",
    "sigma_pre": r"\sigma_\mathrm{pre}",
}
WORDS = {"outside": r"share of $\beta^\star$ outside $B^\star$"}


def dashes(number: int) -> Dashes:
    """Return a different line style for each number from 0."""
    if number < len(_DASHES):
        return _DASHES[number]
    dots = (1, 1) * (number - 3)
    return 0, (2 + number, 1, *dots)


def setting_label(name: str) -> str:
    """Return the label of a setting, or of a ratio of two."""
    if name.startswith(SCORED_ON):
        return f"{setting_label(setting_of(name))} when scored"
    if name.startswith(CHOSEN_FOR):
        return f"chosen for {setting_label(setting_of(name))}"
    if name.startswith(PARAMETERS):
        return plain(name.removeprefix(PARAMETERS).replace("_", " "))
    terms = name.split("/")
    if all(term in SYMBOLS for term in terms):
        return "$" + "/".join(SYMBOLS[term] for term in terms) + "$"
    return WORDS.get(name, name.replace("_", " "))


def value_label(name: str, value: float | str) -> str:
    """Return a label such as q = 50."""
    if name.startswith(CHOSEN_FOR):
        return f"{setting_label(name)} = {plain(str(value)[1:-1])}"  # without its brackets
    if name == "ridge" and value != BEST:  # beside `best`, a table holds its numbers as text
        value = float(value)
    if is_own(value):
        value = name_of(str(value))
    if isinstance(value, str):
        return f"{setting_label(name)}: {plain(value)}"
    return f"{setting_label(name)} = {value:g}"


def series_label(settings: Mapping[str, float | str]) -> str:
    """Return the label of the curves that have these values of swept settings."""
    labels = [value_label(name, value) for name, value in settings.items() if value != ITS_OWN]
    if len(labels) < len(settings) and not any(label.startswith("chosen") for label in labels):
        labels.append("chosen for each point")
    return ", ".join(labels)


def plain(text: str) -> str:
    """Return a user's text, kept from being read as mathematics."""
    return text.replace("$", r"\$")
