"""The one router of the exports and the editor."""

import numpy as np
import pytest

from neurosim.editor.session import EditorSession
from neurosim.files import parse_scenario
from neurosim.visualization.diagrams.diagram import build_network_diagram
from neurosim.visualization.diagrams.geometry import compute_grid_layout
from neurosim.visualization.diagrams.routing import compute_edge_bends

CHAIN_WITH_SHORTCUT = """\
inputs = ["a"]
neurons.h = { threshold = 1, from = ["a", "y"] }
neurons.y = { threshold = 2, from = ["a", "h", "y"] }
layout = { a = [0, 0], h = [2, 0], y = [4, 0] }
"""


def test_bends_between_adjacent_layers_are_zero():
    positions = [(column, row) for column in (0, 2) for row in range(6)]
    edges = [(source, target) for source in range(6) for target in range(6, 12)]
    assert set(compute_edge_bends(positions, edges)) == {0}


def test_bend_past_a_node_exceeds_half_the_node_spacing():
    bends = compute_edge_bends([(0, 0), (2, 0), (4, 0)], [(0, 1), (1, 2), (0, 2)])
    assert bends[:2] == [0, 0]
    assert 0.5 < abs(bends[2]) < 1


def test_bends_of_opposite_edges_lie_on_opposite_sides():
    # Each is measured from its own direction, so opposite sides have the same sign.
    forward, backward = compute_edge_bends([(0, 0), (2, 0)], [(0, 1), (1, 0)])
    assert forward == backward != 0


def test_loops_under_a_neighbor_nest_below_the_node():
    assert compute_edge_bends([(0, 0), (0, 1)], [(0, 1), (1, 1), (1, 1)]) == [0, 1, 2]


@pytest.mark.parametrize("position", [(0, 0), (1e308, -1e308)])
def test_bends_of_coincident_or_distant_nodes_are_finite(position):
    bends = compute_edge_bends([(0, 0), position, (1, 1)], [(0, 1), (1, 0)])
    assert np.isfinite(bends).all()


def test_export_curves_pass_on_the_side_that_the_page_draws():
    reply = EditorSession().handle_request({"action": "show", "text": CHAIN_WITH_SHORTCUT})
    edges = reply["record"]["stages"][0]["drawing"]["edges"]
    # All nodes are in one row, so the right of an edge is below it if it points to the right.
    page_sides = {
        (edge["source"], edge["target"]): np.sign(edge["bend"])
        * (-1 if edge["source"] > edge["target"] else 1)
        for edge in edges
    }
    network = parse_scenario(CHAIN_WITH_SHORTCUT, "chain.toml").network
    positions = [network.layout[name] for name in network]
    layout = compute_grid_layout(build_network_diagram(network)._replace(positions=positions))
    export_sides = {
        (synapse.arrow.source, synapse.arrow.target): np.sign(
            synapse.spline[1][1] - layout.nodes[0].y
        )
        for synapse in layout.synapses
    }
    assert export_sides == page_sides
    assert sorted(page_sides.values()) == [-1, -1, -1, 0, 1]
