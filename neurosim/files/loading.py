"""Loading scenarios and networks, from a file or from its content."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from neurosim.engines.budget import (
    ITEM_OPERATIONS,
    charge_work_budget,
    check_memory_budget,
    check_node_and_synapse_limits,
)
from neurosim.errors import InvalidValueError, MissingFileError, add_error_path
from neurosim.files.paths import FilePath, find_scenario_file, to_path
from neurosim.files.saving import NETWORK_KEYS, encode_utf8, serialize_scenario
from neurosim.io import file_types
from neurosim.io.file_reading import check_file_content_size, decode_text, read_file_bytes
from neurosim.io.file_types import FileRole, format_readable_file_types, identify_file_type
from neurosim.io.toml_parser import parse_toml
from neurosim.network import Network
from neurosim.scenario.bundled import list_bundled_scenarios
from neurosim.scenario.component_files import COMPONENT_KEYS, add_error_line
from neurosim.scenario.network_builder import build_network_from_spec
from neurosim.scenario.scenario import (
    Scenario,
    apply_dotted_key_overrides,
    load_scenario_from_script,
)
from neurosim.scenario.spec_validation import validate_scenario_table

# Average costs within a submission's budget, of one TOML table and of one validated value.
_TABLE_BYTES = 256
_VALUE_BYTES = 200


def load(source: FilePath, settings: Mapping[str, Any] | None = None) -> Scenario:
    """Load a scenario or a network from a file, or a bundled scenario by its name.

    Parameters
    ----------
    source : str or path
        A bundled name such as "xor", or a file. Its extension selects the format: `.toml`,
        `.json`, `.graphml`, `.bench`, or `.py`, which is executed.
    settings : mapping, optional
        Values that override the file's, by dotted key, such as `{"train.seed": 3}`.

    Returns
    -------
    Scenario
        Its `network` is the network, and `run()` trains, simulates and checks it.

    Examples
    --------
    >>> import neurosim as ns
    >>> ns.load("and").network.inputs
    ['a', 'b']
    >>> ns.load("and", {"neurons.y.threshold": 1}).network["y"].threshold
    1.0
    """
    path = find_scenario_file(source)
    with add_error_path(path):
        content = _read_scenario_or_network_bytes(path)
        if path.suffix.lower() == ".py":
            file_types.check_loadable_file_type(path, content)
            scenario = _override_scenario_settings(
                load_scenario_from_script(path), settings or {}, path
            )
        else:  # bundled files are known to be UTF-8
            is_bundled = path in list_bundled_scenarios().values()
            scenario = parse_scenario(content.decode() if is_bundled else content, path, settings)
    _ = scenario.setup  # report errors in the file now, not on first use
    return scenario


def load_network(source: FilePath) -> Network:
    """Load only the network from a file, which need not be trusted.

    Nothing is executed, no other file is opened, and a scenario's other tables are ignored.
    Components must be defined in place.

    Parameters
    ----------
    source : str or path
        A `.toml`, `.json`, `.graphml` or `.bench` file.

    Returns
    -------
    Network
        Its `notes` list what had to be assumed.

    Examples
    --------
    >>> import tempfile
    >>> import neurosim as ns
    >>> from neurosim.files import load_network
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     ns.save(ns.load("and"), f"{directory}/and.toml")
    ...     load_network(f"{directory}/and.toml").neurons
    ['y']
    """
    path = to_path(source)
    with add_error_path(path):
        if not path.is_file():
            raise MissingFileError("there is no such file")
        return parse_network(_read_scenario_or_network_bytes(path), path)


def parse_scenario(
    content: bytes | str, name: FilePath, settings: Mapping[str, Any] | None = None
) -> Scenario:
    """Parse a scenario or a network from the content of a file, which need not be on disk.

    The extension of `name` selects the format, and errors cite the name. Nothing is executed and
    no file is opened here. The data files and components that the scenario names are read, from
    the directory of `name`, when its `setup` or `network` is first used; check `spec.data` and
    `spec.components` before that if the content is not trusted.
    """
    path = to_path(name)
    with add_error_path(path):
        data = _encode_and_check_file_content(content, path)
        if path.suffix.lower() in file_types.GRAPH_SUFFIXES:
            return _override_scenario_settings(
                _parse_graph_as_scenario(data, path), settings or {}, path
            )
        table, text, notes = _parse_toml_content(content, path)
        table = apply_dotted_key_overrides(table, settings or {})
        scenario = Scenario.from_table(table, path=path, text=text)
        scenario.notes = notes
        return scenario


def parse_network(content: bytes | str, name: FilePath) -> Network:
    """Parse only the network from the content of a file, as `load_network` does from disk.

    The extension of `name` selects the format, and errors cite the name.
    """
    path = to_path(name)
    with add_error_path(path):
        data = _encode_and_check_file_content(content, path)
        charge_work_budget(ITEM_OPERATIONS * len(data), "reading the file")
        if path.suffix.lower() in file_types.GRAPH_SUFFIXES:
            return _parse_graph_as_scenario(data, path).network
        # Each of these characters can open a table, for which the parser keeps several objects.
        check_memory_budget(_TABLE_BYTES * sum(map(data.count, b"[{.")), "reading the file")
        table, text, notes = _parse_toml_content(content, path)
        if "initial" in table:
            notes.append(
                "its top-level initial starts only its own run, and was ignored; "
                "set initial on each neuron"
            )
        table = {key: table[key] for key in NETWORK_KEYS if key in table}
        _check_network_toml_budget(table)
        with add_error_line(text, COMPONENT_KEYS):
            spec = validate_scenario_table(table)
            network = build_network_from_spec(spec) if spec.defines_network else Network()
        if not network.neurons:
            raise InvalidValueError(
                "it has no [neurons], so there is no network in it", id="no_network"
            )
        network.notes += notes
        return network


def _check_network_toml_budget(table: dict[str, Any]) -> None:
    """Apply a submission's limits before validation, which creates an object for each value."""
    neurons = _get_list_or_dict_values(table.get("neurons"))
    synapse_count = sum(
        len(source) if isinstance(source, list) else 1
        for neuron in neurons
        if isinstance(neuron, dict)
        for key in ("from", "veto")
        for source in _get_list_or_dict_values(neuron.get(key))
    )
    check_node_and_synapse_limits(
        len(_get_list_or_dict_values(table.get("inputs"))) + len(neurons), synapse_count
    )
    values: list[object] = [table]
    value_count = 0
    while values := [child for value in values for child in _get_list_or_dict_values(value)]:
        value_count += len(values)
    check_memory_budget(_VALUE_BYTES * value_count, "reading the file")


