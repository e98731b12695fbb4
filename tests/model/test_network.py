"""The network and its objects: building, editing, copying, and the networkx view."""

import copy
import io
import pickle

import networkx as nx
import numpy as np
import pytest
from factories import ROWS, build_single_neuron, get_incoming_weights

import neurosim as ns


@pytest.fixture
def network():
    network = build_single_neuron([1, 0.5], 2, refractory=1)
    network.add_neuron("z", bias=1, activation=ns.Sign(strict=True))
    network.connect("y", "z", -2, delay=3)
    network.connect("y", "z", 5, plastic=False)
    network.connect("a", "z", veto=True)
    network.connect("z", "z")
    return network


def test_graph_node_and_edge_data_are_the_objects(network):
    assert isinstance(network.graph, nx.MultiDiGraph)
    assert network.graph.nodes["y"] is network["y"]
    assert network.graph.edges["y", "z", 1] is network.synapse("y", "z", 1)
    assert isinstance(network.graph.nodes["a"], ns.Input)


def test_graph_after_edit_gives_networkx_current_values(network):
    network.synapse("a", "y").weight = 7
    assert nx.to_numpy_array(network.graph).tolist() == [
        [0, 0, 7, 0],
        [0, 0, 0.5, 0],
        [0, 0, 0, 3],
        [0, 0, 0, 1],
    ]
    assert nx.shortest_path_length(network.graph, "b", "z", weight="delay") == 2
    file = io.BytesIO()
    nx.write_graphml(network.graph, file)
    parsed = nx.parse_graphml(file.getvalue())
    assert parsed.nodes["z"]["activation"] == "sign"
    assert parsed.nodes["z"]["strict"] is True
    assert nx.node_link_data(network.graph, edges="edges")["edges"][0]["weight"] == 7
    assert network.graph.reverse().number_of_edges() == network.graph.to_undirected().size() == 6


def test_graph_write_raises_but_its_copy_is_writable(network):
    with pytest.raises(nx.NetworkXError):
        network.graph.add_node("x")
    with pytest.raises(ns.NeurosimError, match=r"annotate net.graph.copy\(\)"):
        nx.set_edge_attributes(network.graph, "red", "colour")
    graph = network.graph.copy()
    graph.edges["a", "y", 0]["weight"] = 9
    assert network.synapse("a", "y").weight == 1


def test_synapses_in_one_network_with_equal_values_are_distinct(network):
    first = network.connect("a", "y")
    second = network.connect("a", "y")
    assert dict(first) == dict(second) == {"weight": 1, "delay": 1, "veto": False, "plastic": True}
    assert first != second
    assert len({first, second}) == 2
    assert None not in dict(ns.Neuron(1)).values()


def test_bias_assignment_sets_negative_threshold(network):
    assert network["z"].threshold == -1
    network["z"].bias = -4
    assert network["z"].threshold == 4


def test_weight_while_veto_reads_zero_and_is_restored(network):
    synapse = network.synapse("b", "y")
    synapse.veto = True
    assert synapse.weight == synapse["weight"] == 0
    synapse.veto = False
    assert synapse.weight == 0.5


def test_outputs_by_default_are_neurons_that_feed_no_other(network):
    assert network.outputs == ["z"]
    network.connect("z", "y")
    assert network.outputs == ["y", "z"]
    network.outputs = ["z", "a"]
    network.remove("z")
    assert network.outputs == ["a"]


def test_remove_node_also_removes_its_synapses(network):
    network.disconnect("y", "z", 0)
    assert network.synapse("y", "z").weight == 5
    network.remove("z")
    assert list(network.graph.edges) == [("a", "y", 0), ("b", "y", 0)]
    assert repr(network) == "Network(2 inputs, 1 neuron, 2 synapses)"


