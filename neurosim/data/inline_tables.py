"""Tables from data that is written in the scenario: formulas, rows and pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosim.arrays import Array, Booleans
from neurosim.data.tables.table import ArrayTable, Table
from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.logic.formula import Formula, TruthColumn, Variable, make_truth_table_inputs
from neurosim.model.pictures import format_image_shape, parse_picture
from neurosim.reporting.formatting import format_count

MAX_LOGIC_INPUTS = 20
_MAX_NOISY_PIXELS = 20_000_000  # in all copies


def build_truth_table_from_formulas(
    texts: dict[str, str], inputs: Sequence[str], off_value: int
) -> Table:
    """Build the truth table with one target for each of `texts`. An unnamed one has the key ""."""
    if not texts:
        raise InvalidValueError('expected at least one formula, such as y = "a and b"')
    targets = []
    for name, text in texts.items():
        with add_error_key(*filter(None, [name])):
            targets.append(_parse_formula_or_truth_column(text, inputs))
    formulas = [target for target in targets if isinstance(target, Formula)]
    column_lengths = [len(target) for target in targets if not isinstance(target, Formula)]
    variable_names = (variable.name for formula in formulas for variable in formula.variables)
    input_names = list(inputs or dict.fromkeys(variable_names))
    input_count = len(input_names) or max(column_lengths, default=1).bit_length() - 1
    if not 1 <= input_count <= MAX_LOGIC_INPUTS:
        raise InvalidValueError(f"requires 1 to {MAX_LOGIC_INPUTS} inputs, got {input_count}")
    if wrong_lengths := [length for length in column_lengths if length != 2**input_count]:
        raise InvalidValueError(
            f"a truth column for {format_count(input_count, 'input')} has {2**input_count} bits, "
            f"got {wrong_lengths[0]}"
        )
    rows = make_truth_table_inputs(input_count)
    input_columns = {Variable(name): rows[:, index] for index, name in enumerate(input_names)}
    target_columns = [
        target.evaluate(input_columns, len(rows)) if isinstance(target, Formula) else target
        for target in targets
    ]
    values = np.where(np.column_stack([rows, *target_columns]), np.int8(1), np.int8(off_value))
    return ArrayTable.from_columns(values.T, [*(input_names or [""] * input_count), *texts])


def _parse_formula_or_truth_column(text: str, inputs: Sequence[str]) -> Formula | Booleans:
    # lark is slow to import.
    from neurosim.logic.parser import parse_formula_or_truth_column

    formula = parse_formula_or_truth_column(text, inputs or None)
    if isinstance(formula, TruthColumn):
        if formula.has_dont_cares:
            raise InvalidValueError(
                "training needs a target in every row, so the column cannot have don't-cares; "
                "list the other rows under data.rows"
            )
        return formula.values
    if formula.is_temporal:
        raise InvalidValueError("a formula for data cannot be temporal; remove each [t-k]")
    for variable in formula.variables:
        if inputs and variable.name not in inputs:
            raise make_unknown_name_error("input", variable.name, inputs)
    return formula


def build_table_from_inline_rows(rows: list[list[float | str]], inputs: Sequence[str]) -> Table:
    """Build a table from `rows`, each of which holds the inputs and then the targets."""
    if not rows:
        raise InvalidValueError("there are no rows; write them like [[0, 0, 0], [0, 1, 1]]")
    width = len(rows[0])
    for row_number, row in enumerate(rows, 1):
        if len(row) != width:
            raise InvalidValueError(
                f"row {row_number} has {format_count(len(row), 'value')}, but row 1 has {width}"
            )
    min_input_count = len(inputs) or 1
    if width <= min_input_count:
        raise InvalidValueError(
            f"each row needs {format_count(min_input_count, 'input')} and then a target, "
            f"got {format_count(width, 'value')}"
        )
    names = [*inputs, *[""] * (width - len(inputs))]
    return ArrayTable.from_columns(np.array(rows, dtype=object).T, names)


class Pictures(NamedTuple):
    """Black and white pictures of one size, each with its class."""

    pixels: Booleans  # pictures x pixels
    labels: Array
    shape: tuple[int, int]  # (height, width)

    def make_noisy_copies(self, sample_count: int, flip_probability: float, seed: int) -> Pictures:
        """Return `sample_count` copies, of each picture in turn, with pixels flipped at random."""
        picture_count, pixel_count = self.pixels.shape
        max_sample_count = _MAX_NOISY_PIXELS // pixel_count
        if not picture_count <= sample_count <= max_sample_count:
            raise InvalidValueError(
                f"samples must be from {picture_count:,}, one for each picture, to "
                f"{max_sample_count:,} for pictures of this size, got {sample_count:,}"
            )
        indices = np.arange(sample_count) % picture_count
        draws = np.random.default_rng(seed).random((sample_count, pixel_count))
        pixels = self.pixels[indices] ^ (draws < flip_probability)
        return Pictures(pixels, self.labels[indices], self.shape)

    def to_table(self, off_value: int) -> Table:
        """Return a column for each pixel, in which a blank is `off_value`, and then the classes."""
        return ArrayTable.from_columns([*np.where(self.pixels, 1.0, off_value).T, self.labels])


def parse_ascii_pictures(pictures_by_class: dict[str, str | list[str]]) -> Pictures:
    """Parse pictures such as "### .#. .#.", which must all have the same size."""
    rows = []
    labels = []
    image_shape = None
    for label, entry in pictures_by_class.items():
        with add_error_key(label):
            if not entry or not label.strip():
                raise InvalidValueError('a class needs a name and a picture: T = ["### .#. .#."]')
            pictures = [entry] if isinstance(entry, str) else entry
            for number, picture in enumerate(pictures, 1):
                pixels = parse_picture(picture, f"picture {number}")
                if image_shape is not None and pixels.shape != image_shape:
                    raise InvalidValueError(
                        f"picture {number} is {format_image_shape(pixels.shape)}, "
                        f"but the pictures before it are {format_image_shape(image_shape)}"
                    )
                image_shape = pixels.shape
                rows.append(pixels.ravel() > 0)
                labels.append(label)
    if image_shape is None:
        raise InvalidValueError('there are no pictures; write them like T = ["### .#. .#."]')
    return Pictures(np.array(rows), np.array(labels, dtype=object), image_shape)
