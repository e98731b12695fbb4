"""Grading the cells that a student typed for one training step or one tick.

Each cell is compared with the true value, and with the value that the model's `Synapse`, `Neuron`
and `Rule` compute from the student's own earlier cells. If numbers were displayed rounded,
`formatter` is how they were written, and the student may compute from those.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from operator import mul
from typing import NamedTuple

from neurosim.data.tables.cell_text import quote_and_truncate
from neurosim.errors import InvalidValueError, make_unknown_name_error
from neurosim.grading.rounding import (
    DECIMAL_PLACES,
    MAX_ROUNDING_ERROR,
    Approximation,
    apply_with_error_propagation,
    is_unchanged_by_rounding,
)
from neurosim.io.number_parsing import parse_spreadsheet_number, parse_user_entered_number
from neurosim.model.neuron import Neuron, Response
from neurosim.model.notation import BIAS
from neurosim.model.rules import Attempt
from neurosim.model.subclasses import list_signal_overrides
from neurosim.model.synapse import Synapse
from neurosim.reporting.formatting import (
    NumberFormatter,
    format_exact_number,
    format_number,
    format_operand,
)
from neurosim.simulation.explanation import Explanation
from neurosim.simulation.simulation import Simulation
from neurosim.simulation.spans import Term, build_weighted_sum_spans, join_spans
from neurosim.training.by_hand import ByHandTable, Column
from neurosim.training.step import TrainingStep, Update

GIVEN_KINDS = ("epoch", "row", "input", "target")  # of the columns that a student does not fill in
_DITTO_MARKS = ("", '"', "''", "-", "\N{EN DASH}", "\N{EM DASH}", "\N{DITTO MARK}", "same")

SentValues = Mapping[tuple[str, int | None], Approximation]  # by node name and tick


class CellGrade(NamedTuple):
    """One cell. `expected` and `working` follow from the student's own earlier cells."""

    heading: str
    text: str
    value: float  # of `text`; NaN if that is not a number
    expected: Approximation
    working: str
    matches_expected: bool
    matches_key: bool

    @property
    def is_correct(self) -> bool:
        """Whether it has the true value, or follows from the student's earlier cells."""
        return self.matches_expected or self.matches_key

    @property
    def is_follow_through(self) -> bool:
        """Whether it is correct only given the student's earlier cells."""
        return self.matches_expected and not self.matches_key

    @property
    def operand(self) -> Approximation:
        """The value for later cells. The student may compute with more digits than were typed."""
        if math.isnan(self.value):
            return self.expected
        if self.matches_expected:
            is_exact = not self.expected.tolerance
        elif self.expected.tolerance:  # or weights of 0 would put every later sum near a tie
            is_exact = self.value.is_integer()
        else:
            is_exact = is_unchanged_by_rounding(self.value, DECIMAL_PLACES - 1)
        return Approximation(self.value, 0.0 if is_exact else MAX_ROUNDING_ERROR)

    def describe_mismatch(self) -> str:
        """Return how it differs from `expected`, such as `sum should be 2, not 3`."""
        prefix = f"{self.heading} should be {format_number(self.expected.value)}"
        text = self.text.strip()
        if not text:
            return f"{prefix}, but is blank"
        if re.match(r"\d{4}-\d\d-\d\d|\d\d?[-. ]+[^\W\d]{3}", text):
            return f"{prefix}, but a spreadsheet has made it the date {quote_and_truncate(text)}"
        if math.isnan(self.value):
            return f"{prefix}, but {quote_and_truncate(text)} is not a number"
        return f"{prefix}, not {format_number(self.value)}"


def parse_cell_number(text: str) -> float:
    """Return the number in a cell, such as `-1`, `0,5` or `1/2`; NaN if there is none."""
    text = text.strip().lstrip("'")  # a spreadsheet's prefix for text
    value = parse_user_entered_number(text, comma_is_decimal=True)
    return (
        parse_spreadsheet_number(text, "," if "," in text else ".") if math.isnan(value) else value
    )


