"""Activations turn z, the potential minus the threshold, into a neuron's output.

Each is one class. Both engines run its `value` and `derivative`, and reports use its wording.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from neurosim.errors import add_error_key
from neurosim.model.registry import Registrable, get_registry, register
from neurosim.reporting.formatting import format_number
from neurosim.validation import check_bool


class Activation(Registrable, ABC):
    """The base class of activations. A subclass implements `value` and `derivative`.

    Attributes
    ----------
    lowest : float
        The output while the neuron is vetoed or refractory.
    off : float
        The target that means "off". The target for "on" is always 1.
    bounds : (float, float)
        The range of the output.
    all_or_none : bool
        Whether the output jumps from off to on, and so has no useful derivative.
    hidden_only : bool
        Whether it cannot be trained as an output.

    Examples
    --------
    >>> import neurosim as ns
    >>> class Softsign(ns.Activation):
    ...     lowest = off = -1
    ...     def value(self, z):
    ...         return z / (1 + abs(z))
    ...     def derivative(self, z):
    ...         return 1 / (1 + abs(z)) ** 2
    >>> ns.Neuron(1, Softsign()).respond([4.0]).output
    0.75
    """

    lowest: ClassVar[float] = 0.0
    off: ClassVar[float] = 0.0
    bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    all_or_none: ClassVar[bool] = False
    hidden_only: ClassVar[bool] = False

    @property
    def midpoint(self) -> float:
        """An output above this is "on". It lies halfway between the targets `off` and 1."""
        return (self.off + 1) / 2

    @abstractmethod
    def value(self, z: float) -> float:
        """Return the output for z."""

    @abstractmethod
    def derivative(self, z: float) -> float:
        """Return the derivative of `value` at z."""

    def describe(self, z: str) -> str:
        """Return a description for reports, in which z is written as the string `z`."""
        return f"output {self.name}({z}), on above {format_number(self.midpoint)}"


@dataclass(frozen=True)
class AllOrNone(Activation):
    """Fires when z >= 0, or only when z > 0 if `strict`."""

    strict: bool = False
    all_or_none = True
    midpoint = 0.0

    def __post_init__(self) -> None:
        with add_error_key("strict"):
            check_bool(self.strict)

    def value(self, z: float) -> float:
        fires = z > 0 if self.strict else z >= 0
        return 1.0 if fires else self.off

    def derivative(self, z: float) -> float:
        return 1.0  # by convention, since the true derivative is 0

    def describe(self, z: str) -> str:
        relation = ">" if self.strict else "≥"
        condition = z.replace("-", relation) if "-" in z else f"{z} {relation} 0"
        return f"output 1 when {condition}, else {format_number(self.off)}"


@register
@dataclass(frozen=True)
class Step(AllOrNone):
    """0 or 1: the neuron of McCulloch and Pitts. With `strict`, it does not fire on a tie."""


@register
@dataclass(frozen=True)
class Sign(AllOrNone):
    """-1 or +1. With `strict`, a tie gives -1."""

    lowest = off = -1.0


@register
@dataclass(frozen=True)
class Linear(Activation):
    """The identity: the output is z."""

    off = -1.0

    def value(self, z: float) -> float:
        return z

    def derivative(self, z: float) -> float:
        return 1.0


@register
@dataclass(frozen=True)
class Sigmoid(Activation):
    """The logistic curve 1 / (1 + exp(-z)), between 0 and 1."""

    bounds = (0.0, 1.0)

    def value(self, z: float) -> float:
        decay = math.exp(-abs(z))  # exp(-z) would overflow for very negative z
        return 1 / (1 + decay) if z >= 0 else decay / (1 + decay)

    def derivative(self, z: float) -> float:
        decay = math.exp(-abs(z))
        return 1 / (1 + decay) * (decay / (1 + decay))  # output × (1 - output)


@register
@dataclass(frozen=True)
class Tanh(Activation):
    """The hyperbolic tangent, between -1 and +1."""

    lowest = off = -1.0
    bounds = (-1.0, 1.0)

    def value(self, z: float) -> float:
        return math.tanh(z)

    def derivative(self, z: float) -> float:
        return 1 - math.tanh(z) ** 2


@register
@dataclass(frozen=True)
class ReLU(Activation):
    """The rectifier max(z, 0), for hidden neurons."""

    hidden_only = True
    midpoint = 0.0
    bounds = (0.0, math.inf)

    def value(self, z: float) -> float:
        return z if z > 0 else 0.0

    def derivative(self, z: float) -> float:
        return 1.0 if z > 0 else 0.0


@register
@dataclass(frozen=True)
class SatLin(Activation):
    """The saturating linear function: z, limited to the range from 0 to 1."""

    bounds = (0.0, 1.0)

    def value(self, z: float) -> float:
        return min(max(z, self.lowest), 1.0)

    def derivative(self, z: float) -> float:
        return 1.0 if self.lowest <= z <= 1 else 0.0  # 1 at the corners, so that z = 0 can learn


@register
@dataclass(frozen=True)
class SatLins(SatLin):
    """The symmetric saturating linear function: z, limited to the range from -1 to +1."""

    lowest = off = -1.0
    bounds = (-1.0, 1.0)


ACTIVATIONS: dict[str, Activation] = get_registry(Activation)
