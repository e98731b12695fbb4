"""Interpreting the labels and arrowheads of a graph that was drawn in a diagram editor."""

import math
import re
from collections import Counter

from neurosim.errors import InvalidValueError, add_error_key
from neurosim.io.graph_export import Attributes
from neurosim.io.number_parsing import parse_user_entered_number
from neurosim.reporting.formatting import format_count, format_truncated_list

type Edge = tuple[str, str, Attributes]  # source, target, attributes

_DELAY = re.compile(r"\b(?:delay|d) ?[=:]? ?(\d+)\b")
_WEIGHT_PREFIX = re.compile(r"^(?:w\w* ?[=:]|weight) ?")
_THRESHOLD_PREFIX = re.compile(r"(?i)\b(θ|ϑ|theta|threshold|bias) ?[=:]|\bb ?=|≥|>=|(?<![-=])>")

# The arrowheads of yEd and Graphviz that are not arrows.
_ARROWHEAD_SHAPES = {
    "transparent_circle": "ring",
    "odot": "ring",
    "circle": "dot",
    "dot": "dot",
    "t_shape": "bar",
    "tee": "bar",
    "none": "none",
}


def parse_neuron_label(label: str) -> tuple[str, Attributes]:
    """Return the name and the settings in a label such as `y ≥ 2`, `θ = 2`, or `y` above `2`."""
    lines = [" ".join(line.split()) for line in label.splitlines() if line.strip()]
    name_parts = []
    settings: Attributes = {}
    for line in lines:
        prefix = _THRESHOLD_PREFIX.search(line)
        if prefix and not settings and (value := line[prefix.end() :].strip(" )]")):
            settings["bias" if prefix[0][0] in "bB" else "threshold"] = value
            if prefix[0] == ">":
                settings["strict"] = True
            name_parts.append(line[: prefix.start()].rstrip(" ,;:(["))
        elif len(lines) > 1 and not settings and not math.isnan(parse_user_entered_number(line)):
            settings["threshold"] = line
        else:
            name_parts.append(line)
    return " ".join(filter(None, name_parts)), settings


def _parse_edge_label(label: str) -> Attributes | None:
    """Return the settings in a label such as `2`, `veto` or `w = -1, delay 2`; else None."""
    text = " ".join(label.lower().replace("\n", "; ").split()).strip("; ")
    settings: Attributes = {}
    if delay := _DELAY.search(text):
        settings["delay"] = float(delay[1])
        text = (text[: delay.start()] + text[delay.end() :]).strip(" ,;()")
    if text == "veto":
        return settings | {"veto": True}
    weight = parse_user_entered_number(_WEIGHT_PREFIX.sub("", text))
    if not math.isnan(weight):
        return settings | {"weight": weight}
    return None if text else settings


def orient_edges_by_arrowheads(edges: list[Edge], notes: list[str]) -> list[Edge]:
    """Return `edges` directed towards their arrowheads. Two arrowheads give two edges.

    The attribute `arrowheads`, a pair for the source and the target, becomes one `arrowhead`.
    """
    oriented_edges = []
    note_counts = Counter[str]()
    for source, target, attributes in edges:
        source_head, target_head = attributes.pop("arrowheads", (None, None))
        forward_attributes = attributes | {"arrowhead": target_head} if target_head else attributes
        if source_head in (None, "none"):
            if target_head == "none":
                note_counts["took {} with no arrowhead to run the way that it was drawn"] += 1
            oriented_edges.append((source, target, forward_attributes))
            continue
        if target_head != "none" and source != target:
            note_counts["read {} with two arrowheads as a synapse each way"] += 1
            oriented_edges.append((source, target, forward_attributes))
        oriented_edges.append((target, source, attributes | {"arrowhead": source_head}))
    notes += _format_notes_with_edge_counts(note_counts)
    return oriented_edges


