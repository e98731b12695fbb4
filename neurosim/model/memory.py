"""The patterns that a network is meant to store. They name its states, and change no output."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim.arrays import Array
from neurosim.errors import InvalidValueError
from neurosim.model.pictures import ImageShape, format_image_shape, format_picture, parse_picture
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.validation import check_numeric_array

type PatternSource = str | ArrayLike
type PatternSources = Mapping[Any, PatternSource] | Sequence[PatternSource] | Array


class PatternMatch(NamedTuple):
    """The stored pattern whose overlap with a state is largest in magnitude."""

    name: str
    overlap: float  # 1 if the state is that pattern, and -1 if it is its inverse

    @property
    def kind(self) -> Literal["stored", "inverse", "spurious"]:
        if self.overlap == 1:
            return "stored"
        return "inverse" if self.overlap == -1 else "spurious"

    @property
    def label(self) -> str:
        """A phrase that names the pattern, or its inverse if that is the nearer one."""
        return f"the inverse of pattern {self.name}" if self.overlap < 0 else f"pattern {self.name}"


class Memory(Mapping[str, Array]):
    """A read-only mapping from each pattern's name to its values, which are 1 and -1.

    `patterns` is as for `build_hopfield_network`.
    """

    def __init__(self, patterns: PatternSources) -> None:
        if isinstance(patterns, Mapping):
            sources = {str(name): source for name, source in patterns.items()}
        elif isinstance(patterns, list | tuple) or getattr(patterns, "ndim", 0) > 1:
            sources = {str(number): source for number, source in enumerate(patterns, start=1)}
        else:
            raise InvalidValueError(
                f'must be several patterns, such as ["++--", "+-+-"], got {patterns!r:.60}'
            )
        if not sources:
            raise InvalidValueError('there are no patterns; write them like ["++--", "+-+-"]')
        pictures = {
            name: parse_pattern(source, f"pattern {name!r}") for name, source in sources.items()
        }
        _require_equal_shapes(pictures)
        self._index_by_name = {name: index for index, name in enumerate(pictures)}
        stacked = np.stack(list(pictures.values()))
        self.shape: ImageShape = stacked.shape[1], stacked.shape[2]
        self.array = stacked.reshape(len(stacked), -1)  # patterns x neurons
        self.array.flags.writeable = False

    @property
    def neuron_count(self) -> int:
        return self.shape[0] * self.shape[1]

    def find_nearest_pattern(self, state: Array) -> PatternMatch:
        """Return the best match for `state`. Of equally good ones, a pattern beats an inverse."""
        overlaps = self.array @ state.astype(np.int64) / self.neuron_count
        index = overlaps.argmax() if overlaps.max() >= -overlaps.min() else overlaps.argmin()
        return PatternMatch(list(self)[index], float(overlaps[index]))

    def format_patterns(self) -> dict[str, str]:
        """Return each pattern as text."""
        return {name: format_picture(values.reshape(self.shape)) for name, values in self.items()}

    def __getitem__(self, name: str) -> Array:
        return self.array[self._index_by_name[name]]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[str]:
        return iter(self._index_by_name)

    def __len__(self) -> int:
        return len(self._index_by_name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory) and self.format_patterns() == other.format_patterns()

    def __repr__(self) -> str:
        names = format_truncated_list(map(repr, self))
        return f"Memory({names}; {format_count(self.neuron_count, 'neuron')})"


def parse_pattern(source: PatternSource, name: str, allows_unknown: bool = False) -> Array:
    """Return text or numbers as a height x width array of 1 and -1. Errors call it `name`."""
    if isinstance(source, str):
        pixels = parse_picture(source, name, allows_unknown)
    else:
        pixels = _convert_numbers_to_pixels(source, name)
    return pixels.T if pixels.shape[1] == 1 else pixels  # "+ + -" is a row, and not a column


def _convert_numbers_to_pixels(source: ArrayLike, name: str) -> Array:
    values = check_numeric_array(source)
    if values.ndim not in (1, 2) or not values.size:
        raise InvalidValueError(
            f"{name} must be text, a row of numbers or a matrix, got {source!r:.60}"
        )
    is_on = values == 1
    if not ((is_on | (values == -1)).all() or (is_on | (values == 0)).all()):
        distinct_values = format_truncated_list(map(str, np.unique(values).tolist()), 5)
        raise InvalidValueError(
            f"{name} must hold only 1 and -1, or only 1 and 0, got {distinct_values}"
        )
    return np.atleast_2d(np.where(is_on, np.int8(1), np.int8(-1)))


def _require_equal_shapes(pictures: dict[str, Array]) -> None:
    first_name, first = next(iter(pictures.items()))
    for name, pixels in pictures.items():
        if pixels.shape != first.shape:
            raise InvalidValueError(
                f"all patterns must have one size, but {name!r} "
                f"{describe_pattern_shape(pixels.shape)} and {first_name!r} "
                f"{describe_pattern_shape(first.shape)}",
                id="unequal_pattern_sizes",
                name=name,
            )


def describe_pattern_shape(shape: tuple[int, ...]) -> str:
    """Return a phrase such as "has 5 values" or "is 5 high and 3 wide"."""
    if shape[0] == 1:
        return f"has {format_count(shape[1], 'value')}"
    return f"is {format_image_shape(shape)}"
