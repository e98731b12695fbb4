"""Edit a TOML text in place, so that everything but the changed part stays as it was typed.

The TOML parser supplies the values. This module only splices text at the offsets of each key.
tomlkit is no substitute: given a table for a dotted key such as `from.b`, it writes a header that
captures the keys below it.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from neurosim.errors import InvalidValueError
from neurosim.io.toml_entries import (
    KeyPath,
    TomlEntry,
    convert_key_path_to_error_key,
    extract_toml_comments,
    scan_toml_entries,
)
from neurosim.io.toml_parser import parse_toml
from neurosim.io.toml_writer import (
    format_toml,
    format_toml_entries,
    format_toml_entry,
    format_toml_key,
    format_toml_value,
)

type Splice = tuple[int, int, str]  # a start offset, an end offset, and the replacement

_REST_OF_LINE = re.compile(r"[ \t]*,?[ \t]*(#.*)?\n")
_MAX_LINE_LENGTH = 100


@lru_cache(maxsize=4)
def parse_toml_cached(text: str) -> dict[str, Any]:
    """Like `parse_toml`, but successive requests share the result, so it must not be modified."""
    return parse_toml(text)


class TomlDocument:
    """A mutable TOML text. `key_order` determines where new top-level keys are inserted."""

    def __init__(self, text: str, key_order: Sequence[str] = ()) -> None:
        self.text = text
        self._key_order = key_order
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._table = parse_toml_cached(text)
        # Offsets refer to `_text`, in which every line ends in "\n".
        self._text = text.replace("\r\n", "\n")
        if text and not text.endswith("\n"):
            self._text += "\n"
        self._scanned_entries: list[TomlEntry] | None = None

    def get(self, key: KeyPath) -> Any:
        """Return the value, or None if there is none. The caller must not modify it."""
        value: Any = self._table
        for part in key:
            if isinstance(value, list) and isinstance(part, int) and 0 <= part < len(value):
                value = value[part]
            else:
                value = value.get(part) if isinstance(value, dict) else None
        return value

    def is_inline(self, key: KeyPath) -> bool:
        """Whether the value is written after an equals sign, not as a header or dotted keys."""
        return self._find_inline_entry(key) is not None

    def set(self, key: KeyPath, value: Any) -> None:
        """Set the value, and create any missing parent tables."""
        old_value = self.get(key)
        if old_value is None:
            self._add_key(key, value)
        elif repr(old_value) == repr(value):  # compared as text, since True == 1
            return
        elif isinstance(old_value, dict) and isinstance(value, dict):
            for name, item in value.items():
                self.set((*key, name), item)
            for name in old_value:
                if name not in value:
                    self.remove((*key, name))
        elif entry := self._find_inline_entry(key):
            text = format_toml_value(value)
            if entry.kind == "line":  # a long array is then wrapped
                text = format_toml_entry("key", value).removeprefix("key = ")
            self._splice_keeping_comments(entry, (entry.value_start, entry.end, text))
        else:
            self.remove(key)
            if isinstance(key[-1], int):
                self.insert(key, value)
            else:
                self._add_key(key, value)

    def update(self, key: KeyPath, values: Mapping[str, Any]) -> None:
        """Set several keys of one table. One-line values are spliced together, in one parse."""
        entries = {
            entry.key: entry
            for entry in self._list_entries_under_key(key)
            if entry.kind != "header"
        }
        splices = []
        for name, value in values.items():
            entry = entries.get((*key, name))
            if entry and "\n" not in self._text[entry.start : entry.end]:
                splices.append((entry.value_start, entry.end, format_toml_value(value)))
        self._apply_splices(*splices)
        if new_names := [name for name in values if self.get((*key, name)) is None]:
            first_name, *other_names = new_names
            self.set((*key, first_name), values[first_name])
            first = self._find_inline_entry((*key, first_name)) if other_names else None
            if first and first.kind == "line" and first.container == key:
                lines = (
                    f"{format_toml_key(name)} = {format_toml_value(values[name])}\n"
                    for name in other_names
                )
                self._insert_text(self._find_line_end(first), "".join(lines))
        for name, value in values.items():  # those that the batches did not cover
            self.set((*key, name), value)

    def insert(self, key: KeyPath, value: Any) -> None:
        """Insert an item into an array. The last part of `key` is its index."""
        parent = key[:-1]
        index = key[-1]
        items = self.get(parent)
        if not isinstance(items, list | None):
            raise _make_error_at_toml_key(parent, "it is not a list")
        if not isinstance(index, int) or not 0 <= index <= len(items or ()):
            raise _make_error_at_toml_key(parent, f"the list has no index {index}")
        if items is None:
            self._add_key(parent, [value])
            return
        entry = self._find_inline_entry(parent)
        if entry and self._can_fit_item_on_line(entry, format_toml_value(value)):
            self._insert_inline_item(entry, index, format_toml_value(value))
        elif entry or not isinstance(value, dict):
            self.set(parent, [*items[:index], value, *items[index:]])
        else:
            if following := self._list_entries_under_key(key):
                offset = self._find_comment_start(following[0])
            else:
                offset = self._find_section_end(self._list_entries_under_key(parent)[-1])
            header = f"[[{_format_dotted_key(parent)}]]"
            self._insert_section(offset, "\n".join([header, *format_toml_entries(value)]))

    def remove(self, key: KeyPath, keep_comments: bool = True) -> None:
        """Remove the key. Its parent table or array stays, even if it is now empty."""

        def list_entries_defining_key() -> list[TomlEntry]:
            return [
                entry
                for entry in self._list_entries_under_key(key)
                if len(entry.container) < len(key)
            ]

        parent_type = type(self.get(key[:-1]))
        definition_count = len(list_entries_defining_key())
        for index in reversed(range(definition_count)):  # from the end, so the indices stay valid
            entry = list_entries_defining_key()[index]
            if entry.kind == "item":
                self._delete_inline_item(entry, keep_comments)
            else:
                self._delete_entry_lines(entry, keep_comments)
        if definition_count and self.get(key[:-1]) is None:
            self._add_key(key[:-1], parent_type())

    def rename(self, key: KeyPath, new_name: str) -> None:
        """Replace the last part of `key` wherever it is written."""
        if self.get((*key[:-1], new_name)) is not None:
            raise _make_error_at_toml_key(key[:-1], f"it already has the key {new_name!r}")
        spans = [entry.key_spans.get(len(key) - 1) for entry in self._list_entries_under_key(key)]
        self._apply_splices(*((*span, format_toml_key(new_name)) for span in spans if span))

    # Lookup

    @property
    def _entries(self) -> list[TomlEntry]:
        if self._scanned_entries is None:
            self._scanned_entries = scan_toml_entries(self._text)
        return self._scanned_entries

    def _list_entries_under_key(self, key: KeyPath) -> list[TomlEntry]:
        return [entry for entry in self._entries if entry.key[: len(key)] == key]

    def _list_container_items(self, container: TomlEntry) -> list[TomlEntry]:
        return [entry for entry in self._entries if entry.container == container.key]

    def _find_inline_entry(self, key: KeyPath) -> TomlEntry | None:
        matches = (entry for entry in self._entries if entry.key == key and entry.kind != "header")
        return next(matches, None)

    def _find_line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _find_line_end(self, entry: TomlEntry) -> int:
        """Return the offset after the newline that follows `entry`."""
        return self._text.index("\n", entry.end) + 1

    def _find_section_end(self, entry: TomlEntry) -> int:
        """Return the offset after the last line under the header that `entry` is or belongs to."""
        last = entry
        for following in self._entries[self._entries.index(entry) + 1 :]:
            if following.kind == "header":
                break
            if following.end > last.end:
                last = following
        return self._find_line_end(last)

    def _find_comment_start(self, entry: TomlEntry) -> int:
        """Return the offset of the comments above `entry`, unless they open the whole file."""
        line_start = self._find_line_start(entry.start)
        limit = max((other.end for other in self._entries if other.end <= line_start), default=0)
        offset = line_start
        while offset:
            previous = self._find_line_start(offset - 1)
            if previous < limit or not self._text[previous:offset].lstrip().startswith("#"):
                break
            offset = previous
        return offset or line_start

    def _find_next_in_key_order(self, name: str, entries: list[TomlEntry]) -> TomlEntry | None:
        """Return the first of `entries` that `key_order` puts after the top-level key `name`."""
        if name not in self._key_order:
            return None
        successors = self._key_order[self._key_order.index(name) + 1 :]
        return next((entry for entry in entries if entry.key[0] in successors), None)

    def _get_line_text_before_entry(self, entry: TomlEntry) -> str:
        return self._text[self._find_line_start(entry.start) : entry.start]

    # Insertion

    def _add_key(self, key: KeyPath, value: Any) -> None:
        """Write a new key after its last sibling, in the same style."""
        depth = max(length for length in range(len(key)) if self.get(key[:length]) is not None)
        parent = key[:depth]
        if any(isinstance(part, int) for part in key[depth:]):
            raise _make_error_at_toml_key(key, "there is no such item")
        if not isinstance(self.get(parent), dict):
            raise _make_error_at_toml_key(parent, "it is not a table")
        new_key = key[: depth + 1]
        new_value = _wrap_in_nested_dicts(key[depth + 1 :], value)
        subtree = self._list_entries_under_key(parent)
        headers = [entry for entry in subtree if entry.kind == "header"]
        siblings = [
            entry
            for entry in subtree
            if entry.kind != "header" and len(entry.container) <= depth < len(entry.key)
        ]
        if siblings:
            anchor: TomlEntry | None = siblings[-1]
            container = siblings[-1].container
        else:
            anchor = next((entry for entry in subtree if entry.key == parent), None)
            container = parent
        follows_subtable = depth == 1 and bool(headers) and len(headers[-1].key) > 1  # [neurons.y]

        if anchor and (inline_table := self._find_inline_entry(container)):
            name = _format_dotted_key(new_key[len(container) :])
            item_count = len(self._list_container_items(inline_table))
            self._insert_inline_item(
                inline_table, item_count, f"{name} = {format_toml_value(new_value)}"
            )
        elif not parent:
            self._add_top_level_key(str(key[0]), new_value, siblings, headers)
        elif isinstance(new_value, dict) and (not anchor or follows_subtable):
            lines = [f"[{_format_dotted_key(new_key)}]", *format_toml_entries(new_value)]
            self._insert_section(self._find_section_end(subtree[-1]), "\n".join(lines))
        elif not anchor:
            line = format_toml_entry(_format_dotted_key(new_key[-1:]), new_value)
            section = f"[{_format_dotted_key(parent)}]\n{line}"
            self._insert_section(self._find_comment_start(headers[0]), section)
        else:
            name = _format_dotted_key(key[len(container) : depth + 2])
            name = self._get_line_text_before_entry(anchor) + name.ljust(
                self._get_aligned_key_width(siblings)
            )
            line = format_toml_entry(name, _wrap_in_nested_dicts(key[depth + 2 :], value))
            self._insert_text(self._find_line_end(anchor), line + "\n")

    def _get_aligned_key_width(self, lines: list[TomlEntry]) -> int:
        """Return the width to which the keys are padded to align their values, or else 0."""
        keys = [self._text[line.start : line.value_start].rstrip()[:-2] for line in lines]
        is_aligned = len(set(map(len, keys))) == 1 and any(key.endswith(" ") for key in keys)
        return len(keys[0]) if is_aligned else 0

    def _add_top_level_key(
        self, name: str, value: Any, lines: list[TomlEntry], headers: list[TomlEntry]
    ) -> None:
        text = format_toml({name: value})
        if text.startswith("["):
            successor = self._find_next_in_key_order(name, headers)
            offset = self._find_comment_start(successor) if successor else len(self._text)
            self._insert_section(offset, text.rstrip())
        elif successor := self._find_next_in_key_order(name, lines):
            self._insert_text(self._find_comment_start(successor), text)
        elif lines:
            self._insert_text(self._find_line_end(lines[-1]), text)
        elif headers:
            self._insert_text(self._find_comment_start(headers[0]), text + "\n")
        else:
            self._insert_text(len(self._text), text)

    def _insert_section(self, offset: int, section: str) -> None:
        """Insert `section` with a blank line on each side."""
        before = "\n" if offset and not self._text.endswith("\n\n", 0, offset) else ""
        after = "\n" if self._text[offset : offset + 1].strip("\n") else ""
        self._insert_text(offset, f"{before}{section}\n{after}")

    def _can_fit_item_on_line(self, array: TomlEntry, text: str) -> bool:
        """Return False if a one-line array would grow too long, and should be wrapped."""
        source = self._text[array.start : array.end]
        return array.kind != "line" or "\n" in source or len(source + text) <= _MAX_LINE_LENGTH

    def _insert_inline_item(self, container: TomlEntry, index: int, text: str) -> None:
        """Insert into an array or inline table, on a separate line if its neighbor has one."""
        items = self._list_container_items(container)
        if not items:
            padding = " " if self._text[container.value_start] == "{" else ""
            start = container.value_start + 1
            end = start if self._text[start : container.end - 1].strip(" ") else container.end - 1
            self._apply_splices((start, end, padding + text + padding))
            return
        neighbor = items[min(index, len(items) - 1)]
        indent = self._get_line_text_before_entry(neighbor)
        rest = None if indent.strip() else _REST_OF_LINE.match(self._text, neighbor.end)
        if index < len(items):
            self._insert_text(neighbor.start, f"{text},\n{indent}" if rest else f"{text}, ")
        elif rest and neighbor.comma is None:
            comma = (neighbor.end, neighbor.end, ",")
            self._apply_splices(comma, (rest.end(), rest.end(), f"{indent}{text}\n"))
        elif rest and neighbor.comma is not None and neighbor.comma < rest.end():
            self._insert_text(rest.end(), f"{indent}{text},\n")
        else:
            self._insert_text(neighbor.end, f", {text}")

    # Deletion

    def _delete_entry_lines(self, entry: TomlEntry, keep_comments: bool) -> None:
        start = self._find_line_start(entry.start)
        if entry.kind == "header":
            end = self._find_section_end(entry)
        else:
            end = self._find_line_end(entry)
        comments = extract_toml_comments(self._text[start:end]) if keep_comments else ""
        before = self._text[:start]
        after = self._text[end:]
        if not comments and (not before or before.endswith("\n\n")):  # leave one blank line
            end += len(after) - len(after.lstrip("\n"))
            if before and end == len(self._text):
                start -= 1
        self._apply_splices((start, end, comments))

    def _delete_inline_item(self, entry: TomlEntry, keep_comments: bool) -> None:
        """Delete an item with one comma, and with its line if that would be left blank."""
        container = self._find_inline_entry(entry.container)
        assert container
        items = self._list_container_items(container)
        start = entry.start
        end = entry.end
        prefix = self._get_line_text_before_entry(entry)
        rest = _REST_OF_LINE.match(self._text, end)
        if rest and not prefix.strip() and not (rest[1] and keep_comments):
            if keep_comments or "\n" not in self._text[start:end]:
                start -= len(prefix)
                end = rest.end()
        elif entry.comma == end and entry is not items[-1]:
            end = len(self._text) - len(self._text[end + 1 :].lstrip(" \t"))
        elif prefix.strip():
            start -= len(prefix) - len(prefix.rstrip(" \t"))
        comma = items[-2].comma if entry.comma is None and len(items) > 1 else entry.comma
        splices = [(start, end, "")]
        if len(items) == 1 and "\n" not in self._text[container.value_start : container.end]:
            splices = [(container.value_start + 1, container.end - 1, "")]
        elif comma is not None and not start <= comma < end:
            splices.append((comma, comma + 1, ""))
        if keep_comments:
            self._splice_keeping_comments(entry, *splices)
        else:
            self._apply_splices(*splices)

    # Splicing

    def _splice_keeping_comments(self, entry: TomlEntry, splice: Splice, *others: Splice) -> None:
        """Apply the splices, and move the comments that the first removes above `entry`'s line."""
        lines = [
            line for line in self._entries if line.kind == "line" and line.start <= entry.start
        ]
        offset = self._find_line_start(lines[-1].start)
        comments = extract_toml_comments(self._text[splice[0] : splice[1]])
        self._apply_splices((offset, offset, comments), splice, *others)

    def _insert_text(self, offset: int, text: str) -> None:
        self._apply_splices((offset, offset, text))

    def _apply_splices(self, *splices: Splice) -> None:
        text = self._text
        for start, end, replacement in sorted(splices, reverse=True):
            text = text[:start] + replacement + text[end:]
        if text != self._text:
            self._text = text
            self.text = text.replace("\n", self._newline)
            self._table = parse_toml_cached(self.text)
            self._scanned_entries = None


def _format_dotted_key(key: KeyPath) -> str:
    return ".".join(format_toml_key(part) for part in key if isinstance(part, str))


def _wrap_in_nested_dicts(key: KeyPath, value: Any) -> Any:
    return {key[0]: _wrap_in_nested_dicts(key[1:], value)} if key else value


def _make_error_at_toml_key(key: KeyPath, message: str) -> InvalidValueError:
    error = InvalidValueError(message)
    error.key = convert_key_path_to_error_key(key)
    return error
