"""From a parsed table to a `ScenarioSpec`, or to one error that names the key and a fix."""

from collections.abc import Iterator, Mapping
from typing import Any

from neurosim.data import DataSpec
from neurosim.errors import InvalidValueError, add_error_key, format_name_suggestion
from neurosim.io.format_version import check_format_version
from neurosim.io.toml_parser import BACKSLASH_HINT
from neurosim.model.update_order import check_update_order_name
from neurosim.scenario.schema import (
    BusSpec,
    CaseSpec,
    ComponentSpec,
    CueSpec,
    ExpectSpec,
    InstanceSpec,
    MemorySpec,
    NeuronSpec,
    ScenarioSpec,
    SweepSpec,
    SynapseSpec,
)
from neurosim.strict_model import Key, StrictModel, validate_options_table
from neurosim.training.options import Options, describe_unknown_option

# These keys are often written below a [table] by mistake. The type tells them from node names.
_TOP_LEVEL_TYPES = {"ticks": int, "title": str, "inputs": list, "outputs": list}
_KEYS_NEAR_MEMORY = ("initial", "on_tie", "recall", "update", "update_seed")
_MAX_KEY_DEPTH = 4


def validate_scenario_table(table: Mapping[str, Any]) -> ScenarioSpec:
    """Validate the keys and the types of a scenario's parsed `table`."""
    check_format_version(table.get("format"))
    _reject_common_toml_mistakes(table)
    if "update" in table:
        with add_error_key("update"):
            check_update_order_name(table["update"])
    return validate_options_table(ScenarioSpec, table, _describe_common_scenario_error)


def _reject_common_toml_mistakes(table: Mapping[str, Any]) -> None:
    """Reject valid TOML that has a misplaced top-level key, or an escape sequence in a path."""
    groups = [table.get("inputs"), table.get("neurons"), table.get("instances")]
    nodes = {str(name) for group in groups if isinstance(group, list | Mapping) for name in group}
    for key, value in _walk_nested_toml_keys(table):
        name = key[-1]
        if _is_misplaced_top_level_key(key, value, nodes):
            with add_error_key(*key):
                raise InvalidValueError(
                    f"everything below [{'.'.join(key[:-1])}] belongs to that table; "
                    f"move {name} to the top of the file, above the first [table]"
                )
        if key[:-1] == ("memory", "patterns") and name in _KEYS_NEAR_MEMORY:
            with add_error_key(*key):
                raise InvalidValueError(
                    f"below [memory.patterns], {name} would be the name of a pattern; "
                    "move it to the top of the file, or into a [[case]]"
                )
        if name == "file" and isinstance(value, str) and set(value) & set("\b\t\n\f\r"):
            with add_error_key(*key):
                raise InvalidValueError(BACKSLASH_HINT)