def _get_list_or_dict_values(value: object) -> Collection[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def _read_scenario_or_network_bytes(path: Path) -> bytes:
    return read_file_bytes(
        path, file_types.get_file_size_limit(file_types.check_loadable_file_type(path))
    )


def _encode_and_check_file_content(content: bytes | str, path: Path) -> bytes:
    """Return `content` as bytes, after checking its type and size as for a file on disk."""
    if not isinstance(content, bytes | str):
        raise InvalidValueError(f"content must be bytes or text, got {type(content).__name__}")
    if isinstance(content, str):  # it is decoded already, whatever encoding its XML declares
        content = re.sub(r"\A\ufeff?<\?xml[^>]*>", "", content)
    data = encode_utf8(content)
    suffix = file_types.check_loadable_file_type(path, data)
    if suffix == ".py":
        raise InvalidValueError(
            "a Python file is not run here; save its network as .toml", id="script_not_run"
        )
    check_file_content_size(data, file_types.get_file_size_limit(suffix))
    return data


def _parse_toml_content(content: bytes | str, path: Path) -> tuple[dict[str, Any], str, list[str]]:
    """Return a scenario's keys, its text, and a note if its encoding had to be guessed."""
    notes: list[str] = []
    try:
        if isinstance(content, str):
            text = content.removeprefix("\ufeff")
        else:
            text = decode_text(content, notes)
        return parse_toml(text), text, notes
    except InvalidValueError as error:
        if identify_file_type(path):
            raise
        readable_types = format_readable_file_types(FileRole.SCENARIO, FileRole.NETWORK)
        raise InvalidValueError(
            f"its format is not known ({readable_types}), and reading it as TOML failed: {error}",
            id="unknown_format",
        ) from None


def _parse_graph_as_scenario(data: bytes, path: Path) -> Scenario:
    from neurosim.io.graph_formats import import_graph_file

    network = Network()
    title = import_graph_file(data, path.suffix.lower(), network)
    return Scenario.from_table({"title": title} if title else {}, network, path)


def _override_scenario_settings(
    scenario: Scenario, settings: Mapping[str, Any], path: Path
) -> Scenario:
    if "neurons" not in apply_dotted_key_overrides({}, settings):
        return scenario.with_settings(settings, path)
    # A network that was supplied as an object has no [neurons] to override until it is serialized.
    rebuilt = Scenario.from_table(
        apply_dotted_key_overrides(serialize_scenario(scenario), settings), path=path
    )
    if notes := scenario.network.notes:
        rebuilt.network.notes = notes
    return rebuilt
