"""Selecting the reader or the writer of a graph format by its extension."""

from neurosim.io.bench import import_bench_netlist
from neurosim.io.graph_export import Attributes, serialize_graph_attributes
from neurosim.io.graphml import format_graphml, import_graphml
from neurosim.io.node_link import format_node_link_json, import_node_link_json
from neurosim.model.graph import pause_garbage_collection
from neurosim.network import Network

_READERS = {
    ".json": import_node_link_json,
    ".graphml": import_graphml,
    ".xml": import_graphml,
    ".bench": import_bench_netlist,
}
_WRITERS = {".json": format_node_link_json, ".graphml": format_graphml}


def import_graph_file(data: bytes, suffix: str, network: Network) -> str:
    """Populate an empty `network` from a file's content. Return its title, or "" for none."""
    with pause_garbage_collection():
        attributes = _READERS[suffix](data, network)
    title = attributes.get("title")
    return title if isinstance(title, str) else ""


def format_graph_file(network: Network, title: str, suffix: str) -> str:
    """Return the content of a `.json` or `.graphml` file."""
    attributes: Attributes = {"title": title} if title else {}
    attributes |= serialize_graph_attributes(network)
    with pause_garbage_collection():
        return _WRITERS[suffix](network, attributes)
