"""A network as a transition system, advanced for many states at once.

A state is each node's recent outputs, as far back as any neuron depends on them. That covers
signals in flight, windows, refractory periods, and outputs that are kept on a tie.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from neurosim import limits
from neurosim.analysis.unrolling import Moment, unroll_network
from neurosim.arrays import Array, is_ternary
from neurosim.engines.budget import ITEM_OPERATIONS, charge_work_budget, check_memory_budget
from neurosim.engines.choice import select_engine
from neurosim.errors import InvalidValueError
from neurosim.model.activations import AllOrNone
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network
from neurosim.simulation.evaluation import evaluate_rows

_NOW = 4 * limits.MAX_DELAY  # a tick so late that no dependency lies before tick 0
_SLOT_BYTES = 256  # for one entry in each of `slots`, `slot_columns` and `_shift`
_CELL_OPERATIONS = 8  # to copy one value of one state during a tick
_TASK = "tracking the signals in flight"


class TransitionSystem:
    """Advances an array of states by one tick: `compute_outputs`, and then `advance_states`.

    A state is a row with one column for each (node, age) in `slots`, where age 1 is the last tick.
    `required_slots` are further (node, age) pairs that a state must hold. `dependency_columns` are
    the columns on which the neurons' next decisions depend.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        required_slots: Iterable[tuple[int, int]] = (),
        engine: str = "auto",
    ) -> None:
        self.snapshot = snapshot
        self._engine = engine
        self._evaluated_count = 0
        outputs = [Moment(_NOW, node) for node in snapshot.neurons.tolist()]
        without_holds = replace(snapshot, holds_on_tie=np.zeros_like(snapshot.holds_on_tie))
        self._decision_network, moments = unroll_network(
            without_holds, outputs, lambda moment: moment.tick < _NOW
        )
        self._holding_neurons = np.flatnonzero(snapshot.holds_on_tie[snapshot.neurons])
        self._tie_network = _build_tie_network(self._decision_network, snapshot)
        dependencies = [(node, _NOW - tick) for tick, node in moments]
        dependencies += [(node, 1) for node in np.flatnonzero(snapshot.holds_on_tie).tolist()]
        max_ages: dict[int, int] = {}
        for node, age in [*dependencies, *required_slots]:
            max_ages[node] = max(age, max_ages.get(node, 0))
        slot_count = sum(max_ages.values())
        check_memory_budget(slot_count * _SLOT_BYTES, _TASK)
        charge_work_budget(slot_count * ITEM_OPERATIONS, _TASK)
        self.slots = [(node, age + 1) for node in sorted(max_ages) for age in range(max_ages[node])]
        self.slot_columns = {slot: column for column, slot in enumerate(self.slots)}
        self.dependency_columns = [self.slot_columns[slot] for slot in dependencies]
        # Each slot's next value, as a column of this tick's outputs followed by the old state.
        shift = [
            node if age == 1 else len(snapshot.names) + self.slot_columns[node, age - 1]
            for node, age in self.slots
        ]
        self._shift = np.array(shift, dtype=np.intp)
        is_binary = snapshot.all_or_none_mask[snapshot.neurons].all() and is_ternary(
            snapshot.initial
        )
        self.dtype = np.int8 if is_binary else np.float64

    @property
    def bytes_per_transition(self) -> int:
        """The size of one state with the outputs that follow it."""
        return (len(self.slots) + len(self.snapshot.names)) * np.dtype(self.dtype).itemsize

    def make_initial_states(self, state_count: int = 1) -> Array:
        """Return `state_count` copies of the state before tick 0."""
        return np.zeros((state_count, len(self.slots)), self.dtype)

    def compute_neuron_outputs(self, dependencies: Array) -> Array:
        """Return each neuron's output, as states x neurons, from the `dependency_columns` alone."""
        # A long search makes many small calls, so their total decides whether to start numba.
        self._evaluated_count += len(dependencies)
        engine = select_engine(
            self._engine, self._decision_network.snapshot(), self._evaluated_count
        )
        if self._tie_network is None:
            return evaluate_rows(self._decision_network, dependencies, engine)
        signals, previous_outputs = np.hsplit(dependencies, [-len(self._holding_neurons)])
        outputs = evaluate_rows(self._decision_network, signals, engine)
        outputs = outputs.astype(np.result_type(outputs, previous_outputs))
        decided_outputs = outputs[:, self._holding_neurons]
        is_tie = evaluate_rows(self._tie_network, signals, engine) != decided_outputs
        outputs[:, self._holding_neurons] = np.where(is_tie, previous_outputs, decided_outputs)
        return outputs

    def compute_outputs(self, states: Array, first_tick: bool = False) -> Array:
        """Return what is emitted now, as states x nodes. The caller fills in the inputs."""
        snapshot = self.snapshot
        values = np.zeros((len(states), len(snapshot.names)), self.dtype)
        if first_tick:
            values[:] = snapshot.initial
        else:
            values[:, snapshot.neurons] = self.compute_neuron_outputs(
                states[:, self.dependency_columns]
            )
        return values

    def expand_states_by_input_rows(
        self, states: Array, rows: Array, first_tick: bool
    ) -> tuple[Array, Array]:
        """Repeat each state for every row of the inputs. Return them, and what is emitted then."""
        values = self.compute_outputs(states, first_tick).repeat(len(rows), axis=0)
        values[:, self.snapshot.inputs] = np.tile(rows, (len(states), 1))
        return states.repeat(len(rows), axis=0), values

    def advance_states(self, states: Array, values: Array) -> Array:
        """Return the states that follow once `values` have been emitted."""
        charge_work_budget(_CELL_OPERATIONS * (states.size + values.size), _TASK)
        return np.hstack([values, states]).take(self._shift, axis=1)


def _build_tie_network(decision_network: Network, snapshot: Snapshot) -> Network | None:
    """Return a copy that computes the neurons that hold on a tie, with `strict` reversed.

    Its outputs differ from those of `decision_network` exactly where there is a tie.
    """
    holding_nodes = np.flatnonzero(snapshot.holds_on_tie)
    if not len(holding_nodes):
        return None
    tie_network = decision_network.copy()
    tie_network.outputs = [str(Moment(_NOW, node)) for node in holding_nodes.tolist()]
    for node, copy_name in zip(holding_nodes, tie_network.outputs, strict=True):
        activation = snapshot.activation[node]
        if not (isinstance(activation, AllOrNone) and snapshot.all_or_none_mask[node]):
            raise InvalidValueError(
                f'cannot analyze every history: {snapshot.names[node]!r} has on_tie = "hold" and '
                "is not a step or sign neuron; run it tick by tick",
                id="not_unrollable",
            )
        tie_network[copy_name].activation = replace(activation, strict=not activation.strict)
    return tie_network
