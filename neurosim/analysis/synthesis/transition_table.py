"""Transition tables as textbooks print them: a row for each state, a column for each symbol."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from neurosim.data.tables.cell_text import (
    is_missing_cell,
    normalize_cell_text,
    normalize_class_label,
    quote_and_truncate,
)
from neurosim.errors import InvalidValueError, UnknownNameError, make_unknown_name_error
from neurosim.io.number_parsing import parse_spreadsheet_number
from neurosim.logic.automaton import (
    EMPTY_WORD,
    MAX_STATES,
    StateMachine,
    make_too_many_states_error,
)
from neurosim.reporting.formatting import format_count

type Rows = dict[int, list[str]]  # by line number

_MAX_EXTRA_ROWS = 100  # the header, titles, comments and horizontal rules
_MAX_COLUMNS = 1000
_MAX_OUTPUT_BITS = 64  # of all output columns together

_ARROW = r"(?:[-=\N{EN DASH}\N{EM DASH}]{0,3}>|[→⇒⟶➔➜])"
_MARKS = rf"(?:{_ARROW}|[*\N{{ASTERISK OPERATOR}}\s])"
_ONLY_MARKS = re.compile(rf"{_MARKS}*+")
_MARKED_NAME = re.compile(rf"({_MARKS}*+)(.*?)( ?\*?)", re.DOTALL)
_BOLD = re.compile(r"\*\*([^\s*][^*]*)\*\*")
_COMMENT = re.compile(r"#(?!\d)|%|//|```")  # the last is the fence around pasted code
_NUMBER = re.compile(r"\d[\d.eE+]*")
_HORIZONTAL_RULE = re.compile(r"[-=~_:+|─┼\s]*")
_SET = re.compile(r"\{(.*)\}|\[(.*)\]", re.DOTALL)

_STATE_HEADING = re.compile(r"(?i)(?:(?:current|present) )?states?")
_ACCEPT_HEADING = re.compile(r"(?i)(?:is[ _])?(?:accept(?:s|ing)?|final|output)(?:[ _]state)?\??")
_OUTPUT_HEADING = re.compile(r"(?i:out(?:put)?)(?: ?[:=] ?| )(?!(?i:state)$)(.+)")
_START_HEADING = re.compile(r"(?i)(?:is[ _])?(?:start|initial)(?:[ _]state)?\??")
_EMPTY_WORD_HEADINGS = ("ε", "ϵ", "λ", "eps", "epsilon", "lambda")
_NO_STATE = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "∅", "Ø", "ø", "φ", "ϕ", "Φ")
_FLAGS = dict.fromkeys(["yes", "y", "*", "✓"], True) | dict.fromkeys(["no", "n", *_NO_STATE], False)

_MEALY_ADVICE = (
    "an output on a transition makes a Mealy machine, which is not read; "
    "give each state its output, in a column such as output y"
)
_HEADER_RULE = "the first row must name the state column and two or more different symbols"


class _Columns(NamedTuple):
    """The index of each column, by what it holds."""

    state: int
    marks: list[int]  # to the left of the names, with nothing but -> and *
    accept: int | None
    start: int | None
    symbols: dict[str, int]
    outputs: dict[str, int]  # of a Moore machine


class _State(NamedTuple):
    """A state's row, apart from its transitions."""

    name: str
    line: int
    is_start: bool
    accepts: bool


