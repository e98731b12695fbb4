"""A sweep's plan, and the rows of its finished runs."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from neurosim.engines.choice import check_engine_name
from neurosim.errors import InvalidValueError, NeurosimError, add_error_key, add_error_path
from neurosim.files import (
    FilePath,
    list_scenario_and_data_files,
    load,
    rebuild_scenario_with_network_edits,
)
from neurosim.progress import ProgressCallback
from neurosim.reporting.messages import Message
from neurosim.reporting.plain_text import render_text
from neurosim.scenario.scenario import Scenario
from neurosim.scenario.schema import SweepSpec
from neurosim.strict_model import to_plain_data
from neurosim.sweep.execution import (
    Row,
    Run,
    SweepJob,
    execute_runs_locally,
    execute_runs_on_cluster,
    get_vary_function_arguments,
    get_vary_function_parameters,
    list_relevant_seed_keys,
)
from neurosim.sweep.summary import (
    PointSummary,
    build_sweep_report,
    format_sweep_runs_csv,
    summarize_grid_point,
)
from neurosim.validation import check_integer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_RUNS = 1_000_000
_MAX_JOBS = 1024
_DEFAULT_SEED_COUNT = 10


class Sweep:
    """Run a scenario with seeds 0, 1, ... at each point of a grid of settings.

    A seed goes to the training, to synthetic data and to the choice of held-out rows, unless
    `settings` or `grid` fix `train.seed` or `data.seed`. It also goes to random patterns, the noise
    of a cue and a random update order. Call `run()`, then print the sweep,
    or use `rows`, `summary()`, `to_csv()` and `plot()`.

    Parameters
    ----------
    scenario : Scenario, path or bundled name
        Its `[sweep]` table gives the defaults of `seeds` and `grid`.
    seeds : int, optional
        The number of runs at each point. The default is 10, or 1 if nothing is random.
    grid : dict, optional
        The values to try for each key, such as `{"train.learning_rate": [0.1, 1]}`.
    settings : dict, optional
        Keys that have one value in all runs, such as `{"train.epochs": 50}`.
    engine : {"auto", "events", "compiled"}

    Examples
    --------
    >>> import neurosim as ns
    >>> sweep = ns.Sweep("learn-and", 1, {"train.epochs": [2, 9]}, engine="events").run()
    >>> [(row["train.epochs"], row["converged"]) for row in sweep.rows]
    [(2, False), (9, True)]
    """

    def __init__(
        self,
        scenario: Scenario | FilePath,
        seeds: int | None = None,
        grid: Mapping[str, Iterable[Any]] | None = None,
        settings: Mapping[str, Any] | None = None,
        engine: str = "auto",
    ) -> None:
        settings = settings or {}
        if isinstance(scenario, Scenario):
            scenario = rebuild_scenario_with_network_edits(scenario).with_settings(settings)
        else:
            scenario = load(scenario, settings)
        self.scenario = scenario
        defaults = scenario.spec.sweep or SweepSpec()

        if seeds is None:
            is_random = scenario.spec.data or scenario.vary or list_relevant_seed_keys(scenario)
            seeds = defaults.seeds or (_DEFAULT_SEED_COUNT if is_random else 1)
        with add_error_key("seeds"):
            self.seeds = check_integer(seeds, 1, _MAX_RUNS)
        with add_error_path(scenario.path), add_error_key("sweep", "grid"):
            self.grid = {
                key: values
                for key, values in _flatten_parameter_grid(defaults.grid)
                if key not in settings
            }
        with add_error_key("grid"):
            self.grid.update(_flatten_parameter_grid(grid or {}))
        self.size = self.seeds * math.prod(map(len, self.grid.values()))
        if self.size > _MAX_RUNS:
            raise InvalidValueError(
                f"seeds and grid make {self.size:,} runs, and the limit is {_MAX_RUNS:,}"
            )

        self._points = [
            dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())
        ]
        unresolved = scenario.with_settings({})  # it has loaded no data, so it is cheap to send
        directory = scenario.directory.resolve()
        self._job = SweepJob(unresolved, directory, frozenset(settings), check_engine_name(engine))
        self._rows_by_index: dict[int, Row] = {}
        self._require_valid_grid_point()

    def run(
        self,
        jobs: int = 1,
        scheduler: str | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> Self:
        """Execute the runs that have not finished. After Ctrl-C, `rows` has those that had.

        Parameters
        ----------
        jobs : int
            The number of processes, or -1 for one on each core.
        scheduler : str, optional
            The address of a Dask cluster to use instead.
        on_progress : callable, optional
            Called with the number of finished runs, the total, and "runs".

        Returns
        -------
        Sweep
            This sweep.

        Examples
        --------
        >>> import neurosim as ns
        >>> ns.Sweep("xor").run().rows
        [{'seed': 0, 'passed': True}]
        """
        with add_error_key("jobs"):
            jobs = check_integer(jobs, -1, _MAX_JOBS)
            if jobs == 0:
                raise InvalidValueError("must be 1 or more, or -1 for one on each core, got 0")
        pending = [index for index in range(self.size) if index not in self._rows_by_index]
        if not pending:
            return self
        runs = list(map(self._get_run_by_index, pending))
        if scheduler is None:
            rows = execute_runs_locally(self._job, runs, jobs)
        else:
            rows = execute_runs_on_cluster(self._job, runs, scheduler)
        with closing(rows):
            for index, row in rows:
                self._rows_by_index[index] = row
                if on_progress:
                    on_progress(len(self._rows_by_index), self.size, "runs")
        return self

    @property
    def rows(self) -> list[Row]:
        """A dict for each finished run, in the order of the grid and then of the seeds."""
        runs = map(self._get_run_by_index, sorted(self._rows_by_index))
        return [run.point | {"seed": run.seed} | self._rows_by_index[run.run_index] for run in runs]

    def summary(self) -> list[PointSummary]:
        """Return the statistics of each point of the grid that has a finished run.

        Returns
        -------
        list of PointSummary

        Examples
        --------
        >>> import neurosim as ns
        >>> sweep = ns.Sweep("learn-and", 2, engine="events").run()
        >>> sweep.summary()[0].spreads["updates"].median
        11.0
        """
        rows_by_point: dict[int, list[Row]] = {}
        for index, row in sorted(self._rows_by_index.items()):
            rows_by_point.setdefault(index // self.seeds, []).append(row)
        summaries = []
        for point_index, rows in rows_by_point.items():
            point = self._points[point_index]
            summaries.append(
                summarize_grid_point(point, rows, self._compute_theoretical_prediction(point))
            )
        return summaries

    @property
    def files_read(self) -> list[Path]:
        """The scenario's source files, and the data files that the grid names."""
        paths = list_scenario_and_data_files(self.scenario)
        for key, values in self.grid.items():
            if key.endswith(".file"):
                paths += [self.scenario.directory / str(value) for value in values]
        return paths

    def to_csv(self) -> str:
        """Return `rows` as the text of a CSV file."""
        return format_sweep_runs_csv(list(self.grid), self.rows)

    def plot(self) -> Figure:
        """Draw the summary: a histogram for one point of the grid, and curves for several.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import neurosim as ns
        >>> figure = ns.Sweep("learn-and", 2, engine="events").run().plot()
        >>> figure.axes[0].get_xlabel()
        'updates'
        """
        from neurosim.sweep.figure import plot_sweep

        return plot_sweep(self.scenario.title, self.summary())

    def __repr__(self) -> str:
        blocks = build_sweep_report(self.scenario.title, self.summary(), self.seeds, self.size)
        return render_text(blocks)

    def _get_run_by_index(self, index: int) -> Run:
        point_index, seed = divmod(index, self.seeds)
        return Run(index, self._points[point_index], seed)

    def _compute_theoretical_prediction(self, point: dict[str, Any]) -> Mapping[str, float]:
        if self.scenario.theory is None:
            return {}
        try:
            return self.scenario.theory(**get_vary_function_arguments(self.scenario, point))
        except Exception:  # the runs at that point are still reported
            return {}

    def _require_valid_grid_point(self) -> None:
        """Raise an error now if no point resolves. One invalid value fails only its own runs."""
        errors = []
        for index in range(0, self.size, self.seeds):
            try:
                self._job.resolve_run_scenario(self._get_run_by_index(index))
                return
            except NeurosimError as error:
                errors.append(error)
            except Exception:  # from the scenario's own code, and recorded with the run
                return
        if parameters := get_vary_function_parameters(self.scenario):
            hint = f"; this scenario makes its own runs from {', '.join(parameters)}"
            errors[0].message = Message(errors[0].message, hint)
        raise errors[0]


def _flatten_parameter_grid(grid: object, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield each dotted key with its distinct values. TOML nests `train.order` in two tables."""
    if not isinstance(grid, Mapping):
        raise InvalidValueError(
            'must map keys to their values, such as {"train.epochs": [10, 100]}, '
            f"got {type(grid).__name__}"
        )
    for name, entry in grid.items():
        key = f"{prefix}{name}"
        if isinstance(entry, Mapping):
            yield from _flatten_parameter_grid(entry, f"{key}.")
            continue
        values = to_plain_data(entry)
        if not (isinstance(values, list) and values):
            with add_error_key(key):
                raise InvalidValueError(f"must be a list of the values to try, got {entry!r:.60}")
        yield key, list({repr(value): value for value in values}.values())
