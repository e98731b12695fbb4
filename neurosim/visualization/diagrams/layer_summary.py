"""The limits on what is drawn in full, and the summary by layer that is drawn beyond them."""

import math
from collections.abc import Collection

import networkx as nx
import numpy as np

from neurosim.analysis.paths import PathAnalysis
from neurosim.network import Network
from neurosim.reporting.formatting import format_count, truncate_name
from neurosim.visualization.diagrams.diagram import Arrow, Diagram, Shape

# Graphviz cannot be interrupted, so it gets only what it can lay out quickly.
_MAX_NODES = 150
_MAX_SYNAPSES = 300
_MAX_EDGE_SPAN = 800  # its time grows with the number of columns that the arrows cross
# With positions, it has no layout to compute.
_MAX_POSITIONED_NODES = 500
_MAX_POSITIONED_SYNAPSES = 2000
_MAX_NEURON_GROUPS = 6  # in a deeper network, several layers share a group


def explain_why_diagram_is_too_large(network: Network, has_positions: bool = False) -> str | None:
    """Return why the network is too large to draw in full, or None if it is not."""
    max_nodes = _MAX_POSITIONED_NODES if has_positions else _MAX_NODES
    max_synapses = _MAX_POSITIONED_SYNAPSES if has_positions else _MAX_SYNAPSES
    if len(network) > max_nodes:
        return f"it has {len(network):,} nodes, and the diagram limit is {max_nodes}"
    synapse_count = len(network.synapses)
    if synapse_count > max_synapses:
        return f"it has {synapse_count:,} synapses, and the diagram limit is {max_synapses:,}"
    if not has_positions and _estimate_total_edge_span(network) > _MAX_EDGE_SPAN:
        return "too many of its synapses skip layers or lead back"
    return None


def _estimate_total_edge_span(network: Network) -> int:
    """Return the total number of columns that the synapses cross.

    Like Graphviz, this reverses the edges that close a cycle, and then assigns columns.
    """
    graph = nx.MultiDiGraph()  # in the order of the DOT source
    graph.add_nodes_from(network)
    graph.add_edges_from((synapse.source, synapse.target) for synapse in network.synapses)
    columns: dict[str, int] = {}
    for node in reversed(list(nx.dfs_postorder_nodes(graph))):
        neighbor_columns = (columns.get(other, -1) for other in nx.all_neighbors(graph, node))
        columns[node] = 1 + max(neighbor_columns, default=-1)
    return sum(abs(columns[source] - columns[target]) for source, target in graph.edges())


def build_layer_summary_diagram(
    network: Network, active_nodes: Collection[str] | None = None
) -> Diagram:
    """Return a shape for each group of layers, with its count of `active_nodes` if given."""
    snapshot = network.snapshot()
    node_layers = PathAnalysis(snapshot).layer_index_by_node
    layers_per_group = max(math.ceil(node_layers.max() / _MAX_NEURON_GROUPS), 1)
    _, node_groups = np.unique(np.ceil(node_layers / layers_per_group), return_inverse=True)
    outputs = set(network.outputs)
    shapes = []
    for group in range(node_groups.max() + 1):
        nodes = np.flatnonzero(node_groups == group)
        names = snapshot.get_node_names(nodes)
        lines = _format_layer_group_label(
            names, int(node_layers[nodes].min()), int(node_layers[nodes].max())
        )
        if active_nodes is not None:
            lines.append(f"{sum(name in active_nodes for name in names):,} on")
        shapes.append(Shape(tuple(lines), "group", not outputs.isdisjoint(names)))
    pair_codes = node_groups[snapshot.source] * len(shapes) + node_groups[snapshot.target]
    arrows = [
        Arrow(*divmod(pair_code, len(shapes)), format_count(synapse_count, "synapse"))
        for pair_code, synapse_count in enumerate(np.bincount(pair_codes).tolist())
        if synapse_count
    ]
    return Diagram(shapes, arrows)


def _format_layer_group_label(names: list[str], first_layer: int, last_layer: int) -> list[str]:
    members = truncate_name(", ".join(names) if len(names) < 3 else f"{names[0]} … {names[-1]}")
    if last_layer == 0:
        return [format_count(len(names), "input"), members]
    if first_layer == last_layer:
        title = f"layer {first_layer}"
    else:
        title = f"layers {first_layer} to {last_layer}"
    return [title, format_count(len(names), "neuron"), members]
