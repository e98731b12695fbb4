"""A view of a scenario's text in which keys start at one level: the top, or a component."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from neurosim.editor.toml_document import TomlDocument
from neurosim.io.toml_entries import KeyPath


@dataclass
class ScopedDocument:
    """Has the methods of `TomlDocument`, so that one edit serves a scenario and a component."""

    root: TomlDocument
    component: str | None = None  # None for the top level
    # `Scope.output_owners` before the edit. The text alone does not name these nodes.
    output_owners: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """The whole text."""
        return self.root.text

    def get(self, key: KeyPath) -> Any:
        return self.root.get(self._to_root_key(key))

    def is_inline(self, key: KeyPath) -> bool:
        return self.root.is_inline(self._to_root_key(key))

    def set(self, key: KeyPath, value: Any) -> None:
        self.root.set(self._to_root_key(key), value)

    def update(self, key: KeyPath, values: Mapping[str, Any]) -> None:
        self.root.update(self._to_root_key(key), values)

    def insert(self, key: KeyPath, value: Any) -> None:
        self.root.insert(self._to_root_key(key), value)

    def remove(self, key: KeyPath, keep_comments: bool = True) -> None:
        self.root.remove(self._to_root_key(key), keep_comments)

    def rename(self, key: KeyPath, new_name: str) -> None:
        self.root.rename(self._to_root_key(key), new_name)

    def _to_root_key(self, key: KeyPath) -> KeyPath:
        return key if self.component is None else ("components", self.component, *key)
