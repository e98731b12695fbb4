"""Lines of arithmetic, as spans of text that each have a role.

The terminal joins the spans into a string, and the editor styles each span by its role.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from neurosim.reporting.formatting import (
    NumberFormatter,
    escape_control_characters,
    format_count,
    format_number,
    format_operand,
)

MAX_TERMS = 24  # a longer sum is truncated

Role = Literal["words", "weight", "value", "node", "sum", "relation", "threshold", "result"]


class Span(NamedTuple):
    """A piece of a line. `node` and `tick` identify the output that it refers to, if any."""

    text: str
    role: Role = "words"
    node: str | None = None
    tick: int | None = None


Line = list[Span]


def join_spans(line: Iterable[Span]) -> str:
    return "".join(span.text for span in line)


class Term(NamedTuple):
    """One term of a weighted sum: `weight` times the `value` that `source` sent."""

    weight: float
    value: float
    source: str
    tick: int | None = None  # when the value was sent; None in a steady-state evaluation
    shows_tick: bool = False  # true unless it was sent at the previous tick
    custom_term: float | None = None  # what an override of `carry` returned for `value`

    def build_source_span(self) -> Span:
        text = escape_control_characters(self.source)
        if self.shows_tick:
            text += f" at tick {self.tick}"
        return Span(text, "node", self.source, self.tick)


def build_weighted_sum_spans(
    terms: Sequence[Term], formatter: NumberFormatter, separator: str = ""
) -> Line:
    """Return a line such as `1×1 (a) - 2×0 (b)`. A long sum ends with a count of omitted terms.

    With a `separator`, the terms are listed and not added.
    """
    line: Line = []
    for term in terms[:MAX_TERMS]:
        weight = term.weight if term.custom_term is None else term.custom_term
        if line and separator:
            line.append(Span(separator))
        elif line:
            line.append(Span(" - " if weight < 0 else " + "))
            weight = abs(weight)
        if term.custom_term is not None:
            line += [
                Span(formatter(weight), "weight", term.source, term.tick),
                Span(" (carry of "),
                Span(formatter(term.value), "value", term.source, term.tick),
                Span(" from "),
                term.build_source_span(),
                Span(")"),
            ]
            continue
        line += [
            Span(formatter(weight), "weight", term.source, term.tick),
            Span("×"),
            Span(format_operand(term.value, formatter), "value", term.source, term.tick),
            Span(" ("),
            term.build_source_span(),
            Span(")"),
        ]
    if len(terms) > MAX_TERMS:
        line.append(Span(f" + {format_count(len(terms) - MAX_TERMS, 'more term')}"))
    return line


class Comparison(NamedTuple):
    """A neuron's potential and threshold. `z` is their difference, and exactly 0 on a tie."""

    potential: float
    threshold: float
    z: float
    relation: str  # one of < ≤ = ≥ >, or empty for a continuous activation

    def format_operands(self, formatter: NumberFormatter) -> tuple[str, str]:
        """Return both numbers as text: identical on a tie, or else with enough digits to differ."""
        potential = threshold = formatter(self.threshold)
        for candidate in (formatter, format_number, "{:.17g}".format):
            if self.z and potential == threshold:
                potential = candidate(self.potential)
                threshold = candidate(self.threshold)
        return potential, threshold
