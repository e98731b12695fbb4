"""The records for Predict, where a student types the numbers of a step."""

from collections.abc import Mapping

from neurosim.editor.advice import truncate_long_text
from neurosim.editor.protocol.replies import PracticeReply
from neurosim.grading.cell_grading import GIVEN_KINDS, CellGrade
from neurosim.training.by_hand import ByHandTable


def list_practice_column_headings(table: ByHandTable) -> list[str]:
    """Return the columns to fill in, as they are computed: forward, backward, then the weights."""
    asked = [column for column in table.columns if column.kind not in GIVEN_KINDS]
    neurons = list(dict.fromkeys(column.neuron for column in asked))
    forward = [column for column in asked if column.kind in ("sum", "output")]
    backward = [column for column in asked if column.kind in ("working", "error")]
    backward.sort(key=lambda column: -neurons.index(column.neuron))
    return list(dict.fromkeys(column.heading for column in [*forward, *backward, *asked]))


def serialize_cell_grades(cells: list[CellGrade], answers: Mapping[str, str]) -> PracticeReply:
    """Return the grade of each number that a student typed."""
    # Before the first error, a follow-through can only result from the page's rounding.
    first_error = next(
        (index for index, cell in enumerate(cells) if not cell.is_correct), len(cells)
    )
    return {
        "cells": [
            {
                "heading": cell.heading,
                "text": answers[cell.heading],  # `cell.text` has a number in place of a ditto mark
                "isCorrect": bool(cell.is_correct),
                "isFollowThrough": bool(cell.is_follow_through) and index > first_error,
                "problem": "" if cell.is_correct else truncate_long_text(cell.describe_mismatch()),
                "arithmetic": truncate_long_text(cell.working),
            }
            for index, cell in enumerate(cells)
        ]
    }
