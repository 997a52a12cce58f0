"""The parts of one kernel's risk at any n and λ₀, by the route that its structure allows."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from feature_transfer.model.linalg import gram_eigh, in_pieces
from feature_transfer.model.problem import Whitened
from feature_transfer.model.representation import Kernel, Representation
from feature_transfer.model.shift import Readout
from feature_transfer.model.structure import PermutedDiagonal, is_large_and_thin, squares_by_column
from feature_transfer.theory.bias import WorstCase, smooth_bias, worst_case
from feature_transfer.theory.fixed_point import fixed_point, unlearnt_shares
from feature_transfer.theory.resolvent import solved_resolvent


class Parts(NamedTuple):
    """B, V_X and the factor on σ², each with one value for each n."""

    bias: Tensor
    data_variance: Tensor
    factor: Tensor


def analysed(space: Whitened, representation: Representation) -> "DecomposedKernel | ThinKernel":
    """Return the representation's whitened kernel, in a form that serves every n and every λ₀."""
    kernel, shift = representation.kernel(space), space.shift
    h, k = kernel.factor.shape
    has_two_parts = kernel.diagonal is not None and k > 0
    has_dense_shift = shift is not None and not isinstance(shift.inside, PermutedDiagonal)
    if has_two_parts and is_large_and_thin(h, k) and not has_dense_shift:
        return ThinKernel(space, kernel)
    return DecomposedKernel(space, kernel, representation.readout(space))


class DecomposedKernel:
    """A = W·diag(t)·Wᵀ. Each n then costs O(h) on average, without a shift."""

    def __init__(self, space: Whitened, kernel: Kernel, readout: Readout | None) -> None:
        self.space, vectors = space, None
        if kernel.diagonal is not None and not kernel.factor.numel():  # W = I
            self.t, self.tasks = kernel.diagonal, space.tasks
        else:
            self.t, vectors = gram_eigh(kernel.factor, kernel.diagonal)
            self.tasks = vectors.T @ space.tasks
        if readout:
            matrix = readout.matrix
            #: The test error that a unit error along each eigenvector causes.
            self.images = matrix if vectors is None else matrix @ vectors
            self.offset = readout.offset(space.tasks, readout.shift.unseen_tasks)
        if vectors is not None and len(self.t) < space.rank:
            never_learnt = space.tasks - vectors @ self.tasks  # it lies outside the kernel's range
            self.tasks = torch.cat([self.tasks, never_learnt])
            if readout:
                self.offset -= matrix @ never_learnt
        self.signal = self.tasks.square().sum(1)

    def parts(self, n: Tensor, ridge: Tensor | float) -> Parts:
        """Return the risk's parts. `ridge` is one λ₀, or one for each n."""
        pairs = torch.stack([n, ridge + torch.zeros_like(n)], dim=1)
        bias, training_bias, factor = in_pieces(self._biases_and_factor, pairs, len(self.tasks)).T
        return Parts(bias, times(factor, training_bias), factor)

    def worst_case(self, n: int, ridge: float) -> WorstCase:
        """Return the task with the largest B + V_X."""
        (x,), (factor,) = self._shares(self.t.new_tensor([n]), ridge)
        return self._worst_case(x, factor)

    def _biases_and_factor(self, sizes_and_ridges: Tensor) -> Tensor:
        """Return the bias on test rows, that on training rows, and the factor, as three columns."""
        x, factor = self._shares(*sizes_and_ridges.T)
        if self.space.worst and self.space.shift:
            cases = [self._worst_case(*pair) for pair in zip(x, factor, strict=True)]
            bias = torch.stack([case.bias for case in cases])
            training_bias = torch.stack([case.training_bias for case in cases])
        elif self.space.worst:
            norms = [smooth_bias(row[:, None] * self.tasks, math.inf).value for row in x]
            bias = training_bias = torch.stack(norms)
        else:
            bias = training_bias = x**2 @ self.signal
            if self.space.shift:
                bias = torch.stack([self._test_error(row).square().sum() for row in x])
        return torch.stack([bias, training_bias, factor], dim=1)

    def _shares(self, n: Tensor, ridge: Tensor | float) -> tuple[Tensor, Tensor]:
        """Return x for each n and each row of `tasks`, and the variance factor 𝒱 or 𝒱′."""
        x, factor = unlearnt_shares(self.t, n, ridge)
        if self.space.shift:
            learnt = (1 - x) ** 2
            on_test_rows = learnt @ squares_by_column(self.images)
            factor = times(factor, on_test_rows / learnt.sum(1).clamp(min=1e-300))
        return torch.cat([x, x.new_ones(len(x), len(self.tasks) - len(self.t))], dim=1), factor

    def _worst_case(self, x: Tensor, factor: Tensor) -> WorstCase:
        test_error = self._test_error(x) if self.space.shift else None
        return worst_case(x[:, None] * self.tasks, test_error, factor, self.signal.sum())

    def _test_error(self, x: Tensor) -> Tensor:
        """Return the mean of R′ᵀ(β̂ − β⋆), for each column of F as β⋆."""
        rank = len(self.t)
        return self.offset - self.images @ (x[:rank, None] * self.tasks[:rank])


