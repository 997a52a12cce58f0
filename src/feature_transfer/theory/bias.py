"""The bias on average and at worst, from the signal SG that is left unlearnt."""

from typing import NamedTuple

import torch
from torch import Tensor

from feature_transfer.model.linalg import counting


class SmoothBias(NamedTuple):
    value: Tensor
    half_gradient: Tensor


def smooth_bias(unlearnt: Tensor, power: float) -> SmoothBias:
    """Return the Schatten `power`-norm of (SG)ᵀSG, and half its gradient in SG = `unlearnt`.

    Power 1 is the average bias, and power ∞ the worst-case bias.
    """
    if power == 1:
        return SmoothBias((unlearnt**2).sum(), unlearnt)
    wide = unlearnt.shape[1] > unlearnt.shape[0]
    tall = unlearnt.T if wide else unlearnt
    values, vectors = torch.linalg.eigh(tall.T @ tall)
    top = values[-1].clamp(min=1e-300)
    shares = (values / top).clamp(min=0)
    norm = (shares**power).sum().clamp(min=1) ** (1 / power)
    slope = (tall @ vectors * (shares / norm) ** (power - 1)) @ vectors.T
    return SmoothBias(values[-1].clamp(min=0) * norm, slope.T if wide else slope)


def differentiable_bias(unlearnt: Tensor, power: float) -> Tensor:
    """Return the value of `smooth_bias`, with a gradient for autograd that is right at ties."""
    bias, half_slope = smooth_bias(unlearnt.detach(), power)
    # This term is zero, but hands the known gradient to autograd.
    return bias + 2 * (half_slope * (unlearnt - unlearnt.detach())).sum()


class WorstCase(NamedTuple):
    task: Tensor  #: ξ, of length 1
    bias: Tensor  #: on test rows
    training_bias: Tensor


def worst_case(
    training_error: Tensor, test_error: Tensor | None, factor: Tensor, signal: Tensor
) -> WorstCase:
    """Return the task with the largest B + V_X, from the mean errors of the columns of F.

    Args:
        test_error: None without a shift.
        signal: ‖G‖², beside which a bias can be rounding error.
    """
    form = training_error.T @ training_error
    if test_error is None:
        test_error = training_error
    elif factor.isfinite():
        form = test_error.T @ test_error + factor * form
    elif not form.any():  # otherwise V_X is infinite, and decides alone
        form = test_error.T @ test_error
    values, directions = torch.linalg.eigh(form)
    # A minimax optimum ties the top eigenvalue. Projecting a fixed vector picks one task from
    # the tie, whichever basis LAPACK returns.
    top = directions[:, values >= values[-1] * (1 - 1e-4) - 1e-24 * signal]
    task = top @ (top.T @ counting(len(top), top).sqrt())
    task = task / task.norm() if task.any() else top[:, -1]
    # The tie is not exact, and this makes the two biases add up to the top eigenvalue.
    stretch = values[-1].clamp(min=0) / (task @ form @ task).clamp(min=1e-300)
    biases = [stretch * (error @ task).square().sum() for error in (test_error, training_error)]
    return WorstCase(task, *biases)
