"""Learning rules. A rule gives a neuron its error; each synapse then adds rate × error × x.

Each rule is one class. Both engines run its `error`, and reports use its wording. The update
itself is `Synapse.correction`, and `engines/events/learning.py` puts the two together.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from neurosim.arrays import Floats, Integers
from neurosim.errors import add_error_key
from neurosim.model.activations import Activation
from neurosim.model.registry import Registrable, get_registry, register
from neurosim.reporting.formatting import NumberFormatter, format_number, format_operand
from neurosim.validation import check_non_negative


class Attempt(NamedTuple):
    """One output neuron's response to one row, from which a rule computes the error.

    Attributes
    ----------
    target : float
        A continuous target; or 1 for on, and `activation.off` for off.
    side : float
        The target as -1 or +1.
    output : float
        The neuron's output.
    z : float
        The potential minus the threshold.
    band : float
        The largest difference from z that counts as a tie.
    activation : Activation
        The neuron's activation.
    slope : float
        The derivative of the activation at z.
    """

    target: float
    side: float
    output: float
    z: float
    band: float
    activation: Activation
    slope: float = 1.0


class Rule(Registrable, ABC):
    """The base class of learning rules. A subclass implements `error`.

    It may override the attributes, and the other methods, which supply the text of reports.

    Attributes
    ----------
    comes_to_rest : bool
        Whether the error is 0 on a row that has been learned.
    descends : bool
        Whether it minimizes a loss, which then decides when training stops.
    passes_back : bool
        Whether the error is backpropagated to the hidden neurons.
    epochs : int or None
        Its default number of epochs, if it overrides the usual one.
    needs_negative_inputs : bool
        Whether it requires bipolar inputs instead of 0 and 1.
    margin : float
        With `comes_to_rest`, the value that side × z must exceed for the error to be 0.

    Examples
    --------
    >>> import neurosim as ns
    >>> class Cautious(ns.Rule):
    ...     comes_to_rest = True
    ...     def error(self, attempt):
    ...         return (attempt.target - attempt.output) / (1 + abs(attempt.z))
    >>> ns.train([[0], [1]], [0, 1], rule=Cautious()).converged
    True
    """

    comes_to_rest: ClassVar[bool] = False
    descends: ClassVar[bool] = False
    passes_back: ClassVar[bool] = False
    epochs: ClassVar[int | None] = None
    needs_negative_inputs: ClassVar[bool] = False
    margin: float = 0.0

    @abstractmethod
    def error(self, attempt: Attempt) -> float:
        """Return the error: each weight then changes by rate × error × x."""

    def describe(self, activation: Activation, z: str) -> str:
        """Return a one-line description for reports, in which z is written as the string `z`."""
        return f"{type(self).__name__}: w += rate × error × x"

    def working(self, attempt: Attempt, formatter: NumberFormatter, z: str) -> str:
        """Return the formula of the error, and then its values as formatted by `formatter`."""
        return ""

    def error_name(self, activation: Activation) -> str:
        """Return the textbook name of this rule's error."""
        return "error"

    def table_columns(self, attempt: Attempt) -> dict[str, float]:
        """Return the intermediate values that the by-hand table shows before the error."""
        return {}


@register
@dataclass(frozen=True)
class PerceptronRule(Rule):
    """Rosenblatt's rule: the error is the target minus the output."""

    comes_to_rest = True

    def error(self, attempt: Attempt) -> float:
        return attempt.target - attempt.output

    def describe(self, activation: Activation, z: str) -> str:
        return "perceptron rule: w += rate × (target - output) × x"

    def working(self, attempt: Attempt, formatter: NumberFormatter, z: str) -> str:
        output = format_operand(attempt.output, formatter)
        return f"target - output = {formatter(attempt.target)} - {output}"


