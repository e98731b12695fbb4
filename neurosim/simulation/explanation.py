"""The arithmetic that produced a node's output."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from neurosim import limits
from neurosim.engines.history import History, Signal
from neurosim.errors import add_error_key
from neurosim.model.activations import AllOrNone
from neurosim.model.neuron import Neuron, Response
from neurosim.model.notation import BIAS, THRESHOLD, Notation
from neurosim.model.subclasses import list_signal_overrides
from neurosim.reporting.blocks import Section
from neurosim.reporting.formatting import (
    NumberFormatter,
    format_count,
    format_number,
    format_operand,
)
from neurosim.reporting.plain_text import render_text
from neurosim.simulation.spans import (
    Comparison,
    Line,
    Span,
    Term,
    build_weighted_sum_spans,
    join_spans,
)
from neurosim.simulation.weight_changes import (
    WeightChange,
    build_weight_change_paragraphs,
    list_weight_changes,
)
from neurosim.validation import check_integer

_MAX_LISTED_VETOES = 12
_MAX_DEPTH = 100  # levels of causes; this stays within Python's recursion limit

type NodeAtTick = tuple[str, int | None]
type Reason = Literal["input", "initial", "not_updated", "veto", "refractory", "tie", "sum"]

# How the explanation starts where nothing was computed.
_PREFIX_BY_REASON = {
    "input": "input, ",
    "initial": "its initial value, ",
    "not_updated": "not updated at this tick, so still ",
}


@dataclass(frozen=True)
class Explanation:
    """Why one node produced its output. It prints as the arithmetic.

    `Simulation.explain` and `TrainingStep.explain` return one.

    Attributes
    ----------
    name : str
        The node.
    tick : int or None
        The tick, or None for a row of constant inputs.
    output : float
        The node's output.
    on : bool
        Whether that output counts as firing.
    terms, vetoes : tuple of Signal
        The signals that were summed, and the active vetoes.
    causes : tuple of Explanation
        The explanations of the nodes that sent those signals, to the requested depth.
    weight_changes : tuple
        How its incoming synapses learned at this tick. Each prints as its arithmetic.

    Examples
    --------
    >>> import neurosim as ns
    >>> simulation = ns.Simulation(ns.load("xor").network, {"a": 1, "b": 1})
    >>> trace = simulation.run(3)
    >>> simulation.explain("xor")
    xor at tick 2: 1×1 (or) + 1×0 (nand) = 1 < 2: silent
    """

    name: str
    tick: int | None
    output: float
    on: bool
    neuron: Neuron | None = None  # a copy from that tick; None for an input
    response: Response | None = None  # None for an input, at tick 0, and if it was not updated
    terms: tuple[Signal, ...] = ()
    vetoes: tuple[Signal, ...] = ()
    fired_at: int | None = None  # the tick of the firing that made it refractory
    causes: tuple[Explanation, ...] = ()
    notation: Notation = THRESHOLD
    previous_update_tick: int | None = None  # if it kept its output: when that was last decided
    weight_changes: tuple[WeightChange, ...] = ()

    @property
    def reason(self) -> Reason:
        """What determined the output."""
        if self.neuron is None:
            return "input"
        if self.response is None:
            return "not_updated" if self.tick else "initial"
        if self.response.is_suppressed:
            return "veto" if self.vetoes else "refractory"
        return "tie" if self.neuron.keeps_previous_output(self.response) else "sum"

    @property
    def direct_cause_nodes_and_ticks(self) -> list[NodeAtTick]:
        """The outputs that determined this one. A veto or a refractory period overrides the sum."""
        if self.reason == "refractory":
            return [(self.name, self.fired_at)]
        origins = [
            (signal.source, None if self.tick is None else signal.sent)
            for signal in self.vetoes or self.terms
        ]
        if self.tick and self.reason in ("not_updated", "tie"):
            origins.append((self.name, self.previous_update_tick))
        return list(dict.fromkeys(origins))

    @property
    def _has_custom_response(self) -> bool:
        """Whether a subclass decided the output, so that the textbook arithmetic may be false."""
        return self.neuron is not None and bool(list_signal_overrides(type(self.neuron)))

    @property
    def comparison(self) -> Comparison | None:
        """The sum against the threshold, or net against 0. None if there is no `response`."""
        if self.neuron is None or self.response is None:
            return None
        z = self.response.z
        activation = self.neuron.activation
        if self.reason == "tie":
            relation = "="
        elif self._has_custom_response or not isinstance(activation, AllOrNone):
            relation = ""
        elif activation.strict:
            relation = ">" if z > 0 else "≤"
        else:
            relation = "≥" if z >= 0 else "<"
        if self.notation == BIAS:
            return Comparison(z, 0.0, z, relation)
        return Comparison(self.response.potential, self.neuron.threshold, z, relation)

    @property
    def arithmetic(self) -> str:
        """The calculation and its result, such as `1×1 (or) + 1×0 (nand) = 1 < 2: silent`."""
        return self.format_arithmetic()

    def format_arithmetic(self, formatter: NumberFormatter = format_number) -> str:
        """Return `arithmetic`, with its numbers written by `formatter`."""
        calculation = join_spans(self.build_arithmetic_spans(formatter))
        result = self.format_firing_or_output(formatter)
        return f"{calculation}: {result}" if result else calculation

    def format_firing_or_output(self, formatter: NumberFormatter = format_number) -> str:
        """Return "fires", "silent" or a continuous output; or "" if nothing was computed."""
        comparison = self.comparison
        if comparison is None:
            return ""
        if self.reason == "tie":
            return f"tie, so it keeps its state, {formatter(self.output)}"
        if not comparison.relation:
            return formatter(self.output)
        return "fires" if self.on else "silent"

    def format_with_causes(self, formatter: NumberFormatter = format_number) -> str:
        """Return `str(self)`, which includes the causes, with numbers written by `formatter`."""
        return render_text(build_explanation_section(self, formatter))

    def build_arithmetic_spans(self, formatter: NumberFormatter = format_number) -> Line:
        """Return the calculation without its result."""
        comparison = self.comparison
        if self.neuron is None or comparison is None:
            return [Span(_PREFIX_BY_REASON[self.reason]), Span(formatter(self.output), "result")]
        if self._has_custom_response:
            terms = list(map(self._make_term_from_signal, self.terms))
            return [
                Span(f"{type(self.neuron).__name__}.respond to "),
                *(build_weighted_sum_spans(terms, formatter, ", ") or [Span("nothing")]),
                *self._build_suppression_spans(self.neuron, comparison.z),
            ]
        return [
            *self._build_sum_spans(self.neuron, formatter),
            *self._build_comparison_spans(self.neuron, comparison, formatter),
            *self._build_suppression_spans(self.neuron, comparison.z),
        ]

    def _build_sum_spans(self, neuron: Neuron, formatter: NumberFormatter) -> Line:
        line = build_weighted_sum_spans(
            list(map(self._make_term_from_signal, self.terms)), formatter
        )
        if self.notation == BIAS:
            bias = neuron.bias
            if line:
                line.append(Span(" - " if bias < 0 else " + "))
                bias = abs(bias)
            line += [Span(formatter(bias), "threshold"), Span(" (bias)")]
        return [*line, Span(" = ")] if line else [Span("nothing arrives, so ")]

    def _build_comparison_spans(
        self, neuron: Neuron, comparison: Comparison, formatter: NumberFormatter
    ) -> Line:
        potential, threshold = comparison.format_operands(formatter)
        line = [Span(potential, "sum")]
        if comparison.relation:
            line += [Span(f" {comparison.relation} ", "relation"), Span(threshold, "threshold")]
        elif self.notation == BIAS:
            line.append(Span(f", and {neuron.activation.name}({potential})"))
        else:
            line += [
                Span(f", and {neuron.activation.name}({potential} - "),
                Span(format_operand(comparison.threshold, formatter), "threshold"),
                Span(")"),
            ]
        return line

    def _build_suppression_spans(self, neuron: Neuron, z: float) -> Line:
        """Return the clause that names the refractory period or the vetoes, if any."""
        is_unaffected = self._has_custom_response or neuron.activation.value(z) == self.output
        conjunction = "and" if is_unaffected else "but"
        if self.reason == "refractory":
            period = format_count(neuron.refractory, "tick")
            clause = f"refractory for {period} after firing at tick {self.fired_at}"
            return [Span(f", {conjunction} {clause}")]
        line: Line = []
        for veto in self.vetoes[:_MAX_LISTED_VETOES]:
            line.append(Span(", " if line else f", {conjunction} vetoed by "))
            line.append(self._make_term_from_signal(veto).build_source_span())
        if len(self.vetoes) > _MAX_LISTED_VETOES:
            line.append(Span(f" and {len(self.vetoes) - _MAX_LISTED_VETOES:,} more"))
        return line

    def _make_term_from_signal(self, signal: Signal) -> Term:
        term = Term(signal.weight, signal.value, signal.source, custom_term=signal.custom_term)
        if self.tick is None:
            return term
        return term._replace(tick=signal.sent, shows_tick=signal.sent != self.tick - 1)

    def __repr__(self) -> str:
        return self.format_with_causes()


def build_explanation_section(
    explanation: Explanation, formatter: NumberFormatter = format_number
) -> Section:
    """Return a section whose title is the arithmetic, with a nested section for each cause."""
    subject = explanation.name
    if explanation.tick is not None:
        subject += f" at tick {explanation.tick}"
    causes = [build_explanation_section(cause, formatter) for cause in explanation.causes]
    changes = build_weight_change_paragraphs(explanation.weight_changes, formatter)
    return Section(f"{subject}: {explanation.format_arithmetic(formatter)}", [*changes, *causes])


def explain_with_causes(
    explain_node: Callable[[str, Any], Explanation], root: NodeAtTick, depth: int | None
) -> Explanation:
    """Return `explain_node(*root)` with its causes, `depth` synapses back (None: to the inputs)."""
    if depth is None:
        depth = _MAX_DEPTH
    with add_error_key("depth"):
        depth = min(check_integer(depth, 0, limits.MAX_TICKS), _MAX_DEPTH)
    visited: set[NodeAtTick] = set()  # without this, shared causes would double at every layer

    def explain_recursively(node: NodeAtTick, remaining_depth: int) -> Explanation:
        explanation = explain_node(*node)
        if remaining_depth == 0:
            return explanation
        origins = [
            origin for origin in explanation.direct_cause_nodes_and_ticks if origin not in visited
        ]
        visited.update(origins)
        causes = tuple(explain_recursively(origin, remaining_depth - 1) for origin in origins)
        return replace(explanation, causes=causes)

    return explain_recursively(root, depth)


def explain_node_at_tick(history: History, name: str, tick: int) -> Explanation:
    """Recompute one node's output at one tick of `history`, and return its explanation."""
    snapshot = history.get_snapshot(tick)
    node = snapshot.get_node_index(name)
    output = float(history.values[tick, node])
    is_on = bool(output > snapshot.node_midpoints[node])
    explanation = Explanation(name, tick, output, is_on, notation=snapshot.notation)
    if not snapshot.is_neuron[node]:
        return explanation
    neuron = snapshot.make_neuron(node)
    if tick == 0:
        return replace(explanation, neuron=neuron)
    if history.is_stateful:
        changes = tuple(list_weight_changes(history, tick, node))
        explanation = replace(explanation, weight_changes=changes)
    if not _is_updated_at_tick(history, node, tick):
        update_tick = _find_previous_update_tick(history, node, tick)
        return replace(explanation, neuron=neuron, previous_update_tick=update_tick)
    signals = list(history.iter_signals(snapshot, tick, tick - neuron.window + 1, tick, node))
    terms = tuple(signal for signal in signals if not signal.veto)
    vetoes = tuple(signal for signal in signals if signal.inhibits and signal.arrives == tick)
    fired_at = history.find_refractory_start_tick(snapshot, node, tick)
    is_suppressed = bool(vetoes) or fired_at is not None
    response = history.get_recorded_response(node, tick)
    if response is None:
        response = neuron.respond([signal.term for signal in terms], is_suppressed)
    if neuron.keeps_previous_output(response):
        response = response._replace(output=output)
        update_tick = _find_previous_update_tick(history, node, tick)
        explanation = replace(explanation, previous_update_tick=update_tick)
    return replace(
        explanation, neuron=neuron, response=response, terms=terms, vetoes=vetoes, fired_at=fired_at
    )


def _is_updated_at_tick(history: History, node: int, tick: int) -> bool:
    return history.get_snapshot(tick).select_updated_node(tick) in (None, node)


def _find_previous_update_tick(history: History, node: int, tick: int) -> int:
    """Return the latest tick before `tick` at which `node` was updated, or 0 if there is none."""
    earlier_ticks = range(tick - 1, 0, -1)
    return next((past for past in earlier_ticks if _is_updated_at_tick(history, node, past)), 0)
