"""Instances of subclasses in a network: every consumer honours an override, or refuses by name."""

import copy
import math
import pickle
import random

import networkx as nx
import numpy as np
import pytest

import neurosim as ns
from neurosim.grading.cell_grading import grade_simulation_tick_answers
from neurosim.scenario.report_json import serialize_report
from neurosim.scenario.scenario import Scenario
from neurosim.training.by_hand import ByHandTable


class DoublingSynapse(ns.Synapse):
    def carry(self, value):
        return 2 * self.weight * value


class EagerNeuron(ns.Neuron):
    def respond(self, terms, is_suppressed=False):
        return super().respond([2 * term for term in terms], is_suppressed)


class LeakyNeuron(ns.Neuron):
    """Integrates its terms, loses half at each tick, and is reset when it fires."""

    def __init__(self, threshold):
        self.potential = 0.0  # an attribute may be set before the base class's constructor runs
        super().__init__(threshold)

    def respond(self, terms, is_suppressed=False):
        response = super().respond([self.potential / 2, *terms], is_suppressed)
        self.potential = 0.0 if response.output else response.potential
        return response


class DepressingSynapse(ns.Synapse):
    resources = 1.0

    def carry(self, value):
        term = self.weight * self.resources * value
        if value > 0:
            self.resources /= 2
        return term


class CountingSynapse(ns.Synapse):
    """Its corrections shrink with their number."""

    def __init__(self, weight=0):
        super().__init__(weight)
        self.steps = []

    def correction(self, rate, error, value):
        return super().correction(rate, error, value) / (1 + len(self.steps))

    def adjust(self, step, momentum=0):
        self.steps.append(step)
        super().adjust(step, momentum)


def build_gate(synapse_class=ns.Synapse, neuron_class=ns.Neuron):
    """Return AND for the base classes. Either of the first two overrides makes it OR."""
    network = ns.Network()
    inputs = [network.add_input("a"), network.add_input("b")]
    neuron = network.add_node("y", neuron_class(2))
    for source in inputs:
        network.add_synapse(source, neuron, synapse_class())
    return network


def build_pair(synapse, neuron=None):
    network = ns.Network()
    network.add_input("a")
    network.add_node("y", ns.Neuron(0, "linear") if neuron is None else neuron)
    network.add_synapse("a", "y", synapse)
    return network


# Every consumer

OR_COLUMN = [0, 1, 1, 1]
ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
STIMULUS = {"a": "0011", "b": "0101"}


def simulate_column(network, engine="auto"):
    return ns.Simulation(network, STIMULUS, engine).run(5)["y"].tolist()[1:]


def explain_column(network):
    simulation = ns.Simulation(network, STIMULUS)
    simulation.step()
    return [simulation.step() and simulation.explain("y").response.output for _ in ROWS]


def resume_column(network):
    """Return the outputs of a run whose signals in flight are rebuilt before every tick."""
    simulation = ns.Simulation(network, STIMULUS)
    for _ in range(5):
        simulation = copy.deepcopy(simulation)
        simulation.step()
    return simulation.trace["y"].tolist()[1:]


def train_column(network, engine="auto"):
    result = ns.Training(network, ROWS, OR_COLUMN, order="given", engine=engine).run()
    assert result.updates == [0]
    assert len(ByHandTable.from_steps(result.steps()).rows) == 4
    return [step.explain("y").output for step in result.steps()]


def include_column(network):
    host = ns.Network()
    host.include(network, "part")
    return host.truth_table()["part_y"].tolist()


def check_expectation(network, **expect):
    return OR_COLUMN if Scenario(network, expect=expect).run().passed else None


HONOURING_CONSUMERS = {
    "simulation": simulate_column,
    "explanation": explain_column,
    "resumption": resume_column,
    "record": lambda net: ns.Simulation(net, STIMULUS).run(5, record=["y"])["y"].tolist()[1:],
    "truth_table": lambda net: net.truth_table()["y"].tolist(),
    "many_rows": lambda net: net.evaluate(ROWS * 300)[:4, 0].tolist(),
    "training": train_column,
    "copy": lambda net: simulate_column(net.copy().copy()),
    "deepcopy": lambda net: simulate_column(copy.deepcopy(net)),
    "pickle": lambda net: simulate_column(pickle.loads(pickle.dumps(net))),
    "pickle_of_copy": lambda net: simulate_column(pickle.loads(pickle.dumps(net.copy()))),
    "include": include_column,
    "logic_check": lambda net: check_expectation(net, logic={"y": "a or b"}),
    "scenario": lambda net: Scenario(net, stimulus=STIMULUS).run().trace["y"].tolist()[1:],
}


