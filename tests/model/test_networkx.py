"""Stock networkx gives the same results on `net.graph` as on a plain graph."""

import copy
import io
import json
import operator
import pickle
from collections.abc import Iterator, Mapping, MappingView

import networkx as nx
import pytest

import neurosim as ns


def build_network():
    network = ns.Network()
    network.add_input("a")
    network.add_input("b")
    network.add_neuron("h", threshold=0.5, activation="tanh", window=2)
    network.add_neuron("g", threshold=0.5, activation="tanh", window=2)
    network.add_neuron("y", threshold=2, strict=True)
    network.connect("a", "h", 3, delay=2)
    network.connect("b", "h", 1)
    network.connect("a", "g", 3, delay=2)
    network.connect("b", "g", 1)
    for weight in 7, 2, 2:
        network.connect("h", "y", weight)
    network.disconnect("h", "y", 0)  # the keys are now 1 and 2
    network.connect("g", "y", veto=True)
    return network


def build_plain_graph():
    """`to_networkx()`, without the input and output numbers that only it records."""
    graph = build_network().to_networkx()
    for attributes in graph.nodes.values():
        attributes.pop("input", None)
        attributes.pop("output", None)
    return graph


def normalize(value):
    if isinstance(value, nx.Graph):
        return type(value), normalize(value.nodes), normalize(value.adj), value.graph
    if isinstance(value, Mapping):
        return {key: normalize(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator | MappingView):
        return [normalize(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def make_round_trip(write, read):
    def round_trip(graph):
        file = io.BytesIO()
        write(graph, file)
        file.seek(0)
        return read(file)

    return round_trip


def add_to_new_graph(graph):
    result = nx.MultiDiGraph()
    result.add_nodes_from(graph.nodes(data=True))
    result.add_edges_from(graph.edges(data=True))
    return result


def update_new_graph(graph):
    result = nx.MultiDiGraph()
    result.update(graph)
    return result


UNARY_FUNCTIONS = """
    reverse reverse_view to_directed to_undirected line_graph complement create_empty_copy
    convert_node_labels_to_integers condensation transitive_closure stochastic_graph
    Graph DiGraph MultiGraph MultiDiGraph to_networkx_graph
    is_weakly_connected weakly_connected_components strongly_connected_components simple_cycles
    topological_generations is_directed_acyclic_graph dag_longest_path_length density is_weighted
    degree_centrality closeness_centrality betweenness_centrality pagerank floyd_warshall_numpy
    all_pairs_dijkstra_path_length johnson to_numpy_array to_dict_of_dicts to_dict_of_lists
"""
OPERATIONS = {name: getattr(nx, name) for name in UNARY_FUNCTIONS.split()} | {
    "method copy": lambda graph: graph.copy(),
    "method copy as view": lambda graph: graph.copy(as_view=True),
    "method reverse": lambda graph: graph.reverse(),
    "method to_directed": lambda graph: graph.to_directed(),
    "method to_undirected": lambda graph: graph.to_undirected(),
    "deepcopy": copy.deepcopy,
    "pickle": lambda graph: pickle.loads(pickle.dumps(graph)),
    "add_nodes_from": add_to_new_graph,
    "update": update_new_graph,
    "subgraph": lambda graph: graph.subgraph("ahy").to_undirected(),
    "edge_subgraph": lambda graph: graph.edge_subgraph([("h", "y", 2)]).reverse(),
    "restricted_view": lambda graph: nx.restricted_view(graph, ["g"], [("h", "y", 1)]),
    "ego_graph": lambda graph: nx.ego_graph(graph, "h", undirected=True),
    "relabel_nodes": lambda graph: nx.relabel_nodes(graph, str.upper),
    "contracted_nodes": lambda graph: nx.contracted_nodes(graph, "h", "g"),
    "quotient_graph": lambda graph: list(nx.quotient_graph(graph, [{*"ab"}, {*"hgy"}]).edges),
    "compose": lambda graph: nx.compose(graph, graph),
    "compose_all": lambda graph: nx.compose_all([graph, graph, graph]),
    "union": lambda graph: nx.union(graph, graph, rename=("left ", "right ")),
    "disjoint_union": lambda graph: nx.disjoint_union(graph, graph),
    "intersection": lambda graph: nx.intersection(graph, graph.subgraph("hy")),
    "difference": lambda graph: nx.difference(graph, graph.reverse()),
    "cartesian_product": lambda graph: nx.cartesian_product(graph, graph),
    "tensor_product": lambda graph: nx.tensor_product(graph, graph),
    "is_connected": lambda graph: nx.is_connected(graph.to_undirected()),
    "diameter": lambda graph: nx.diameter(graph.to_undirected()),
    "minimum_spanning_tree": lambda graph: nx.minimum_spanning_tree(graph.to_undirected()),
    "communities": lambda graph: nx.community.louvain_communities(graph.to_undirected(), seed=1),
    "shortest_path": lambda graph: nx.shortest_path(graph, "a", "y", weight="delay"),
    "degree": lambda graph: dict(graph.degree(weight="weight")),
    "get_node_attributes": lambda graph: nx.get_node_attributes(graph, "threshold"),
    "get_edge_attributes": lambda graph: nx.get_edge_attributes(graph, "delay"),
    "graphs_equal to a copy": lambda graph: nx.utils.graphs_equal(graph, graph.copy()),
    "graphs_equal to a twin": lambda graph: nx.utils.graphs_equal(graph, build_network().graph),
    "is_isomorphic": lambda graph: nx.is_isomorphic(
        graph, nx.relabel_nodes(graph, str.upper), operator.eq, operator.eq
    ),
    "to_pandas_edgelist": lambda graph: nx.to_pandas_edgelist(graph).to_dict(),
    "node_link_data": lambda graph: json.dumps(nx.node_link_data(graph)),
    "adjacency_data": lambda graph: json.dumps(nx.adjacency_data(graph)),
    "cytoscape_data": lambda graph: json.dumps(nx.cytoscape_data(graph)),
    **{
        f"write_{name}": make_round_trip(getattr(nx, f"write_{name}"), getattr(nx, f"read_{name}"))
        for name in ("graphml", "gexf", "gml", "edgelist", "adjlist", "multiline_adjlist")
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_on_live_graph_matches_plain_graph(name):
    network = build_network()
    operation = OPERATIONS[name]
    assert normalize(operation(network.graph)) == normalize(operation(build_plain_graph()))
    assert normalize(network.graph) == normalize(build_plain_graph())


def test_copies_of_xor_have_its_five_nodes_with_attributes():
    graph = ns.load("xor").network.graph
    for result in graph.to_undirected(), graph.reverse(), nx.compose(graph, graph):
        assert list(result) == ["a", "b", "or", "nand", "xor"]
        assert result.nodes["xor"]["threshold"] == 2
    assert nx.is_connected(graph.to_undirected())


def test_graphs_equal_after_weight_change_is_false():
    network = build_network()
    network.synapse("a", "h").weight = 4
    assert not nx.utils.graphs_equal(network.graph, build_network().graph)


def test_synapse_as_dict_key_survives_weight_change():
    network = build_network()
    weights = {synapse: synapse.weight for synapse in network.synapses}
    network.synapse("a", "h").weight = 4
    assert len(weights) == 7
    assert weights[network.synapse("a", "h")] == 3
