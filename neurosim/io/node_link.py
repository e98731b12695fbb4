"""Node-link JSON, as networkx and d3 read and write it."""

import json
import re
from collections import Counter
from typing import Any

from neurosim.errors import InvalidValueError
from neurosim.io.file_reading import decode_text
from neurosim.io.format_version import check_format_version, find_graph_format_version
from neurosim.io.graph_export import (
    Attributes,
    serialize_edge_attributes,
    serialize_node_attributes,
)
from neurosim.io.graph_import import check_graph_directed, populate_network_from_graph
from neurosim.network import Network

_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def format_node_link_json(network: Network, graph_attributes: Attributes) -> str:
    """Return `network` as JSON, with one line for each node and each edge.

    `nx.node_link_data` sorts edges by source, which loses the order of each neuron's synapses.
    """
    nodes = [
        {"id": name, **attributes}
        for name, attributes in serialize_node_attributes(network).items()
    ]
    edges = []
    parallel_counts = Counter[tuple[str, str]]()
    for synapse in network.synapses:
        source, target = synapse.source, synapse.target
        key = parallel_counts[source, target]
        edges.append(
            {"source": source, "target": target, "key": key, **serialize_edge_attributes(synapse)}
        )
        parallel_counts[source, target] += 1
    version = find_graph_format_version([graph_attributes, *nodes, *edges])
    return (
        '{\n  "directed": true,\n  "multigraph": true,\n'
        f'  "graph": {_encode_json({"format": version} | graph_attributes)},\n'
        f'  "nodes": {_format_json_array(nodes)},\n'
        f'  "edges": {_format_json_array(edges)}\n}}\n'
    )


def _format_json_array(items: list[Attributes]) -> str:
    return "[" + ",".join(f"\n    {_encode_json(item)}" for item in items) + "\n  ]"


def import_node_link_json(data: bytes, network: Network) -> Attributes:
    """Populate an empty `network`, and return the graph's attributes."""
    document = _parse_json(decode_text(data, network.notes))
    if not isinstance(document, dict) or "nodes" not in document:
        raise InvalidValueError(
            'this JSON is not a node-link graph: it needs "nodes" and "edges"; '
            "a scenario is written in TOML",
            id="not_node_link",
        )
    graph_attributes = document["graph"] if isinstance(document.get("graph"), dict) else {}
    check_format_version(graph_attributes.get("format"))
    check_graph_directed(document.get("directed", True))
    if document.get("links") and document.get("edges"):
        raise InvalidValueError('it has both "links" and "edges"; put them all in one list')
    edges_key = "edges" if document.get("edges") or "links" not in document else "links"
    nodes = _get_json_object_list(document, "nodes")
    edges = _get_json_object_list(document, edges_key)
    node_ids = {str(node["id"]) for node in nodes if "id" in node}
    names = [
        _pop_node_name(node, "id" if "id" in node else "name", "node", number)
        for number, node in enumerate(nodes, start=1)
    ]
    endpoints = [edge.get(key) for edge in edges for key in ("source", "target")]
    names_by_index = {}
    if _are_edge_endpoints_node_indices(endpoints, node_ids, edges_key):
        names_by_index = {str(index): name for index, name in enumerate(names)}
        network.notes.append("read the ends of the edges as positions among the nodes, from 0")

    def pop_edge_endpoint(edge: Attributes, key: str, edge_number: int) -> str:
        name = _pop_node_name(edge, key, "edge", edge_number)
        if names_by_index and name not in names_by_index:
            raise InvalidValueError(
                f"edge {edge_number} has the {key} {name}, and there is no such node"
            )
        return names_by_index.get(name, name)

    named_edges = [
        (pop_edge_endpoint(edge, "source", number), pop_edge_endpoint(edge, "target", number), edge)
        for number, edge in enumerate(edges, start=1)
    ]
    populate_network_from_graph(
        network, list(zip(names, nodes, strict=True)), named_edges, graph_attributes
    )
    return graph_attributes


def _are_edge_endpoints_node_indices(
    endpoints: list[Any], node_ids: set[str], edges_key: str
) -> bool:
    """Return whether `endpoints` index the nodes, as "links" do in old d3 and networkx files."""
    if not all(type(endpoint) is int for endpoint in endpoints):
        return False
    endpoint_texts = set(map(str, endpoints))
    if endpoint_texts <= node_ids:
        return False
    return edges_key == "links" or endpoint_texts.isdisjoint(node_ids)


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        message = f"column {error.colno}: {_describe_json_syntax_error(text, error)}"
        raise InvalidValueError(message, id="json_syntax", line=error.lineno) from None
    except RecursionError:
        problem = "its brackets are nested too deeply"
    except ValueError:  # Python refuses to convert an integer of thousands of digits
        problem = "a number in it is too long"
    raise InvalidValueError(problem, id="json_syntax")


def _describe_json_syntax_error(text: str, error: json.JSONDecodeError) -> str:
    following_text = text[error.pos : error.pos + 100]
    if following_text.startswith(("//", "/*", "#", "```")):
        return "JSON has no comments or code fences; delete this one"
    if re.match(r",\s*[\]}]", following_text):
        return "JSON allows no comma after the last item; delete that comma"
    return f"this is not valid JSON ({error.msg})"


def _get_json_object_list(document: Attributes, key: str) -> list[Attributes]:
    items = document.get(key)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InvalidValueError(f'"{key}" must be a list of objects, as in "{key}": [{{...}}]')
    return items


def _pop_node_name(item: Attributes, key: str, item_kind: str, item_number: int) -> str:
    """Remove and return the node name under `key`, so that only attributes remain in `item`."""
    name = item.pop(key, None)
    if not isinstance(name, str | int | float):
        expected_key = "id" if item_kind == "node" else key
        raise InvalidValueError(
            f'{item_kind} {item_number} needs "{expected_key}", with the name of a node'
        )
    return str(name)