@register
@dataclass(frozen=True)
class MarginRule(Rule):
    """Updates until side × z exceeds `margin`, so that a tie counts as a mistake."""

    margin: float = 0.0
    comes_to_rest = True

    def __post_init__(self) -> None:
        with add_error_key("margin"):
            check_non_negative(self.margin)

    def error(self, attempt: Attempt) -> float:
        return attempt.side if attempt.side * attempt.z <= self.margin + attempt.band else 0.0

    def describe(self, activation: Activation, z: str) -> str:
        condition = f"s × {_parenthesize(z)} ≤ {format_number(self.margin)}"
        return f"margin rule: w += rate × s × x when {condition}, for the target s = ±1"

    def working(self, attempt: Attempt, formatter: NumberFormatter, z: str) -> str:
        product = f"{formatter(attempt.side)}×{format_operand(attempt.z, formatter)}"
        comparison = f"{product} {'≤' if self.error(attempt) else '>'} {formatter(self.margin)}"
        return f"s if s × {_parenthesize(z)} ≤ margin, else 0; here {comparison}, so error"

    def error_name(self, activation: Activation) -> str:
        return f"s if margin ≤ {format_number(self.margin)}"

    def table_columns(self, attempt: Attempt) -> dict[str, float]:
        return {"margin": attempt.side * attempt.z}


@register
@dataclass(frozen=True)
class HebbRule(Rule):
    """Hebb's rule: it updates on every row, whether or not the output is correct."""

    epochs = 1
    needs_negative_inputs = True

    def error(self, attempt: Attempt) -> float:
        return attempt.side

    def describe(self, activation: Activation, z: str) -> str:
        return "Hebb's rule: w += rate × s × x, for the target s = ±1"

    def working(self, attempt: Attempt, formatter: NumberFormatter, z: str) -> str:
        return "the target as ±1"

    def error_name(self, activation: Activation) -> str:
        return "s"


@register
@dataclass(frozen=True)
class DeltaRule(Rule):
    """Gradient descent on the squared error: of the output, or of z for step and sign (ADALINE).

    With `uses_cross_entropy` it descends the cross-entropy of a sigmoid, in whose gradient the
    slope cancels.
    """

    uses_cross_entropy: bool = False
    descends = True

    def error(self, attempt: Attempt) -> float:
        if attempt.activation.all_or_none:
            return attempt.side - attempt.z
        if self.uses_cross_entropy:
            return attempt.target - attempt.output
        return (attempt.target - attempt.output) * attempt.slope

    def describe(self, activation: Activation, z: str) -> str:
        if activation.all_or_none:
            return f"delta rule: w += rate × (s - {_parenthesize(z)}) × x, for the target s = ±1"
        if self.uses_cross_entropy:
            return "delta rule on the cross-entropy: w += rate × (target - output) × x"
        return "delta rule: w += rate × (target - output) × slope × x"

    def working(self, attempt: Attempt, formatter: NumberFormatter, z: str) -> str:
        if attempt.activation.all_or_none:
            operand = format_operand(attempt.z, formatter)
            return f"s - {_parenthesize(z)} = {formatter(attempt.side)} - {operand}"
        difference = f"{formatter(attempt.target)} - {format_operand(attempt.output, formatter)}"
        if self.uses_cross_entropy:
            return f"target - output = {difference}"
        return f"(target - output) × slope = ({difference}) × {formatter(attempt.slope)}"

    def error_name(self, activation: Activation) -> str:
        if activation.all_or_none:
            return "linear error"
        return "error" if self.uses_cross_entropy else "delta"

    def table_columns(self, attempt: Attempt) -> dict[str, float]:
        if attempt.activation.all_or_none or self.uses_cross_entropy:
            return {}
        return {"error": attempt.target - attempt.output}


@register
@dataclass(frozen=True)
class BackpropRule(DeltaRule):
    """The delta rule at the outputs, with the error passed back through the synapses."""

    passes_back = True

    def describe(self, activation: Activation, z: str) -> str:
        if self.uses_cross_entropy:
            return (
                "backprop on the cross-entropy: an output's error is target - output, "
                "and is passed back through the synapses"
            )
        return "backprop: the delta rule, with the error passed back through the synapses"


def add_weight_decay(
    steps: Floats, parameters: Floats, decaying_indices: Integers, decay_rates: Floats
) -> None:
    """Add -rate × weight_decay × w to the step of each weight that decays. Both engines call it."""
    for position, index in enumerate(decaying_indices):
        steps[index] -= decay_rates[position] * parameters[index]


def _parenthesize(expression: str) -> str:
    return f"({expression})" if " " in expression else expression


RULES: dict[str, Rule] = get_registry(Rule)