def parse_transition_table(rows: Rows, notes: list[str]) -> StateMachine:
    """Read the automaton in `rows`. What had to be assumed is added to `notes`."""
    if len(rows) > MAX_STATES + _MAX_EXTRA_ROWS:
        raise make_too_many_states_error()
    header, body = _split_header_from_body(_clean_transition_table_rows(rows), notes)
    columns = _detect_transition_column_roles(header, body)
    states = [_parse_automaton_state_row(line, row, columns, header) for line, row in body.items()]
    indices: dict[str, int] = {}
    for state in states:
        if state.name in indices:
            raise InvalidValueError(
                f"{state.name!r} has a row already; give one row for each state", line=state.line
            )
        indices[state.name] = len(indices)
    _check_first_row_is_header(header, columns, indices)

    set_states = {_normalize_state_name(name): index for name, index in indices.items()}
    transitions = defaultdict[int, dict[str, list[int]]](dict)
    for index, (line, row) in enumerate(body.items()):
        for symbol, column in columns.symbols.items():
            try:
                transitions[index][symbol] = _parse_next_states(row[column], indices, set_states)
            except UnknownNameError as error:
                message = error.message
                if row[column].rpartition("/")[0].strip() in indices:
                    message = _MEALY_ADVICE
                raise _make_cell_error(message, line, header[column]) from None
    accepting_states = {index for index, state in enumerate(states) if state.accepts}
    outputs = _parse_output_columns(header, body, columns.outputs)
    if outputs:
        if accepting_states:
            raise InvalidValueError(
                "the table has both outputs and accepting states; "
                "replace the marks by one more column, such as output accept"
            )
        accepting_states = {
            index for numbers in outputs.values() for index, number in enumerate(numbers) if number
        }
    elif not accepting_states:
        raise InvalidValueError(
            "no state accepts; put one * before those that do (bold type is not a mark), "
            "or add a column named accept, or one such as output q for each output"
        )
    start_states = [index for index, state in enumerate(states) if state.is_start]
    if not start_states:
        targets = {index for row in transitions.values() for cell in row.values() for index in cell}
        unreferenced = [states[index] for index in range(1, len(states)) if index not in targets]
        _check_no_unknown_state_marks(unreferenced)
    symbols = [symbol for symbol in columns.symbols if symbol != EMPTY_WORD]
    return StateMachine(
        list(indices), symbols, start_states or [0], accepting_states, transitions, outputs
    )


def _clean_transition_table_rows(rows: Rows) -> Rows:
    """Remove bold type, comments and horizontal rules, and join cells that were split."""
    normalized: Rows = {}
    for line, row in rows.items():
        if len(row) > _MAX_COLUMNS:
            raise InvalidValueError(
                f"a row may have {_MAX_COLUMNS:,} cells, got {len(row):,}", line=line
            )
        cells = list(map(_normalize_transition_cell, row))
        first_cell = next(filter(None, cells), "")
        is_corner = first_cell == "#" and not normalized  # as a heading for numbered states
        is_comment = _COMMENT.match(first_cell) and not is_corner
        if not is_comment and not _HORIZONTAL_RULE.fullmatch("".join(cells)):
            normalized[line] = _rejoin_split_state_sets(cells)
    return normalized


def _normalize_transition_cell(cell: str) -> str:
    """pandas writes the state 1 as 1.0 in a column that has an empty cell."""
    text = _BOLD.sub(r"\1", " ".join(normalize_cell_text(cell).split()))
    return normalize_class_label(text) if _NUMBER.fullmatch(text) else text


def _rejoin_split_state_sets(cells: list[str]) -> list[str]:
    """Without quotes, the separator splits `{s,t}` into two cells."""
    joined: list[str] = []
    for cell in cells:
        if joined and joined[-1].count("{") > joined[-1].count("}"):
            joined[-1] = f"{joined[-1].removesuffix(',')},{cell}"
        else:
            joined.append(cell)
    return joined


