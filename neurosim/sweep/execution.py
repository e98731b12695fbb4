"""Execute a sweep's runs: in this process, in several processes, or on a Dask cluster."""

import math
import signal
import warnings
from collections.abc import Collection, Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache, partial
from inspect import signature
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from uuid import uuid4

from neurosim.data import Dataset, DataSpec, load_data
from neurosim.engines.choice import select_engine
from neurosim.errors import InvalidValueError, NeurosimError, StateError
from neurosim.reporting.formatting import round_for_display
from neurosim.scenario.memory import list_memory_seed_keys
from neurosim.scenario.output_separability import (
    OutputSeparability,
    compute_separability_per_output,
)
from neurosim.scenario.report import Report
from neurosim.scenario.resolution import resolve_scenario
from neurosim.scenario.resolved import ResolvedScenario
from neurosim.scenario.runner import run_scenario
from neurosim.scenario.scenario import Scenario
from neurosim.training.scoring import RegressionScore
from neurosim.validation import require_optional_library

type Row = dict[str, Any]  # the measures of one run, or its "error"
type IndexedRows = Generator[tuple[int, Row]]

_CONNECT_TIMEOUT_SECONDS = 10  # for the scheduler, and again for its first worker
_MAX_TASKS = 2000  # more would keep the scheduler busier than its workers


class Run(NamedTuple):
    """One seed at one point of the grid."""

    run_index: int
    point: dict[str, Any]  # a value for each key of the grid
    seed: int


@dataclass(frozen=True, eq=False)
class SweepJob:
    """What all the runs of a sweep share. A worker is sent this and a `Run`."""

    scenario: Scenario
    directory: Path
    fixed_keys: frozenset[str]  # set by the user, so the seeds do not override them
    engine: str
    cache_key: str = field(default_factory=lambda: uuid4().hex)  # no sweep reuses another's data

    def resolve_run_scenario(self, run: Run) -> ResolvedScenario:
        """Resolve the scenario with the settings and the seed of `run`."""
        arguments = get_vary_function_arguments(self.scenario, run.point)
        settings = {key: value for key, value in run.point.items() if key not in arguments}
        if self.scenario.vary:
            settings = dict(self.scenario.vary(run.seed, **arguments)) | settings
        scenario = self.scenario.with_settings(settings)
        seed_keys = list_relevant_seed_keys(scenario) - self.fixed_keys - settings.keys()
        spec = scenario.with_settings(dict.fromkeys(seed_keys, run.seed)).spec
        return resolve_scenario(spec, scenario.supplied_network, self.directory, self._load_data)

    def execute_run(self, run: Run) -> tuple[int, Row]:
        """Return the index of `run`, with its measures or its error."""
        try:
            resolved = self.resolve_run_scenario(run)
            report = run_scenario(resolved, self._select_engine(resolved), checks_only=True)
            return run.run_index, self._collect_run_metrics(report)
        except Exception as error:  # a scenario's own code may raise anything
            return run.run_index, _make_failed_run_result(error)

    def _load_data(self, spec: DataSpec, off: int, inputs: Sequence[str], **_: object) -> Dataset:
        spec_json = spec.model_dump_json()
        return _load_cached_data(self.cache_key, spec_json, self.directory, off, tuple(inputs))

    def _select_engine(self, resolved: ResolvedScenario) -> str:
        """Select the same engine on every worker.

        The choice of "auto" depends on what a worker ran before, and the engines differ in the
        last digits for smooth rules.
        """
        rules = [resolved.options.rule] if resolved.options and resolved.options.rule else []
        return select_engine(
            self.engine,
            resolved.network.snapshot(),
            math.inf,
            rules,
            is_simulation=not resolved.data,
        )

    def _collect_run_metrics(self, report: Report) -> Row:
        row = _collect_training_metrics(report)
        verdicts = report.verdicts
        sweep = self.scenario.spec.sweep
        is_classification = "wrong" in row
        if not verdicts and is_classification and sweep and sweep.separability:
            verdicts = compute_separability_per_output(
                report.network, report.setup, report.training, None
            )
        if verdicts:
            row |= _collect_separability_metrics(verdicts.values())
        recall_checks = [check for check in report.checks if check.id == "recall"]
        if overlaps := [check.actual for check in recall_checks if isinstance(check.actual, float)]:
            row["overlap"] = round_for_display(fmean(overlaps))
        if report.checks:
            row["passed"] = report.passed
        return row


def get_vary_function_parameters(scenario: Scenario) -> list[str]:
    """Return the parameters of the scenario's `vary` function, after the seed."""
    return list(signature(scenario.vary).parameters)[1:] if scenario.vary else []


