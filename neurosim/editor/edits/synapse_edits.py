"""Edits of synapses, in whichever form a neuron's `from` and `veto` are written.

An `index` counts the parallel synapses from one source to one target, as the network does.
"""

from collections import Counter
from typing import Any

from pydantic import JsonValue

from neurosim.editor.edits.context import EditContext, Index
from neurosim.editor.edits.node_references import (
    get_neuron_key_path,
    list_array_item_keys,
    require_node,
)
from neurosim.editor.edits.scoped_document import ScopedDocument
from neurosim.errors import InvalidValueError, make_unknown_name_error
from neurosim.io.toml_entries import KeyPath
from neurosim.model.synapse import Synapse
from neurosim.model.synapse_types import get_parameter_defaults, resolve_synapse_class
from neurosim.scenario.network_builder import build_network_from_spec
from neurosim.scenario.schema import SynapseSpec
from neurosim.scenario.spec_validation import validate_scenario_table

_VETO = {"veto": True}


def add_synapse(context: EditContext, /, source: str, target: str) -> None:
    """Add a synapse of weight 1."""
    require_node(context.document, source)
    _append_incoming_synapse(context, get_neuron_key_path(context.document, target), source, 1)


def delete_synapse(context: EditContext, /, source: str, target: str, index: Index) -> None:
    """Delete one synapse."""
    context.remove_key(_get_synapse_key_path(context.document, source, target, index))
    match context.get_value("neurons", target, "from", source):
        case [only_synapse]:
            context.set_value(("neurons", target, "from", source), only_synapse)


def set_synapse_option(
    context: EditContext, /, source: str, target: str, index: Index, key: str, value: JsonValue
) -> None:
    """Set an option, or reset it if `value` is None. The synapse keeps its index."""
    document = context.document
    synapse_key = _get_synapse_key_path(document, source, target, index)
    is_in_veto_array = synapse_key[2] == "veto"
    written = document.get(synapse_key)
    if isinstance(written, str):
        options = {"veto": is_in_veto_array}
    else:
        options = written if isinstance(written, dict) else {"weight": written}
    new_options = _update_synapse_options(options, key, value)
    _validate_synapse_options(source, target, new_options)
    synapse = _serialize_synapse(new_options)
    if synapse == _serialize_synapse(options):
        return

    neuron_key = ("neurons", target)
    parallel_keys = _list_synapse_key_paths(document, source, target)
    from_keys = [parallel_key for parallel_key in parallel_keys if parallel_key[2] == "from"]
    if is_in_veto_array:
        # `veto` is read after `from`, so the earlier vetoes must move along to keep the order.
        moved_keys = parallel_keys[len(from_keys) : index + 1]
        for moved_key in reversed(moved_keys):
            context.remove_key(moved_key)
        for _ in moved_keys[:-1]:
            _append_incoming_synapse(context, neuron_key, source, _VETO)
        _append_incoming_synapse(context, neuron_key, source, synapse)
    elif synapse == _VETO and synapse_key == from_keys[-1]:
        delete_synapse(context, source, target, index)
        context.append_array_item((*neuron_key, "veto"), source)
    elif key == "weight" and value is not None and isinstance(written, dict) and key in written:
        document.set((*synapse_key, key), value)
    else:
        _convert_sources_to_weight_table(document, neuron_key)
        document.set(_get_synapse_key_path(document, source, target, index), synapse)


def _update_synapse_options(options: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """Return `options` with `key` set or removed. A new type drops the parameters that it lacks."""
    if key not in SynapseSpec.model_fields and "type" not in options:
        raise make_unknown_name_error("option of a synapse", key, SynapseSpec.model_fields)
    if key == "type":
        known_keys = {*Synapse.SETTINGS, *get_parameter_defaults(resolve_synapse_class(value))}
        options = {name: item for name, item in options.items() if name in known_keys}
    return {name: item for name, item in (options | {key: value}).items() if item is not None}


def _validate_synapse_options(source: str, target: str, options: dict[str, Any]) -> None:
    """Build a network of this synapse alone, so that an error is the one that a file would get."""
    neurons = {source: {}, target: {"from": {source: options}}}
    build_network_from_spec(validate_scenario_table({"neurons": neurons, "train": {}}))


def _list_synapse_key_paths(document: ScopedDocument, source: str, target: str) -> list[KeyPath]:
    """Return the key of each synapse between two nodes, in the order of the network."""
    neuron_key = get_neuron_key_path(document, target)
    keys = []
    if document.get((*neuron_key, "from", source)) is not None:
        keys += list_array_item_keys(document, (*neuron_key, "from", source))
    for array in "from", "veto":
        items = list_array_item_keys(document, (*neuron_key, array))
        keys += [key for key in items if document.get(key) == source]
    return keys


def _get_synapse_key_path(
    document: ScopedDocument, source: str, target: str, index: int
) -> KeyPath:
    keys = _list_synapse_key_paths(document, source, target)
    if index >= len(keys):
        number = f" number {index + 1}" if keys else ""
        raise InvalidValueError(f"there is no synapse{number} from {source!r} to {target!r}")
    return keys[index]


def _serialize_synapse(options: dict[str, Any]) -> Any:
    """Return the shortest form: without defaults, and as a number if only the weight is left."""
    if "type" in options:  # its class may have other defaults
        return {"type": options["type"]} | options
    defaults = SynapseSpec().model_dump()
    changed = {
        key: value for key, value in options.items() if value not in (None, defaults.get(key))
    }
    if changed.keys() <= {"weight"}:
        return changed.get("weight", 1)
    return dict(sorted(changed.items(), key=lambda option: option[0] != "weight"))


def _append_incoming_synapse(
    context: EditContext, neuron_key: KeyPath, source: str, synapse: Any
) -> None:
    """Add a synapse to the neuron's `from`."""
    document = context.document
    sources = document.get((*neuron_key, "from"))
    is_array = document.is_inline(neuron_key) if sources is None else not isinstance(sources, dict)
    if is_array and synapse == 1:
        context.append_array_item((*neuron_key, "from"), source)
        return
    _convert_sources_to_weight_table(document, neuron_key)
    key = (*neuron_key, "from", source)
    if document.get(key) is None:
        document.set(key, synapse)
    else:
        context.append_array_item(key, synapse)


def _convert_sources_to_weight_table(document: ScopedDocument, neuron_key: KeyPath) -> None:
    """Rewrite `from = ["a", "b"]` as `from = { a = 1, b = 1 }`, which can hold weights."""
    key = (*neuron_key, "from")
    if not isinstance(document.get(key), str | list):
        return
    names = [document.get(item) for item in list_array_item_keys(document, key)]
    if not all(isinstance(name, str) for name in names):
        raise InvalidValueError(f"from of {neuron_key[-1]!r} must list names, got {names!r:.60}")
    counts = Counter(names)
    document.set(key, {name: 1 if count == 1 else [1] * count for name, count in counts.items()})
