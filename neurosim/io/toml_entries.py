"""Locate each header, key and array item in a TOML text that is known to be valid."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from neurosim.io.toml_parser import parse_toml

type KeyPath = tuple[str | int, ...]  # table keys, and array indices from 0

_STRING = r'''"""(?:[^\\]|\\[\s\S])*?"{3,5}|\'\'\'[\s\S]*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*\''''
_SCALAR = re.compile(rf"{_STRING}|[^\s,\]}}#]+(?: \d\d:[^\s,\]}}#]+)?")  # a date may hold a space
_KEY_PART = re.compile(rf"[ \t]*({_STRING}|[\w-]+)[ \t]*(\.?)")
_WHITESPACE_AND_COMMENTS = re.compile(r"(?:\s+|#.*)*")
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(#.*)")


@dataclass(eq=False)
class TomlEntry:
    """A `[header]`, a `key = value` line, or an item of an array or an inline table."""

    kind: Literal["header", "line", "item"]
    container: KeyPath  # the table or array in which it is written
    key: KeyPath
    start: int
    value_start: int = 0
    end: int = 0
    comma: int | None = None  # the offset of the comma after an item
    key_spans: dict[int, tuple[int, int]] = field(default_factory=dict)  # by index into `key`


def scan_toml_entries(text: str) -> list[TomlEntry]:
    """Return every entry, in the order of the text."""
    return _TomlScanner(text).scan_document()


def extract_toml_comments(text: str) -> str:
    """Return the comments in a fragment of TOML, one on each line."""
    return "".join(f"{comment}\n" for comment in _STRING_OR_COMMENT.findall(text) if comment)


def convert_key_path_to_error_key(key: Sequence[str | int]) -> tuple[str, ...]:
    """Return `key` in the form of `NeurosimError.key`, where array items count from 1."""
    return tuple(str(part + 1) if isinstance(part, int) else part for part in key)


def find_toml_key_line_number(text: str, error_key: Sequence[str]) -> int | None:
    """Return the line number of an error's key, or else of its nearest ancestor in `text`."""
    offsets: dict[tuple[str, ...], int] = {}
    for entry in scan_toml_entries(text):
        key = convert_key_path_to_error_key(entry.key)
        offsets[key] = entry.start
        # An implicit table starts at its first key.
        for depth in range(1, len(key)):
            offsets.setdefault(key[:depth], entry.start)
    for depth in range(len(error_key), 0, -1):
        if (offset := offsets.get(tuple(error_key[:depth]))) is not None:
            return text.count("\n", 0, offset) + 1
    return None


class _TomlScanner:
    """Each `_scan_*` method starts at an offset, and returns the offset after what it read."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._entries: list[TomlEntry] = []
        self._last_indices: dict[KeyPath, int] = {}  # of each array of [[tables]] so far

    def scan_document(self) -> list[TomlEntry]:
        table: KeyPath = ()
        offset = self._skip_whitespace(0)
        while offset < len(self._text):
            if self._text[offset] == "[":
                offset = self._scan_header(offset)
                table = self._entries[-1].key
            else:
                line = TomlEntry("line", table, table, offset)
                offset = self._scan_value(line, self._scan_assignment(line, offset))
            offset = self._skip_whitespace(offset)
        return self._entries

    def _scan_header(self, offset: int) -> int:
        bracket_count = 2 if self._text.startswith("[[", offset) else 1
        header = TomlEntry("header", (), (), offset)
        self._entries.append(header)
        header.end = self._scan_key(header, offset + bracket_count) + bracket_count
        if bracket_count == 2:
            index = self._last_indices.get(header.key, -1) + 1
            self._last_indices[header.key] = index
            header.key += (index,)
        return header.end

    def _scan_assignment(self, entry: TomlEntry, offset: int) -> int:
        """Read the key and the equals sign."""
        return self._skip_whitespace(self._scan_key(entry, offset) + 1)

    def _scan_key(self, entry: TomlEntry, offset: int) -> int:
        while True:
            if entry.key in self._last_indices:
                entry.key += (self._last_indices[entry.key],)
            match = self._match_pattern(_KEY_PART, offset)
            entry.key_spans[len(entry.key)] = match.span(1)
            entry.key += (_unquote_toml_key(match[1]),)
            offset = match.end()
            if not match[2]:
                return offset

    def _scan_value(self, entry: TomlEntry, offset: int) -> int:
        self._entries.append(entry)
        entry.value_start = offset
        opening = self._text[offset]
        if opening not in "[{":
            entry.end = self._match_pattern(_SCALAR, offset).end()
            return entry.end
        index = 0
        offset = self._skip_whitespace(offset + 1)
        while self._text[offset] not in "]}":
            item = TomlEntry("item", entry.key, entry.key, offset)
            if opening == "[":
                item.key += (index,)
                index += 1
            else:
                offset = self._scan_assignment(item, offset)
            offset = self._skip_whitespace(self._scan_value(item, offset))
            if self._text[offset] == ",":
                item.comma = offset
                offset = self._skip_whitespace(offset + 1)
        entry.end = offset + 1
        return entry.end

    def _skip_whitespace(self, offset: int) -> int:
        return self._match_pattern(_WHITESPACE_AND_COMMENTS, offset).end()

    def _match_pattern(self, pattern: re.Pattern[str], offset: int) -> re.Match[str]:
        match = pattern.match(self._text, offset)
        assert match, "the text is valid TOML"
        return match


def _unquote_toml_key(source: str) -> str:
    if source[0] not in "\"'":
        return source
    return str(parse_toml(f"key = {source}")["key"]) if "\\" in source else source[1:-1]
