"""Checking a network in every state that it can reach, against a formula or an automaton."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from neurosim.analysis.transition_system import TransitionSystem
from neurosim.analysis.verification.rows import Mismatch, Verdict, generate_random_bit_rows
from neurosim.arrays import Array, Booleans
from neurosim.engines.budget import ITEM_OPERATIONS, charge_work_budget, check_memory_budget
from neurosim.errors import InvalidValueError
from neurosim.logic.assumption import Assumption
from neurosim.logic.automaton import Automaton
from neurosim.logic.formula import Formula, Variable
from neurosim.model.snapshot import Snapshot
from neurosim.progress import ProgressCallback
from neurosim.reporting.formatting import format_count
from neurosim.simulation.evaluation import convert_booleans_to_input_levels

# Past either limit, the search falls back to a sample. They fit any network that synthesis builds.
_MAX_SEARCH_BYTES = 3 * 2**24  # summed over all transitions
_MAX_SEARCH_TICKS = 5000
_TRANSITION_OVERHEAD_BYTES = 32  # for the set of visited states and the parent indices

_SAMPLE_RUNS = 256
_SAMPLE_TICKS = 256
_MAX_SAMPLE_CELLS = 2**27  # ticks x the width of a state
_MAX_LATENCY_CELLS = 2**22  # the same, for the extra ticks that cover the network's latency
_TASK = "checking the network's states"


class CheckedTicks(NamedTuple):
    """When a claim applies. That depends on the claim alone, and never on the network."""

    first: int  # from this tick, the node may fire only where the claim is true
    exact: int  # from this tick, it must also fire wherever the claim is true

    @classmethod
    def from_formula(cls, formula: Formula, from_tick: int | None = None) -> Self:
        """Allow silence while the formula reads before tick 0, unless `from_tick` is given."""
        if from_tick is not None:
            return cls(from_tick, from_tick)
        return cls(0, max(formula.lookback, 1))  # at tick 0 no neuron has decided anything yet

    def find_violations(self, tick: int | Array, expected: Booleans, on: Booleans) -> Booleans:
        """Return a mask of the values of `on` that violate the claim's values, `expected`."""
        return np.asarray((expected != on) & (tick >= self.first) & (on | (tick >= self.exact)))

    def __str__(self) -> str:
        if self.exact > self.first + 1:
            return f"from tick {self.exact}, with no false alarm before"
        return f"from tick {self.exact}"


@dataclass(frozen=True)
class Claim(ABC):
    """What one node must do. It may keep a memory beside each state of the network."""

    snapshot: Snapshot
    node: int
    ticks: CheckedTicks
    off: int
    engine: str
    assume: Assumption

    @abstractmethod
    def list_required_nodes_and_ages(self) -> Iterable[tuple[int, int]]:
        """Return the (node, age) pairs that a state must hold."""

    @abstractmethod
    def make_initial_monitor_state(self) -> Array:
        """Return the memory before tick 0, as one row."""

    @abstractmethod
    def compute_expected_firing(
        self, system: TransitionSystem, states: Array, values: Array, memory: Array
    ) -> tuple[Booleans, Array]:
        """Return whether the node must be on as `values` are emitted, and the next memory."""

    def find_first_violation(self, tick: int, expected: Booleans, values: Array) -> int | None:
        """Return the index of the first row of `values` that violates the claim."""
        on = values[:, self.node] > self.snapshot.node_midpoints[self.node]
        violations = self.ticks.find_violations(tick, expected, on)
        return int(violations.argmax()) if violations.any() else None

    def make_failed_verdict(self, history: Array, expected: bool, actual: float) -> Verdict:
        """`history` is ticks x inputs, and ends at the tick of the violation."""
        inputs = dict(zip(self.snapshot.input_names, history.astype(int).T.tolist(), strict=True))
        return Verdict(Mismatch(inputs, bool(expected), float(actual), tick=len(history) - 1))


