"""Render a network, or a simulation at its current tick, as the contents of a picture file."""

from neurosim.network import Network
from neurosim.simulation.simulation import Simulation
from neurosim.visualization.diagrams.collapsed_network import CollapsedNetwork, collapse_instances
from neurosim.visualization.diagrams.diagram import (
    Diagram,
    format_label_number,
)
from neurosim.visualization.diagrams.dot import (
    find_graphviz_import_error,
    render_dot,
    render_with_graphviz,
)
from neurosim.visualization.diagrams.layer_summary import (
    build_layer_summary_diagram,
    explain_why_diagram_is_too_large,
)
from neurosim.visualization.diagrams.mermaid import render_mermaid
from neurosim.visualization.diagrams.placement import compute_node_positions
from neurosim.visualization.diagrams.routing import MAX_LABELED_ARROWS
from neurosim.visualization.diagrams.tikz import render_tikz_document, render_tikz_picture

# Graphviz renders every other suffix.
_TEXT_RENDERERS = {
    ".dot": render_dot,
    ".gv": render_dot,
    ".mmd": render_mermaid,
    ".mermaid": render_mermaid,
    ".tex": render_tikz_document,
    ".tikz": render_tikz_picture,
}


def render_network_picture(
    subject: Network | Simulation, suffix: str, caption: str = "", expand: int = 0
) -> str | bytes:
    """Return the picture in the format of a suffix such as ".svg".

    The inside of `expand` levels of instances is drawn, and each instance below those is a box.
    """
    network = subject if isinstance(subject, Network) else subject.network
    simulation = subject if isinstance(subject, Simulation) and subject.tick >= 0 else None
    captions = [caption] if caption else []
    if (update_order := network.snapshot().update_order).is_asynchronous:
        captions.append(update_order.describe())
    if simulation:
        captions.append(f"tick {simulation.tick:,}")

    collapsed = collapse_instances(network, expand)
    graph = collapsed.graph
    if _explain_why_graph_is_not_drawn(graph, suffix):
        diagram = build_layer_summary_diagram(
            network, _get_active_nodes(simulation) if simulation else None
        )
        captions.append("summary by layer")
        if _uses_grid_layout(network, suffix):
            positions = [(2 * index, 0) for index in range(len(diagram.shapes))]
            diagram = diagram._replace(positions=positions)
    else:
        diagram = collapsed.build_diagram()
        if simulation:
            diagram = _mark_active_nodes_and_synapses(diagram, collapsed, simulation)
        if _uses_grid_layout(graph, suffix):
            node_positions = compute_node_positions(graph, graph.layout, graph.image_shape)
            diagram = diagram._replace(positions=list(node_positions.values()))
        is_dot = _TEXT_RENDERERS.get(suffix) is render_dot
        if len(diagram.arrows) > MAX_LABELED_ARROWS and not is_dot:
            arrows = [arrow._replace(label="") for arrow in diagram.arrows]
            diagram = diagram._replace(arrows=arrows)
            captions.append("weights and delays not shown")
    return render_diagram(diagram._replace(caption="; ".join(captions)), suffix)


def render_diagram(diagram: Diagram, suffix: str) -> str | bytes:
    """Return a diagram in the format of `suffix`."""
    if suffix in _TEXT_RENDERERS:
        return _TEXT_RENDERERS[suffix](diagram)
    return render_with_graphviz(diagram, suffix[1:])


def render_notebook_svg(network: Network) -> str | None:
    """Return the picture for a notebook, or None if it should show the network's text."""
    if len(network) == 0 or find_graphviz_import_error():
        return None
    svg = render_network_picture(network, ".svg")
    assert isinstance(svg, bytes)
    return svg[svg.index(b"<svg") :].decode()


def explain_why_only_layers_are_drawn(network: Network, suffix: str, expand: int = 0) -> str | None:
    """Return why this format shows only the layers, or None. DOT is never such a summary."""
    return _explain_why_graph_is_not_drawn(collapse_instances(network, expand).graph, suffix)


def _explain_why_graph_is_not_drawn(graph: Network, suffix: str) -> str | None:
    if _TEXT_RENDERERS.get(suffix) is render_dot:
        return None
    return explain_why_diagram_is_too_large(graph, _uses_grid_layout(graph, suffix))


def needs_fallback_layout(suffix: str) -> bool:
    """Return whether this format needs coordinates, and Graphviz is not there to compute them."""
    is_tikz = _TEXT_RENDERERS.get(suffix) in (render_tikz_document, render_tikz_picture)
    return is_tikz and find_graphviz_import_error() is not None


def _uses_grid_layout(network: Network, suffix: str) -> bool:
    """Return whether `compute_node_positions` lays out the nodes, and not Graphviz or Mermaid."""
    if network.layout:
        return _TEXT_RENDERERS.get(suffix) is not render_mermaid
    return needs_fallback_layout(suffix)


def _get_active_nodes(simulation: Simulation) -> set[str]:
    network = simulation.network
    return {name for name, value in simulation.values.items() if network[name].is_on(value)}


def _mark_active_nodes_and_synapses(
    diagram: Diagram, collapsed: CollapsedNetwork, simulation: Simulation
) -> Diagram:
    """Mark the nodes that are on, and the synapses that have a signal in flight.

    A wire to or from a box has no delay, so it carries a signal while its source is on.
    """
    active_nodes = _get_active_nodes(simulation)
    values = simulation.values
    # If every value is 0 or 1, the fill shows it, and each tick keeps the same layout.
    shows_values = not set(values.values()) <= {0, 1}
    shapes = []
    for shape, name in zip(diagram.shapes, collapsed.graph, strict=True):
        lines = shape.lines
        if shows_values and name in values:
            lines += (f"out {format_label_number(values[name])}",)
        shapes.append(shape._replace(lines=lines, is_on=name in active_nodes))

    signal_keys = {
        (signal.source, signal.target, signal.arrives - signal.sent, signal.veto)
        for signal in simulation.in_flight
    }
    arrows = []
    for arrow, synapse in zip(diagram.arrows, collapsed.graph.synapses, strict=True):
        wire = collapsed.wires.get(synapse)
        source = wire.source if wire else synapse.source
        if wire and not wire.is_synapse:
            has_signal = source in active_nodes
        else:
            has_signal = (source, synapse.target, synapse.delay, synapse.veto) in signal_keys
        arrows.append(arrow._replace(has_signal=has_signal))
    return Diagram(shapes, arrows)
