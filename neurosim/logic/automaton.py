"""Finite automata, and the encoding of their symbols as a network's inputs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from neurosim.arrays import Array, Booleans, Integers
from neurosim.errors import InvalidValueError
from neurosim.logic.assumption import MAX_ASSUMED_INPUTS, Assumption
from neurosim.reporting.messages import Setting

MAX_STATES = 1024
EMPTY_WORD = ""  # the symbol of a transition that reads nothing
_BITS = ["0", "1"]
_DIGIT_NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@dataclass(frozen=True, eq=False)
class Automaton:
    """A deterministic finite automaton. States and symbols are indices, and state 0 is the start.

    A single input encodes two symbols, by being off or on. Several inputs are a one-hot encoding.
    """

    inputs: list[str]
    transitions: Integers  # the next state, as states x symbols
    accepting: Booleans

    @property
    def symbols(self) -> list[str]:
        """The name of each symbol."""
        return derive_alphabet_from_input_names(self.inputs)

    @property
    def input_rows_by_symbol(self) -> Booleans:
        """For each symbol, the row of the inputs that encodes it."""
        return np.eye(len(self.symbols), dtype=bool)[:, -len(self.inputs) :]

    def decode_rows_to_symbols(self, rows: Array) -> Integers:
        """Return the symbol that each row of the inputs encodes."""
        return np.asarray(rows.argmax(axis=1) if len(self.inputs) > 1 else rows[:, 0] > 0, int)

    def restrict_assumption_to_symbols(self, assume: Assumption) -> Assumption:
        """Return `assume`, restricted to the rows that encode a symbol."""
        if len(self.inputs) == 1:
            return assume
        allowed = self.input_rows_by_symbol[assume.is_satisfied_by(self.input_rows_by_symbol)]
        if not len(allowed):
            raise InvalidValueError(
                "a symbol is a row with exactly one input on, and the assumption allows none",
                id="unsatisfiable_assumption",
            )
        if len(allowed) == assume.row_count:
            return assume
        text = " and ".join(filter(None, ["one input is on at a time", assume.text]))
        return Assumption(text, assume.input_count, list(range(assume.input_count)), allowed)

    def find_shortest_words(self) -> dict[int, list[int]]:
        """Return, for each reachable state, the first of the shortest words that lead to it."""
        words: dict[int, list[int]] = {0: []}
        queue = [0]
        for state in queue:
            for symbol, target in enumerate(self.transitions[state].tolist()):
                if target not in words:
                    words[target] = [*words[state], symbol]
                    queue.append(target)
        return words


@dataclass(frozen=True)
class StateMachine:
    """A finite automaton as a file defines it: named states, and any number of next states."""

    state_names: list[str]  # a state is an index into this list
    symbols: list[str]
    start_states: list[int]
    accepting_states: set[int]
    transitions: Mapping[int, Mapping[str, Collection[int]]]  # by state, then by symbol
    # Those of a Moore machine, which replace `accepting_states`: each one's number in each state.
    outputs: Mapping[str, Sequence[int]] = field(default_factory=dict)


def derive_alphabet_from_input_names(inputs: Sequence[str]) -> list[str]:
    """Return 0 and 1 for a single input, or else each input's name, with 0 for `zero` and so on."""
    if not 0 < len(inputs) <= MAX_ASSUMED_INPUTS:
        raise InvalidValueError(
            f"an automaton reads 1 to {MAX_ASSUMED_INPUTS} inputs, got {len(inputs)}"
        )
    if len(inputs) == 1:
        return _BITS
    digits = {name: str(digit) for digit, name in enumerate(_DIGIT_NAMES)}
    symbols = [digits.get(name.lower(), name) for name in inputs]
    if len(set(symbols)) < len(symbols):
        raise InvalidValueError(
            f"two of the inputs {list(inputs)} encode the same symbol; rename one"
        )
    return symbols


def derive_input_names_from_alphabet(symbols: Sequence[str]) -> list[str]:
    """Return the input x for the alphabet of 0 and 1, or else one input for each symbol."""
    if set(symbols) <= set(_BITS):
        return ["x"]
    if len(symbols) == 1:
        raise InvalidValueError(
            t"{symbols[0]!r} is the only symbol; name all of them with {Setting('inputs')}",
            id="single_symbol",
        )
    names = {str(digit): name for digit, name in enumerate(_DIGIT_NAMES)}
    return [names.get(symbol, symbol) for symbol in symbols]


def determinize_automaton(
    transitions: Mapping[int, Mapping[str, Collection[int]]],
    start_states: Iterable[int],
    symbols: Collection[str],
    max_subsets: int,
) -> tuple[list[frozenset[int]], Integers]:
    """Run the subset construction. Return the subsets, breadth first, and their transition table.

    automata-lib has one too, but it cannot be stopped at `max_subsets`.
    """

    def get_next_states(state: int, symbol: str) -> Collection[int]:
        return transitions.get(state, {}).get(symbol, ())

    def compute_epsilon_closure(states: Iterable[int]) -> frozenset[int]:
        closure = set(states)
        stack = list(closure)
        while stack:
            new_states = set(get_next_states(stack.pop(), EMPTY_WORD)) - closure
            closure |= new_states
            stack += new_states
        return frozenset(closure)

    @cache
    def compute_successor_states(state: int, symbol: str) -> frozenset[int]:
        return compute_epsilon_closure(get_next_states(state, symbol))

    subsets = [compute_epsilon_closure(start_states)]
    indices = {subsets[0]: 0}
    table = []
    for subset in subsets:  # the list grows as new subsets are reached
        row = []
        for symbol in symbols:
            target = frozenset[int]().union(
                *(compute_successor_states(state, symbol) for state in subset)
            )
            if target not in indices:
                indices[target] = len(subsets)
                subsets.append(target)
            row.append(indices[target])
        table.append(row)
        if len(subsets) > max_subsets:
            raise make_too_many_states_error()
    return subsets, np.array(table)


def make_too_many_states_error() -> InvalidValueError:
    """Return the error for an automaton with more than `MAX_STATES` states."""
    return InvalidValueError(
        f"the automaton is too large: the limit is {MAX_STATES:,} states, "
        "both as written and when it is made deterministic",
        id="too_many_states",
        max_states=MAX_STATES,
    )


def merge_equivalent_states(table: Integers, outputs: Array) -> tuple[Integers, Integers]:
    """Merge the states that no input distinguishes. All must be reachable from state 0.

    Return the class of each state, numbered in order of appearance, and each class's first state.
    """
    from automata.fa.dfa import DFA

    # The library knows only accepting and rejecting. So outputs are numbered, and each bit of
    # that number becomes one more symbol, which leads to a state "yes" or to a state "no".
    yes = len(table)
    no = yes + 1
    output_ids = np.unique(outputs, axis=0, return_inverse=True)[1].reshape(-1, 1)
    bits = output_ids >> np.arange(int(output_ids.max()).bit_length()) & 1
    rows = np.hstack([table, np.where(bits, yes, no)]).tolist()
    symbols = list(map(str, range(len(rows[0]))))
    rows += [[yes] * len(symbols), [no] * len(symbols)]
    minimal = DFA(
        states=set(range(len(rows))),
        input_symbols=set(symbols),
        transitions={state: dict(zip(symbols, row, strict=True)) for state, row in enumerate(rows)},
        initial_state=0,
        final_states={yes},
    ).minify(retain_names=True)
    first_members = np.arange(len(rows))
    for members in minimal.states:
        first_members[list(members)] = min(members)
    representatives, class_indices = np.unique(first_members[: len(table)], return_inverse=True)
    return class_indices, representatives