@dataclass(frozen=True)
class FormulaClaim(Claim):
    """The node is on exactly when a temporal formula is true."""

    formula: Formula

    @cached_property
    def node_and_age_by_variable(self) -> dict[Variable, tuple[int, int]]:
        """For each variable, its node and its age in ticks."""
        return {
            variable: (self.snapshot.get_node_index(variable.name), variable.lag or 0)
            for variable in self.formula.variables
        }

    def list_required_nodes_and_ages(self) -> Iterable[tuple[int, int]]:
        return self.node_and_age_by_variable.values()

    def make_initial_monitor_state(self) -> Array:
        return np.zeros((1, 0), np.int16)

    def compute_expected_firing(
        self, system: TransitionSystem, states: Array, values: Array, memory: Array
    ) -> tuple[Booleans, Array]:
        columns = {}
        for variable, (node, age) in self.node_and_age_by_variable.items():
            column = states[:, system.slot_columns[node, age]] if age else values[:, node]
            columns[variable] = column > self.snapshot.node_midpoints[node]
        return self.formula.evaluate(columns, len(states)), memory


@dataclass(frozen=True)
class _AutomatonClaim(Claim):
    """Its memory is the automaton's state, and then its last `lag` outputs, the newest first."""

    automaton: Automaton
    lag: int

    def list_required_nodes_and_ages(self) -> Iterable[tuple[int, int]]:
        return ()

    def make_initial_monitor_state(self) -> Array:
        return np.array([[0, *[self.automaton.accepting[0]] * self.lag]], np.int16)

    def compute_expected_firing(
        self, system: TransitionSystem, states: Array, values: Array, memory: Array
    ) -> tuple[Booleans, Array]:
        automaton = self.automaton
        state = automaton.transitions[
            memory[:, 0], automaton.decode_rows_to_symbols(values[:, self.snapshot.inputs])
        ]
        shifted = np.column_stack([state, automaton.accepting[state], memory[:, 1:]])
        return shifted[:, -1] == 1, shifted[:, :-1].astype(np.int16)


def verify_against_automaton(
    snapshot: Snapshot,
    name: str,
    automaton: Automaton,
    lag: int,
    from_tick: int | None = None,
    off: int = 0,
    engine: str = "auto",
    assume: Assumption | None = None,
    on_progress: ProgressCallback | None = None,
) -> Verdict:
    """Check that the node is on at tick t + lag exactly if the input up to tick t is accepted.

    Before tick `lag` it may be silent, and may fire only if the empty word is accepted.
    """
    assume = automaton.restrict_assumption_to_symbols(
        assume or Assumption.from_text(None, snapshot.input_names)
    )
    ticks = CheckedTicks(0, lag) if from_tick is None else CheckedTicks(from_tick, from_tick)
    node = snapshot.get_node_index(name)
    claim = _AutomatonClaim(snapshot, node, ticks, off, engine, assume, automaton, lag)
    return verify_reachable_states(claim, on_progress)


def verify_reachable_states(claim: Claim, on_progress: ProgressCallback | None = None) -> Verdict:
    """Search breadth first, so that a history that fails is a shortest one."""
    system = TransitionSystem(claim.snapshot, claim.list_required_nodes_and_ages(), claim.engine)
    states = system.make_initial_states()
    memory = claim.make_initial_monitor_state()
    transition_bytes = system.bytes_per_transition + memory.nbytes + _TRANSITION_OVERHEAD_BYTES
    visited = set[bytes]()
    parents: list[Array] = []  # for each tick, the transition that led to each state after it
    total_bytes = 0
    expanded_count = 0
    tick = 0
    while len(states):
        expanded_count += len(states)
        transition_count = len(states) * claim.assume.row_count
        total_bytes += transition_count * transition_bytes
        if total_bytes > _MAX_SEARCH_BYTES or tick == _MAX_SEARCH_TICKS:
            return _verify_random_input_histories(claim, system, tick, on_progress)
        charge_work_budget(transition_count * ITEM_OPERATIONS, _TASK)
        rows = convert_booleans_to_input_levels(claim.assume.list_allowed_rows(), claim.off)
        states, values = system.expand_states_by_input_rows(states, rows, tick == 0)
        memory = memory.repeat(len(rows), axis=0)
        expected, memory = claim.compute_expected_firing(system, states, values, memory)
        if (index := claim.find_first_violation(tick, expected, values)) is not None:
            history = _reconstruct_input_history(index, parents, rows)
            return claim.make_failed_verdict(history, expected[index], values[index, claim.node])
        states = system.advance_states(states, values)
        tick += 1
        if tick <= max(claim.ticks.exact, 1):
            visited.clear()  # a state visited before the claim fully applies must be visited again
        new_indices = []
        keys = np.hstack([states.view(np.uint8), memory.view(np.uint8)])
        for index, key in enumerate(map(np.ndarray.tobytes, keys)):
            if key not in visited:
                visited.add(key)
                new_indices.append(index)
        parents.append(np.array(new_indices))
        states = states[new_indices]
        memory = memory[new_indices]
        if on_progress:
            on_progress(expanded_count, expanded_count + len(states), "states")
    scope = f"every input history{claim.assume.assumption_suffix_text}, {claim.ticks}"
    if isinstance(claim, FormulaClaim):  # otherwise `visited` holds pairs of states
        scope += f" (all {format_count(len(visited), 'state')} that it can reach)"
    return Verdict(None, True, scope)


