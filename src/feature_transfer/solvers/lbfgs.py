"""Short runs of torch's L-BFGS on a function that supplies its own gradient."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

#: Maps a point to the value and the gradient there.
Function = Callable[[Tensor], tuple[float, Tensor]]

#: A gradient that leaves the span of the earlier ones by less than this share lies in it.
NEW_SHARE = 1e-12
#: A basis gets room for this many vectors at a time. Most rounds need no more.
GROWTH = 36


@dataclass(frozen=True)
class Descent:
    point: Tensor  #: the lowest point that was visited
    value: float
    gain: float  #: how far the value fell
    stalled: bool  #: whether progress fell below the tolerance before the steps ran out


class _LBFGS(torch.optim.LBFGS):
    """torch's L-BFGS, without the wrapper that spends a second on importing torch's compiler."""

    add_param_group = inspect.unwrap(torch.optim.LBFGS.add_param_group)


class Span:
    """An orthonormal basis of the gradients so far, in which all of L-BFGS's steps lie.

    L-BFGS runs on the few coordinates, on the host. On the vectors themselves it would wait for a
    card twice in each step for each step that it remembers.
    """

    def __init__(self, like: Tensor, most: int) -> None:
        self.size, self.count = min(most, like.numel()), 0
        self.basis = like.new_empty(min(GROWTH, self.size), like.numel())

    def vector(self, coordinates: Tensor) -> Tensor:
        """Return the vector with these coordinates."""
        return coordinates[: self.count].to(self.basis.device) @ self.basis[: self.count]

    def coordinates(self, vector: Tensor) -> Tensor:
        """Return the vector's coordinates, after adding what is new in it to the basis."""
        basis = self.basis[: self.count]
        along = basis @ vector
        rest = torch.addmv(vector, basis.T, along, alpha=-1)
        rest.addmv_(basis.T, basis @ rest, alpha=-1)  # Gram and Schmidt need a second pass
        known = torch.cat([along, rest.norm()[None]]).cpu()
        if self.count < self.size and known[-1] > NEW_SHARE * known.norm():
            if self.count == len(self.basis):
                self.basis = rest.new_empty(self.count + GROWTH, len(rest))
                self.basis[: self.count] = basis
            self.basis[self.count] = rest / known[-1]
            self.count += 1
        return torch.cat([known[: self.count], known.new_zeros(self.size - self.count)])


def descend(function: Function, start: Tensor, steps: int, tolerance: float) -> Descent:
    """Take up to `steps` steps from `start`, and return the lowest point found.

    The variables should have a curvature near 1. A step that gains less than `tolerance` is the
    last. The function may raise ArithmeticError or LinAlgError where a trial step was too long.
    """
    first_value, first_gradient = function(start)
    # torch's thresholds are absolute, and it shortens the first step if ‖gradient‖₁ exceeds 1. In
    # these units the gradient has at most that norm and the curvature is unchanged.
    unit = float(first_gradient.abs().sum())
    if not 0 < unit * unit < math.inf:
        return Descent(start, first_value, 0.0, stalled=True)
    span = Span(start, 4 * steps + 2)
    first_coordinates = span.coordinates(first_gradient.flatten()) / unit
    move = torch.zeros_like(first_coordinates)
    best_point, best_value = start, first_value

    def evaluate() -> float:
        nonlocal best_point, best_value
        if move.grad is None:
            move.grad = first_coordinates
            return 0.0
        point = start + span.vector(unit * move).view_as(start)
        try:
            value, gradient = function(point)
        except (ArithmeticError, torch.linalg.LinAlgError):
            value = math.inf
        if not math.isfinite(value):
            move.grad = torch.zeros_like(move)
            return 1.0  # higher than the start, so the line search steps back
        if value < best_value:
            best_point, best_value = point, value
        move.grad = span.coordinates(gradient.flatten()) / unit
        return (value - first_value) / unit**2

    optimizer = _LBFGS(
        [move],
        max_iter=steps,
        max_eval=4 * steps,
        tolerance_grad=0,
        tolerance_change=tolerance / unit**2,
        line_search_fn="strong_wolfe",
    )
    optimizer.step(evaluate)
    stalled = optimizer.state[move]["n_iter"] < steps
    return Descent(best_point, best_value, first_value - best_value, stalled)


def by_autograd(loss: Callable[[Tensor], Tensor]) -> Function:
    """Return a differentiable torch function in the form that `descend` takes."""

    def function(point: Tensor) -> tuple[float, Tensor]:
        with torch.enable_grad():
            leaf = point.detach().requires_grad_()
            value = loss(leaf)
            return value.item(), torch.autograd.grad(value, leaf)[0]

    return function