@pytest.mark.parametrize(
    "copy_function",
    [
        ns.Network.copy,
        copy.copy,
        copy.deepcopy,
        lambda network: pickle.loads(pickle.dumps(network)),
    ],
)
def test_copy_by_any_method_is_equal_and_independent(network, copy_function):
    duplicate = copy_function(network)
    assert nx.utils.graphs_equal(duplicate.graph.copy(), network.graph.copy())
    duplicate.snapshot()  # the edit must invalidate this cached snapshot
    duplicate.synapse("a", "y").weight = 8
    assert (duplicate.snapshot().weight[0], network.snapshot().weight[0]) == (8, 1)
    assert duplicate.graph.edges["a", "y", 0] is duplicate.incoming("y")[0]


def test_connect_many_with_arrays_and_scalars_broadcasts():
    network = build_single_neuron([])
    network.add_input("a")
    synapses = network.connect_many(
        np.array(["a", "y"]), ["y", "y"], weight=np.array([2, 3]), delay=4
    )
    assert [dict(synapse) for synapse in synapses] == [
        dict(ns.Synapse(2, 4)),
        dict(ns.Synapse(3, 4)),
    ]
    assert {type(synapse.weight) for synapse in synapses} == {float}


@pytest.mark.parametrize(
    ("operation", "builtin_error", "message"),
    [
        (lambda net: net["zz"], KeyError, "no node 'zz'; did you mean 'z'?"),
        (lambda net: net.add_input("a"), ValueError, "already a node called 'a'"),
        (lambda net: net.add_input(""), ValueError, "must be a non-empty string, got ''"),
        (lambda net: net.add_neuron("n", 1, bias=1), ValueError, "not both"),
        (lambda net: net.add_neuron("n", 1, windw=2), KeyError, "did you mean 'window'?"),
        (lambda net: net.add_neuron("n", 1, "sigmod"), ValueError, "did you mean 'sigmoid'?"),
        (
            lambda net: net.add_neuron("n", 1, "tanh", strict=True),
            ValueError,
            '"step" or "sign", got "tanh"',
        ),
        (lambda net: net.connect("y", "a"), ValueError, "'a' is an input"),
        (
            lambda net: net.connect("a", "y", delay=0),
            ValueError,
            "delay: must be an integer from 1 to 100,000, got 0",
        ),
        (lambda net: net.connect("a", "y", delay=1.5), ValueError, "delay: must be an integer"),
        (lambda net: net.connect("a", "y", weight="2"), TypeError, "weight: must be a number"),
        (lambda net: net.connect_many("a", ["y", "z"], [1, np.nan]), ValueError, "value 2"),
        (lambda net: net.connect_many("a", ["y", "z"], delay=[1, 0]), ValueError, "delay"),
        (lambda net: net.connect_many(["a"], ["y", "z"]), ValueError, "same length, got 1 and 2"),
        (lambda net: net.synapse("y", "z"), ValueError, "choose one with a key from [0, 1]"),
        (lambda net: net.disconnect("b", "z"), KeyError, "no synapse from 'b' to 'z'"),
        (lambda net: setattr(net["y"], "threshold", np.inf), ValueError, "finite"),
        (lambda net: setattr(net["y"], "treshold", 1), AttributeError, "'threshold'?"),
        (
            lambda net: setattr(net, "outputs", ["y", "y"]),
            ValueError,
            "distinct nodes, got ['y', 'y']",
        ),
        (lambda net: setattr(net, "output", ["y"]), AttributeError, "did you mean 'outputs'?"),
        (lambda net: net.connect_many(5, "y"), KeyError, "no node 5"),
        (lambda net: net.evaluate(ROWS), ValueError, "loop ('z' -> 'z')"),
    ],
)
def test_invalid_operation_raises_and_leaves_network_unchanged(
    network, operation, builtin_error, message
):
    before = network.graph.copy()
    with pytest.raises(builtin_error) as error:
        operation(network)
    assert isinstance(error.value, ns.NeurosimError)
    assert message in str(error.value)
    assert nx.utils.graphs_equal(network.graph.copy(), before)


