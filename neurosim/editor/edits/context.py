"""The state that edits work on, and the changes to single keys that they share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from neurosim.editor.draft import ScenarioDraft
from neurosim.editor.edits.scoped_document import ScopedDocument
from neurosim.editor.scope import Scope, get_component
from neurosim.editor.toml_document import TomlDocument
from neurosim.io.toml_entries import KeyPath
from neurosim.progress import ProgressCallback
from neurosim.scenario.report import Report
from neurosim.scenario.resolved import ResolvedScenario
from neurosim.strict_model import to_plain_data

# The types of the edits' arguments, which `dispatch` validates.
Point = Annotated[list[float], Field(min_length=2, max_length=2)]
Index = Annotated[int, Field(ge=0)]
KeyArgument = Annotated[list[str | int], Field(min_length=1, max_length=16)]

_KEY_ORDER = (
    *("format", "title", "task", "inputs", "image_shape", "outputs", "ticks"),
    *("update", "update_seed", "on_tie", "initial"),
    *("memory", "components", "instances", "neurons", "labels"),
    *("stimulus", "data", "train", "expect", "points", "case", "sweep", "layout"),
)


class EditContext:
    """A text that is being edited. `added_nodes` and `notice` go into the reply to the page."""

    def __init__(self, draft: ScenarioDraft, on_progress: ProgressCallback | None = None) -> None:
        self.document = ScopedDocument(TomlDocument(draft.text, _KEY_ORDER))
        self.added_nodes: list[str] = []
        self.notice = ""
        self._draft = draft
        self._on_progress = on_progress

    @property
    def draft(self) -> ScenarioDraft:
        """The draft of the current text."""
        if self._draft.text != self.document.text:
            self._draft = self._draft.with_text(self.document.text)
        return self._draft

    @property
    def setup(self) -> ResolvedScenario:
        """The current text, resolved. Raises an error if it has no valid network."""
        return self.draft.require_resolved_scenario()

    @property
    def report(self) -> Report:
        """The result of running the current text. Raises an error if it has no valid network."""
        return self.draft.require_run(self._on_progress).report

    @property
    def scope(self) -> Scope:
        """The edited level of the current text. Raises an error if it has no valid network."""
        network = self.setup.network
        if self.document.component is None:
            return Scope.from_top_level(network)
        return Scope.from_component(get_component(network, self.document.component))

    @property
    def has_drawn_network(self) -> bool:
        """Whether the text has neurons or instances, so that no network is built from data."""
        return any(self.document.root.get((key,)) for key in ("neurons", "instances"))

    @contextmanager
    def use_component_keys(self, component: str | None) -> Iterator[None]:
        """Inside the block, keys start at that component, or at the top level if it is None."""
        outer_document = self.document
        self.document = ScopedDocument(outer_document.root, component)
        try:
            yield
        finally:
            self.document = outer_document

    def get_value(self, *key: str | int) -> Any:
        """Return the value of a key, or None if it is absent."""
        return self.document.get(key)

    def set_value(self, key: Sequence[str | int], value: Any) -> None:
        """Set a key, or remove it if `value` is None."""
        if value is None:
            self.remove_key(tuple(key))
        else:
            self.document.set(tuple(key), to_plain_data(value))

    def append_array_item(self, key: KeyPath, item: Any) -> None:
        """Append to an array. A single value first becomes an array of one item."""
        old_value = self.document.get(key)
        if isinstance(old_value, list):
            self.document.insert((*key, len(old_value)), item)
        else:
            self.document.set(key, [item] if old_value is None else [old_value, item])

    def remove_key(self, key: KeyPath, keep_comments: bool = True) -> None:
        """Remove a key if it exists, and then each parent that this leaves empty."""
        while key and self.document.get(key) is not None:
            self.document.remove(key, keep_comments)
            key = key[:-1]
            keep_comments = True
            parent = self.document.get(key)
            if parent or _is_meaningful_when_empty(key, parent):
                return

    def remove_dotted_keys(self, *dotted_keys: str) -> None:
        """Remove those of the keys, such as "expect.loss", that exist."""
        for dotted_key in dotted_keys:
            self.remove_key(tuple(dotted_key.split(".")))


def convert_whole_float_to_int(value: float) -> float:
    """Return 2 for 2.0, so that it is written without a decimal point."""
    return int(value) if float(value).is_integer() and abs(value) < 1e15 else value


def _is_meaningful_when_empty(key: KeyPath, value: Any) -> bool:
    match key:
        case ("train",) | ("neurons", _) | (*_, int()):
            return True
        case ("neurons", _, "from", _):  # {} is a synapse of weight 1
            return isinstance(value, dict)
    return False
