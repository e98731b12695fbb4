"""A training's weights, wrong rows and loss by epoch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from neurosim.arrays import Floats, Integers
from neurosim.dataframes import NamedColumn, build_dataframe
from neurosim.model.snapshot import Snapshot
from neurosim.reporting.blocks import Block, Paragraph, Table
from neurosim.reporting.formatting import format_compact_number, format_count
from neurosim.reporting.html import render_html
from neurosim.reporting.plain_text import render_text

if TYPE_CHECKING:
    from pandas import DataFrame

_MAX_DISPLAYED_ROWS = 20
_MAX_DISPLAYED_COLUMNS = 12


@dataclass(frozen=True, eq=False)
class WeightHistory:
    """The running weights at the start and after each epoch; in a long run, after a sample.

    `TrainingResult.history` returns one. It prints as a table.

    Attributes
    ----------
    epochs : numpy.ndarray
        The epoch of each point. Epoch 0 is the start.
    wrong : numpy.ndarray
        The number of mispredicted rows. It has no meaning for numeric targets.
    parameters : numpy.ndarray
        Points x parameters, in the layout of `network.snapshot().parameters`.
    positions : numpy.ndarray
        The number of steps taken.
    loss : numpy.ndarray or None
        None unless the rule minimizes a loss.
    """

    start: Snapshot
    epochs: Integers
    wrong: Integers
    parameters: Floats
    positions: Integers
    loss: Floats | None = None
    has_numeric_targets: bool = False

    def to_dataframe(self) -> DataFrame:
        """Return a pandas frame with a row for each epoch, and a column for each parameter.

        Examples
        --------
        >>> import neurosim as ns
        >>> frame = ns.train([[0], [1]], [0, 1], order="given").history().to_dataframe()
        >>> list(frame)
        ['wrong', 'y w(x1)', 'y threshold']
        """
        return build_dataframe(self._list_named_columns(), ("epoch", self.epochs))

    def _list_named_columns(self) -> list[NamedColumn]:
        columns: list[NamedColumn] = [] if self.has_numeric_targets else [("wrong", self.wrong)]
        if self.loss is not None:
            columns.append(("loss", self.loss))
        notation = self.start.notation
        for node in self.start.neurons.tolist():
            name = self.start.names[node]
            *weights, (_, threshold_index) = self.start.get_parameter_indices(node)
            for source, index in weights:
                columns.append((f"{name} w({source})", self.parameters[:, index]))
            thresholds = self.parameters[:, threshold_index]
            columns.append((f"{name} {notation.name}", notation.sign * thresholds + 0.0))
        return columns

    def _build_report(self) -> list[Block]:
        """Return a table of evenly spaced epochs and the first columns."""
        all_columns = self._list_named_columns()
        columns = all_columns[:_MAX_DISPLAYED_COLUMNS]
        row_count = min(len(self.epochs), _MAX_DISPLAYED_ROWS)
        points = np.linspace(0, len(self.epochs) - 1, row_count).round().astype(np.int64)
        values = np.column_stack([column for _, column in columns])[points]
        rows = [
            [str(epoch), *map(format_compact_number, row)]
            for epoch, row in zip(self.epochs[points], values.tolist(), strict=True)
        ]
        blocks: list[Block] = [Table(["epoch", *(name for name, _ in columns)], rows, [1])]
        if row_count < len(self.epochs) or len(columns) < len(all_columns):
            size = f"{format_count(len(self.epochs), 'row')} of {len(all_columns):,} columns"
            blocks.append(Paragraph(f"This is a sample; to_dataframe() has all {size}."))
        return blocks

    def __repr__(self) -> str:
        return render_text(self._build_report())

    def _repr_html_(self) -> str:
        return render_html(self._build_report())