def save_as(suffix):
    return lambda network: ns.save(network, f"network{suffix}")


REFUSING_CONSUMERS = {
    "compiled_ticks": lambda net: simulate_column(net, "compiled"),
    "compiled_rows": lambda net: net.evaluate(ROWS, "compiled"),
    "compiled_training": lambda net: train_column(net, "compiled"),
    "temporal_proof": lambda net: check_expectation(net, logic={"y": "a[t-1] or b[t-1]"}),
    "settling_time": lambda net: check_expectation(net, logic={"y": "a or b"}, lag=1),
    "attractors": ns.attractors,
    "states": ns.states,
    "to_layers": lambda net: net.to_layers(),
    "to_networkx": lambda net: net.to_networkx(),
    "networkx_copy": lambda net: ns.Network.from_networkx(net.graph.copy()),
    "worksheets": lambda net: ns.worksheets(Scenario(net, stimulus=STIMULUS), 1),
    "practice": lambda net: grade_simulation_tick_answers(ns.Simulation(net), {"y": "1"}),
    "snapshot_weight": lambda net: net.snapshot().weight,
    "snapshot_threshold": lambda net: net.snapshot().threshold,
    **{suffix: save_as(suffix) for suffix in (".toml", ".json", ".graphml", ".onnx", ".v")},
}
OVERRIDES = {
    "DoublingSynapse": {"synapse_class": DoublingSynapse},
    "EagerNeuron": {"neuron_class": EagerNeuron},
}


@pytest.mark.parametrize("class_name", OVERRIDES)
@pytest.mark.parametrize("consumer", HONOURING_CONSUMERS)
def test_consumer_of_network_with_override_gives_result_of_override(consumer, class_name):
    assert HONOURING_CONSUMERS[consumer](build_gate(**OVERRIDES[class_name])) == OR_COLUMN


@pytest.mark.parametrize("class_name", OVERRIDES)
@pytest.mark.parametrize("consumer", REFUSING_CONSUMERS)
def test_consumer_that_cannot_honour_override_refuses_by_name(
    consumer, class_name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ns.NeurosimError, match=f"(?i){class_name.removesuffix('Synapse')}"):
        REFUSING_CONSUMERS[consumer](build_gate(**OVERRIDES[class_name]))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("class_name", OVERRIDES)
def test_inspection_with_override_reports_structure_and_derives_no_rule(class_name):
    inspection = build_gate(**OVERRIDES[class_name]).inspect()
    summary = inspection.node("y")
    assert (summary.inequality, summary.logic, summary.formula) == (None, None, None)
    assert inspection.layers == [["a", "b"], ["y"]]
    assert class_name in str(inspection)


@pytest.mark.parametrize("class_name", OVERRIDES)
def test_report_and_diagram_with_override_show_no_base_class_claim(class_name, tmp_path):
    network = build_gate(**OVERRIDES[class_name])
    report = Scenario(network, data={"logic": "a xor b"}, train={"epochs": 3}).run()
    assert report.training.outcome == "out_of_epochs"
    assert "Final weights" in str(report)
    assert '"separability"' not in serialize_report(report)
    ns.save(network, tmp_path / "network.dot")
    assert class_name[:5].lower() in (tmp_path / "network.dot").read_text().lower()


@pytest.mark.slow
@pytest.mark.parametrize("class_name", OVERRIDES)
def test_view_of_network_and_training_with_override_omits_nothing(class_name):
    network = build_gate(**OVERRIDES[class_name])
    result = ns.Training(network.copy(), ROWS, [0, 0, 0, 1]).run()
    assert ns.view(network, result).left_out == []


def test_subclass_without_override_is_analyzed_and_compiled(engine):
    class LabelledSynapse(ns.Synapse):
        label = "weak"

    network = build_gate(LabelledSynapse)
    assert simulate_column(network, engine) == [0, 0, 0, 1]
    assert network.inspect().node("y").formula == "a and b"


