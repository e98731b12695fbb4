"""A scenario's text while it is edited. Its valid parts are run, and its errors are located."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from neurosim import limits
from neurosim.data import load_data
from neurosim.editor.advice import serialize_message_with_fixes
from neurosim.editor.protocol.replies import ProblemRecord
from neurosim.editor.records.scenario_record import ScenarioRun
from neurosim.editor.run_cache import CachedRun, RunCache
from neurosim.editor.toml_document import parse_toml_cached
from neurosim.errors import InvalidValueError, MissingFileError, NeurosimError
from neurosim.io.toml_entries import find_toml_key_line_number
from neurosim.logic.assumption import AssumptionViolationError
from neurosim.progress import ProgressCallback
from neurosim.scenario.component_files import ComponentFileReader
from neurosim.scenario.network_builder import build_network_from_spec
from neurosim.scenario.resolution import resolve_scenario
from neurosim.scenario.resolved import ResolvedScenario
from neurosim.scenario.schema import ScenarioSpec
from neurosim.scenario.spec_validation import validate_scenario_table
from neurosim.strict_model import Key

type Table = dict[str, Any]

# The network can be drawn despite an error under one of these keys.
_OPTIONAL_KEYS = (
    "expect",
    "stimulus",
    "initial",
    "ticks",
    "case",
    "layout",
    "labels",
    "outputs",
    "sweep",
)
_MAX_ATTEMPTS = 32


class ScenarioDraft:
    """A text that may have errors, which are listed in `problems` when it is resolved or run.

    `files` has the content of each data file and component file, by its name in the text.
    No other file is read, apart from the bundled scenarios.
    Drafts share `run_cache`, so that moving a node or stepping does not repeat the training.
    """

    def __init__(
        self,
        text: str,
        name: str = "",
        files: Mapping[str, bytes] | None = None,
        run_cache: RunCache | None = None,
    ) -> None:
        self.text = text
        self.name = name
        self.files = files or {}
        self.problems: list[ProblemRecord] = []
        self._run_cache = run_cache or RunCache()

    def with_text(self, text: str) -> ScenarioDraft:
        """Return a draft of another text, with the same files and cache."""
        return ScenarioDraft(text, self.name, self.files, self._run_cache)

    @cached_property
    def parsed_toml(self) -> Table:
        """The parsed text, which must not be modified. Raises an error if it is not TOML."""
        if len(self.text) > limits.MAX_SCENARIO_BYTES:
            raise InvalidValueError(f"the text is longer than {limits.MAX_SCENARIO_BYTES >> 20} MB")
        return parse_toml_cached(self.text)

    @property
    def is_assignment(self) -> bool:
        """Whether the text is the valid spec of an assignment."""
        try:
            return self._validate_scenario_table(self.parsed_toml).is_assignment
        except NeurosimError:
            return False

    @cached_property
    def _cached_run(self) -> CachedRun | None:
        return self._retry_without_errors(
            lambda table: self._resolve_scenario_cached(table, self._validate_scenario_table(table))
        )

    @property
    def setup(self) -> ResolvedScenario | None:
        """The valid parts of the text, resolved; None if they include no network."""
        return self._cached_run.setup if self._cached_run else None

    def run_valid_parts(self, on_progress: ProgressCallback | None = None) -> ScenarioRun | None:
        """Run the valid parts of the text. Return None if they include no network."""

        def run_scenario_table(table: Table) -> ScenarioRun:
            spec = self._validate_scenario_table(table)
            cached = self._resolve_scenario_cached(table, spec)
            report = self._run_cache.get_or_compute_report(cached, on_progress)
            return ScenarioRun(replace(report, title=spec.title or self.name), spec)

        return self._retry_without_errors(run_scenario_table)

    def require_parsed_toml(self) -> Table:
        """Return `parsed_toml`, or raise an error that asks the user to fix the text."""
        return self._raise_first_problem_if_none(self._retry_without_errors(lambda table: table))

    def require_resolved_scenario(self) -> ResolvedScenario:
        """Return `setup`, or raise an error that asks the user to fix the text."""
        return self._raise_first_problem_if_none(self.setup)

    def require_cached_run(self) -> CachedRun:
        """Return the cache's entry for `setup`, or raise an error that asks to fix the text."""
        return self._raise_first_problem_if_none(self._cached_run)

    def require_run(self, on_progress: ProgressCallback | None = None) -> ScenarioRun:
        """Like `run_valid_parts`, but raise an error that asks the user to fix the text."""
        return self._raise_first_problem_if_none(self.run_valid_parts(on_progress))

    def add_problem(self, error: NeurosimError) -> None:
        """Append `error` to `problems`, with its line and the node that it is about."""
        key = _get_error_key_in_text(error)
        message: str = error.full_message
        line = None
        if key:
            line = find_toml_key_line_number(
                self.text, self._extend_key_to_unknown_name(key, error)
            )
        elif error.id == "toml_syntax":  # the page highlights the line, so it needs no excerpt
            message = error.fields["hint"]
            line = error.line
        problem: ProblemRecord = {
            **serialize_message_with_fixes(message),
            "line": line,
            "node": _get_node_name_from_error_key(key),
        }
        self.problems.append(problem)

    def _extend_key_to_unknown_name(self, key: Key, error: NeurosimError) -> Key:
        """An unknown name is reported at its table or array, whose first line may be far away."""
        if error.id != "unknown_name":
            return key
        name = error.fields.get("name")
        value: object = self.parsed_toml
        for part in key:
            value = _index_by_error_key(value).get(part)
        if isinstance(value, list) and name in value:
            return (*key, str(value.index(name) + 1))
        return (*key, str(name))  # if the text has no such key, its table's line is used

    def _raise_first_problem_if_none[Result](self, result: Result | None) -> Result:
        if result is None:
            raise InvalidValueError(f"first fix the text: {self.problems[0]['message']}")
        return result

    def _validate_scenario_table(self, table: Table) -> ScenarioSpec:
        return (
            _validate_scenario_text_cached(self.text)
            if table is self.parsed_toml
            else validate_scenario_table(table)
        )

    def _resolve_scenario_cached(self, table: Table, spec: ScenarioSpec) -> CachedRun:
        return self._run_cache.get_or_create_run(
            table, self.files, lambda: self._resolve_spec(spec)
        )

    def _resolve_spec(self, spec: ScenarioSpec) -> ResolvedScenario:
        data_loader = partial(load_data, read_file=partial(read_uploaded_file, self.files))
        if spec.defines_network or spec.data:
            return resolve_scenario(spec, None, Path(), data_loader, self.files)
        # A scenario requires neurons, but a draft may have only inputs, or nothing at all.
        network = build_network_from_spec(spec, ComponentFileReader(Path(), self.files))
        return resolve_scenario(
            spec.model_copy(update={"inputs": []}), network, Path(), data_loader
        )

    def _retry_without_errors[Result](self, function: Callable[[Table], Result]) -> Result | None:
        """Call `function` on the table, and after each error again without the invalid key."""
        self.problems = []
        try:
            table = self.parsed_toml
        except NeurosimError as error:
            self.add_problem(error)
            return None
        for _ in range(_MAX_ATTEMPTS):
            try:
                return function(table)
            except NeurosimError as error:
                if not self.problems:  # a later error may only result from the omission
                    self.add_problem(error)
                remainder = _copy_without_optional_key(table, _get_key_to_omit(error))
                if remainder is None:
                    return None
                table = remainder
        return None


