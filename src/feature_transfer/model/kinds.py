"""The table of generators: the kinds of Σ and of B⋆ that a study can name.

Functions are named, not imported, so that a config can be checked without loading NumPy.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

#: From one row more, the workspace of LAPACK's eigendecomposition overflows its 32-bit count.
MAX_DENSE = 32_766
#: How a study names a function of the user's. A path that a spreadsheet would run is not taken.
OWN_FUNCTION = r"^[^-+=@\s].*\.py:[A-Za-z_]\w*$"
Row = TypeVar("Row")


def is_own(name: Any) -> bool:
    """Return whether this is a name such as `my_methods.py:shrunk`."""
    return isinstance(name, str) and bool(re.match(OWN_FUNCTION, name))


class OpenTable(dict[str, Row]):
    """A table of named rows that also has one, like `own`, for any function of the user's."""

    def __init__(self, own: Row, rows: dict[str, Row]) -> None:
        super().__init__(rows)
        self.own: Any = own

    def __missing__(self, name: str) -> Row:
        if not is_own(name):
            raise KeyError(name)
        return replace(self.own, function=name)


@dataclass(frozen=True)
class Generator:
    """A function that takes p and returns a matrix with p rows, or the diagonal of a Σ."""

    function: str  #: in `generators.py`
    #: Its further arguments, each with the name of the study's setting that supplies it.
    arguments: dict[str, str] = field(default_factory=dict)
    #: Whether it takes a `seed`, and so is drawn again for each repeat.
    random: bool = False
    #: Whether it takes Σ in place of p.
    takes_covariance: bool = False
    #: Whether it returns only a diagonal, so that nothing need be p×p.
    diagonal: bool = False


_COVARIANCES = {
    "wishart": Generator("wishart_covariance", {"m": "m", "jitter": "jitter"}, random=True),
    "ar": Generator("ar_covariance", {"rho": "covariance_rho"}),
    "power_law": Generator("power_law_spectrum", {"decay": "decay"}, diagonal=True),
    "spiked": Generator(
        "spiked_spectrum", {"spikes": "spikes", "spike_strength": "spike_strength"}, diagonal=True
    ),
    "identity": Generator("flat_spectrum", diagonal=True),
}
_FEATURES = {
    "ar": Generator("ar_features", {"q": "q", "rho": "rho"}, random=True),
    "aligned": Generator(
        "aligned_features", {"q": "q", "alignment": "alignment"}, random=True, takes_covariance=True
    ),
    "identity": Generator("identity_features"),
}
COVARIANCES = OpenTable(Generator(""), _COVARIANCES)
FEATURES = OpenTable(Generator("", {"q": "q"}), _FEATURES)
#: The activations of `random_features.py`.
ACTIVATION_NAMES = ("relu", "tanh", "sign", "identity")
#: The laws of a simulated row's entries. Rows can also be drawn from a matrix.
DESIGNS = ("gaussian", "rademacher", "student")