def _split_header_from_body(rows: Rows, notes: list[str]) -> tuple[list[str], Rows]:
    """Return the header and the rows below it, all of one length. Titles are skipped."""
    lengths = Counter(len(row) for row in rows.values() if _count_nonempty_cells(row) > 1)
    if not lengths:
        raise InvalidValueError(f"{_HEADER_RULE}, as in state,0,1,accept")
    rows = _join_marks_to_state_names(rows, min(lengths))
    lengths = Counter(len(row) for row in rows.values() if _count_nonempty_cells(row) > 1)
    width = max(reversed(lengths), key=lengths.__getitem__)
    candidates = {
        line: row
        for line, row in rows.items()
        if _count_nonempty_cells(row) > 1 and len(row) >= width - 1 and not any(row[width:])
    }
    # A title of several cells may come first, so a row with the heading "state" is preferred.
    labelled = (
        line
        for line, row in candidates.items()
        if _count_nonempty_cells(row) > 2 and any(map(_STATE_HEADING.fullmatch, row))
    )
    header_line = next(labelled, min(candidates))
    if titles := [row for line, row in rows.items() if line < header_line]:
        title = quote_and_truncate(" ".join(filter(None, titles[0])))
        notes.append(f"skipped {format_count(len(titles), 'line')} above the table, from {title}")
    header = rows[header_line][:width]
    if len(header) < width:  # between spaces, the empty cell above the states leaves no trace
        header = ["", *header]
    body = {line: row for line, row in rows.items() if line > header_line}
    if not body:
        raise InvalidValueError("no states follow the header", line=header_line)
    for line, row in body.items():
        if len(row) < width or any(row[width:]):
            raise InvalidValueError(
                f"the row has {format_count(len(row), 'cell')}, and the table has {width} columns; "
                "write - for no next state, and {s, t} for several",
                line=line,
            )
    return header, body


def _join_marks_to_state_names(rows: Rows, min_length: int) -> Rows:
    """Between spaces, `-> q0` is two cells, so its row is longer than those with no mark."""
    if any(not row[0] for row in rows.values()):
        return rows  # the separator keeps empty cells, so marks have a column of their own
    joined = {}
    for line, row in rows.items():
        cells = list(row)
        while len(cells) > min_length and _ONLY_MARKS.fullmatch(cells[0]):
            cells[:2] = [f"{cells[0]} {cells[1]}"]
        joined[line] = cells
    return joined


def _count_nonempty_cells(row: list[str]) -> int:
    return sum(map(bool, row))


def _detect_transition_column_roles(header: list[str], body: Rows) -> _Columns:
    cells = {column: [row[column] for row in body.values()] for column in range(len(header))}
    used = [column for column in cells if header[column] or any(cells[column])]
    marks = []
    while len(used) > 1 and all(map(_ONLY_MARKS.fullmatch, cells[used[0]])):
        marks.append(used.pop(0))
    state = next((column for column in used if _STATE_HEADING.fullmatch(header[column])), used[0])
    # A column to the left of the states that has no name is the row index of pandas or R.
    others = [column for column in used if column > state or (column < state and header[column])]

    accept_columns = [column for column in others if _ACCEPT_HEADING.fullmatch(header[column])]
    accept = _get_unique_column_index(header, accept_columns)
    # An input may be called start as well. Its cells are then states.
    names = {_split_marks_from_state_name(cell)[1] for cell in cells[state]}
    start_columns = [
        column
        for column in others
        if _START_HEADING.fullmatch(header[column])
        and all(_parse_yes_no_cell(cell) is not None for cell in cells[column])
        and any(map(_parse_yes_no_cell, cells[column]))
    ]
    start = _get_unique_column_index(header, start_columns)
    if start is not None and names.issuperset(set(cells[start]).difference(_NO_STATE)):
        raise InvalidValueError(
            f"the column {header[start]!r} may mark the start state or be a symbol; "
            "write yes and no in it for the first, and rename it for the second"
        )

    symbols: dict[str, int] = {}
    outputs: dict[str, int] = {}
    for column in others:
        if column in (accept, start):
            continue
        if match := _OUTPUT_HEADING.fullmatch(header[column]):
            if match[1] in outputs:
                raise InvalidValueError(f"the output {match[1]!r} has two columns; keep one")
            outputs[match[1]] = column
            continue
        if is_missing_cell(header[column]) and header[column] != "?":
            raise InvalidValueError(
                f"{_HEADER_RULE}, but its cell {column + 1} is {header[column] or 'empty'}"
            )
        for symbol in _parse_heading_symbols(header[column]):
            if symbol in symbols:
                raise InvalidValueError(f"{_HEADER_RULE}, but {header[column]!r} is repeated")
            symbols[symbol] = column
    if len(symbols) < 2:
        raise InvalidValueError(f"{_HEADER_RULE}, as in state,0,1,accept")
    return _Columns(state, marks, accept, start, symbols, outputs)


