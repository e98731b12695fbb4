"""From a finite automaton to a network, with a neuron for each transition.

The neuron for state S and symbol A fires just after A was read in state S. So at most one of them
fires at a time, and it identifies the current state.
"""

from dataclasses import dataclass, field, replace

import networkx as nx
import numpy as np

from neurosim.analysis.synthesis.circuit import reserve_unique_name
from neurosim.arrays import Booleans
from neurosim.errors import InvalidValueError
from neurosim.logic.automaton import (
    MAX_STATES,
    Automaton,
    StateMachine,
    derive_alphabet_from_input_names,
    derive_input_names_from_alphabet,
    determinize_automaton,
    make_too_many_states_error,
)
from neurosim.network import Network
from neurosim.reporting.formatting import format_truncated_list

RECOGNIZER_LAG = 2  # a tick for the transition, and one for the output
_MAX_WORD_LENGTH = 16  # characters, in the name of a state
_MAX_SUBSET_NAME_LENGTH = 40


@dataclass(frozen=True)
class Recognizer:
    """A deterministic automaton with a name for each state.

    A Moore machine also has `output_bits`. Its automaton accepts wherever one of them is on.
    """

    automaton: Automaton
    state_names: list[str]
    output_bits: dict[str, Booleans] = field(default_factory=dict)  # each one's value by state
    buses: dict[str, list[str]] = field(default_factory=dict)  # those bits, the highest first

    @classmethod
    def from_automaton(cls, automaton: Automaton) -> Recognizer:
        """Name each state after the shortest input that leads to it, as in `seen_10`."""
        symbols = automaton.symbols
        separator = "_" if any(len(symbol) > 1 for symbol in symbols) else ""
        names = []
        for state, word in sorted(automaton.find_shortest_words().items()):
            text = separator.join(symbols[index] for index in word)
            names.append(f"seen_{text}" if len(text) <= _MAX_WORD_LENGTH else f"q{state}")
        return cls(automaton, ["start", *names[1:]])

    @classmethod
    def from_state_machine(
        cls, machine: StateMachine, inputs: list[str] | None, notes: list[str]
    ) -> Recognizer:
        """Make `machine` deterministic. A set of its states gets a name such as `s_or_t`."""
        names = machine.state_names
        if len(names) > MAX_STATES:
            raise make_too_many_states_error()
        if inputs is None:
            inputs = derive_input_names_from_alphabet(machine.symbols)
        symbols = _map_inputs_to_file_symbols(machine.symbols, inputs)
        max_subsets = MAX_STATES + 1  # the empty set does not count
        subsets, table = determinize_automaton(
            machine.transitions, machine.start_states, symbols, max_subsets
        )
        reached = frozenset[int]().union(*subsets)
        start = format_truncated_list(repr(names[state]) for state in machine.start_states)
        if machine.outputs and (ambiguous := [subset for subset in subsets if len(subset) > 1]):
            states = format_truncated_list(repr(names[state]) for state in sorted(ambiguous[0]))
            raise InvalidValueError(
                f"the same input leads to the states {states}, whose outputs may differ; "
                "a table with outputs needs one start state, and one next state in each cell"
            )
        if reached.isdisjoint(machine.accepting_states) and not machine.outputs:
            raise InvalidValueError(
                f"no accepting state can be reached from the start state {start}, so no word is "
                "accepted; check the transitions, and which state is the start"
            )
        if unreached := [repr(name) for state, name in enumerate(names) if state not in reached]:
            notes.append(
                f"no input leads from the start state {start} "
                f"to {format_truncated_list(unreached, 6)}"
            )
        accepting = [not subset.isdisjoint(machine.accepting_states) for subset in subsets]
        subset_names = []
        for index, subset in enumerate(subsets):
            name = "_or_".join(names[state] for state in sorted(subset))
            is_too_long = len(subset) > 1 and len(name) > _MAX_SUBSET_NAME_LENGTH
            subset_names.append(f"subset{index}" if is_too_long else name)
        automaton = Automaton(inputs, table, np.array(accepting))
        return cls(automaton, subset_names, *_split_outputs_into_bits(machine, subsets, inputs))

    def list_output_automata(self) -> list[Automaton]:
        """Return, for each output of the network, an automaton that accepts when it is on."""
        columns = self.output_bits.values()
        return [replace(self.automaton, accepting=column) for column in columns] or [self.automaton]

    def find_live_transitions(self) -> list[tuple[int, int]]:
        """Return the (state, symbol) pairs that can still lead to acceptance."""
        rows = self.automaton.transitions.tolist()
        reverse = nx.DiGraph([(target, state) for state, row in enumerate(rows) for target in row])
        accepting = np.flatnonzero(self.automaton.accepting).tolist()
        live_states = {state for layer in nx.bfs_layers(reverse, accepting) for state in layer}
        return [
            (state, symbol)
            for state, row in enumerate(rows)
            for symbol, target in enumerate(row)
            if target in live_states
        ]

    def build_network(self, only_vetoes: bool) -> Network:
        """Build the network. Its outputs reflect each symbol `RECOGNIZER_LAG` ticks later."""
        automaton = self.automaton
        inputs = automaton.inputs
        symbols = automaton.symbols
        network = Network()
        for name in inputs:
            network.add_input(name)
        used_names = {*inputs, *self.output_bits, *self.buses}
        outputs = list(self.output_bits) or [reserve_unique_name("y", used_names)]
        begin = reserve_unique_name("begin", used_names)
        network.add_neuron(begin, threshold=1, initial=1)  # it fires at tick 0, and never again
        neurons_by_target = {0: [begin]}
        source_states = {}
        for state, symbol in self.find_live_transitions():
            name = reserve_unique_name(
                f"{self.state_names[state]}_then_{symbols[symbol]}", used_names
            )
            source_states[name] = state
            neurons_by_target.setdefault(int(automaton.transitions[state, symbol]), []).append(name)
            if automaton.input_rows_by_symbol[symbol].any():
                network.add_neuron(name, threshold=2)
                network.connect(inputs[int(automaton.input_rows_by_symbol[symbol].argmax())], name)
            else:  # the symbol is 0 on the only input
                network.add_neuron(name, threshold=1)
                if only_vetoes:
                    network.connect(inputs[0], name, veto=True)
                else:
                    network.connect(inputs[0], name, weight=-1)
        accepting = []
        for output, acceptor in zip(outputs, self.list_output_automata(), strict=True):
            network.add_neuron(output, threshold=1)
            accepting += [
                (output, state) for state in neurons_by_target if acceptor.accepting[state]
            ]
        for name, state in [*source_states.items(), *accepting]:
            for source in neurons_by_target.get(state, []):
                network.connect(source, name)
        network.outputs = outputs
        return network