def test_repr_of_elements_resembles_constructor_call(network):
    assert repr(network["y"]) == "Neuron('y', threshold=2, refractory=1)"
    assert repr(network.synapse("y", "z", 0)) == "Synapse('y' -> 'z', weight=-2, delay=3)"
    assert repr(network.synapse("a", "z")) == "Synapse('a' -> 'z', veto, delay=1)"
    assert get_incoming_weights(network, "z") == [-2, 5, 0, 1]


def test_copy_after_disconnect_keeps_key_and_veto_weight(network):
    network.disconnect("y", "z", 0)
    network.synapse("y", "z", 1).veto = True
    synapse = network.copy().synapse("y", "z", 1)
    synapse.veto = False
    assert synapse.weight == 5


def test_copy_of_copy_keeps_keys_and_veto_weights():
    network = ns.Network()
    network.add_input("a")
    network.add_neuron("y", 1)
    for weight in 2, 3, 4:
        network.connect("a", "y", weight, veto=weight == 4)
    duplicate = network.copy().copy()
    duplicate.synapse("a", "y", 2).veto = False
    assert [synapse.weight for synapse in duplicate.synapses] == [2, 3, 4]
    network.disconnect("a", "y", 0)
    assert list(network.copy().copy().graph["a"]["y"]) == [1, 2]


def test_copy_after_momentum_step_keeps_last_change(network):
    network.synapse("b", "y").adjust(0.25, momentum=0.5)
    network["z"].adjust(-2, momentum=0.5)
    duplicate = network.copy().copy()
    assert [synapse.last_change for synapse in duplicate.incoming("y")] == [0, 0.25]
    assert duplicate["z"].last_change == -2


@pytest.mark.parametrize("has_objects", [False, True])
def test_set_last_changes_with_cached_snapshot_reaches_objects_and_copies(has_objects):
    network = build_single_neuron([1, 2]).copy()
    if has_objects:
        assert network["y"].last_change == 0
    network.set_momentum_terms(np.array([3.0, 4.0, 0.0, 0.0, 5.0]))
    for candidate in network.copy(), network:
        assert [element.last_change for element in candidate.elements] == [3, 4, 0, 0, 5]


def test_copy_read_and_updated_in_bulk_creates_no_objects(network, monkeypatch):
    monkeypatch.delattr("neurosim.network.build_object_graph")
    duplicate = network.copy()
    duplicate.set_parameters(duplicate.snapshot().parameters * 2)
    assert repr(duplicate) == "Network(2 inputs, 2 neurons, 6 synapses)"
    assert (duplicate.inputs, duplicate.outputs) == (["a", "b"], ["z"])
    assert duplicate.copy().snapshot().weight.tolist() == [2, 1, -4, 10, 0, 2]


def test_copy_of_subclass_keeps_its_attributes():
    class TaggedNetwork(ns.Network):
        pass

    network = TaggedNetwork()
    network.tags = ["first"]
    duplicate = network.copy()
    duplicate.tags.append("second")
    assert type(duplicate) is TaggedNetwork
    assert (network.tags, duplicate.tags) == (["first"], ["first", "second"])


def test_clone_of_synapse_subclass_keeps_class_and_state():
    class CountingSynapse(ns.Synapse):
        SETTINGS = ns.Synapse.SETTINGS | {"count": int}

    synapse = CountingSynapse(weight=2)
    synapse.count = 3
    clone = synapse.clone()
    clone.count += 1
    assert type(clone) is CountingSynapse
    assert (clone.weight, clone.count, synapse.count) == (2, 4, 3)


def test_include_copies_veto_weights_and_leaves_part_unedited(network):
    network.synapse("b", "y").veto = True
    edit_count = network.revision.edit_count
    host = ns.Network()
    host.include(network, "part")
    synapse = host.synapse("part_b", "part_y")
    synapse.veto = False
    host["part_y"].threshold = 9
    assert synapse.weight == 0.5
    assert (network["y"].threshold, network.revision.edit_count) == (2, edit_count)