def get_vary_function_arguments(scenario: Scenario, point: dict[str, Any]) -> dict[str, Any]:
    """Return the part of a grid point that goes to `vary` and `theory`, and is not a setting."""
    return {key: point[key] for key in get_vary_function_parameters(scenario) if key in point}


def list_relevant_seed_keys(scenario: Scenario) -> set[str]:
    """Return the keys whose seed can affect this scenario."""
    spec = scenario.spec
    keys = list_memory_seed_keys(spec)
    if spec.data is None:
        return keys
    is_built_from_data = not spec.defines_network and scenario.supplied_network is None
    if spec.train is not None or is_built_from_data:
        keys.add("train.seed")
    if spec.data.uses_seed:
        keys.add("data.seed")
    return keys


@lru_cache(2)
def _load_cached_data(
    cache_key: str, spec_json: str, directory: Path, off_level: int, inputs: tuple[str, ...]
) -> Dataset:
    spec = DataSpec.model_validate_json(spec_json)
    return load_data(spec, folder=directory, off=off_level, inputs=inputs)


def _collect_training_metrics(report: Report) -> Row:
    """Return the measures of the training and of the scores."""
    row: Row = {}
    training = report.training
    is_regression = isinstance(report.score, RegressionScore)
    has_loss = is_regression
    if training:
        row["outcome"] = training.outcome
        row["converged"] = training.converged
        row["epochs"] = training.epochs
        row["updates"] = sum(training.updates)
        has_loss = (is_regression or bool(training.loss)) and training.outcome != "diverged"
    if report.score and not is_regression:
        row["wrong"] = report.score.wrong
    for prefix, score in ("", report.score), ("test_", report.test_score):
        if score and not is_regression:
            row[f"{prefix}accuracy"] = round_for_display(score.accuracy)
        if score and has_loss:
            row[f"{prefix}loss"] = round_for_display(score.loss)
    return row


def _collect_separability_metrics(verdicts: Collection[OutputSeparability]) -> Row:
    """Return whether all outputs are separable, the smallest margin, and the total bound."""
    row: Row = {"separable": all(verdict.separability for verdict in verdicts)}
    if row["separable"]:
        margins = (verdict.separability.margin or 0 for verdict in verdicts)
        row["margin"] = round_for_display(min(margins))
    bounds = [verdict.bound for verdict in verdicts if verdict.bound is not None]
    if len(bounds) == len(verdicts):
        row["bound"] = round_for_display(sum(bounds))
    return row


def _make_failed_run_result(error: BaseException) -> Row:
    if isinstance(error, NeurosimError):
        error.file = None
        return {"error": " ".join(str(error).split())}
    return {"error": f"{type(error).__name__}: {error}"}


def execute_runs_locally(job: SweepJob, runs: list[Run], process_count: int) -> IndexedRows:
    """Yield the rows as they finish. Closing the generator stops the processes."""
    from joblib import Parallel, delayed, parallel_config

    # Ctrl-C reaches every process of a terminal, and only this one should handle it.
    ignore_interrupt = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    with parallel_config("loky", **ignore_interrupt):
        tasks = map(delayed(job.execute_run), runs)
        rows = Parallel(process_count, return_as="generator_unordered")(tasks)
    try:
        for row in rows:  # noqa: UP028  # `yield from` would close `rows` before the filter is set
            yield row
    except BrokenExecutor:
        raise StateError(
            "a worker process died, perhaps for lack of memory; try fewer jobs", id="worker_died"
        ) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the unfinished runs
            rows.close()


def execute_runs_on_cluster(job: SweepJob, runs: list[Run], scheduler: str) -> IndexedRows:
    """Yield the rows as they finish on a Dask cluster.

    This does not use joblib's Dask backend, which blocks forever if a run kills its worker.
    """
    require_optional_library("distributed", "a Dask scheduler")
    from distributed import Client, as_completed
    from distributed.comm.addressing import resolve_address

    batches = batched(runs, math.ceil(len(runs) / _MAX_TASKS), strict=False)
    with ExitStack() as stack:
        try:
            resolve_address(scheduler)  # a Client with a malformed address cannot be closed
            client = stack.enter_context(
                Client(scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
            )
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise InvalidValueError(f"cannot use the scheduler at {scheduler}: {error}") from None
        batches_by_future = {
            client.submit(partial(_execute_run_batch, job, batch), pure=False): batch
            for batch in batches
        }
        for future in as_completed(batches_by_future, loop=client.loop):
            if future.cancelled():
                raise StateError("the scheduler was lost, or it cancelled the runs")
            if exception := future.exception():
                for run in batches_by_future[future]:
                    yield run.run_index, _make_failed_run_result(exception)
            else:
                yield from future.result()


def _execute_run_batch(job: SweepJob, runs: Sequence[Run]) -> list[tuple[int, Row]]:
    return list(map(job.execute_run, runs))
