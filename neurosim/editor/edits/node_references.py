"""Find the keys, array items and formulas of a scenario's text that refer to a node."""

import re
from collections.abc import Sequence
from typing import Any

from neurosim.editor.edits.scoped_document import ScopedDocument
from neurosim.errors import InvalidValueError, make_unknown_name_error
from neurosim.io.toml_entries import KeyPath
from neurosim.logic.notation import separate_product_factors
from neurosim.logic.printer import quote_formula_identifier

# In these patterns, * matches every key or index.
_NAME_ARRAYS = ("inputs", "outputs", "neurons.*.from", "neurons.*.veto", "buses.*", "buses.*.bits")
_FORMULAS = ("expect.logic.*", "expect.let.*", "expect.assume", "data.logic", "data.logic.*")
TABLES_KEYED_BY_NODE = (
    "neurons.*.from",
    "neurons",
    "layout",
    "stimulus",
    "case.*.stimulus",
    "case.*.trace",
    "case.*.initial",
    "expect.logic",
    "expect.value",
    "expect.trace",
    "expect.accepts",
    "expect.separable",
    "expect.weights.*",
    "expect.weights",
    "sweep.grid.neurons.*.from",
    "sweep.grid.neurons",
    "sweep.grid.stimulus",
)
_FORMULA_TOKEN = re.compile(r"`[^`]+`|\[[^\]]*\]|\w+")  # a time index, such as [t-1], is one token


def list_node_names(document: ScopedDocument) -> list[str]:
    """Return the names of the inputs, the neurons, and the outputs of instances."""
    inputs = [document.get(key) for key in list_array_item_keys(document, ("inputs",))]
    neurons = [key[-1] for key in find_keys_matching_patterns(document, "neurons.*")]
    return [name for name in [*inputs, *neurons, *document.output_owners] if isinstance(name, str)]


def list_node_and_instance_names(document: ScopedDocument) -> list[str]:
    """Return all names that are in use at one level."""
    instances = [str(key[-1]) for key in find_keys_matching_patterns(document, "instances.*")]
    return list_node_names(document) + instances


def require_node_or_instance(document: ScopedDocument, name: str) -> None:
    """Raise an error unless the text defines a node or an instance of that name."""
    if document.get(("instances", name)) is None:
        require_node(document, name)


def require_node(document: ScopedDocument, name: str) -> None:
    """Raise an error unless the text defines the node."""
    names = list_node_names(document)
    if name not in names:
        raise make_unknown_name_error("node", name, names)


def get_neuron_key_path(document: ScopedDocument, name: str) -> KeyPath:
    """Return the key of a neuron's table, or raise an error if `name` is not a neuron."""
    require_node(document, name)
    if name in document.output_owners:
        raise InvalidValueError(
            f"{name!r} is inside the instance {document.output_owners[name][0]!r}; "
            "open that instance to edit its component"
        )
    if not isinstance(document.get(("neurons", name)), dict):
        raise InvalidValueError(
            f"{name!r} is not a neuron; only neurons have options and receive synapses"
        )
    return ("neurons", name)


def find_keys_matching_patterns(document: ScopedDocument, *patterns: str) -> list[KeyPath]:
    """Return the keys that match any of the patterns, such as "case.*.trace"."""
    matches = []
    for pattern in patterns:
        keys: list[KeyPath] = [()]
        for part in pattern.split("."):
            keys = [
                (*key, child)
                for key in keys
                for child in _list_child_keys(document.get(key))
                if part in ("*", child)
            ]
        matches += keys
    return matches


def list_array_item_keys(document: ScopedDocument, key: KeyPath) -> list[KeyPath]:
    """Return the keys of an array's items. A single value counts as an array of one."""
    value = document.get(key)
    return [(*key, index) for index in range(len(value))] if isinstance(value, list) else [key]


def find_node_references_in_arrays(document: ScopedDocument, name: str) -> list[KeyPath]:
    """Return the keys of the array items that equal the node's name."""
    arrays = find_keys_matching_patterns(document, *_NAME_ARRAYS)
    items = [key for array in arrays for key in list_array_item_keys(document, array)]
    return [key for key in items if document.get(key) == name]


def find_instance_inputs_driven_by_node(document: ScopedDocument, name: str) -> list[KeyPath]:
    """Return the keys in the instances' `from` tables whose value is the node's name."""
    keys = find_keys_matching_patterns(document, "instances.*.from.*")
    return [key for key in keys if document.get(key) == name]


def find_node_references_in_keys(
    document: ScopedDocument, name: str, tables: Sequence[str]
) -> list[KeyPath]:
    """Return the keys that end in the node's name, in the tables that match these patterns."""
    keys = [(*table, name) for table in find_keys_matching_patterns(document, *tables)]
    return [key for key in keys if document.get(key) is not None]


def find_node_references_in_formulas(document: ScopedDocument, name: str) -> dict[KeyPath, str]:
    """Return, by key, the formulas that have the node as a variable, with AB written as A B."""
    defined_names = [key[-1] for key in find_keys_matching_patterns(document, "expect.let.*")]
    names = {name, *list_node_names(document), *map(str, defined_names)}
    formulas = {
        key: separate_product_factors(text, names)
        for key in find_keys_matching_patterns(document, *_FORMULAS)
        if isinstance(text := document.get(key), str)
    }
    for key in find_keys_matching_patterns(document, "expect.value.*"):  # these have no products
        if isinstance(text := document.get(key), str):
            formulas[key] = text
    return {
        key: text
        for key, text in formulas.items()
        if _get_variable_spellings(name) & set(_FORMULA_TOKEN.findall(text))
    }


def rename_formula_variable(formula: str, old_name: str, new_name: str) -> str:
    """Return `formula` with a variable renamed, in backticks if the new name needs them."""
    spellings = _get_variable_spellings(old_name)
    replacement = quote_formula_identifier(new_name)
    return _FORMULA_TOKEN.sub(
        lambda token: replacement if token[0] in spellings else token[0], formula
    )


def _get_variable_spellings(name: str) -> set[str]:
    return {quote_formula_identifier(name), f"`{name}`"}


def _list_child_keys(value: Any) -> Sequence[str | int]:
    if isinstance(value, list):
        return range(len(value))
    return list(value) if isinstance(value, dict) else []
