"""The change of a weight at one tick of a simulation, and its arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neurosim.engines.budget import OBJECT_OPERATIONS, charge_work_budget
from neurosim.engines.history import History
from neurosim.engines.synapse_steps import get_arriving_value
from neurosim.model.arithmetic import add_and_snap_to_zero
from neurosim.model.plasticity import BoundedSynapse
from neurosim.model.synapse import Synapse
from neurosim.reporting.blocks import Paragraph
from neurosim.reporting.formatting import (
    NumberFormatter,
    escape_control_characters,
    format_count,
    format_number,
    format_operand,
)
from neurosim.simulation.spans import Line, Span, join_spans

MAX_LISTED_CHANGES = 12
_RATE_NAMES = ("learning_rate", "decay", "depression")  # given numbers, which are never rounded


@dataclass(frozen=True)
class WeightChange:
    """How one synapse learned at one tick. It prints as the arithmetic."""

    synapse: Synapse  # a copy from before the tick
    index: int  # in `Network.synapses`
    tick: int
    pre: float
    post: float
    change: float  # what `compute_weight_change` returned
    after: float

    @property
    def before(self) -> float:
        """The weight before the change."""
        return self.synapse.weight

    def build_arithmetic_spans(self, formatter: NumberFormatter = format_number) -> Line:
        """Return a line such as `w(a → y) = 0 + 2×1×1 = 2`."""
        synapse = self.synapse
        label = escape_control_characters(f"w({synapse.source} → {synapse.target})")
        total = add_and_snap_to_zero(self.before, self.change)
        line = [
            Span(label, "weight"),
            Span(f" = {formatter(self.before)} + {self._format_change_formula(formatter)} = "),
        ]
        if total != self.after:
            is_bounded = type(synapse).adjust is BoundedSynapse.adjust
            line.append(Span(formatter(total)))
            line.append(Span(", limited to " if is_bounded else ", adjusted to "))
        return [*line, Span(formatter(self.after), "result")]

    def _format_change_formula(self, formatter: NumberFormatter) -> str:
        synapse = self.synapse
        method = type(synapse).compute_weight_change
        if not (isinstance(synapse, BoundedSynapse) and method.__module__.startswith("neurosim.")):
            arguments = f"pre {formatter(self.pre)}, post {formatter(self.post)}"
            change = format_operand(self.change, formatter)
            return f"{change} ({type(synapse).__name__} with {arguments})"
        numbers = {name: getattr(synapse, name) for name in synapse.SETTINGS}
        numbers |= {"pre": self.pre, "pre_spike": max(self.pre, 0)}
        numbers |= {"post": self.post, "post_spike": max(self.post, 0)}
        operands = {
            name: format_operand(number, format_number if name in _RATE_NAMES else formatter)
            for name, number in numbers.items()
            if np.isfinite(number)
        }
        formula = synapse.FORMULA
        if synapse.decay:
            formula += " - {decay}×{weight}"
        return formula.format_map(operands)

    def format_arithmetic(self, formatter: NumberFormatter = format_number) -> str:
        """Return `str(self)`, with its numbers written by `formatter`."""
        return join_spans(self.build_arithmetic_spans(formatter))

    def __repr__(self) -> str:
        return self.format_arithmetic()


def build_weight_change_paragraphs(
    changes: Sequence[WeightChange], formatter: NumberFormatter = format_number
) -> list[Paragraph]:
    """Return the arithmetic of the first changes, and then a count of the others."""
    lines = [change.format_arithmetic(formatter) for change in changes[:MAX_LISTED_CHANGES]]
    if omitted_count := len(changes) - len(lines):
        lines.append(f"… and {format_count(omitted_count, 'more weight change')}")
    return list(map(Paragraph, lines))


def list_weight_changes(
    history: History, tick: int, target: int | None = None
) -> list[WeightChange]:
    """Return the nonzero changes at `tick`: of all synapses, or of those into the node `target`."""
    if tick < 1 or not history.is_stateful:
        return []
    before = history.get_snapshot_before(tick)
    after = history.get_snapshot_after(tick)
    indices = np.flatnonzero(before.learning_mask)
    if target is not None:
        indices = indices[before.target[indices] == target]
    charge_work_budget(2 * OBJECT_OPERATIONS * len(indices), "explaining the weight changes")
    changes = []
    for index in indices.tolist():
        if change := history.get_synapse_step(index, tick).change:
            source = int(before.source[index])
            pre = get_arriving_value(history.values, source, int(before.delay[index]), tick)
            post = history.get_output(tick, int(before.target[index]))
            weight = float(after.stored_weight[index])
            synapse = before.make_synapse(index)
            changes.append(WeightChange(synapse, index, tick, pre, post, change, weight))
    return changes
