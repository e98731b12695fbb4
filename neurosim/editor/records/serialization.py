"""What all records share: JSON encoding, a size budget, and lines of arithmetic."""

import json
from dataclasses import dataclass, field

from neurosim.editor.advice import truncate_long_text
from neurosim.editor.protocol.records import TextSpan
from neurosim.simulation.spans import Line

MAX_PAGE_BYTES = 4_200_000  # for all records, so that the page with its script is under 5 MB


def encode_json(value: object) -> str:
    """Return ASCII JSON with no `<`, so that no name can close the script element around it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


@dataclass
class SizeBudget:
    """The bytes that a scenario's record may still use, and a note on each omission."""

    remaining: int = MAX_PAGE_BYTES
    omissions: list[str] = field(default_factory=list)

    def charge[Value](self, value: Value) -> Value:
        """Subtract the encoded size of `value`, and return `value`."""
        self.remaining -= len(encode_json(value)) + 1
        return value


def serialize_text_spans(line: Line) -> list[TextSpan]:
    """Return a line of arithmetic as `[text, role]` pairs, with typographic minus signs."""
    return [
        (span.text.replace(" - ", " − "),)
        if span.role == "words"
        else (truncate_long_text(span.text), span.role)
        for span in line
    ]
