"""The record of a whole scenario: its stages and its checks."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from neurosim.editor.advice import (
    format_message_for_page,
    serialize_message_with_fixes,
    truncate_long_text,
)
from neurosim.editor.protocol.records import (
    AxisBounds,
    CheckRecord,
    ScenarioKey,
    ScenarioRecord,
    ScenarioTable,
    Stage,
)
from neurosim.editor.records.drawing import Drawing
from neurosim.editor.records.propagation_record import PropagationRecorder
from neurosim.editor.records.scope_drawing import create_drawing_with_scope
from neurosim.editor.records.serialization import SizeBudget
from neurosim.editor.records.training_record import TrainingRecorder
from neurosim.network import Network
from neurosim.reporting.formatting import escape_control_characters
from neurosim.scenario.report import Check, Report
from neurosim.scenario.resolved import Case, make_constant_input_case
from neurosim.scenario.schema import ScenarioSpec
from neurosim.training.result import TrainingResult

_MAX_CHECKS = 200


class ScenarioRun(NamedTuple):
    """A report with its spec, and the cases of the assignment that the scenario answers, if any."""

    report: Report
    spec: ScenarioSpec
    assignment_cases: Sequence[Case] = ()
    instance_path: Sequence[str] | None = None  # the open one; None draws all neurons, no boxes
    recorded_case: Case | None = None  # a user's own simulation, which is shown first


def serialize_scenario_run(
    run: ScenarioRun,
    budget: SizeBudget,
    row: Mapping[str, float] | None = None,
    position: int | None = None,
    bounds: AxisBounds | None = None,
    displayed_run: str | None = None,
) -> ScenarioRecord:
    """Return a record with a stage for the training, if any, and one for the network in time.

    `row` is held on the inputs. `position` and `bounds` are passed to `TrainingRecorder`, and
    `displayed_run` to `PropagationRecorder`.
    """
    report = run.report
    setup = report.setup
    drawing = create_network_drawing(run, budget)
    has_goals = bool(setup.cases or setup.claims or setup.expressions or setup.accepts)
    has_propagation = not report.training or row is not None or has_goals
    stages: list[Stage] = []
    witnesses = {}
    if report.training:
        reserved = budget.remaining // 2 if has_propagation else 0
        budget.remaining -= reserved
        training_recorder = TrainingRecorder(report.training, report, drawing, budget, bounds)
        stages.append(training_recorder.serialize_stage(position))
        budget.remaining += reserved
    if has_propagation:
        recorder = create_propagation_recorder(run, drawing, budget, row)
        stages.append(recorder.serialize_stage(displayed_run))
        witnesses = recorder.witnesses
    written_keys = run.spec.model_dump(include={"expect", "case"}, exclude_unset=True)
    checks: list[CheckRecord] = [
        {
            "name": truncate_long_text(check.name),
            "passed": bool(check.passed),
            "detail": format_message_for_page(check.detail),
            "path": _find_check_key_path(check, written_keys),
            "witness": witnesses.get(check.name),
        }
        for check in report.checks[:_MAX_CHECKS]
    ]
    return _combine_stages_and_checks(report.title, stages, checks, report.notes, budget)


def serialize_training_result(result: TrainingResult, budget: SizeBudget) -> ScenarioRecord:
    """Return the record of a training that has no scenario."""
    drawing = Drawing(Network.from_snapshot(result.replay.start), budget, result.network.layout)
    stage = TrainingRecorder(result, None, drawing, budget).serialize_stage(None)
    return _combine_stages_and_checks("Training", [stage], [], result.notes, budget)


def create_network_drawing(run: ScenarioRun, budget: SizeBudget) -> Drawing:
    """Return the drawing of the network before any training."""
    network = run.report.setup.network
    layout = {**network.layout, **run.spec.layout}
    if run.instance_path is None:
        return Drawing(network, budget, layout, network.image_shape)
    return create_drawing_with_scope(network, budget, layout, run.instance_path)


def create_propagation_recorder(
    run: ScenarioRun, drawing: Drawing, budget: SizeBudget, row: Mapping[str, float] | None
) -> PropagationRecorder:
    """Return a recorder of the network after any training."""
    report = run.report
    setup = report.setup.with_trained_network(report.network) if report.training else report.setup
    held_case = run.recorded_case if row is None else make_constant_input_case(setup, row)
    return PropagationRecorder(
        setup, drawing, budget, held_case, report.checks, run.assignment_cases
    )


def _combine_stages_and_checks(
    title: str, stages: list[Stage], checks: list[CheckRecord], notes: list[str], budget: SizeBudget
) -> ScenarioRecord:
    for stage in stages:
        stage["conventions"] = [
            truncate_long_text(escape_control_characters(phrase)) for phrase in stage["conventions"]
        ]
    return {
        "title": truncate_long_text(escape_control_characters(title)),
        "stages": stages,
        "checks": checks,
        "notes": list(map(serialize_message_with_fixes, notes)),
        "omissions": budget.omissions,
    }


def _find_check_key_path(check: Check, written_keys: ScenarioTable) -> ScenarioKey | None:
    """Return the key by which the page edits a check, or None if the text does not have it."""
    path: ScenarioKey = list(check.key)
    if check.key[:1] == ("case",):
        path[1] = int(check.key[1]) - 1
    value: Any = written_keys
    try:
        for part in path:
            value = value[part]
    except LookupError, TypeError:
        return None
    return path or None
