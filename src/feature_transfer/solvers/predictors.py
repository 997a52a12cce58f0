"""The table of predictors, which configs, the workflow, the plots and `optimize` all read.

Functions are named, not imported, so that a config can be checked without loading torch.
"""

from dataclasses import dataclass

from feature_transfer.model.kinds import OpenTable


@dataclass(frozen=True)
class Predictor:
    """How a predictor's representation is chosen, and what can be done with it."""

    #: `module:function` in this folder. Random projections have no representation, and so none.
    function: str | None
    #: Whether the choice depends on n and on the objective. If so, the function takes an
    #: `Optimisation`. If not, it takes the problem and the penalty, as those in `fixed.py` do.
    optimised: bool = True
    #: Whether B̂ has columns, whose alignment a figure can show.
    has_features: bool = True
    #: Whether the width k matters to it.
    takes_width: bool = False
    #: Whether Algorithm 1 can optimise it.
    by_adam: bool = False
    #: Whether it fits its n labels exactly without a ridge, which raises its lower bound.
    interpolates: bool = True
    #: The fixed predictor that stands in for n ≥ rank Σ, where all that interpolate are equal.
    for_many_samples: str = "rp"
    #: Whether it is shown only as a floor under the total risk, and is not simulated.
    floor: bool = False
    #: Whether it can be chosen under a shift, with a ridge, or for several problems or sizes.
    general: bool = True
    #: The attributes of a `Problem` that it is built from, in which shared problems must agree.
    copies: tuple[str, ...] = ()


_PREDICTORS = {
    "rp": Predictor("fixed:no_features", optimised=False, has_features=False),
    "oracle": Predictor("fixed:true_features", optimised=False, copies=("features",)),
    "ofp": Predictor("ofp:solve", by_adam=True, for_many_samples="oracle", copies=("features",)),
    "eep": Predictor("eep:solve", by_adam=True, takes_width=True),
    "spectrum": Predictor("spectrum:solve", general=False),
    "relaxation": Predictor("spectrum:solve_relaxation", general=False),
    "pcr": Predictor("pcr:solve", interpolates=False, general=False),
    "bayes": Predictor(
        "fixed:bayes_ridge",
        optimised=False,
        interpolates=False,
        floor=True,
        copies=("features", "task_covariance", "noise_variance"),
    ),
    "projection": Predictor(
        None, optimised=False, has_features=False, takes_width=True, general=False
    ),
}
PREDICTORS = OpenTable(Predictor("", takes_width=True), _PREDICTORS)
SOLVERS = ("auto", "adam")
#: The value of `ridge` that asks for the best λ₀.
BEST = "best"


def refusal(
    name: str, solver: str, shifted: bool, with_ridge: bool, shared: bool, split_worst: bool
) -> str | None:
    """Return why a predictor cannot be chosen in this way, or None if it can.

    Args:
        shared: whether one representation is to serve several problems or sizes.
        split_worst: whether the objective is the worst case, with unequal weights on B and V_X.
    """
    asked = {
        "a test_covariance": shifted,
        "a ridge": with_ridge,
        "several problems or sample sizes": shared,
    }
    extensions = [extension for extension in asked if asked[extension]]
    predictor = PREDICTORS[name]
    if extensions and not predictor.general:
        return f"the predictor {name} is not supported with {extensions[0]}"
    if extensions and solver == "adam" and predictor.by_adam:
        return f"Algorithm 1 (solver adam) is not supported with {extensions[0]}"
    if shifted and split_worst:
        return "with a test_covariance, the objective worst needs equal weights on B and V_X"
    return None
