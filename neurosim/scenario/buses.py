"""The table `[buses]`, and the conversion of numbers on buses to values of their nodes."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.logic.bus import MAX_BUS_WIDTH, Bus
from neurosim.model.stimulus import (
    add_repetition_mark,
    format_pattern_text,
    parse_stimulus_pattern,
    split_repetition_mark,
)
from neurosim.network import Network
from neurosim.scenario.schema import PatternSpec, ScenarioSpec
from neurosim.validation import check_finite


def parse_bus_table(spec: ScenarioSpec, network: Network) -> dict[str, Bus]:
    """Return the scenario's buses, after validating them against the network's nodes."""
    buses = {}
    for name, bus_spec in spec.bus_specs.items():
        with add_error_key("buses", name):
            buses[name] = Bus(name, tuple(bus_spec.bits), bus_spec.signed)
            _validate_bus_nodes(buses[name], network)
    return buses


def _validate_bus_nodes(bus: Bus, network: Network) -> None:
    if bus.name in network:
        raise InvalidValueError(
            f"{bus.name!r} is the name of a node too; rename the bus or the node",
            id="duplicate_name",
            name=bus.name,
        )
    if not 1 <= len(bus.bits) <= MAX_BUS_WIDTH:
        raise InvalidValueError(f"a bus has 1 to {MAX_BUS_WIDTH} bits, got {len(bus.bits):,}")
    for name, count in Counter(bus.bits).items():
        if name not in network:
            raise make_unknown_name_error("node", name, network)
        if count > 1:
            raise InvalidValueError(
                f"{name!r} is listed {count} times, and a node is one bit",
                id="duplicate_name",
                name=name,
            )


def select_buses_within(buses: Mapping[str, Bus], nodes: Collection[str]) -> dict[str, Bus]:
    """Return the buses that have only these `nodes` as their bits."""
    node_set = set(nodes)
    return {name: bus for name, bus in buses.items() if node_set.issuperset(bus.bits)}


def expand_bus_patterns(
    patterns: Mapping[str, PatternSpec], buses: Mapping[str, Bus], off: int = 0
) -> dict[str, PatternSpec]:
    """Replace each bus's list of numbers by a pattern for each bit. A 0 bit has the value `off`."""

    def split_pattern_into_bits(bus: Bus, pattern: PatternSpec) -> dict[str, PatternSpec]:
        if isinstance(pattern, str):
            raise InvalidValueError(
                f"is {pattern[:60]!r} one number, or one for each tick? A bus takes a list, "
                'such as [5, 0b0110, 0xF], or [5, "..."] to hold the last',
                id="invalid_pattern",
                value=pattern,
            )
        numbers, period = split_repetition_mark(pattern)
        rows = list(map(bus.encode_number, numbers))
        if off:
            return {
                name: add_repetition_mark([1 if row[name] else off for row in rows], period)
                for name in bus.bits
            }
        return {
            name: format_pattern_text([str(int(row[name])) for row in rows], period)
            for name in bus.bits
        }

    return _expand_bus_entries(patterns, buses, split_pattern_into_bits)


def combine_bit_patterns(
    patterns: Mapping[str, PatternSpec], buses: Mapping[str, Bus]
) -> dict[str, PatternSpec]:
    """Reverse `expand_bus_patterns`, for each bus whose bit strings have one length and period."""
    combined = dict(patterns)
    for name, bus in buses.items():
        if not all(isinstance(combined.get(bit), str) for bit in bus.bits):
            continue
        bit_patterns = [parse_stimulus_pattern(combined[bit]) for bit in bus.bits]
        if len({(len(pattern.values), pattern.period) for pattern in bit_patterns}) == 1:
            rows = np.column_stack([pattern.values > 0 for pattern in bit_patterns])
            combined = {key: value for key, value in combined.items() if key not in bus.bits}
            combined[name] = add_repetition_mark(bus.decode_bit_rows(rows), bit_patterns[0].period)
    return combined


def expand_bus_numbers(
    row: Mapping[str, Any], buses: Mapping[str, Bus], off: int
) -> dict[str, float]:
    """Replace each bus's number by a value for each bit. A 0 bit has the value `off`."""

    def split_number_into_bits(bus: Bus, number: Any) -> dict[str, Any]:
        return {name: 1 if is_on else off for name, is_on in bus.encode_number(number).items()}

    values = _expand_bus_entries(row, buses, split_number_into_bits)
    for name, value in values.items():
        with add_error_key(name):
            values[name] = check_finite(value)
    return values


def _expand_bus_entries[Value](
    entries: Mapping[str, Value],
    buses: Mapping[str, Bus],
    split_into_bits: Callable[[Bus, Value], dict[str, Value]],
) -> dict[str, Value]:
    expanded: dict[str, Value] = {}
    for name, value in entries.items():
        with add_error_key(str(name)):
            values = split_into_bits(buses[name], value) if name in buses else {name: value}
            if repeated := [node for node in values if node in expanded]:
                raise InvalidValueError(
                    f"{repeated[0]!r} is given twice, once as a bit of a bus; remove one",
                    id="duplicate_name",
                    name=repeated[0],
                )
        expanded |= values
    return expanded
