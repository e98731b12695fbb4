"""Buses: groups of nodes that are read and written as one binary number."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from neurosim.arrays import Booleans
from neurosim.errors import InvalidValueError
from neurosim.reporting.formatting import NumberFormatter, format_count, format_number

MAX_BUS_WIDTH = 512
_FLOAT_MANTISSA_BITS = 53


@dataclass(frozen=True)
class Bus:
    """Nodes that hold an integer, with the highest bit first. A node that is on is a 1.

    Numbers are Python integers throughout, so they are exact at any width.
    """

    name: str
    bits: tuple[str, ...]
    is_signed: bool = False  # in two's complement

    @property
    def min_value(self) -> int:
        return -(1 << len(self.bits) - 1) if self.is_signed else 0

    @property
    def max_value(self) -> int:
        return self.min_value + (1 << len(self.bits)) - 1

    def serialize_number(self, number: int) -> int | str:
        """Return `number` for JSON: as text if the bus is wide, since many readers use floats."""
        return number if len(self.bits) <= _FLOAT_MANTISSA_BITS else str(number)

    def describe_range(self) -> str:
        """Return text such as "s has 4 bits, for 0 to 15"."""
        width = format_count(len(self.bits), "signed bit" if self.is_signed else "bit")
        return f"{self.name} has {width}, for {self.min_value} to {self.max_value}"

    def decode_bit_rows(self, rows: Booleans) -> list[int]:
        """Return the number in each of `rows`, which has a column for each bit."""
        padding_bits = -len(self.bits) % 8
        return [
            int.from_bytes(packed.tobytes(), signed=self.is_signed) >> padding_bits
            for packed in np.packbits(rows, axis=1)
        ]

    def decode_node_states(self, is_on: Mapping[str, bool]) -> int:
        """Return the number that the bus holds, given whether each of its nodes is on."""
        return self.decode_bit_rows(np.array([[is_on[name] for name in self.bits]]))[0]

    def encode_number(self, value: object) -> dict[str, bool]:
        """Return whether each node is on, or raise an error if the bus cannot hold `value`."""
        if isinstance(value, str):  # as typed, or from `serialize_number`
            with suppress(ValueError):
                value = int(value.replace("−", "-"), 0)
        if isinstance(value, float) and value.is_integer():
            if abs(value) >= 2**_FLOAT_MANTISSA_BITS:
                raise InvalidValueError(f"the float {value} may be rounded; write it as an integer")
            value = int(value)
        if not isinstance(value, Integral):
            raise InvalidValueError(
                f"a bus holds an integer such as 5, 0b101 or 0x5, got {value!r:.60}", value=value
            )
        number = int(value)
        if not self.min_value <= number <= self.max_value:
            text = number if number.bit_length() <= 2 * MAX_BUS_WIDTH else "the number"
            raise InvalidValueError(
                f"{text} does not fit: {self.describe_range()}", id="bus_overflow", bus=self.name
            )
        positions = reversed(range(len(self.bits)))
        return {
            name: bool(number >> position & 1)
            for name, position in zip(self.bits, positions, strict=True)
        }


def group_bits_into_buses(names: Sequence[str], buses: Iterable[Bus]) -> list[str]:
    """Return `names`, with each bus whose bits are all among them in place of those bits."""
    name_set = set(names)
    bus_names_by_bit: dict[str, list[str]] = {}
    for bus in buses:
        if name_set.issuperset(bus.bits):
            for bit in bus.bits:
                bus_names_by_bit.setdefault(bit, []).append(bus.name)
    grouped = (label for name in names for label in bus_names_by_bit.get(name, [name]))
    return list(dict.fromkeys(grouped))


def format_grouped_values(
    values: Mapping[str, float],
    buses: Collection[Bus],
    formatter: NumberFormatter = format_number,
    is_on: Mapping[str, bool] | None = None,
) -> list[str]:
    """Return "a = 5" for each bus and each other node. By default a value above 0 is on."""
    is_on = is_on or {name: value > 0 for name, value in values.items()}
    buses_by_name = {bus.name: bus for bus in buses}
    return [
        f"{name} = {formatter(values[name])}"
        if name in values
        else f"{name} = {buses_by_name[name].decode_node_states(is_on)}"
        for name in group_bits_into_buses(list(values), buses)
    ]
