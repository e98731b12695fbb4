"""The table that a student fills in by hand, with one row for each step of training."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, islice, pairwise
from math import nan
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from neurosim import limits
from neurosim.dataframes import NamedColumn, build_dataframe
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.model.notation import BIAS
from neurosim.reporting.blocks import Block, Paragraph, Table
from neurosim.reporting.csv_text import render_csv
from neurosim.reporting.formatting import NumberFormatter, format_count, format_number
from neurosim.reporting.html import render_html
from neurosim.reporting.latex import render_latex_table
from neurosim.reporting.markdown import render_markdown_table
from neurosim.reporting.messages import Setting
from neurosim.reporting.plain_text import LINE_WIDTH, get_display_width, render_text
from neurosim.training.step import TrainingStep
from neurosim.training.undo import Replay
from neurosim.validation import check_choice, check_integer

if TYPE_CHECKING:
    from pandas import DataFrame

FORMATS = ("text", "csv", "markdown", "latex")
_MAX_CELLS = 5_000_000
_DEFAULT_TEXT_ROWS = 1000
_DEFAULT_TEXT_CELLS = 100_000
# What fits on LaTeX's default page.
_PAGE_WIDTH = 63  # characters
_PAGE_ROWS = 41

# A "working" is an intermediate value of the error, such as the margin.
ColumnKind = Literal[
    "epoch", "row", "input", "sum", "output", "target", "working", "error",
    "weight", "threshold", "bias",
]  # fmt: skip
_PARAMETER_KINDS = ("weight", "threshold", "bias")


class Column(NamedTuple):
    """What one column holds."""

    heading: str
    kind: ColumnKind
    neuron: str | None = None
    source: str | None = None  # the name of an input, or of the node that a weight comes from


class _Cell(NamedTuple):
    column: Column
    value: float
    previous_value: float | None = None  # of a parameter, before the step


_INDEX_COLUMNS = Column("epoch", "epoch"), Column("row", "row")


@dataclass(frozen=True)
class ByHandTable:
    """A row for each step, with the weights after it. `start` has the weights before the first."""

    columns: list[Column]
    start: list[str]
    rows: list[list[str]]

    @classmethod
    def from_steps(
        cls, steps: Iterable[TrainingStep], formatter: NumberFormatter = format_number
    ) -> Self:
        columns = list(_INDEX_COLUMNS)
        start = ["", "start"]
        rows: list[list[str]] = []
        for step in steps:
            cells = list(_iter_by_hand_table_cells(step))
            if not rows:
                for column, _, previous_value in cells:
                    columns.append(column)
                    start.append("" if previous_value is None else formatter(previous_value))
            row_number = "" if step.row is None else str(step.row + 1)
            rows.append([str(step.epoch), row_number, *(formatter(cell.value) for cell in cells)])
        return cls(columns, start, rows)

    @property
    def header(self) -> list[str]:
        return [column.heading for column in self.columns]

    @property
    def lines(self) -> list[list[str]]:
        """The header, the starting weights, and the rows."""
        return [self.header, self.start, *self.rows]

    @property
    def group_starts(self) -> list[int]:
        """The first column of each group: the inputs, a neuron's arithmetic, or its weights."""
        keys = [
            (column.neuron, column.kind == "input", column.kind in _PARAMETER_KINDS)
            for column in self.columns
        ]
        return [index for index in range(1, len(keys)) if keys[index] != keys[index - 1]]

    @property
    def has_hidden_neurons(self) -> bool:
        outputs = {column.neuron for column in self.columns if column.kind == "target"}
        return any(column.neuron not in (None, *outputs) for column in self.columns)

    def measure_column_widths(self, gap: int) -> list[int]:
        """Return the width of each column in characters, including `gap`."""
        return [max(map(get_display_width, cells)) + gap for cells in zip(*self.lines, strict=True)]

    def split_by_neuron(self, column_widths: list[int], max_width: int) -> list[Self]:
        """Return a table for each neuron, or several if it would be wider than `max_width`."""
        index_width = sum(column_widths[: len(_INDEX_COLUMNS)])
        parts: list[list[int]] = []

        def columns_fit_last_part(indices: Iterable[int]) -> bool:
            width = sum(column_widths[index] for index in [*parts[-1], *indices])
            return not parts[-1] or index_width + width <= max_width

        for start, stop in pairwise([*self.group_starts, len(self.columns)]):
            is_same_neuron = self.columns[start].neuron == self.columns[start - 1].neuron
            if not (parts and is_same_neuron and columns_fit_last_part(range(start, stop))):
                parts.append([])
            for index in range(start, stop):
                if not columns_fit_last_part([index]):
                    parts.append([])
                parts[-1].append(index)
        return [self.select_columns([*range(len(_INDEX_COLUMNS)), *part]) for part in parts]

    def select_columns(self, indices: list[int]) -> Self:
        """Return the table with only the columns at `indices`."""
        start, *rows = ([line[index] for index in indices] for line in self.lines[1:])
        return type(self)([self.columns[index] for index in indices], start, rows)


def build_by_hand_report(table: ByHandTable) -> list[Table]:
    """Return the table as one block; with hidden neurons, as several that each fit a line."""
    parts = [table]
    if table.has_hidden_neurons:
        parts = table.split_by_neuron(table.measure_column_widths(gap=3), LINE_WIDTH)
    return [Table(part.header, part.lines[1:], part.group_starts) for part in parts]


