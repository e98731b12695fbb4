"""GraphML, as Gephi, yEd, yEd Live, Cytoscape, igraph and networkx read and write it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from html import unescape
from io import BytesIO
from xml.etree.ElementTree import Element, ParseError
from xml.sax.saxutils import escape, quoteattr

from defusedxml import DefusedXmlException  # type: ignore[import-untyped]
from defusedxml.ElementTree import iterparse  # type: ignore[import-untyped]

from neurosim.errors import InvalidValueError
from neurosim.io.drawing_labels import Edge, orient_edges_by_arrowheads, parse_neuron_label
from neurosim.io.format_version import check_format_version, find_graph_format_version
from neurosim.io.graph_export import (
    Attributes,
    serialize_edge_attributes,
    serialize_node_attributes,
)
from neurosim.io.graph_import import Node, check_graph_directed, populate_network_from_graph
from neurosim.io.number_parsing import parse_user_entered_number
from neurosim.network import Network
from neurosim.reporting.formatting import format_count, format_truncated_list

_GRAPHML_TYPES = {bool: "boolean", int: "int", float: "double", str: "string"}
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_YED_NAMESPACE = "http://www.yworks.com/xml/graphml"
_ARROWHEAD_TYPE = re.compile(r"\b(none|circle|ellipse)\b")

# Reading


def import_graphml(data: bytes, network: Network) -> Attributes:
    """Populate an empty `network`, and return the graph's attributes."""
    reader = _GraphmlAttributeReader()
    graph_count = 0
    graph_attributes: Attributes = {
        "node_default": reader.defaults["node"],
        "edge_default": reader.defaults["edge"],
    }
    nodes: list[Node] = []
    edges: list[Edge] = []
    for tag, element in _iterate_xml_elements(data):
        if tag == "key":
            reader.register_key_declaration(element)
        elif tag == "SharedData":
            reader.register_shared_styles(element)
        elif tag == "node" and element.find("{*}graph") is not None:
            graph_count -= 1  # a group node, whose members have already been read
        elif tag == "node":
            nodes.append(
                (_get_required_xml_attribute(element, "id"), reader.read_attributes(element))
            )
        elif tag == "edge":
            check_graph_directed(element.get("directed") not in ("false", "0"))
            source = _get_required_xml_attribute(element, "source")
            target = _get_required_xml_attribute(element, "target")
            edges.append((source, target, reader.read_attributes(element)))
        elif tag == "hyperedge":
            raise InvalidValueError("it has a hyperedge, but a synapse joins exactly two nodes")
        elif tag == "graph":
            graph_count += 1
            graph_attributes = (
                reader.defaults["graph"] | graph_attributes | reader.read_attributes(element)
            )
            _check_edges_directed(element)
    check_format_version(parse_user_entered_number(graph_attributes.get("format", "")))
    if graph_count != 1:
        raise InvalidValueError(f"a GraphML file must hold one <graph>, got {graph_count}")
    edges = orient_edges_by_arrowheads(edges, network.notes)
    names = _map_graphml_ids_to_node_names(nodes, {target for _, target, _ in edges}, network.notes)
    nodes = [(names[node_id], attributes) for node_id, attributes in nodes]
    edges = [
        (names.get(source, source), names.get(target, target), attributes)
        for source, target, attributes in edges
    ]
    populate_network_from_graph(network, nodes, edges, graph_attributes)
    return graph_attributes