def _reconstruct_input_history(last_transition: int, parents: list[Array], rows: Array) -> Array:
    """Return the input row of each tick. A transition's index is state * len(rows) + row."""
    path = [last_transition]
    for transitions in reversed(parents):
        path.append(transitions[path[-1] // len(rows)])
    return np.array([rows[transition % len(rows)] for transition in reversed(path)])


def _verify_random_input_histories(
    claim: Claim,
    system: TransitionSystem,
    searched_ticks: int,
    on_progress: ProgressCallback | None,
) -> Verdict:
    """Try long random histories, after a search that stopped at the tick `searched_ticks`."""
    snapshot = claim.snapshot
    slot_count = len(system.slots)
    input_count = len(snapshot.inputs)
    tick_count = claim.ticks.exact + _SAMPLE_TICKS
    check_memory_budget(_SAMPLE_RUNS * system.bytes_per_transition, _TASK)
    if tick_count * slot_count > _MAX_SAMPLE_CELLS:
        raise InvalidValueError(
            f"{tick_count:,} ticks of {slot_count:,} signals are too many to check",
            id="too_large_to_verify",
        )
    # Signals on long paths need time to arrive, or a late fault would never show.
    tick_count += min(
        snapshot.max_latency, _MAX_SEARCH_TICKS, _MAX_LATENCY_CELLS // (slot_count + 1)
    )
    check_memory_budget(_SAMPLE_RUNS * input_count * tick_count, _TASK)
    rng = np.random.default_rng(0)
    bits = np.empty((_SAMPLE_RUNS, input_count, tick_count), dtype=bool)
    for run_bits in bits:
        run_bits[:] = generate_random_bit_rows(rng, input_count, tick_count)
    states = system.make_initial_states(_SAMPLE_RUNS)
    memory = claim.make_initial_monitor_state().repeat(_SAMPLE_RUNS, axis=0)
    for tick in range(tick_count):
        values = system.compute_outputs(states, tick == 0)
        rows = claim.assume.resample_violating_rows(bits[:, :, tick], rng)
        values[:, snapshot.inputs] = convert_booleans_to_input_levels(rows, claim.off)
        expected, memory = claim.compute_expected_firing(system, states, values, memory)
        if (index := claim.find_first_violation(tick, expected, values)) is not None:
            history = convert_booleans_to_input_levels(bits[index, :, : tick + 1].T, claim.off)
            return claim.make_failed_verdict(history, expected[index], values[index, claim.node])
        states = system.advance_states(states, values)
        if on_progress:
            on_progress(tick + 1, tick_count, "ticks")
    scope = f"a sample of {_SAMPLE_RUNS} input histories of {tick_count:,} ticks"
    if searched_ticks > claim.ticks.exact:
        scope = f"every input history of up to {format_count(searched_ticks, 'tick')} and {scope}"
    return Verdict(
        None, False, f"{scope}{claim.assume.assumption_suffix_text}, {claim.ticks} (not exhaustive)"
    )
