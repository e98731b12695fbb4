"""Generate the page's TypeScript declarations from the Python types of the protocol.

python -m neurosim.editor.typescript > neurosim/editor/static/protocol.d.ts
"""

import ast
import inspect
import json
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise
from types import NoneType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeAliasType,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import BaseModel, JsonValue
from pydantic.alias_generators import to_camel

from neurosim.editor.actions import ACTIONS
from neurosim.editor.edits.dispatch import EDITS
from neurosim.editor.protocol import replies
from neurosim.editor.protocol.requests import EditMessage, WatchRequest

_HEADER = """\
// Generated from neurosim/editor/protocol/ and neurosim/editor/edits/.
// To update it: python -m neurosim.editor.typescript > neurosim/editor/static/protocol.d.ts"""

_FIXED_NAMES: dict[object, str] = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    None: "null",
    NoneType: "null",
    JsonValue: "JsonValue",
    EditMessage: "EditMessage",
}
# No action's signature refers to these.
_OTHER_TYPES = (replies.PageData, replies.ErrorReply, replies.MissingFilesReply, replies.Progress)


class _Property(NamedTuple):
    name: str
    annotation: object
    is_required: bool
    docstring: str | None = None


def generate_typescript_declarations() -> str:
    """Return the content of `static/protocol.d.ts`."""
    writer = _DeclarationWriter()
    signatures = {
        name: (handler.__annotations__["request"], handler.__annotations__["return"])
        for name, handler in ACTIONS.items()
    }
    signatures["watch"] = (WatchRequest, replies.WatchReply)  # only the server handles it
    actions = [
        f"  {name}: {{ request: {writer.format_type(request)}; "
        f"reply: {writer.format_type(reply)} }};"
        for name, (request, reply) in signatures.items()
    ]
    edits = [f"  | {writer.format_edit_type(op, edit.function)}" for op, edit in EDITS.items()]
    for annotation in _OTHER_TYPES:
        writer.format_type(annotation)
    sections = [
        _HEADER,
        "/** A request is sent as `{ action, ...request }`. */\n"
        + "\n".join(["interface Actions {", *actions, "}"]),
        "/** A change to the scenario's text, or to the component that `scope` names. */\n"
        + "\n".join(["type EditMessage = { scope?: string } & (", *edits, ");"]),
        *(writer.declarations[name] for name in sorted(writer.declarations)),
    ]
    return "\n\n".join(sections) + "\n"


class _DeclarationWriter:
    """Formats annotations, and collects a declaration for each named type that they use."""

    def __init__(self) -> None:
        self.declarations: dict[str, str] = {}

    def format_type(self, annotation: Any) -> str:
        """Return the TypeScript for a Python annotation."""
        origin = get_origin(annotation)
        arguments = get_args(annotation)
        if origin is None:
            return _FIXED_NAMES.get(annotation) or self._declare_named_type(annotation)
        if origin is Annotated:
            return self.format_type(arguments[0])
        if origin is Literal:
            return " | ".join(map(json.dumps, arguments))
        members = list(map(self.format_type, arguments))
        if origin is Union:
            return " | ".join(dict.fromkeys(members))
        if origin is list:
            return f"({members[0]})[]" if " | " in members[0] else f"{members[0]}[]"
        if origin is tuple:
            return f"[{', '.join(members)}]"
        if origin is dict:
            return f"Record<{', '.join(members)}>"
        raise TypeError(f"the annotation {annotation!r} has no TypeScript equivalent")

    def format_edit_type(self, op: str, function: Callable[..., None]) -> str:
        """Return the type of the message that calls `function`."""
        properties = [_Property("op", Literal[op], True)]
        _context, *parameters = inspect.signature(function).parameters.values()
        for parameter in parameters:
            is_required = parameter.default is parameter.empty
            properties.append(
                _Property(to_camel(parameter.name), parameter.annotation, is_required)
            )
        return f"{{ {'; '.join(map(self._format_property, properties))} }}"

    def _declare_named_type(self, named_type: Any) -> str:
        """Declare a type alias, a TypedDict or a request, and return its name."""
        name: str = named_type.__name__
        if name in self.declarations:
            return name
        docstring = _read_module_docstrings(named_type.__module__).get(name)
        lines = [f"/** {docstring} */"] if docstring else []
        if isinstance(named_type, TypeAliasType):
            lines.append(f"type {name} = {self.format_type(named_type.__value__)};")
        else:
            bases = _list_protocol_base_classes(named_type)
            extends = f" extends {', '.join(map(self.format_type, bases))}" if bases else ""
            lines.append(f"interface {name}{extends} {{")
            for member in _iter_declared_properties(named_type):
                if member.docstring:
                    lines.append(f"  /** {member.docstring} */")
                lines.append(f"  {self._format_property(member)};")
            lines.append("}")
        self.declarations[name] = "\n".join(lines)
        return name

    def _format_property(self, member: _Property) -> str:
        separator = ": " if member.is_required else "?: "
        return f"{member.name}{separator}{self.format_type(member.annotation)}"


def _list_protocol_base_classes(cls: Any) -> list[type]:
    """Return the base classes that have fields."""
    bases = vars(cls).get("__orig_bases__", cls.__bases__)  # a TypedDict hides its bases
    return [base for base in bases if isinstance(base, type) and _list_field_names(base)]


def _list_field_names(cls: type) -> list[str]:
    return list(cls.model_fields if issubclass(cls, BaseModel) else get_type_hints(cls))


def _iter_declared_properties(cls: Any) -> Iterator[_Property]:
    """Yield the fields of a TypedDict or a request that it does not inherit."""
    docstrings = _read_module_docstrings(cls.__module__)
    inherited = {
        name for base in _list_protocol_base_classes(cls) for name in _list_field_names(base)
    }
    for name in _list_field_names(cls):
        if name in inherited:
            continue
        docstring = docstrings.get(f"{cls.__name__}.{name}")
        if issubclass(cls, BaseModel):
            field = cls.model_fields[name]
            yield _Property(field.alias or name, field.annotation, field.is_required(), docstring)
        else:
            is_required = name in cls.__required_keys__
            yield _Property(name, get_type_hints(cls)[name], is_required, docstring)


@cache
def _read_module_docstrings(module_name: str) -> dict[str, str]:
    """Return the docstrings of classes, type aliases and, as "Class.field", fields.

    Python discards those of aliases and fields, so they are read from the source.
    """
    docstrings = {}
    module = ast.parse(inspect.getsource(import_module(module_name)))
    scopes = {"": module.body}
    for statement in module.body:
        if isinstance(statement, ast.ClassDef):
            docstrings[statement.name] = ast.get_docstring(statement) or ""
            scopes[f"{statement.name}."] = statement.body
    for prefix, statements in scopes.items():
        for definition, following in pairwise(statements):
            match definition, following:
                case (
                    ast.TypeAlias(name=ast.Name(name)) | ast.AnnAssign(target=ast.Name(name)),
                    ast.Expr(ast.Constant(str(docstring))),
                ):
                    docstrings[prefix + name] = docstring
    return docstrings


if __name__ == "__main__":
    print(generate_typescript_declarations(), end="")