class _GraphmlAttributeReader:
    """Reads the <data> of elements, using the file's <key> declarations and shared styles."""

    def __init__(self) -> None:
        self.defaults: dict[str, Attributes] = {"graph": {}, "node": {}, "edge": {}}
        self._names_by_key_id: dict[str | None, str | None] = {}
        self._shared_styles: dict[str, Element] = {}

    def register_key_declaration(self, key: Element) -> None:
        """Record the attribute name and the default value of a <key>."""
        name = key.get("attr.name")
        self._names_by_key_id[key.get("id")] = name
        if name and (default := key.findtext("{*}default", "").strip()):
            for domain, defaults in self.defaults.items():
                if key.get("for", "all") in (domain, "all"):
                    defaults[name] = default

    def register_shared_styles(self, styles: Element) -> None:
        """Record the styles that yEd Live writes once and refers to by id."""
        for style in styles:
            for name, style_id in style.items():
                if name.endswith("}Key"):
                    self._shared_styles[style_id] = style

    def read_attributes(self, element: Element) -> Attributes:
        """Return the attributes as text. yEd's graphics become `label` and `arrowheads`."""
        attributes: Attributes = {}
        for data in element:
            if not (key_id := data.get("key")):
                continue
            name = self._names_by_key_id.get(key_id) or key_id
            if len(data):
                attributes |= self._read_yed_graphics(data)
            elif data.text and name != "arrowheads":
                attributes[name] = data.text
        return attributes

    def _read_yed_graphics(self, graphics: Element) -> Attributes:
        attributes: Attributes = {}
        labels = []
        for descendant in graphics.iter():
            element = self._shared_styles.get(descendant.get("ResourceKey", ""), descendant)
            tag = _get_tag_without_namespace(element)
            if tag in ("NodeLabel", "EdgeLabel", "Label.Text", "Label"):
                text = element.get("Text") or element.text or ""
                labels.append(_strip_html(text) if "<html>" in text else text)
            elif tag == "Arrows":
                attributes["arrowheads"] = (
                    element.get("source", "none"),
                    element.get("target", "none"),
                )
            elif tag.endswith("EdgeStyle"):
                attributes["arrowheads"] = (
                    self._read_arrowhead(element, "source"),
                    self._read_arrowhead(element, "target"),
                )
        if label := "\n".join(filter(None, map(str.strip, labels))):
            attributes["label"] = label
        return attributes

    def _read_arrowhead(self, style: Element, end: str) -> str:
        """Return the arrowhead of a yEd Live `style` at `end`, by its name in desktop yEd."""
        text = style.get(f"{end}Arrow", "none")
        arrow = style.find(f"{{*}}{_get_tag_without_namespace(style)}.{end}Arrow/*")
        if arrow is None:  # the text may be a reference, such as "{y:GraphMLReference 1}"
            style_id = text.rstrip("}").rpartition(" ")[2]
        else:
            style_id = arrow.get("ResourceKey", "")
        arrow = self._shared_styles.get(style_id, arrow)
        if arrow is not None:
            text = arrow.get("type") or arrow.get("Type") or arrow.get("Member", "")
        shape = _ARROWHEAD_TYPE.search(text.lower())
        return shape[1].replace("ellipse", "circle") if shape else "standard"


def _strip_html(html: str) -> str:
    return unescape(re.sub("<[^<>]*>", "", re.sub("<br ?/?>", "\n", html)))


def _get_tag_without_namespace(element: Element) -> str:
    """Return the tag without its namespace."""
    return element.tag.rpartition("}")[2]


def _iterate_xml_elements(data: bytes) -> Iterator[tuple[str, Element]]:
    """Yield each element's tag and the element when it ends. It is then cleared to save memory."""
    events = iterparse(BytesIO(data))
    while True:
        try:
            _, element = next(events, (None, None))
        except DefusedXmlException:
            raise InvalidValueError(
                "it declares XML entities, which are never expanded", id="xml_entities"
            ) from None
        except (ParseError, ValueError, LookupError) as error:
            raise InvalidValueError(f"this is not valid XML ({error})", id="xml_syntax") from None
        if element is None:
            return
        if (tag := _get_tag_without_namespace(element)) != "data":
            yield tag, element
        if tag in ("node", "edge", "graph"):
            directed = element.get("directed", "")  # `_check_edges_directed` needs it later
            element.clear()
            element.set("directed", directed)


def _get_required_xml_attribute(element: Element, name: str) -> str:
    if not (value := element.get(name)):
        raise InvalidValueError(f"a <{_get_tag_without_namespace(element)}> has no {name}")
    return value


def _check_edges_directed(graph: Element) -> None:
    if graph.get("edgedefault") == "undirected":
        edges = graph.findall("{*}edge")
        check_graph_directed(all(edge.get("directed") in ("true", "1") for edge in edges))


def _map_graphml_ids_to_node_names(
    nodes: list[Node], target_ids: set[str], notes: list[str]
) -> dict[str, str]:
    """Map each node's id to its name. Most tools number nodes, and store the name as an attribute.

    The label of a node in `target_ids` may also hold its threshold, which is added to the node.
    """
    names = {}
    label_threshold_count = 0
    for node_id, attributes in nodes:
        keys = {key.lower(): key for key in attributes}
        name = attributes.pop(keys.get("name", ""), "")
        label = attributes.pop(keys.get("label", ""), name).strip()
        if label != name.strip():
            label_name, settings = (
                parse_neuron_label(label) if node_id in target_ids else (label, {})
            )
            has_other_name = name and label_name and label_name != name
            if has_other_name or (settings and keys.keys() & {"threshold", "bias"}):
                attributes["label"] = label  # the other attributes win, and a note reports this one
            elif settings:
                attributes |= settings
                label_threshold_count += 1
            name = name or " ".join(label_name.split())
        names[node_id] = name or attributes.get("id") or node_id
    if label_threshold_count:
        notes.append(
            f"read the label as the threshold of {format_count(label_threshold_count, 'node')}"
        )
    if duplicates := [repr(name) for name, count in Counter(names.values()).items() if count > 1]:
        notes.append(
            "named the nodes by their ids, since several are called "
            f"{format_truncated_list(duplicates, 6)}"
        )
        return {node_id: node_id for node_id in names}
    return names


