"""The Verilog expressions that compute one neuron's next output."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from neurosim.io.verilog.identifiers import IdentifierScope
from neurosim.io.verilog.integer_arithmetic import (
    IntegerComparison,
    VariableTieBand,
    convert_to_integer_comparison,
)
from neurosim.model.activations import AllOrNone
from neurosim.model.neuron import Neuron
from neurosim.model.synapse import Synapse

_MAX_UNSIZED_LITERAL_BITS = 31
_LINE_WIDTH = 90


class SignalEncoding(NamedTuple):
    """How every signal is stored: one bit for 0 and 1, or two signed bits for -1, 0 and 1."""

    is_signed: bool

    @property
    def type_prefix(self) -> str:
        """The text between `reg` or `wire` and the identifier."""
        return "signed [1:0] " if self.is_signed else ""

    def format_signal_literal(self, value: float) -> str:
        """Return -1, 0 or 1 as a literal of a signal's type."""
        return (
            f"{'-' if value < 0 else ''}2'sd{abs(value):.0f}"
            if self.is_signed
            else f"1'b{value:.0f}"
        )

    def format_is_on_condition(self, signal: str) -> str:
        """Return the condition that `signal` is 1."""
        return f"{signal} > 0" if self.is_signed else signal


class DelayRegisters:
    """The registers that hold the past values of a module's nodes, created as they are needed."""

    def __init__(self, node_identifiers: dict[str, str], scope: IdentifierScope) -> None:
        self._scope = scope
        # For each node, its identifier and then the register for each tick of age.
        self.chains = {name: [identifier] for name, identifier in node_identifiers.items()}

    def get_delayed_signal(self, node_name: str, age: int) -> str:
        """Return the identifier of the value that the node had `age` ticks ago."""
        chain = self.chains[node_name]
        while len(chain) <= age:
            chain.append(self._scope.reserve_identifier(f"{chain[0].rstrip('_')}_past{len(chain)}"))
        return chain[age]


class NeuronLogic(NamedTuple):
    """A neuron's combinational part."""

    declarations: list[str]
    next_output: str  # the expression that its register takes at the clock edge


def build_neuron_logic(
    neuron: Neuron,
    synapses: Sequence[Synapse],
    registers: DelayRegisters,
    scope: IdentifierScope,
    encoding: SignalEncoding,
) -> NeuronLogic:
    """Return the logic of `neuron`. Its own register is the first tick of each synapse's delay."""
    output = registers.get_delayed_signal(neuron.name, 0)
    signals = []
    weights = []
    suppressing_signals = [
        registers.get_delayed_signal(neuron.name, age) for age in range(neuron.refractory)
    ]
    for synapse in synapses:
        if synapse.veto:
            suppressing_signals.append(
                registers.get_delayed_signal(synapse.source, synapse.delay - 1)
            )
        elif synapse.weight:
            for age in range(synapse.delay - 1, synapse.delay - 1 + neuron.window):
                signals.append(registers.get_delayed_signal(synapse.source, age))
                weights.append(synapse.weight)

    comparison = convert_to_integer_comparison(weights, neuron.threshold)
    width = _count_comparison_bits(comparison)
    potential = scope.reserve_identifier(f"{output.rstrip('_')}_potential")
    terms = _format_weighted_sum(comparison.weights, signals, width, encoding.is_signed)
    declarations = [f"wire signed [{width - 1}:0] {potential} = {terms};"]
    if comparison.scale != 1:
        declarations.insert(
            0, f"// The weights and the threshold are multiplied by {comparison.scale}."
        )
    min_tie = _format_integer_literal(comparison.min_tie, width)
    max_tie = _format_integer_literal(comparison.max_tie, width)
    if comparison.band:
        band = scope.reserve_identifier(f"{output.rstrip('_')}_tie_band")
        band_expression = _format_tie_band(comparison.band, weights, signals, width)
        declarations.append(f"wire signed [{width - 1}:0] {band} = {band_expression};")
        min_tie += f" - {band}"
        max_tie += f" + {band}"

    assert isinstance(neuron.activation, AllOrNone)
    on = encoding.format_signal_literal(1)
    off = encoding.format_signal_literal(neuron.activation.off)
    if neuron.on_tie == "hold":
        next_output = f"{potential} > {max_tie} ? {on} : {potential} < {min_tie} ? {off} : {output}"
    else:
        is_strict = neuron.activation.strict
        next_output = f"{potential} > {max_tie}" if is_strict else f"{potential} >= {min_tie}"
        if encoding.is_signed:
            next_output += f" ? {on} : {off}"
    if suppressing_signals:
        conditions = map(encoding.format_is_on_condition, suppressing_signals)
        next_output = f"({_format_disjunction(conditions)}) ? {off} : ({next_output})"
    return NeuronLogic(declarations, next_output)


def _count_comparison_bits(comparison: IntegerComparison) -> int:
    """Return a signed width that holds any potential, and the threshold with its tie band."""
    magnitudes = [
        sum(map(abs, comparison.weights)),
        abs(comparison.min_tie),
        abs(comparison.max_tie),
    ]
    extra_bit_count = 2 if comparison.band else 1
    return max(*magnitudes, 1).bit_length() + extra_bit_count


def _format_integer_literal(value: int, width: int) -> str:
    if width <= _MAX_UNSIZED_LITERAL_BITS:
        return str(value)
    return f"{'-' if value < 0 else ''}{width}'sd{abs(value)}"


def _format_weighted_sum(
    weights: Sequence[int], signals: Sequence[str], width: int, multiplies: bool
) -> str:
    """Return the sum of the weights of the non-zero `signals`, with their signs if `multiplies`."""
    zero = _format_integer_literal(0, width)
    terms = []
    for weight, signal in zip(weights, signals, strict=True):
        magnitude = _format_integer_literal(abs(weight), width)
        term = f"{magnitude} * {signal}" if multiplies else f"({signal} ? {magnitude} : {zero})"
        terms.append(f"{'-' if weight < 0 else '+'} {term}")
    return _join_wrapped_operands(terms).removeprefix("+ ") or zero


def _format_tie_band(
    band: VariableTieBand, weights: Sequence[float], signals: Sequence[str], width: int
) -> str:
    pairs = zip(signals, weights, strict=True)
    has_fraction = _format_disjunction(
        signal for signal, weight in pairs if not weight.is_integer()
    )
    shares = _format_weighted_sum(band.shares, signals, width, multiplies=False)
    offset = _format_integer_literal(band.offset, width)
    integer_band = _format_integer_literal(band.integer_band, width)
    return f"({has_fraction})\n    ? {offset} + {shares}\n    : {integer_band}"


def _format_disjunction(conditions: Iterable[str]) -> str:
    return _join_wrapped_operands(f"|| {condition}" for condition in conditions).removeprefix("|| ")


def _join_wrapped_operands(operands: Iterable[str]) -> str:
    """Join with spaces, and start a new line before one that would pass `_LINE_WIDTH`."""
    lines: list[str] = []
    for operand in operands:
        if lines and len(lines[-1]) + len(operand) < _LINE_WIDTH:
            lines[-1] += f" {operand}"
        else:
            lines.append(operand)
    return "\n    ".join(lines)
