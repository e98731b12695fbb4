"""Pictures that are written as text, such as "### .#. .#.". White space separates the rows."""

import numpy as np

from neurosim.arrays import Array
from neurosim.errors import InvalidValueError
from neurosim.reporting.formatting import format_count

type ImageShape = tuple[int, int]  # height, width

_VALUE_BY_PIXEL = dict.fromkeys("#Xx*1+", 1) | dict.fromkeys(".-_0", -1)
UNKNOWN_PIXEL = "?"


def parse_picture(picture: str, name: str, allows_unknown: bool = False) -> Array:
    """Return a height x width array with 1 for each set pixel, -1 for blank, and 0 for unknown.

    Errors call the picture `name`.
    """
    value_by_pixel = _VALUE_BY_PIXEL | {UNKNOWN_PIXEL: 0} if allows_unknown else _VALUE_BY_PIXEL
    rows = picture.split()
    if not rows:
        raise InvalidValueError(f"{name} is empty")
    for row_number, row in enumerate(rows, 1):
        if invalid_pixels := [pixel for pixel in row if pixel not in value_by_pixel]:
            raise InvalidValueError(
                f"{name} has {invalid_pixels[0]!r}; write # for a set pixel and . for a blank one, "
                "or + and -",
                id="invalid_pixel",
            )
        if len(row) != len(rows[0]):
            raise InvalidValueError(
                f"row {row_number} of {name} has {format_count(len(row), 'pixel')}, but row 1 has "
                f"{len(rows[0])}; a space starts a new row, so write . for a blank pixel"
            )
    return np.array([[value_by_pixel[pixel] for pixel in row] for row in rows], dtype=np.int8)


def format_picture(pixels: Array) -> str:
    """Return the inverse of `parse_picture`. A single row is written with + and -."""
    characters = np.array(
        [UNKNOWN_PIXEL, "+", "-"] if len(pixels) == 1 else [UNKNOWN_PIXEL, "#", "."]
    )
    return " ".join(map("".join, characters[pixels].tolist()))


def format_image_shape(shape: tuple[int, ...]) -> str:
    """Return a phrase such as "5 high and 3 wide"."""
    return f"{shape[0]} high and {shape[1]} wide"
