"""Edits of an associative memory: a case's cue, and the stored patterns."""

import zlib
from itertools import count

from neurosim.editor.edits.context import EditContext, Index
from neurosim.editor.edits.node_edits import find_unused_name
from neurosim.errors import InvalidValueError
from neurosim.memory.states import flip_random_values, format_state, parse_state


def set_case_cue(context: EditContext, /, case: Index, state: str, noise: float = 0) -> None:
    """Make `state`, with the fraction `noise` of it inverted, the `initial` of a case.

    `case` is 0 for the top level. A `[[case]]` that the text does not have yet is appended.
    """
    network = context.setup.network
    cue = parse_state(network, state)
    if noise:  # the seed differs with the cue, so that more noise does not undo the last
        min_noise = 1 / len(cue)
        cue = flip_random_values(cue, max(noise, min_noise), zlib.crc32(state.encode()))
    text = format_state(network, cue)
    if not case:
        context.set_value(["initial"], text)
    elif context.get_value("case", case - 1) is None:
        context.append_array_item(("case",), {"initial": text})
    else:
        context.set_value(["case", case - 1, "initial"], text)


def store_pattern(context: EditContext, /, state: str) -> None:
    """Add `state` to `memory.patterns`, under the next free number."""
    network = context.setup.network
    patterns = context.get_value("memory", "patterns")
    if patterns is None or context.has_drawn_network:
        raise InvalidValueError("storing requires a network that is built from memory.patterns")
    values = parse_state(network, state)
    if not values.all():
        raise InvalidValueError("a stored pattern cannot have unknown values; fill in each ?")
    text = format_state(network, values)
    if isinstance(patterns, list):
        context.append_array_item(("memory", "patterns"), text)
    else:
        name = find_unused_name(map(str, count(len(patterns) + 1)), patterns)
        context.set_value(["memory", "patterns", name], text)
