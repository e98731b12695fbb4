"""Factories of networks and trainings for tests, and Hypothesis strategies for random ones."""

from io import BytesIO
from zipfile import ZipFile

from hypothesis import strategies as st
from reference import ReferenceNetwork, ReferenceNeuron, ReferenceSynapse, ReferenceTraining

import neurosim as ns

ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND = [0, 0, 0, 1]
OR = [0, 1, 1, 1]
NAND = [1, 1, 1, 0]
NOR = [1, 0, 0, 0]
XOR = [0, 1, 1, 0]


def build_single_neuron(weights=(0, 0), threshold=0, **options):
    """Return a network with one neuron y and the inputs a, b, c, ..., or x1, x2, ... if many."""
    network = ns.Network()
    if len(weights) < 24:
        names = [chr(ord("a") + index) for index in range(len(weights))]
    else:
        names = [f"x{index + 1}" for index in range(len(weights))]
    for name in names:
        network.add_input(name)
    network.add_neuron("y", threshold, **options)
    network.connect_many(names, "y", weight=list(weights))
    return network


def get_incoming_weights(network, name="y"):
    return [synapse.weight for synapse in network.incoming(name)]


def format_bit_string(values):
    return "".join(str(int(value)) for value in values)


def build_from_reference(reference):
    network = ns.Network()
    for name in reference.inputs:
        network.add_input(name)
    for name, neuron in reference.neurons.items():
        activation = (ns.Sign if neuron.sign else ns.Step)(neuron.strict)
        options = {
            "window": neuron.window,
            "refractory": neuron.refractory,
            "initial": neuron.initial,
            "on_tie": "hold" if neuron.holds_on_tie else None,
        }
        network.add_neuron(name, neuron.threshold, activation, **options)
    for synapse in reference.synapses:
        parameters = dict(vars(synapse.rule)) if synapse.rule else {}
        settings = synapse.weight, synapse.delay, synapse.veto
        synapse_type = parameters.pop("name", None)
        network.connect(synapse.source, synapse.target, *settings, type=synapse_type, **parameters)
    return network


# Few values, so that ties are common; among them the sums that floats round incorrectly.
decimals = st.sampled_from([0, 0.1, 0.2, 0.3, 0.6, 0.7, 0.8, 1, 2, -0.1, -0.2, -0.3, -0.7, -1])
small_integers = st.integers(-3, 3)
rare_booleans = st.sampled_from([False, False, False, True])


@st.composite
def reference_networks(draw, loops=True, max_neurons=6):
    numbers = draw(st.sampled_from([decimals, small_integers]))
    inputs = [f"i{index}" for index in range(draw(st.integers(1, 3)))]
    neurons = {
        f"n{index}": ReferenceNeuron(
            threshold=draw(numbers),
            sign=draw(rare_booleans),
            strict=draw(rare_booleans),
            window=draw(st.sampled_from([1, 1, 2, 3])),
            refractory=draw(st.sampled_from([0, 0, 1, 3])) if loops else 0,
            initial=int(draw(rare_booleans)),
        )
        for index in range(draw(st.integers(1, max_neurons)))
    }
    synapses = []
    for position, target in enumerate(neurons):
        sources = st.sampled_from(inputs + list(neurons)[: None if loops else position])
        for _ in range(draw(st.integers(0, 5))):
            delay = draw(st.sampled_from([1, 1, 2, 4]))
            veto = draw(rare_booleans) and draw(st.booleans())
            synapses.append(ReferenceSynapse(draw(sources), target, draw(numbers), delay, veto))
    return ReferenceNetwork(inputs, neurons, synapses)


@st.composite
def stimuli(draw, inputs):
    values = draw(st.sampled_from([st.integers(0, 1), st.integers(-1, 1), decimals]))
    return {name: draw(st.lists(values, max_size=10)) for name in inputs}


@st.composite
def reference_trainings(draw):
    input_count = draw(st.integers(1, 4))
    row_count = draw(st.integers(2, 8))
    values = draw(
        st.sampled_from([st.integers(0, 1), st.sampled_from([-1, 1]), small_integers, decimals])
    )
    return ReferenceTraining(
        rows=[[draw(values) for _ in range(input_count)] for _ in range(row_count)],
        on=[draw(st.booleans()) for _ in range(row_count)],
        weights=[draw(decimals) for _ in range(input_count)],
        threshold=draw(decimals),
        rate=draw(st.sampled_from([0.1, 0.1, 0.2, 0.3, 0.05, 1])),
        margin=draw(st.sampled_from([None, None, 0, 0.2, 1])),
        sign=draw(rare_booleans),
        strict=draw(rare_booleans),
        learn_threshold=not draw(rare_booleans),
    )


def build_training_from_reference(reference, **options):
    activation = (ns.Sign if reference.sign else ns.Step)(reference.strict)
    network = build_single_neuron(
        reference.weights,
        reference.threshold,
        activation=activation,
        learn_threshold=reference.learn_threshold,
    )
    rule = "perceptron" if reference.margin is None else ns.MarginRule(reference.margin)
    defaults = {
        "rule": rule,
        "learning_rate": reference.rate,
        "epochs": reference.epochs,
        "order": "given",
    }
    return ns.Training(network, reference.rows, reference.on, **defaults | options)


def build_zip(files):
    """Return the bytes of a zip archive, given a mapping from file names to contents."""
    data = BytesIO()
    with ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()
