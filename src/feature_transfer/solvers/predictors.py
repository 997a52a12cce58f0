"""The table of predictors, which configs, the workflow, the plots and `optimize` all read.

Functions are named, not imported, so that a config can be checked without loading torch.
"""

from dataclasses import dataclass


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
    #: Whether it fits its n labels exactly. The lower bound holds for such predictors alone.
    interpolates: bool = True
    #: The fixed predictor that stands in for n ≥ rank Σ, where all that interpolate are equal.
    for_many_samples: str = "rp"
    #: Whether it is shown only as a floor under the total risk, and is not simulated.
    floor: bool = False


PREDICTORS = {
    "rp": Predictor("fixed:no_features", optimised=False, has_features=False),
    "oracle": Predictor("fixed:true_features", optimised=False),
    "ofp": Predictor("ofp:solve", by_adam=True, for_many_samples="oracle"),
    "eep": Predictor("eep:solve", by_adam=True, takes_width=True),
    "spectrum": Predictor("spectrum:solve"),
    "relaxation": Predictor("spectrum:solve_relaxation"),
    "pcr": Predictor("pcr:solve", interpolates=False),
    "bayes": Predictor("fixed:bayes_ridge", optimised=False, interpolates=False, floor=True),
    "projection": Predictor(None, optimised=False, has_features=False, takes_width=True),
}
SOLVERS = ("auto", "adam")
