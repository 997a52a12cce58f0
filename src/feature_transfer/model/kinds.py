"""The table of generators: the kinds of Σ and of B⋆ that a study can name.

Functions are named, not imported, so that a config can be checked without loading NumPy.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Generator:
    """A function of `generators.py` that takes p and returns a matrix with p rows."""

    function: str
    #: Its further arguments, each with the name of the study's setting that supplies it.
    arguments: dict[str, str] = field(default_factory=dict)
    #: Whether it takes a `seed`, and so is drawn again for each repeat.
    random: bool = False


COVARIANCES = {
    "wishart": Generator("wishart_covariance", {"m": "m", "jitter": "jitter"}, random=True),
    "ar": Generator("ar_covariance", {"rho": "covariance_rho"}),
    "power_law": Generator("power_law_covariance", {"decay": "decay"}),
    "identity": Generator("identity_covariance"),
}
FEATURES = {
    "ar": Generator("ar_features", {"q": "q", "rho": "rho"}, random=True),
    "identity": Generator("identity_features"),
}
#: The activations of `random_features.py`.
ACTIVATION_NAMES = ("relu", "tanh", "sign", "identity")
#: The laws of a simulated row's entries. Rows can also be drawn from a matrix.
DESIGNS = ("gaussian", "rademacher", "student")
