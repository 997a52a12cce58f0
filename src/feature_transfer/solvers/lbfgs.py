"""Short runs of L-BFGS on a function that supplies its own gradient.

torch.optim.LBFGS needs autograd and costs more for each step than our functions do, and SciPy's
cannot keep its vectors on a GPU.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Function = Callable[[Tensor], tuple[float, Tensor]]


@dataclass(frozen=True)
class Descent:
    point: Tensor
    value: float
    gain: float  #: how far the value fell
    stalled: bool  #: whether progress fell below the tolerance before the steps ran out


def descend(function: Function, start: Tensor, steps: int, tolerance: float) -> Descent:
    """Take up to `steps` steps, remembering all. Variables should have a curvature near 1."""
    point = start
    value, gradient = function(point)
    first, slow, used, scale = value, 0, 0, 1.0
    moves, changes = start.new_empty(2, steps, len(start))
    products = start.new_zeros(steps, steps)  # the upper triangle of moves·changesᵀ
    for _ in range(steps):
        direction = -_inverse_hessian(
            gradient, moves[:used], changes[:used], products[:used, :used], scale
        )
        found = _line_search(function, point, value, gradient, direction, tolerance)
        if found is None:
            return Descent(point, value, first - value, True)
        new_point, new_value, new_gradient = found
        moves[used], changes[used] = new_point - point, new_gradient - gradient
        products[: used + 1, used] = moves[: used + 1] @ changes[used]
        if (curvature := float(products[used, used])) > 0:
            scale = curvature / float(changes[used] @ changes[used])
            used += 1
        slow = slow + 1 if value - new_value <= tolerance else 0
        point, value, gradient = found
        if slow == 2:
            break
    return Descent(point, value, first - value, slow == 2)


def _inverse_hessian(
    gradient: Tensor, moves: Tensor, changes: Tensor, products: Tensor, scale: float
) -> Tensor:
    """The two-loop recursion, as two triangular solves."""
    if not len(moves):
        return gradient
    first = torch.linalg.solve_triangular(products, (moves @ gradient)[:, None], upper=True)[:, 0]
    base = scale * (gradient - first @ changes)
    rest = products.diagonal() * first - changes @ base
    return (
        base + torch.linalg.solve_triangular(products.T, rest[:, None], upper=False)[:, 0] @ moves
    )


def _line_search(
    function: Function,
    point: Tensor,
    value: float,
    gradient: Tensor,
    direction: Tensor,
    tolerance: float,
) -> tuple[Tensor, float, Tensor] | None:
    """A point that meets the weak Wolfe conditions, or at least lowers the value, or None."""
    slope = float(gradient @ direction)
    step, shrunk, best = 1.0, False, None
    for _ in range(25):
        if not -slope * step > 1e-3 * tolerance:
            break
        trial = point + step * direction
        new_value, new_gradient = function(trial)
        if new_value <= value + 1e-4 * step * slope:
            best = trial, new_value, new_gradient
            if shrunk or float(new_gradient @ direction) >= 0.9 * slope:
                break
            step *= 4
        elif best is not None:
            break
        else:
            shrunk, rise = True, new_value - value - slope * step
            step *= max(0.1, -slope * step / (2 * rise)) if math.isfinite(rise) else 0.1
    return best


def by_autograd(loss: Callable[[Tensor], Tensor]) -> Function:
    """A differentiable torch function, in the form that `descend` takes."""

    def function(point: Tensor) -> tuple[float, Tensor]:
        with torch.enable_grad():
            leaf = point.detach().requires_grad_()
            try:
                value = loss(leaf)
            except (ArithmeticError, torch.linalg.LinAlgError):  # the trial step was too long
                return math.inf, point
            return value.item(), torch.autograd.grad(value, leaf)[0]

    return function