class ByHandText(str):
    """The by-hand table as text, which a notebook shows as a table."""

    _blocks: list[Block]
    _replay: Replay
    _limit: int | None

    def __new__(cls, text: str, blocks: list[Block], replay: Replay, limit: int | None) -> Self:
        instance = super().__new__(cls, text)
        instance._blocks = blocks
        instance._replay = replay
        instance._limit = limit
        return instance

    def to_dataframe(self) -> DataFrame:
        """Return a pandas frame with unrounded numbers, and a row for each step up to `limit`.

        Examples
        --------
        >>> import neurosim as ns
        >>> frame = ns.train([[0], [1]], [0, 1], order="given").table().to_dataframe()
        >>> frame.loc[1, ["epoch", "row", "error", "threshold"]].tolist()
        [1.0, 1.0, -1.0, 0.1]
        """
        row_count = _count_rows_to_render(self._replay, "csv", self._limit)
        table = ByHandTable.from_steps(islice(self._replay.iter_steps(), row_count), repr)
        columns: list[NamedColumn] = []
        for index, column in enumerate(table.columns):
            parse_cell = int if column in _INDEX_COLUMNS else float
            cells = (row[index] for row in table.rows)
            columns.append((column.heading, [parse_cell(cell) if cell else nan for cell in cells]))
        return build_dataframe(columns, ("step", range(1, row_count + 1)))

    def _repr_html_(self) -> str:
        return render_html(self._blocks)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """Pickle and copy only the text."""
        return str, (str(self),)


def render_by_hand_table(
    replay: Replay, format: str, limit: int | None, formatter: NumberFormatter
) -> str:
    """Return the first `limit` steps in one of the `FORMATS`. Only text has a default limit."""
    with add_error_key("format"):
        format = check_choice(format, FORMATS)
    row_count = _count_rows_to_render(replay, format, limit)
    table = ByHandTable.from_steps(islice(replay.iter_steps(), row_count), formatter)
    if format == "csv":  # it is for programs, so it is never split
        return render_csv(table.lines)
    if format == "latex":
        return _render_latex_pages(table)
    blocks = build_by_hand_report(table)
    if format == "markdown":
        return "\n".join(render_markdown_table(block) for block in blocks)
    text = render_text(blocks) + "\n"
    notes = []
    if omitted_count := replay.step_count - row_count:
        notes.append(Paragraph(f"… and {format_count(omitted_count, 'more row')}"))
        text += render_text(notes) + "\n"
    return ByHandText(text, [*blocks, *notes], replay, limit)


def _count_rows_to_render(replay: Replay, format: str, limit: int | None) -> int:
    column_count = len(ByHandTable.from_steps(islice(replay.iter_steps(), 1)).columns)
    if limit is not None:
        with add_error_key("limit"):
            limit = check_integer(limit, 1, limits.MAX_EPOCHS)
    elif format == "text":
        limit = max(min(_DEFAULT_TEXT_ROWS, _DEFAULT_TEXT_CELLS // column_count), 1)
    row_count = min(limit or replay.step_count, replay.step_count)
    if row_count * column_count > _MAX_CELLS:
        raise InvalidValueError(
            t"the table has {format_count(replay.step_count, 'row')} of {column_count:,} cells, "
            t"and the maximum is {_MAX_CELLS:,} cells; select its first rows with "
            t"{Setting('limit')}",
            id="table_too_large",
            row_count=replay.step_count,
            column_count=column_count,
        )
    return row_count


def _render_latex_pages(table: ByHandTable) -> str:
    """Return tables that each fit on a page, since LaTeX cannot break a `tabular`."""
    parts = [table]
    column_widths = table.measure_column_widths(gap=1)
    if table.has_hidden_neurons or sum(column_widths) > _PAGE_WIDTH:
        parts = table.split_by_neuron(column_widths, _PAGE_WIDTH)
    return "\n\\medskip\n".join(
        render_latex_table(Table(part.header, rows, part.group_starts))
        for part in parts
        for rows in batched(part.lines[1:], _PAGE_ROWS, strict=False)
    )


def _iter_by_hand_table_cells(step: TrainingStep) -> Iterator[_Cell]:
    notation = step.snapshot.notation
    for name, value in step.inputs.items():
        yield _Cell(Column(name, "input", source=name), value)
    for name in step.errors:
        prefix = f"{name} " if len(step.errors) > 1 else ""
        for heading, kind, value in _iter_neuron_arithmetic_values(step, name):
            yield _Cell(Column(prefix + heading, kind, name), value)
        *weights, threshold = step.get_weight_changes(name)
        for _, source, before, after in weights:
            yield _Cell(Column(f"{prefix}w({source})", "weight", name, source), after, before)
        column = Column(prefix + notation.name, "bias" if notation == BIAS else "threshold", name)
        yield _Cell(
            column,
            notation.to_threshold_or_bias(threshold.after),
            notation.to_threshold_or_bias(threshold.before),
        )


def _iter_neuron_arithmetic_values(
    step: TrainingStep, name: str
) -> Iterator[tuple[str, ColumnKind, float]]:
    """Yield the heading, kind and value of each number from a neuron's sum to its error."""
    notation = step.snapshot.notation
    response = step.responses[name]
    if notation == BIAS:
        total = response.z
    elif response.z:
        total = response.potential
    else:  # on a tie the sum equals the threshold, regardless of rounding
        total = step.get_weight_changes(name)[-1].before
    yield notation.sum_name, "sum", total
    yield "output", "output", response.output
    if name in step.attempts:
        yield "target", "target", step.attempts[name].target
        for heading, value in step.get_rule(name).table_columns(step.attempts[name]).items():
            yield heading, "working", value
    yield step.get_error_term_label(name), "error", step.errors[name]
