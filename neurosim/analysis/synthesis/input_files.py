"""Reading the input file of a synthesis, which holds an automaton or a truth table."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurosim.analysis.synthesis.transition_table import parse_transition_table
from neurosim.data.tables import Table, read_table, read_table_file_rows
from neurosim.data.tables.delimited import SEPARATORS
from neurosim.data.tables.truth_tables import (
    INVALID_TRUTH_TABLE,
    TruthTable,
    extract_truth_table_outputs,
)
from neurosim.errors import InvalidValueError, NeurosimError
from neurosim.io.file_reading import read_file_bytes
from neurosim.io.file_types import (
    ARFF,
    GZIP_MAGIC,
    JFLAP,
    FileRole,
    check_file_type,
    identify_file_type,
)
from neurosim.io.jflap import read_jflap
from neurosim.logic.automaton import StateMachine
from neurosim.reporting.formatting import format_truncated_list

_MAX_AUTOMATON_BYTES = 2**21
_SAMPLE_ROW_COUNT = 100


class TruthColumns(NamedTuple):
    """A truth table's input names, and each output's truth column, such as "0110"."""

    inputs: list[str]
    columns: dict[str, str]
    notes: list[str]


def read_synthesis_file(path: Path, notes: list[str]) -> StateMachine | TruthColumns:
    """Read an automaton or a truth table. What had to be assumed is added to `notes`."""
    machine_notes: list[str] = []
    try:
        machine = _read_state_machine(path, machine_notes)
    except NeurosimError:
        truth = _read_truth_columns(path)
        if truth is None:
            raise
        notes += truth.notes
        return truth
    # With the states 0 and 1 and a column named "output", a table can be both.
    has_bit_states = set(machine.state_names) <= {"0", "1", "X", "x"}
    truth = _read_truth_columns(path) if has_bit_states else None
    if truth and truth.inputs[0].lower() != "state" and "output" in map(str.lower, truth.columns):
        raise InvalidValueError(
            "this may be a truth table or a transition table; for a truth table rename the "
            "column 'output', and for a transition table name the first column 'state'",
            id="ambiguous_table_kind",
        )
    notes += machine_notes
    return machine


def _read_state_machine(path: Path, notes: list[str]) -> StateMachine:
    """Read a JFLAP file or a transition table. What had to be assumed is added to `notes`."""
    data = read_file_bytes(path, _MAX_AUTOMATON_BYTES)
    file_type = identify_file_type(path, data)
    if file_type is JFLAP:
        return read_jflap(data)
    if not data.startswith(GZIP_MAGIC):  # `read_table_file_rows` decompresses and checks gzip
        check_file_type(file_type, FileRole.AUTOMATON, FileRole.TABLE)
    if file_type is ARFF:
        table = read_table(path)
        rows = dict(enumerate([table.names or [], *map(table.get_row, range(len(table)))]))
    else:
        rows = read_table_file_rows(path, _MAX_AUTOMATON_BYTES, notes, SEPARATORS)
    return parse_transition_table(rows, notes)


def _read_truth_columns(path: Path) -> TruthColumns | None:
    try:
        table = read_table(path)
    except NeurosimError as error:
        # A transition table may have a bar too, after its one column of states.
        if error.id == INVALID_TRUTH_TABLE and error.fields["input_count"] > 1:
            raise
        return None
    if table.get_column_name(0).lower() == "state" and len(table) <= 2:
        return None  # a transition table with the states 0 and 1
    if (extracted := extract_truth_table_outputs(table)) is None:
        if _resembles_truth_table(table):
            raise InvalidValueError(
                "a truth table needs a header, an empty column between its inputs and its outputs, "
                "0, 1 or X in every other cell, and at most one row for each input combination"
            )
        return None
    inputs, outputs = extracted
    notes = list(table.notes)
    if not isinstance(table, TruthTable):
        notes.append(
            f"the table has no divider; its inputs are taken to be {format_truncated_list(inputs)}"
        )
    columns = {}
    for name, values in outputs.items():
        is_dont_care = np.isnan(values)
        if is_dont_care.all():
            notes.append(f"{name} is a don't-care in every row, and is built as 0")
            is_dont_care[:] = False
        columns[name] = "".join(np.select([values == 1, is_dont_care], ["1", "-"], "0"))
    return TruthColumns(inputs, columns, notes)


def _resembles_truth_table(table: Table) -> bool:
    """Return whether nearly all cells are bits, and the first column repeats, as states cannot."""
    rows = [table.get_row(row) for row in range(min(len(table), _SAMPLE_ROW_COUNT))]
    cells = [cell.strip().upper() for row in rows for cell in row if cell.strip()]
    bit_count = sum(cell in ("0", "1", "X", "T", "F") for cell in cells)
    return bit_count > 0.8 * len(cells) and len({row[0] for row in rows}) < len(rows)