def _get_unique_column_index(header: list[str], columns: list[int]) -> int | None:
    if len(columns) > 1:
        raise InvalidValueError(
            f"the columns {header[columns[0]]!r} and {header[columns[1]]!r} mean the same; keep one"
        )
    return columns[0] if columns else None


def _parse_heading_symbols(heading: str) -> list[str]:
    """A heading such as `a, b` gives two symbols the same transitions."""
    symbols = re.split(r", ?", heading) if re.fullmatch(r"\w+(?:, ?\w+)+", heading) else [heading]
    return [EMPTY_WORD if symbol.lower() in _EMPTY_WORD_HEADINGS else symbol for symbol in symbols]


def _check_first_row_is_header(
    header: list[str], columns: _Columns, indices: dict[str, int]
) -> None:
    """Refuse a first row that reads as the row of a state."""
    marks, corner = _split_marks_from_state_name(header[columns.state])
    has_state_names = all(
        symbol in indices and not symbol.isdecimal() for symbol in columns.symbols
    )
    if has_state_names or corner.isdecimal() or (marks and corner):
        raise InvalidValueError(
            f"{_HEADER_RULE}, as in state,0,1,accept; got {quote_and_truncate(','.join(header))}"
        )


def _parse_automaton_state_row(
    line: int, row: list[str], columns: _Columns, header: list[str]
) -> _State:
    cell = row[columns.state]
    marks, name = _split_marks_from_state_name(cell)
    if not name:
        raise InvalidValueError("the state has no name; give one row for each state", line=line)
    if cell.endswith("*") and "*" in cell.partition(name)[0]:
        raise InvalidValueError(
            f"the stars of {quote_and_truncate(cell)} may mean italics or an accepting state; "
            f"write {name} or *{name}",
            line=line,
        )
    marks += "".join(row[column] for column in columns.marks)

    def resolve_start_or_accept_flag(column: int | None, is_marked: bool, conflict: str) -> bool:
        if column is None or not row[column]:
            return is_marked
        flag = _parse_yes_no_cell(row[column])
        if flag is None:
            message = f"must be 1 or 0, got {quote_and_truncate(row[column])}"
            if row[column].isdecimal() and column == columns.accept:
                message += "; a column of numbers needs a name, as in output count"
            raise _make_cell_error(message, line, header[column])
        if is_marked and not flag:
            raise _make_cell_error(conflict, line, header[column])
        return flag

    has_arrow = bool(re.search(_ARROW, marks))
    has_star = bool(re.sub(_ARROW, "", marks).strip())
    is_start = resolve_start_or_accept_flag(
        columns.start, has_arrow, "it has an arrow, but its row says no"
    )
    accepts = resolve_start_or_accept_flag(
        columns.accept, has_star, "it has a *, but its row says that it rejects"
    )
    return _State(name, line, is_start, accepts)


def _parse_output_columns(
    header: list[str], body: Rows, columns: dict[str, int]
) -> dict[str, list[int]]:
    """Return each output's number in each state."""
    outputs = {}
    for name, column in columns.items():
        cells = {line: row[column] for line, row in body.items()}
        base = _detect_output_number_base(cells, header[column])
        outputs[name] = [
            _parse_output_cell(cell, base, line, header[column]) for line, cell in cells.items()
        ]
        if not any(outputs[name]):
            raise InvalidValueError(f"the output {name!r} is 0 in every state; remove its column")
    bit_count = sum(max(numbers).bit_length() for numbers in outputs.values())
    if bit_count > _MAX_OUTPUT_BITS:
        raise InvalidValueError(
            f"the outputs may have {_MAX_OUTPUT_BITS} bits in all, got {bit_count:,}"
        )
    return outputs