def read_uploaded_file(files: Mapping[str, bytes], name: str) -> bytes:
    """Return the content of one of the page's data files."""
    if name not in files:
        raise MissingFileError(f"the page does not have {name}; drop that file on it")
    return files[name]


@lru_cache(maxsize=4)
def _validate_scenario_text_cached(text: str) -> ScenarioSpec:
    return validate_scenario_table(parse_toml_cached(text))


def _index_by_error_key(container: object) -> Mapping[str, object]:
    """Return a table as it is, and an array by its item numbers from 1, as errors count them."""
    if isinstance(container, list):
        return {str(number): item for number, item in enumerate(container, start=1)}
    return container if isinstance(container, dict) else {}


def _get_error_key_in_text(error: NeurosimError) -> tuple[str, ...]:
    """Return the key of `error`, or the key that names its file if it is in another."""
    if not error.file:
        return error.key
    return ("components",) if error.fields.get("is_in_component_file") else ("data", "file")


def _get_node_name_from_error_key(key: tuple[str, ...]) -> str | None:
    match key:
        case ("neurons" | "instances", name, *_) | (
            "expect",
            "logic" | "trace" | "accepts",
            name,
            *_,
        ):
            return name
    return None


def _get_key_to_omit(error: NeurosimError) -> tuple[str, ...]:
    """Return the key to omit in order to avoid `error`."""
    if error.file:
        return _get_error_key_in_text(error)[:1]
    # A stimulus that violates the assumption stays visible, so that the tick can be corrected.
    return ("expect", "assume") if isinstance(error, AssumptionViolationError) else error.key


def _copy_without_optional_key(table: Table, key: tuple[str, ...]) -> Table | None:
    """Return a copy of `table` without `key`, or None if the network requires that key."""
    if not key or key[0] not in table:
        return None
    if key[0] in ("data", "train") and (table.get("neurons") or table.get("instances")):
        return {name: value for name, value in table.items() if name not in ("data", "train")}
    if key[0] not in _OPTIONAL_KEYS:
        return None
    table = deepcopy(table)
    parent = table
    name = key[0]
    for part in key[1:]:
        if not (isinstance(parent[name], dict) and part in parent[name]):
            break
        parent = parent[name]
        name = part
    del parent[name]
    return table
