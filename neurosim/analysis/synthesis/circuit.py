"""Circuits of threshold gates, and the schedule of delays that turns one into a network."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from neurosim.logic.formula import Variable
from neurosim.network import Network

type Signal = Variable | int  # an int is the index of a gate
type _NodeKey = str | int  # the name of an input or an output, or the index of a hidden gate


class Literal(NamedTuple):
    """A signal or its negation."""

    signal: Signal
    positive: bool = True

    def __invert__(self) -> Literal:
        return Literal(self.signal, not self.positive)


class Gate(NamedTuple):
    """True when the weights of its true signals reach `threshold`."""

    threshold: int
    weights: tuple[tuple[Signal, int], ...]

    @property
    def min_inhibiting_weight(self) -> int:
        """The largest weight that keeps the gate off for all values of the other signals."""
        return min(self.threshold - 1 - sum(max(weight, 0) for _, weight in self.weights), -1)

    def __invert__(self) -> Gate:
        return Gate(1 - self.threshold, tuple((signal, -weight) for signal, weight in self.weights))


FALSE = Literal(0)  # gate 0 of every circuit has no inputs, and never fires


class Circuit:
    """Gates without delays. Equal gates are created once, and so are shared.

    With `only_vetoes`, as in 1943, every negative weight is large enough to be a veto. Otherwise
    every gate is off while all inputs are off, so that the network is correct from tick 0.

    The slack of a signal is how many ticks before time t its value is available.
    """

    def __init__(self, only_vetoes: bool) -> None:
        self.only_vetoes = only_vetoes
        self.gates = [Gate(1, ())]
        self._gate_indices = {self.gates[0]: 0}
        self._gate_slacks = [0]

    def get_delay_slack(self, signal: Signal) -> int:
        """Return the lag of a variable, or the slack of a gate in the circuit."""
        return (signal.lag or 0) if isinstance(signal, Variable) else self._gate_slacks[signal]

    def compute_gate_slack(self, gate: Gate) -> int:
        """Return one tick less than the minimum slack of the gate's sources."""
        return min((self.get_delay_slack(signal) for signal, _ in gate.weights), default=1) - 1

    def add_threshold_gate(self, threshold: int, terms: Iterable[tuple[Literal, int]]) -> Literal:
        """Return a literal that is true when the weights of the true `terms` reach `threshold`."""
        weights: Counter[Signal] = Counter()
        for (signal, positive), weight in terms:
            if positive:
                weights[signal] += weight
            else:
                weights[signal] -= weight
                threshold -= weight
        del weights[FALSE.signal]
        gate = Gate(threshold, tuple(item for item in weights.items() if item[1] != 0))
        if threshold > sum(max(weight, 0) for _, weight in gate.weights):
            return FALSE
        if threshold <= sum(min(weight, 0) for _, weight in gate.weights):
            return ~FALSE
        if len(gate.weights) == 1:
            signal, weight = gate.weights[0]
            return Literal(signal, weight > 0)
        if self.only_vetoes:
            return Literal(self._intern_gate(self._insert_inverters(gate)))
        if threshold > 0:
            return Literal(self._intern_gate(gate))
        return ~Literal(self._intern_gate(~gate))

    def add_and_gate(self, literals: list[Literal]) -> Literal:
        """Return the conjunction of `literals`."""
        return self.add_threshold_gate(len(literals), [(literal, 1) for literal in literals])

    def add_or_gate(self, literals: list[Literal]) -> Literal:
        """Return the disjunction of `literals`."""
        return self.add_threshold_gate(1, [(literal, 1) for literal in literals])

    def convert_to_literal_without_veto(self, literal: Literal) -> Literal:
        """Return an equal literal that a synapse can add to a sum, which a veto cannot do."""
        if literal.positive or not self.only_vetoes:
            return literal
        return Literal(self._intern_gate(self.convert_to_gate(literal)))

    def convert_to_gate(self, literal: Literal) -> Gate:
        """Return one gate that computes `literal`, without adding it to the circuit."""
        signal, positive = literal
        needs_inverter = self.only_vetoes and not positive and signal != FALSE.signal
        if isinstance(signal, Variable) or needs_inverter:
            gate = Gate(1, ((signal, 1),))
        else:
            gate = self.gates[signal]
        return gate if positive else ~gate

    def find_ancestors(self, gates: Iterable[Gate]) -> list[int]:
        """Return the indices of the gates that `gates` depend on, in topological order."""
        ancestors: set[int] = set()
        stack = list(gates)
        while stack:
            for signal, _ in stack.pop().weights:
                if isinstance(signal, int) and signal not in ancestors:
                    ancestors.add(signal)
                    stack.append(self.gates[signal])
        return sorted(ancestors)

    def _insert_inverters(self, gate: Gate) -> Gate:
        """Replace each -w * x that is not a veto by w * (not x) - w, where x vetoes `not x`."""
        threshold = gate.threshold
        veto_weight = gate.min_inhibiting_weight
        weights: Counter[Signal] = Counter()
        for signal, weight in gate.weights:
            if veto_weight < weight < 0:
                inverter = self._intern_gate(Gate(0, ((signal, -1),)))
                weights[inverter] -= weight
                threshold -= weight
            else:
                weights[signal] += weight
        return Gate(threshold, tuple(weights.items()))

    def _intern_gate(self, gate: Gate) -> int:
        """Return the index of `gate`, and add it unless the circuit has an equal one."""
        key = gate._replace(weights=tuple(sorted(gate.weights, key=repr)))
        if key not in self._gate_indices:
            self._gate_indices[key] = len(self.gates)
            self._gate_slacks.append(self.compute_gate_slack(gate))
            self.gates.append(gate)
        return self._gate_indices[key]