# State


def test_leaky_neuron_is_simulated_explained_and_rewound():
    neuron = LeakyNeuron(1.7)
    simulation = ns.Simulation(build_pair(ns.Synapse(), neuron), {"a": 1})
    assert simulation.run(7)["y"].tolist() == [0, 0, 0, 1, 0, 0, 1]
    simulation.goto(2)
    assert neuron.potential == 1.5
    assert str(simulation.explain(neuron)) == "y at tick 2: LeakyNeuron.respond to 1×1 (a): 0"
    assert simulation.explain(neuron).response.potential == 1.5
    simulation.set_input("a", 0)
    assert simulation.run(2)["y"].tolist() == [0, 0, 0, 1, 0]


def test_class_attribute_that_became_state_is_removed_by_going_back():
    synapse = DepressingSynapse(8, delay=2)
    simulation = ns.Simulation(build_pair(synapse), {"a": "111"})
    assert simulation.run(5)["y"].tolist() == [0, 0, 8, 4, 2]
    assert simulation.explain("y").arithmetic.startswith("2 (carry of 1 from a at tick 2) = 2")
    simulation.goto(1)
    assert [signal.term for signal in simulation.in_flight] == [8, 4]
    simulation.goto(-1)
    assert vars(synapse) == {}


def test_random_synapse_is_explained_with_what_it_delivered():
    class NoisySynapse(ns.Synapse):
        def carry(self, value):
            return self.weight * value + random.random()

        def compute_weight_change(self, pre, post):
            return random.random()

    synapse = NoisySynapse()
    simulation = ns.Simulation(build_pair(synapse))
    weights = [simulation.step() and synapse.weight for _ in range(6)]
    assert simulation.trace.get_weights("a", "y").tolist() == weights
    for tick in range(5, 0, -1):
        explanation = simulation.explain("y")
        assert explanation.terms[0].term == explanation.output > 0
        assert explanation.weight_changes[0].after == synapse.weight == weights[tick]
        simulation.back()


def test_neuron_that_changes_its_settings_and_other_synapses_is_rewound():
    class AdaptingNeuron(ns.Neuron):
        def respond(self, terms, is_suppressed=False):
            response = super().respond(terms, is_suppressed)
            if response.output:
                self.threshold += 1
                self.refractory += 1
                self.synapse.weight += 0.5
            return response

    neuron = AdaptingNeuron(1)
    neuron.synapse = ns.Synapse(2)
    network = build_pair(neuron.synapse, neuron)
    duplicate = network.copy()
    simulation = ns.Simulation(network, {"a": 1})
    trace = simulation.run(8)
    assert trace["y"].tolist() == [0, 1, 0, 1, 0, 0, 1, 0]
    assert trace.get_weights("a", "y").tolist() == [2, 2.5, 2.5, 3, 3, 3, 3.5, 3.5]
    simulation.goto(2)
    assert (neuron.threshold, neuron.refractory, neuron.synapse.weight) == (2, 1, 2.5)
    assert neuron.synapse is network.synapse("a", "y")
    assert duplicate["y"].synapse is duplicate.synapse("a", "y")
    assert ns.Simulation(duplicate, {"a": 1}).run(8) == trace


def test_copy_sees_list_changed_in_place_and_shares_none():
    network = build_pair(CountingSynapse())
    network.snapshot()
    network.synapse("a", "y").steps.append(1)
    duplicate = network.copy()
    network.synapse("a", "y").steps.append(2)
    assert duplicate.synapse("a", "y").steps == [1]


def test_error_in_override_leaves_network_at_last_complete_tick():
    class FailingSynapse(ns.Synapse):
        call_count = 0

        def compute_weight_change(self, pre, post):
            self.call_count += 1
            return 1 / (3 - self.call_count)

    synapse = FailingSynapse(0)
    simulation = ns.Simulation(build_pair(synapse))
    with pytest.raises(ZeroDivisionError):
        simulation.run(5)
    assert (simulation.tick, synapse.call_count, synapse.weight) == (2, 2, 1.5)