def _split_outputs_into_bits(
    machine: StateMachine, subsets: list[frozenset[int]], inputs: list[str]
) -> tuple[dict[str, Booleans], dict[str, list[str]]]:
    """Return each output bit's value in `subsets`, and a bus for each output that exceeds 1."""
    output_bits = {}
    buses = {}
    used_names = set(inputs)
    for name, numbers in machine.outputs.items():
        width = max(max(numbers).bit_length(), 1)
        positions = {name: 0}
        if width > 1:
            positions = {f"{name}{position}": position for position in reversed(range(width))}
            buses[name] = list(positions)
        if duplicates := used_names.intersection([name, *positions]):
            raise InvalidValueError(
                f"the output {name!r} needs the name {min(duplicates)!r}, which an input or "
                "another output has; rename it",
                id="duplicate_name",
                name=min(duplicates),
            )
        used_names.update([name, *positions])
        for bit_name, position in positions.items():
            output_bits[bit_name] = np.array(
                [any(numbers[state] >> position & 1 for state in subset) for subset in subsets]
            )
    return output_bits, buses


def _map_inputs_to_file_symbols(file_symbols: list[str], inputs: list[str]) -> list[str]:
    """Return each symbol that `inputs` encode, as the file writes it: `0`, or else `zero`."""
    symbols = derive_alphabet_from_input_names(inputs)
    if len(inputs) > 1:
        pairs = zip(inputs, symbols, strict=True)
        symbols = [name if name in file_symbols else symbol for name, symbol in pairs]
    if missing := [repr(symbol) for symbol in file_symbols if symbol not in symbols]:
        raise InvalidValueError(
            f"no input stands for {format_truncated_list(missing)}; "
            f"the inputs encode {format_truncated_list(symbols)}"
        )
    return symbols
