"""Stored patterns and recalls as report blocks, and as JSON."""

from collections.abc import Iterator, Mapping
from itertools import batched
from typing import Any

import numpy as np

from neurosim.memory.recall import Recall
from neurosim.reporting.blocks import Block, Paragraph, Preformatted, Section, Table
from neurosim.reporting.formatting import (
    NumberFormatter,
    format_count,
    format_number,
    format_truncated_list,
    round_for_display,
    truncate_name,
)
from neurosim.reporting.plain_text import LINE_WIDTH, get_display_width

_MAX_LISTED_CHANGES = 20
_MAX_STATE_COLUMN_WIDTH = 40  # characters
_MAX_PICTURE_HEIGHT = 32
_PICTURE_GAP = 3


def build_stored_patterns_section(
    recalls: Mapping[str, Recall], pattern_count: int, formatter: NumberFormatter = format_number
) -> Section:
    """Return the patterns with their energy and stability. Each recall starts at its pattern."""
    pictures = {truncate_name(name): recall.format_state(0) for name, recall in recalls.items()}
    rows = []
    for name, recall in recalls.items():
        energy = "" if recall.energy is None else formatter(recall.energy[0])
        stability = "stable" if recall.settled_tick == 0 else "unstable"
        rows.append([truncate_name(name), stability, energy])
    blocks: list[Block] = [
        *_render_pictures_side_by_side(pictures),
        Table(["pattern", "state", "energy"], rows, label_columns=2),
    ]
    if omitted_count := pattern_count - len(recalls):
        blocks.append(Paragraph(f"… and {format_count(omitted_count, 'more pattern')}"))
    return Section("Stored patterns", blocks)


def build_recall_section(
    title: str, recall: Recall, formatter: NumberFormatter = format_number
) -> Section:
    """Return the outcome, the first and last pictures, and the ticks that changed the state."""
    blocks: list[Block] = [Paragraph(recall.describe_outcome())]
    state_text = recall.format_state()
    has_state_column = " " not in state_text and len(state_text) <= _MAX_STATE_COLUMN_WIDTH
    if not has_state_column:
        blocks += _render_pictures_side_by_side(
            {"cue": recall.format_state(0), "result": state_text}
        )
    if recall.energy is None:
        return Section(title, blocks)

    ticks = [0, *recall.change_ticks.tolist()]
    rows = []
    for tick in ticks if len(ticks) <= _MAX_LISTED_CHANGES else _select_ends(ticks):
        if tick is None:
            rows.append(["…", "", "", ""])
            continue
        changed_names = format_truncated_list(_iter_changed_neurons(recall, tick), 4)
        state = recall.format_state(tick)
        rows.append([f"{tick:,}", state, changed_names, formatter(recall.energy[tick])])
    table = [["tick", "state", "changed", "energy"], *rows]
    if not has_state_column:
        table = [[tick_text, *rest] for tick_text, _, *rest in table]
    blocks.append(Table(table[0], table[1:], label_columns=len(table[0]) - 1))
    return Section(title, blocks)


def serialize_stored_patterns(recalls: Mapping[str, Recall]) -> dict[str, Any]:
    """Return each pattern with its stability and energy. Each recall starts at its pattern."""
    return {
        name: {
            "state": recall.format_state(0),
            "stable": recall.settled_tick == 0,
            "energy": None if recall.energy is None else round_for_display(recall.energy[0]),
        }
        for name, recall in recalls.items()
    }


def serialize_recall(recall: Recall) -> dict[str, Any]:
    """Return the keys `recall` and, if there is one, `energy` of a case in a JSON report."""
    result: dict[str, Any] = {
        "outcome": recall.outcome,
        "pattern": recall.pattern,
        "settled_tick": recall.settled_tick,
        "cue": recall.format_state(0),
        "state": recall.format_state(),
    }
    if recall.nearest:
        result["nearest"] = recall.nearest.name
        result["overlap"] = round_for_display(recall.nearest.overlap)
    if recall.energy is None:
        return {"recall": result}
    return {"recall": result, "energy": list(map(round_for_display, recall.energy.tolist()))}


def _select_ends(ticks: list[int]) -> list[int | None]:
    """Return the first and the last ticks, with None in place of those between them."""
    end_length = _MAX_LISTED_CHANGES // 2
    return [*ticks[:end_length], None, *ticks[-end_length:]]


def _iter_changed_neurons(recall: Recall, tick: int) -> Iterator[str]:
    snapshot = recall.network.snapshot()
    values = recall.trace.array
    is_changed = (values[tick] != values[max(tick - 1, 0)]) & snapshot.is_neuron
    return map(truncate_name, snapshot.get_node_names(np.flatnonzero(is_changed)))


def _render_pictures_side_by_side(pictures: Mapping[str, str]) -> Iterator[Preformatted]:
    """Yield the pictures side by side under their titles, or nothing if they are too large."""
    columns = [[title, *picture.split()] for title, picture in pictures.items()]
    width = max(get_display_width(line) for column in columns for line in column) + _PICTURE_GAP
    if width > LINE_WIDTH or len(columns[0]) - 1 > _MAX_PICTURE_HEIGHT:
        return
    for batch in batched(columns, LINE_WIDTH // width, strict=False):
        lines = (
            "".join(cell + " " * (width - get_display_width(cell)) for cell in cells)
            for cells in zip(*batch, strict=True)
        )
        yield Preformatted(list(lines))