def grade_simulation_tick_answers(
    simulation: Simulation,
    typed: Mapping[str, str],
    formatter: NumberFormatter = format_exact_number,
) -> list[CellGrade]:
    """Grade cells of the current tick: an output under `y`, or a sum under `y sum`."""
    snapshot = simulation.network.snapshot()
    _require_textbook_arithmetic(snapshot.describe_first_override(list_signal_overrides))
    neurons = simulation.network.neurons
    sum_name = snapshot.notation.sum_name
    sum_headings = {name: f"{name} {sum_name}" for name in neurons if simulation.tick > 0}
    _require_known_column_headings(typed, [*neurons, *sum_headings.values()])
    cells = []
    for name in neurons:
        heading = sum_headings.get(name, name)
        if heading not in typed and name not in typed:
            continue
        true_explanation = simulation.explain(name)
        displayed = _recompute_explanation_with_rounding(true_explanation, formatter)
        if heading in typed and heading not in neurons:
            assert true_explanation.comparison and displayed.comparison
            errors = _list_rounding_tolerances_of_terms(displayed, {})
            expected = Approximation.from_value(displayed.comparison.potential, errors)
            true_sum = true_explanation.comparison.potential
            cells.append(
                _grade_student_entered_cell(
                    heading, typed[heading], true_sum, expected, str(displayed), formatter
                )
            )
        if name in typed:
            cells.append(
                grade_output_cell(displayed, typed[name], true_explanation.output, {}, formatter)
            )
    return cells


def _require_textbook_arithmetic(override_reason: str | None) -> None:
    """Refuse an override, since grading repeats the base classes' arithmetic."""
    if override_reason:
        raise InvalidValueError(
            f"cannot grade the arithmetic: {override_reason}",
            id="custom_behavior",
            reason=override_reason,
        )


def grade_output_cell(
    explanation: Explanation,
    text: str,
    true_output: float,
    sent_values: SentValues,
    formatter: NumberFormatter = format_exact_number,
) -> CellGrade:
    """Grade a neuron's output at one tick. `sent_values` has the student's own earlier outputs."""
    expected = Approximation.from_value(explanation.output)
    if explanation.neuron is not None and explanation.response is not None:
        errors = _list_rounding_tolerances_of_terms(explanation, sent_values)
        z = Approximation.from_value(explanation.response.z, errors)
        expected = _compute_neuron_output(explanation.neuron, z, explanation.response.is_suppressed)
    return _grade_student_entered_cell(
        explanation.name, text, true_output, expected, str(explanation), formatter
    )


def grade_training_step_cells(
    step: TrainingStep,
    typed: Mapping[str, str],
    previous_line: Mapping[str, Approximation] | None = None,
    formatter: NumberFormatter = format_exact_number,
) -> list[CellGrade]:
    """Grade cells of the step's line in the by-hand table, in the order of computation.

    Both mappings are keyed by heading, and cells that are not in `typed` are not graded.
    `previous_line` has the student's own weights before the step. A blank weight is unchanged.
    """
    _require_textbook_arithmetic(step.snapshot.custom_training_reason)
    grader = _StepGrader(step, typed, previous_line or {}, formatter)
    trained = [name for name in step.responses if name in step.errors]
    for name in trained:
        grader.grade_sum_and_output(name)
    for name in reversed(trained):
        grader.grade_error_term(name)
    for name in trained:
        grader.grade_weight_updates(name)
    return grader.cells


class _Parameter(NamedTuple):
    """A weight or a threshold: its column, its true update, and the student's value before it."""

    column: Column
    update: Update
    before: Approximation
    is_plastic: bool

    def compute_updated_value(
        self, before: float, scaled_error: float, signal: float, last_change: float
    ) -> float:
        """Return its value after the update, where `scaled_error` is rate × error."""
        update = self.update
        momentum_step = update.momentum * last_change
        if self.column.source:
            synapse = Synapse(before, plastic=self.is_plastic)
            decay_step = -update.rate * update.weight_decay * before
            synapse.adjust(synapse.correction(1, scaled_error, signal) + decay_step + momentum_step)
            return synapse.weight
        neuron = Neuron(before, learn_threshold=self.is_plastic)
        neuron.adjust(neuron.correction(1, scaled_error) + momentum_step)
        return neuron.threshold