def convert_edge_labels_to_settings(
    edges: list[Edge], defaults: Attributes, notes: list[str]
) -> None:
    """Replace each edge's `label` and `arrowhead` with settings, which override `defaults`."""
    drawn_edges = [edge for edge in edges if "label" in edge[2] or "arrowhead" in edge[2]]
    if not drawn_edges:
        return
    if all(attributes.get("weight") == 1 for _, _, attributes in edges):
        defaults = defaults | {"weight": 1}  # Gephi writes this on every edge without a weight
    shapes = [
        _ARROWHEAD_SHAPES.get(str(attributes.pop("arrowhead", "none")), "arrow")
        for _, _, attributes in drawn_edges
    ]
    # In the 1943 paper, which has no arrows, a dot is excitatory. Beside arrows it is inhibitory.
    inhibitory_shapes = ("ring", "bar", "dot") if "arrow" in shapes else ("ring", "bar")
    note_counts = Counter[str]()
    unparsed_labels: dict[str, None] = {}  # an ordered set
    for (source, target, attributes), shape in zip(drawn_edges, shapes, strict=True):
        label = str(attributes.pop("label", ""))
        explicit = {key: value for key, value in attributes.items() if value != defaults.get(key)}
        with add_error_key("edges", f"{source} -> {target}"):
            label_settings = _parse_edge_label(label)
            if label_settings is None:
                _check_has_weight_or_veto(label, explicit)
                unparsed_labels[repr(label[:40])] = None
                label_settings = {}
            _check_label_matches_attributes(label, label_settings, explicit)
            for key in label_settings:
                if key not in explicit:
                    meaning = "a veto on" if key == "veto" else f"the {key} of"
                    note_counts[f"read the label as {meaning} {{}}"] += 1
            settings = label_settings | explicit
            attributes.update(settings)
            if shape not in inhibitory_shapes or settings.get("veto"):
                continue
            if settings.get("weight") is not None:
                _reject_positive_inhibitory_weight(settings["weight"])
            elif shape == "bar":
                attributes["weight"] = -1
                note_counts["read a bar as a weight of -1 at the end of {}"] += 1
            else:
                attributes["veto"] = True
                note_counts["read a circle as a veto at the end of {}"] += 1
    notes += _format_notes_with_edge_counts(note_counts)
    if unparsed_labels:
        notes.append(
            "took the weights from their attribute, "
            f"not the labels {format_truncated_list(unparsed_labels, 6)}"
        )


def _format_notes_with_edge_counts(note_counts: Counter[str]) -> list[str]:
    """Fill each template in `note_counts` with its number of edges."""
    return [template.format(format_count(count, "edge")) for template, count in note_counts.items()]


def _check_has_weight_or_veto(unparsed_label: str, attributes: Attributes) -> None:
    if "weight" not in attributes and not attributes.get("veto"):
        raise InvalidValueError(
            f"cannot read the label {unparsed_label!r:.60}; type a weight such as -0.5, or veto, "
            "with a delay if there is one, as in '2, delay 3'; or delete the label",
            id="invalid_edge_label",
            label=unparsed_label,
        )


def _check_label_matches_attributes(
    label: str, label_settings: Attributes, attributes: Attributes
) -> None:
    """Refuse a label that contradicts `attributes`. It may show a rounded value."""
    if "weight" in label_settings and attributes.get("veto"):
        raise InvalidValueError(
            f"it is a veto, but its label says {label!r}; remove one of them",
            id="conflicting_edge_label",
            label=label,
        )
    for key in label_settings.keys() & attributes.keys():
        value = attributes[key]
        roundings = (
            [round(value, digits) for digits in range(1, 16)] if type(value) is float else []
        )
        if label_settings[key] not in (value, *roundings):
            raise InvalidValueError(
                f"its {key} is {value!r}, but its label says {label!r}; make them equal",
                id="conflicting_edge_label",
                label=label,
            )


def _reject_positive_inhibitory_weight(weight: object) -> None:
    if isinstance(weight, int | float) and weight > 0:
        raise InvalidValueError(
            f"it ends in a circle or a bar, which inhibits, but its weight is {weight!r:.20}; "
            "make the weight negative, or end it in an arrow",
            id="conflicting_arrowhead",
        )
