"""The predictors and solvers on offer, and the module of `solvers` that serves each.

The dispatcher and the workflow's source hashes both read this table, so they cannot disagree.
"""

OPTIMISED = ("ofp", "eep", "spectrum", "relaxation", "pcr")
SOLVERS = ("auto", "adam")
#: The predictors that Algorithm 1 covers.
ADAM_PREDICTORS = ("ofp", "eep")


def solver_module(predictor: str, solver: str, limited: bool) -> str:
    if solver == "adam":
        name = "adam"
    elif predictor == "eep":
        name = "limited_width" if limited else "full_width"
    else:
        name = "spectrum" if predictor == "relaxation" else predictor
    return f"feature_transfer.solvers.{name}"
