"""The weighted objective that every solver minimises."""

from dataclasses import dataclass
from typing import TypeVar

from torch import Tensor

from feature_transfer.theory.kernels import Parts

#: The Schatten norms through which iterative solvers approach the worst case's top eigenvalue.
SCHATTEN_POWERS = (2, 8, 32, 128, 512, 2048, 8192)

Number = TypeVar("Number", float, Tensor)


@dataclass(frozen=True)
class Objective:
    """w₁𝔅 + w₂𝒱𝔅 + w₃σ²𝒱 (Remark 4.6). The relaxation bounds 𝒱𝔅 by ((𝔅 + 𝒱)/2)² (Eq. 67)."""

    on_bias: float  #: w₁
    on_product: float  #: w₂
    on_factor: float  #: w₃σ²
    relaxed: bool = False

    @property
    def is_risk(self) -> bool:
        """Whether this is a multiple of the risk itself, at the noise w₃σ²/w₁."""
        return self.on_bias == self.on_product > 0 and not self.relaxed

    def __call__(self, bias: Number, factor: Number) -> Number:
        """Return the objective at the bias 𝔅 and the variance factor 𝒱."""
        product = ((bias + factor) / 2) ** 2 if self.relaxed else bias * factor
        return self.on_bias * bias + self.on_product * product + self.on_factor * factor

    def of_parts(self, parts: Parts) -> Tensor:
        """Return the objective of a risk's parts, which need not be those of Eq. 15."""
        weighted = self.on_bias * parts.bias + self.on_product * parts.data_variance
        return weighted + self.on_factor * parts.factor

    def slopes(self, bias: Number, factor: Number) -> tuple[Number, Number]:
        """Return the derivatives in 𝔅 and in 𝒱."""
        if self.relaxed:
            bias = factor = (bias + factor) / 2
        return self.on_bias + self.on_product * factor, self.on_factor + self.on_product * bias
