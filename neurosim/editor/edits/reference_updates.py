"""Renaming or removing what refers to a node: at its own level, and at each level around it."""

from collections.abc import Iterator

from neurosim.editor.edits import node_references as references
from neurosim.editor.edits.context import EditContext
from neurosim.errors import InvalidValueError
from neurosim.io.toml_entries import KeyPath
from neurosim.model.hierarchy import make_node_name_prefix

_GOAL_KINDS = ("logic", "value", "accepts", "trace")


def iter_instances_of_edited_component(context: EditContext) -> Iterator[KeyPath]:
    """Yield the key of each instance of the edited component, with `context` at its level."""
    component = context.document.component
    if component is None:
        return
    for parent in [None, *context.document.root.get(("components",))]:
        with context.use_component_keys(parent):
            for name, instance in (context.get_value("instances") or {}).items():
                if instance["component"] == component:
                    yield ("instances", name)


def rename_node_references(context: EditContext, name: str, new_name: str) -> None:
    """Rename a node in the edited level, and wherever an instance of that level passes it on."""
    document = context.document
    formulas = references.find_node_references_in_formulas(document, name)
    if formulas and "`" in new_name:
        raise InvalidValueError(f"a formula names {name!r}, and cannot hold a name with a `")
    for key, formula in formulas.items():
        document.set(key, references.rename_formula_variable(formula, name, new_name))
    for key in references.find_node_references_in_arrays(document, name):
        document.set(key, new_name)
    for key in references.find_instance_inputs_driven_by_node(document, name):
        document.set(key, new_name)
    # The columns of a truth table are matched to nodes by name, so they are renamed too.
    tables = (*references.TABLES_KEYED_BY_NODE, "data.logic")
    for key in references.find_node_references_in_keys(document, name, tables):
        document.rename(key, new_name)

    for instance_key in iter_instances_of_edited_component(context):
        if port_key := _find_instance_port_key(context, instance_key, name):
            context.document.rename(port_key, new_name)
        else:
            prefix = make_node_name_prefix(str(instance_key[-1]))
            rename_node_references(context, prefix + name, prefix + new_name)


def remove_node_references(context: EditContext, name: str) -> list[str]:
    """Remove a node as `rename_node_references` renames it. Return the goals that this removed."""
    document = context.document
    goal_keys = [("expect", kind, name) for kind in _GOAL_KINDS]
    removed_goals = [".".join(key) for key in goal_keys if document.get(key) is not None]
    for key in references.find_instance_inputs_driven_by_node(document, name):
        document.set(key, 0)
    while keys := [  # a removal shifts the indices, so search again after each
        *references.find_node_references_in_keys(document, name, references.TABLES_KEYED_BY_NODE),
        *references.find_node_references_in_arrays(document, name),
    ]:
        context.remove_key(keys[0], keep_comments=False)
    return removed_goals + remove_port_from_instances(context, name)


def remove_port_from_instances(context: EditContext, name: str) -> list[str]:
    """Remove all that refers to a node of the edited component from outside its instances."""
    removed_goals = []
    for instance_key in iter_instances_of_edited_component(context):
        is_input = context.get_value(*instance_key, "from", name) is not None
        prefix = make_node_name_prefix(str(instance_key[-1]))
        outer_name = context.get_value(*instance_key, "names", name) or prefix + name
        if port_key := _find_instance_port_key(context, instance_key, name):
            context.remove_key(port_key)
        if not is_input:
            removed_goals += remove_node_references(context, outer_name)
    return removed_goals


def add_input_to_instances(context: EditContext, name: str) -> None:
    """Leave a new input of the edited component at 0 in each of its instances."""
    for instance_key in iter_instances_of_edited_component(context):
        context.set_value((*instance_key, "from", name), 0)


def report_removed_goals(context: EditContext, goals: list[str]) -> None:
    """Tell the user about the `goals` that an edit removed, if there are any."""
    if goals:
        context.notice = f"This also deleted {', '.join(goals)}. Undo restores it."


def _find_instance_port_key(
    context: EditContext, instance_key: KeyPath, name: str
) -> KeyPath | None:
    keys = ((*instance_key, table, name) for table in ("from", "names"))
    return next((key for key in keys if context.get_value(*key) is not None), None)
