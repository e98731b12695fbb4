"""A scenario's report for programs, as JSON."""

import json
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from neurosim.arrays import Array
from neurosim.memory.report import serialize_recall, serialize_stored_patterns
from neurosim.network import Network
from neurosim.reporting.formatting import round_for_display
from neurosim.scenario.output_separability import serialize_output_separability
from neurosim.scenario.report import Check, Report
from neurosim.simulation.evaluation import TruthTable
from neurosim.simulation.trace import Trace
from neurosim.simulation.weight_report import serialize_learned_weights
from neurosim.training.reports import sum_weights_by_source
from neurosim.training.scoring import RegressionScore, Score

if TYPE_CHECKING:
    from neurosim.training.result import TrainingResult


def serialize_report(report: Report) -> str:
    """Return one JSON object on one line, without the parts that do not apply."""
    fields: dict[str, Any] = {
        "title": report.title,
        "passed": report.passed,
        "engine": report.engine,
    }
    if buses := report.setup.buses:
        fields["buses"] = {name: bus.bits for name, bus in buses.items()}
    if table := report.truth_table:
        fields["truth_table"] = {
            name: _serialize_rounded_array(table[name]) for name in table.outputs
        } | _serialize_bus_numbers(table)
    if report.in_time:
        fields["in_time"] = {name: behavior._asdict() for name, behavior in report.in_time.items()}
    if report.stored_recalls:
        fields["memory"] = serialize_stored_patterns(report.stored_recalls)
    cases = []
    for (case, trace), recall in zip_longest(report.runs, report.recalls):
        run = _serialize_trace_and_weights(trace) | (serialize_recall(recall) if recall else {})
        if case.title:
            cases.append({"title": case.title} | run)
        else:
            fields |= run
    if cases:
        fields["cases"] = cases
    if report.response:
        fields["response"] = report.response.serialize_values()
    if report.training:
        fields["training"] = _serialize_training_result(report.training, report.test_score)
    if report.score:
        fields["score"] = _serialize_score(report.score)
    if report.test_score:
        fields["test_score"] = _serialize_score(report.test_score)
    if report.verdicts:
        fields["separability"] = {
            name: serialize_output_separability(verdict)
            for name, verdict in report.verdicts.items()
        }
    if report.notes:
        fields["notes"] = report.notes
    fields["checks"] = [_serialize_check(check, report) for check in report.checks]
    return json.dumps(fields)


def _serialize_check(check: Check, report: Report) -> dict[str, Any]:
    fields = {"name": check.name, "passed": check.passed, "detail": check.detail}
    if explanation := report.explain(check):
        fields["explanation"] = str(explanation)
    return fields


def _serialize_rounded_array(values: Array) -> list[float]:
    """Return the values rounded for display, with 0, 1 and -1 as integers."""
    items: list[float] = values.tolist()
    if values.dtype.kind != "f":
        return items
    return [int(item) if item in (0, 1, -1) else round_for_display(item) for item in items]


def _serialize_trace_and_weights(trace: Trace) -> dict[str, Any]:
    fields: dict[str, Any] = {"trace": _serialize_trace(trace)}
    if weights := serialize_learned_weights(trace):
        fields["weights"] = weights
    return fields


def _serialize_trace(trace: Trace) -> dict[str, Any]:
    node_values = {name: _serialize_rounded_array(trace[name]) for name in trace}
    return node_values | _serialize_bus_numbers(trace)


def _serialize_bus_numbers(source: Trace | TruthTable) -> dict[str, Any]:
    return {
        name: list(map(bus.serialize_number, source.read_bus(name)))
        for name, bus in source.buses.items()
    }


def _serialize_training_result(result: TrainingResult, test_score: Score | None) -> dict[str, Any]:
    fields: dict[str, Any] = {"outcome": result.outcome}
    if result.goal is not None:
        fields["stopped_by"] = result.stopped_by
    fields |= {"rows": result.row_count, "epochs": result.epochs, "updates": result.updates}
    if result.loss:
        fields["loss"] = list(map(round_for_display, result.loss))
    if result.test_loss:
        fields["test_loss"] = list(map(round_for_display, result.test_loss))
    if not isinstance(result.score, RegressionScore):
        fields["wrong"] = result.wrong
        fields["accuracy"] = round_for_display(result.accuracy)
        if test_score:
            fields["test_accuracy"] = round_for_display(test_score.accuracy)
    network = result.network
    fields["neurons"] = {
        name: _serialize_weights_and_threshold(network, name) for name in network.neurons
    }
    return fields


def _serialize_weights_and_threshold(network: Network, name: str) -> dict[str, Any]:
    weights = sum_weights_by_source(network.snapshot(), name)
    return {
        "threshold": round_for_display(network[name].threshold),
        "weights": {source: round_for_display(weight) for source, weight in weights.items()},
    }


def _serialize_score(score: Score) -> dict[str, Any]:
    fields: dict[str, Any] = {"rows": score.row_count}
    if isinstance(score, RegressionScore):
        fields["loss"] = round_for_display(score.loss)
    else:
        fields["wrong"] = score.wrong
        fields["accuracy"] = round_for_display(score.accuracy)
    fields["baseline"] = round_for_display(score.baseline)
    if score.classes:
        fields["classes"] = score.classes
        fields["confusion"] = score.confusion.tolist()
    return fields