class NetworkSize(NamedTuple):
    neuron_count: int
    synapse_count: int


class _Connection(NamedTuple):
    source: _NodeKey
    weight: int | None  # None for a veto
    delay: int


class Schedule:
    """Each hidden gate decides as early as it can, and the outputs `delay` ticks after time t."""

    def __init__(self, circuit: Circuit, outputs: Mapping[str, Gate], delay: int) -> None:
        self._circuit = circuit
        self._output_names = list(outputs)
        self._hidden_gates = circuit.find_ancestors(outputs.values())
        self._gates_with_slack: dict[_NodeKey, tuple[Gate, int]] = {
            index: (circuit.gates[index], circuit.get_delay_slack(index))
            for index in self._hidden_gates
        }
        for name, gate in outputs.items():
            self._gates_with_slack[name] = gate, -delay
        # In the style of 1943 a synapse takes one tick, so a longer delay needs relay neurons.
        self._relay_counts: Counter[_NodeKey] = Counter()
        if circuit.only_vetoes:
            for gate, slack in self._gates_with_slack.values():
                for source, _, ticks in self._iter_connections(gate, slack):
                    self._relay_counts[source] = max(self._relay_counts[source], ticks - 1)

    def compute_network_size(self) -> NetworkSize:
        """Return the size of the network, without building it."""
        gates = [gate for gate, _ in self._gates_with_slack.values()]
        weights = [weight for gate in gates for _, weight in gate.weights]
        if self._circuit.only_vetoes:
            synapse_count = sum(max(weight, 1) for weight in weights)
        else:
            synapse_count = len(weights)
        relay_count = self._relay_counts.total()
        return NetworkSize(len(gates) + relay_count, synapse_count + relay_count)

    def build_network(self, inputs: Sequence[str], reserved_names: Iterable[str]) -> Network:
        """Return the network, with `inputs` in this order. No neuron gets a reserved name."""
        network = Network()
        chains = self._assign_neuron_and_relay_names(inputs, reserved_names)
        initially_on = self._find_initially_on_gates()
        for key, chain in chains.items():
            initial = int(key in initially_on)
            if key in self._gates_with_slack:
                gate, _ = self._gates_with_slack[key]
                network.add_neuron(chain[0], gate.threshold, initial=initial)
            else:
                network.add_input(chain[0])
            for previous, relay in pairwise(chain):
                network.add_neuron(relay, 1, initial=initial)
                network.connect(previous, relay)
        for key, (gate, slack) in self._gates_with_slack.items():
            target = chains[key][0]
            for source, weight, delay in self._iter_connections(gate, slack):
                if weight is None:
                    network.connect(chains[source][delay - 1], target, veto=True)
                elif self._circuit.only_vetoes:
                    network.connect_many([chains[source][delay - 1]] * weight, target)
                else:
                    network.connect(chains[source][0], target, weight, delay)
        network.outputs = self._output_names
        return network

    def _iter_connections(self, gate: Gate, slack: int) -> Iterator[_Connection]:
        veto_weight = gate.min_inhibiting_weight
        for signal, weight in gate.weights:
            source = signal.name if isinstance(signal, Variable) else signal
            is_veto = self._circuit.only_vetoes and weight <= veto_weight
            delay = self._circuit.get_delay_slack(signal) - slack
            yield _Connection(source, None if is_veto else weight, delay)

    def _assign_neuron_and_relay_names(
        self, inputs: Sequence[str], reserved_names: Iterable[str]
    ) -> dict[_NodeKey, list[str]]:
        """Return, for each input and gate, its name and then the names of its relays."""
        used_names = {*inputs, *self._output_names, *reserved_names}
        chains: dict[_NodeKey, list[str]] = {name: [name] for name in inputs}
        for number, index in enumerate(self._hidden_gates, start=1):
            chains[index] = [reserve_unique_name(f"h{number}", used_names)]
        for name in self._output_names:
            chains[name] = [name]
        for key, chain in chains.items():
            for number in range(1, self._relay_counts[key] + 1):
                chain.append(reserve_unique_name(f"{chain[0]}_{number}", used_names))
        return chains

    def _find_initially_on_gates(self) -> set[Signal]:
        """Return the hidden gates that are on while all inputs are off."""
        gates_on: set[Signal] = set()
        for index in self._hidden_gates:
            threshold, weights = self._circuit.gates[index]
            if sum(weight for signal, weight in weights if signal in gates_on) >= threshold:
                gates_on.add(index)
        return gates_on


def reserve_unique_name(name: str, used_names: set[str]) -> str:
    """Append `_` to `name` until it is not in `used_names`. Add the result, and return it."""
    while name in used_names:
        name += "_"
    used_names.add(name)
    return name