def test_training_with_overridden_correction_is_explained_replayed_and_undone():
    synapse = CountingSynapse()
    network = build_pair(synapse, ns.Neuron(2, learn_threshold=False))
    training = ns.Training(network, [[1]], [1], learning_rate=1, order="given")
    result = training.run()
    assert synapse.steps == [1, 1 / 2, 1 / 3, 1 / 4]  # the harmonic series passes 2
    step = result.step_at(2)
    assert "".join(span.text for span in step.explain_updates("y")[0]) == "w(a): 1 → 1.5"
    training.goto(2)
    assert (synapse.steps, synapse.weight) == ([1, 1 / 2], 1.5)
    with pytest.raises(ns.NeurosimError, match="CountingSynapse 'a' -> 'y' overrides"):
        ns.Training(network, [[1]], [1], engine="compiled")


def test_overridden_adjust_applies_change_in_time():
    class RoundingSynapse(ns.HebbSynapse):
        def adjust(self, step, momentum=0):
            super().adjust(math.ceil(step))

    simulation = ns.Simulation(build_pair(RoundingSynapse(1)), {"a": 1})
    assert simulation.run(2).get_weights("a", "y").tolist() == [1, 2]
    assert str(simulation.weight_changes[0]) == "w(a → y) = 1 + 0.1×1×1 = 1.1, adjusted to 2"


# Registered classes

SLIDING_RATE = 0.5


class BCMSynapse(ns.HebbSynapse):
    def __init__(self, weight=0.5, *, sliding_threshold=0.0, **options):
        super().__init__(weight, **options)
        self.sliding_threshold = sliding_threshold
        self.spike_count = 0

    def compute_weight_change(self, pre, post):
        self.sliding_threshold += SLIDING_RATE * (post**2 - self.sliding_threshold)
        if pre > 0:
            self.spike_count += 1
        return super().compute_weight_change(pre, post) * (post - self.sliding_threshold)


@pytest.mark.slow
def test_registered_classes_run_compiled_as_on_events_engine(registries, monkeypatch):
    pytest.importorskip("numba")
    ns.register(BCMSynapse)
    ns.register(DepressingSynapse)
    network = build_pair(BCMSynapse(max_weight=0.55), ns.Neuron(0, "tanh"))
    network.connect("a", "y", type="bcm", delay=2, learning_rate=0.2)
    network.connect("a", "y", type="depressing", delay=3)
    network.connect("a", "y", 0.1, type="oja")
    stimulus = {"a": np.random.default_rng(0).random(90).round(1).tolist()}
    expected = ns.Simulation(network.copy(), stimulus, "events")
    actual = ns.Simulation(network, stimulus, "compiled")
    expected.run(90)
    trace = actual.run(90)
    assert trace.engine == "compiled"
    assert trace["y"] == pytest.approx(expected.trace["y"])
    assert trace.get_weights("a", "y", 1) == pytest.approx(expected.trace.get_weights("a", "y", 1))
    for tick in 89, 40, 5:
        actual.goto(tick)
        expected.goto(tick)
        assert actual.explain("y").response.z == pytest.approx(expected.explain("y").response.z)
        for synapse, other in zip(network.synapses[:3], expected.network.synapses, strict=False):
            assert vars(synapse) == pytest.approx(vars(other))
    assert type(network.synapses[0].spike_count) is int

    monkeypatch.setitem(globals(), "SLIDING_RATE", 0.1)
    with pytest.raises(ns.NeurosimError, match="has changed since the run"):
        trace.get_weights("a", "y", 1)


def test_registered_class_with_list_attribute_is_refused_by_compiled_engine(registries):
    @ns.register
    class LoggingSynapse(ns.Synapse):
        log = ()

        def compute_weight_change(self, pre, post):
            self.log = (*self.log, pre)
            return 0

    with pytest.raises(ns.NeurosimError, match=r"compute_weight_change uses `self.log`"):
        ns.Simulation(build_pair(LoggingSynapse()), engine="compiled").run(2)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".toml", ".json", ".graphml"])
