"""Monte Carlo of the risk and its components, for one predictor."""

from feature_transfer.model.inputs import Array, SampleSizes, as_count
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import Representation
from feature_transfer.simulation.groups import MIN_DESIGNS, design_groups
from feature_transfer.simulation.simulation import Simulation
from feature_transfer.simulation.summary import SimulatedRisk, summarise
from feature_transfer.simulation.tallying import tally


def simulate(
    problem: Problem,
    representation: Representation,
    n: SampleSizes,
    designs: int = 100,
    tasks: int | Array = 30,
    ridge: float = 0.0,
    seed: int = 0,
    device: str = "cpu",
    design: str | Array = "gaussian",
    student_freedom: float = 5.0,
) -> SimulatedRisk:
    """Estimate the risk of Definition 2.2 at finite size, with standard errors over designs.

    For a problem that `random_features` made, rows are drawn as x and passed through the nonlinear
    map, and their labels come from the true function.

    Args:
        n: a sample size, or an array of them, which then share their draws.
        designs: how many X to draw; at least 4.
        tasks: how many β⋆ to draw for each design, or fixed β⋆ as a vector or as columns.
        ridge: λ₀.
        design: rows are x = Σ^½z, where z has independent `gaussian`, `rademacher` or `student`
            entries of variance 1. Or they are drawn, without replacement, from the rows of this
            matrix. The risk is that under Σ, so give their second moment XᵀX/N as Σ.
        student_freedom: the degrees of freedom of `student` entries; above 2.

    Returns:
        The risk and its components: floats for one n, and arrays for an array of n. Without a
        ridge, the expected risk is infinite for |n − rank Σ| ≤ 1, and is returned as such, except
        for Rademacher rows and those of a matrix, which have finitely many designs.
    """
    settings = tasks, ridge, seed, device, design, student_freedom
    return _run(Simulation(problem, representation, n, *settings), designs)


def simulate_projections(
    problem: Problem,
    n: SampleSizes,
    m: int,
    designs: int = 100,
    tasks: int | Array = 30,
    seed: int = 0,
    device: str = "cpu",
) -> SimulatedRisk:
    """Return what `simulate` does for θ̂ = S(XS)⁺y, with a new normal S (p×m) for each design."""
    return _run(Simulation(problem, as_count(m, "m"), n, tasks, 0.0, seed, device), designs)


def _run(simulation: Simulation, designs: int) -> SimulatedRisk:
    groups = design_groups(as_count(designs, "designs", MIN_DESIGNS), simulation.has_fixed_tasks)
    (tallies,) = tally([simulation], groups)
    return summarise(simulation.n, tallies)