def _walk_nested_toml_keys(table: Mapping[str, Any], parent: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        key = (*parent, str(name))
        yield key, value
        if isinstance(value, Mapping) and len(key) < _MAX_KEY_DEPTH:
            yield from _walk_nested_toml_keys(value, key)


def _is_misplaced_top_level_key(key: Key, value: Any, node_names: set[str]) -> bool:
    """Return whether `key` is a top-level key that was written inside a table."""
    if len(key) == 1 or not isinstance(value, _TOP_LEVEL_TYPES.get(key[-1], ())):
        return False
    if key[0] in ("case", "components", "labels", "sweep"):
        return False
    if key[0] == "instances" and len(key) > 3 and isinstance(value, str):  # the name of a port
        return False
    return key[-1] not in node_names or key[:-1] in (("neurons",), ("instances",))


def _describe_common_scenario_error(key: Key, value: Any, is_unknown: bool) -> str | None:
    """Return a message for a beginner's mistake, or None to use the generic message."""
    if key[:1] == ("components",) and key[2:3] in (("neurons",), ("instances",)):
        key = key[2:]  # these tables have the same keys as at the top level
    if key[:1] in (("components",), ("instances",)):
        return _describe_component_or_instance_error(key, value, is_unknown)
    if is_unknown and key[0] == "train" and len(key) > 1:
        return describe_unknown_option(key[1:], value, True)
    if is_unknown:
        return _describe_unknown_key(key)
    if key[-2:-1] in (("stimulus",), ("trace",)) and isinstance(value, int | float):
        if set(str(value)) <= {"0", "1"}:
            forms = f'"{value}", or "{value}..."'
        else:
            forms = f'[{value}], or [{value}, "..."]'
        return f"a bare number could be a pulse or be held; write {forms} to hold it"
    if key[:2] == ("memory", "patterns") and isinstance(value, str):
        return 'write each pattern as one string, as in patterns = ["### .#. .#.", "#.. #.. ###"]'
    if key == ("memory", "size"):
        return "must be an integer, or [height, width]"
    if key[-1:] == ("initial",) and key[0] != "neurons" and isinstance(value, Mapping):
        return 'a table needs a pattern, as in initial = { pattern = "T", noise = 0.2 }'
    if key == ("case",) and isinstance(value, Mapping):
        return "write [[case]], with double brackets, since there may be several"
    if key in (("expect", "logic"), ("expect", "value"), ("expect", "accepts")) and isinstance(
        value, str
    ):
        return f'the node is missing; under [expect.{key[1]}], write y = "{value}"'
    return None


def _describe_component_or_instance_error(key: Key, value: Any, is_unknown: bool) -> str | None:
    match key:
        case ("components", _, "components"):
            return "components are not nested; define each under [components], at the top level"
        case ("components", _, name) if is_unknown and name in ScenarioSpec.get_key_names():
            return f"a component has no such key; move {name} to the top level of the file"
        case (table, _, name) if is_unknown:
            model = ComponentSpec if table == "components" else InstanceSpec
            return f"unknown key; {format_name_suggestion(name, model.get_key_names())}"
        case ("components", _) if isinstance(value, str):
            return f'must be a table, such as {{ scenario = "{value}" }}'
        case ("instances", _):
            return 'it needs the name of its definition, as in component = "half_adder"'
        case ("instances", _, "from"):
            return 'must map each input of the component to a node, as in from.a = "a0"'
        case ("instances", _, "from", _):
            return (
                "must be the name of one node, or 0; weights and delays belong to the component, "
                "and a constant 1 is a neuron with threshold = 0 and initial = 1"
            )
    return None


def _describe_unknown_key(key: Key) -> str:
    name = key[-1]
    keys_by_table = {
        "train": Options.get_key_names(),
        "data": DataSpec.get_key_names(),
        "expect": ExpectSpec.get_key_names(),
        "neurons.NAME": NeuronSpec.get_key_names(),
    }
    if key[0] == "neurons" and name in ("weights", *SynapseSpec.get_key_names()):
        return "unknown key; that goes under from, as in from.a = { weight = 2, delay = 3 }"
    if name in ("update", "update_seed", "on_tie"):
        return f"unknown key here; move {name} to the top of the file, above the first [table]"
    if key[0] == "memory" and name in _KEYS_NEAR_MEMORY:
        return "unknown key here; move it to the top of the file, or into a [[case]]"
    if key[0] == "case" and len(key) == 3 and name in ("noise", "seed"):
        return 'unknown key here; write initial = { pattern = "T", noise = 0.2, seed = 1 }'
    if key[0] == "case" and name in ("expect", *keys_by_table["expect"]):
        return (
            'a case checks only its trace, as in trace.y = "0010", and its recall; '
            "the rest goes under [expect]"
        )
    for table, names in keys_by_table.items():
        if name in names:
            return f"unknown key here; it belongs under [{table}]"
    known_keys = _get_parent_table_schema(key).get_key_names()
    return f"unknown key; {format_name_suggestion(name, known_keys)}"


def _get_parent_table_schema(key: Key) -> type[StrictModel]:
    """Return the model of the table that holds `key`."""
    match key:
        case ("neurons", _, _):
            return NeuronSpec
        case ("neurons", _, *_):
            return SynapseSpec
        case ("initial", _) | ("case", _, "initial", _):
            return CueSpec
        case ("memory", _):
            return MemorySpec
        case ("buses", _, _):
            return BusSpec
        case ("case", _, *_):
            return CaseSpec
        case ("data", _, *_):
            return DataSpec
        case ("expect", _, *_):
            return ExpectSpec
        case ("sweep", _, *_):
            return SweepSpec
        case _:
            return ScenarioSpec
