"""Which part of a problem set a file answers, from its name alone."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from neurosim.errors import InvalidValueError

_SEPARATOR = r"[\W_]+"
# The editor adds `-answer`; Canvas and browsers number a file that is saved again.
_ANSWER_SUFFIX = rf"(?:{_SEPARATOR}answer)?(?:-\d+| ?\(\d+\))?"


class PartNames:
    """The names of a problem set's parts. An assignment with one spec has none."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._patterns: dict[str, str] = {}
        for name in names:
            words = re.split(_SEPARATOR, unicodedata.normalize("NFC", name).lower())
            pattern = _SEPARATOR.join(map(re.escape, words))
            if duplicates := [other for other, used in self._patterns.items() if used == pattern]:
                raise InvalidValueError(
                    f"the parts {duplicates[0]!r} and {name!r} differ only in case or "
                    "punctuation; rename one"
                )
            self._patterns[name] = pattern

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def find_part_with_exact_name(self, name: str) -> str | None:
        """Return the part if `name` says nothing else, as `q1` or `Q1-answer (2).toml` do."""
        parts = [
            part
            for part, pattern in self._patterns.items()
            if re.match(rf"(?i){pattern}{_ANSWER_SUFFIX}(?:\.[a-z][a-z0-9]*)*$", name)
        ]
        return max(parts, key=len, default=None)

    def find_parts(self, path: Sequence[str]) -> list[str]:
        """Return the parts named by the last component of `path` that names any."""
        for name in reversed(path):
            if part := self.find_part_with_exact_name(name):
                return [part]
            if matches := self._find_part_names_in_text(name):
                return list(matches)
        return []

    def strip_part_from_file_name(self, file_name: str) -> str:
        """Return the rest of a file's name, such as "ann" for `ann-q1-answer.toml`."""
        if self.find_part_with_exact_name(file_name):
            return ""
        stem = remove_extensions(file_name)
        matches = list(self._find_part_names_in_text(stem).values())
        if len(matches) != 1:
            return stem
        # A number in parentheses counts a browser's downloads, and is no part of the name.
        suffix = re.sub(r" ?\(\d+\)$", "", stem[matches[0].end() :])
        rest = stem[: matches[0].start()].rstrip("-_ .") + suffix
        return re.sub(rf"(?i){_SEPARATOR}answer(?![^\W_])", "", rest).strip("-_ .")

    def _find_part_names_in_text(self, name: str) -> dict[str, re.Match[str]]:
        """Find each part as whole words in `name`. `q1-b` takes precedence over `q1` in it."""
        matches = {
            part: match
            for part, pattern in self._patterns.items()
            # A number or a letter alone could be anything, such as the count of a copy.
            if len(part) > 1 and not part.isdecimal()
            if (match := re.search(rf"(?i)(?<![^\W_]){pattern}(?![^\W_])", name))
        }
        return {
            part: match
            for part, match in matches.items()
            if not any(_is_enclosing_regex_match(other, match) for other in matches.values())
        }


def _is_enclosing_regex_match(outer: re.Match[str], inner: re.Match[str]) -> bool:
    return outer is not inner and outer.start() <= inner.start() and inner.end() <= outer.end()


def remove_extensions(file_name: str) -> str:
    """Return `file_name` without its extension, and without a `.txt` that an editor appended."""
    return re.sub(r"(?i)(?<=.)(\.toml\.txt|\.[^.]*)$", "", file_name)
