"""`StateDiagram`, and the breadth-first search that finds one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from neurosim import limits
from neurosim.analysis.paths import compute_min_latencies
from neurosim.analysis.states.report import build_state_diagram_report, render_state_picture
from neurosim.analysis.transition_system import TransitionSystem
from neurosim.arrays import Array, Integers
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.logic.assumption import Assumption
from neurosim.logic.automaton import merge_equivalent_states
from neurosim.logic.printer import format_truth_column
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.reporting.formatting import format_count, round_for_display
from neurosim.reporting.messages import Setting
from neurosim.reporting.plain_text import render_text
from neurosim.simulation.evaluation import convert_booleans_to_input_levels
from neurosim.simulation.trace import Trace
from neurosim.validation import check_integer, require_instance
from neurosim.visualization.diagrams.dot import find_graphviz_import_error

MAX_DIAGRAM_STATES = 10_000
_MAX_INPUT_ROWS = 256
_MAX_TRANSITION_BYTES = 2**26  # summed over all transitions
_ASSUME = Setting("assume", table="expect")


class State(NamedTuple):
    """The state of a network at the end of a tick."""

    name: str
    outputs: dict[str, float]  # what each output will emit, its lag after that tick
    next: dict[str, str]  # the next state for each row of the inputs, such as "01"
    memory: dict[str, float]  # the recent outputs that still have an effect and are not 0


@dataclass(frozen=True, eq=False, repr=False)
class StateDiagram:
    """The result of `states`: a sequence of states, of which the first is the start.

    It prints as a table, and a notebook shows it as a picture. Each state has a `name`, its
    `outputs`, its `next` state for each row of the inputs, and its `memory`.

    Examples
    --------
    >>> import neurosim as ns
    >>> diagram = ns.states(ns.load("multiple-of-three").network, minimal=True)
    >>> diagram[0].name, diagram[0].outputs, diagram[0].next
    ('q0', {'y': 1}, {'0': 'q0', '1': 'q1'})
    """

    inputs: list[str]
    rows: Array  # the input rows that were tried
    transitions: Integers  # the next state, as states x rows
    outputs: Array  # states x outputs
    outputs_on: Array  # the same as Booleans
    lags: dict[str, int]  # by output
    memories: list[dict[str, float]]  # a merged state has that of its first member
    assume: Assumption
    merged_from: int | None = None  # the number of states before minimization

    def __len__(self) -> int:
        return len(self.transitions)

    def __getitem__(self, index: int) -> State:
        index = range(len(self))[index]
        outputs = zip(
            self.lags, map(_round_output_for_display, self.outputs[index].tolist()), strict=True
        )
        targets = zip(self.symbols, self.transitions[index], strict=True)
        next_states = {symbol: f"q{target}" for symbol, target in targets}
        return State(f"q{index}", dict(outputs), next_states, self.memories[index])

    def __iter__(self) -> Iterator[State]:
        return map(self.__getitem__, range(len(self)))

    @property
    def symbols(self) -> list[str]:
        """Each row of the inputs as bits, such as "01"."""
        return list(map(format_truth_column, self.rows > 0))

    def minimal(self) -> StateDiagram:
        """Return the diagram in which states with the same outputs on all inputs are merged."""
        class_indices, representatives = merge_equivalent_states(self.transitions, self.outputs)
        return replace(
            self,
            transitions=class_indices[self.transitions[representatives]],
            outputs=self.outputs[representatives],
            outputs_on=self.outputs_on[representatives],
            memories=[self.memories[state] for state in representatives],
            merged_from=self.merged_from or len(self),
        )

    def follow(self, trace: Trace) -> list[int | None]:
        """Return the index of the state after each tick of a run.

        Parameters
        ----------
        trace : Trace
            A run of the same network.

        Returns
        -------
        list of int or None
            One item for each tick. It is None from the first tick whose inputs are not a row of
            the diagram.

        Examples
        --------
        >>> import neurosim as ns
        >>> network = ns.load("multiple-of-three").network
        >>> trace = ns.Simulation(network, {"x": "1101"}).run(4)
        >>> ns.states(network, minimal=True).follow(trace)
        [1, 0, 0, 1]
        """
        row_indices = {tuple(row): index for index, row in enumerate(self.rows.tolist())}
        input_columns = [trace[name].tolist() for name in self.inputs]
        transitions = self.transitions.tolist()
        path: list[int | None] = [None] * trace.ticks
        state = 0
        for tick in range(trace.ticks):
            row = tuple(column[tick] for column in input_columns)
            if row not in row_indices:
                break
            state = transitions[state][row_indices[row]]
            path[tick] = state
        return path

    def picture(self, suffix: str) -> str | bytes:
        """Return the contents of a picture file of the diagram.

        Parameters
        ----------
        suffix : str
            The file extension that selects the format, such as ".svg" or ".dot".

        Returns
        -------
        str or bytes
            Source text for a format such as DOT, and bytes for a rendered image.

        Examples
        --------
        >>> import neurosim as ns
        >>> diagram = ns.states(ns.load("detect-100").network, minimal=True)
        >>> diagram.picture(".dot").count("->")
        9
        """
        return render_state_picture(self, suffix)

    def _repr_svg_(self) -> str | None:
        """Return None if there can be no picture, so that a notebook shows the table."""
        if find_graphviz_import_error():
            return None
        try:
            svg = self.picture(".svg")
        except InvalidValueError:
            return None
        assert isinstance(svg, bytes)
        return svg[svg.find(b"<svg") :].decode()

    def __repr__(self) -> str:
        return render_text(build_state_diagram_report(self))


def states(
    network: Network,
    minimal: bool = False,
    assume: str | None = None,
    lag: int | None = None,
    off: int | None = None,
    engine: str = "auto",
    on_progress: ProgressCallback | None = None,
    most: int = MAX_DIAGRAM_STATES,
) -> StateDiagram:
    """Find every state that a network can reach on Boolean inputs.

    Parameters
    ----------
    network : Network
        The network, which is not changed.
    minimal : bool, default False
        Whether to merge the states that no sequence of inputs distinguishes.
    assume : str, optional
        A formula that the inputs satisfy at every tick, such as "zero xor one".
    lag : int, optional
        A state shows what each output will be `lag` ticks later. The default for each output is
        the delay of the shortest path from an input, which is also the maximum.
    off : {0, -1}, optional
        The level of a false input. By default it is inferred from the network.
    engine : {"auto", "events", "compiled"}, default "auto"
        The engine that evaluates the neurons.
    on_progress : callable, optional
        Called as `on_progress(done, total, unit)`.
    most : int, default 10000
        The maximum number of states before merging. Finding more raises an error.

    Returns
    -------
    StateDiagram

    Examples
    --------
    >>> import neurosim as ns
    >>> len(ns.states(ns.load("detect-100").network, minimal=True))
    4
    """
    require_instance(network, Network)
    if off not in (None, 0, -1):
        raise InvalidValueError(f"off must be 0 or -1, got {off!r}")
    snapshot = network.snapshot()
    snapshot.require_standard_behavior("draw a state diagram")
    with add_error_key("assume"):
        assumption = Assumption.from_text(assume, network.inputs)
    if assumption.row_count > _MAX_INPUT_ROWS:
        raise InvalidValueError(
            t"{format_count(len(network.inputs), 'input')} make too many rows for a state diagram, "
            t"whose limit is {_MAX_INPUT_ROWS}; restrict the rows with {_ASSUME}",
            id="too_many_input_rows",
            input_count=len(network.inputs),
        )
    with add_error_key("lag"):
        lags = _resolve_output_lags(snapshot, lag)
    rows = convert_booleans_to_input_levels(
        assumption.list_allowed_rows(), snapshot.off_level if off is None else off
    )
    output_lags = list(zip(snapshot.outputs.tolist(), lags.values(), strict=True))
    required_slots = [(node, 1) for node, ticks in output_lags if ticks == 0]
    system = TransitionSystem(snapshot, required_slots, engine)
    reachable, transitions, next_outputs = _explore_reachable_states(
        system, rows, most, on_progress
    )

    outputs = np.zeros_like(next_outputs)
    for column, (node, ticks) in enumerate(output_lags):
        if ticks == 0:
            outputs[:, column] = reachable[:, system.slot_columns[node, 1]]
            continue
        # No later input reaches the output within `ticks`, so following any row gives its value.
        later_states = np.arange(len(reachable))
        for _ in range(ticks - 1):
            later_states = transitions[later_states, 0]
        outputs[:, column] = next_outputs[later_states, column]
    diagram = StateDiagram(
        inputs=network.inputs,
        rows=rows,
        transitions=transitions,
        outputs=outputs,
        outputs_on=snapshot.binarize_outputs(outputs),
        lags=lags,
        memories=_name_nonzero_state_slots(system, reachable),
        assume=assumption,
    )
    return diagram.minimal() if minimal else diagram


def _resolve_output_lags(snapshot: Snapshot, lag: int | None) -> dict[str, int]:
    """Return the lag of each output: `lag`, or by default its minimum latency."""
    latencies = compute_min_latencies(snapshot, snapshot.output_names)
    if lag is None:
        return {name: latency or 0 for name, latency in latencies.items()}
    lag = check_integer(lag, 0, limits.MAX_DELAY)
    for name, latency in latencies.items():
        if latency is not None and lag > latency:
            raise InvalidValueError(
                f"must be at most {latency}, got {lag}: an input reaches {name!r} in "
                f"{format_count(latency, 'tick')}, so a state does not determine its later outputs",
                id="lag_too_large",
                name=name,
                max_lag=latency,
            )
    return dict.fromkeys(latencies, lag)


def _explore_reachable_states(
    system: TransitionSystem, rows: Array, max_states: int, on_progress: ProgressCallback | None
) -> tuple[Array, Integers, Array]:
    """Search breadth first. Return the states, their transitions, and their next outputs."""
    state_bytes = len(rows) * max(system.bytes_per_transition, 1)
    max_states = min(max_states, _MAX_TRANSITION_BYTES // state_bytes)
    frontier = system.make_initial_states()
    # The start state can recur only if the initial values equal the outputs of an all-zero state.
    start_can_recur = np.array_equal(
        system.compute_outputs(frontier), system.compute_outputs(frontier, first_tick=True)
    )
    state_indices = {frontier.tobytes() if start_can_recur else None: 0}
    frontiers: list[Array] = []
    next_outputs = []
    transitions = []
    while len(frontier):
        if len(state_indices) > max_states:
            raise InvalidValueError(
                t"the network can reach more than {format_count(max_states, 'state')}, which is "
                t"too many to list; each tick of delay can double them, so shorten the delays or "
                t"restrict the inputs with {_ASSUME}",
                id="too_many_states",
                max_states=max_states,
            )
        sources, values = system.expand_states_by_input_rows(
            frontier, rows, first_tick=not frontiers
        )
        frontiers.append(frontier)
        next_outputs.append(values[:: len(rows), system.snapshot.outputs])
        targets = system.advance_states(sources, values) + system.dtype(0)  # -0.0 becomes 0.0
        new_indices = []
        for index, key in enumerate(map(np.ndarray.tobytes, targets)):
            if key not in state_indices:
                state_indices[key] = len(state_indices)
                new_indices.append(index)
            transitions.append(state_indices[key])
        frontier = targets[new_indices]
        if on_progress:
            on_progress(len(state_indices) - len(frontier), len(state_indices), "states")
    return np.vstack(frontiers), np.reshape(transitions, (-1, len(rows))), np.vstack(next_outputs)


def _name_nonzero_state_slots(system: TransitionSystem, reachable: Array) -> list[dict[str, float]]:
    """Return the nonzero slots of each state, by names such as `x` and `x[t-1]`."""
    names = system.snapshot.names
    labels = [
        f"{names[node]}[t-{age - 1}]" if age > 1 else names[node] for node, age in system.slots
    ]
    return [
        {
            labels[column]: _round_output_for_display(state[column])
            for column in np.flatnonzero(state)
        }
        for state in reachable
    ]


def _round_output_for_display(value: float) -> float:
    """Return a logic level as an int, and any other value rounded for display."""
    return int(value) if value in (0, 1, -1) else round_for_display(value)
