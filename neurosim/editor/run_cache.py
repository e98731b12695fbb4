"""The recent runs of a session. An edit repeats only the epochs of training that it changes."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from neurosim.editor.live_training import DisplayedView, LiveTraining
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.progress import ProgressCallback
from neurosim.scenario.report import Report
from neurosim.scenario.resolved import ResolvedScenario
from neurosim.scenario.runner import run_scenario
from neurosim.training.training import Training

type Table = dict[str, Any]

_MAX_CACHED_RUNS = 4
# No epoch depends on these keys, or `Training.resume_from` compares them itself.
_KEYS_WITHOUT_EFFECT_ON_TRAINING = (
    "format",
    "title",
    "task",
    "layout",
    "stimulus",
    "ticks",
    "case",
)
_OPTIONS_OF_LATER_EPOCHS = ("epochs", "learning_rate_from_epoch")


@dataclass
class CachedRun:
    """A resolved scenario, and what has been computed for it so far."""

    setup: ResolvedScenario
    training_key: object  # the same for all runs whose trainings begin alike
    training: Training | None = None  # that of the report; unfinished if the user stopped it
    report: Report | None = None
    live_training: LiveTraining | None = None


class RunCache:
    """The runs of the last few texts."""

    def __init__(self) -> None:
        self._runs: dict[object, CachedRun] = {}  # the least recently used comes first

    def get_or_create_run(
        self, table: Table, files: Mapping[str, bytes], resolve: Callable[[], ResolvedScenario]
    ) -> CachedRun:
        """Return the run of a valid scenario `table`. `resolve` is called only for a new one."""
        # Neither the title nor a node's position affects the result.
        key = _make_cache_key(table | {"layout": list(table.get("layout", ())), "title": ""}, files)
        run = self._runs.pop(key, None)
        if run is None:
            run = CachedRun(resolve(), _make_cache_key(_select_training_keys(table), files))
        self._runs[key] = run
        for stale_key in list(self._runs)[:-_MAX_CACHED_RUNS]:
            del self._runs[stale_key]
        return run

    def get_or_compute_report(self, run: CachedRun, on_progress: ProgressCallback | None) -> Report:
        """Return the report. If `on_progress` raises, the finished epochs are kept for later."""
        if run.report is None:
            if run.setup.options:
                run.training = self._create_resumed_training(run)
            run.report = run_scenario(
                run.setup, on_progress=on_progress, started_training=run.training
            )
        return run.report

    @contextmanager
    def acquire_live_training(
        self, run: CachedRun, epoch: int, view: DisplayedView
    ) -> Iterator[LiveTraining]:
        """Yield a live training of the run that has finished at most `epoch` epochs.

        Meanwhile it is out of the cache, since a server takes other requests during a long one.
        """
        if not run.setup.options:
            raise InvalidValueError("this scenario trains nothing")
        live_training = run.live_training
        if not live_training or live_training.epoch_count != epoch or live_training.view != view:
            live_training = LiveTraining(self._create_resumed_training(run, epoch), view)
        run.live_training = None
        try:
            yield live_training
        finally:
            run.live_training = live_training

    def _create_resumed_training(self, run: CachedRun, max_epoch: int | None = None) -> Training:
        """Return a new training that starts from the latest epoch that the cache can supply."""
        related_trainings = []
        for other_run in self._runs.values():
            if other_run.training_key == run.training_key:
                if other_run.training:
                    related_trainings.append(other_run.training)
                if other_run.live_training:
                    related_trainings.append(other_run.live_training.training)
        with add_error_key("train"):
            training = run.setup.create_training()
        training.resume_from(related_trainings, max_epoch)
        return training


def _make_cache_key(table: Table, files: Mapping[str, bytes]) -> object:
    return json.dumps(table, default=str), *files.items()


def _select_training_keys(table: Table) -> Table:
    """Return the part of a scenario that determines the network, the rows and the first epoch."""
    options = table.get("train", {})
    table = table | {
        "train": {key: options[key] for key in options if key not in _OPTIONS_OF_LATER_EPOCHS},
        "expect": table.get("expect", {}).get("false"),
    }
    return {key: table[key] for key in sorted(table) if key not in _KEYS_WITHOUT_EFFECT_ON_TRAINING}