class ThinKernel:
    """A = diag(a) + LLᵀ, under no shift or a diagonal one. Each n costs O(hk(k + q))."""

    def __init__(self, space: Whitened, kernel: Kernel) -> None:
        assert kernel.diagonal is not None
        values, vectors = gram_eigh(kernel.factor)  # orthogonal columns keep (L1) accurate
        self.space, self.diagonal, self.factor = space, kernel.diagonal, vectors * values.sqrt()
        along_factor = values + kernel.diagonal @ vectors**2
        #: Roughly A's eigenvalues. They are exact if `a` is constant.
        self.t = torch.cat([along_factor, kernel.diagonal]).topk(space.rank).values
        self.on_test_rows = torch.ones_like(space.eta)  #: the diagonal of M
        if space.shift:
            self.on_test_rows = squares_by_column(space.shift.inside)

    def parts(self, n: Tensor, ridge: Tensor | float) -> Parts:
        """Return the risk's parts. `ridge` is one λ₀, or one for each n."""
        rows = []
        for size, own_ridge in zip(n.tolist(), (ridge + torch.zeros_like(n)).tolist(), strict=True):
            unlearnt, factor = self._unlearnt_and_factor(size, own_ridge)
            if self.space.worst:
                _, bias, training_bias = self._worst_case(unlearnt, factor)
            else:
                squares = unlearnt.square_().sum(1)
                bias, training_bias = self.on_test_rows @ squares, squares.sum()
            rows.append(torch.stack([bias, times(factor, training_bias), factor]))
        return Parts(*torch.stack(rows).T)

    def worst_case(self, n: int, ridge: float) -> WorstCase:
        """Return the task with the largest B + V_X."""
        return self._worst_case(*self._unlearnt_and_factor(n, ridge))

    def _worst_case(self, unlearnt: Tensor, factor: Tensor) -> WorstCase:
        test_error = self.on_test_rows.sqrt()[:, None] * unlearnt if self.space.shift else None
        return worst_case(unlearnt, test_error, factor, self.space.tasks.square().sum())

    def _unlearnt_and_factor(self, n: float, ridge: float) -> tuple[Tensor, Tensor]:
        """Return SG, and the variance factor 𝒱 or 𝒱′."""
        tasks = self.space.tasks
        if n >= self.space.rank and not ridge:  # least squares leaves nothing unlearnt
            return torch.zeros_like(tasks), self.on_test_rows.sum() / (n - self.space.rank)
        guess = fixed_point(self.t, self.t.new_tensor(n), ridge).log()
        S, _ = solved_resolvent(self.diagonal, self.factor, n, ridge, guess, tolerance=1e-10)
        return S.times(tasks), self.on_test_rows @ S.diag_learnt_squared() / S.divisor(ridge)


def times(factor: Tensor, amount: Tensor) -> Tensor:
    """Multiply, with zero for infinity times zero: an infinite 𝒱 then has nothing to amplify."""
    return torch.where(amount > 0, factor * amount, 0)
