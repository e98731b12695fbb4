"""From a `ResolvedScenario` to a `Report`: train, score, tabulate, simulate and check."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from neurosim.engines.choice import check_engine_name, select_engine
from neurosim.errors import add_error_key
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.reporting.messages import Message, Setting
from neurosim.scenario.buses import select_buses_within
from neurosim.scenario.checks import evaluate_expectations
from neurosim.scenario.held_row import HeldRowResponse
from neurosim.scenario.output_separability import (
    compute_separability_per_output,
    diagnose_nonconvergence,
)
from neurosim.scenario.report import Report
from neurosim.scenario.resolved import (
    CaseRun,
    ResolvedScenario,
    count_expected_trace_ticks,
    count_free_run_ticks,
    count_ticks_to_simulate,
    list_simulation_cases,
    make_constant_input_case,
    run_case_as_recall,
)
from neurosim.training.losses import SQUARED_ERROR
from neurosim.training.scoring import score_network

if TYPE_CHECKING:
    from neurosim.training.result import TrainingResult
    from neurosim.training.training import Training

MAX_TABULATED_INPUTS = 10
# Below this accuracy, features whose magnitudes differ by more than this ratio get a note.
_POOR_ACCURACY = 0.9
_MAX_SCALE_RATIO = 30


def run_scenario(
    setup: ResolvedScenario,
    engine: str = "auto",
    on_progress: ProgressCallback | None = None,
    *,
    checks_only: bool = False,
    started_training: Training | None = None,
    row: Mapping[str, float] | None = None,
) -> Report:
    """Run a copy of the network, and check every expectation.

    `checks_only` omits what no check needs: the truth table, the ticks after the expected traces,
    and separability that was not asked for. `row` is held on the inputs after any training.
    `started_training` is one from `setup.create_training`, which is continued to its outcome.
    """
    engine = check_engine_name(engine)
    held_case = None if row is None else make_constant_input_case(setup, row)
    data = setup.data
    training = None
    score = None
    loss_function = SQUARED_ERROR
    if setup.options:
        with add_error_key("train"):
            training = (started_training or setup.create_training(engine)).run(on_progress)
        network = training.network
        score = training.score
        loss_function = training.loss_function
    else:
        network = setup.network.copy()
        if data:
            with add_error_key("data"):
                score = score_network(network.copy_if_stateful(), data.X, data.y, engine)
    test_score = None
    if data and data.test:
        with add_error_key("data", "test"):
            test_score = score_network(
                network.copy_if_stateful(), data.test.X, data.test.y, engine, loss_function
            )

    truth_table = None
    if not checks_only and _should_build_truth_table(network, setup):
        buses = select_buses_within(setup.buses, network.inputs + network.outputs)
        truth_table = network.copy_if_stateful().truth_table(engine, setup.off_level)
        truth_table = replace(truth_table, buses=buses)
    cases = setup.cases if checks_only else list_simulation_cases(setup)
    response = None
    if held_case and network.snapshot().unsteady_output_reason:
        # It may never settle, so it gets a timing diagram.
        cases = [*cases, replace(held_case, ticks=count_free_run_ticks(network))]
    elif held_case:
        response = HeldRowResponse.from_case(network, held_case, setup.buses, engine, on_progress)
    count_ticks = count_expected_trace_ticks if checks_only else count_ticks_to_simulate
    runs = []
    recalls = []
    for case in cases:
        if setup.runs_until_settled:
            recalls.append(run_case_as_recall(case, setup, network, engine, on_progress))
            trace = recalls[-1].trace
        else:
            simulation = case.create_simulation(network, engine)
            trace = simulation.run(count_ticks(case, setup), on_progress)
        trace.buses = setup.buses
        runs.append(CaseRun(case, trace))

    notes = list(setup.network.notes)
    if data:
        notes += data.notes
    if training:
        notes += [*training.notes, *_iter_feature_scale_warnings(setup, training)]

    verdicts = {}
    if setup.expect.separable is not None:
        with add_error_key("expect", "separable"):
            verdicts = compute_separability_per_output(network, setup, training, on_progress)
    elif training and not checks_only:
        verdicts, verdict_notes = diagnose_nonconvergence(setup, training, on_progress)
        notes += verdict_notes

    engines = {run.trace.engine for run in runs}
    engines.add(
        select_engine(
            engine, network.snapshot(), len(truth_table or ()), is_simulation=not truth_table
        )
    )
    simulation_engine = "compiled" if "compiled" in engines else "events"
    report = Report(
        title=setup.title,
        setup=setup,
        network=network,
        engine=training.engine if training else simulation_engine,
        training=training,
        score=score,
        test_score=test_score,
        truth_table=truth_table,
        runs=runs,
        checks=[],
        notes=notes,
        verdicts=verdicts,
        response=response,
        recalls=recalls,
        requested_engine=engine,
    )
    return replace(report, checks=evaluate_expectations(report, engine, on_progress))


def _should_build_truth_table(network: Network, setup: ResolvedScenario) -> bool:
    return (
        len(network.inputs) <= MAX_TABULATED_INPUTS
        and not network.image_shape
        and not network.snapshot().unsteady_output_reason
        and setup.has_boolean_inputs
    )


def _iter_feature_scale_warnings(
    setup: ResolvedScenario, training: TrainingResult
) -> Iterator[str]:
    """Yield a note if a poor fit may be due to unscaled features of very different magnitudes."""
    data = setup.data
    assert data is not None
    if not setup.is_built_from_data or training.scaling or data.is_exercise or data.image_shape:
        return
    is_good_fit = (
        training.converged
        if data.has_continuous_targets
        else training.score.accuracy >= _POOR_ACCURACY
    )
    if is_good_fit:
        return
    varying_columns = np.flatnonzero(np.ptp(data.X, axis=0))
    if not len(varying_columns):
        return
    magnitudes = np.abs(data.X).mean(axis=0)
    smallest, largest = varying_columns[np.argsort(magnitudes[varying_columns])[[0, -1]]]
    if magnitudes[largest] > _MAX_SCALE_RATIO * magnitudes[smallest]:
        yield Message(
            t"the features differ widely in scale ({data.features[largest]!r} is around "
            t"{magnitudes[largest]:.3g}, {data.features[smallest]!r} around "
            t"{magnitudes[smallest]:.3g}), which slows learning; "
            t"try {Setting('standardize', True, table='train')}"
        )