class _StepGrader:
    """Feeds each typed cell of one step back into the model, to get the next expected value."""

    def __init__(
        self,
        step: TrainingStep,
        typed: Mapping[str, str],
        previous_line: Mapping[str, Approximation],
        formatter: NumberFormatter,
    ) -> None:
        self.cells: list[CellGrade] = []
        self._step = step
        self._typed = typed
        self._formatter = formatter
        self._notation = step.snapshot.notation
        table = ByHandTable.from_steps([step], format_exact_number)
        true_cells = zip(table.columns, table.rows[0], strict=True)
        self._key = {
            column: float(cell) for column, cell in true_cells if column.kind not in GIVEN_KINDS
        }
        self._columns = [column for column in table.columns if column in self._key]
        headings = [column.heading for column in self._columns]
        _require_known_column_headings(typed, headings)
        if duplicates := [heading for heading in typed if headings.count(heading) > 1]:
            raise InvalidValueError(
                f"two cells are headed {duplicates[0]!r}; join parallel synapses"
            )
        self._parameters = {
            name: self._list_weights_and_threshold(name, previous_line) for name in step.errors
        }
        self._outputs = {
            name: self._make_rounding_tolerant_value(value) for name, value in step.values.items()
        }
        self._responses: dict[str, tuple[Response, Approximation]] = {}  # with the z of each
        self._errors: dict[str, Approximation] = {}

    def grade_sum_and_output(self, name: str) -> None:
        """Grade a neuron's sum, and then its output."""
        notation = self._notation
        neuron = self._step.snapshot.make_neuron(self._step.snapshot.get_node_index(name))
        *weights, threshold = (parameter.before for parameter in self._parameters[name])
        sources = [parameter.column.source or "" for parameter in self._parameters[name][:-1]]
        inputs = [
            (weight, self._outputs[source], source)
            for weight, source in zip(weights, sources, strict=True)
        ] * neuron.window
        if notation == BIAS:
            inputs.append((self._convert_threshold_notation(threshold), Approximation(1.0), "bias"))
            threshold = Approximation(0.0)
        sum_column, output_column = self._find_neuron_columns(name, "sum", "output")
        total, terms = _compute_weighted_sum(inputs)
        working = f"{sum_column.heading} = {terms} = {format_number(total.value)}"
        total = self._grade_cell_if_answered(sum_column, total, working)

        neuron.threshold = threshold.value
        response = neuron.respond([total.value], self._step.responses[name].is_suppressed)
        z = Approximation.from_value(response.z, [total.tolerance, threshold.tolerance])
        working = f"{notation.sum_name} = {format_number(total.value)}"
        if notation != BIAS:
            working += f", threshold = {format_number(threshold.value)}"
        working += (
            "; it is vetoed"
            if response.is_suppressed
            else f"; {neuron.activation.describe(notation.z)}"
        )
        output = _compute_neuron_output(neuron, z, response.is_suppressed)
        self._outputs[name] = self._grade_cell_if_answered(output_column, output, working)
        self._responses[name] = response, z

    def grade_error_term(self, name: str) -> None:
        """Grade a neuron's error: the rule's for an output, plus any that is backpropagated."""
        slope = self._compute_activation_slope(name)
        components = []
        workings = []
        if name in self._step.attempts:
            error, working = self._grade_learning_rule_terms(name, slope)
            components.append(error)
            workings.append(working)
        returned = [
            (parameter.before, error, target)
            for target, error in self._errors.items()
            for parameter in self._parameters[target]
            if parameter.column.source == name and self._step.problem.passes_back
        ]
        if returned:
            total, terms = _compute_weighted_sum(returned)
            components.append(apply_with_error_propagation(mul, slope, total))
            workings.append(f"slope × what comes back = {format_operand(slope.value)} × ({terms})")
        if self._step.responses[name].is_suppressed:
            components = []
            workings = ["a vetoed neuron does not learn, so it"]
        error = Approximation(
            sum(component.value for component in components),
            sum(component.tolerance for component in components),
        )
        (column,) = self._find_neuron_columns(name, "error")
        working = " = ".join(filter(None, [" + ".join(workings), format_number(error.value)]))
        self._errors[name] = self._grade_cell_if_answered(column, error, working)

    def grade_weight_updates(self, name: str) -> None:
        """Grade a neuron's weights, and then its threshold or bias."""
        error = self._errors[name]
        is_attempted = any(text.strip() for text in self._typed.values())
        for parameter in self._parameters[name]:
            column, update, before, _ = parameter
            if column.heading not in self._typed:
                continue
            signal = self._outputs[column.source] if column.source else Approximation(1.0)
            if update.in_batch:  # it also depends on rows that are not on this line
                after = Approximation.from_value(update.change.after)
            else:
                scaled_error = apply_with_error_propagation(partial(mul, update.rate), error)
                last_change = Approximation.from_value(update.last_change)
                operands = before, scaled_error, signal, last_change
                after = apply_with_error_propagation(parameter.compute_updated_value, *operands)
            change = update.change._replace(before=before.value, after=after.value)
            update = update._replace(change=change, error=error.value, value=signal.value)
            if not column.source:
                before = self._convert_threshold_notation(before)
                after = self._convert_threshold_notation(after)
            is_ditto = is_attempted and self._typed[column.heading].strip().lower() in _DITTO_MARKS
            text = format_number(before.value) if is_ditto else None
            self._grade_cell_if_answered(column, after, join_spans(update.explain()), text)

    def _compute_activation_slope(self, name: str) -> Approximation:
        activation = self._step.snapshot.activation[self._step.snapshot.get_node_index(name)]
        _, z = self._responses[name]
        slope = apply_with_error_propagation(activation.derivative, z)
        if not slope.tolerance:
            return slope
        # Books compute the slope from the rounded output y, as 1 - y² or y(1 - y). Both change by
        # at most twice as much as y does.
        output = apply_with_error_propagation(activation.value, z)
        return Approximation(slope.value, slope.tolerance + 2 * output.tolerance)

    def _grade_learning_rule_terms(
        self, name: str, slope: Approximation
    ) -> tuple[Approximation, str]:
        """Return an output's error and its working, and grade the rule's intermediate columns."""
        rule = self._step.get_rule(name)
        true_attempt = self._step.attempts[name]
        response, z = self._responses[name]

        def make_rule_attempt(target: float, output: float, z: float, slope: float) -> Attempt:
            return true_attempt._replace(
                target=target, output=output, z=z, band=response.band, slope=slope
            )

        def compute_rule_column_value(heading: str, *values: float) -> float:
            return rule.table_columns(make_rule_attempt(*values))[heading]

        operands = (
            self._make_rounding_tolerant_value(true_attempt.target),
            self._outputs[name],
            z,
            slope,
        )
        attempt = make_rule_attempt(*(operand.value for operand in operands))
        error = apply_with_error_propagation(
            lambda *values: rule.error(make_rule_attempt(*values)), *operands
        )
        working = rule.working(attempt, format_number, self._notation.z)
        columns = self._find_neuron_columns(name, "working")
        for column, heading in zip(columns, rule.table_columns(attempt), strict=True):
            expected = apply_with_error_propagation(
                partial(compute_rule_column_value, heading), *operands
            )
            self._grade_cell_if_answered(
                column, expected, f"it is part of {working} = {format_number(error.value)}"
            )
        return error, working

    def _grade_cell_if_answered(
        self, column: Column, expected: Approximation, working: str, text: str | None = None
    ) -> Approximation:
        """Grade the cell if it was typed, and return the operand for later cells."""
        if column.heading not in self._typed:
            return expected
        text = text or self._typed[column.heading]
        cell = _grade_student_entered_cell(
            column.heading, text, self._key[column], expected, working, self._formatter
        )
        self.cells.append(cell)
        return cell.operand

    def _list_weights_and_threshold(
        self, name: str, previous_line: Mapping[str, Approximation]
    ) -> list[_Parameter]:
        snapshot = self._step.snapshot
        node = snapshot.get_node_index(name)
        synapses = [
            index for index in snapshot.get_incoming_indices(node) if not snapshot.veto[index]
        ]
        plasticity = [*snapshot.plastic[synapses].tolist(), bool(snapshot.learn_threshold[node])]
        columns = self._find_neuron_columns(name, "weight", self._notation.name)
        parameters = []
        for column, update, is_plastic in zip(
            columns, self._step.get_weight_updates(name), plasticity, strict=True
        ):
            before = previous_line.get(column.heading)
            if before is None:
                before = self._make_rounding_tolerant_value(update.change.before)
            elif not column.source:
                before = self._convert_threshold_notation(before)
            parameters.append(_Parameter(column, update, before, is_plastic))
        return parameters

    def _find_neuron_columns(self, name: str, *kinds: str) -> list[Column]:
        return [
            column for column in self._columns if column.neuron == name and column.kind in kinds
        ]

    def _make_rounding_tolerant_value(self, value: float) -> Approximation:
        return Approximation.from_value(_round_as_displayed(value, self._formatter))

    def _convert_threshold_notation(self, threshold: Approximation) -> Approximation:
        """Convert a threshold to the table's notation, or back: a bias has the opposite sign."""
        return threshold._replace(value=self._notation.to_threshold_or_bias(threshold.value))


