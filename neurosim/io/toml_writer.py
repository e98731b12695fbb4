"""Writing networks and scenarios as compact, readable TOML."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from neurosim.errors import InvalidValueError
from neurosim.io.format_version import add_format_version
from neurosim.io.graph_export import (
    check_built_in_activations,
    serialize_class_labels,
    serialize_layout,
    serialize_update_order,
)
from neurosim.model.element import Scalar
from neurosim.model.hierarchy import Component, Hierarchy, Instance, make_node_name_prefix
from neurosim.model.neuron import Neuron
from neurosim.model.synapse import Synapse, get_synapse_type_name
from neurosim.model.synapse_types import serialize_synapse_parameters
from neurosim.network import Network

_LINE_WIDTH = 100
_INDENT = "    "
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_INVISIBLE_CHARACTER = re.compile("[\x7f-\x9f\u2028\u2029\ufeff]")  # which JSON leaves unescaped
_KEYS_WITH_SUBSECTIONS = ("neurons", "expect")  # written as [neurons.y], [expect.logic], ...
_NEURON_DEFAULTS = Neuron(0).copy()
_SYNAPSE_DEFAULTS = Synapse().copy()
_DEFAULT_VETO = {"veto": True}


def serialize_network(network: Network) -> dict[str, Any]:
    """Return the scenario keys that describe `network` as flat neurons, without default values."""
    return _serialize_network_keys(network, Hierarchy())


def serialize_network_with_hierarchy(network: Network) -> dict[str, Any]:
    """Like `serialize_network`, but keep the instances if they still match their components.

    Every component is defined in place, so the result names no other file.
    """
    hierarchy = network.hierarchy
    if hierarchy.instances and not hierarchy.matches_network(network):
        return serialize_network(network)
    return _serialize_network_keys(network, hierarchy)


def _serialize_network_keys(network: Network, hierarchy: Hierarchy) -> dict[str, Any]:
    check_built_in_activations(network)
    table = {
        "inputs": network.inputs,
        "image_shape": list(network.image_shape or ()),
        "outputs": network.outputs,
        **serialize_update_order(network),
        "labels": serialize_class_labels(network),
        "memory": network.memory and {"patterns": network.memory.format_patterns()},
        "components": serialize_components(hierarchy.components),
        **_serialize_definition_contents(
            network, hierarchy.list_top_level_neurons(network), hierarchy.instances
        ),
    }
    return add_format_version({key: value for key, value in table.items() if value})


def serialize_components(components: Iterable[Component]) -> dict[str, Any]:
    """Return the `[components]` table that defines each of `components` in place."""
    tables = {}
    for component in components:
        body = component.body
        table = {"inputs": component.inputs, "outputs": component.outputs}
        table |= _serialize_definition_contents(body, body.neurons, component.instances)
        tables[component.name] = {key: value for key, value in table.items() if value}
    return tables


def _serialize_definition_contents(
    network: Network, neurons: list[str], instances: Mapping[str, Instance]
) -> dict[str, Any]:
    """Return the tables that a component has in common with a scenario."""
    positions = serialize_layout(network)
    positions |= {name: item.position for name, item in instances.items() if item.position}
    return {
        "instances": {name: _serialize_instance(name, item) for name, item in instances.items()},
        "neurons": {name: _serialize_neuron(network, name) for name in neurons},
        "layout": {name: list(map(_to_int_if_exact, pair)) for name, pair in positions.items()},
    }


def _serialize_instance(name: str, instance: Instance) -> dict[str, Any]:
    table: dict[str, Any] = {"component": instance.component.name}
    if instance.sources:
        table["from"] = {port: source or 0 for port, source in instance.sources.items()}
    prefix = make_node_name_prefix(name)
    output_names = instance.output_names.items()
    if names := {port: node for port, node in output_names if node != prefix + port}:
        table["names"] = names
    return table


def _serialize_neuron(network: Network, name: str) -> dict[str, Any]:
    neuron = network[name]
    table: dict[str, Any] = {network.notation: _to_int_if_exact(getattr(neuron, network.notation))}
    settings = {key: value for key, value in neuron.copy().items() if key != "threshold"}
    table |= _omit_defaults(settings, _NEURON_DEFAULTS)
    synapses = [(synapse.source, _serialize_synapse(synapse)) for synapse in network.incoming(name)]
    # `veto` is read after `from`, so only trailing vetoes can move there and keep their order.
    veto_sources = []
    while synapses and synapses[-1][1] == _DEFAULT_VETO:
        veto_sources.append(synapses.pop()[0])
    if synapses:
        table["from"] = _group_synapses_by_source(synapses)
    if veto_sources:
        table["veto"] = veto_sources[::-1]
    return table


def _serialize_synapse(synapse: Synapse) -> Scalar | dict[str, Scalar]:
    """Return the weight alone if the other settings are defaults, and otherwise a table."""
    if type(synapse) is not Synapse:
        parameters = serialize_synapse_parameters(synapse).items()
        table = {key: _to_int_if_exact(value) for key, value in parameters}
        return {"type": get_synapse_type_name(type(synapse)), **table}
    if synapse.delay == 1 and synapse.plastic and not synapse.veto:
        return _to_int_if_exact(synapse.weight)
    settings = _omit_defaults(synapse.copy(), _SYNAPSE_DEFAULTS)
    return {key: value for key, value in settings.items() if key != "weight" or not synapse.veto}


def _group_synapses_by_source(synapses: list[tuple[str, Any]]) -> list[str] | dict[str, Any]:
    """Return the value of `from`: a list of sources if all weights are 1, and otherwise a table."""
    if all(settings == 1 for _, settings in synapses):
        return [source for source, _ in synapses]
    groups: dict[str, list[Any]] = {}
    for source, settings in synapses:
        groups.setdefault(source, []).append(settings)
    return {source: group if len(group) > 1 else group[0] for source, group in groups.items()}


def _omit_defaults(settings: dict[str, Scalar], defaults: dict[str, Scalar]) -> dict[str, Scalar]:
    """Return the non-default `settings`. Comparing text distinguishes -0.0 from 0.0."""
    return {
        key: _to_int_if_exact(value)
        for key, value in settings.items()
        if str(value) != str(defaults.get(key))
    }


def _to_int_if_exact(value: Scalar) -> Scalar:
    """Return 2 for 2.0, but keep -0.0 and floats that are written with an exponent."""
    is_integral = isinstance(value, float) and str(value).endswith(".0") and str(value) != "-0.0"
    return int(value) if is_integral else value


def format_toml(table: Mapping[str, Any]) -> str:
    """Return a scenario's table as a TOML document. Floats keep every digit."""
    top_level = {
        key: value for key, value in table.items() if not _needs_toml_section_header(value)
    }
    sections = ["\n".join(format_toml_entries(top_level))]
    for key, value in table.items():
        if key in top_level:
            continue
        if key == "components":
            sections += _format_component_sections(value)
        elif isinstance(value, Mapping):
            sections += _format_toml_table_sections(key, value)
        else:
            sections += [
                _format_toml_section(f"[[{format_toml_key(key)}]]", item) for item in value
            ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _needs_toml_section_header(value: object) -> bool:
    """Return whether `value` is a table or an array of tables."""
    if isinstance(value, list) and value:
        return all(isinstance(item, Mapping) for item in value)
    return isinstance(value, Mapping)


def _format_toml_table_sections(key: str, table: Mapping[str, Any]) -> Iterator[str]:
    subtables = {}
    if key in _KEYS_WITH_SUBSECTIONS:
        subtables = {name: value for name, value in table.items() if isinstance(value, Mapping)}
    entries = {name: value for name, value in table.items() if name not in subtables}
    if key == "instances":
        yield _format_inline_table_section("[instances]", table)
    elif entries or not table:
        yield _format_toml_section(f"[{format_toml_key(key)}]", entries)
    for name, subtable in subtables.items():
        yield _format_toml_section(f"[{format_toml_key(key)}.{format_toml_key(name)}]", subtable)


def _format_component_sections(components: Mapping[str, Any]) -> Iterator[str]:
    """Yield a section for each component, and one for each of its tables, with a line an item."""
    for name, component in components.items():
        key = f"components.{format_toml_key(name)}"
        tables = {part: value for part, value in component.items() if isinstance(value, Mapping)}
        entries = {part: value for part, value in component.items() if part not in tables}
        yield _format_toml_section(f"[{key}]", entries)
        for part, table in tables.items():
            yield _format_inline_table_section(f"[{key}.{part}]", table)


def _format_inline_table_section(header: str, table: Mapping[str, Any]) -> str:
    lines = (format_toml_entry(format_toml_key(key), value) for key, value in table.items())
    return "\n".join([header, *lines])


def _format_toml_section(header: str, table: Mapping[str, Any]) -> str:
    return "\n".join([header, *format_toml_entries(table)])


def format_toml_entries(table: Mapping[str, Any]) -> Iterator[str]:
    """Yield `key = value` for each entry of `table`. A nested table gets dotted keys."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            for subkey, item in value.items():
                yield format_toml_entry(f"{format_toml_key(key)}.{format_toml_key(subkey)}", item)
        else:
            yield format_toml_entry(format_toml_key(key), value)


def format_toml_entry(formatted_key: str, value: object) -> str:
    """Return `formatted_key = value`. A long array is wrapped over several lines."""
    line = f"{formatted_key} = {format_toml_value(value)}"
    if len(line) > _LINE_WIDTH and isinstance(value, list):
        return "\n".join([f"{formatted_key} = [", *_wrap_toml_array_items(value), "]"])
    return line


def _wrap_toml_array_items(items: Sequence[object]) -> Iterator[str]:
    """Yield indented lines of `items`. A nested array starts a new line."""
    line = ""
    for item in items:
        text = f"{format_toml_value(item)},"
        if line and (isinstance(item, list) or len(f"{line} {text}") > _LINE_WIDTH):
            yield line
            line = ""
        line = f"{line} {text}" if line else _INDENT + text
    yield line


def format_toml_value(value: object) -> str:
    """Return `value` as TOML on one line."""
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if isinstance(value, Mapping):
        entries = ", ".join(
            f"{format_toml_key(key)} = {format_toml_value(item)}" for key, item in value.items()
        )
        return f"{{ {entries} }}" if entries else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(format_toml_value, value))}]"
    if not isinstance(value, str):
        raise InvalidValueError(
            f"a scenario file cannot hold {value!r}; keep it in a .py scenario",
            id="not_serializable",
        )
    literal = json.dumps(value, ensure_ascii=False)
    return _INVISIBLE_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", literal)


def format_toml_key(key: str) -> str:
    """Return `key`, in quotes if TOML requires them."""
    return key if _BARE_KEY.fullmatch(key) else format_toml_value(key)