def _detect_output_number_base(cells: dict[int, str], heading: str) -> int:
    """Return 2 for cells such as 00, 01, 10. A spreadsheet drops the zeros that show this."""
    long_cells = {line: cell for line, cell in cells.items() if len(cell) > 1}
    if not long_cells or not all(re.fullmatch("[01]+", cell) for cell in cells.values()):
        return 10
    if any(cell.startswith("0") for cell in long_cells.values()):
        return 2
    line, cell = next(iter(long_cells.items()))
    raise _make_cell_error(
        f"is {cell:.20} binary or decimal? Write 0b{cell:.20} or {hex(int(cell[:20]))}",
        line,
        heading,
    )


def _parse_output_cell(cell: str, base: int, line: int, heading: str) -> int:
    if re.fullmatch(r"[0-9]{1,64}", cell):
        return int(cell, base)
    if re.fullmatch(r"(?i)0b[01]{1,64}|0x[0-9a-f]{1,16}", cell):
        return int(cell, 0)
    if cell in _NO_STATE or (flag := _parse_yes_no_cell(cell)) is None:
        message = f"must be 0, 1 or a larger integer, got {quote_and_truncate(cell)}"
        raise _make_cell_error(message, line, heading)
    return int(flag)


def _split_marks_from_state_name(cell: str) -> tuple[str, str]:
    """Return the arrows and stars around a state's name, and the name."""
    match = _MARKED_NAME.fullmatch(cell)
    assert match is not None
    return match[1] + match[3], match[2]


def _parse_yes_no_cell(cell: str) -> bool | None:
    return _FLAGS.get(cell.lower(), {0.0: False, 1.0: True}.get(parse_spreadsheet_number(cell)))


def _check_no_unknown_state_marks(unreferenced: list[_State]) -> None:
    """A mark that is not known stays in the name, and then no transition leads to that state."""
    for state in unreferenced:
        if not re.fullmatch(r"\w+", state.name) and not _SET.fullmatch(state.name):
            raise InvalidValueError(
                f"no transition leads to {quote_and_truncate(state.name)}, and no state "
                "is marked as the start; put -> before the start state",
                line=state.line,
            )


def _normalize_state_name(name: str) -> frozenset[str] | str:
    """In a table from the subset construction, `{s, t}` and `{t,s}` are the same state."""
    if name.startswith("{") and name.endswith("}"):
        return frozenset(name[1:-1].replace(",", " ").split())
    return name


def _parse_next_states(
    cell: str, indices: dict[str, int], set_states: dict[frozenset[str] | str, int]
) -> list[int]:
    """Return the state that `cell` names, or else each of those that it lists."""
    text = _split_marks_from_state_name(cell)[1]
    if text in indices:
        return [indices[text]]
    if (key := _normalize_state_name(text)) in set_states:
        return [set_states[key]]
    if members := _SET.fullmatch(text):
        text = members[1] or members[2] or ""
    targets = []
    for part in re.split("[,;|]", text):
        item = _split_marks_from_state_name(part.strip())[1]
        is_list = item not in indices and all(word in indices for word in item.split())
        for name in item.split() if is_list else [item]:
            if name in indices:
                targets.append(indices[name])
            elif name not in _NO_STATE:
                raise make_unknown_name_error("state", name, indices)
    return targets


def _make_cell_error(message: str, line: int, heading: str) -> InvalidValueError:
    return InvalidValueError(
        f"column {quote_and_truncate(heading)}: {message}", line=line, column=heading
    )
