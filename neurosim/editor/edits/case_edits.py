"""Edits of stimuli, expected traces and run lengths.

`case` is 0 for the top-level stimulus, or the number of a `[[case]]`. If the text does not have
that case yet, it is created with the stimulus `start`.
"""

import math
import re
from itertools import cycle, islice
from typing import Annotated, Any, Literal

from pydantic import Field

from neurosim import limits
from neurosim.editor.edits.context import EditContext, Index, convert_whole_float_to_int
from neurosim.errors import InvalidValueError, make_unknown_name_error
from neurosim.io.number_parsing import parse_user_entered_number
from neurosim.io.toml_entries import KeyPath
from neurosim.model.stimulus import (
    add_repetition_mark,
    format_pattern_text,
    parse_stimulus_pattern,
    split_repetition_mark,
)
from neurosim.scenario.buses import combine_bit_patterns, expand_bus_patterns, select_buses_within
from neurosim.scenario.schema import PatternSpec
from neurosim.validation import check_integer

Tick = Annotated[int, Field(ge=0, le=limits.MAX_TICKS)]

_NEW_CASE_TICKS = 8
_TOP_LEVEL_CASE_KEYS = [("stimulus",), ("ticks",), ("initial",), ("expect", "trace")]


def toggle_input_at_tick(
    context: EditContext, /, case: Index, start: dict[str, str], name: str, tick: Tick
) -> None:
    """Turn an input on or off at one tick."""
    setup = context.setup
    if name not in setup.network.inputs:
        raise make_unknown_name_error("input", name, setup.network.inputs)
    stimulus_key = (*_get_or_create_case_key(context, case, start), "stimulus")
    patterns = expand_bus_patterns(context.get_value(*stimulus_key) or {}, setup.buses)
    is_on = parse_stimulus_pattern(patterns.get(name, "")).get_values(tick, tick + 1)[0] > 0
    _set_input_states_at_tick(context, stimulus_key, {name: not is_on}, tick)


def set_bus_number_at_tick(
    context: EditContext,
    /,
    case: Index,
    start: dict[str, str],
    name: str,
    tick: Tick,
    text: str,
) -> None:
    """Put an integer such as 5, 0b101 or 0x5 on a bus of inputs at one tick.

    With a final "...", it is held from that tick on.
    """
    text = text.replace("…", "...").strip()
    buses = select_buses_within(context.setup.buses, context.setup.network.inputs)
    if name not in buses:
        raise make_unknown_name_error("bus of inputs", name, buses)
    states = buses[name].encode_number(text.removesuffix("..."))
    stimulus_key = (*_get_or_create_case_key(context, case, start), "stimulus")
    if states.keys().isdisjoint(expand_bus_patterns(context.get_value(*stimulus_key) or {}, buses)):
        context.set_value((*stimulus_key, name), [0])
    _set_input_states_at_tick(context, stimulus_key, states, tick, is_held=text.endswith("..."))


def _set_input_states_at_tick(
    context: EditContext,
    stimulus_key: KeyPath,
    states: dict[str, bool],
    tick: int,
    is_held: bool = False,
) -> None:
    """Turn inputs on or off. Where the text gives an input as part of a bus, it stays so."""
    setup = context.setup
    other_states = dict(states)
    for name, bus in setup.buses.items():
        key = (*stimulus_key, name)
        if (items := context.get_value(*key)) is not None and states.keys() & bus.bits:
            numbers, period = _extend_pattern_to_tick(items, tick, is_held)
            numbers[tick] = bus.decode_node_states(bus.encode_number(numbers[tick]) | states)
            context.set_value(key, add_repetition_mark(numbers, period))
            other_states = {bit: on for bit, on in other_states.items() if bit not in bus.bits}
    for name, is_on in other_states.items():
        key = (*stimulus_key, name)
        pattern = parse_stimulus_pattern(context.get_value(*key) or "")
        items = add_repetition_mark(pattern.values.tolist(), pattern.period)
        values, period = _extend_pattern_to_tick(items, tick, is_held)
        values[tick] = 1 if is_on else setup.off_level
        context.set_value(key, _serialize_pattern(values, period))


def _extend_pattern_to_tick(items: list[Any], tick: int, is_held: bool) -> tuple[list[Any], int]:
    """Return a list pattern's values and period. It ends at `tick`, or repeats only after it."""
    values, period = split_repetition_mark(items)
    following = cycle(values[-period:] if period else [0])
    extended = [*values, *islice(following, max(tick + 1 + period - len(values), 0))]
    return (extended[: tick + 1], 1) if is_held else (extended, period)


