"""The values that an input emits, tick by tick."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurosim.arrays import Array, Floats
from neurosim.errors import InvalidValueError
from neurosim.validation import check_numeric_array

PatternLike = float | str | Sequence[float | str | Sequence[float]] | Array

_ELLIPSES = ("...", str(...))
_DEFAULT_CYCLE_COUNT = 4  # of a repeating pattern, in a run whose length is not given


@dataclass(frozen=True, eq=False)
class Pattern:
    """`values`, whose last `period` items then repeat indefinitely. With no period, 0 follows."""

    values: Floats
    period: int = 0
    is_bit_string: bool = False  # in an expectation, such bits mean off and on

    @property
    def holds_last(self) -> bool:
        """Whether the last value is held."""
        return self.period == 1

    @property
    def default_tick_count(self) -> int:
        """The ticks that show the whole pattern, with several cycles if it repeats."""
        if self.period <= 1:
            return len(self.values)
        return len(self.values) + (_DEFAULT_CYCLE_COUNT - 1) * self.period

    def get_values(self, start: int, stop: int) -> Floats:
        """Return the values for the ticks in `range(start, stop)`."""
        if self.period > 1:
            cycle = np.roll(self.values[-self.period :], len(self.values) - start)
            values = np.tile(cycle, -((start - stop) // self.period))[: stop - start]
        else:  # many times faster
            values = np.full(stop - start, self.values[-1] if self.period else 0.0)
        explicit_values = self.values[start:stop]
        values[: len(explicit_values)] = explicit_values
        return values


SILENCE = Pattern(np.zeros(0))


def compute_common_period(patterns: Iterable[Pattern]) -> int:
    """Return the number of ticks after which all `patterns` repeat together, at least 1."""
    return math.lcm(*(pattern.period or 1 for pattern in patterns))


def parse_stimulus_pattern(pattern: PatternLike) -> Pattern:
    """Parse a bit string, a list of numbers, or a constant.

    A final "..." repeats the last value, or the last group, as in "0(01)..." or [0, [1, 2], "..."].
    """
    if isinstance(pattern, str):
        return _parse_bit_string(pattern)
    items, period = (
        split_repetition_mark(pattern) if isinstance(pattern, Sequence) else (pattern, 0)
    )
    values = check_numeric_array(items).astype(float)
    if values.ndim > 1:
        raise InvalidValueError(f"must be one number for each tick, got shape {values.shape}")
    return Pattern(np.atleast_1d(values), 1 if values.ndim == 0 else period)


def split_repetition_mark(items: Sequence[Any]) -> tuple[Sequence[Any], int]:
    """Return a list pattern's items without "..." or grouping, and how many of them repeat."""
    if len(items) < 2 or str(items[-1]) not in _ELLIPSES:
        return items, 0
    *prefix, last, _ = items
    cycle = last if isinstance(last, list | tuple) and last else [last]
    return [*prefix, *cycle], len(cycle)


def add_repetition_mark(items: Sequence[Any], period: int) -> list[Any]:
    """Return the list pattern in which the last `period` of `items` repeat."""
    if period > 1:
        return [*items[:-period], list(items[-period:]), "..."]
    return [*items, "..."] if period else list(items)


def format_pattern_text(items: Sequence[str], period: int, separator: str = "") -> str:
    """Return `items` as text such as "011", "01..." or "0(01)...", by their `period`."""
    parts = add_repetition_mark(items, period)
    if period > 1:
        parts[-2] = f"({separator.join(parts[-2])})"
    return separator.join(parts)


def _parse_bit_string(text: str) -> Pattern:
    compact_text = re.sub(r"[\s_]", "", text).replace("…", "...")
    match = re.fullmatch(r"([01]*)(?:\(([01]+)\)\.\.\.|(?<=([01]))\.\.\.)?", compact_text)
    if not match:
        raise InvalidValueError(
            f'{text[:60]!r} is not bits; write "0110", or "01..." to hold the last bit, '
            'or "(01)..." to repeat a group, or a list of numbers such as [0.5, -1]',
            id="invalid_pattern",
            value=text,
        )
    prefix, group, held_bit = match.groups("")
    digits = np.frombuffer((prefix + group).encode(), dtype=np.uint8)
    return Pattern((digits == ord("1")).astype(float), len(group or held_bit), is_bit_string=True)
