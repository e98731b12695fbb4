"""Edits of any other key, which the page's forms make."""

from pydantic import JsonValue

from neurosim.editor.advice import get_field_label
from neurosim.editor.edits.context import EditContext, KeyArgument
from neurosim.errors import InvalidValueError
from neurosim.model.activations import ACTIVATIONS
from neurosim.model.rules import RULES
from neurosim.training.options import ArchitectureOptions


def set_scenario_key(context: EditContext, /, key: KeyArgument, value: JsonValue) -> None:
    """Set a key, or remove it if `value` is None."""
    context.set_value(key, value)


def set_key_and_remove_dependents(
    context: EditContext, /, key: KeyArgument, value: JsonValue
) -> None:
    """Like `set_scenario_key`, but first remove the keys that the new value would invalidate."""
    has_neurons = context.has_drawn_network
    match key:
        case ["train", str(option)] if has_neurons and option in ArchitectureOptions.model_fields:
            remove_drawn_network(context)
        case ["train", "hidden" | "association"]:
            context.remove_dotted_keys("layout", "expect.weights")
        case ["data", "seed" | "samples" | "noise" | "test"]:
            pass
        case ["data", *_] if not has_neurons:  # the nodes may get other names
            context.remove_dotted_keys("layout", "outputs")
            if context.get_value("data", "rows") is None:
                context.remove_dotted_keys("inputs")
    if key == ["train", "hidden"] and value:
        _reset_options_unsuited_to_hidden_layers(context)
    context.set_value(key, value)


def _reset_options_unsuited_to_hidden_layers(context: EditContext) -> None:
    """Reset the options under which backpropagation could not train a hidden layer."""
    options = context.get_value("train")
    if not isinstance(options, dict) or options.get("hidden"):
        return
    keys = ["strict", "margin"]
    activation = ACTIVATIONS.get(str(options.get("activation")).lower())
    if activation and activation.all_or_none:
        keys.append("activation")
    rule = RULES.get(str(options.get("rule")).lower())
    if rule and not rule.passes_back:
        keys.append("rule")
    init = options.get("init")
    # Equal weights would stay equal, and a list of weights fits only the old layers.
    if init == "zeros" or (isinstance(init, dict) and "weights" in init):
        keys.append("init")
    if reset_keys := [key for key in keys if key in options]:
        context.remove_dotted_keys(*(f"train.{key}" for key in reset_keys))
        labels = ", ".join(f"“{get_field_label(key)}”" for key in reset_keys)
        notice = f"Hidden layers learn by backpropagation, so this reset {labels}."
        context.notice = f"{context.notice} {notice}".strip()


def remove_array_item(context: EditContext, /, key: KeyArgument) -> None:
    """Remove an item from an array. The last part of `key` is its index."""
    document = context.document
    if not isinstance(key[-1], int) or document.get(tuple(key)) is None:
        raise InvalidValueError(f"there is no item {key[-1]!r} to remove from that list")
    array_key = tuple(key[:-1])
    was_inline = document.is_inline(array_key)
    document.remove(tuple(key))
    if not was_inline and not document.get(array_key):
        context.remove_key(array_key)


def remove_drawn_network(context: EditContext) -> None:
    """Remove the drawn network, so that one is built from the data."""
    if context.has_drawn_network:
        context.notice = "The network is now built from the data. Undo brings back the one before."
    context.remove_dotted_keys("instances", "neurons", "outputs", "labels", "layout")