def _grade_student_entered_cell(
    heading: str,
    text: str,
    true_value: float,
    expected: Approximation,
    working: str,
    formatter: NumberFormatter,
) -> CellGrade:
    value = parse_cell_number(text)

    def matches_reference(reference: Approximation) -> bool:
        return reference.contains(value) or value == _round_as_displayed(reference.value, formatter)

    matches_key = matches_reference(Approximation(true_value))
    return CellGrade(
        heading, text, value, expected, working, matches_reference(expected), matches_key
    )


def _require_known_column_headings(typed_headings: Iterable[str], headings: list[str]) -> None:
    for heading in typed_headings:
        if heading not in headings:
            raise make_unknown_name_error("cell", heading, headings)


def _multiply_signal_by_weight(weight: Approximation, signal: Approximation) -> Approximation:
    return apply_with_error_propagation(
        lambda weight, signal: Synapse(weight).carry(signal), weight, signal
    )


def _compute_weighted_sum(
    inputs: list[tuple[Approximation, Approximation, str]],
) -> tuple[Approximation, str]:
    """Return the sum over (weight, signal, node name) triples, and its terms as text."""
    products = [_multiply_signal_by_weight(weight, signal) for weight, signal, _ in inputs]
    total = Neuron(0).respond(product.value for product in products).z
    terms = [Term(weight.value, signal.value, name) for weight, signal, name in inputs]
    errors = (product.tolerance for product in products)
    return Approximation.from_value(total, errors), join_spans(
        build_weighted_sum_spans(terms, format_number)
    )