def set_stimulus_or_expected_trace(
    context: EditContext,
    /,
    case: Index,
    start: dict[str, str],
    part: Literal["stimulus", "trace"],
    name: str,
    text: str,
) -> None:
    """Set an input's stimulus or a node's expected trace, and extend the run to cover it."""
    case_key = _get_or_create_case_key(context, case, start)
    pattern = _parse_typed_pattern(text)
    parent_key = ("expect",) if part == "trace" and not case_key else case_key
    context.set_value((*parent_key, part, name), pattern or None)
    length = len(parse_stimulus_pattern(pattern).values)
    ticks = context.get_value(*case_key, "ticks")
    if ticks and length > ticks:
        latency = context.setup.network.snapshot().max_latency if part == "stimulus" else 0
        context.set_value((*case_key, "ticks"), length + latency)


def set_case_tick_count(
    context: EditContext, /, case: Index, start: dict[str, str], ticks: int | None
) -> None:
    """Set the length of a run, or reset it if `ticks` is None."""
    if ticks is not None:
        ticks = check_integer(ticks, 1, limits.MAX_TICKS)
    context.set_value((*_get_or_create_case_key(context, case, start), "ticks"), ticks)


def _get_or_create_case_key(context: EditContext, case: int, start: dict[str, str]) -> KeyPath:
    """Return the key of the table that holds a case, after creating the case if necessary."""
    key: KeyPath = ()
    if case:
        key = ("case", case - 1)
        exists = context.get_value(*key) is not None
    else:
        exists = any(map(context.document.get, _TOP_LEVEL_CASE_KEYS))
    if exists:
        return key
    latency = context.setup.network.snapshot().max_latency
    table: dict[str, object] = {"ticks": max(_NEW_CASE_TICKS, latency + 2)}
    if start:
        patterns = {name: _parse_typed_pattern(text) for name, text in start.items()}
        table["stimulus"] = combine_bit_patterns(patterns, context.setup.buses)
    if case:
        context.append_array_item(("case",), table)
    else:
        for name, value in table.items():
            context.set_value([name], value)
    return key


def _parse_typed_pattern(text: str) -> PatternSpec:
    """Parse bits, or numbers separated by spaces or commas. A final "..." repeats the last value,
    or a last group in brackets."""
    normalized = text.replace("…", "...").replace("−", "-").strip()
    if re.fullmatch(r"[01\s_]*|[\s_]*[01][01\s_]*\.\.\.|[01\s_]*\([01\s_]+\)\s*\.\.\.", normalized):
        return re.sub(r"[\s_]", "", normalized)
    words, period = _split_typed_numbers(normalized)
    numbers = list(map(parse_user_entered_number, words))
    if not all(map(math.isfinite, numbers)):
        raise InvalidValueError(
            f"{text[:60]!r} is neither bits, such as 0110, 1... to hold the last or (01)... to "
            "repeat a group, nor numbers with spaces between"
        )
    return _serialize_pattern(numbers, period)


def _split_typed_numbers(text: str) -> tuple[list[str], int]:
    """Return the words of a text such as `0 (1 2)...`, and how many of them repeat."""
    body = text.removesuffix("...").strip(" ,")
    period = int(text.endswith("..."))
    if period and (match := re.fullmatch(r"([^()]*)\(([^()]+)\)", body)):
        body = f"{match[1]} {match[2]}".strip(" ,")
        period = len(_split_at_number_separators(match[2].strip(" ,")))
    return _split_at_number_separators(body), period


def _split_at_number_separators(text: str) -> list[str]:
    """Split at spaces and at commas, but not at a decimal comma, which is alone among digits."""
    if re.fullmatch(r"[01],[01]", text):
        raise InvalidValueError(
            f"{text} could be one number or two ticks; "
            f"type {text.replace(',', '.')} or {text.replace(',', ' ')}"
        )
    words: list[str] = []
    for word in re.split(r"[,;]?\s+|;", text):
        words += [word] if re.fullmatch(r"[-+]?\d+,\d+", word) else word.split(",")
    return words


def _serialize_pattern(values: list[float], period: int) -> PatternSpec:
    if set(values) <= {0, 1}:
        return format_pattern_text([str(int(value)) for value in values], period)
    return add_repetition_mark(list(map(convert_whole_float_to_int, values)), period)