# Writing


def format_graphml(network: Network, graph_attributes: Attributes) -> str:
    """Return `network` as GraphML, with an id on every edge and no reliance on default values."""
    # igraph and Cytoscape display `name`, and Gephi displays `label`.
    nodes = {
        name: {"name": name, "label": name, **attributes}
        for name, attributes in serialize_node_attributes(network).items()
    }
    node_ids = {name: quoteattr(name) for name in nodes}
    synapses = network.synapses
    edges = list(map(serialize_edge_attributes, synapses))
    version = find_graph_format_version([graph_attributes, *nodes.values(), *edges])
    graph_attributes = {"format": version} | graph_attributes
    edge_id_prefix = "e"
    while any(re.fullmatch(rf"{edge_id_prefix}\d+", name) for name in nodes):
        edge_id_prefix += "e"

    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *_format_graphml_key_declarations("graph", [graph_attributes]),
        *_format_graphml_key_declarations("node", nodes.values()),
    ]
    if network.layout:
        lines.append('  <key id="shape" for="node" yfiles.type="nodegraphics"/>')
    lines += _format_graphml_key_declarations("edge", edges)
    lines.append('  <graph id="network" edgedefault="directed">')
    lines.append(f"    {_format_graphml_data_elements(graph_attributes)}")
    for name, attributes in nodes.items():
        lines.append(
            f"    <node id={node_ids[name]}>{_format_graphml_node_content(attributes)}</node>"
        )
    for index, (synapse, attributes) in enumerate(zip(synapses, edges, strict=True)):
        lines.append(
            f'    <edge id="{edge_id_prefix}{index}" source={node_ids[synapse.source]} '
            f"target={node_ids[synapse.target]}>{_format_graphml_data_elements(attributes)}</edge>"
        )
    lines += ["  </graph>", "</graphml>\n"]
    return "\n".join(lines)


def _format_graphml_key_declarations(domain: str, elements: Iterable[Attributes]) -> Iterator[str]:
    types: dict[str, str] = {}
    for attributes in elements:
        for key, value in attributes.items():
            if types.get(key) != _GRAPHML_TYPES[float]:  # it also holds another element's integer
                types[key] = _GRAPHML_TYPES[type(value)]
    for key, type_name in types.items():
        yield f'  <key id="{key}" for="{domain}" attr.name="{key}" attr.type="{type_name}"/>'


def _format_graphml_node_content(attributes: Attributes) -> str:
    """Return a node's <data>. A position is written as a yEd shape, and as Gephi's `x` and `y`."""
    if "x" not in attributes:
        return _format_graphml_data_elements(attributes)
    shape = "rectangle" if "input" in attributes else "ellipse"
    yed_shape = (
        f'<data key="shape"><y:ShapeNode xmlns:y="{_YED_NAMESPACE}">'
        f'<y:Geometry x="{attributes["x"]}" y="{attributes["y"]}" width="40" height="40"/>'
        f"<y:NodeLabel>{_format_xml_value(attributes['name'])}</y:NodeLabel>"
        f'<y:Shape type="{shape}"/></y:ShapeNode></data>'
    )
    gephi_y = 0.0 - attributes["y"]  # its axis points up; subtracting avoids -0.0
    return yed_shape + _format_graphml_data_elements(attributes | {"y": gephi_y})


def _format_graphml_data_elements(attributes: Attributes) -> str:
    return "".join(
        f'<data key="{key}">{_format_xml_value(value)}</data>' for key, value in attributes.items()
    )


def _format_xml_value(value: object) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if _INVALID_XML_CHARACTER.search(value):
        raise InvalidValueError(
            f"XML cannot hold the control character in {value!r}; save as .json or .toml",
            id="not_serializable",
        )
    return escape(value, {"\r": "&#13;"})