def _compute_neuron_output(neuron: Neuron, z: Approximation, is_suppressed: bool) -> Approximation:
    unbiased = Neuron(0, neuron.activation)
    return apply_with_error_propagation(lambda z: unbiased.respond([z], is_suppressed).output, z)


def _list_rounding_tolerances_of_terms(
    explanation: Explanation, sent_values: SentValues
) -> list[float]:
    """Return the tolerance of the threshold and of each term in a tick's explanation."""
    assert explanation.neuron is not None
    errors = [Approximation.from_value(explanation.neuron.threshold).tolerance]
    for term in explanation.terms:
        signal = sent_values.get((term.source, term.sent), Approximation.from_value(term.value))
        errors.append(
            _multiply_signal_by_weight(Approximation.from_value(term.weight), signal).tolerance
        )
    return errors


def _round_as_displayed(value: float, formatter: NumberFormatter) -> float:
    return value if formatter is format_exact_number else parse_cell_number(formatter(value))


def _recompute_explanation_with_rounding(
    explanation: Explanation, formatter: NumberFormatter
) -> Explanation:
    """Recompute a tick's explanation from its weights, signals and threshold as displayed."""
    if explanation.neuron is None or explanation.response is None:
        return explanation
    terms = tuple(
        term._replace(
            weight=_round_as_displayed(term.weight, formatter),
            value=_round_as_displayed(term.value, formatter),
        )
        for term in explanation.terms
    )
    neuron = Neuron(
        _round_as_displayed(explanation.neuron.threshold, formatter),
        explanation.neuron.activation,
        refractory=explanation.neuron.refractory,
    )
    products = (Synapse(term.weight).carry(term.value) for term in terms)
    response = neuron.respond(products, explanation.response.is_suppressed)
    return replace(
        explanation,
        terms=terms,
        neuron=neuron,
        response=response,
        output=response.output,
        on=neuron.is_on(response.output),
    )