def test_registered_class_is_saved_only_if_parameters_restore_it(registries, tmp_path, suffix):
    ns.register(BCMSynapse)
    path = tmp_path / f"network{suffix}"
    network = build_pair(BCMSynapse(1, sliding_threshold=0.25, decay=0.5))
    ns.save(network, path)
    (synapse,) = ns.load(path).network.synapses
    assert type(synapse) is BCMSynapse
    assert (synapse.weight, synapse.sliding_threshold, synapse.decay) == (1, 0.25, 0.5)
    ns.Simulation(network, {"a": 1}).run(3)
    with pytest.raises(ns.NeurosimError, match="no parameter restores its 'spike_count'"):
        ns.save(network, path)


def test_register_with_name_of_built_in_synapse_is_refused(registries):
    with pytest.raises(ns.NeurosimError, match="'hebb' is built in"):
        ns.register(type("Hebb", (ns.Synapse,), {}))


# Node objects, and mistakes


def test_node_objects_are_accepted_in_place_of_names():
    network = ns.Network()
    a = network.add_input("a")
    y = network.add_neuron("y", 1)
    synapse = network.connect(a, y)
    network.outputs = [y]
    assert network.synapse(a, y) is network.incoming(y)[0] is network.outgoing(a)[0] is synapse
    assert a in network
    assert network[y] is y
    assert network.truth_table()[y].tolist() == [0, 1]
    assert network.inspect().node(y).formula == "a"
    simulation = ns.Simulation(network)
    simulation.set_input(a, "1")
    assert simulation.until(y)
    assert simulation.trace.on(y).tolist() == [False, True]
    assert network.include(network.copy(), "next", {"a": y})["a"] == "y"
    network.disconnect(a, y)
    network.remove(a)
    assert list(network) == ["y", "next_y"]
    with pytest.raises(TypeError, match=r"use its \.name"):
        ns.Simulation(network, {y: "1"})
    assert list(nx.MultiDiGraph(network.graph)) == ["y", "next_y"]


class UninitializedSynapse(ns.Synapse):
    def __init__(self):
        self.gain = 2


class SilentSynapse(ns.Synapse):
    def compute_weight_change(self, pre, post):
        pass


class NumberNeuron(ns.Neuron):
    def respond(self, terms, is_suppressed=False):
        return 1


class AlwaysOnNeuron(ns.Neuron):
    def is_on(self, output):
        return True


def copy_with_generator_attribute(network):
    network.add_synapse("a", "y", DoublingSynapse()).values_to_send = (n for n in range(3))
    network.copy()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda net: net.add_synapse("a", "y", DoublingSynapse), r"write DoublingSynapse\(...\)"),
        (lambda net: net.add_synapse("a", "y", 2), "synapse: must be an instance of Synapse"),
        (lambda net: net.add_synapse("a", "y", net.synapses[0]), "already added to a network"),
        (lambda net: net.add_synapse("a", "y", UninitializedSynapse()), r"call super\(\).__init__"),
        (lambda net: net.add_node("z", net["y"]), "already added to a network"),
        (lambda net: net.add_node("z", AlwaysOnNeuron(1)), "overrides is_on"),
        (lambda net: net.connect("a", ns.Neuron(1)), "is in no network yet"),
        (lambda net: setattr(DoublingSynapse(), "carry", abs), "override it in a subclass"),
        (lambda net: setattr(ns.HebbSynapse(), "decays", 1), "did you mean 'decay'"),
        (lambda net: simulate_column(build_gate(SilentSynapse)), "must return a number, got None"),
        (lambda net: build_gate(ns.Synapse, NumberNeuron).truth_table(), "must return a Response"),
        (copy_with_generator_attribute, "cannot copy DoublingSynapse.values_to_send"),
    ],
)
def test_misused_subclass_raises_error_that_names_fix(action, message):
    with pytest.raises(ns.NeurosimError, match=message):
        action(build_gate())


@pytest.mark.parametrize("suffix", ["toml", "json", "graphml"])
def test_save_bounded_synapse_with_veto_loads_again(tmp_path, suffix):
    network = ns.Network()
    network.add_input("a")
    network.add_neuron("y")
    network.add_synapse("a", "y", ns.HebbSynapse(weight=2, veto=True, min_weight=1))
    ns.save(network, tmp_path / f"veto.{suffix}")
    synapse = ns.load(tmp_path / f"veto.{suffix}").network.synapse("a", "y")
    assert (synapse.veto, synapse.min_weight) == (True, 1)
