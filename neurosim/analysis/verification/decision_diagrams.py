"""Boolean functions as binary decision diagrams (BDDs), within a counted limit.

A BDD is a canonical form, so a function that is false in all rows is the constant 0, however many
rows there are. This is the only module that imports OxiDD, which a browser does not have.
"""

import math
from bisect import bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple, Self

from oxidd.bcdd import BCDDFunction, BCDDManager

from neurosim import limits

_CACHE_ENTRIES = 2**19
_NODES_PER_OPERATION = 5  # what one call from Python counts as, since it takes about as long
_OPERATIONS_PER_COUNT = 64  # counting the nodes takes a step for each variable


class DiagramLimitError(MemoryError):
    """The diagrams exceed `limits.MAX_PROOF_NODES`. OxiDD's own error is a `MemoryError` too."""


@dataclass(frozen=True, slots=True)
class Diagram:
    """A Boolean function of the inputs. Its operators count towards the limit of its builder."""

    builder: DiagramBuilder
    function: BCDDFunction

    def __and__(self, other: Self) -> Diagram:
        return self.builder.record_operation(self.function & other.function)

    def __or__(self, other: Self) -> Diagram:
        return self.builder.record_operation(self.function | other.function)

    def __xor__(self, other: Self) -> Diagram:
        return self.builder.record_operation(self.function ^ other.function)

    def __invert__(self) -> Diagram:
        return Diagram(self.builder, ~self.function)


class _ThresholdInterval(NamedTuple):
    """The function "some terms add up to at least t", which is the same for t in an interval."""

    low: float
    high: float
    function: BCDDFunction


class DiagramBuilder:
    """Makes diagrams that test `variable_count` variables in the order of their indices."""

    def __init__(self, variable_count: int) -> None:
        # OxiDD collects garbage only near its capacity. Below that, the node count is the number
        # of nodes that were ever made, which is the same on every machine.
        self._manager = BCDDManager(limits.MAX_PROOF_NODES * 5 // 4, _CACHE_ENTRIES, threads=1)
        self._manager.add_vars(variable_count)
        self._operation_count = 0
        self.false = Diagram(self, self._manager.false())

    def get_variable_diagram(self, index: int) -> Diagram:
        return Diagram(self, self._manager.var(index))

    def record_operation(self, result: BCDDFunction) -> Diagram:
        """Count one operation, and return its `result` as a `Diagram`."""
        self._operation_count += 1
        if self._operation_count % _OPERATIONS_PER_COUNT == 0 or self._manager.gc_count():
            self.count_nodes_within_limit()
        return Diagram(self, result)

    def count_nodes_within_limit(self) -> int:
        """Return the nodes that were made so far, or raise a `DiagramLimitError`."""
        node_count = self._manager.num_inner_nodes() + _NODES_PER_OPERATION * self._operation_count
        if node_count > limits.MAX_PROOF_NODES or self._manager.gc_count():
            raise DiagramLimitError
        return node_count

    def build_threshold_diagram(
        self, terms: Sequence[tuple[int, Diagram]], threshold: int
    ) -> Diagram:
        """Return where the weights of the true `terms`, each (weight, diagram), reach `threshold`.

        Each step decides one term. Remaining thresholds that give the same function are merged into
        an interval, so weights of 1, 2, 4, 8, ... need only a few steps for each term.
        """
        # A negative weight is a constant, plus a positive weight on the negation.
        threshold -= sum(min(weight, 0) for weight, _ in terms)
        positive_terms = [
            (abs(weight), diagram.function if weight > 0 else ~diagram.function)
            for weight, diagram in terms
            if weight
        ]
        positive_terms.sort(key=lambda term: term[1].node_level() or 0)
        weights = [weight for weight, _ in positive_terms]
        # For each index, the known intervals of the terms from that index on, in order.
        intervals = [
            [
                _ThresholdInterval(-math.inf, 0, self._manager.true()),
                _ThresholdInterval(total + 1, math.inf, self._manager.false()),
            ]
            for total in list(accumulate(reversed(weights), initial=0))[::-1]
        ]

        def find_known_interval(index: int, value: int) -> _ThresholdInterval | None:
            candidates = intervals[index]
            interval = candidates[bisect_right(candidates, value, key=attrgetter("low")) - 1]
            return interval if value <= interval.high else None

        stack = [(0, threshold)]
        while (result := find_known_interval(0, threshold)) is None:
            index, remaining = stack[-1]
            weight, condition = positive_terms[index]
            if (if_true := find_known_interval(index + 1, remaining - weight)) is None:
                stack.append((index + 1, remaining - weight))
            elif (if_false := find_known_interval(index + 1, remaining)) is None:
                stack.append((index + 1, remaining))
            else:
                diagram = self.record_operation(condition.ite(if_true.function, if_false.function))
                low = max(if_true.low + weight, if_false.low)
                high = min(if_true.high + weight, if_false.high)
                interval = _ThresholdInterval(low, high, diagram.function)
                insort(intervals[index], interval, key=attrgetter("low"))
                stack.pop()
        return Diagram(self, result.function)


def find_first_true_row(diagram: Diagram, variables: Sequence[Diagram]) -> list[bool] | None:
    """Return the first row of the truth table of `variables` in which `diagram` is true, if any."""
    if not diagram.function.satisfiable():
        return None
    row = []
    for variable in variables:
        with_false = diagram & ~variable
        must_be_true = not with_false.function.satisfiable()
        row.append(must_be_true)
        if not must_be_true:
            diagram = with_false
    return row
