"""`Scenario`, the entry point: table -> `ScenarioSpec` -> `ResolvedScenario` -> `Report`."""

import runpy
import traceback
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from neurosim.errors import InvalidValueError, NeurosimError, add_error_path
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.reporting.messages import Message
from neurosim.scenario.component_files import COMPONENT_KEYS, add_error_line
from neurosim.scenario.report import Report
from neurosim.scenario.resolution import resolve_scenario
from neurosim.scenario.resolved import ResolvedScenario
from neurosim.scenario.runner import run_scenario
from neurosim.scenario.spec_validation import validate_scenario_table
from neurosim.strict_model import to_plain_data


class Scenario:
    """A network with its stimuli, its training and its expectations.

    Parameters
    ----------
    network : Network, optional
        Replaces the keys `inputs` and `neurons`. It is never modified.
    cases : list of dict, optional
        The `[[case]]` tables.
    vary : callable, optional
        For sweeps: `vary(seed, ...)` returns the settings of one run. Its other parameters
        come from the sweep's grid.
    theory : callable, optional
        For sweeps: `theory(...)` takes the same grid parameters, and returns the predicted results.
    **keys
        The keys of a scenario file, with dicts for its tables.

    Examples
    --------
    >>> import neurosim as ns
    >>> scenario = ns.Scenario(
    ...     inputs=["a", "b"],
    ...     neurons={"y": {"threshold": 2, "from": ["a", "b"]}},
    ...     expect={"logic": {"y": "a and b"}},
    ... )
    >>> scenario.run().passed
    True
    """

    vary: Callable[..., Mapping[str, Any]] | None = None
    theory: Callable[..., Mapping[str, float]] | None = None

    def __init__(
        self,
        network: Network | None = None,
        *,
        cases: Sequence[Mapping[str, Any]] = (),
        vary: Callable[..., Mapping[str, Any]] | None = None,
        theory: Callable[..., Mapping[str, float]] | None = None,
        **keys: Any,
    ) -> None:
        if not isinstance(network, Network | None):
            raise InvalidValueError(f"network must be a Network, got {type(network).__name__}")
        for name, function in ("vary", vary), ("theory", theory):
            if function is not None and not callable(function):
                raise InvalidValueError(f"{name} must be a function, got {type(function).__name__}")
        self.vary = vary
        self.theory = theory
        if cases:
            keys["case"] = cases
        self._initialize(to_plain_data(keys), network, None)

    @classmethod
    def from_table(
        cls,
        table: dict[str, Any],
        network: Network | None = None,
        path: Path | None = None,
        text: str = "",
    ) -> Scenario:
        """Return the scenario whose parsed contents are `table`, from the file at `path`.

        With the file's `text`, an error in a component or an instance names its line.
        """
        scenario = cls.__new__(cls)
        scenario._initialize(table, network, path, text)
        return scenario

    def _initialize(
        self, table: dict[str, Any], network: Network | None, path: Path | None, text: str = ""
    ) -> None:
        self.table = table
        self.supplied_network = network
        self.path = path
        self.notes: list[str] = []  # what was assumed in reading the file
        self._resolved_edit_count: int | None = None
        self._text = text
        with add_error_path(path), add_error_line(text, COMPONENT_KEYS):
            self.spec = validate_scenario_table(table)

    def with_settings(self, settings: Mapping[str, Any], path: Path | None = None) -> Scenario:
        """Return a copy with some keys changed, such as `{"train.seed": 3}`."""
        table = apply_dotted_key_overrides(self.table, settings)
        copy = self.from_table(table, self.supplied_network, path or self.path, self._text)
        copy.vary = self.vary
        copy.theory = self.theory
        copy.notes = self.notes
        return copy

    @property
    def directory(self) -> Path:
        """The directory at which its relative paths start."""
        return self.path.parent if self.path else Path()

    @property
    def title(self) -> str:
        """The key `title`, or else the file's name."""
        return self.spec.title or (self.path.stem if self.path else "Scenario")

    @cached_property
    def setup(self) -> ResolvedScenario:
        """The network, the `data` and the parsed expectations, before anything is run."""
        with add_error_path(self.path), add_error_line(self._text, COMPONENT_KEYS):
            resolved = resolve_scenario(self.spec, self.supplied_network, self.directory)
        resolved.network.notes += self.notes
        self._resolved_edit_count = resolved.network.revision.edit_count
        return replace(resolved, title=self.title)

    @property
    def is_network_edited(self) -> bool:
        """Whether `network` was modified after it was built, so that `table` is out of date."""
        if self._resolved_edit_count is None:
            return False
        return self.network.revision.edit_count != self._resolved_edit_count

    @property
    def network(self) -> Network:
        """The network as written, or as built from the data. Running never changes it."""
        return self.setup.network

    def run(
        self,
        engine: str = "auto",
        on_progress: ProgressCallback | None = None,
        *,
        row: Mapping[str, float] | None = None,
    ) -> Report:
        """Train a copy of the network, tabulate it, simulate it, and check every expectation.

        Parameters
        ----------
        engine : {"auto", "events", "compiled"}
        on_progress : callable, optional
            Called with the work done, the total, and their unit.
        row : mapping, optional
            Inputs by name, to hold after any training. The report then shows the response to them.

        Returns
        -------
        Report

        Examples
        --------
        >>> import neurosim as ns
        >>> report = ns.load("learn-and").run("events")
        >>> report.passed, report.training.epochs
        (True, 6)
        """
        with add_error_path(self.path):
            return run_scenario(self.setup, engine, on_progress, row=row)

    def __repr__(self) -> str:
        return f"Scenario({self.title!r})"


def apply_dotted_key_overrides(
    table: dict[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Return a copy of `table` with these dotted keys set. List items are numbered from 1."""
    if not (isinstance(settings, Mapping) and all(isinstance(key, str) for key in settings)):
        raise InvalidValueError(
            f'settings must map keys to values, such as {{"train.seed": 3}}, got {settings!r:.60}'
        )
    table = deepcopy(table) if settings else table
    for key, value in settings.items():
        *parent_key, name = key.split(".")
        parent: Any = table
        for part in parent_key:
            if isinstance(parent, list) and part in map(str, range(1, len(parent) + 1)):
                parent = parent[int(part) - 1]
            elif isinstance(parent, dict):
                parent = parent.setdefault(part, {})
        if not isinstance(parent, dict):
            raise InvalidValueError(f"cannot set {key}: {'.'.join(parent_key)} is not a table")
        parent[name] = to_plain_data(value)
    return table


def load_scenario_from_script(path: Path) -> Scenario:
    """Execute a Python file, and return its global variable `scenario`."""
    try:
        scenario = runpy.run_path(str(path), run_name="__scenario__").get("scenario")
    except SyntaxError as error:
        raise InvalidValueError(error.msg, id="script_error", line=error.lineno) from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else None
        if isinstance(error, NeurosimError):
            message = error.full_message
        else:
            message = Message(f"{type(error).__name__}: {error}")
        raise InvalidValueError(message, id="script_error", line=line) from error
    if not isinstance(scenario, Scenario):
        raise InvalidValueError(
            "the file must leave a Scenario in the variable `scenario`, "
            "as in scenario = ns.Scenario(net)"
        )
    return scenario
